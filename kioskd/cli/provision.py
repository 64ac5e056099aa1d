"""Setting up a fleet: its broker, its doors and its signing keys."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kioskd.cli.options import DEFAULT_FLEET, FleetFolder

app = typer.Typer()

Door = Annotated[str, typer.Argument(help="Letters, digits, - and _.")]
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
    print(f"Made {fleet}. It holds the keys to every door: keep it private, and back it up.")
    print(f"Next, {_install_broker(fleet)}")


@app.command()
def add_door(name: Door, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Make a door's bundle, for deploy/install.sh."""
    from kioskd.fleet.provisioning import site

    bundle = site.add_door(fleet, name)
    print(f"Made {bundle}. It holds the door's private key.")
    print(f"Next, on the door: sudo deploy/install.sh {bundle.name}")


@app.command()
def revoke_door(name: Door, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Shut out a stolen or retired door."""
    from kioskd.fleet.provisioning import site

    site.revoke_door(fleet, name)
    print(f"{name} has left the fleet, but the broker lets it in until you run,")
    print(_install_broker(fleet))


@app.command()
def rotate_key(fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Replace this desk's signing key at every door. `sync` catches up those that are off."""
    from kioskd.fleet.provisioning.site import keyring_of

    print(f"This desk now signs with {keyring_of(fleet).rotate()}.")
    _hand_over_keys(fleet)


@app.command()
def add_key(
    name: KeyName,
    role: Annotated[
        Literal["admin", "enroller", "operator", "terminal"],
        typer.Option(help="Which commands it may sign."),
    ],
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Make a signing key for another system, and have every door trust it."""
    from kioskd.fleet.provisioning.site import keyring_of

    print(f"Made {keyring_of(fleet).add(name, role)}. Copy it to the system that will use it.")
    _hand_over_keys(fleet)


@app.command()
def drop_key(name: KeyName, fleet: FleetFolder = DEFAULT_FLEET) -> None:
    """Have every door stop trusting a signing key."""
    from kioskd.fleet.provisioning.site import keyring_of

    keyring_of(fleet).drop(name)
    _hand_over_keys(fleet)


def _hand_over_keys(fleet: Path) -> None:
    from kioskd.cli.fleet_output import report
    from kioskd.fleet.desk import Desk

    with Desk(fleet) as desk:
        report(desk.sync())


def _install_broker(fleet: Path) -> str:
    return f"on the broker's machine: sudo deploy/install-broker.sh {fleet / 'broker'}"
