"""`kioskd console`: the desk in a browser."""

import asyncio
import signal
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from kioskd.cli.at_desk import say
from kioskd.cli.listing import warn
from kioskd.cli.options import DEFAULT_FLEET, FleetFolder, actor

app = typer.Typer()

HOST, PORT = "127.0.0.1", 8088


@app.callback(invoke_without_command=True)
def console(
    context: typer.Context,
    host: Annotated[
        str, typer.Option(envvar="KIOSKD_CONSOLE_HOST", help="Any but loopback needs --cert.")
    ] = HOST,
    port: Annotated[int, typer.Option(envvar="KIOSKD_CONSOLE_PORT", min=0, max=65535)] = PORT,
    cert: Annotated[
        Path | None, typer.Option(envvar="KIOSKD_CONSOLE_CERT", help="For TLS, in PEM.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(envvar="KIOSKD_CONSOLE_KEY", help="The certificate's key.")
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Serve the desk to browsers, and keep the doors in sync as `fleet sync --watch` does."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"fleet": fleet}}
        return
    from kioskd.console.server import Listening, open_console

    async def serve() -> None:
        stop = asyncio.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop_signal, stop.set)
        async with open_console(fleet, Listening(host, port, cert, key), warn) as (served, url):
            say(f"The console is at {url}")
            if not served.accounts.has_administrator:
                link = f"{url}/welcome/{served.accounts.first_link()}"
                say(f"Make the first account with this link, which works once: {link}")
            await stop.wait()

    asyncio.run(serve())


@app.command()
def invite(
    name: Annotated[
        str | None, typer.Argument(help="Leave it out for the first administrator.")
    ] = None,
    role: Annotated[
        Literal["administrator", "security", "auditor"] | None,
        typer.Option(help="Makes a new account. Reception's are made in the console."),
    ] = None,
    fleet: FleetFolder = DEFAULT_FLEET,
) -> None:
    """Print a one-time link for choosing a password. Any that the account had stops working."""
    from kioskd.fleet.accounts import ADDRESS, Accounts
    from kioskd.fleet.roles import Role
    from kioskd.fleet.roster import Roster

    if role and not name:
        raise typer.BadParameter("Give the new account's name.", param_hint="--role")
    with Roster(fleet) as roster, closing(Accounts(roster)) as accounts:
        if name and role:
            accounts.add(actor(), name, Role(role))
        token = accounts.link_for(actor(), name) if name else accounts.first_link()
        say(f"{accounts.db.read(ADDRESS) or f'http://{HOST}:{PORT}'}/welcome/{token}")
