"""The desk's connection: every door's status, and commands as questions that can be awaited."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from kioskd.errors import KioskdError
from kioskd.fleet.keyring import Keyring
from kioskd.mqtt.commands import Command
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.keys import SigningKey
from kioskd.mqtt.messages import Message, Reply, Status
from kioskd.mqtt.settings import BrokerSettings
from kioskd.mqtt.signing import sign
from kioskd.mqtt.topics import EVERY_DOOR, door_and_leaf, topic
from kioskd.validation import checked

CONNECT_TIMEOUT_S = 10
Result = TypeVar("Result", bound=Message)


class Link:
    """A reply counts only on the asked door's own topic, which the ACL keeps others from."""

    def __init__(self, settings: BrokerSettings, keyring: Keyring) -> None:
        self.keyring = keyring
        self.statuses: dict[str, Status] = {}
        self.on_status: Callable[[str], None] = lambda door: None
        self.commands_sent = 0
        self._waiting: dict[str, dict[str | None, asyncio.Future[Reply]]] = {}
        topics = [topic(EVERY_DOOR, "status"), topic(EVERY_DOOR, "reply")]
        self._connection = Connection(settings, topics)

    async def start(self) -> None:
        """Returns when the retained statuses are in, or the broker has proved out of reach."""
        post, settled = asyncio.get_running_loop().call_soon_threadsafe, asyncio.Event()

        def changed() -> None:
            if self._connection.connected:
                self._connection.after_round_trip(lambda: post(settled.set))
            else:
                post(self._lost)
                post(settled.set)

        self._connection.on_change = changed
        self._connection.on_message = lambda name, payload, _: post(self._heard, name, payload)
        self._connection.start()
        with suppress(TimeoutError):
            await asyncio.wait_for(settled.wait(), CONNECT_TIMEOUT_S)

    def stop(self) -> None:
        self._connection.stop()

    def require_online(self, door: str) -> Status:
        self._connection.keep_running()
        if not self._connection.connected:
            raise KioskdError("no_broker", self._connection.fault or "The broker does not answer.")
        if not (status := self.statuses.get(door)) or not status.online:
            raise KioskdError("offline", "offline" if status else "never seen online")
        return status

    async def ask(self, door: str, command: Command, key: SigningKey | None = None) -> Reply:
        """The door's `ok` reply. A refusal or silence is raised."""
        self.require_online(door)
        command_id, message = sign(key or self.keyring.signer, door, command)
        waiting = self._waiting.setdefault(door, {})
        waiting[command_id] = asyncio.get_running_loop().create_future()
        self._connection.publish(topic(door, "command"), message)
        self.commands_sent += 1
        try:
            reply = await asyncio.wait_for(waiting[command_id], command.patience_s)
        except TimeoutError:
            raise KioskdError("no_reply", f"no reply in {command.patience_s} s") from None
        finally:
            del waiting[command_id]
        if not reply.ok:
            raise KioskdError(reply.code, reply.message)
        return reply

    async def fetch(self, door: str, command: Command, result: type[Result]) -> Result:
        return checked(result, to_json((await self.ask(door, command)).result), "bad_reply")

    def _heard(self, name: str, payload: bytes) -> None:
        door, leaf = door_and_leaf(name)
        with suppress(ValidationError):  # One door's nonsense must not stop work on the others.
            if leaf == "status":
                self.statuses[door] = Status.model_validate_json(payload)
                if not self.statuses[door].online:
                    self._give_up(door, KioskdError("offline", "went offline"))
                self.on_status(door)
                return
            reply = Reply.model_validate_json(payload)
            if (waiting := self._waiting.get(door, {}).get(reply.id)) and not waiting.done():
                waiting.set_result(reply)

    def _lost(self) -> None:
        self.statuses.clear()
        for door in self._waiting:
            self._give_up(door, KioskdError("no_broker", "The broker was lost."))

    def _give_up(self, door: str, error: KioskdError) -> None:
        for waiting in self._waiting.get(door, {}).values():
            if not waiting.done():
                waiting.set_exception(error)
