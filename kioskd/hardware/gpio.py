"""The header's pins through the kernel's GPIO character device. High and low are voltages."""

import errno
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import gpiod

DEVICES = Path("/dev")
# The chip's number changes with the board and the kernel; its label does not.
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
EDGE_BUFFER = 1024  # the most that the kernel keeps


class Edge(NamedTuple):
    pin: int
    high: bool
    at_s: float  # monotonic, as stamped by the kernel
    number: int  # from 1, over all the pins claimed together; a gap is a lost edge


class Lines(Protocol):
    """Pins that were claimed together."""

    def drive(self, pin: int, high: bool) -> None: ...

    def is_high(self, pin: int) -> bool: ...

    def fileno(self) -> int:
        """Readable while edges wait."""

    def edges(self) -> list[Edge]:
        """Those that wait, if any."""


class Board(Protocol):
    """Claims raise OSError."""

    def output(self, pin: int, high: bool) -> AbstractContextManager[Lines]:
        """Claimed at that level, with no instant at the other, and pulled towards it."""

    def inputs(
        self, debounce_s: Mapping[int, float], falling_only: bool = False
    ) -> AbstractContextManager[Lines]:
        """Pulled up."""


class KernelBoard:
    def output(self, pin: int, high: bool) -> AbstractContextManager[Lines]:
        from gpiod import LineSettings
        from gpiod.line import Bias, Direction, Value

        settings = LineSettings(
            direction=Direction.OUTPUT,
            output_value=Value(int(high)),
            bias=Bias.PULL_UP if high else Bias.PULL_DOWN,
        )
        return _claim({pin: settings})

    def inputs(
        self, debounce_s: Mapping[int, float], falling_only: bool = False
    ) -> AbstractContextManager[Lines]:
        from gpiod import LineSettings, line

        return _claim(
            {
                pin: LineSettings(
                    direction=line.Direction.INPUT,
                    bias=line.Bias.PULL_UP,
                    edge_detection=line.Edge.FALLING if falling_only else line.Edge.BOTH,
                    debounce_period=timedelta(seconds=seconds),
                )
                for pin, seconds in debounce_s.items()
            }
        )


class _KernelLines:
    def __init__(self, request: "gpiod.LineRequest") -> None:
        self._request = request

    def drive(self, pin: int, high: bool) -> None:
        from gpiod.line import Value

        self._request.set_value(pin, Value(int(high)))

    def is_high(self, pin: int) -> bool:
        return bool(self._request.get_value(pin).value)

    def fileno(self) -> int:
        return self._request.fd

    def edges(self) -> list[Edge]:
        if not self._request.wait_edge_events(0):
            return []
        return [
            Edge(
                event.line_offset,
                event.event_type == event.Type.RISING_EDGE,
                event.timestamp_ns / 1e9,
                event.global_seqno,
            )
            for event in self._request.read_edge_events(EDGE_BUFFER)
        ]


@contextmanager
def _claim(settings: "dict[int, gpiod.LineSettings]") -> Iterator[Lines]:
    with _open_header() as chip:
        request = chip.request_lines(
            {(pin,): each for pin, each in settings.items()},
            consumer="kioskd",
            event_buffer_size=EDGE_BUFFER,
        )
    with request:
        yield _KernelLines(request)


def _open_header() -> "gpiod.Chip":
    import gpiod

    seen = []
    for path in sorted(DEVICES.glob("gpiochip*")):
        try:
            chip = gpiod.Chip(str(path))
        except OSError as error:
            seen.append(f"{path.name}: {error.strerror}")
            continue
        if (label := chip.get_info().label) in HEADER_LABELS:
            return chip
        chip.close()
        seen.append(f"{path.name}: {label}")
    found = ", ".join(seen) or "there is no GPIO chip"
    raise OSError(errno.ENODEV, f"no Raspberry Pi header was found; {found}")
