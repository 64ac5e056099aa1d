"""An RS-485 line as a pseudo-terminal, with libosdp's own readers or panel at its far end."""

import os
import random
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import osdp
from osdp import Capability, LibFlag, commands, events

from kioskd.access.cards import Card
from kioskd.hardware.card_bits import to_bits

KEY = random.Random(1).randbytes(16)
LIGHTS = [(Capability.LEDControl, 1, 1), (Capability.AudibleControl, 1, 1)]


class Wire:
    """kioskd opens `path`. Each device on the far end hears all that it sends."""

    def __init__(self, path: Path) -> None:
        self.path, self.taps = path, list[Tap]()
        self.plug_in()

    def plug_in(self) -> None:
        self.far, self.near = os.openpty()
        tty.setraw(self.near)
        os.set_blocking(self.far, False)
        self.path.symlink_to(os.ttyname(self.near))

    def unplug(self) -> None:
        self.path.unlink()
        os.close(self.far)
        os.close(self.near)

    @contextmanager
    def device(
        self,
        make: Callable[[osdp.PDInfo], Any],
        address: int = 0,
        key: bytes | None = KEY,
        flags: Sequence[LibFlag] = (LibFlag.EnforceSecure,),
    ) -> Iterator[Any]:
        self.taps.append(tap := Tap(self))
        device = make(osdp.PDInfo(address, tap, key, flags=list(flags)))
        device.start()
        try:
            yield device
        finally:
            device.teardown()
            self.taps.remove(tap)

    def reader(self, lights: Any = LIGHTS, **link: Any) -> AbstractContextManager[Any]:
        def make(info: osdp.PDInfo) -> osdp.PeripheralDevice:
            return osdp.PeripheralDevice(
                info, osdp.PDCapabilities(lights), osdp.LogLevel.Error, command_handler=obey
            )

        def obey(command: commands.Command) -> commands.Command | None:
            if isinstance(command, commands.Status):
                return commands.Status(type=command.type, report=bytes(2))
            return None

        return self.device(make, **link)

    def panel(self, **link: Any) -> AbstractContextManager[Any]:
        return self.device(lambda info: osdp.ControlPanel([info]), **link)


class Tap(osdp.Channel):
    def __init__(self, wire: Wire) -> None:
        self.wire, self.heard = wire, bytearray()

    def read(self, max_bytes: int) -> bytes:
        with suppress(BlockingIOError):
            sent = os.read(self.wire.far, 4096)
            for tap in self.wire.taps:
                tap.heard += sent
        data = bytes(self.heard[:max_bytes])
        del self.heard[: len(data)]
        return data

    def write(self, buf: bytes) -> int:
        return os.write(self.wire.far, buf)

    def flush(self) -> None:
        pass


def swipe(card: Card) -> events.CardRead:
    """As a 26-bit card."""
    return events.CardRead(data=(int(to_bits(card, 26), 2) << 6).to_bytes(4), bits=26)
