"""What a staff list may not undo. Last month's list must open nothing that was closed since."""

from typing import Any

from kioskd.access.limits import STRICTER, within
from kioskd.access.people import Details, Person, declines_consent
from kioskd.fleet.entry import Entry
from kioskd.fleet.site_rules import SiteRules
from kioskd.validation import checked

BY_HAND = "Kept {field}, which was set by hand (`fleet update` changes it)."
UNKNOWN = "Kept {field}, which may have been set by hand (--trust-list says that it was not)."


def without_widening(
    site: SiteRules, entry: Entry, listed: dict[str, Any], trust_list: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """The listed fields that may be applied, and a sentence for each that was held back."""
    person = entry.person
    assert person
    fields, kept = dict(listed), {}
    if person.suspended and fields.get("suspended") is False:
        del fields["suspended"]
        kept["suspended"] = "Still suspended (`fleet update --resume`)."
    if fields.get("card") in site.cards:
        del fields["card"]
        kept["card"] = "That card is on the block list (`fleet unblock-card`)."
    elif fields.get("card") in entry.former_cards and fields["card"] != person.card:
        del fields["card"]
        kept["card"] = "A later list replaced that card (`fleet update --card`)."
    if (
        declines_consent(person.consent)
        and "consent" in fields
        and not declines_consent(fields["consent"])
    ):
        del fields["consent"]
        kept["consent"] = "They have declined consent (`fleet update --consent`)."
    guarded = {*entry.by_hand.narrowed, *(() if trust_list else entry.by_hand.unknown)}
    for field in guarded & fields.keys() & STRICTER.keys() - {"suspended"}:
        wished = _typed(field, fields[field])
        allowed = _at_most(site, entry, person, field, wished)
        if allowed[field] != wished and not (
            field == "groups" and set(allowed[field]) >= set(wished)
        ):
            kept[field] = (BY_HAND if field in entry.by_hand.narrowed else UNKNOWN).format(
                field=field
            )
        fields |= allowed
    return fields, kept


def _typed(field: str, value: Any) -> Any:
    if field not in Details.model_fields:
        return value
    return getattr(checked(Details, {field: value}, "bad_person"), field)


def _at_most(
    site: SiteRules, entry: Entry, person: Person, field: str, wished: Any
) -> dict[str, Any]:
    if field == "groups":
        # An empty cell says that they have left every group, those given by hand too.
        held = [
            name
            for name in person.groups
            if name in wished or (wished and name in entry.by_hand.groups)
        ]
        lesser = [
            name for name in wished if name not in held and site.gives_no_more(name, person.groups)
        ]
        return {field: (*held, *lesser)}
    if field == "card" and not person.card and field in entry.by_hand.narrowed:
        return {field: wished}  # The one that was taken away is blocked, so this is its successor.
    if field in ("card", "pin"):
        return {field: getattr(person, field)}
    narrowed = within(person, {field: wished})
    return {key: value for key, value in narrowed if key == field or value != getattr(person, key)}
