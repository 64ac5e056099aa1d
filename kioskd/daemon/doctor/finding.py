"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    part: str
    verdict: Literal["ok", "note", "FAIL"]
    sentence: str
    fix: str = ""


def passed(part: str, sentence: str) -> Finding:
    return Finding(part, "ok", sentence)


def noted(part: str, sentence: str, fix: str = "") -> Finding:
    """Not checked, or worth knowing, but no reason to think that the door is broken."""
    return Finding(part, "note", sentence, fix)


def failed(part: str, problem: object, fix: str) -> Finding:
    return Finding(part, "FAIL", str(problem), fix)
