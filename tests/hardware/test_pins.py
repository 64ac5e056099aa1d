"""Mock pins, and gpiod's own settings and events over a stand-in for the kernel's chips."""

import errno
import os
import sys
from types import SimpleNamespace
from unittest.mock import create_autospec

import gpiod
import pytest
from gpiod.line import Bias, Direction, Edge, Value
from pydantic import ValidationError
from typer.testing import CliRunner

from kioskd.access.portal import Switch
from kioskd.cli.main import app
from kioskd.daemon.doctor.machine import check_pins
from kioskd.errors import KioskdError
from kioskd.hardware import gpio
from kioskd.hardware.pins import PinSettings, open_pins, pin_factory
from tests.support.broker import wait_until

RELAY = 17


@pytest.fixture
def board():
    pin_factory("mock").reset()
    return pin_factory("mock")


@pytest.fixture
def relay(board):
    return board.pin(RELAY)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """`add` makes a chip. Each gives the same request."""
    chips, chip_type = {}, gpiod.Chip
    request = create_autospec(gpiod.LineRequest, instance=True)
    request.fd, sender = os.pipe()
    request.__exit__.return_value = None
    request.wait_edge_events.return_value = False

    def add(number, label):
        path = tmp_path / f"gpiochip{number}"
        path.touch()
        chip = chips[str(path)] = create_autospec(chip_type, instance=True)
        chip.__enter__.return_value, chip.__exit__.return_value = chip, None
        chip.get_info.return_value = gpiod.ChipInfo(path.name, label, 54)
        chip.request_lines.return_value = request
        return chip

    monkeypatch.setattr(gpio, "DEVICES", tmp_path)
    monkeypatch.setattr(gpiod, "Chip", chips.__getitem__)
    yield SimpleNamespace(add=add, request=request, sender=sender)
    os.close(request.fd)
    os.close(sender)


def levels(pin):
    return [change.state for change in pin.states]


def settings(**more):
    return PinSettings(factory="mock", relay=RELAY, **more)


@pytest.mark.parametrize("active_high", [True, False])
def test_no_restart_pulses_the_relay(relay, active_high):
    relay.drive(not active_high)  # the board's pull resistor
    before = levels(relay)
    for _ in range(3):
        with open_pins(settings(relay_active_high=active_high)) as pins:
            assert not pins.unlocked
    assert levels(relay) == before


@pytest.mark.parametrize("factory", ["gpiod", "lgpio"])
@pytest.mark.parametrize("label", gpio.HEADER_LABELS)
def test_the_header_is_found_by_label_and_an_active_low_relay_is_never_low(kernel, factory, label):
    other, header = kernel.add(0, "gpio-brcmstb@107d508500"), kernel.add(15, label)
    with open_pins(PinSettings(factory=factory, relay=RELAY, relay_active_high=False)):
        pass
    off = gpiod.LineSettings(Direction.OUTPUT, bias=Bias.PULL_UP, output_value=Value.ACTIVE)
    assert header.request_lines.call_args.args == ({(RELAY,): off},)
    assert {call.args for call in kernel.request.set_value.call_args_list} == {(17, Value.ACTIVE)}
    other.request_lines.assert_not_called()


def test_inputs_are_debounced_by_the_kernel_and_read_only_when_it_says_so(kernel):
    header, request, told = kernel.add(0, "pinctrl-bcm2711"), kernel.request, []
    press = gpiod.EdgeEvent(gpiod.EdgeEvent.Type.FALLING_EDGE.value, 10**9, 22, 1, 1)
    request.read_edge_events.side_effect = lambda _: os.read(request.fd, 1) and [press]
    with open_pins(PinSettings(exit_button=22)) as pins:
        pins.watch(lambda *change: told.append(change))
        request.wait_edge_events.return_value = True
        os.write(kernel.sender, b"!")
        assert wait_until(lambda: told) == [(Switch.EXIT_BUTTON, True)]
    asked = header.request_lines.call_args.args[0][22,]
    assert (asked.edge_detection, asked.bias) == (Edge.BOTH, Bias.PULL_UP)
    assert 0 < asked.debounce_period.total_seconds() < 0.05
    assert (request.read_edge_events.call_count, request.get_value.call_count) == (1, 1)


