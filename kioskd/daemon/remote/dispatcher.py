"""Carries out signed commands on the loop: the change, its id and its reply in one transaction."""

import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any

from kioskd.daemon.remote.authority import Authority
from kioskd.errors import KioskdError
from kioskd.mqtt.commands import Command, Lockdown
from kioskd.mqtt.envelope import Signed
from kioskd.mqtt.messages import Message, Reply
from kioskd.store.state import Store

log = logging.getLogger(__name__)

TURN_BUDGET_S = 0.005
MAX_WAITING, MAX_UNFINISHED = 1000, 16
BUSY = "Too many commands are waiting. Send this one again, with a new id."


@dataclass(frozen=True)
class Done:
    message: str
    result: Message | None = None
    code: str = "ok"
    after_commit: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Slow:
    """Run `work` on the worker thread, where it must not touch the store; then `finish` with its
    value, back on the loop.
    """

    work: Callable[[], Any]
    finish: Callable[[Any], "Step"]


@dataclass(frozen=True)
class AtTheDoor:
    """Wait for a visitor. `start` gets a callback to call with a value, or with an error."""

    start: Callable[[Callable[[Any], None]], None]
    finish: Callable[[Any], "Step"]


Step = Done | Slow | AtTheDoor


Handler = Callable[[Any, Signed], Step]  # Takes the command, and who signed it.


class Dispatcher:
    def __init__(
        self,
        store: Store,
        authority: Authority,
        handlers: Mapping[type[Command], Handler],
        send: Callable[[Reply, Signed], None],
        wake: Callable[[], None],
        shut: Callable[[], None],
    ) -> None:
        self._store, self._authority, self._handlers = store, authority, handlers
        self._send, self._wake, self._shut = send, wake, shut
        self._waiting: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._unfinished: set[str] = set()
        self._worker = ThreadPoolExecutor(1, "enrolment")

    def offer(self, signed: Signed) -> None:
        """From any thread."""
        if self._waiting.qsize() >= MAX_WAITING:
            raise KioskdError("busy", BUSY)
        self._enqueue(partial(self._admit, signed))

    def poll(self) -> None:
        deadline_s = time.monotonic() + TURN_BUDGET_S
        while not self._waiting.empty():
            if time.monotonic() > deadline_s:
                self._wake()
                return
            self._waiting.get()()

    def stop(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _enqueue(self, job: Callable[[], None]) -> None:
        self._waiting.put(job)
        self._wake()

    def _admit(self, signed: Signed) -> None:
        if signed.id in self._unfinished:
            return  # One reply will answer both.
        stored = None
        try:
            stored = self._store.commands.reply_to(signed.id)
            if signed.command.momentary or not stored:  # An old verdict must not look fresh.
                self._authority.check_current(signed)
        except KioskdError as error:
            self._refuse(signed, error, for_good=not stored and error.code != "expired")
            return
        if stored:
            self._send(
                Reply.model_validate_json(stored).model_copy(update={"repeated": True}), signed
            )
        else:
            if isinstance(signed.command, Lockdown) and signed.command.on:
                self._shut()  # Before the write, which may wait or fail.
            handler = self._handlers[type(signed.command)]
            self._run(signed, partial(handler, signed.command, signed))

    def _run(self, signed: Signed, step: Callable[[], Step]) -> None:
        self._unfinished.discard(signed.id)
        try:
            with self._store.db.transaction() if signed.command.once else nullcontext():
                self._authority.check_signer(signed)  # Again, after slow work.
                outcome = step()
                if not isinstance(outcome, Done):
                    self._begin(signed, outcome)
                    return
                result = outcome.result.as_sent() if outcome.result else {}
                reply = Reply(
                    id=signed.id, code=outcome.code, message=outcome.message, result=result
                )
                self._remember(signed, reply)
            outcome.after_commit()
        except Exception as error:
            self._refuse(signed, error, for_good=True)
        else:
            self._send(reply, signed)

    def _refuse(self, signed: Signed, error: Exception, for_good: bool) -> None:
        reply = refusal(signed.id, error)
        if for_good:  # Or a refused unlock could be replayed once it would work.
            with suppress(KioskdError):
                self._remember(signed, reply)
        self._send(reply, signed)

    def _begin(self, signed: Signed, outcome: Slow | AtTheDoor) -> None:
        def resume(value: Any) -> None:
            self._enqueue(lambda: self._run(signed, lambda: outcome.finish(_unwrapped(value))))

        if isinstance(outcome, AtTheDoor):
            outcome.start(resume)
        elif len(self._unfinished) < MAX_UNFINISHED:
            self._worker.submit(outcome.work).add_done_callback(resume)
        else:
            raise KioskdError("busy", BUSY)
        self._unfinished.add(signed.id)

    def _remember(self, signed: Signed, reply: Reply) -> None:
        if signed.command.once:
            now_s = self._store.clock.now().latest_s
            self._store.commands.remember(
                signed.id, reply.model_dump_json(), signed.expires_s, now_s
            )


def refusal(command_id: str | None, error: Exception) -> Reply:
    if isinstance(error, KioskdError):
        return Reply(id=command_id, code=error.code, message=str(error))
    log.error("A command failed", exc_info=error)
    return Reply(id=command_id, code="internal_error", message="The door's journal says why.")


def _unwrapped(value: Any) -> Any:
    if isinstance(value, Exception):
        raise value
    return value.result() if isinstance(value, Future) else value
