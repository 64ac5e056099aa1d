"""Every command that a door obeys, and which keys may sign it."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from kioskd.access.alarms import ALARM_ID, MAX_OPEN_ALARMS
from kioskd.access.people import Details, Name, Version
from kioskd.mqtt.records import Memo, Payload, Record, SentPerson, Voucher
from kioskd.store.digest import BUCKETS
from kioskd.store.door_state import DoorState
from kioskd.store.keys import Role, TrustedKeys
from kioskd.store.passages import Passage

MAX_PHOTOS = 20
MAX_PUTS, MAX_REMOVALS = 25, 100  # Small enough that one `sync` never holds up a visitor.
PEOPLE_PAGE, EVENTS_PAGE, PASSAGES_PAGE = 250, 500, 200
LIFETIME_S, MOMENTARY_LIFETIME_S = 300, 30
HARMLESS_LIFETIME_S = 2 * 86_400  # So that a door whose clock is hours ahead still obeys.

# Microseconds by mistake would put a person beyond every later change.
GivenVersion = Annotated[Version, Field(le=10**13, description="The time in milliseconds")]


def _unwrapped(photo: object) -> object:
    """`base64` and Windows' `certutil` break their output into lines."""
    return photo.replace("\n", "").replace("\r", "") if isinstance(photo, str) else photo


Photo = Annotated[bytes, BeforeValidator(_unwrapped)]


class Command(Payload):
    roles: ClassVar[tuple[Role, ...]] = ()  # Who besides an admin may sign it.
    # Its reply is stored, and a repeat gets that reply. Other commands only read, and run again.
    once: ClassVar[bool] = True
    # It is for someone standing at the door, so it must be fresh by a trusted clock.
    momentary: ClassVar[bool] = False
    private: ClassVar[bool] = False
    patience_s: ClassVar[int] = 10  # How long the desk waits for the reply.

    command: str

    @property
    def lifetime_s(self) -> int:
        """The expiry that the desk gives it: long only if arriving late can let nobody in."""
        return MOMENTARY_LIFETIME_S * 2 // 3 if self.momentary else LIFETIME_S

    @property
    def reveals(self) -> bool:
        """Whether it or its reply holds a face, a card or a PIN, so that a desk must seal it."""
        return self.private


class Update(Command, Details):
    """Change the fields that are given, and keep the rest. No photos are needed."""

    roles, private = ("enroller",), True
    command: Literal["update"] = "update"
    person: Name
    version: GivenVersion
    card: str | None = None
    pin: str | None = None
    duress_pin: str | None = None

    def details(self) -> dict[str, object]:
        return {
            key: getattr(self, key) for key in self.model_fields_set & set(Details.model_fields)
        }

    def secrets(self) -> dict[str, str | None]:
        stated = self.model_fields_set & {"card", "pin", "duress_pin"}
        return {key: getattr(self, key) for key in stated}


class Enroll(Update):
    """Add a person, or more samples of them, from photos or from the door's camera."""

    patience_s = 60
    command: Literal["enroll"] = "enroll"  # type: ignore[assignment]
    photos: list[Photo] = Field(default=[], max_length=MAX_PHOTOS)
    camera: StrictBool = False
    replace: StrictBool = Field(default=False, description="Drop the samples that they have")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.photos and self.camera:
            raise ValueError("give photos or camera, not both")
        if not (self.photos or self.camera or (self.card and self.pin)):
            raise ValueError("give photos, or camera, or a card and a PIN")
        return self


class Remove(Command):
    """Erase a person, and refuse any enrolment of theirs up to this version."""

    roles = ("enroller",)
    command: Literal["remove"] = "remove"
    person: Name
    version: GivenVersion


class List(Command):
    """A page of people, in order of id."""

    roles, once = ("enroller", "operator"), False
    command: Literal["list"] = "list"
    after: str = ""


class Export(Command):
    """A person's record and face crops."""

    once = False  # A stored reply would be face data that no removal erases.
    private = True
    command: Literal["export"] = "export"
    person: Name


class Capture(Command):
    """Face crops of whoever stands at the camera, for the roster. The door keeps nothing."""

    roles, once, momentary, private = ("enroller",), False, True, True
    patience_s = 60
    command: Literal["capture"] = "capture"


class Compare(Command):
    """What the door holds in each bucket whose digest differs from the one given."""

    roles, once = ("enroller", "operator"), False
    command: Literal["compare"] = "compare"
    buckets: dict[Annotated[int, Field(ge=0, lt=BUCKETS)], str]

    @property
    def lifetime_s(self) -> int:
        return HARMLESS_LIFETIME_S


