"""Photos as people really send them."""

import contextlib
import io
import random
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, ImageOps
from PIL import Image as Pillow

from kioskd.access.enrolment import sample_photos
from kioskd.errors import KioskdError
from kioskd.imaging import photos
from kioskd.imaging.photos import albums_in, photos_in, read_photo
from kioskd.lab.simulation import visits
from kioskd.match.matcher import load_matcher

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")

CLEAN = visits.photos(1, count=1)[0]
RGB = Pillow.fromarray(CLEAN[..., ::-1])
GREY = cv2.cvtColor(CLEAN, cv2.COLOR_BGR2GRAY)
SIDEWAYS = RGB.transpose(Pillow.Transpose.ROTATE_90)


def saved(photo, kind, orientation=None, **options):
    if orientation:
        exif = Pillow.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        options["exif"] = exif.tobytes()
    file = io.BytesIO()
    photo.save(file, kind, **options)
    return file.getvalue()


def deep(pixels, suffix):
    return cv2.imencode(suffix, pixels.astype(np.uint16) * 257)[1].tobytes()


def cut_out(mode):
    """The wall is transparent, and hides noise."""
    pixels = np.array(RGB.convert("RGBA"))
    pixels[:, :40] = np.random.default_rng(0).integers(256, size=(len(pixels), 40, 4))
    pixels[:, :40, 3] = 0
    return Pillow.fromarray(pixels).convert(mode)


