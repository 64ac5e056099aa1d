"""Files that hold faces or keys: private, and either whole or not there at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kioskd.errors import KioskdError


@contextmanager
def new_private_file(path: Path) -> Iterator[BinaryIO]:
    """It has no name until it is complete, so a kill or a full disk leaves nothing behind."""
    if os.path.lexists(path):
        raise KioskdError("file_exists", f"{path} already exists. Choose another name.")
    try:
        descriptor, named = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o600), False
    except (AttributeError, OSError):  # Only Linux's own file systems can; a memory stick cannot.
        descriptor, named = os.open(path, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600), True
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if not named:  # With a directory given, Python calls linkat, which can follow the link.
                os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
    except BaseException:
        if named:
            path.unlink()
        raise


def replace_text(path: Path, text: str) -> None:
    """Readers see the old text or the new, and never a part."""
    draft = path.with_suffix(f".{os.getpid()}.new")
    draft.write_text(text)
    draft.replace(path)
