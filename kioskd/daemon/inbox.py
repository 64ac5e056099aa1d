"""How other threads reach the main loop: they leave work here, and wake it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

Job = Callable[[], object]


class Inbox:
    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self._awake = threading.Event()
        self._rung = False

    def post(self, job: Job) -> None:
        self._jobs.append(job)
        self.ring()

    def ring(self) -> None:
        """There is more to do than look at a frame."""
        self._rung = True
        self.wake()

    def wake(self) -> None:
        self._awake.set()

    def wait(self, timeout_s: float) -> bool:
        """Returns whether anyone rang."""
        self._awake.wait(timeout_s)
        self._awake.clear()
        if not self._rung:
            return False
        self._rung = False
        return True

    def take(self) -> Iterator[Job]:
        """Only those already waiting, so that a busy sender cannot starve the frames."""
        for _ in range(len(self._jobs)):
            yield self._jobs.popleft()
