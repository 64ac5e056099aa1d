"""kioskd as an OSDP reader: it hands a person's card number to a panel, which decides."""

import math
import time

import osdp
from osdp import Capability, commands, events

from kioskd.access.cards import Card
from kioskd.errors import KioskdError
from kioskd.hardware.card_bits import to_bits
from kioskd.hardware.device_thread import DeviceThread
from kioskd.hardware.osdp_port import Port
from kioskd.hardware.osdp_settings import START_S, PanelSettings

REFRESH_S = 0.03
SHORTEST_PACKET = 7  # bytes
FRESH_S = 2  # any later, and the panel would open the door for whoever came next
CAPABILITIES = (Capability.CardDataFormat, Capability.LEDControl, Capability.AudibleControl)


class OsdpPanel:
    def __init__(self, settings: PanelSettings, port: Port) -> None:
        self.thread = DeviceThread("OSDP panel", self._answer)
        self.card_bits: int = settings.card_bits
        self._settings = settings
        self._port = port
        self._device = osdp.PeripheralDevice(
            port.describe(settings),
            osdp.PDCapabilities([(capability, 1, 1) for capability in CAPABILITIES]),
            osdp.LogLevel.Error,
            self._obey,
            self._note_delivery,
        )
        self._quiet_until_s = time.monotonic() + START_S
        self._stale_s = math.inf
        self._undelivered = False

    @property
    def connected(self) -> bool:
        wanted = self._settings.secure_channel != "off"
        return self._device.is_online() and self._device.is_sc_active() == wanted

    @property
    def fault(self) -> str | None:
        if fault := self._port.fault or self.thread.fault:
            return fault
        if self.connected:
            return "The panel did not collect the last card." if self._undelivered else None
        return self._why_not_connected() if time.monotonic() >= self._quiet_until_s else None

    def send(self, card: Card) -> None:
        length = self.card_bits
        data = (int(to_bits(card, length), 2) << (-length % 8)).to_bytes(math.ceil(length / 8))
        with self._device.lock:
            self._device.flush_events()
            if not self.connected or self._port.fault:
                raise KioskdError("panel_fault", self._port.fault or self._why_not_connected())
            if not self._device.submit_event(events.CardRead(data=data, bits=length)):
                raise KioskdError("panel_fault", "The card could not be queued for the panel.")
            self._stale_s = time.monotonic() + FRESH_S

    def take_turn(self) -> None:
        with self._device.lock:
            if time.monotonic() >= self._stale_s:
                self._stale_s = math.inf
                self._device.flush_events()
            # Each takes one packet, and the panel's other readers can share these wires.
            for _ in range(1 + self._port.bytes_waiting // SHORTEST_PACKET):
                self._device.ctx.refresh()

    def _why_not_connected(self) -> str:
        if self._device.is_online():
            return "The panel polls, but has no secure channel. Check its key."
        return "The panel is not polling. Check the wires, address, baud rate and key."

    def _obey(self, command: commands.Command) -> commands.Command | None:
        self._device.get_command(timeout=-1)  # or the library keeps every command
        match command:
            case commands.Status(type=osdp.StatusReportType.Local):
                return commands.Status(type=command.type, report=bytes(2))
            case commands.LED() | commands.Buzzer():
                return None
        # A new key, address or speed would be forgotten at the next start, so none is accepted.
        raise osdp.NakError(osdp.NakCode.Record)

    def _note_delivery(self, _: events.Event, status: osdp.CompletionStatus) -> None:
        self._undelivered = status != osdp.CompletionStatus.Ok

    def _answer(self) -> None:
        while not self.thread.stopping:
            self.take_turn()
            self.thread.fault = None
            time.sleep(REFRESH_S)
