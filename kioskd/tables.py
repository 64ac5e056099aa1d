"""Model files: plain arrays in a versioned .npz, checked before any kernel indexes them."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kioskd.arrays import Array
from kioskd.errors import KioskdError

SHIPPED_MODELS = Path(__file__).parent / "models"
FORMAT_VERSION = 1


def save_tables(path: Path, arrays: Mapping[str, object]) -> None:
    np.savez_compressed(path, format_version=FORMAT_VERSION, **arrays)  # type: ignore[arg-type]


class Tables:
    """The arrays of one model file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lengths: dict[str, int] = {}
        try:
            content = path.read_bytes()
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                self._arrays = dict(archive)
        # Damage surfaces as errors of zipfile, zlib, tokenize and numpy, with no common base.
        except Exception as error:
            raise self._damaged(str(error)) from error
        self.digest = hashlib.sha256(content).hexdigest()[:12]
        self.require(self.integer("format_version") == FORMAT_VERSION, "unknown format version")

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def array(self, name: str, dtype: str, *shape: int | str) -> Array:
        """A length given as a word may be anything, but is the same wherever that word is used."""
        self.require(name in self, f"{name} is missing")
        array = self._arrays[name]
        expected = tuple(
            self._lengths.setdefault(length, found) if isinstance(length, str) else length
            for length, found in zip(shape, array.shape, strict=False)
        )
        self.require(
            array.dtype == dtype and array.ndim == len(shape) and array.shape == expected,
            f"{name} is {array.dtype} {array.shape}, not {dtype} {shape}",
        )
        self.require(array.size and np.isfinite(array).all(), f"{name} is empty or not finite")
        return array

    def integer(self, name: str) -> int:
        return int(self.array(name, "int64"))

    def number(self, name: str) -> float:
        return float(self.array(name, "float64"))

    def require(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise self._damaged(otherwise)

    def _damaged(self, why: str) -> KioskdError:
        return KioskdError("bad_model", f"The model {self._path} is unusable: {why}. Reinstall it.")
