"""Photos and recordings of invented people. The same arguments always give the same pictures."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from kioskd.arrays import Image
from kioskd.lab.simulation.head import Pose
from kioskd.lab.simulation.person import invent_person
from kioskd.lab.simulation.scene import Stance, draw_person, lobby, with_noise

FPS = 15
Act = Literal["blink", "speak", "turn"]
EVERY_ACT: tuple[Act, ...] = ("blink", "speak", "turn")


def photos(number: int, count: int = 5, seed: int = 0) -> list[Image]:
    """Portraits to enrol from, each in a slightly different pose and light."""
    rng = np.random.default_rng([number, seed])
    portraits = []
    for _ in range(count):
        wall = np.full_like(lobby(), rng.integers(150, 220))
        pose = Pose(rng.uniform(-9, 9), rng.uniform(-4, 4))
        stance = Stance(eye_distance_px=rng.uniform(62, 76), roll_deg=rng.uniform(-3, 3))
        portrait = draw_person(wall, invent_person(number), pose, stance)[:, 120:-120]
        portraits.append(
            with_noise(cv2.convertScaleAbs(portrait, alpha=rng.uniform(0.9, 1.1)), rng)
        )
    return portraits


def visit(
    number: int,
    seconds: float = 3,
    fps: float = FPS,
    seed: int = 0,
    acts: Iterable[Act] = EVERY_ACT,
    stance: Stance = Stance(),  # noqa: B008 (immutable)
) -> Iterator[Image]:
    """Someone stands at the door, swaying a little, and does what `acts` says."""
    rng = np.random.default_rng([number, seed])
    phase = rng.uniform(0, 2 * np.pi)
    for time_s in np.arange(round(seconds * fps)) / fps:
        sway = np.sin(1.3 * time_s + phase)
        swayed = Stance(
            stance.between_eyes_px + 5 * sway + 2j * np.sin(2.1 * time_s),
            stance.eye_distance_px * (1 + 0.02 * sway),
            stance.roll_deg + 1.5 * sway,
        )
        pose = _pose(time_s, phase, set(acts))
        yield with_noise(draw_person(lobby(), invent_person(number), pose, swayed), rng)


def empty_doorway(seconds: float = 1, fps: float = FPS) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    return (with_noise(lobby(), rng) for _ in range(round(seconds * fps)))


def save_frames(frames: Iterable[Image], folder: Path) -> list[Path]:
    """Write numbered JPEGs: photos to enrol, or a recording to replay."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for index, frame in enumerate(frames):
        paths.append(folder / f"{index:05}.jpg")
        cv2.imwrite(str(paths[-1]), frame)
    return paths


def _pose(time_s: float, phase: float, acts: set[Act]) -> Pose:
    from_blink_s = abs(time_s % 2 - 0.6)
    return Pose(
        yaw_deg=("turn" in acts) * 11 * np.sin(2.6 * time_s + phase),
        pitch_deg=("turn" in acts) * 3 * np.sin(1.7 * time_s + 2 * phase),
        eyes_shut=("blink" in acts) * float(np.clip(1.4 - from_blink_s / 0.1, 0, 1)),
        mouth_open=("speak" in acts) * max(np.sin(11 * time_s + phase) * np.sin(2 * time_s), 0),
    )