VARIANTS = {
    **{kind: lambda kind=kind: saved(RGB, kind) for kind in photos.FORMATS},
    **{
        f"{kind} on its side": lambda kind=kind: saved(SIDEWAYS, kind, orientation=6)
        for kind in ("JPEG", "PNG", "HEIF", "WEBP", "AVIF", "TIFF")
    },
    "progressive": lambda: saved(RGB, "JPEG", progressive=True),
    "with a depth map": lambda: saved(RGB, "MPO", save_all=True, append_images=[SIDEWAYS]),
    "broken EXIF in a JPEG": lambda: saved(RGB, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f"),
    "broken EXIF in a PNG": lambda: saved(RGB, "PNG", exif=b"Exif\0\0rubbish here"),
    "CMYK JPEG": lambda: saved(RGB.convert("CMYK"), "JPEG"),
    "CMYK TIFF": lambda: saved(RGB.convert("CMYK"), "TIFF"),
    "grey": lambda: saved(RGB.convert("L"), "JPEG"),
    "16-bit PNG": lambda: deep(CLEAN, ".png"),
    "16-bit TIFF": lambda: deep(CLEAN, ".tiff"),
    "16-bit grey PNG": lambda: deep(GREY, ".png"),
    "16-bit grey TIFF": lambda: deep(GREY, ".tiff"),
    "16-bit PGM": lambda: deep(GREY, ".pgm"),
    "12 bits in 16": lambda: cv2.imencode(".png", GREY.astype(np.uint16) * 16)[1].tobytes(),
    "transparent PNG": lambda: saved(cut_out("RGBA"), "PNG"),
    "transparent grey": lambda: saved(cut_out("LA"), "PNG"),
    "transparent WebP": lambda: saved(cut_out("RGBA"), "WEBP"),
    "transparent palette": lambda: saved(cut_out("RGBA").quantize(), "PNG"),
}


@pytest.fixture(scope="module")
def vector_of():
    matcher = load_matcher()
    return lambda photo: sample_photos(matcher, [("photo", photo)]).samples[0].vector


@pytest.fixture(scope="module")
def clean_vector(vector_of):
    return vector_of(saved(RGB, "PNG"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_enrols_like_the_clean_photo_whatever_its_name(
    variant, vector_of, clean_vector, tmp_path
):
    path = tmp_path / "photo.jpg"
    path.write_bytes(VARIANTS[variant]())
    image = read_photo(path)
    assert image.shape == CLEAN.shape
    if "grey" not in variant and "PGM" not in variant and "12 bits" not in variant:
        assert cv2.absdiff(image, CLEAN)[:, 40:].mean() < 8
    assert vector_of(path) @ clean_vector > 0.7


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_upright(orientation):
    content = saved(RGB, "PNG", orientation, compress_level=0)
    upright = ImageOps.exif_transpose(Pillow.open(io.BytesIO(content)))
    assert np.array_equal(read_photo(content)[..., ::-1], upright)


def test_what_is_transparent_turns_white():
    assert (read_photo(VARIANTS["transparent PNG"]())[:, :40] == 255).all()


def test_48_megapixels_enrol_like_the_clean_photo_and_are_sent_as_a_small_crop(clean_vector):
    huge = Pillow.fromarray(cv2.resize(np.asarray(SIDEWAYS), (7680, 6400)))
    (sample,) = sample_photos(load_matcher(), [("", saved(huge, "JPEG", orientation=6))]).samples
    assert len(sample.crop) < 50_000
    assert b"Exif" not in sample.crop
    assert sample.vector @ clean_vector > 0.9


def test_litter_is_passed_over_and_photos_are_counted_in_order(tmp_path):
    for name in ("10.jpg", "2.HEIC", "scan", ".DS_Store", "._2.HEIC", "Thumbs.db", "desktop.ini"):
        (tmp_path / name).touch()
    for name in ("ada", "__MACOSX", "@eaDir", ".Trashes"):
        (tmp_path / name).mkdir()
    assert [path.name for path in photos_in(tmp_path)] == ["2.HEIC", "10.jpg", "scan"]
    assert albums_in(tmp_path) == [tmp_path / "ada"]


@pytest.mark.parametrize(
    ("content", "why"),
    [(b"", "empty"), (b"%PDF-1.7", "not a picture"), (saved(RGB, "JPEG")[:5000], "truncated")],
    ids=["empty", "pdf", "half"],
)
def test_a_bad_file_is_refused_by_name(content, why, tmp_path):
    (tmp_path / "ada.jpg").write_bytes(content)
    with pytest.raises(KioskdError, match=rf"ada\.jpg.*{why}"):
        read_photo(tmp_path / "ada.jpg")


@pytest.mark.parametrize("kind", photos.FORMATS)
def test_damage_gives_a_picture_or_a_refusal(kind):
    rng, whole = random.Random(0), saved(RGB.resize((64, 64)), kind, orientation=6)
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[rng.randrange(400)] = rng.randrange(256)
        with contextlib.suppress(KioskdError):
            image = read_photo(bytes(damaged), 64, max_pixels=100_000)
            assert (image.dtype, image.shape[2]) == (np.uint8, 3)


def png_claiming(width, height):
    """A valid header, and rows enough to make the decoder start."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = zlib.compress(bytes(1 + 3 * width))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows)


UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from kioskd.errors import KioskdError
from kioskd.imaging.photos import WORKING_SIDE_PX, read_photo

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 150_000_000,) * 2)
for name in sys.argv[1:]:
    try:
        print(read_photo(Path(name), WORKING_SIDE_PX).shape)
    except KioskdError as error:
        print(error)
"""


def test_limits_are_named_and_hold_with_150_mb_to_spare(tmp_path):
    (tmp_path / "bomb.png").write_bytes(png_claiming(60_000, 60_000))
    (tmp_path / "large.png").write_bytes(png_claiming(10_000, 10_000))
    with (tmp_path / "film.jpg").open("wb") as film:
        film.truncate(4 * 10**9)
    Pillow.new("L", (16_320, 12_240)).save(tmp_path / "phone.jpg")
    names = ["bomb.png", "film.jpg", "large.png", "phone.jpg"]
    output = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, *names], cwd=tmp_path)
    assert output.decode().splitlines() == [
        "bomb.png cannot be read: it has 3,600 megapixels; the limit is 120.",
        "film.jpg cannot be read: it has 4,000 MB; the limit is 300.",
        "large.png cannot be read: out of memory.",
        "(1200, 1600, 3)",
    ]
