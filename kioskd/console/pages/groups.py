"""Groups and holidays."""

from datetime import date

from aiohttp import web

from kioskd.console.calls import Call, Routes
from kioskd.console.rendering import address
from kioskd.errors import KioskdError
from kioskd.fleet.calendars import listed_holidays
from kioskd.fleet.edits import GroupChange
from kioskd.fleet.on_behalf import site_mark
from kioskd.fleet.roles import Right
from kioskd.fleet.site_rules import Group
from kioskd.fleet.standing import listed

SHOWN_HOLIDAYS = 40
routes = Routes()


@routes.get("/groups", Right.LOOK)
async def groups(call: Call) -> web.Response:
    site = call.roster.site
    return call.page(
        "groups.html",
        groups=sorted(site.groups.values(), key=lambda group: group.name.casefold()),
        sizes=call.console.directory.group_sizes(),
    )


@routes.get("/group", Right.MANAGE)
async def group_page(call: Call) -> web.Response:
    site, name = call.roster.site, call.query.text("name")
    if name and name not in site.groups:
        raise KioskdError("unknown_group", f"No group is called {name[:80]!r}.")
    return call.page(
        "group.html",
        group=site.groups.get(name),
        seen=site_mark(site, "group", name),
        members=call.console.directory.group_sizes()[name],
    )


@routes.post("/groups", Right.MANAGE)
async def add(call: Call) -> web.Response:
    form, editor = call.form, await call.desk.editor(call.actor)
    name, everywhere = form.text("name"), form.text("reach") == "all"
    doors = None if everywhere else form.all("doors")
    with call.roster.db.transaction():
        known = set(call.roster.site.groups)
        group = editor.set_group(
            GroupChange(name, doors, everywhere, schedule=form.hours("schedule"))
        )
        if group.name in known:
            raise KioskdError("bad_group", f"There is already a group called {group.name}.")
    return await call.deliver("/groups", f"Added the group {group.name}.")


@routes.post("/group", Right.MANAGE)
async def save(call: Call) -> web.Response:
    name, editor = call.form.text("name"), await call.desk.editor(call.actor)
    if name not in (before := call.roster.site).groups:
        raise KioskdError("unknown_group", f"Someone has removed the group {name[:80]}.")
    with call.on_behalf.unchanged("group", name, call.form.text("seen")):
        editor.set_group(_change(call, call.roster.site.groups[name]))
    lost = sorted(before.access([name]).keys() - call.roster.site.access([name]).keys())
    warnings = [f"It has lost {listed(lost)}."] if lost else []
    return await call.deliver(address("/group", name=name), f"Saved {name}.", warnings=warnings)


@routes.post("/group/remove", Right.MANAGE)
async def remove(call: Call) -> web.Response:
    members = (await call.desk.editor(call.actor)).remove_group(name := call.form.text("name"))
    warnings = [f"These have lost its doors: {listed(members)}."] if members else []
    return await call.deliver("/groups", f"Removed the group {name}.", warnings=warnings)


@routes.get("/holidays", Right.LOOK)
async def holidays(call: Call) -> web.Response:
    calendars = call.roster.site.holidays
    coming = listed_holidays(calendars, since=date.today())
    countries = [source for source in calendars if not source[0].isdigit()]
    return call.page("holidays.html", holidays=coming[:SHOWN_HOLIDAYS], countries=countries)


@routes.post("/holidays", Right.MANAGE)
async def add_holidays(call: Call) -> web.Response:
    source, editor = call.form.text("source"), await call.desk.editor(call.actor)
    editor.add_holidays(source, call.form.text("name") or None)
    return await call.deliver("/holidays", f"Added {source}.")


@routes.post("/holidays/remove", Right.MANAGE)
async def remove_holidays(call: Call) -> web.Response:
    (await call.desk.editor(call.actor)).remove_holidays(source := call.form.text("source"))
    return await call.deliver("/holidays", f"Removed {source}.")


def _change(call: Call, group: Group) -> GroupChange:
    form = call.form
    hours = form.hours("schedule") if form.edited("schedule", "schedule_kind") else None
    if form.text("reach") == "all":
        return GroupChange(group.name, all_doors=form.edited("reach"), schedule=hours)
    if form.edited("reach"):
        if not form.all("doors"):
            raise KioskdError("bad_group", "Choose at least one door.")
        return GroupChange(group.name, form.all("doors"), schedule=hours)
    fewer = [door for door in form.unticked("doors") if group.includes(door)]
    return GroupChange(group.name, None, False, form.ticked("doors"), fewer, hours)