class Recall(Command):
    """The memos that a desk left about these people, with the door's own records of them."""

    roles, once, private = ("enroller",), False, True
    command: Literal["recall"] = "recall"
    people: list[Name] = Field(default=[], max_length=PEOPLE_PAGE)
    site: StrictBool = Field(default=False, description="Also the memo of the site's rules")

    @property
    def lifetime_s(self) -> int:
        return HARMLESS_LIFETIME_S


class Sync(Command):
    """Apply the roster's records, removals first. Each succeeds or fails alone."""

    roles = ("enroller",)
    patience_s = 60
    command: Literal["sync"] = "sync"
    remove: dict[Name, Version] = Field(default={}, max_length=MAX_REMOVALS)
    withdraw: dict[Name, Version] = Field(
        default={}, max_length=MAX_REMOVALS, description="Still in the roster, for other doors"
    )
    put: list[Record] = Field(default=[], max_length=MAX_PUTS)
    vouchers: dict[Name, Voucher] = Field(default={}, max_length=2 * MAX_REMOVALS + MAX_PUTS)
    board: str | None = Field(default=None, description="Apply nothing at any other")
    state: str | None = Field(default=None, description="Put nobody under any other")

    @property
    def lifetime_s(self) -> int:
        return LIFETIME_S if self.put else HARMLESS_LIFETIME_S

    @property
    def reveals(self) -> bool:
        return bool(self.put)


class SetState(Command):
    """Replace the door's state, if it is still the one that the desk saw."""

    private = True
    command: Literal["set_state"] = "set_state"
    state: DoorState
    memo: Memo = ""
    board: str
    expect: str = Field(description="The digest of the state that it replaces")

    @property
    def lifetime_s(self) -> int:
        return HARMLESS_LIFETIME_S


class CheckIn(Command):
    """The door has had all its removals and changes, so `max_offline_h` starts again."""

    once = False
    command: Literal["check_in"] = "check_in"
    board: str | None = None


class Audit(Command):
    """A page of the audit trail after that number; from its start, if it is another trail."""

    roles, once = ("operator",), False
    command: Literal["audit"] = "audit"
    after: int = Field(default=0, ge=0, lt=2**53)
    trail: str | None = None


class Unlock(Command):
    """Pulse the lock."""

    roles, momentary = ("operator",), True
    command: Literal["unlock"] = "unlock"


class Lockdown(Command):
    """Deny everyone until it is lifted. The exit button still works."""

    roles = ("operator",)
    command: Literal["lockdown"] = "lockdown"
    on: StrictBool

    @property
    def lifetime_s(self) -> int:
        return HARMLESS_LIFETIME_S if self.on else LIFETIME_S


class Acknowledge(Command):
    """Close those of these alarms that are open, in someone's name."""

    roles = ("operator",)
    command: Literal["acknowledge"] = "acknowledge"
    alarms: list[Annotated[str, Field(pattern=ALARM_ID)]] = Field(max_length=MAX_OPEN_ALARMS)
    by: Name

    @property
    def lifetime_s(self) -> int:
        return HARMLESS_LIFETIME_S


class NotePassages(Command):
    """Who has gone in or out by other doors, for anti-passback."""

    roles, private = ("operator",), True
    command: Literal["note_passages"] = "note_passages"
    passages: list[Passage] = Field(max_length=PASSAGES_PAGE)


class Verify(Command):
    """Check the face at the door against one person, named by id or by card."""

    roles, momentary = ("terminal",), True
    patience_s = 60
    command: Literal["verify"] = "verify"
    person: Name | None = None
    card: str | None = None

    @property
    def reveals(self) -> bool:
        return self.card is not None

    @model_validator(mode="after")
    def _names_one_person(self) -> Self:
        if (self.person is None) == (self.card is None):
            raise ValueError("give either person or card")
        return self


class SetKeys(Command):
    """Replace the keys that the door trusts with a later list."""

    command: Literal["set_keys"] = "set_keys"
    trusted: TrustedKeys


class TrustClock(Command):
    """Vouch for a clock that has gone back. Refused unless it agrees with `time_s`."""

    command: Literal["trust_clock"] = "trust_clock"
    time_s: float


COMMANDS: dict[str, type[Command]] = {
    kind.model_fields["command"].default: kind
    for kind in Command.__subclasses__() + Update.__subclasses__()
}
# A door publishes this, since a fleet is upgraded one door at a time.
UNDERSTOOD = sorted([*COMMANDS, *(f"person.{field}" for field in SentPerson.model_fields)])
