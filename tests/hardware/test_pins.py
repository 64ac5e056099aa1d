import sys
from unittest.mock import MagicMock

import pytest
from gpiozero.pins.local import LocalPiFactory
from typer.testing import CliRunner

from kioskd.cli.main import app
from kioskd.errors import KioskdError
from kioskd.hardware.pins import PinSettings, open_pins, pin_factory
from tests.support.broker import wait_until

RELAY = 17


@pytest.fixture
def relay():
    factory = pin_factory("mock")
    factory.reset()
    return factory.pin(RELAY)


def levels(pin):
    return [change.state for change in pin.states]


def settings(**more):
    return PinSettings(factory="mock", relay=RELAY, **more)


@pytest.mark.parametrize("active_high", [True, False])
def test_no_restart_pulses_the_relay(relay, active_high):
    relay.drive_low() if active_high else relay.drive_high()  # the board's pull resistor
    relay.clear_states()
    for _ in range(3):
        with open_pins(settings(relay_active_high=active_high)) as pins:
            assert not pins.unlocked
    assert levels(relay) == [not active_high]


def test_lgpio_never_drives_an_active_low_relay_low_at_start_or_stop(monkeypatch):
    """gpiozero's real driver, over a stand-in for the library that talks to the kernel."""
    lgpio = MagicMock(**{"gpio_get_mode.return_value": 2})  # an output
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda _: 0xC03111)  # a Pi 4
    with open_pins(PinSettings(relay=RELAY, relay_active_high=False)):
        pass
    pin_factory("lgpio").close()
    drives = lgpio.gpio_claim_output.call_args_list + lgpio.gpio_write.call_args_list
    assert {call.args[1:] for call in drives} == {(RELAY, 1)}


def test_relock_turns_off_a_relay_that_a_killed_daemon_left_on(relay, tmp_path):
    relay.output_with_state(True)
    (tmp_path / "door.toml").write_text(f"pins = {{factory = 'mock', relay = {RELAY}}}")
    assert CliRunner().invoke(app, ["relock", "--config", f"{tmp_path}/door.toml"]).exit_code == 0
    assert levels(relay) == [False, True, False]


def test_a_pulse_ends_by_itself_while_nothing_else_runs(relay):
    with open_pins(settings(pulse_s=0.1)) as pins:
        pins.pulse()
        wait_until(lambda: levels(relay) == [False, True, False])
    assert relay.states[-1].timestamp >= 0.1


def test_a_crash_during_a_pulse_relocks(relay):
    with pytest.raises(ZeroDivisionError), open_pins(settings(pulse_s=30)) as pins:
        pins.pulse()
        wait_until(lambda: pins.unlocked)
        raise ZeroDivisionError
    assert levels(relay) == [False, True, False]


def test_a_pin_in_use_is_named(relay):
    with open_pins(settings()), pytest.raises(KioskdError, match=r"pins\.relay: pin 17"):  # noqa: SIM117
        with open_pins(settings()):
            pass
