"""One connection to the broker, kept up by paho's thread. Callbacks run on that thread.

Sessions are clean, so the broker queues nothing for a door that is away: no old unlock waits for
it, and no face data rests in the broker's files. A reply is the only acknowledgement.
"""

import logging
import math
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from kioskd.errors import KioskdError
from kioskd.mqtt.settings import BrokerSettings
from kioskd.mqtt.topics import MAX_PACKET_BYTES

log = logging.getLogger(__name__)
# Only what a callback raised. The rest of paho's log repeats `fault`, or is no fault at all.
log.addFilter(lambda record: str(record.msg).startswith("Caught exception"))

KEEPALIVE_S = 10
MAX_RECONNECT_DELAY_S = 8
ASK_AGAIN_S = 2  # A broker does not say when a refused subscription has become allowed.
SIGNATURE = "signature"  # An MQTT 5 user property
HEADER_BYTES = 400  # Room in a packet for its topic and properties


class Connection:
    def __init__(
        self, settings: BrokerSettings, topics: Sequence[str], client_id: str = ""
    ) -> None:
        self.on_message: Callable[[str, bytes, bool], object] = lambda name, body, retained: None
        self.on_signed: Callable[[str, bytes, bool, str | None], object] = (
            lambda name, body, retained, _signature: self.on_message(name, body, retained)
        )
        self.signature_of: Callable[[str, bytes], str] | None = None
        self.on_change: Callable[[], object] = lambda: None
        self.on_acknowledged: Callable[[int, str | None], None] = lambda number, refusal: None
        self.connections = 0
        self.connected = False
        self.fault: str | None = None  # None too while the first attempt is under way.
        self.max_payload_bytes = MAX_PACKET_BYTES - HEADER_BYTES
        self._connected_at_s = 0.0
        self._ask_again_s = math.inf
        self._settings, self._topics = settings, topics
        self._round_trips: dict[int | None, Callable[[], object]] = {}
        self._round_trips_lock = threading.Lock()

        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        client.suppress_exceptions = True  # Or one in a callback would end paho's thread.
        client.enable_logger(log)
        client.reconnect_delay_set(1, MAX_RECONNECT_DELAY_S)
        if settings.uses_tls:
            client.tls_set_context(settings.tls_context())
        if settings.username:
            client.username_pw_set(settings.username, settings.password())
        client.on_socket_open = self._opened
        client.on_connect = self._answered
        # paho passes no reason, but calls this while it handles the exception.
        client.on_connect_fail = lambda *_: self._down(f"cannot be reached: {sys.exception()}")
        client.on_disconnect = self._disconnected
        client.on_subscribe = self._subscribed
        client.on_unsubscribe = self._came_back
        client.on_message = self._received
        client.on_publish = self._acknowledged

    @property
    def connected_s(self) -> float:
        return time.monotonic() - self._connected_at_s if self.connected else 0.0

    def start(self, last_will: tuple[str, str] | None = None) -> None:
        if last_will:
            signed = self._properties(*last_will, PacketTypes.WILLMESSAGE)
            self._client.will_set(*last_will, qos=1, retain=True, properties=signed)
        properties = Properties(PacketTypes.CONNECT)
        properties.MaximumPacketSize = MAX_PACKET_BYTES
        host, port = self._settings.address
        self._client.connect_async(host, port, KEEPALIVE_S, clean_start=True, properties=properties)
        self.keep_running()

    def keep_running(self) -> None:
        """Start paho's thread again if it has died, and repeat a refused subscription."""
        self._client.loop_start()
        if time.monotonic() >= self._ask_again_s:
            self._ask_again_s = math.inf
            self._subscribe()

    def stop(self) -> None:
        """Leave, asking the broker to publish the last will."""
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        with suppress(AttributeError):  # paho joins a thread that may just have unset itself.
            self._client.loop_stop()

    def publish(self, topic: str, payload: str | bytes, expiry_s: int | None = None) -> None:
        """At most once, and only now: nothing is kept for a later connection."""
        if len(payload) > self.max_payload_bytes:  # The broker would hang up.
            sentence = f"The broker takes {self.max_payload_bytes:,} bytes, not {len(payload):,}."
            raise KioskdError("too_large", f"{sentence} Raise its packet limit.")
        properties = self._properties(topic, payload)
        if expiry_s:
            properties.MessageExpiryInterval = expiry_s
        if self.connected:
            self._client.publish(topic, payload, properties=properties)

    def publish_surely(self, topic: str, payload: str, retain: bool = False) -> int:
        """At least once, across reconnections. Returns the number that `on_acknowledged` gets."""
        return self._client.publish(topic, payload, 1, retain, self._properties(topic, payload)).mid

    def after_round_trip(self, then: Callable[[], object]) -> None:
        """Call back once the broker has dealt with all sent so far, unless the connection drops."""
        with self._round_trips_lock:
            if self.connected:
                self._round_trips[self._client.unsubscribe("kioskd/round-trip")[1]] = then

    def _properties(
        self, topic: str, payload: str | bytes, packet: int = PacketTypes.PUBLISH
    ) -> Properties:
        properties = Properties(packet)
        if self.signature_of:
            body = payload.encode() if isinstance(payload, str) else payload
            properties.UserProperty = SIGNATURE, self.signature_of(topic, body)
        return properties

    def _opened(self, _client: Client, _data: Any, sock: Any) -> None:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or replies wait 40 ms.

    def _answered(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, offered: Any
    ) -> None:
        if reason.is_failure:
            self._down(f"refused this client: {reason}")
            return
        self._ask_again_s = math.inf
        limit = getattr(offered, "MaximumPacketSize", MAX_PACKET_BYTES)
        self.max_payload_bytes = min(limit, MAX_PACKET_BYTES) - HEADER_BYTES
        self._subscribe()

    def _subscribe(self) -> None:
        # Otherwise a retained command would reach a live subscriber looking like a fresh one.
        options = SubscribeOptions(qos=0, retainAsPublished=True)
        self._client.subscribe([(topic, options) for topic in self._topics])

    def _subscribed(self, _client: Client, _data: Any, _number: int, codes: Any, _: Any) -> None:
        for topic, code in zip(self._topics, codes, strict=False):
            if code.is_failure:
                self._ask_again_s = time.monotonic() + ASK_AGAIN_S
                self._down(f"refused the subscription to {topic} ({code}). Check its ACL.")
                return
        self.connections += 1
        self._connected_at_s = time.monotonic()
        self.connected, self.fault = True, None
        self.on_change()

    def _disconnected(self, _client: Client, _data: Any, _flags: Any, why: Any, _: Any) -> None:
        if self.connected:
            self._down(f"was lost: {why}")
        elif not self.fault:
            self._down("did not let this client in; check its certificate and the clock")

    def _down(self, why: str) -> None:
        host, port = self._settings.address
        with self._round_trips_lock:
            self.connected, self.fault = False, f"The broker at {host}:{port} {why}"
            self._round_trips.clear()
        self.on_change()

    def _came_back(self, _client: Client, _data: Any, number: int, *_: Any) -> None:
        with self._round_trips_lock:
            then = self._round_trips.pop(number, None)
        if then:
            then()

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        signature = dict(getattr(message.properties, "UserProperty", ())).get(SIGNATURE)
        self.on_signed(message.topic, bytes(message.payload), message.retain, signature)

    def _acknowledged(self, _client: Client, _data: Any, number: int, reason: Any, _: Any) -> None:
        self.on_acknowledged(number, str(reason) if reason.is_failure else None)