def test_switches_that_cannot_be_read_are_a_fault_until_they_can(kernel):
    kernel.add(0, "pinctrl-rp1")
    with open_pins(PinSettings(fire=26)) as pins:
        pins.watch(lambda *_: None)
        kernel.request.wait_edge_events.side_effect = OSError(errno.ENODEV, "")
        os.write(kernel.sender, b"!")
        assert "No such device" in wait_until(lambda: pins.fault)
        os.read(kernel.request.fd, 1)
        kernel.request.wait_edge_events.side_effect = None
        wait_until(lambda: not pins.fault)


def test_a_board_with_no_header_says_what_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr(gpio, "DEVICES", tmp_path)
    (tmp_path / "gpiochip3").touch()
    refusal = pytest.raises(KioskdError, match=r"no Raspberry Pi header.*gpiochip3")
    with refusal, open_pins(PinSettings(relay=RELAY)):
        pass


def test_only_real_pins_need_gpiod(board, monkeypatch):
    monkeypatch.setitem(sys.modules, "gpiod", None)
    with open_pins(settings(exit_button=22)) as pins:
        pins.set_released(True)
        assert board.pin(RELAY).state
    with pytest.raises(KioskdError, match="gpio extra"), open_pins(PinSettings(relay=RELAY)):
        pass


@pytest.mark.parametrize("name", ["relay", "alarm_relay"])
def test_a_relay_pin_that_cannot_rest_off_is_refused(name):
    def refused(active_high):
        for pin in range(28):
            try:
                PinSettings(**{name: pin, f"{name}_active_high": active_high})
            except ValidationError as error:
                assert "while kioskd is not running" in str(error)
                yield pin

    assert (list(refused(True)), list(refused(False))) == ([0, 1, 2, 3, 14], [0, 1, 14])


def test_a_cut_wire_is_an_alarm_and_an_old_or_jammed_press_opens_nothing(board):
    told = []
    board.pin(16).drive_low()
    with open_pins(settings(exit_button=22, tamper=16, fire=26)) as pins:
        board.pin(22).drive_low()
        pins.watch(lambda *change: told.append(change))
        assert told == [(Switch.TAMPER, False), (Switch.FIRE, True)]
        board.pin(16).drive_high()
        assert wait_until(lambda: told[2:]) == [(Switch.TAMPER, True)]


def test_the_alarm_relay_has_its_own_polarity_and_rests_off(board):
    with open_pins(settings(alarm_relay=6, alarm_relay_active_high=False)) as pins:
        pins.set_alarm(True)
        assert (board.pin(6).state, levels(board.pin(RELAY))) == (False, [False])
    assert board.pin(6).state


def test_a_denial_beeps_three_times(board):
    with open_pins(settings(buzzer=25)) as pins:
        pins.signal(granted=False)
        wait_until(lambda: levels(board.pin(25)) == [False, *[True, False] * 3])


def test_doctor_names_an_open_fire_loop_and_a_relay_that_the_board_pulls_on(board):
    pins = settings(relay_active_high=False, fire=26, tamper=16)
    findings = list(check_pins(SimpleNamespace(pins=pins)))
    assert ["fire" in each.sentence for each in findings if each.verdict == "FAIL"] == [True]
    assert any("10 kΩ" in each.fix for each in findings)
    assert any("tamper switch" in each.sentence for each in findings)


def test_relock_turns_off_a_relay_that_a_killed_daemon_left_on(relay, tmp_path):
    relay.drive_high()
    (tmp_path / "door.toml").write_text(f"pins = {{factory = 'mock', relay = {RELAY}}}")
    assert CliRunner().invoke(app, ["relock", "--config", f"{tmp_path}/door.toml"]).exit_code == 0
    assert levels(relay) == [False, True, False]


def test_a_crash_while_released_relocks(relay):
    with pytest.raises(ZeroDivisionError), open_pins(settings()) as pins:
        pins.set_released(True)
        raise ZeroDivisionError
    assert levels(relay) == [False, True, False]


def test_a_pin_in_use_is_named(relay):
    with open_pins(settings()), pytest.raises(KioskdError, match=r"pins\.relay: pin 17"):  # noqa: SIM117
        with open_pins(settings()):
            pass
