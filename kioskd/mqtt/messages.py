"""Everything that a door publishes."""

from typing import Any, Literal, Self, cast

from pydantic import BaseModel, ConfigDict, Field

from kioskd.access.alarms import MAX_OPEN_ALARMS, Alarm
from kioskd.access.door_rules import DoorRules
from kioskd.access.events import EventKind, Method
from kioskd.access.people import Details, Name
from kioskd.access.routine import Routine
from kioskd.access.schedule import Schedule
from kioskd.mqtt.commands import EVENTS_PAGE
from kioskd.mqtt.records import Crops, Held, Labelled, Memo, SentPerson
from kioskd.store.audit import ChangeKind, Event

ACCESS_LIFETIME_S = 3
NEW_ALARM_LIFETIME_S = 60


class Message(BaseModel):
    """Unknown fields are ignored, so that a desk can read doors that are newer than it is."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def as_sent(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Health(Message):
    """The part of the status that the door's loop knows."""

    faults: dict[str, str] = Field(
        default={}, description="What is wrong, by part. Empty when all is well"
    )
    camera_ok: bool | None = None
    lockdown: bool | None = None
    shadow: bool | None = None
    door_open: bool | None = None
    unlocked: bool | None = None
    portal: str | None = Field(
        default=None, description="locked, pulsed, standing_open, locked_down or fire_release"
    )
    tampered: bool | None = None
    rules: dict[str, Any] | None = Field(default=None, description="In force: mode, risk and so on")
    stranger_rate: float | None = Field(
        default=None, description="Estimated for the current gallery"
    )


class NewAlarm(Alarm):
    expires: float = Field(description="After this, in seconds since 1970, it is no longer news")


class Status(Health):
    """Retained. The last will has `online: false` and nothing else."""

    online: bool
    alarms: list[Alarm] = Field(
        default=[], max_length=MAX_OPEN_ALARMS, description="Until each is acknowledged"
    )
    new_alarm: NewAlarm | None = Field(default=None, description="In one message for each alarm")
    version: str | None = None
    model: str | None = None
    people: int | None = None
    digest: str | None = Field(default=None, description="Of every person's record")
    state: str | None = Field(default=None, description="The digest of the door's state")
    keys: str | None = Field(default=None, description="The digest of the keys that it trusts")
    clock_ok: bool | None = None
    last_event: str | None = Field(default=None, description="Its time")
    board: str | None = Field(default=None, max_length=64, description="Its database's trail")
    host: str | None = Field(default=None, max_length=64)
    run: str | None = Field(default=None, max_length=64, description="New at each start")
    understands: list[str] = Field(default=[], description="Its commands, and a person's fields")


class Report(Message):
    """A door's whole standing, once a command is on disk."""

    board: str = Field(pattern="^[0-9a-f]{16}$")
    host: str = Field(max_length=64)
    run: str = Field(max_length=64)
    connected_s: float = Field(description="How long this connection to the broker has lasted")
    time_s: float
    digest: str
    state: str
    site: str
    lockdown: bool
    lockdown_id: str
    ordered_by: Name | None
    rules: DoorRules = Field(description="From the desk")
    own_rules: DoorRules = Field(description="From its own settings file")
    routine: Routine = Routine()
    keys: str
    keys_version: int
    needs_check_in: bool


class AuditEvent(Message):
    """Delivered at least once: `door`, `trail` and `seq` together identify an event."""

    model_config = ConfigDict(extra="allow")

    door: str
    trail: str = Field(pattern="^[0-9a-f]{16}$", description="Changes with a new database")
    seq: int = Field(ge=1, lt=2**53)
    time: str = Field(max_length=40)
    kind: Literal["access"] | EventKind | ChangeKind | str
    person: Name | None = None

    @classmethod
    def of(cls, door: str, event: Event, **more: Any) -> Self:
        """From the door's own trail, which needs no checking."""
        return cls.model_construct(door=door, **event, **more)

    def as_stored(self) -> Event:
        return cast(Event, self.model_dump())


class AccessEvent(AuditEvent):
    """A live decision. Never retained or queued; act on it only before `expires`."""

    decision: Literal["grant", "deny"]
    reason: str
    method: Method
    other_faces: int
    direction: str | None = None
    zone: str | None = None
    reader: str | None = None
    expires: float = Field(description="In seconds since 1970")


class Reply(Message):
    id: str | None = Field(description="The command's, or null if it could not be read")
    code: str = Field(description="`ok`, or a stable error code")
    message: str
    result: dict[str, Any] = {}
    repeated: bool = Field(default=False, description="The stored reply to an id seen before")
    sealed: str | None = Field(default=None, description="The result, if a `reply_key` was given")
    report: Report | None = Field(default=None, description="With the commands of a sync")

    @property
    def ok(self) -> bool:
        return self.code == "ok"

    def as_json(self) -> str:
        absent = {field for field in ("sealed", "report") if getattr(self, field) is None}
        return self.model_dump_json(exclude=absent)


class Comparison(Message):
    """The result of `compare`."""

    differing: list[int]
    held: dict[Name, Held]
    labels: dict[Name, Labelled] = {}
    unchecked: list[int] = Field(description="Ask again about these: the reply was full")
    time_s: float
    needs_check_in: bool


class Summary(Details):
    """A person, with whether they have a card and a PIN, but not which."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    id: Name
    version: int
    samples: int
    card: bool
    pin: bool
    group_schedule: Schedule


class Enrolled(Message):
    """The result of `enroll`."""

    samples: int
    skipped: list[str]
    look_alikes: list[str]


class Removed(Message):
    """The result of `remove`."""

    removed: bool = Field(description="Whether they were enrolled here")


class Verdict(Message):
    """The result of `verify`."""

    model_config = ConfigDict(extra="allow")

    decision: Literal["grant", "deny"]
    reason: str
    person: Name | None
    method: Method
    other_faces: int


class Listed(Message):
    """The result of `list`."""

    people: list[Summary]
    next: str | None = Field(description="Give it as `after` for the next page")


class Trail(Message):
    """The result of `audit`."""

    events: list[AuditEvent] = Field(max_length=EVENTS_PAGE)


class Captured(Message):
    """The result of `capture`."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    crops: Crops


class Exported(Captured):
    """The result of `export`."""

    person: SentPerson


class Applied(Message):
    """The result of `sync`."""

    refused: dict[Name, str] = Field(description="A sentence for each person not applied")
    moved: list[Name] = Field(default=[], description="Changed since the desk compared")


class Recalled(Message):
    """The result of `recall`."""

    site: Memo = ""
    memos: dict[Name, Memo] = {}
    people: dict[Name, SentPerson] = {}
