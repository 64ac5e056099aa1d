"""Checking a door's hardware, network and speed."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def doctor(
    door: Annotated[
        str | None,
        typer.Option(help="An installed door. It is paused, and checked as its service's user."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Or a settings file, checked as the present user.")
    ] = None,
    spoof_test: Annotated[
        bool, typer.Option("--spoof-test", help="Instead, try your own face, a print and a phone.")
    ] = False,
) -> None:
    """Check the camera, picture, pins, broker, clock, disk and speed, and name each fix."""
    if door and config:
        raise typer.BadParameter("Give --door or --config, not both.")
    if door:
        from kioskd.daemon.doctor.service import check_as_service

        raise typer.Exit(check_as_service(door, ["--spoof-test"] if spoof_test else []))

    from kioskd.daemon.doctor.checkup import check_spoofs, check_up
    from kioskd.daemon.settings import Settings, load_settings
    from kioskd.lab.simulation.visits import visit

    settings = load_settings(config) if config else Settings(state_dir=Path.cwd())
    if not config:
        print("With neither --door nor --config, this checks the default settings, in this folder.")
    failures = 0
    say = partial(print, "\n>", flush=True)
    # Every board is timed on the same generated face, so that their figures compare.
    findings = check_spoofs(settings, say) if spoof_test else check_up(settings, next(visit(0)))
    for finding in findings:
        failures += finding.verdict == "FAIL"
        print(f"{finding.verdict:5} {finding.part:12} {finding.sentence}", flush=True)
        if finding.fix:
            print(f"{'':18} Fix: {finding.fix}")
    print(f"Failed checks: {failures}." if failures else "No check failed.")
    raise typer.Exit(1 if failures else 0)


@app.command("compile", hidden=True)
def compile_kernels() -> None:
    """Fill the compile cache. The installer runs this while the old release keeps the door."""
    from kioskd.daemon.warm_up import warm_up
    from kioskd.detect.finder import FaceFinder
    from kioskd.match.matcher import load_matcher

    warm_up(FaceFinder(), load_matcher())
