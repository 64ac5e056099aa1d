"""Digests of who a door holds, in buckets, so that a sync can find the few that differ."""

import hashlib
import zlib
from functools import reduce
from operator import xor

BUCKETS = 256


def bucket_of(person_id: str) -> int:
    return zlib.crc32(person_id.encode()) % BUCKETS


def fingerprint(person_id: str, mark: int | str) -> int:
    """`mark` is the desk's label or, for a record that a door wrote itself, its version."""
    return int.from_bytes(hashlib.sha256(f"{mark} {person_id}".encode()).digest()[:8])


def marked(label: str, present: bool) -> str:
    return f"{'+' if present else '-'}{label}"


def overall(buckets: list[int]) -> str:
    return f"{reduce(xor, buckets):016x}"


class Digest:
    """Each bucket is the XOR of its people's fingerprints, so one change costs one hash."""

    def __init__(self) -> None:
        self.buckets = [0] * BUCKETS
        self._prints: dict[str, int] = {}

    def __str__(self) -> str:
        return overall(self.buckets)

    def note(self, person_id: str, mark: int | str | None) -> None:
        """A mark of None takes the person out."""
        change = self._prints.pop(person_id, 0)
        if mark is not None:
            self._prints[person_id] = fingerprint(person_id, mark)
            change ^= self._prints[person_id]
        self.buckets[bucket_of(person_id)] ^= change
