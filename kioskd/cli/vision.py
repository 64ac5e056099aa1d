"""Finding and naming faces in photos."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kioskd.choices import DEFAULT_DETECTOR, STILL_MIN_FACE_PX, Detector
from kioskd.cli.listing import printable, warn
from kioskd.cli.options import AsJson, Draw, Stages, StateFolder, drawings_in
from kioskd.errors import KioskdError

if TYPE_CHECKING:
    from kioskd.lab.stills import StillReader

app = typer.Typer()

Images = Annotated[
    list[str], typer.Argument(metavar="IMAGE...", help="Photos, or folders of them.")
]
MinFace = Annotated[
    int | None,
    typer.Option(
        metavar="PX",
        min=12,
        max=100_000,
        show_default=f"{STILL_MIN_FACE_PX}, or more in a photo over 4096 pixels long",
        help="The narrowest face to look for.",
    ),
]
Method = Annotated[Detector, typer.Option(help="The detector.")]
SkinGate = Annotated[bool, typer.Option("--skin-gate", help="Search only near skin colours.")]


@app.command()
def detect(
    images: Images,
    min_face: MinFace = None,
    method: Method = DEFAULT_DETECTOR,
    skin_gate: SkinGate = False,
    draw: Draw = None,
    stages: Stages = False,
    as_json: AsJson = False,
) -> None:
    """Find the faces in photos."""
    from kioskd.lab.stills import StillReader

    _report(StillReader(method, min_face, skin_gate), images, draw, stages, as_json)


@app.command()
def identify(
    images: Images,
    state: StateFolder,
    min_face: MinFace = None,
    method: Method = DEFAULT_DETECTOR,
    skin_gate: SkinGate = False,
    draw: Draw = None,
    stages: Stages = False,
    as_json: AsJson = False,
) -> None:
    """Name the faces in photos, with the door's own matcher and risk."""
    from kioskd.lab.stills import StillReader
    from kioskd.store.state import Store
    from kioskd.store.templates import Templates

    with Store(state, read_only=True) as store:
        templates = Templates(store.people)
    _report(StillReader(method, min_face, skin_gate, templates), images, draw, stages, as_json)


def _report(
    reader: "StillReader", images: list[str], draw: Path | None, stages: bool, as_json: bool
) -> None:
    from kioskd.imaging.photos import photos_in

    drawings = drawings_in(draw, stages)
    failed = False
    for image in images:
        # A file's path is printed as it was typed.
        paths = list(map(str, photos_in(Path(image)))) if Path(image).is_dir() else [image]
        if not paths:
            failed = True
            warn(f"There are no photos in {image}.")
        for path in paths:
            try:
                still = reader.read(Path(path))
            except KioskdError as error:
                failed = True
                warn(str(error))
                continue
            faces = still.described()
            result = {"path": path, "ms": round(still.ms, 2), "faces": faces}
            print(json.dumps(result) if as_json else _as_text(path, still.ms, faces), flush=True)
            if drawings:
                drawings.save(Path(path).stem, still.image, still.faces, still.matches)
    raise typer.Exit(1 if failed else 0)


def _as_text(path: str, ms: float, faces: list[dict[str, Any]]) -> str:
    lines = [f"{path}: {len(faces) or 'no'} face{'s' * (len(faces) != 1)} in {ms:.1f} ms"]
    for face in faces:
        x, y, width, height = face["box"]
        line = f"  {width}×{height} at {x},{y}  score {face['score']:.1f}"
        if face.get("person"):
            line += f"  {face['person']} ({face['similarity']:.2f})"
        elif face.get("nearest"):
            line += f"  unknown (nearest: {face['nearest']}, {face['similarity']:.2f})"
        elif "person" in face:
            line += "  unknown"
        lines.append(line)
    return "\n".join(map(printable, lines))
