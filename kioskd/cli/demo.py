"""`kioskd demo`: a whole site on this machine."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

app = typer.Typer()

MAX_DOORS = 40  # each is a process of some 200 MB


@app.command()
def demo(
    camera: Annotated[
        str | None, typer.Option(help="Use this camera, such as 0, and your own face.")
    ] = None,
    screen: Annotated[
        bool, typer.Option("--screen", help="Serve the kiosk's page, and stay up.")
    ] = False,
    doors: Annotated[
        int,
        typer.Option(min=1, max=MAX_DOORS, help="Play a revocation and a day at this many doors."),
    ] = 1,
    console: Annotated[
        bool, typer.Option("--console", help="Serve the console for four doors, and stay up.")
    ] = False,
) -> None:
    """Run a private broker and a real door on a simulated camera. Nothing is left behind."""
    if doors > 1 and (camera or screen):
        raise typer.BadParameter("--camera and --screen are for one door.")
    if console and (doors > 1 or camera or screen):
        raise typer.BadParameter("--console takes no other option.")
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # However the demo is stopped, its broker and its doors must stop too.
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.default_int_handler)
    from kioskd.lab.broker import find_mosquitto

    find_mosquitto()
    from kioskd.lab.demo import many_doors, one_door

    # With a page to look at, Ctrl-C is the proper end. Otherwise the demo was cut short.
    with suppress(*[KeyboardInterrupt] if screen or console else []):
        if console:
            from kioskd.lab.demo.office import show_console

            show_console()
        elif doors > 1:
            many_doors.show_fleet(doors)
        elif camera:
            one_door.show_own_face(one_door.working_camera(camera), screen)
        else:
            one_door.show_generated_visitors(screen)
