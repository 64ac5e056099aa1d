"""Photos as people send them: any common format, either way up, and sometimes far too large."""

import io
import math
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, UnidentifiedImageError
from PIL import Image as Pillow

from kioskd.arrays import Image
from kioskd.errors import KioskdError

MAX_PHOTO_BYTES = 300_000_000  # 48 megapixels as an uncompressed 16-bit TIFF
MAX_PHOTO_PIXELS = 120_000_000
MAX_JPEG_PIXELS_FACTOR = 2  # A JPEG decodes at a fraction of its size, and phones reach 200.
WORKING_SIDE_PX = 1600  # Ample for a portrait, and quick to search.
STRIP_PX = 128
FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
NOT_PHOTOS = {".aae", ".csv", ".db", ".ini", ".json", ".md", ".mov", ".mp4", ".txt", ".xmp"}
NOT_ALBUMS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
TO_UPRIGHT = {  # by EXIF orientation
    2: Pillow.Transpose.FLIP_LEFT_RIGHT,
    3: Pillow.Transpose.ROTATE_180,
    4: Pillow.Transpose.FLIP_TOP_BOTTOM,
    5: Pillow.Transpose.TRANSPOSE,
    6: Pillow.Transpose.ROTATE_270,
    7: Pillow.Transpose.TRANSVERSE,
    8: Pillow.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False)
Pillow.MAX_IMAGE_PIXELS = None  # Checked below, where the message can name the limit.
warnings.filterwarnings("ignore", module=r"PIL\.")  # Odd metadata does not spoil a picture.


def read_photo(
    source: Path | bytes, longest_side_px: int | None = None, max_pixels: int = MAX_PHOTO_PIXELS
) -> Image:
    """The photo, upright and in BGR, whatever its name says it is."""
    with _opened(source) as photo:
        shrink = max(max(photo.size) / longest_side_px, 1) if longest_side_px else 1
        return _as_bgr(_upright_rgb(photo, shrink, max_pixels))


def read_reduced(path: Path, longest_side_px: int) -> tuple[Image, int]:
    """The photo shrunk by a whole factor, which is the quickest way, and that factor."""
    with _opened(path) as photo:
        shrink = math.ceil(max(photo.size) / longest_side_px)
        return _as_bgr(_upright_rgb(photo, shrink, MAX_PHOTO_PIXELS)), shrink


def photos_in(folder: Path) -> list[Path]:
    """The folder's files in counting order, without what cameras and file managers leave there."""
    return [p for p in _listed(folder) if p.is_file() and p.suffix.lower() not in NOT_PHOTOS]


def albums_in(folder: Path) -> list[Path]:
    """Likewise its sub-folders, each of which holds one person's photos."""
    albums = [path for path in _listed(folder) if path.is_dir() and path.name not in NOT_ALBUMS]
    if not albums:
        raise KioskdError("no_photos", f"{folder} must hold one folder of photos for each person.")
    return albums


def _listed(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


@contextmanager
def _opened(source: Path | bytes) -> Iterator[Pillow.Image]:
    """Only the header is read so far. Whatever goes wrong while it is open names the photo."""
    name = "The photo" if isinstance(source, bytes) else str(source)
    try:
        size = len(source) if isinstance(source, bytes) else source.stat().st_size
        _refuse_over(size, MAX_PHOTO_BYTES, "MB")
        if not size:
            raise ValueError("it is empty")
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with Pillow.open(file, formats=FORMATS) as photo:
            yield photo
    except UnidentifiedImageError as error:
        sentence = f"{name} is not a picture in a known format ({', '.join(FORMATS)})."
        raise KioskdError("bad_photo", sentence) from error
    # Damage surfaces as errors of a dozen decoders, with no common base.
    except Exception as error:
        why = getattr(error, "strerror", None) or str(error).strip() or "out of memory"
        raise KioskdError("bad_photo", f"{name} cannot be read: {why.rstrip('.')}.") from error


def _refuse_over(amount: int, limit: int, millions: str) -> None:
    if amount > limit:
        raise ValueError(f"it has {amount / 1e6:,.4g} {millions}; the limit is {limit / 1e6:.4g}")


def _upright_rgb(photo: Pillow.Image, shrink: float, max_pixels: int) -> Pillow.Image:
    """It is shrunk as early as can be, so that only one copy is ever full size."""
    if photo.format in ("JPEG", "MPO") and shrink >= 2:
        max_pixels *= MAX_JPEG_PIXELS_FACTOR
    _refuse_over(photo.width * photo.height, max_pixels, "megapixels")
    longest_side_px = round(max(photo.size) / shrink)
    photo.draft(None, (int(photo.width / shrink) or 1, int(photo.height / shrink) or 1))
    photo.load()  # A TIFF turns itself as it loads, and a PNG's EXIF may follow its pixels.
    turn = _turn_to_upright(photo)
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey. Cameras fill 10 to 16 bits.
        levels = np.asarray(photo)
        spare_bits = max(int(levels.max()).bit_length() - 8, 0)
        photo = Pillow.fromarray((levels >> spare_bits).astype(np.uint8))
    if photo.has_transparency_data:
        clear = photo if photo.mode == "RGBA" else photo.convert("RGBA")
        photo = Pillow.new("RGB", clear.size, "white")
        photo.paste(clear, mask=clear)
    elif photo.mode not in ("RGB", "L", "CMYK"):
        photo = photo.convert("RGB")
    if (scale := longest_side_px / max(photo.size)) < 1:
        size = round(photo.width * scale) or 1, round(photo.height * scale) or 1
        photo = photo.resize(size, reducing_gap=1)
    photo = photo if turn is None else photo.transpose(turn)
    return photo if photo.mode == "RGB" else photo.convert("RGB")


def _turn_to_upright(photo: Pillow.Image) -> Pillow.Transpose | None:
    try:
        return TO_UPRIGHT.get(photo.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # Editors do leave broken EXIF behind.
        return None


def _as_bgr(photo: Pillow.Image) -> Image:
    """In strips, since Pillow makes two more copies of whatever it hands to numpy."""
    bgr = np.empty((photo.height, photo.width, 3), np.uint8)
    for top in range(0, photo.height, STRIP_PX):
        strip = photo.crop((0, top, photo.width, min(top + STRIP_PX, photo.height)))
        cv2.cvtColor(np.asarray(strip), cv2.COLOR_RGB2BGR, dst=bgr[top : top + STRIP_PX])
    return bgr
