"""The doors, seen, set and commanded from the desk."""

import json
import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kioskd.choices import AntiPassback, Direction, Language, LivenessMode
from kioskd.cli.at_desk import at_desk, deliver, report, say, sync_doors
from kioskd.cli.listing import print_table, warn
from kioskd.cli.options import DEFAULT_FLEET, AsJson, FleetFolder, OnlyDoors, PersonId, actor
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.fleet.confirmations import Confirmations
    from kioskd.fleet.desk import Desk
    from kioskd.fleet.survey import DoorStatus

app = typer.Typer()


class Rule(StrEnum):
    MODE = "mode"
    LIVENESS = "liveness"
    RISK = "risk"
    GROUPS = "admit"
    MAX_OFFLINE_H = "max-offline-h"
    SHADOW = "shadow"
    OPEN_HOURS = "open"
    HOLD_OPEN_UNTIL = "hold-open"


@app.command()
def status(as_json: AsJson = False, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """A table of the doors. Each is asked afresh whether it is in sync."""
    doors = at_desk(fleet, lambda desk: desk.survey())
    if as_json:
        for door in doors:
            rules = door.rules or door.wanted_rules
            shown = {key: rules.get(key) for key in ("mode", "liveness", "risk")}
            fields = {"door": door.door} | door.model_dump(
                mode="json", exclude={"understands", "new_alarm"}
            )
            print(json.dumps(fields | shown | {"in_sync": door.in_sync}))
    else:
        header = ["DOOR", "ONLINE", "VERSION", "IN SYNC", "CAMERA", "CLOCK", "LAST EVENT"]
        print_table([*header, "MODE", "LIVENESS", "RISK", "NOTES"], map(_status_row, doors))


@app.command()
def set_door(
    name: str,
    mode: Annotated[
        Literal["face", "atm"] | None, typer.Option(help="With atm, a face alone never opens.")
    ] = None,
    liveness: Annotated[
        LivenessMode | None, typer.Option(help="A challenge needs a screen.")
    ] = None,
    risk: Annotated[
        float | None, typer.Option(help="The share of strangers' visits that may be granted.")
    ] = None,
    admit: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Only its members. Repeatable.")
    ] = None,
    max_offline_h: Annotated[
        float | None, typer.Option(help="Stop granting after this long with no sync.")
    ] = None,
    open_hours: Annotated[
        list[str] | None,
        typer.Option(
            "--open", metavar="HOURS", help="Stand open 'mon-fri 08:00-18:00'. Repeatable."
        ),
    ] = None,
    first_in: Annotated[
        bool | None,
        typer.Option(
            "--first-in/--no-first-in",
            show_default=False,
            help="Open hours wait for the first person in.",
        ),
    ] = None,
    hold_open_until: Annotated[
        str | None,
        typer.Option("--hold-open", metavar="UNTIL", help="Stand open until 17:00, or +2h."),
    ] = None,
    language: Annotated[Language | None, typer.Option(help="Of its screen.")] = None,
    direction: Annotated[
        Direction | None, typer.Option(help="Of those who face its camera.")
    ] = None,
    zone: Annotated[str | None, typer.Option(help="What they enter or leave.")] = None,
    anti_passback: Annotated[
        AntiPassback | None, typer.Option(help="For coming in twice without leaving.")
    ] = None,
    clear: Annotated[list[Rule] | None, typer.Option(help="Take the desk's setting away.")] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Set a door's rules. Where its own file also speaks, the stricter wins."""
    given: dict[str, Any] = {
        "mode": mode,
        "liveness": liveness,
        "risk": risk,
        "groups": admit or None,
    }
    given |= {"max_offline_h": max_offline_h, "language": language, "zone": zone}
    given |= {"open_hours": open_hours or None, "hold_open_until": hold_open_until}
    given |= {"first_in": first_in, "direction": direction, "anti_passback": anti_passback}
    fields: dict[str, Any] = {rule.name.lower(): None for rule in clear or ()}
    fields |= {key: value for key, value in given.items() if value is not None}

    async def work(desk: "Desk") -> None:
        rules = (await desk.set_door(actor(), name, fields)).stated
        shown = [f"{key} {_shown(value)}" for key, value in rules.items() if value is not False]
        shown += desk.roster.site.routine_at(name).phrases
        say(f"{name}: {', '.join(shown)}.")
        for key in ("mode", "liveness", "risk", "max_offline_h"):
            if fields.get(key) not in (None, rules.get(key)):
                warn(f"Its own file asks for {key} {rules[key]}, which is stricter.")

    deliver(fleet, work)


@app.command()
def sync(
    doors: OnlyDoors = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep at it, and collect logs.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Also erase people whom the roster has never known.")
    ] = False,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="DOOR", help="After a restore, stop waiting to hear from this door."),
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Bring each door to its share of the roster, sending only the differences."""
    from kioskd.fleet.watch import Watch

    if watch and (doors or prune or without):
        raise KioskdError("bad_command", "--watch tends every door, and takes no other option.")

    async def work(desk: "Desk") -> "Confirmations":
        if watch:
            await Watch(desk, warn).run()
        routines = desk.roster.site.routines.values()
        counts = any(routine.anti_passback != "off" for routine in routines)
        if (counts or desk.roster.settings.forget_after_days) and (await desk.collect()).complete:
            for sentence in desk.forget_unused():
                warn(sentence)
        return await sync_doors(desk, doors or (), prune, without or ())

    report(at_desk(fleet, work))


@app.command()
def unlock(door: str, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Pulse one door's lock."""
    report(at_desk(fleet, lambda desk: desk.unlock(actor(), door)))


