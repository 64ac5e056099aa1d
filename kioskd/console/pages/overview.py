"""The first page, with its alarms and its lockdown button."""

from collections import Counter

from aiohttp import web

from kioskd.access.alarms import SILENT
from kioskd.console.calls import Call, Routes
from kioskd.errors import KioskdError
from kioskd.fleet.roles import Right
from kioskd.fleet.search import Search

SHOWN_DOORS, SHOWN_EVENTS = 24, 8
routes = Routes()


@routes.get("/", Right.LOOK)
async def overview(call: Call) -> web.Response:
    tiles, health = call.console.overview.tiles(call.doors), call.console.health
    search = Search(doors=() if call.account.doors is None else call.doors, kinds=("access",))
    events = call.roster.log.page(search, SHOWN_EVENTS).events if call.doors else []
    if tiles[SHOWN_DOORS:]:  # A few doors keep their places. Among many, trouble comes first.
        tiles.sort(key=lambda tile: not tile.needs_attention)
    return call.page(
        "overview.html",
        tiles=tiles[:SHOWN_DOORS],
        states=Counter(tile.state for tile in tiles),
        in_sync=sum(tile.in_sync for tile in tiles),
        entries=health.today(call.doors, granted=True),
        refusals=health.today(call.doors, granted=False),
        events=list(call.roster.names.named(events)),
    )


@routes.get("/alarms", Right.READ_LOG)
async def alarms(call: Call) -> web.Response:
    past = [alarm for alarm in call.desk.alarms(everything=True) if alarm.acknowledged_by]
    return call.page("alarms.html", past=past)


@routes.post("/alarms/acknowledge", Right.GUARD)
async def acknowledge(call: Call) -> web.Response:
    ids = set(call.form.all("id"))
    if not (chosen := [alarm for alarm in call.desk.alarms() if alarm.id in ids]):
        raise KioskdError("unknown_alarm", "Someone has acknowledged that already.")
    doors = {alarm.door for alarm in chosen if alarm.kind != SILENT} & set(call.doors)
    return await call.deliver(
        "/alarms" if call.form.text("back") == "alarms" else "/",
        "Acknowledged in your name.",
        lambda _: call.desk.acknowledge(call.actor, [alarm.id for alarm in chosen]),
        sorted(doors),
    )


@routes.post("/lockdown", Right.GUARD)
async def lock_down(call: Call) -> web.Response:
    doors, where, to = _chosen(call)
    return await call.deliver(
        to,
        f"Lockdown ordered at {where}.",
        lambda on_door: call.desk.lock_down(call.actor, True, doors, on_door),
        doors or None,
    )


@routes.post("/lockdown/lift", Right.GUARD)
async def lift(call: Call) -> web.Response:
    doors, where, to = _chosen(call)
    await call.on_behalf.lift_lockdown(doors, call.form.text("seen"))
    return await call.deliver(to, f"Lifted the lockdown at {where}.", doors=doors or None)


def _chosen(call: Call) -> tuple[list[str], str, str]:
    """The doors, their name in a sentence, and the page to go back to."""
    if not call.desk.chosen(doors := call.form.all("door")[:1]):
        raise KioskdError("no_doors", "There are no doors yet.")
    return (doors, doors[0], f"/doors/{doors[0]}") if doors else ([], "every door", "/")
