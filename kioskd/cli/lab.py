"""Measuring, training and fetching models."""

import json
import logging
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from kioskd.choices import DEFAULT_MATCHER, DEFAULT_RISK, ENROLLED_PHOTOS
from kioskd.cli.listing import printable, warn
from kioskd.cli.vision import MinFace

app = typer.Typer()
REPORT = Path("kioskd-report.html")
NAMED = 8
models_app = typer.Typer(no_args_is_help=True, help="Fetch models that are too large to ship.")
app.add_typer(models_app, name="models")


@app.command()
def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(exists=True, file_okay=False, help="One folder of photos for each person."),
    ],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The report.")] = REPORT,
    enroll: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many of each person's photos to enrol.")
    ] = ENROLLED_PHOTOS,
    matcher: Annotated[
        str, typer.Option(help="eigenfaces, sface, or the path of an ONNX model.")
    ] = DEFAULT_MATCHER,
    risk: Annotated[
        float, typer.Option(min=1e-6, max=0.1, help="The share of strangers who may be accepted.")
    ] = DEFAULT_RISK,
    groups: Annotated[
        Path | None, typer.Option(metavar="CSV", exists=True, help="With the columns id and group.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=FIELD", help="If the CSV calls id or group something else."),
    ] = None,
    min_face: MinFace = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure how well the door would tell your own people apart, and write an HTML report."""
    from rich.console import Console
    from rich.progress import track

    from kioskd.lab.evaluation.albums import list_albums, read_photos
    from kioskd.lab.evaluation.conclusions import Conclusions
    from kioskd.lab.evaluation.groups import read_groups
    from kioskd.lab.evaluation.report import write_report
    from kioskd.lab.evaluation.study import Study
    from kioskd.match.matcher import load_matcher

    if not out.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {out.parent}.", param_hint="--out")
    albums = list_albums(folder, enroll)
    renamed = dict(pair.rpartition("=")[::2] for pair in column or ())
    members = read_groups(groups, renamed, albums) if groups else {}
    if groups and (left_out := set(albums).difference(*members.values())):
        warn(f"{len(left_out)} of {len(albums)} people have no group, such as {min(left_out)}.")

    loaded, console = load_matcher(matcher), Console(stderr=True)
    reading = read_photos(albums, enroll, loaded, min_face)
    total, unseen = sum(map(len, albums.values())), not console.is_terminal
    photos = list(track(reading, "Reading", total, console=console, transient=True, disable=unseen))
    study = Study(photos, enroll, loaded, risk, members)
    for sentence in study.unreadable:
        warn(f"Skipped: {sentence}")
    conclusions = Conclusions.of(study)
    write_report(study, conclusions, folder.resolve().name, out)
    if as_json:
        verdict = {
            "verdict": [answer._asdict() for answer in conclusions.answers],
            "strugglers": [each.person for each in conclusions.strugglers],
            "advice": conclusions.advice,
        }
        print(json.dumps(verdict | study.figures() | {"report": str(out)}))
        return
    for question, word, why in conclusions.answers:
        print(printable(f"{question:25} {word}. {why}"))
    if names := [each.person for each in conclusions.strugglers]:
        more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
        print(printable(f"{'Who will struggle?':25} {', '.join(names[:NAMED])}{more}"))
    print("What to do:", *conclusions.advice, sep="\n  ")
    print(printable(f"The report is {out}. It shows faces, so keep it private."))


@app.command()
def train(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Laid out as the model card says.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the models.")],
    identities: Annotated[
        Path | None,
        typer.Option(file_okay=False, show_default="DATA/identities", help="The named faces."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Of the learned channel's training.")] = 17000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same models.")] = 0,
) -> None:
    """Rebuild every model from a folder of training photos."""
    from kioskd.lab.training.train import train_all

    logging.basicConfig(format="%(asctime)s  %(message)s", datefmt="%X")
    logging.getLogger("kioskd").setLevel(logging.INFO)
    out.mkdir(parents=True, exist_ok=True)  # now, and not after an hour's work
    began_s = time.monotonic()
    train_all(data, identities or data / "identities", out, seed, steps)
    print(printable(f"The models are in {out}, after {(time.monotonic() - began_s) / 60:.0f} min."))


@models_app.command()
def pull(model: Annotated[Literal["sface"], typer.Argument(metavar="sface")]) -> None:
    """Download OpenCV's SFace (39 MB) from Hugging Face. Use sudo for an installed door."""
    from kioskd.match.sface import pull_sface

    print(f'Saved {pull_sface()}. Use it with matcher = "{model}".')