@app.command()
def lockdown(
    doors: OnlyDoors = None,
    lift: Annotated[bool, typer.Option("--lift", help="End the lockdown.")] = False,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Deny everyone, at every door or at some. Exit buttons still work."""
    report(at_desk(fleet, lambda desk: desk.lock_down(actor(), not lift, doors or ())))


@app.command()
def verify(door: str, person_id: PersonId, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Check the face at a door against one person, as a host terminal would."""
    say(at_desk(fleet, lambda desk: desk.verify(actor(), door, person_id)))


@app.command()
def trust_clock(doors: OnlyDoors = None, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Declare this computer's clock right, and those of the doors that agree with it."""
    from kioskd.mqtt.commands import TrustClock

    async def work(desk: "Desk") -> "Confirmations":
        desk.roster.clock.trust()
        return await desk.tell(actor(), TrustClock(time_s=time.time()), doors or ())

    report(at_desk(fleet, work))


def _shown(value: object) -> str:
    return " or ".join(value) or "none" if isinstance(value, tuple | list) else str(value)


def _status_row(door: "DoorStatus") -> list[str]:
    clock, ahead_s = {True: "ok", False: "unsure", None: "?"}[door.clock_ok], door.clock_ahead_s
    rules = door.rules or door.wanted_rules
    flags = [f"ALARM {kind}" for kind in dict.fromkeys(alarm.kind for alarm in door.alarms)]
    flags += [flag for flag in ("lockdown", "shadow") if getattr(door, flag)]
    flags += (
        [door.portal.replace("_", " ")] if door.portal in ("standing_open", "fire_release") else []
    )
    flags += door.routine.phrases
    flags += ["lockdown not delivered"] if door.wanted_lockdown and not door.lockdown else []
    flags += [f"admits {_shown(rules['groups'])}"] if "groups" in rules else []
    out_of_sync = f"no ({door.differences})" if door.differences else "no"
    return [
        door.door,
        "yes" if door.online else "no",
        door.version or "?",
        "yes" if door.in_sync else "?" if door.differences is None else out_of_sync,
        {True: "ok", False: "fault", None: "?"}[door.camera_ok],
        f"{clock} ({ahead_s:+.0f} s)" if ahead_s and abs(ahead_s) > 5 else clock,
        f"{door.last_event[:19]}Z" if door.last_event else "?",
        *(
            "?" if door.needs_upgrade else str(rules.get(key))
            for key in ("mode", "liveness", "risk")
        ),
        "; ".join(filter(None, [door.problem, *flags, *door.faults.values()])),
    ]
