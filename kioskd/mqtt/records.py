"""People as they travel between a desk and a door, apart from how either keeps them."""

from datetime import datetime
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, Field

from kioskd.access.credentials import CardDigest, PanelCard, PinDigest
from kioskd.access.people import MAX_SAMPLES, Details, Name, Person, Version
from kioskd.access.schedule import Schedule
from kioskd.config import Section
from kioskd.errors import KioskdError
from kioskd.validation import checked

MAX_CROP_BYTES = 60_000
MAX_MEMO_CHARS = 2_000_000
Crops = Annotated[
    list[Annotated[bytes, Field(max_length=MAX_CROP_BYTES)]], Field(max_length=MAX_SAMPLES)
]
Memo = Annotated[str, Field(max_length=MAX_MEMO_CHARS, description="Only a desk can read it")]
Label = Annotated[str, Field(pattern=r"^[0-9a-f.]{0,64}$")]


class Payload(Section):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)


class SentPerson(Details):
    """Defaults are left out, so only those who use a new field need a door that knows it."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    id: Name
    enrolled_at: datetime | None = None
    unlearned_at: datetime | None = None
    group_schedule: Schedule = ()
    card: CardDigest | None = None
    pin: PinDigest | None = None
    duress_pin: PinDigest | None = None
    qr: CardDigest | None = None
    panel_card: PanelCard | None = None

    @classmethod
    def of(cls, person: Person) -> Self:
        return cls.model_validate(person.model_dump(exclude_defaults=True))

    def person(self) -> Person:
        """An unknown field may be a limit, so it refuses this one person."""
        if self.model_extra:
            sentence = f"This door does not understand {min(self.model_extra)[:40]!r}. Upgrade it."
            raise KioskdError("not_understood", sentence)
        fields: dict[str, Any] = {key: getattr(self, key) for key in self.model_fields_set}
        return checked(Person, fields, "bad_person")


class Record(Payload):
    person: SentPerson
    version: Version
    faces: str = Field(description="The crops' digest")
    crops: Crops | None = Field(default=None, description="Left out if the door has them already")
    model: str = Field(default="", max_length=100, description="What made `vectors`")
    vectors: Crops = Field(default=[], description="One a crop. They spare a door the work")


class Voucher(Payload):
    """With it, a write applies only if the door's row is still the one that the desk saw."""

    expect: int = Field(ge=0, description="The row's `change`")
    label: Label = ""
    memo: Memo = ""
    actor: Name | None = None


class Held(NamedTuple):
    version: int
    present: bool
    faces: str
    since: int


class Labelled(NamedTuple):
    label: Label
    edited: bool
    change: int
