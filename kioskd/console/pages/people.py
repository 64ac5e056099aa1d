"""Finding, adding and changing people."""

import asyncio
import secrets
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from io import BytesIO
from typing import Any

from aiohttp import web

from kioskd.access.credentials import card_digests, digest_secrets
from kioskd.access.people import MAX_SAMPLES, Person
from kioskd.console.calls import Call, Routes
from kioskd.console.rendering import address
from kioskd.errors import KioskdError
from kioskd.fleet.directory import PAGE
from kioskd.fleet.roles import Right, not_allowed
from kioskd.fleet.sampling import Cut, cut_faces, enrolment_of
from kioskd.fleet.search import Search
from kioskd.fleet.standing import Standing, listed
from kioskd.fleet.trail import SECRET_FIELDS, trail_page
from kioskd.store.changes import PersonChange
from kioskd.store.export import write_export
from kioskd.store.people import Faces
from kioskd.validation import checked

PHOTOS_BYTES = 300_000_000
SHOWN_EVENTS = 6
routes = Routes()


@routes.get("/people", Right.LOOK)
async def people(call: Call) -> web.Response:
    query, start = call.query, call.number("start")
    found = call.console.directory.search(
        query.text("q"), query.text("group"), query.text("state"), start
    )
    return call.page("people.html", found=found, start=start, size=PAGE)


@routes.get("/people/new", Right.ENROL)
async def new_person(call: Call) -> web.Response:
    blank = Person(id=f"p-{secrets.token_hex(4)}")
    return call.page("person_new.html", person=blank, **_choices(call, blank))


@routes.get("/person", Right.LOOK)
async def person_page(call: Call) -> web.Response:
    roster, person_id = call.roster, call.query.text("id")
    person, reads_log = roster.people.get(person_id), call.account.may(Right.READ_LOG)
    if not person and not (reads_log and roster.people.stamp(person_id).version):
        roster.people.require(person_id)
    past = {
        "events": roster.log.page(Search(person_id, kinds=("access",)), SHOWN_EVENTS).events,
        "trail": trail_page(roster.db, SHOWN_EVENTS, subject=("person", person_id)).entries,
    }
    if not person:
        name = roster.names.of(person_id)
        return call.page("person_revoked.html", id=person_id, name=name, **past)
    return call.page(
        "person.html",
        person=person,
        seen=roster.entry(person_id).digest,
        standing=Standing.of(roster, person),
        samples=roster.people.sample_count(person_id),
        editable=call.on_behalf.may_edit(person),
        **past if reads_log else {"events": [], "trail": []},
        **_choices(call, person),
    )


@routes.get("/person/face", Right.ENROL)
async def face(call: Call) -> web.Response:
    person = call.roster.people.require(call.query.text("id"))
    if not call.on_behalf.may_edit(person):
        raise not_allowed("They have doors that are not yours.")
    if not (crops := call.roster.people.crops(person.id)[call.number("n") :]):
        raise KioskdError("unknown_page", "They have no such face.")
    return web.Response(body=crops[0], content_type="image/jpeg")


@routes.post("/faces", Right.ENROL, PHOTOS_BYTES)
async def take_faces(call: Call) -> web.Response:
    """Nothing is kept: the faces go back to the form, to be looked at."""
    if door := call.form.text("door"):
        call.account.require_door(door)
        cut = Cut(await call.desk.capture(call.actor, door), [])
    elif len(files := call.form.files("photos")) > MAX_SAMPLES:
        raise KioskdError("too_large", f"Give at most {MAX_SAMPLES} photos.")
    else:
        photos = [(each.filename, await asyncio.to_thread(each.file.read)) for each in files]
        cut = await cut_faces(call.desk.faces, photos)
    crops = [b64encode(crop).decode() for crop in cut.crops]
    return web.json_response({"crops": crops, "skipped": cut.skipped})


@routes.post("/people/new", Right.ENROL)
async def add(call: Call) -> web.Response:
    form, returning = call.form, "returning" in call.form
    typed_id = form.text("id") or form.text("spare_id")
    person_id = checked(Person, {"id": typed_id}, "bad_person").id
    call.on_behalf.refuse_known(person_id, returning)
    if not form.all("groups"):
        raise KioskdError("needs_group", "Choose at least one group or door.")
    if not (form.all("crops") or (form.text("card") and form.text("pin"))):
        raise KioskdError("no_photos", "Add a face, or give both a card and a PIN.")
    change, remarks = await with_faces(call, await _change(call, person_id))
    standing = await call.on_behalf.add_person(
        replace(change, faces=change.faces or Faces()), returning
    )
    if change.faces and not standing.person.consent:
        remarks.append("No consent is on record for their face.")
    return await _saved(call, standing, "Added {}.", remarks)


