"""The desk's connection: every door's status, and commands as questions that can be awaited."""

import asyncio
import base64
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeVar

from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError
from pydantic_core import to_json

from kioskd.errors import KioskdError
from kioskd.fleet.keyring import Keyring
from kioskd.fleet.roster import Roster
from kioskd.fleet.site_rules import DoorIdentity
from kioskd.mqtt.commands import Command, Compare, Recall, SetKeys, SetState, TrustClock
from kioskd.mqtt.connection import Connection
from kioskd.mqtt.envelope import is_signed_by, seal, sign, unseal
from kioskd.mqtt.keys import CURVE, PublicDoorKey, SigningKey, as_text, from_text
from kioskd.mqtt.messages import Message, Reply, Status
from kioskd.mqtt.topics import EVERY_DOOR, door_and_leaf, topic
from kioskd.validation import checked

CONNECT_TIMEOUT_S = 10
KEPT_RUNS = 8
UNSIGNED = "cannot prove who it is: upgrade kioskd there"
FORGED = "does not sign with this door's key: install its bundle again"
# A door that missed a change of keys knows only a retired one, with which it can be caught up.
WITH_ANY_KEY = (Compare, Recall, SetState, SetKeys, TrustClock)
Result = TypeVar("Result", bound=Message)


class Answer(NamedTuple):
    reply: Reply
    signed: bool


