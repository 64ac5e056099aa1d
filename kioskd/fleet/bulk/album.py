"""Which photos in a folder, or in a ZIP file, are whose."""

import unicodedata
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import IO, TYPE_CHECKING, Generic, TypeVar
from zipfile import BadZipFile, ZipFile, ZipInfo

from kioskd.access.people import MAX_SAMPLES, MAX_TYPED_CHARS
from kioskd.errors import KioskdError
from kioskd.imaging.photos import NOT_ALBUMS, NOT_PHOTOS, photos_in

if TYPE_CHECKING:
    from kioskd.store.enrolling import Enrolment
    from kioskd.store.templates import Templates

MAX_ZIPPED_BYTES = 300_000_000  # One person's photos, unpacked
UTF_8_NAMES = 0x800  # A ZIP member's flag
Photo = TypeVar("Photo")


class AnyAlbum(ABC, Generic[Photo]):
    """Names are only looked up, never joined to a path, so no cell reaches outside the album."""

    def photos_of(self, person_id: str, photo_cell: str) -> list[Photo]:
        """Those in the file or sub-folder that the cell names, or else that the id does."""
        return self._named(fold(PureWindowsPath(photo_cell).name or person_id))  # Either slash

    @abstractmethod
    def enrol(self, templates: "Templates", person_id: str, photos: Sequence[Photo]) -> "Enrolment":
        pass

    @abstractmethod
    def _named(self, name: str) -> list[Photo]:
        pass


class Album(AnyAlbum[Path]):
    def __init__(self, folder: Path) -> None:
        self._entries: dict[str, list[Path]] = defaultdict(list)
        for photo in photos_in(folder):
            for name in {photo.name, photo.stem}:
                self._entries[fold(name)].append(photo)
        for entry in folder.iterdir():
            if entry.is_dir():
                self._entries[fold(entry.name)].append(entry)

    def enrol(self, templates: "Templates", person_id: str, photos: Sequence[Path]) -> "Enrolment":
        from kioskd.store.enrolling import enrol

        return enrol(templates, person_id, photos)

    def _named(self, name: str) -> list[Path]:
        entries = self._entries.get(name, [])
        return [
            photo for each in entries for photo in (photos_in(each) if each.is_dir() else [each])
        ]


class ZipAlbum(AnyAlbum[ZipInfo]):
    """Read in place, so no photo is ever in a file with a name."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._entries: dict[str, list[ZipInfo]] = defaultdict(list)
        try:
            self._archive = ZipFile(file) if file else None
        except (BadZipFile, ValueError, NotImplementedError) as error:
            raise KioskdError("bad_photos", "The photos must come in a sound ZIP file.") from error
        members = self._archive.infolist() if self._archive else []
        photos = [(each, _path_of(each).parts) for each in members if _is_photo(each)]
        self.count = len(photos)
        # A folder that was zipped whole holds either one file or one folder for each person.
        tops = {parts[0] for _, parts in photos}
        wrapped = len(tops) == 1 and all(parts[1:] for _, parts in photos)
        for member, parts in photos:
            name, *deeper = parts[1:] if wrapped else parts
            if not deeper[1:]:
                for each in {name} if deeper else {name, PureWindowsPath(name).stem}:
                    self._entries[fold(each)].append(member)

    def enrol(
        self, templates: "Templates", person_id: str, photos: Sequence[ZipInfo]
    ) -> "Enrolment":
        from kioskd.access.enrolment import sample_photos
        from kioskd.store.enrolling import join_samples

        chosen = photos[:MAX_SAMPLES]
        if sum(member.file_size for member in chosen) > MAX_ZIPPED_BYTES:
            sentence = f"One person's photos may come to {MAX_ZIPPED_BYTES // 10**6} MB."
            raise KioskdError("bad_photo", sentence)
        sampled = sample_photos(templates.matcher, list(map(self._read, chosen)))
        surplus = [f"all but {MAX_SAMPLES} photos."] if photos[MAX_SAMPLES:] else []
        return join_samples(templates, person_id, sampled.samples, False, surplus + sampled.skipped)

    def _named(self, name: str) -> list[ZipInfo]:
        return self._entries.get(name, [])

    def _read(self, member: ZipInfo) -> tuple[str, bytes]:
        assert self._archive
        name = _path_of(member).name
        try:
            with self._archive.open(member) as file:
                return name, file.read(member.file_size)
        except (BadZipFile, RuntimeError, EOFError, OSError, zlib.error) as error:
            sentence = f"{name} cannot be unpacked: it is damaged, or under a password."
            raise KioskdError("bad_photo", sentence) from error


def fold(name: str) -> str:
    """Windows ignores case in file names, and a Mac spells é in two parts."""
    return unicodedata.normalize("NFC", name[:MAX_TYPED_CHARS]).casefold()


def _path_of(member: ZipInfo) -> PureWindowsPath:
    """A Mac writes names in UTF-8 without saying so."""
    try:
        said = member.flag_bits & UTF_8_NAMES
        return PureWindowsPath(
            member.filename if said else member.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return PureWindowsPath(member.filename)


def _is_photo(member: ZipInfo) -> bool:
    path = _path_of(member)
    hidden = any(part.startswith(".") or part in NOT_ALBUMS for part in path.parts)
    return bool(path.name) and not (member.is_dir() or hidden or path.suffix.lower() in NOT_PHOTOS)
