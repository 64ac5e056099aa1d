"""kioskd as an OSDP controller: it polls the readers on a port, and drives their lights."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import osdp
from osdp import Capability, LEDColor, commands, events

from kioskd.access.cards import Card, Form
from kioskd.hardware.card_bits import from_bits, from_number
from kioskd.hardware.device_thread import DeviceThread
from kioskd.hardware.osdp_port import Port
from kioskd.hardware.osdp_settings import START_S, OsdpSettings
from kioskd.hardware.pins import DENY_BEEPS, LIGHT_S
from kioskd.hardware.reader import Keypad, Misread, OnReading, Tamper

REFRESH_S = 0.03
RECONNECT_S = 4  # left to itself, the library gives up on a reader for five minutes
BACKLOG_S = 1  # in which a reader hands over what it read while it was cut off
MIN_SERIAL_BITS = 32
KEY_NAMES = {0x0D: "#", 0x7F: "*"}


def read_card_event(event: events.CardRead, older_cards: Form | None) -> Card | Misread:
    """Whole bytes are a chip's serial number, which has no parity."""
    length = event.bits or 0
    if length >= MIN_SERIAL_BITS and length % 8 == 0:
        return from_number(int.from_bytes(event.data), older_cards)
    return from_bits("".join(f"{byte:08b}" for byte in event.data)[:length], older_cards)


class OsdpReader:
    def __init__(self, settings: OsdpSettings, bus: "OsdpBus", on_reading: OnReading) -> None:
        self.settings = settings
        self._bus = bus
        self._controller = bus.controller
        self._address = settings.address
        self._on_reading = on_reading
        self._keypad = Keypad()
        self._started_s = self._tried_s = time.monotonic()
        self._answers = False
        self._was_connected = False
        self._connected_s = math.inf
        self._tampered = False
        self._released = False
        self._shown: bool | None = None

    @property
    def connected(self) -> bool:
        secure = self._controller.is_sc_active(self._address)
        wanted = self.settings.secure_channel != "off"
        return self._controller.is_online(self._address) and secure == wanted

    @property
    def fault(self) -> str | None:
        name = f"The OSDP reader {self.settings.name}"
        if fault := self._bus.fault:
            return fault
        if self.settings.secure_channel == "install":
            if self.connected:
                return f'{name} has its key. Remove secure_channel = "install" to use it.'
            return f"{name} is waiting for its key. Put it in its install mode."
        if self.connected:
            return f"{name} has been opened, or taken off the wall." if self._tampered else None
        if self._connected_s == math.inf and time.monotonic() - self._started_s < START_S:
            return None
        if self._answers:
            return f"{name} answers, but has no secure channel. Check its key."
        return f"{name} is silent. Check its power, wires, address and baud rate."

    def signal(self, granted: bool) -> None:
        light = commands.TemporaryLEDParams(
            on_color=LEDColor.Green if granted else LEDColor.Red,
            on_count=2,
            off_count=0 if granted else 2,  # The idle light is red too, so a denial flashes.
            timer_count=10 * LIGHT_S,
        )
        beeps = commands.Buzzer(on_count=1, off_count=1, rep_count=1 if granted else DENY_BEEPS)
        self._command(Capability.LEDControl, commands.LED(temporary=light))
        self._command(Capability.AudibleControl, beeps)

    def show_released(self, released: bool) -> None:
        self._released = released

    def tend(self, now_s: float) -> None:
        if connected := self.connected:
            self._tried_s = now_s
            if not self._was_connected:
                self._connected_s, self._answers, self._shown = now_s, False, None
                self._keypad.clear()
                ask = commands.Status(type=osdp.StatusReportType.Local)
                self._controller.submit_command(self._address, ask)
            self._show_lock()
        elif self._was_connected:
            self._was_heard()  # What it said before it was lost is no answer.
        elif not self._controller.is_pd_enabled(self._address):
            self._controller.enable_pd(self._address)
        elif now_s - self._tried_s >= RECONNECT_S:
            self._tried_s = now_s
            self._answers = self._was_heard()
            self._controller.disable_pd(self._address)
        self._was_connected = connected

    def hear(self, event: events.Event) -> None:
        # The library passes on replies that come before the handshake, which anyone could send.
        if not self.connected or self.settings.secure_channel == "install":
            return
        is_backlog = time.monotonic() - self._connected_s < BACKLOG_S
        match event:
            case events.CardRead() | events.KeyPress() if is_backlog:
                self._on_reading(Misread("it was read while the reader was cut off"))
            case events.CardRead():
                self._keypad.clear()
                self._on_reading(read_card_event(event, self.settings.older_cards))
            case events.KeyPress(data=codes):
                for code in codes:
                    if pin := self._keypad.press(KEY_NAMES.get(code, chr(code)), time.monotonic()):
                        self._on_reading(pin)
            case events.Status(type=osdp.StatusReportType.Local, report=report):
                if (tampered := any(report[:1])) != self._tampered:
                    self._tampered = tampered
                    self._on_reading(Tamper(tampered))

    def _was_heard(self) -> bool:
        """Since this was last asked: reading the library's counters clears them."""
        counters = self._controller.get_metrics(self._address)
        return bool(counters and counters.packets_received)

    def _show_lock(self) -> None:
        if self._shown != (released := self._released):
            self._shown = released
            colour = LEDColor.Green if released else LEDColor.Red
            steady = commands.PermanentLEDParams(on_color=colour, on_count=1)
            self._command(Capability.LEDControl, commands.LED(permanent=steady))

    def _command(self, needs: Capability, command: commands.Command) -> None:
        if self.connected and any(self._controller.check_capability(self._address, needs)):
            self._controller.submit_command(self._address, command)


class OsdpBus:
    def __init__(self, port: Port, listeners: Mapping[OsdpSettings, OnReading]) -> None:
        self._port = port
        devices = [port.describe(settings) for settings in listeners]
        self.controller = osdp.ControlPanel(devices, osdp.LogLevel.Error, self._hear)
        self.readers = {each.address: OsdpReader(each, self, on) for each, on in listeners.items()}
        self.thread = DeviceThread("OSDP bus", self._poll)

    @property
    def fault(self) -> str | None:
        return self._port.fault or self.thread.fault

    def _hear(self, address: int, event: events.Event) -> int:
        self.controller.get_event(address, timeout=-1)  # or the library keeps every card and PIN
        self.readers[address].hear(event)
        return 0

    def _poll(self) -> None:
        while not self.thread.stopping:
            with self.controller.lock:
                self.controller.ctx.refresh()
            for reader in self.readers.values():
                reader.tend(time.monotonic())
            self.thread.fault = None
            time.sleep(REFRESH_S)


@contextmanager
def open_bus(listeners: Mapping[OsdpSettings, OnReading]) -> Iterator[list[OsdpReader]]:
    """The readers share one port."""
    with closing(Port(next(iter(listeners)))) as port:
        bus = OsdpBus(port, listeners)
        with bus.thread.running():
            yield list(bus.readers.values())
