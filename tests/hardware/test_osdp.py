"""Both roles over a pty, with libosdp at the other end too."""

import binascii
import os
import random
import re
import select
import sys
import tomllib
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import osdp
import pytest
from osdp import LEDColor, LibFlag, commands, events
from pydantic import TypeAdapter, ValidationError

from kioskd.access.cards import Card, read_card
from kioskd.errors import KioskdError
from kioskd.hardware import osdp_panel, osdp_port, osdp_readers
from kioskd.hardware.osdp_settings import PUBLISHED_KEY, OsdpSettings, PanelSettings
from kioskd.hardware.pins import PinSettings
from kioskd.hardware.reader import Misread, Tamper, TypedPin
from kioskd.hardware.readers import AnyReader, open_panel, open_readers, refuse_clashes
from kioskd.lab.simulation.rs485 import KEY, Wire
from kioskd.validation import explain
from tests.support.broker import wait_until

OTHER_KEY = random.Random(2).randbytes(16)
CARD = read_card("12,34567")
SWIPE = events.CardRead(data=bytes.fromhex("864383c0"), bits=26)


@pytest.fixture
def wire(tmp_path, monkeypatch):
    for module in (osdp_readers, osdp_panel):
        monkeypatch.setattr(module, "REFRESH_S", 0.005)
        monkeypatch.setattr(module, "START_S", 0)
    for module in (osdp.control_panel, osdp.peripheral_device):
        monkeypatch.setattr(module, "REFRESH_INTERVAL", 0.005)
    monkeypatch.setattr(osdp_readers, "RECONNECT_S", 0.7)
    monkeypatch.setattr(osdp_readers, "BACKLOG_S", 0)
    monkeypatch.setattr(osdp_port, "REOPEN_S", 0.05)
    wire = Wire(tmp_path / "rs485")
    yield wire
    wire.unplug()


@contextmanager
def controlling(wire, *tables):
    link = {"kind": "osdp", "port": wire.path, "key": KEY.hex()}
    wanted, heard = [OsdpSettings(**link | table) for table in tables or [{}]], []
    with open_readers(
        wanted, PinSettings(), lambda at, what: heard.append((at.name, what))
    ) as all_:
        yield *all_, heard


def next_command(device, kind):
    while not isinstance(command := device.get_command(), kind):
        assert command
    return command


def test_cards_pins_lights_and_tampering_over_the_secure_channel(wire):
    with wire.reader() as device, controlling(wire) as (reader, heard):
        assert next_command(device, commands.LED).permanent.on_color == LEDColor.Red
        assert (device.is_sc_active(), reader.fault) == (True, None)
        device.submit_event(SWIPE)
        device.submit_event(events.KeyPress(data=b"9\x7f04"))
        device.submit_event(events.KeyPress(data=b"93\r"))
        device.submit_event(events.CardRead(data=bytes.fromhex("0A1B2C3D")))
        device.submit_event(events.CardRead(data=bytes.fromhex("064383c0"), bits=26))
        device.submit_event(events.Status(type=osdp.StatusReportType.Local, report=b"\1\0"))
        wait_until(lambda: len(heard) == 5)
        serial, spoilt = read_card("0A1B2C3D"), Misread("the parity is wrong")
        assert [what for _, what in heard] == [CARD, TypedPin("0493"), serial, spoilt, Tamper(True)]
        assert "has been opened" in reader.fault
        reader.signal(granted=False)
        assert next_command(device, commands.LED).temporary.on_color == LEDColor.Red
        assert next_command(device, commands.Buzzer).rep_count == 3
        reader.show_released(True)
        assert next_command(device, commands.LED).permanent.on_color == LEDColor.Green


def test_a_card_that_a_reader_kept_while_it_was_cut_off_is_not_presented(wire, monkeypatch):
    monkeypatch.setattr(osdp_readers, "BACKLOG_S", 60)
    with wire.reader() as device:
        with controlling(wire) as (reader, _):
            wait_until(lambda: reader.connected)
        assert device.submit_event(SWIPE)
        with controlling(wire) as (_, heard):
            ((_, reading),) = wait_until(lambda: heard)
    assert reading == Misread("it was read while the reader was cut off")


