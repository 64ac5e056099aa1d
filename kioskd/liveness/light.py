"""The screen shows a random run of colours, and the face must reflect them as skin with depth does.

What a place gains from the screen, as a share of the light that it had, tells three things apart:
- Skin gains in proportion to its own brightness, and less where the cheeks turn away.
- Flat paper gains in proportion too, but equally everywhere.
- A display makes its own light. Its glass adds the same amount to bright and dark alike.
Only colour is measured, not brightness, so that swaying and automatic exposure drop out.
The thresholds come from this reasoning and a simulation of it, not from recordings.
"""

from random import Random

import numpy as np

from kioskd.arrays import Array
from kioskd.liveness.cue import Evidence, Sighting
from kioskd.liveness.patch import X, Y, averaged_down, blurred, cut_upright
from kioskd.liveness.verdict import Colour

# Far apart in hue, and none of them red: saturated red is the most likely to provoke a seizure.
COLOURS: tuple[Colour, ...] = ((40, 255, 40), (60, 110, 255), (255, 110, 255), (255, 225, 40))
STEPS = 6  # 972 runs
STEP_S = 0.4  # A flash is a change and back, so there are 1.25 a second, where 3 is the limit.
LAGS_S = np.arange(0.01, 0.42, 0.04)  # through the page, the display and the camera
MIN_FRAMES = 8  # A camera of five frames a second gives eleven.
GAMMA = 2.2
MIN_CORRELATION = 0.9  # Other runs than the one shown seldom reach it.
MIN_GAIN = 0.03  # Below this, daylight has drowned the screen.
MIN_RELIEF = 0.1  # A cheek at 45° gains about 0.3 less, in logarithms; paper under 0.03 less.
# How a feature's gain goes with its brightness: 0 on a surface that reflects, and -1 on a display.
REFLECTS, GLOWS = -0.5, -0.7

ON_SKIN = (X / 0.9) ** 2 + ((Y - 0.5) / 0.95) ** 4 < 1
BELOW_EYES = (Y > 0.3) & (Y < 1.2)
MIDDLE = BELOW_EYES & (abs(X) < 0.45)
CHEEKS = [BELOW_EYES & (abs(side * X - 0.8) < 0.12) for side in (-1, 1)]


class LightChallenge:
    def __init__(self, rng: Random) -> None:
        self._run = [rng.choice(COLOURS)]
        while len(self._run) < STEPS:
            self._run.append(rng.choice([each for each in COLOURS if each != self._run[-1]]))
        self._began_s: float | None = None
        self._asked: list[tuple[float, Colour]] = []  # A colour can change only with a frame.
        self._times_s: list[float] = []
        self._faces: list[Array] = []
        self._evidence = Evidence.NONE
        self.colour: Colour | None = None
        self.is_over = False

    def observe(self, sighting: Sighting) -> Evidence:
        if self.is_over:
            return self._evidence
        self._began_s = sighting.at_s if self._began_s is None else self._began_s
        since_s = sighting.at_s - self._began_s
        if since_s > LAGS_S[-1]:
            self._times_s.append(since_s)
            face = averaged_down(cut_upright(sighting.image, sighting.face)[0])
            self._faces.append(GAMMA * np.log(face + 4))
        self.colour = self._run[min(int(since_s / STEP_S), STEPS - 1)]
        self._asked.append((since_s, self.colour))
        if since_s >= STEPS * STEP_S + LAGS_S[-1] / 2:
            self._evidence, self.colour, self.is_over = self._judge(), None, True
            self._faces = []
        return self._evidence

    def _judge(self) -> Evidence:
        if len(self._faces) < MIN_FRAMES:
            return Evidence.NONE
        logs = np.array(self._faces)
        hues = _swings(logs)
        seen = hues[:, ON_SKIN].mean(axis=1)
        shown = max(map(self._shown, LAGS_S), key=lambda each: _correlation(each, seen))
        gains = np.einsum("tyxc,tc->yx", hues, shown) / (shown**2).sum()
        gain = gains[ON_SKIN].mean()
        if _correlation(shown, seen) < MIN_CORRELATION or gain < MIN_GAIN:
            return Evidence.NONE
        features, their_gains = _features(logs.mean(axis=(0, 3))), _features(gains / gain)
        slope = features @ their_gains / (features @ features)
        if slope < GLOWS:
            return Evidence.AGAINST
        middle, *cheeks = (np.log(max(np.median(gains[zone]), 1e-3)) for zone in (MIDDLE, *CHEEKS))
        has_depth = middle - np.mean(cheeks) > MIN_RELIEF
        return Evidence.FOR if slope > REFLECTS and has_depth else Evidence.NONE

    def _shown(self, lag_s: float) -> Array:
        asked_s, colours = map(np.array, zip(*self._asked, strict=True))
        latest = np.searchsorted(asked_s, np.array(self._times_s) - lag_s) - 1
        return _swings((colours[latest.clip(0), ::-1] / 255) ** GAMMA)


def _swings(colours: Array) -> Array:
    """Each colour's departure from grey, and from its own mean over time."""
    hues = colours - colours.mean(axis=-1, keepdims=True)
    return hues - hues.mean(axis=0)


def _correlation(one: Array, other: Array) -> float:
    return float((one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _features(picture: Array) -> Array:
    """Brows, eyes and lips, without the broad shading that the room's light gives."""
    picture = picture.astype(np.float32)
    return (blurred(picture, 1) - blurred(picture, 4))[ON_SKIN]
