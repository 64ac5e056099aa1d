"""`kioskd fleet`: every door from one desk."""

import typer

from kioskd.cli import bulk, fleet_doors, fleet_groups, fleet_people, provision
from kioskd.cli.listing import printable
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder
from kioskd.cli.records import BackupFile, NewFile

app = typer.Typer(no_args_is_help=True, help="Manage one door or many over MQTT.")
for module in (provision, fleet_people, bulk, fleet_groups, fleet_doors):
    app.add_typer(module.app)


@app.command()
def backup(file: NewFile, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Copy the roster, the log, the keys and the certificates to one ZIP file."""
    from kioskd.fleet.backup import back_up

    back_up(fleet, file)
    print(printable(f"Wrote {file}. It holds face data and the keys to every door: guard it."))


@app.command()
def restore(file: BackupFile, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Unpack a backup as a new fleet folder."""
    from kioskd.fleet.backup import restore

    restore(file, fleet)
    print(printable(f"Restored {fleet}. `kioskd fleet sync` names what has changed since."))
