"""Running a door: live, on a recording, and making sure that it is locked."""

import faulthandler
import json
import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kioskd.cli.options import AsJson, Draw, Stages, StateFolder, drawings_in
from kioskd.errors import KioskdError

app = typer.Typer()

CONFIG = typer.Option("--config", help="The door's settings file.")


@app.command()
def run(config: Annotated[Path, CONFIG]) -> None:
    """Run the door until it is stopped."""
    from kioskd.daemon.settings import load_settings

    settings = load_settings(config)
    from kioskd.daemon.process import run_until_stopped
    from kioskd.daemon.wiring import open_daemon

    faulthandler.enable()  # the watchdog's SIGABRT then shows where the loop was stuck
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("kioskd").setLevel(logging.INFO)
    run_until_stopped(lambda: open_daemon(settings))


@app.command()
def replay(
    recording: Annotated[Path, typer.Argument(help="A video, or a folder of frames.")],
    state: StateFolder,
    config: Annotated[Path | None, CONFIG] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=0.1, max=1000, help="Instead of a video's own; a folder's is 5."),
    ] = None,
    draw: Draw = None,
    stages: Stages = False,
    as_json: AsJson = False,
) -> None:
    """Run the door's whole decision, liveness included, on a recording. It changes nothing."""
    from kioskd.daemon.replay import replay
    from kioskd.daemon.settings import load_settings

    if draw and draw.resolve() == recording.resolve():
        raise KioskdError("bad_folder", "Drawing into the recording's own folder would spoil it.")
    settings, drawings = load_settings(config) if config else None, drawings_in(draw, stages)
    attempted = False
    for at_s, decision in replay(
        recording,
        state,
        settings,
        fps,
        drawings.save if drawings else None,
        partial(typer.echo, err=True),
    ):
        attempted = True
        if as_json:
            event = {"at_s": round(at_s, 3), "decision": decision.decision, **decision.public}
            print(json.dumps(event), flush=True)
        else:
            who = decision.person or ""
            print(f"{at_s:7.2f} s  {decision.decision:5}  {decision.reason:16} {who}".rstrip())
    if not attempted:
        typer.echo(
            "No attempt: no visitor was as wide as recognition.min_face_px for long enough.",
            err=True,
        )


@app.command()
def relock(config: Annotated[Path, CONFIG]) -> None:
    """Turn the lock relay off. The service runs this whenever the daemon has ended."""
    from kioskd.daemon.settings import load_settings
    from kioskd.hardware.pins import open_pins

    with open_pins(load_settings(config).pins) as pins:
        pins.relock()
