"""A broker in memory that can lose or hold any message, and an event loop whose waits take no time.

For tests that need many thousands of exchanges. The desk and the doors are the real ones.
"""

import asyncio
import selectors
from types import SimpleNamespace

from paho.mqtt.client import topic_matches_sub

from kioskd.daemon.policy import Policy
from kioskd.daemon.remote import link as door_link
from kioskd.daemon.remote.reader import CommandReader
from kioskd.fleet import link as desk_link
from kioskd.store.state import Store


class HurriedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._now_s, loop = 0.0, self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                loop._now_s += timeout or 0
                return super().select(0)

        super().__init__(Selector())

    def time(self):
        return self._now_s


class Wires:
    """`fate(topic)` says "deliver", "lose" or "hold" of each command and reply."""

    def __init__(self, monkeypatch):
        self.clients, self.retained, self.held = [], {}, []
        self.fate = lambda topic: "deliver"
        for module in (door_link, desk_link):
            monkeypatch.setattr(module, "Connection", lambda *given, **_: Client(self, given[1]))
        monkeypatch.setattr(door_link, "CommandReader", InstantReader)

    def carry(self, topic, body, signature, retain=False):
        if retain:
            self.retained[topic] = body, signature
        elif (fate := self.fate(topic)) != "deliver":
            self.held += [(topic, body, signature)] * (fate == "hold")
            return
        self.deliver(topic, body, signature)

    def deliver(self, topic, body, signature):
        for client in [each for each in self.clients if each.wants(topic)]:
            client.on_signed(topic, body, False, signature)


class Client:
    connected_s, max_payload_bytes, fault, signature_of = 60.0, 10**7, None, None

    def __init__(self, wires, topics):
        self._wires, self._topics, self._will = wires, topics, None
        self.connected, self.connections = False, 0
        self.on_signed = lambda topic, body, retained, _: self.on_message(topic, body, retained)

    def wants(self, topic):
        return any(topic_matches_sub(pattern, topic) for pattern in self._topics)

    def start(self, last_will=None):
        self._will, self.connected = last_will, True
        self.connections += 1
        self._wires.clients.append(self)
        for topic, (body, signature) in self._wires.retained.items():
            if self.wants(topic):
                self.on_signed(topic, body, True, signature)
        self.on_change()

    def stop(self):
        if self.connected:
            self._wires.clients.remove(self)
            if self._will:
                self.publish_surely(*self._will, retain=True)
            self.connected = False

    def publish(self, topic, payload, expiry_s=None, retain=False):
        body = payload.encode() if isinstance(payload, str) else payload
        if self.connected and not topic.endswith("audit"):
            signature = self.signature_of and self.signature_of(topic, body)
            self._wires.carry(topic, body, signature, retain)

    def publish_surely(self, topic, payload, retain=False):
        self.publish(topic, payload, retain=retain)

    def after_round_trip(self, then):
        then()

    def keep_running(self):
        pass


class InstantReader(CommandReader):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        super().stop()

    def offer(self, _topic, message, retained):
        self._take(message, retained)

    def stop(self):
        pass


class Board:
    """A door's store, rules and commands, with no camera. It answers as soon as it is asked."""

    def __init__(self, settings):
        self.settings, self.remote, self._polling = settings, None, False

    def start(self):
        self.store = Store(self.settings.state_dir, create=True)
        self.store.db.run("PRAGMA synchronous = OFF")
        self.policy = Policy(self.store, self.settings)
        templates = SimpleNamespace(matcher=SimpleNamespace(model_id="none"))
        controls = SimpleNamespace(
            enrol_from_camera=None, follow_state=lambda: None, shut=lambda: None
        )
        door = self.settings.mqtt, self.settings.door, self.store, templates, controls
        self.remote = door_link.Remote(*door, self.policy, self._poll)
        self.remote.start()
        return self

    def stop(self):
        self.remote.stop()
        self.store.db.close()
        self.remote = None

    def _poll(self):
        self._again = True
        while self._again and not self._polling:
            self._polling, self._again = True, False
            self.remote.poll()
            self._polling = False
