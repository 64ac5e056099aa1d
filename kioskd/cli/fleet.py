"""`kioskd fleet`: every door from one desk."""

import typer

from kioskd.cli import (
    bulk,
    fleet_backups,
    fleet_building,
    fleet_doors,
    fleet_groups,
    fleet_logs,
    fleet_people,
    provision,
)

app = typer.Typer(no_args_is_help=True, help="Manage one door or many over MQTT.")
for module in (
    provision,
    fleet_people,
    bulk,
    fleet_groups,
    fleet_doors,
    fleet_building,
    fleet_logs,
    fleet_backups,
):
    app.add_typer(module.app)