class Link:
    """Whatever is private goes sealed, or not at all."""

    def __init__(self, roster: Roster) -> None:
        self.keyring = Keyring(roster.folder)
        self.statuses: dict[str, Status] = {}
        self.twins: dict[str, tuple[str, str]] = {}  # Two boards seen taking turns under one name
        self.on_status: Callable[[str], None] = lambda door: None
        self.commands_sent = 0
        self._roster, self._stopped = roster, False
        self._envelopes: dict[str, tuple[bytes, str | None]] = {}  # Each status, as it came
        self._signs: dict[tuple[str, DoorIdentity], bool] = {}
        self._runs: dict[str, dict[str, str]] = defaultdict(dict)
        self._waiting: dict[str, dict[str | None, asyncio.Future[Answer]]] = {}
        self._reply_key = ec.generate_private_key(CURVE)
        self._signer: tuple[object, SigningKey] | None = None
        topics = [topic(EVERY_DOOR, "status"), topic(EVERY_DOOR, "reply")]
        self.connection = Connection(roster.settings.mqtt, topics)

    async def start(self) -> None:
        """Returns when the retained statuses are in, or the broker has proved out of reach."""
        post, settled = asyncio.get_running_loop().call_soon_threadsafe, asyncio.Event()

        def changed() -> None:
            if self.connection.connected:
                self.connection.after_round_trip(lambda: post(settled.set))
            else:
                post(self._lost)
                post(settled.set)

        self.connection.on_change = changed
        self.connection.on_signed = lambda name, body, _, mark: post(self._heard, name, body, mark)
        self.connection.start()
        with suppress(TimeoutError):
            await asyncio.wait_for(settled.wait(), CONNECT_TIMEOUT_S)

    def stop(self) -> None:
        self.connection.stop()
        self._stopped = True  # What it has already handed on must not reach a closed roster.

    @property
    def signer(self) -> SigningKey:
        trusted = self._roster.site.trusted
        if not self._signer or self._signer[0] is not trusted:  # `--watch` outlives a rotation.
            self._signer = trusted, self.keyring.signer(trusted)
        return self._signer[1]

    @property
    def is_admin(self) -> bool:
        return self._roster.site.keys[self.signer.name].role == "admin"

    def require_online(self, door: str) -> Status:
        self.connection.keep_running()
        if not self.connection.connected:
            raise KioskdError("no_broker", self.connection.fault or "The broker does not answer.")
        if not (status := self.statuses.get(door)) or not status.online:
            raise KioskdError("offline", "offline" if status else "never seen online")
        return status

    def is_signing(self, door: str) -> bool:
        """Whether its present status is signed with its key."""
        known = door, self._roster.site.doors.get(door, DoorIdentity())
        if known not in self._signs:
            envelope = self._envelopes.get(door, (b"", None))
            self._signs[known] = self._is_its_own(door, topic(door, "status"), *envelope)
        return self._signs[known]

    def signature_on_status(self, door: str) -> str | None:
        """Each start signs its last will afresh, so this tells one outage from the next."""
        return self._envelopes.get(door, (b"", None))[1]

    def why_unsigned(self, door: str) -> str:
        status = self.statuses.get(door)
        return FORGED if status and status.understands else UNSIGNED

    async def ask(self, door: str, command: Command, actor: str | None = None) -> Answer:
        """The door's `ok` reply. A refusal or silence is raised."""
        try:
            return await self.ask_with(self.signer, door, command, actor)
        except KioskdError as error:
            if error.code != "unknown_key" or not isinstance(command, WITH_ANY_KEY):
                raise
            for key in self.keyring.held():
                try:
                    return await self.ask_with(key, door, command, actor)
                except KioskdError as other:
                    if other.code not in ("unknown_key", "not_allowed", "bad_signature"):
                        raise
            raise

    async def ask_with(
        self, key: SigningKey, door: str, command: Command, actor: str | None = None
    ) -> Answer:
        self.require_online(door)
        command_id, message = self._enveloped(key, door, command, actor)
        waiting = self._waiting.setdefault(door, {})
        waiting[command_id] = asyncio.get_running_loop().create_future()
        try:
            self.connection.publish(topic(door, "command"), message)
            self.commands_sent += 1
            async with asyncio.timeout(command.patience_s):
                answer = await waiting[command_id]
        except TimeoutError:
            raise KioskdError("no_reply", f"no reply in {command.patience_s} s") from None
        finally:
            del waiting[command_id]
        if not answer.reply.ok:
            raise KioskdError(answer.reply.code, answer.reply.message[:500])
        return answer

    def result(self, door: str, answer: Answer, kind: type[Result]) -> Result:
        if answer.reply.sealed is None:
            return checked(kind, to_json(answer.reply.result), "bad_reply")
        try:
            sealed = base64.b64decode(answer.reply.sealed)
            return checked(kind, unseal(sealed, self._reply_key, topic(door, "reply")), "bad_reply")
        except ValueError as error:
            raise KioskdError("bad_reply", "The reply could not be unsealed.") from error

    async def fetch(
        self, door: str, command: Command, kind: type[Result], actor: str | None = None
    ) -> Result:
        return self.result(door, await self.ask(door, command, actor), kind)

    def saw(self, door: str, run: str, board: str) -> None:
        """A process that has been replaced never speaks again, unless it is on a second board."""
        runs = self._runs[door]
        if run in runs and (last := next(reversed(runs))) != run:
            self.twins[door] = runs[last], board
        runs.pop(run, None)
        runs[run] = board
        if len(runs) > KEPT_RUNS:
            del runs[next(iter(runs))]

    def _enveloped(
        self, key: SigningKey, door: str, command: Command, actor: str | None
    ) -> tuple[str, bytes]:
        if not self.is_signing(door):
            if command.reveals:
                raise KioskdError("unsigned", self.why_unsigned(door))
            return sign(key, door, command)
        claims = {"actor": actor} if actor else {}
        if not command.reveals:
            return sign(key, door, command, **claims)
        if not command.once:
            claims["reply_key"] = as_text(self._reply_key.public_key())
        command_id, message = sign(key, door, command, **claims)
        door_key = _public_key(self._roster.site.doors[door].key)
        return command_id, seal(message, door_key, topic(door, "command"))

    def _is_its_own(self, door: str, name: str, payload: bytes, signature: str | None) -> bool:
        key = self._roster.site.doors.get(door, DoorIdentity()).key
        return bool(key and signature and is_signed_by(_public_key(key), name, payload, signature))

    def _heard(self, name: str, payload: bytes, signature: str | None) -> None:
        if self._stopped:
            return
        door, leaf = door_and_leaf(name)
        with suppress(ValidationError):  # One door's nonsense must not stop work on the others.
            if leaf == "status":
                self._take_status(door, Status.model_validate_json(payload), payload, signature)
            elif self._waiting.get(door):
                reply = Reply.model_validate_json(payload)
                if (waiting := self._waiting[door].get(reply.id)) and not waiting.done():
                    signed = self._is_its_own(door, name, payload, signature)
                    if signed or not self.is_signing(door):  # Or anyone could answer for it first.
                        waiting.set_result(Answer(reply, signed))

    def _take_status(
        self, door: str, status: Status, payload: bytes, signature: str | None
    ) -> None:
        self.statuses[door], self._envelopes[door] = status, (payload, signature)
        self._signs.pop((door, self._roster.site.doors.get(door, DoorIdentity())), None)
        if not status.online:
            self._give_up(door, KioskdError("went_offline", "went offline"))
        elif status.run and self.is_signing(door):
            self.saw(door, status.run, board_name(status.host, status.board))
        self.on_status(door)

    def _lost(self) -> None:
        self.statuses.clear()
        for door in self._waiting:
            self._give_up(door, KioskdError("no_broker", "The broker was lost."))

    def _give_up(self, door: str, error: KioskdError) -> None:
        for waiting in self._waiting.get(door, {}).values():
            if not waiting.done():
                waiting.set_exception(error)


def board_name(host: str | None, board: str | None) -> str:
    return f"{host} ({(board or '')[:8]})"


@cache
def _public_key(text: str) -> PublicDoorKey:
    return from_text(text)
