"""Opens the readers and the panel that a door's settings name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from kioskd.errors import KioskdError
from kioskd.hardware.card_reader import UsbReader, UsbSettings
from kioskd.hardware.osdp_settings import OsdpSettings, PanelSettings
from kioskd.hardware.pins import PinSettings, pin_factory, refuse_shared_pins
from kioskd.hardware.reader import OnReading, Panel, Reader, ReaderSettings, Reading
from kioskd.hardware.wiegand import WiegandSettings, open_wiegand

AnyReader = Annotated[UsbSettings | WiegandSettings | OsdpSettings, Field(discriminator="kind")]


def refuse_clashes(
    pins: PinSettings, readers: Sequence[AnyReader], panel: PanelSettings | None
) -> None:
    """For a validator of the whole settings file."""
    osdp = [each for each in readers if isinstance(each, OsdpSettings)]
    ports = [port for port, _ in {(each.port, each.baud) for each in osdp}]
    must_differ: dict[str, Sequence[object]] = {
        "two readers are named {}": [each.name for each in readers],
        "two readers are on {}": [each.device for each in readers if isinstance(each, UsbSettings)],
        "two readers have address {}": [f"{each.address} on {each.port}" for each in osdp],
        "the readers on {} differ in baud": ports,
        "the panel and a reader are both on {}": [*set(ports), *([panel.port] if panel else [])],
    }
    for problem, values in must_differ.items():
        if repeated := [value for value, count in Counter(values).items() if count > 1]:
            raise ValueError(problem.format(repeated[0]))
    wirings = [pins.wired, *(each.wired for each in readers if isinstance(each, WiegandSettings))]
    refuse_shared_pins(job for wired in wirings for job in wired.items())


@contextmanager
def open_readers(
    wanted: Sequence[AnyReader],
    pins: PinSettings,
    on_reading: Callable[[ReaderSettings, Reading], None],
) -> Iterator[list[Reader]]:
    """A reader that is unplugged is a fault, and works once it is plugged in."""
    readers: list[Reader] = []
    buses: dict[Path, dict[OsdpSettings, OnReading]] = defaultdict(dict)
    with ExitStack() as stack:
        for settings in wanted:
            listener = partial(on_reading, settings)
            match settings:
                case UsbSettings():
                    readers.append(usb := UsbReader(settings, listener))
                    stack.enter_context(usb.thread.running())
                case WiegandSettings():
                    board = pin_factory(pins.factory)
                    readers.append(stack.enter_context(open_wiegand(settings, board, listener)))
                case OsdpSettings():
                    buses[settings.port][settings] = listener
        for listeners in buses.values():
            with _needing_libosdp():
                from kioskd.hardware.osdp_readers import open_bus
            readers += stack.enter_context(open_bus(listeners))
        yield readers


@contextmanager
def open_panel(settings: PanelSettings) -> Iterator[Panel]:
    with _needing_libosdp():
        from kioskd.hardware.osdp_panel import OsdpPanel
        from kioskd.hardware.osdp_port import Port
    with closing(Port(settings)) as port:
        panel = OsdpPanel(settings, port)
        with panel.thread.running():
            yield panel


@contextmanager
def _needing_libosdp() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        sentence = "OSDP needs libosdp and pyserial. Install kioskd with its osdp extra."
        raise KioskdError("osdp_unavailable", sentence) from error
