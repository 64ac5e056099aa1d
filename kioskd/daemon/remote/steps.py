"""What a command's handler returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kioskd.mqtt.messages import Message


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
