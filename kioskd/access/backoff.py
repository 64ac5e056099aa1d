"""Makes repeated failures wait.

Failures with no claim count against the door, whose wait is short, so one stranger cannot lock the
building for long. Failures with a person's card or PIN count against that person, whose wait
grows long enough to stop a PIN being guessed. Trying during a wait does not extend it.
"""

from collections.abc import Mapping

DOOR = ""  # no person's id is empty
PICTURES = "\n"  # nor has a line break. Nobody waits for these: only their count is used.
FREE_FAILURES = 4
FIRST_WAIT_S = 5
MAX_DOOR_WAIT_S = 30
MAX_PERSON_WAIT_S = 900
MAX_FAILURES = 20  # the waits have long stopped growing
FORGET_AFTER_WAITS = 20


class Backoff:
    """Only the counts outlive a restart, and their waits begin again: no clock is trusted."""

    def __init__(self, failures: Mapping[str, int], now_s: float) -> None:
        self.failures = dict(failures)
        self._failed_s = dict.fromkeys(failures, now_s)

    def must_wait(self, who: str, now_s: float) -> bool:
        return self.wait_s(who, now_s) > 0

    def wait_s(self, who: str, now_s: float) -> float:
        excess = self.failures.get(who, 0) - FREE_FAILURES
        if excess <= 0:
            return 0
        wait_s: float = min(FIRST_WAIT_S * 2 ** (excess - 1), _max_wait_s(who))
        return max(self._failed_s[who] + wait_s - now_s, 0)

    def fail(self, who: str, now_s: float) -> None:
        if not self.must_wait(who, now_s):
            self.failures[who] = min(self.failures.get(who, 0) + 1, MAX_FAILURES)
            self._failed_s[who] = now_s

    def forgive(self, who: str, count: int = MAX_FAILURES) -> None:
        if self.failures.get(who, 0) > count:
            self.failures[who] -= count
        else:
            self.failures.pop(who, None)
            self._failed_s.pop(who, None)

    def forget_old(self, now_s: float) -> None:
        for who, failed_s in list(self._failed_s.items()):
            if now_s - failed_s > FORGET_AFTER_WAITS * _max_wait_s(who):
                self.forgive(who)


def _max_wait_s(who: str) -> int:
    return MAX_DOOR_WAIT_S if who == DOOR else MAX_PERSON_WAIT_S
