"""A folder with one sub-folder of photos for each person, seen as the door would see it."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kioskd.access.quality import is_clear_view
from kioskd.arrays import Array, Vector
from kioskd.errors import KioskdError
from kioskd.imaging.photos import albums_in, photos_in
from kioskd.lab.evaluation.baseline import face_pixels
from kioskd.lab.stills import CORES, StillReader
from kioskd.match.crops import cut_crop, embed_crop
from kioskd.match.matcher import Matcher

MAX_COMPARISONS = 1_000_000_000  # Beyond it, too few scores are kept for exact rates.


@dataclass(frozen=True)
class Photo:
    """Without a vector, no face was found. `problem` says why a file could not be read."""

    person: str
    path: Path
    vector: Vector | None = None
    pixels: Array | None = None
    crop: bytes = b""
    problem: str = ""
    clear_view: bool = True  # A door names nobody who is covered, or turned away.


def list_albums(folder: Path, enrol: int) -> dict[str, list[Path]]:
    albums = {album.name: photos for album in albums_in(folder) if (photos := photos_in(album))}
    counts = [len(photos) for photos in albums.values()]
    if len(albums) < 2:
        raise KioskdError("no_photos", f"{folder} must hold photos of at least two people.")
    if max(counts) <= enrol:
        fix = f"Try --enroll {max(counts) // 2}." if max(counts) > 1 else "Add more photos."
        raise KioskdError("no_photos", f"Nobody has a photo left after enrolling {enrol}. {fix}")
    attempts = sum(count - enrol if count > enrol else count for count in counts)
    if (comparisons := attempts * sum(count > enrol for count in counts)) > MAX_COMPARISONS:
        sentence = f"That makes {comparisons:,} comparisons; the limit is {MAX_COMPARISONS:,}."
        raise KioskdError("too_large", f"{sentence} Evaluate fewer people at a time.")
    return albums


def read_photos(
    albums: Mapping[str, list[Path]], enrol: int, matcher: Matcher, min_face_px: int | None = None
) -> Iterator[Photo]:
    """Each photo's largest face, in the albums' order."""
    reader = StillReader(min_face_px=min_face_px, threads=1)

    def read(person: str, index: int) -> Photo:
        path = albums[person][index]
        try:
            still = reader.read(path)
        except KioskdError as error:
            return Photo(person, path, problem=str(error))
        if not still.faces:
            return Photo(person, path)
        image, face = still.image, still.faces[0]
        crop = cut_crop(image, face)
        try:
            enrolled = index < enrol < len(albums[person])  # A door enrols from the stored crop.
            vector = embed_crop(matcher, crop) if enrolled else matcher.embed(image, face)
        except KioskdError:
            vector = None
        if vector is None:
            return Photo(person, path)
        clear = is_clear_view(image, face)
        return Photo(person, path, vector, face_pixels(image, face), crop, clear_view=clear)

    places = [(person, index) for person, paths in albums.items() for index in range(len(paths))]
    with ThreadPoolExecutor(CORES) as pool:
        yield from pool.map(lambda place: read(*place), places)


def unclear_in(albums: Mapping[str, list[Photo]]) -> set[tuple[str, int]]:
    return {
        (person, place)
        for person, album in albums.items()
        for place, photo in enumerate(album)
        if not photo.clear_view
    }
