"""A person, and the versioned record in which they travel from the desk to a door."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kioskd.access.credentials import CardDigest, PanelCard, PinDigest
from kioskd.access.schedule import Schedule
from kioskd.config import Section
from kioskd.validation import checked

MAX_NAME_CHARS = 200
# Normalising takes time as the square of the length, so longer text is never given to it.
MAX_TYPED_CHARS = 5 * MAX_NAME_CHARS
MAX_SAMPLES = 50
MAX_VERSION = 2**53 - 1  # The largest whole number that every JSON library keeps exact.
_NOT_ONE_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# "Form no. 118" is a record of consent. Anything else with one of these words is not.
_DECLINING = re.compile(
    r"^(n|f|0|-+|x?false|n/?a|nee|nej|nie|tbc|tbd)$|\bno\b(?![.:#]?\s*#?\d)"
    r"|\b(not|non|none|nein|n[aã]o|never|without|false|falsch|faux|falso|unsigned|pending)\b"
    r"|\b(declin|refus|withdr|withh|revok|reject|denie|object|await|missing|opt\w*[ -]?out)",
    re.IGNORECASE,
)


def declines_consent(consent: str | None) -> bool:
    return bool(consent and _DECLINING.search(consent))


def clean_name(text: str) -> str:
    """Any one line of text, spelt one way: a Mac's folder names have é in two parts, and a name
    pasted from a web page has no-break spaces.
    """
    typed = text.replace("\N{NO-BREAK SPACE}", " ").strip()
    name = unicodedata.normalize("NFC", typed[:MAX_TYPED_CHARS])
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise ValueError(f"must be 1 to {MAX_NAME_CHARS} characters long")
    if _NOT_ONE_LINE.search(name):
        raise ValueError("must be one line of UTF-8 text, without control characters")
    return name


def _moment(value: Any, time_of_day: time) -> datetime:
    """Pydantic alone would read 20270301 as seconds since 1970."""
    if isinstance(value, datetime):
        return value
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(str(value)), time_of_day)
    with suppress(ValueError):
        return datetime.fromisoformat(str(value))
    raise ValueError("write a date like 2027-03-31, or a time like 2027-03-31T18:00")


Name = Annotated[str, AfterValidator(clean_name)]
Version = Annotated[int, Field(ge=1, le=MAX_VERSION, strict=True)]
# A bare date includes that whole day. Without an offset, the time is the door's local time.
FirstMoment = Annotated[datetime, BeforeValidator(partial(_moment, time_of_day=time.min))]
LastMoment = Annotated[datetime, BeforeValidator(partial(_moment, time_of_day=time(23, 59, 59)))]


class Details(Section):
    """What an administrator states about a person."""

    name: Name | None = None
    groups: Annotated[tuple[Name, ...], Field(max_length=1000)] = ()
    valid_from: FirstMoment | None = None
    valid_until: LastMoment | None = None
    schedule: Schedule = ()
    suspended: bool = False
    visitor: bool = Field(default=False, description="They are erased when `valid_until` passes")
    consent: Name | None = Field(
        default=None, description="How consent was given, such as a form's number"
    )


class Person(Details):
    id: Name
    enrolled_at: datetime | None = None
    unlearned_at: datetime | None = Field(
        default=None, description="When doors were last told to drop the samples that they learned"
    )
    group_schedule: Schedule = Field(
        default=(), description="The hours that their groups give this door"
    )
    card: CardDigest | None = None
    pin: PinDigest | None = None
    duress_pin: PinDigest | None = None
    qr: CardDigest | None = None
    panel_card: PanelCard | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.duress_pin and self.pin in (None, self.duress_pin):
            raise ValueError("a duress PIN needs an ordinary PIN, and must differ from it")
        if (self.visitor and not self.valid_until) or (self.qr and not self.visitor):
            raise ValueError("a pass is for a visitor, and needs valid_until")
        start, end = self.valid_from, self.valid_until
        if start and end and start.date() > end.date():
            raise ValueError("valid_until is before valid_from")
        return self

    @property
    def display_name(self) -> str:
        return self.name or self.id

    def changed(self, **changes: Any) -> Self:
        return checked(type(self), dict(self) | changes, "bad_person")

    def summary(self) -> dict[str, Any]:
        """For lists and exports: says whether there is a card or a PIN, but not which."""
        shown = self.model_dump(mode="json", exclude={"duress_pin"})
        held = {field: bool(shown[field]) for field in ("card", "pin", "qr", "panel_card")}
        return {"id": self.id} | shown | held


def new_person(person_id: str) -> Person:
    enrolled_at = datetime.now().astimezone().replace(microsecond=0)
    return checked(Person, {"id": person_id, "enrolled_at": enrolled_at}, "bad_person")


def next_version(previous: int, now_s: float) -> int:
    """Always above the previous version, whatever the clock says.

    Following the clock as well lets a desk restored from a backup carry on above its lost changes.
    """
    return max(previous + 1, int(now_s * 1000))


def faces_digest(crops: Sequence[bytes]) -> str:
    """Tells whether a door already holds these crops, so that they are sent only once."""
    return hashlib.sha256(b"".join(crops)).hexdigest()[:16] if crops else ""