def test_two_readers_share_a_port(wire):
    tables = {"name": "in"}, {"name": "out", "address": 1, "key": OTHER_KEY.hex()}
    with (
        wire.reader(),
        wire.reader(lights=[], address=1, key=OTHER_KEY) as device,
        controlling(wire, *tables) as (way_in, way_out, heard),
    ):
        wait_until(lambda: way_in.connected and way_out.connected)
        way_out.signal(granted=True)
        device.submit_event(SWIPE)
        assert wait_until(lambda: heard) == [("out", CARD)]


def test_a_silent_or_swapped_reader_is_a_fault_until_the_right_one_is_back(wire):
    with controlling(wire) as (reader, heard):
        assert "is silent" in wait_until(lambda: reader.fault)
        with wire.reader():
            wait_until(lambda: reader.connected)
        with wire.reader(key=None, flags=[LibFlag.InstallMode]) as swapped:
            wait_until(lambda: reader.fault)
            swapped.submit_event(SWIPE)
            wait_until(lambda: "has no secure channel" in reader.fault)
            assert not swapped.is_sc_active()
        with wire.reader():
            wait_until(lambda: not reader.fault)
    assert heard == []


def test_a_new_reader_is_given_its_key_and_reads_nothing_until_that_is_switched_off(wire):
    with wire.reader(key=None, flags=[LibFlag.InstallMode]) as device:
        with controlling(wire, {"secure_channel": "install"}) as (reader, heard):
            assert next_command(device, commands.Keyset).data == KEY
            wait_until(lambda: "has its key" in reader.fault)
            sent = []
            device.set_event_completion_handler(lambda *_: sent.append(True))
            device.submit_event(SWIPE)
            device.submit_event(SWIPE)
            wait_until(lambda: len(sent) == 2)
            assert heard == []
        with controlling(wire) as (reader, _):
            wait_until(lambda: reader.connected)


def test_an_unplugged_adapter_or_a_noisy_wire_is_survived(wire):
    with controlling(wire, {"secure_channel": "off", "key": None}) as (reader, heard):
        wire.unplug()
        wait_until(lambda: "No such file" in (reader.fault or ""))
        wire.plug_in()
        wait_until(lambda: "is silent" in (reader.fault or ""))
        rng = random.Random(3)
        for _ in range(50):
            os.write(wire.far, b"\xff\x53\x80" + rng.randbytes(rng.randrange(40)))
        with wire.reader(key=None, flags=[]) as device:
            wait_until(lambda: reader.connected)
            device.submit_event(SWIPE)
            assert wait_until(lambda: heard) == [("reader", CARD)]


