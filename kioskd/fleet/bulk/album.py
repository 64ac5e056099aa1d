"""Which photos in a folder are whose."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from kioskd.access.people import MAX_TYPED_CHARS
from kioskd.imaging.photos import photos_in


class Album:
    """Names are only looked up, never joined to a path, so no cell reaches outside the folder."""

    def __init__(self, folder: Path) -> None:
        self._entries: dict[str, list[Path]] = defaultdict(list)
        for photo in photos_in(folder):
            for name in {photo.name, photo.stem}:
                self._entries[fold(name)].append(photo)
        for entry in folder.iterdir():
            if entry.is_dir():
                self._entries[fold(entry.name)].append(entry)

    def photos_of(self, person_id: str, photo_cell: str) -> list[Path]:
        """Those in the file or sub-folder that the cell names, or else that the id does."""
        name = PureWindowsPath(photo_cell).name or person_id  # It splits at either slash.
        entries = self._entries.get(fold(name), [])
        return [
            photo for each in entries for photo in (photos_in(each) if each.is_dir() else [each])
        ]


def fold(name: str) -> str:
    """Windows ignores case in file names, and a Mac spells é in two parts."""
    return unicodedata.normalize("NFC", name[:MAX_TYPED_CHARS]).casefold()
