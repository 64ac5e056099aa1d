"""The one object through which the door's loop uses the broker."""

import base64
import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import cast

from pydantic_core import to_json

from kioskd import __version__
from kioskd.access.alarms import Alarm
from kioskd.access.events import Explanation
from kioskd.daemon.controls import Controls
from kioskd.daemon.policy import Policy
from kioskd.daemon.remote.authority import Authority
from kioskd.daemon.remote.dispatcher import Dispatcher, Handler, refusal
from kioskd.daemon.remote.door_commands import DoorCommands
from kioskd.daemon.remote.outbox import Outbox
from kioskd.daemon.remote.people_commands import PeopleCommands
from kioskd.daemon.remote.reader import CommandReader
from kioskd.daemon.remote.reports import Reports
from kioskd.daemon.remote.sync_commands import SyncCommands
from kioskd.errors import KioskdError
from kioskd.mqtt import commands
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.envelope import Signed, seal, signature_of
from kioskd.mqtt.home_assistant import discovery, discovery_topic
from kioskd.mqtt.keys import as_text, from_text, load_door_key
from kioskd.mqtt.messages import (
    ACCESS_LIFETIME_S,
    NEW_ALARM_LIFETIME_S,
    AccessEvent,
    Health,
    NewAlarm,
    Reply,
    Status,
)
from kioskd.mqtt.settings import DoorBrokerSettings
from kioskd.mqtt.topics import topic
from kioskd.store.audit import Event
from kioskd.store.state import Store
from kioskd.store.templates import Templates

EXPLAINING = {field.name for field in fields(Explanation)}
REPORTING = (commands.Compare, commands.Sync, commands.SetState)


