"""Times as an administrator types and reads them, in this machine's zone."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from kioskd.errors import KioskdError

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_FROM_NOW = re.compile(r"([-+][0-9]{1,5}) ?([smhdw])")
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")


def typed_moment(text: str, must_lie_ahead: bool = False) -> str:
    """`17:00` is today's, and `+7d` is from now. Anything else comes back as it is."""
    now, typed = datetime.now().astimezone().replace(microsecond=0), text.strip().lower()
    if span := _FROM_NOW.fullmatch(typed):
        moment = now + timedelta(**{_UNITS[span[2]]: int(span[1])})
    elif clock := _TIME_OF_DAY.fullmatch(typed):
        moment = datetime.combine(now, time(int(clock[1]), int(clock[2]))).astimezone()
        if must_lie_ahead and moment <= now:  # Taking it for tomorrow's would open for a night.
            raise KioskdError("bad_time", f"{typed} has passed today. Give the date as well.")
    else:
        return text
    return moment.isoformat()


def local_time(moment: str) -> str:
    """A door's nonsense comes back as it is."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(moment).astimezone().isoformat(" ", "seconds")[:19]
    return moment