@routes.post("/person", Right.ENROL)
async def save(call: Call) -> web.Response:
    person = call.roster.people.require(call.form.text("id"))
    if call.form.all("crops") and not call.on_behalf.may_edit(person):  # Before any comparison
        raise not_allowed("They have doors that are not yours.")
    change, remarks = await with_faces(call, await _change(call, person.id))
    # Someone else may have made the same change meanwhile.
    change = replace(change, remove_groups=[g for g in change.remove_groups if g in person.groups])
    if change == PersonChange(person.id, {}, [], [], []):
        return call.done(address("/person", id=person.id), "Nothing was changed.")
    standing = await call.on_behalf.change_person(change, call.form.text("seen"))
    return await _saved(call, standing, "Saved {}.", remarks)


@routes.post("/person/suspend", Right.ENROL)
async def suspend(call: Call) -> web.Response:
    change = PersonChange(call.form.text("id"), {"suspended": True})
    return await _saved(call, await call.on_behalf.change_person(change, None), "Suspended {}.")


@routes.post("/person/resume", Right.ENROL)
async def resume(call: Call) -> web.Response:
    change = PersonChange(call.form.text("id"), {"suspended": False})
    standing = await call.on_behalf.change_person(change, call.form.text("seen"))
    return await _saved(call, standing, "Resumed {}.")


@routes.post("/person/revoke", Right.ENROL)
async def revoke(call: Call) -> web.Response:
    person = call.on_behalf.revoke(call.form.text("id"))
    headline = f"Revoked {person.display_name}, and erased their faces here."
    return await call.deliver("/visitors" if person.visitor else "/people", headline)


@routes.post("/person/erase", Right.MANAGE)
async def erase(call: Call) -> web.Response:
    await call.desk.erase(call.actor, call.form.text("id"))
    return await call.deliver("/people", "Erased their name too.")


@routes.post("/person/forget-learned", Right.MANAGE)
async def forget_learned(call: Call) -> web.Response:
    standing = await call.desk.forget_learned(call.actor, call.form.text("id"))
    return await _saved(call, standing, "The doors are to forget what they have learnt of {}.")


@routes.post("/person/export", Right.MANAGE)
async def export(call: Call) -> web.Response:
    roster, who = call.roster, call.form.text("id")
    changes = [entry._asdict() for entry in roster.trail.newest(person=who)]
    with BytesIO() as file:
        write_export(roster.people, who, roster.log.newest(None, Search(person=who)), file, changes)
        roster.trail.record(call.actor, "person", who, {"exported": (False, True)})
        return call.download(f"{who}.zip", file.getvalue(), "application/zip")


async def with_faces(call: Call, change: PersonChange) -> tuple[PersonChange, list[str]]:
    """With the faces that are ticked, and what whoever ticked them should be told."""
    try:
        crops = [b64decode(crop, validate=True) for crop in call.form.all("crops")]
    except ValueError:
        raise KioskdError("bad_form", "That form is damaged. Reload the page.") from None
    if not crops:
        return change, []
    replacing, confirmed = "replace" in call.form, "confirmed" in call.form
    enrolment = await enrolment_of(call.desk.faces, change.person, crops, replacing, confirmed)
    return replace(change, faces=enrolment.faces), enrolment.remarks


async def _change(call: Call, person_id: str) -> PersonChange:
    form = call.form
    fields: dict[str, Any] = {
        key: form.text(key) or None for key in ("name", "consent") if form.edited(key)
    }
    for key in ("valid_from", "valid_until"):
        if form.edited(key, f"{key}_time"):
            fields[key] = form.moment(key)
    if form.edited("schedule", "schedule_kind"):
        fields["schedule"] = form.hours("schedule")
    typed: dict[str, str | None] = {key: None for key in SECRET_FIELDS if f"no_{key}" in form}
    typed |= {key: form.text(key) for key in SECRET_FIELDS if form.text(key)}
    fields |= await asyncio.to_thread(digest_secrets, typed, call.roster.credentials.salt)
    spellings = await asyncio.to_thread(card_digests, card) if (card := typed.get("card")) else []
    return PersonChange(
        person_id, fields, form.ticked("groups"), form.unticked("groups"), spellings
    )


async def _saved(
    call: Call, standing: Standing, headline: str, remarks: Sequence[str] = ()
) -> web.Response:
    person = standing.person
    lost = [f"They have lost {listed(standing.lost)}."] if standing.lost else []
    to = address("/person", id=person.id)
    return await call.deliver(to, headline.format(person.display_name), warnings=[*lost, *remarks])


def _choices(call: Call, person: Person) -> dict[str, Any]:
    site = call.roster.site
    groups = [
        each for each in site.all_groups.values() if call.account.has_groups(site, [each.name])
    ]
    return {
        "groups": [each for each in groups if not each.name.startswith("door:")],
        "door_groups": sorted(each.name for each in groups if each.name.startswith("door:")),
        "first": _as_inputs(person.valid_from, time.min),
        "last": _as_inputs(person.valid_until, time(23, 59, 59)),
    }


def _as_inputs(moment: datetime | None, whole_day: time) -> tuple[str, str]:
    """Its date, and its time unless that is only the day's own edge."""
    if not moment:
        return "", ""
    with suppress(OverflowError, ValueError):
        moment = moment.astimezone() if moment.tzinfo else moment
    return moment.date().isoformat(), "" if moment.time() == whole_day else f"{moment:%H:%M}"
