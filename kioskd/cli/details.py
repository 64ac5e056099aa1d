"""The options that describe a person, written once for `enroll` and `update` at door and desk."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, prompt

from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.store.changes import PersonChange


class Clearable(StrEnum):
    NAME = "name"
    GROUPS = "groups"
    VALID_FROM = "valid-from"
    VALID_UNTIL = "valid-until"
    SCHEDULE = "schedule"
    CARD = "card"
    PIN = "pin"
    DURESS_PIN = "duress-pin"
    PANEL_CARD = "panel-card"
    QR = "qr"


@dataclass(frozen=True)
class Stated:
    name: Annotated[str | None, Option(help="The name to show, if PERSON is a number.")] = None
    groups: Annotated[
        list[str] | None, Option("--group", help="Replaces their groups. Repeat it for more.")
    ] = None
    add_groups: Annotated[
        list[str] | None, Option("--add-group", help="Keeps their other groups. Repeatable.")
    ] = None
    remove_groups: Annotated[list[str] | None, Option("--remove-group", help="Repeatable.")] = None
    valid_from: Annotated[str | None, Option(help="2027-03-01, or 2027-03-01T08:00.")] = None
    valid_until: Annotated[
        str | None, Option(help="17:00, +7d, or a date, which includes that day.")
    ] = None
    schedule: Annotated[
        list[str] | None, Option(help="'mon-fri 08:00-18:00'. Repeat it for more.")
    ] = None
    suspended: Annotated[bool | None, Option("--suspend/--resume", show_default=False)] = None
    visitor: Annotated[
        bool | None,
        Option("--visitor/--no-visitor", show_default=False, help="Erase them at --valid-until."),
    ] = None
    consent: Annotated[str | None, Option(help="How they consented, as in 'form 118'.")] = None
    card: Annotated[str | None, Option(help="Their card's number.")] = None
    panel_card: Annotated[
        str | None, Option(help="The number that a door sends to its panel for their face.")
    ] = None
    pin: Annotated[bool, Option("--pin", help="Ask for a PIN.")] = False
    duress_pin: Annotated[bool, Option("--duress-pin", help="Ask for a duress PIN.")] = False
    clear: Annotated[list[Clearable] | None, Option(help="Empty this field.")] = None

    def require_a_way_in(self, has_face: bool) -> None:
        if not (has_face or (self.card and self.pin)):
            raise KioskdError("no_photos", "Give photos, or --card and --pin for someone without.")

    def change_to(self, person_id: str, pin_salt: str) -> "PersonChange":
        from kioskd.access.cards import read_card
        from kioskd.access.credentials import card_digests, digest_secrets
        from kioskd.access.moments import typed_moment
        from kioskd.access.people import Person
        from kioskd.store.changes import PersonChange

        cleared = [field.name.lower() for field in self.clear or ()]
        fields = {key: Person.model_fields[key].default for key in cleared}
        secrets = {} if self.card is None else {"card": self.card}
        for key, value in vars(self).items():
            if key in ("pin", "duress_pin"):
                if value:  # Asked for, to stay out of shell history.
                    secrets[key] = _ask_for(key.replace("_", " ").upper())
            elif key != "card" and key in Person.model_fields and value not in (None, []):
                fields[key] = value
        for key in ("valid_from", "valid_until"):
            if fields.get(key):
                fields[key] = typed_moment(fields[key])
        if self.panel_card:
            fields["panel_card"] = read_card(self.panel_card).canonical[1:]
        fields |= digest_secrets(dict(secrets), pin_salt)
        groups = self.add_groups or (), self.remove_groups or ()
        return PersonChange(
            person_id, fields, *groups, card_digests(self.card) if self.card else ()
        )


def _ask_for(secret: str) -> str:
    return prompt(secret, hide_input=True, confirmation_prompt=sys.stdin.isatty(), err=True)


def with_details(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of Stated as an option, and hand them to the command as `stated`."""
    options = inspect.signature(Stated).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "stated"]

    @wraps(command)
    def gathering(**given: Any) -> None:
        command(stated=Stated(**{key: given.pop(key) for key in options}), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *options.values())]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathering
