"""One door's records: its audit trail, a person's data, and backups."""

import time
from pathlib import Path
from typing import Annotated

import typer

from kioskd.cli.listing import EventPrinter, print_table, printable
from kioskd.cli.options import AsCsv, AsJson, Follow, Last, OnlyPerson, PersonId, StateFolder, actor
from kioskd.errors import KioskdError

app = typer.Typer()

FOLLOW_POLL_S = 0.5
NewFile = Annotated[Path, typer.Argument(metavar="FILE", help="The file to create.")]
BackupFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file made by `backup`.")]


@app.command()
def log(
    state: StateFolder,
    person: OnlyPerson = None,
    last: Last = None,
    follow: Follow = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Print a door's audit trail, oldest first."""
    from kioskd.store.audit import READ_PAGE
    from kioskd.store.names import find_person
    from kioskd.store.state import Store

    with Store(state, read_only=True) as store:
        person = person and find_person(store.people, person)
        printer, seq = EventPrinter(as_json, as_csv, last), store.audit.last_seq
        printer.print(e for e in store.audit.newest(printer.limit, person) if e["seq"] <= seq)
        while follow:
            time.sleep(FOLLOW_POLL_S)
            if events := store.audit.after(seq, READ_PAGE, person):
                printer.print(events)
                seq = events[-1]["seq"]


@app.command()
def alarms(
    state: StateFolder,
    acknowledge: Annotated[
        list[str] | None,
        typer.Option("--acknowledge", "--ack", metavar="ID", help="In your name. Repeatable."),
    ] = None,
) -> None:
    """List a door's open alarms, or acknowledge some. The door can be running."""
    from kioskd.access.moments import local_time
    from kioskd.store.door_state import OPEN_ALARMS
    from kioskd.store.state import LOCAL, Store

    with Store(state, read_only=not acknowledge) as store:
        if unknown := set(acknowledge or ()) - {alarm.id for alarm in store.db.read(OPEN_ALARMS)}:
            raise KioskdError("unknown_alarm", f"No open alarm is called {unknown.pop()[:40]!r}.")
        if acknowledge:
            store.acknowledge(acknowledge, LOCAL, actor())
        rows = (
            [alarm.id, local_time(alarm.time), alarm.kind, alarm.person or alarm.detail or ""]
            for alarm in store.db.read(OPEN_ALARMS)
        )
        print_table(["ID", "TIME", "KIND", "OF"], rows)


@app.command()
def export(person_id: PersonId, file: NewFile, state: StateFolder) -> None:
    """Write a ZIP file of all that a door holds about a person."""
    from kioskd.store.audit import Change
    from kioskd.store.export import write_export
    from kioskd.store.files import new_private_file
    from kioskd.store.names import find_person
    from kioskd.store.state import LOCAL, Store

    with Store(state) as store:
        person_id = find_person(store.people, person_id)
        events, learned = store.audit.newest(None, person_id), store.learned.of(person_id).crops
        with new_private_file(file) as opened:
            write_export(store.people, person_id, events, opened, learned=learned)
        store.audit.record(Change("exported", LOCAL, person_id))
    print(printable(f"Wrote {file}."))


@app.command()
def backup(file: NewFile, state: StateFolder) -> None:
    """Copy a door's state to one file. The door can be running."""
    from kioskd.store.state import Store

    with Store(state) as store:
        store.db.copy_to(file)
    print(printable(f"Wrote {file}. It holds face data that later removals will not reach."))


@app.command()
def restore(
    file: BackupFile,
    state: StateFolder,
    without_desk: Annotated[
        bool, typer.Option("--without-desk", help="Let people in before a desk has synced it.")
    ] = False,
) -> None:
    """Restore a backup. In a working state folder, later changes and removals are kept."""
    from kioskd.daemon.process import only_daemon_in
    from kioskd.store.backup import restore

    print(printable(restore(file, state, only_daemon_in(state), without_desk)))


@app.command()
def trust_clock(state: StateFolder) -> None:
    """Declare the clock right, after it has been ahead and was set back."""
    from kioskd.store.audit import Change
    from kioskd.store.state import LOCAL, Store

    with Store(state) as store:
        store.clock.trust()
        print(f"It is now {store.audit.record(Change('clock_trusted', LOCAL))['time']}.")


@app.command()
def schema() -> None:
    """Print the JSON Schema of every MQTT message."""
    from kioskd.mqtt.schema import json_schema

    print(json_schema())
