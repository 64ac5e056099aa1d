"""Setting up a fleet: its broker, its doors and its signing keys."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kioskd.cli.at_desk import at_desk, deliver, say
from kioskd.cli.listing import warn
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder, actor

if TYPE_CHECKING:
    from kioskd.fleet.desk import Desk

app = typer.Typer()

Door = Annotated[str, typer.Argument(help="Letters, digits, - and _.")]
Host = Annotated[
    str | None, typer.Option(help="Another of the broker's names, if the desk's is localhost.")
]
KeyName = Annotated[str, typer.Argument(help="It appears in the audit trail.")]


@app.command()
def init(
    host: Annotated[
        list[str], typer.Option(help="The broker's name or address. Repeat it for any others.")
    ],
    port: Annotated[
        int, typer.Option(min=1, max=65534, help="For doors. This desk uses the next one.")
    ] = 8883,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Make the signing key, the certificate authority and Mosquitto's configuration."""
    from kioskd.fleet.provisioning.site import create_fleet

    create_fleet(fleet, host, port)
    say(f"Made {fleet}. It holds the keys to every door: keep it private, and back it up.")
    say(f"Next, {install_broker(fleet)}")


@app.command()
def add_door(name: Door, host: Host = None, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Make a door's bundle, for deploy/install.sh."""
    from kioskd.fleet.provisioning import site
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        bundle = site.add_door(roster, actor(), name, host)
    say(f"Made {bundle}. It holds the door's private key.")
    say(f"Next, on the door: sudo deploy/install.sh {bundle.name}")


@app.command()
def bridge(
    host: Host = None,
    installed_at: Annotated[
        Path, typer.Option(help="The folder from which that Mosquitto includes .conf files.")
    ] = Path("/share/mosquitto"),
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Write the bridge by which Home Assistant's own Mosquitto hears the doors."""
    from kioskd.fleet.provisioning import site
    from kioskd.fleet.provisioning.broker import write_bridge
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        folder = write_bridge(fleet, *site.door_address(roster, host), installed_at)
    say(f"Made {folder}. Its key can read who comes and goes, and can command nothing.")
    say(f"Next, copy its contents to {installed_at} at Home Assistant's broker, and restart that.")


@app.command()
def revoke_door(name: Door, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Shut out a stolen or retired door."""
    from kioskd.fleet.provisioning import site
    from kioskd.fleet.roster import Roster

    with Roster(fleet) as roster:
        site.revoke_door(roster, actor(), name)
    say(f"{name} has left the fleet, but the broker lets it in until you run,")
    say(install_broker(fleet))
    # The other doors then remember it for a restored desk.
    at_desk(fleet, lambda desk: desk.sync(actor()))


@app.command()
def rotate_key(fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Replace this desk's signing key at every door. `sync` catches up those that are off."""
    from kioskd.fleet.provisioning import site

    async def work(desk: "Desk") -> None:
        await desk.editor(actor())
        say(f"This desk now signs with {site.rotate_key(desk.roster, actor())}.")
        trusted = desk.roster.site.keys
        if others := [key.name for key in desk.link.keyring.held()[1:] if key.name in trusted]:
            warn(f"This folder and its backups also hold {', '.join(others)}: see `fleet recover`.")

    deliver(fleet, work)


@app.command()
def add_key(
    name: KeyName,
    role: Annotated[
        Literal["admin", "enroller", "operator", "terminal"],
        typer.Option(help="Which commands it may sign."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="For the private key. NAME.key by default.")
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Make a signing key for another system, and have every door trust it."""
    from kioskd.fleet.provisioning import site

    async def work(desk: "Desk") -> None:
        await desk.editor(actor())
        site.add_key(desk.roster, actor(), name, role, file := out or Path(f"{name}.key"))
        say(f"Made {file}, the only copy. Move it to the system that will use it.")

    deliver(fleet, work)


@app.command()
def drop_key(name: KeyName, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Have every door stop trusting a signing key, for good."""
    from kioskd.fleet.provisioning import site

    async def work(desk: "Desk") -> None:
        await desk.editor(actor())
        site.drop_key(desk.roster, actor(), name)

    deliver(fleet, work)


def install_broker(fleet: Path) -> str:
    return f"on the broker's machine: sudo deploy/install-broker.sh {fleet / 'broker'}"
