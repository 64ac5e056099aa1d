"""Where a frame shows a known view, allowing for what a camera does by itself.

Automatic exposure and white balance multiply each colour by one number over the whole frame, and
then clip. A screen or a print also bends the tones, shades its corners, blurs, and shifts things.
Changes of brightness are natural logarithms of stored levels.
"""

import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.small_frame import SmallFrame, in_any_colour

PEDESTAL_LEVELS = 10  # keeps the ratio of two near-blacks finite
BLACK_LEVEL, WHITE_LEVEL = 12, 245  # Beyond these a cell has lost what it showed.
MIN_CELLS = 20  # for a median to be the gain
A_STOP = 0.315
MIN_TELLING = 0.15  # of the frame
MAX_EXPOSURE = 0.8  # 2.5 stops: metering on a backlit face, or a lamp that a sensor switches on
MAX_TINT = 0.2  # A bright coat moves a grey-world balance by up to half as much.
# What a cell may differ by once the gain is taken out. A camera's tone curve is not a pure power,
# so a larger gain leaves more. `python -m bench.margins` shows the room on either side.
TONE, COLOUR, SLACK_PER_GAIN = 0.035, 0.025, 0.08
SAME_TEXTURE = 0.6  # a correlation: a shift of about two pixels
SHARPNESS_RATIO = 1.8  # A lens that refocuses on the visitor softens the doorway by less.
ENOUGH_TEXTURE = 0.05  # of the cells, for their being in place to prove the place
IN_PLACE = 0.75  # of the texture. Screens that show this very doorway reach a third of that.
CLEARLY = 1.5  # times the faintest texture, so that a cell on the threshold contradicts nothing


class SceneComparison:
    """Masks of cells. The gain is fitted on the cells `where` the known view should show."""

    def __init__(self, now: SmallFrame, known: SmallFrame, where: Array) -> None:
        self._driven = now.driven_stops - known.driven_stops
        seen, expected = now.colours + PEDESTAL_LEVELS, known.colours + PEDESTAL_LEVELS
        changes = np.log(seen / expected)
        gains = _common_gains(changes, where, _in_range(now.colours) & _in_range(known.colours))
        self.exposure = float(gains.mean())
        self.tint = float(np.ptp(gains))

        ceiling = np.log((255 + PEDESTAL_LEVELS) / expected)
        left = changes - np.minimum(gains, ceiling)
        # What was burnt out may have been any brighter.
        left = np.where(known.colours > WHITE_LEVEL, np.minimum(left, 0), left)
        blue, green, red = np.moveaxis(left, 2, 0)
        tone, colour = abs(blue + green + red) / 3, np.maximum(abs(blue - green), abs(red - green))
        slack = SLACK_PER_GAIN * float(abs(gains).max())

        expected_roughness = known.roughness * np.exp(self.exposure)
        lost = _is_lost(now.colours) | _is_lost(known.colours)
        burnt = in_any_colour(np.maximum(now.colours, known.colours) > WHITE_LEVEL)
        faintest = CLEARLY * max(
            now.faintest_texture, known.faintest_texture * np.exp(self.exposure)
        )
        alike = now.likeness(known) > SAME_TEXTURE
        sharpness = abs(np.log(now.roughness / expected_roughness))

        self.textured = (expected_roughness > faintest) & ~lost
        self.same_texture = self.textured & alike
        self.missing = self.textured & ~alike
        self.intruding = (now.roughness > faintest) & ~self.textured & ~alike & ~lost
        self.same_light = (tone < TONE + slack) & (colour < COLOUR + slack)
        self.telling = ~(lost & self.same_light)
        blurred = self.textured & ~burnt & (sharpness > np.log(SHARPNESS_RATIO))
        self.showing = self.same_light & ~(self.missing | self.intruding | blurred | lost)
        self.lost = lost
        self._in_place = share(self.same_texture, self.textured & where)
        # A sliver cannot speak for the whole doorway.
        telling = max(float((where & self.telling).sum()), MIN_TELLING * where.size)
        self.shown = float((where & self.showing).sum()) / telling

    @property
    def is_cameras_doing(self) -> bool:
        """Whether the gain is no more than an arrival causes."""
        # What the door asked for takes some frames to arrive, so any part of it may have.
        least, most = sorted((0, self._driven * A_STOP))
        return least - MAX_EXPOSURE < self.exposure < most + MAX_EXPOSURE and self.tint < MAX_TINT

    @property
    def is_bare(self) -> bool:
        return bool(self.textured.mean() < ENOUGH_TEXTURE)

    @property
    def is_in_place(self) -> bool:
        """Its texture is where it was, to the pixel, which a screen held up does not manage."""
        return not self.is_bare and self._in_place >= IN_PLACE

    @property
    def is_other_colour(self) -> bool:
        return self.tint > 3 * MAX_TINT


def share(chosen: Array, zone: Array) -> float:
    """NaN, which fails every comparison, of an empty zone."""
    area = np.count_nonzero(zone)
    return np.count_nonzero(chosen & zone) / area if area else np.nan


def _in_range(colours: Array) -> Array:
    return (colours > BLACK_LEVEL) & (colours < WHITE_LEVEL)


def _is_lost(colours: Array) -> Array:
    """Green carries most of the brightness, and so of the texture."""
    return ~_in_range(colours[..., 1])


def _common_gains(changes: Array, where: Array, in_range: Array) -> Array:
    """A colour that is clipped nearly everywhere takes the others' gain."""
    samples = [changes[..., colour][where & in_range[..., colour]] for colour in range(3)]
    gains = [float(np.median(each)) if len(each) >= MIN_CELLS else None for each in samples]
    usual = np.mean([gain for gain in gains if gain is not None] or [0])
    return np.array([usual if gain is None else gain for gain in gains], np.float32)
