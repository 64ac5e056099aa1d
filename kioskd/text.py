"""Text that came from outside, made safe to show."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Text from a door or a file name cannot move the cursor, or turn the line around."""
    return _CONTROLS.sub("\ufffd", str(text))
