"""The doors: their health, their settings and their bundles."""

import time
from typing import Any

from aiohttp import web

from kioskd.access.door_rules import DoorRules
from kioskd.access.rules import instant_s
from kioskd.choices import LANGUAGES
from kioskd.console.calls import Call, Routes
from kioskd.errors import KioskdError
from kioskd.fleet.on_behalf import site_mark
from kioskd.fleet.provisioning import site
from kioskd.fleet.roles import Right
from kioskd.fleet.search import Search
from kioskd.store.names import has_words

SHOWN_EVENTS = 8
TYPED = (
    "mode",
    "liveness",
    "risk",
    "max_offline_h",
    "language",
    "direction",
    "zone",
    "anti_passback",
)
routes = Routes()


@routes.get("/doors", Right.LOOK)
async def doors(call: Call) -> web.Response:
    found = [door for door in call.doors if has_words(door, call.query.text("q"))]
    return call.page("doors.html", tiles=call.console.overview.tiles(found))


@routes.get("/doors/{door}", Right.LOOK)
async def door_page(call: Call) -> web.Response:
    door, roster = _door(call), call.roster
    routine = roster.site.routine_at(door)
    held, reads_log = routine.hold_open_until, call.account.may(Right.READ_LOG)
    search = Search(doors=(door,), kinds=() if reads_log else ("access",))
    return call.page(
        "door.html",
        tile=call.console.overview.tiles([door])[0],
        rules=roster.site.rules.get(door, DoorRules()),
        in_force=roster.rules_at(door),
        routine=routine,
        held_until=held if held and instant_s(held, None) > time.time() else None,
        seen=site_mark(roster.site, "door", door),
        events=list(roster.names.named(roster.log.page(search, SHOWN_EVENTS).events)),
        languages=LANGUAGES,
    )


@routes.post("/doors", Right.MANAGE)
async def add(call: Call) -> web.Response:
    if (door := call.form.text("name")) in call.roster.site.doors:
        raise KioskdError("bad_door", f"There is already a door called {door}.")
    await call.desk.editor(call.actor)
    site.add_door(call.roster, call.actor, door)
    return call.done(f"/doors/{door}", f"Added {door}. Download its bundle, and install it there.")


@routes.post("/doors/{door}", Right.MANAGE)
async def save(call: Call) -> web.Response:
    door, form = _door(call), call.form
    fields: dict[str, Any] = {key: form.text(key) or None for key in TYPED if form.edited(key)}
    if form.edited("open_hours", "open_hours_kind"):
        fields["open_hours"] = form.hours("open_hours")
    if form.edited("first_in"):
        fields["first_in"] = "first_in" in form
    editor = await call.desk.editor(call.actor)
    with call.on_behalf.unchanged("door", door, form.text("seen")):
        if form.edited("admit", "groups"):
            fields["groups"] = _admitted(call, door)
        if not fields:
            return call.done(f"/doors/{door}", "Nothing was changed.")
        editor.set_door(door, fields)
    asked, in_force = call.roster.site.rules.get(door, DoorRules()), call.roster.rules_at(door)
    warnings = [
        f"The door's own file asks for {key} {getattr(in_force, key)}, which is stricter."
        for key, value in asked.stated.items()
        if key in fields and value != getattr(in_force, key)
    ]
    return await call.deliver(f"/doors/{door}", f"Saved {door}.", doors=[door], warnings=warnings)


@routes.post("/doors/{door}/unlock", Right.UNLOCK)
async def unlock(call: Call) -> web.Response:
    door = _door(call)
    if why := (await call.desk.unlock(call.actor, door)).failed.get(door):
        raise KioskdError("not_confirmed", f"{door} did not confirm that it unlocked: {why}")
    return call.done("/" if "overview" in call.form else f"/doors/{door}", f"Unlocked {door}.")


@routes.post("/doors/{door}/hold", Right.MANAGE)
async def hold_open(call: Call) -> web.Response:
    door, until = _door(call), call.form.text("until") or None
    await call.desk.hold_open(call.actor, door, until)
    headline = f"Holding {door} open." if until else f"{door} is no longer to be held open."
    return await call.deliver(f"/doors/{door}", headline, doors=[door])


@routes.post("/doors/{door}/bundle", Right.MANAGE)
async def bundle(call: Call) -> web.Response:
    """Made afresh, so that it lists today's keys."""
    path = site.add_door(call.roster, call.actor, door := _door(call))
    call.roster.trail.record(call.actor, "door", door, {"bundle downloaded": (False, True)})
    return call.download(path.name, path.read_bytes(), "application/gzip")


@routes.post("/doors/{door}/revoke", Right.MANAGE)
async def revoke(call: Call) -> web.Response:
    site.revoke_door(call.roster, call.actor, door := _door(call))
    step = (
        "The broker lets it in until you run this on the broker's machine: "
        f"sudo deploy/install-broker.sh {call.roster.folder / 'broker'}"
    )
    return await call.deliver("/doors", f"{door} has left the site.", warnings=[step])


def _door(call: Call) -> str:
    door = call.request.match_info["door"]
    call.account.require_door(door)
    call.roster.site.require_doors([door])
    return door


def _admitted(call: Call, door: str) -> list[str] | None:
    if call.form.text("admit") == "anyone":
        return None
    held, gone = call.roster.site.rules.get(door, DoorRules()).groups, call.form.unticked("groups")
    names = dict.fromkeys([*(held or ()), *call.form.ticked("groups")])
    if not (groups := [name for name in names if name not in gone]):
        raise KioskdError("bad_door", "Choose the groups that it admits.")
    return groups
