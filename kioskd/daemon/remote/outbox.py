"""Sends the audit trail to the broker, in order, moving on only when the broker has it."""

import time
from queue import SimpleQueue

from kioskd.mqtt.connection import Connection
from kioskd.mqtt.messages import AuditEvent
from kioskd.mqtt.topics import topic
from kioskd.store.notes import SENT_SEQ
from kioskd.store.state import Store

BATCH = 50
RETRY_S = 5


class Outbox:
    def __init__(self, door: str, store: Store, connection: Connection) -> None:
        self.fault: str | None = None
        self._door, self._store, self._connection = door, store, connection
        self._acknowledgements: SimpleQueue[tuple[int, str | None]] = SimpleQueue()
        self._in_flight: set[int] = set()
        self._sent_seq = store.db.read(SENT_SEQ)
        self._batch_end_seq = self._sent_seq
        self._retry_at_s = 0.0

    def acknowledge(self, number: int, refusal: str | None) -> bool:
        """From paho's thread. Returns whether the loop is waiting for any."""
        self._acknowledgements.put((number, refusal))
        return self._batch_end_seq > self._sent_seq or bool(self._in_flight)

    def poll(self) -> None:
        while not self._acknowledgements.empty():
            self._settle(*self._acknowledgements.get())
        if self._in_flight:
            return
        if self._batch_end_seq > self._sent_seq:
            self._sent_seq, self.fault = self._batch_end_seq, None
            self._store.db.write(SENT_SEQ, self._sent_seq)
        if self._connection.connected and time.monotonic() >= self._retry_at_s:
            for event in self._store.audit.after(self._sent_seq, BATCH):
                self._batch_end_seq = event["seq"]
                payload = AuditEvent.of(self._door, event).model_dump_json(exclude_unset=True)
                number = self._connection.publish_surely(topic(self._door, "audit"), payload)
                self._in_flight.add(number)

    def _settle(self, number: int, refusal: str | None) -> None:
        if number in self._in_flight and refusal:
            self.fault = f"The broker refuses the audit trail ({refusal}). Check its ACL."
            self._batch_end_seq, self._retry_at_s = self._sent_seq, time.monotonic() + RETRY_S
        self._in_flight.discard(number)