def test_any_card_data_is_a_card_or_a_misread():
    rng, kinds = random.Random(4), set()
    for _ in range(3000):
        length = rng.choice([0, 26, 34, 37, rng.randrange(513)])
        event = events.CardRead(data=rng.randbytes((length + 7) // 8), bits=length)
        kinds.add(type(osdp_readers.read_card_event(event, None)))
    assert kinds == {Card, Misread}


def test_a_panel_gets_a_card_at_once_or_never(wire, monkeypatch):
    with open_panel(PanelSettings(port=wire.path, key=KEY.hex())) as panel:
        assert "not polling" in panel.fault
        with pytest.raises(KioskdError, match="not polling"):
            panel.send(CARD)
        with wire.panel() as controller:
            wait_until(lambda: controller.is_online(0) and not panel.fault)
            with pytest.raises(KioskdError, match="does not fit 26 bits"):
                panel.send(read_card("0A1B2C3D"))
            panel.send(CARD)
            assert controller.get_event(0) == SWIPE
            monkeypatch.setattr(osdp_panel, "FRESH_S", 0)
            with controller.lock:  # It stalls.
                panel.send(read_card("1,1"))
                assert "did not collect" in wait_until(lambda: panel.fault)
            monkeypatch.setattr(osdp_panel, "FRESH_S", 10)
            panel.send(CARD)
            assert controller.get_event(0) == SWIPE
            wait_until(lambda: not panel.fault)


def test_a_panel_is_answered_but_cannot_change_the_key(wire):
    settings, done = PanelSettings(port=wire.path, key=KEY.hex()), []
    with open_panel(settings) as panel, wire.panel() as controller:
        assert controller.online_wait(0)
        controller.set_command_completion_handler(lambda *each: done.append(each[2].name))
        controller.submit_command(0, commands.Buzzer(on_count=1, off_count=1, rep_count=1))
        controller.submit_command(0, commands.Keyset(data=OTHER_KEY))
        wait_until(lambda: len(done) == 2)
        assert (done, panel.thread.fault) == (["Ok", "Failed"], None)


@pytest.mark.parametrize("key", [None, OTHER_KEY])
def test_a_panel_without_the_key_gets_no_card(wire, key):
    with (
        open_panel(PanelSettings(port=wire.path, key=KEY.hex())) as panel,
        wire.panel(key=key, flags=[]),
    ):
        wait_until(lambda: "has no secure channel" in panel.fault)
        with pytest.raises(KioskdError, match="no secure channel"):
            panel.send(CARD)


def test_a_panel_is_answered_at_the_first_turn_however_busy_its_other_readers_are(wire):
    def packet(address, code):
        body = bytes([0x53, address, 8, 0, 4, code])
        return b"\xff" + body + binascii.crc_hqx(body, 0x1D0F).to_bytes(2, "little")

    poll, ack, settings = 0x60, 0x40, PanelSettings(port=wire.path, secure_channel="off")
    with closing(osdp_port.Port(settings)) as port:
        panel = osdp_panel.OsdpPanel(settings, port)
        panel.take_turn()
        sent = os.write(wire.far, (packet(1, poll) + packet(0x81, ack)) * 5 + packet(0, poll))
        wait_until(lambda: port.bytes_waiting == sent)
        panel.take_turn()
        assert select.select([wire.far], [], [], 5)[0]
        assert os.read(wire.far, 99) == packet(0x80, ack)


def test_the_manuals_examples_can_all_be_on_one_door():
    page = (Path(__file__).parents[2] / "docs/readers.md").read_text()
    examples = "".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    tables = tomllib.loads(examples.replace("YOUR-KEY", KEY.hex()))
    readers = TypeAdapter(list[AnyReader]).validate_python(tables["readers"])
    panel = PanelSettings(**tables["panel"])
    refuse_clashes(PinSettings(relay=17), readers, panel)
    assert {reader.kind for reader in readers} == {"usb", "wiegand", "osdp"}
    assert all(f"`{key}`" in page for each in (*readers, panel) for key in type(each).model_fields)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "osdp", None)
    monkeypatch.delitem(sys.modules, osdp_panel.__name__)
    with pytest.raises(KioskdError, match="osdp extra"), ExitStack() as stack:
        stack.enter_context(open_panel(PanelSettings(port="/dev/null", key=KEY.hex())))


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({}, "needs a key"),
        ({"key": KEY.hex()[1:]}, "32 hexadecimal digits"),
        ({"key": PUBLISHED_KEY.hex()}, "could guess"),
        ({"key": "00" * 16}, "could guess"),
        ({"key": KEY.hex(), "secure_channel": "off"}, "would not be used"),
    ],
)
def test_a_bad_key_is_refused_without_being_repeated(table, problem):
    with pytest.raises(ValidationError) as refused:
        OsdpSettings(kind="osdp", port="rs485", **table)
    assert problem in explain(refused.value)
    assert table.get("key", KEY.hex()) not in explain(refused.value)


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        ({"name": "a", "address": 1}, "two readers are named a"),
        ({}, "two readers have address 0 on bus"),
        ({"address": 1, "baud": 19200}, "differ in baud"),
        ({"port": "to-panel"}, "the panel and a reader"),
        ({"kind": "wiegand", "d0": 17, "d1": 21}, "relay and readers.b.d0 are both on pin 17"),
        ({"kind": "wiegand", "d0": 21, "d1": 21}, "both on pin 21"),
    ],
)
def test_readers_that_clash_are_refused(second, problem):
    link = {"kind": "osdp", "port": "bus", "key": KEY.hex()}
    tables = [link | {"name": "a"}, ({} if "kind" in second else link) | {"name": "b"} | second]
    readers = TypeAdapter(list[AnyReader]).validate_python(tables)
    with pytest.raises(ValueError, match=problem):
        refuse_clashes(
            PinSettings(relay=17), readers, PanelSettings(port="to-panel", key=KEY.hex())
        )
