"""Photos as people send them: any common format, either way up, and sometimes far too large."""

import io
import re
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps

from kioskd.arrays import Image
from kioskd.errors import KioskdError

MAX_PHOTO_BYTES = 100_000_000
MAX_PHOTO_PIXELS = 120_000_000
WORKING_SIDE_PX = 1600  # Ample for a portrait, and quick to search.
FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
NOT_PHOTOS = {".aae", ".csv", ".db", ".ini", ".json", ".md", ".mov", ".mp4", ".txt", ".xmp"}

pillow_heif.register_heif_opener(thumbnails=False)
Pillow.MAX_IMAGE_PIXELS = None  # Checked below, where the message can name the limit.


def read_photo(
    source: Path | bytes, longest_side_px: int | None = None, max_pixels: int = MAX_PHOTO_PIXELS
) -> Image:
    """The photo, upright and in BGR, whatever its name says it is."""
    return np.ascontiguousarray(np.asarray(_decode(source, longest_side_px, max_pixels))[..., ::-1])


def shrink_photo(source: Path | bytes) -> bytes:
    """A JPEG small enough to send to a door, without the original's metadata."""
    jpeg = io.BytesIO()
    _decode(source, WORKING_SIDE_PX, MAX_PHOTO_PIXELS).save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()


def photos_in(folder: Path) -> list[Path]:
    """The folder's files in counting order, without what cameras and file managers leave there."""
    files = (
        path
        for path in folder.iterdir()
        if path.is_file()
        and not path.name.startswith(".")
        and path.suffix.lower() not in NOT_PHOTOS
    )
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def _decode(source: Path | bytes, longest_side_px: int | None, max_pixels: int) -> Pillow.Image:
    name = "The photo" if isinstance(source, bytes) else str(source)
    try:
        size = len(source) if isinstance(source, bytes) else source.stat().st_size
        _refuse_over(size, MAX_PHOTO_BYTES, "MB", name)
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with Pillow.open(file, formats=FORMATS) as photo:
            _refuse_over(photo.width * photo.height, max_pixels, "megapixels", name)
            return _upright_rgb(photo, longest_side_px or max(photo.size))
    except Pillow.UnidentifiedImageError as error:
        sentence = f"{name} is not a picture in a known format ({', '.join(FORMATS)})."
        raise KioskdError("bad_photo", sentence) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, MemoryError) as error:
        why = getattr(error, "strerror", None) or str(error).strip() or "out of memory"
        raise KioskdError("bad_photo", f"{name} cannot be read: {why}.") from error


def _refuse_over(amount: int, limit: int, millions: str, name: str) -> None:
    if amount > limit:
        sentence = f"{name} has {amount / 1e6:.4g} {millions}; the limit is {limit / 1e6:.4g}."
        raise KioskdError("bad_photo", sentence)


def _upright_rgb(photo: Pillow.Image, longest_side_px: int) -> Pillow.Image:
    shrink = min(longest_side_px / max(photo.size), 1)
    # A JPEG decodes straight to a half, a quarter or an eighth of its size.
    photo.draft(None, (round(photo.width * shrink) or 1, round(photo.height * shrink) or 1))
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    mode = "RGBA" if photo.has_transparency_data else "RGB"
    photo = photo if photo.mode == mode else photo.convert(mode)
    photo.thumbnail((longest_side_px, longest_side_px))
    if mode == "RGBA":
        photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "white"), photo)
    return photo.convert("RGB")
