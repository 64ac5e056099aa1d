"""The lock relay, lights, buzzer, door contact and exit button, through gpiozero."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

from kioskd.config import Section
from kioskd.errors import KioskdError

BOUNCE_S = 0.05
LIGHT_S = 2
BEEP_S = 0.1
DENY_BEEPS = 3
OUTPUTS = ("relay", "grant_light", "deny_light", "buzzer")
INPUTS = ("door_contact", "exit_button")

Pin = Annotated[StrictInt, Field(ge=0, le=27)] | None


class PinSettings(Section):
    relay: Pin = None
    grant_light: Pin = None
    deny_light: Pin = None
    buzzer: Pin = None
    door_contact: Pin = None
    exit_button: Pin = None
    relay_active_high: bool = True
    pulse_s: float = Field(default=3, ge=0.1, le=30)
    held_open_s: float = Field(default=30, gt=0, le=3600)
    factory: Literal["lgpio", "mock"] = "lgpio"

    @property
    def wired(self) -> dict[str, int]:
        return {n: pin for n in OUTPUTS + INPUTS if (pin := getattr(self, n)) is not None}

    @model_validator(mode="after")
    def _one_job_each(self) -> Self:
        jobs: dict[int, str] = {}
        for name, pin in self.wired.items():
            if jobs.setdefault(pin, name) != name:
                raise ValueError(f"{jobs[pin]} and {name} are both on pin {pin}")
        return self


class Pins:
    """Whatever is not wired does nothing. Each output ends on a thread of its own, so a slow
    frame never holds the door open."""

    def __init__(self, devices: dict[str, Any], settings: PinSettings) -> None:
        self._devices = devices
        self.settings = settings

    @property
    def unlocked(self) -> bool:
        return "relay" in self._devices and self._devices["relay"].is_active

    @property
    def door_open(self) -> bool | None:
        """The contact is closed when the door is, so a cut wire reads as an open door."""
        contact = self._devices.get("door_contact")
        return None if contact is None else not contact.is_active

    def listen(self, on_exit_button: Callable[[], None], on_door: Callable[[bool], None]) -> None:
        """Both are called on gpiozero's threads. `on_door` is told whether the door is open."""
        if button := self._devices.get("exit_button"):
            button.when_activated = on_exit_button
        if contact := self._devices.get("door_contact"):
            contact.when_activated = lambda: on_door(False)
            contact.when_deactivated = lambda: on_door(True)

    def pulse(self) -> None:
        self._blink("relay", self.settings.pulse_s)

    def relock(self) -> None:
        if relay := self._devices.get("relay"):
            relay.off()

    def signal(self, granted: bool) -> None:
        self._blink("grant_light" if granted else "deny_light", LIGHT_S)
        self._blink("buzzer", BEEP_S, 1 if granted else DENY_BEEPS)

    def _blink(self, name: str, on_s: float, times: int = 1) -> None:
        if output := self._devices.get(name):
            output.blink(on_time=on_s, off_time=on_s, n=times)


@contextmanager
def open_pins(settings: PinSettings) -> Iterator[Pins]:
    """Every output is off on entry, and is turned off before it is let go."""
    with ExitStack() as stack:
        devices = {}
        for name, pin in settings.wired.items():
            devices[name] = stack.enter_context(_open_device(name, pin, settings))
            if name in OUTPUTS:
                stack.callback(devices[name].off)
        yield Pins(devices, settings)


def _open_device(name: str, pin: int, settings: PinSettings) -> Any:
    try:
        from gpiozero import DigitalInputDevice, DigitalOutputDevice

        factory = pin_factory(settings.factory)
        if name in INPUTS:
            return DigitalInputDevice(pin, pull_up=True, bounce_time=BOUNCE_S, pin_factory=factory)
        active_high = settings.relay_active_high or name != "relay"
        return DigitalOutputDevice(pin, active_high=active_high, pin_factory=factory)
    except Exception as error:  # lgpio has an error class of its own, and may itself be missing
        raise KioskdError(
            "pins_unavailable",
            f"pins.{name}: pin {pin} cannot be used ({error}). It needs gpiozero and lgpio, "
            "a user in the gpio group, and no other program on that pin.",
        ) from error


@cache
def pin_factory(name: str) -> Any:
    """Named outright: left to itself, gpiozero falls back from one driver to the next."""
    if name == "mock":
        from gpiozero.pins.mock import MockFactory

        return MockFactory()
    from kioskd.hardware.lgpio_pins import steady_factory

    return steady_factory()
