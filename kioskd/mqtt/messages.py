"""Everything that a door publishes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from kioskd.access.events import EventKind, Method
from kioskd.access.people import Details, Name, Person
from kioskd.access.schedule import Schedule
from kioskd.mqtt.commands import EVENTS_PAGE, Crops
from kioskd.store.audit import ChangeKind
from kioskd.store.people import Holding

ACCESS_LIFETIME_S = 3


class Message(BaseModel):
    """Unknown fields are ignored, so that a desk can read doors that are newer than it is."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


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
    stranger_rate: float | None = Field(
        default=None, description="Estimated for the current gallery"
    )


class Status(Health):
    """Retained. The last will has `online: false` and nothing else."""

    online: bool
    version: str | None = None
    model: str | None = None
    people: int | None = None
    digest: str | None = Field(default=None, description="Of every person's id and version")
    keys: str | None = Field(default=None, description="The digest of the keys that it trusts")
    clock_ok: bool | None = None
    last_event: str | None = Field(default=None, description="Its time")


class AuditEvent(Message):
    """Delivered at least once: `door`, `trail` and `seq` together identify an event."""

    model_config = ConfigDict(extra="allow")

    door: str
    trail: str = Field(pattern="^[0-9a-f]{16}$", description="Changes with a new database")
    seq: int = Field(ge=1, lt=2**53)
    time: str = Field(max_length=40)
    kind: Literal["access"] | EventKind | ChangeKind | str
    person: Name | None = None


class AccessEvent(AuditEvent):
    """A live decision. Never retained or queued; act on it only before `expires`."""

    decision: Literal["grant", "deny"]
    reason: str
    method: Method
    other_faces: int
    expires: float = Field(description="In seconds since 1970")


class Reply(Message):
    id: str | None = Field(description="The command's, or null if it could not be read")
    code: str = Field(description="`ok`, or a stable error code")
    message: str
    result: dict[str, Any] = {}
    repeated: bool = Field(default=False, description="The stored reply to an id seen before")

    @property
    def ok(self) -> bool:
        return self.code == "ok"


class Comparison(Message):
    """The result of `compare`."""

    differing: list[int]
    held: dict[Name, Holding]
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

    person: Person


class Applied(Message):
    """The result of `sync`."""

    refused: dict[Name, str] = Field(description="A sentence for each person not applied")
