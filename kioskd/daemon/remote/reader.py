"""Checks signatures on its own thread, so that forgeries reach neither the loop nor the disk."""

import threading
from collections.abc import Callable
from queue import Queue

from kioskd.daemon.remote.authority import Authority
from kioskd.daemon.remote.dispatcher import refusal
from kioskd.errors import KioskdError
from kioskd.mqtt.envelope import Signed, claimed_id, unseal, verify
from kioskd.mqtt.keys import DoorKey
from kioskd.mqtt.messages import Reply
from kioskd.mqtt.topics import topic

MAX_UNREAD = 4  # Beyond that paho's thread waits, and a flood stays at the broker.


class CommandReader:
    def __init__(
        self,
        door: str,
        key: DoorKey | None,
        authority: Authority,
        accept: Callable[[Signed], None],
        send: Callable[[Reply], None],
    ) -> None:
        self._door, self._authority, self._accept, self._send = door, authority, accept, send
        self._key = key
        self._unread: Queue[tuple[bytes, bool] | None] = Queue(MAX_UNREAD)
        self._thread = threading.Thread(target=self._read, name="commands", daemon=True)
        self._thread.start()

    def offer(self, _topic: str, message: bytes, retained: bool) -> None:
        if message:  # An empty one only clears a retained command.
            self._unread.put((message, retained))

    def stop(self) -> None:
        self._unread.put(None)
        self._thread.join()

    def _read(self) -> None:
        for message, retained in iter(self._unread.get, None):
            self._take(message, retained)

    def _take(self, message: bytes, retained: bool) -> None:
        try:
            message = unseal(message, self._key, topic(self._door, "command"))
            if retained:
                raise KioskdError("retained", "Publish commands without the retain flag.")
            self._accept(verify(message, self._door, self._authority.trusted))
        except Exception as error:
            self._send(refusal(claimed_id(message), error))