class Remote:
    """Call it from the loop's thread. It calls `wake` from any thread when `poll` has work."""

    def __init__(
        self,
        settings: DoorBrokerSettings,
        door: str,
        store: Store,
        templates: Templates,
        controls: Controls,
        policy: Policy,
        wake: Callable[[], None],
    ) -> None:
        self._door, self._store = door, store
        self._wake, self._home_assistant = wake, settings.home_assistant
        self._health = Health()
        self._alarms: list[Alarm] = []
        self._unannounced: dict[str, Alarm] = {}
        self._publishing = threading.RLock()
        self._published: object = None
        self._read_at: object = None
        self._connection = Connection(settings, [topic(door, "command")], client_id=door)
        key = load_door_key(settings.door_key_file) if settings.door_key_file else None
        if key:
            self._connection.signature_of = partial(signature_of, key)
        identity = as_text(key.public_key()) if key else ""
        self._authority = Authority(store, settings.trusted_keys_file, identity)
        self._reports = Reports(store, policy, self._authority, self._connection)
        self._stored = Status(
            online=True,
            version=__version__,
            model=templates.matcher.model_id,
            board=self._reports.board,
            host=self._reports.host,
            run=self._reports.run,
            understands=commands.UNDERSTOOD,
        )
        self._outbox = Outbox(door, store, self._connection)
        self._sync = SyncCommands(door, store, templates.matcher, policy, self._reports)
        people = PeopleCommands(store, templates, controls.enrol_from_camera)
        own = DoorCommands(store, templates, controls, self._authority)
        handlers: dict[type[commands.Command], Handler] = {
            commands.Enroll: people.enroll,
            commands.Update: people.update,
            commands.Remove: people.remove,
            commands.List: people.list,
            commands.Export: people.export,
            commands.Capture: people.capture,
            commands.Compare: self._sync.compare,
            commands.Recall: self._sync.recall,
            commands.Sync: self._sync.sync,
            commands.CheckIn: self._sync.check_in,
            commands.Audit: self._sync.audit,
            commands.Unlock: own.unlock,
            commands.Lockdown: own.lockdown,
            commands.Acknowledge: own.acknowledge,
            commands.NotePassages: own.note_passages,
            commands.SetState: own.set_state,
            commands.Verify: own.verify,
            commands.SetKeys: own.set_keys,
            commands.TrustClock: own.trust_clock,
        }
        self._dispatcher = Dispatcher(
            store, self._authority, handlers, self._reply, wake, controls.shut
        )
        self._reader = CommandReader(
            door, key, self._authority, self._dispatcher.offer, self._reply
        )

    @property
    def fault(self) -> str | None:
        return self._connection.fault or self._outbox.fault

    def start(self) -> None:
        self._connection.on_message = self._reader.offer
        self._connection.on_change = self._connection_changed
        self._connection.on_acknowledged = self._acknowledged
        offline = Status(online=False).model_dump_json(exclude_unset=True)
        self._connection.start(last_will=(topic(self._door, "status"), offline))

    def stop(self) -> None:
        self._connection.stop()
        self._reader.stop()
        self._dispatcher.stop()

    def poll(self) -> None:
        self._connection.keep_running()
        self._dispatcher.poll()
        try:
            with self._store.db.reading():
                self._read_status()
            self._outbox.poll()
            self._store.db.finish_scrubbing()
        finally:  # The status matters most when the database has failed.
            self._publish_status()

    def set_health(self, health: Health) -> None:
        self._health = health

    def show_alarms(self, alarms: Sequence[Alarm], raised: Alarm | None) -> None:
        """From any thread, since the loop may be waiting for the disk."""
        with self._publishing:
            self._alarms = list(alarms)
            news = self._unannounced | ({raised.id: raised} if raised else {})
            self._unannounced = {alarm.id: alarm for alarm in alarms if alarm.id in news}
            self._publish_status()

    def publish_access(self, event: Event) -> None:
        """A frozen broker would take the grant now and pass it on when it thaws. So the event goes
        only after the broker has shown, in time, that it is alive.
        """
        if not event["shadow"]:
            self._connection.after_round_trip(partial(self._send_access, event, time.monotonic()))

    def _send_access(self, event: Event, decided_s: float) -> None:
        left_s = ACCESS_LIFETIME_S - (time.monotonic() - decided_s)
        if left_s >= 1:
            public = cast(Event, {key: it for key, it in event.items() if key not in EXPLAINING})
            live = AccessEvent.of(self._door, public, expires=round(time.time() + left_s, 3))
            payload = json.dumps(live.as_sent())
            self._connection.publish(topic(self._door, "access"), payload, round(left_s))

    def _reply(self, reply: Reply, signed: Signed | None = None) -> None:
        replies = topic(self._door, "reply")
        try:
            # A repeat gets none: its result is of then, and a report would be of now.
            if signed and reply.ok and isinstance(signed.command, REPORTING) and not reply.repeated:
                with self._store.db.reading():
                    reply = reply.model_copy(update={"report": self._reports.report()})
            if signed and signed.reply_key and reply.result:
                sealed = seal(to_json(reply.result), from_text(signed.reply_key), replies)
                hidden = {"result": {}, "sealed": base64.b64encode(sealed).decode()}
                reply = reply.model_copy(update=hidden)
            self._connection.publish(replies, reply.as_json())
        except KioskdError as error:
            self._connection.publish(replies, refusal(reply.id, error).as_json())

    def _connection_changed(self) -> None:
        if self._home_assistant and self._connection.connected:
            description = json.dumps(discovery(self._door))
            self._connection.publish_surely(discovery_topic(self._door), description, retain=True)
        self._wake()

    def _acknowledged(self, number: int, refusal: str | None) -> None:
        if self._outbox.acknowledge(number, refusal):
            self._wake()

    def _read_status(self) -> None:
        store, last_seq = self._store, self._store.audit.last_seq
        clock_ok, state = not store.clock.now().doubt, store.state.digest
        read_at = last_seq, store.people.last_change, clock_ok, state
        if read_at == self._read_at:
            return
        last_events = store.audit.after(last_seq - 1, 1)
        read = {
            "people": self._reports.people,
            "digest": str(self._reports.digest),
            "state": state,
            "keys": self._authority.digest,
            "clock_ok": clock_ok,
            "last_event": last_events[0]["time"] if last_events else None,
        }
        self._stored, self._read_at = self._stored.model_copy(update=read), read_at

    def _publish_status(self) -> None:
        with self._publishing:
            state = self._connection.connections, self._health, self._stored, self._alarms
            if not self._connection.connected:
                return
            expires = round(time.time() + NEW_ALARM_LIFETIME_S, 3)
            news = [NewAlarm(**dict(each), expires=expires) for each in self._unannounced.values()]
            # The last is retained, so it is one without news, which a late subscriber would replay.
            for new_alarm in [*news, None] if news or state != self._published else ():
                alarms = {"alarms": self._alarms, "new_alarm": new_alarm}
                status = self._stored.model_copy(update=dict(self._health) | alarms)
                self._connection.publish_surely(
                    topic(self._door, "status"), status.model_dump_json(), retain=True
                )
            self._published, self._unannounced = state, {}
