"""The door's relays, lights, buzzer and switches."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Annotated, Literal, Self, overload

from pydantic import Field, StrictInt, model_validator

from kioskd.access.portal import Switch
from kioskd.config import Section
from kioskd.errors import KioskdError
from kioskd.hardware.device_thread import DeviceThread
from kioskd.hardware.gpio import Board, KernelBoard, Lines
from kioskd.hardware.mock_board import MockBoard

BOUNCE_S = 0.05
EXIT_BOUNCE_S = 0.02  # the kernel reports an edge only once it has lasted this long
LIGHT_S = 2
BEEP_S = 0.1
DENY_BEEPS = 3
RELAYS = ("relay", "alarm_relay")
OUTPUTS = (*RELAYS, "grant_light", "deny_light", "buzzer")
INPUTS = tuple(switch.value for switch in Switch)

# What a Pi does with its pins while kioskd is not running.
_BUSY_AT_BOOT = {
    0: "is probed for a HAT at boot",
    1: "is probed for a HAT at boot",
    14: "carries the serial console",
}
_ALWAYS_PULLED_UP = (2, 3)
_WEAKLY_PULLED_UP = range(9)  # the rest are weakly pulled down

PinNumber = Annotated[StrictInt, Field(ge=0, le=27)]
Pin = PinNumber | None


class PinSettings(Section):
    relay: Pin = None
    alarm_relay: Pin = None
    grant_light: Pin = None
    deny_light: Pin = None
    buzzer: Pin = None
    door_contact: Pin = None
    exit_button: Pin = None
    tamper: Pin = None
    fire: Pin = None
    relay_active_high: bool = True
    alarm_relay_active_high: bool = True
    pulse_s: float = Field(default=3, ge=0.1, le=30)
    held_open_s: float = Field(default=30, gt=0, le=3600)
    factory: Literal["gpiod", "lgpio", "mock"] = "gpiod"  # either of the first two is the header

    @property
    def wired(self) -> dict[str, int]:
        return {n: pin for n in OUTPUTS + INPUTS if (pin := getattr(self, n)) is not None}

    @property
    def relays_pulled_on(self) -> list[str]:
        """Those that need a resistor to stay off while the Pi boots."""
        return [
            name
            for name, pin in self.wired.items()
            if name in RELAYS and (pin in _WEAKLY_PULLED_UP) == self.is_active_high(name)
        ]

    def is_active_high(self, output: str) -> bool:
        return getattr(self, f"{output}_active_high") if output in RELAYS else True

    @model_validator(mode="after")
    def _can_be_wired(self) -> Self:
        refuse_shared_pins(self.wired.items())
        for name in RELAYS:
            pin = getattr(self, name)
            why = _BUSY_AT_BOOT.get(pin)
            if pin in _ALWAYS_PULLED_UP and self.is_active_high(name):
                why = "has a fixed pull-up"
            if why:
                raise ValueError(
                    f"{name} cannot be on pin {pin}, which {why}: it would switch on while kioskd "
                    "is not running. Move it to a pin from 16 to 27"
                )
        return self


def refuse_shared_pins(wired: Iterable[tuple[str, int]]) -> None:
    jobs: dict[int, str] = {}
    for name, pin in wired:
        if jobs.setdefault(pin, name) != name:
            raise ValueError(f"{jobs[pin]} and {name} are both on pin {pin}")


class Output:
    def __init__(self, lines: Lines, pin: int, active_high: bool) -> None:
        self.is_on = False
        self._lines = lines
        self._pin = pin
        self._active_high = active_high
        self._guard = threading.RLock()
        self._cancelled = threading.Event()

    def set(self, on: bool) -> None:
        with self._guard:
            self._cancelled.set()
            self._drive(on)

    def blink(self, on_s: float, times: int = 1) -> None:
        """It ends on a thread of its own, however slow the caller is."""
        with self._guard:
            self.set(True)
            self._cancelled = threading.Event()
            rest = (on_s, 2 * times - 1, self._cancelled)
            threading.Thread(target=self._toggle, args=rest, name="blink", daemon=True).start()

    def _toggle(self, every_s: float, times: int, cancelled: threading.Event) -> None:
        for _ in range(times):
            cancelled.wait(every_s)
            with self._guard:
                if cancelled.is_set():
                    return
                self._drive(not self.is_on)

    def _drive(self, on: bool) -> None:
        self._lines.drive(self._pin, on == self._active_high)
        self.is_on = on


class Pins:
    """Whatever is not wired does nothing. This is the portal's `Lock`.

    Every switch joins its pin to ground: the exit button while it is pressed, and the others
    while all is well. So a cut wire reads as an open door, tampering or fire.
    """

    def __init__(
        self, outputs: dict[str, Output], inputs: Lines | None, settings: PinSettings
    ) -> None:
        self.settings = settings
        self._outputs = outputs
        self._inputs = inputs
        self._switches = {pin: Switch(n) for n, pin in settings.wired.items() if n in INPUTS}
        self._watcher: DeviceThread | None = None

    @property
    def fault(self) -> str | None:
        return self._watcher.fault if self._watcher else None

    @property
    def unlocked(self) -> bool:
        return "relay" in self._outputs and self._outputs["relay"].is_on

    @property
    def door_open(self) -> bool | None:
        return self.read().get(Switch.DOOR_CONTACT)

    def read(self) -> dict[Switch, bool]:
        """Whether each wired switch is active."""
        if not (inputs := self._inputs):
            return {}
        return {each: _is_active(each, inputs.is_high(pin)) for pin, each in self._switches.items()}

    def watch(self, on_switch: Callable[[Switch, bool], None]) -> None:
        """Tells how the switches stand, and then each change, on a thread of its own."""
        if not (inputs := self._inputs):
            return

        def catch_up() -> None:
            inputs.edges()  # An old press must not open the door, nor may a jammed button.
            for switch, active in self.read().items():
                if switch != Switch.EXIT_BUTTON:
                    on_switch(switch, active)

        def serve() -> None:
            if watcher.fault:
                catch_up()
                watcher.fault = None
            while watcher.wait(inputs.fileno(), None):
                for edge in inputs.edges():
                    switch = self._switches[edge.pin]
                    on_switch(switch, _is_active(switch, edge.high))

        catch_up()
        self._watcher = watcher = DeviceThread("door's switches", serve)
        watcher.start()

    def stop_watching(self) -> None:
        if self._watcher:
            self._watcher.stop()
            self._watcher = None

    def set_released(self, released: bool) -> None:
        self._set("relay", released)

    def set_alarm(self, on: bool) -> None:
        self._set("alarm_relay", on)

    def relock(self) -> None:
        self.set_released(False)

    def signal(self, granted: bool) -> None:
        self._blink("grant_light" if granted else "deny_light", LIGHT_S)
        self._blink("buzzer", BEEP_S, 1 if granted else DENY_BEEPS)

    def _set(self, name: str, on: bool) -> None:
        if output := self._outputs.get(name):
            output.set(on)

    def _blink(self, name: str, on_s: float, times: int = 1) -> None:
        if output := self._outputs.get(name):
            output.blink(on_s, times)


def _is_active(switch: Switch, high: bool) -> bool:
    return high != (switch == Switch.EXIT_BUTTON)


@contextmanager
def open_pins(settings: PinSettings) -> Iterator[Pins]:
    """Every output is off on entry, the lock's first, and is turned off before it is let go."""
    board, outputs, inputs = pin_factory(settings.factory), {}, None
    switches = {name: pin for name, pin in settings.wired.items() if name in INPUTS}
    with ExitStack() as stack:
        for name, pin in settings.wired.items():
            if name in OUTPUTS:
                active_high = settings.is_active_high(name)
                with explaining_claim({f"pins.{name}": pin}):
                    lines = stack.enter_context(board.output(pin, high=not active_high))
                outputs[name] = Output(lines, pin, active_high)
                stack.callback(outputs[name].set, False)
        if switches:
            debounce_s = {
                pin: EXIT_BOUNCE_S if name == Switch.EXIT_BUTTON else BOUNCE_S
                for name, pin in switches.items()
            }
            with explaining_claim({f"pins.{name}": pin for name, pin in switches.items()}):
                inputs = stack.enter_context(board.inputs(debounce_s))
        pins = Pins(outputs, inputs, settings)
        stack.callback(pins.stop_watching)
        yield pins


@contextmanager
def explaining_claim(pins: dict[str, int]) -> Iterator[None]:
    named = " or ".join(f"{name}: pin {pin}" for name, pin in pins.items())
    try:
        yield
    except ImportError as error:
        sentence = f"{named} needs gpiod. Install kioskd with its gpio extra."
        raise KioskdError("pins_unavailable", sentence) from error
    except OSError as error:
        raise KioskdError(
            "pins_unavailable",
            f"{named} cannot be used ({error.strerror}). It needs a Raspberry Pi, a user in the "
            "gpio group, and no other program on that pin.",
        ) from error


@overload
def pin_factory(name: Literal["mock"]) -> MockBoard: ...
@overload
def pin_factory(name: str) -> Board: ...
def pin_factory(name: str) -> Board:
    return _mock_board() if name == "mock" else KernelBoard()


@cache
def _mock_board() -> MockBoard:
    """One for the process, so that whoever started a door can reach its pins."""
    return MockBoard()
