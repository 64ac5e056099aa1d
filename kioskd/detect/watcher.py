"""Faces in video, for less work: a still scene is skipped, and known faces are followed."""

import math

import cv2

from kioskd.arrays import Grey, Image
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder

SEARCH_EVERY_S = 0.19  # Someone new is seen within this and a frame.
SEARCH_STILL_EVERY_S = 2.0  # In case a change was too faint to notice.
LOOK_AGAIN_FOR_S = 2.0  # For a face that was lost, in every frame.
GLANCE_EVERY_S = 0.12
CELLS_PER_FACE = 4
# A cell has changed if it differs by more than the camera's noise explains.
MIN_CHANGE_LEVELS, MAX_CHANGE_LEVELS, NOISE_PEAK_TO_MEAN = 3, 20, 6


class Watcher:
    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self._faces: list[Face] = []
        self._searched_s = self._glanced_s = self._face_seen_s = -math.inf
        self._searched_scene: Grey | None = None

    def faces(self, image: Image, now_s: float) -> list[Face] | None:
        """None for a frame that was not worth searching: the doorway is still empty."""
        search_is_due = now_s - self._searched_s >= SEARCH_EVERY_S
        if self._faces and not search_is_due:
            followed = self._finder.follow(image, self._faces)
            if len(followed) == len(self._faces):
                self._faces, self._face_seen_s = followed, now_s
                return followed
        expected = self._faces or now_s - self._face_seen_s < LOOK_AGAIN_FOR_S
        if not expected and not (search_is_due and self._may_have_changed(image, now_s)):
            return None
        self._faces, self._searched_s = self._finder.find(image), now_s
        if self._faces:
            self._face_seen_s = now_s
        else:
            self._searched_scene = self._thumbnail(image)
        return self._faces

    def _may_have_changed(self, image: Image, now_s: float) -> bool:
        """Since the last search, not the last frame, so that a slow approach adds up."""
        if now_s - self._glanced_s < GLANCE_EVERY_S:
            return False
        self._glanced_s, before = now_s, self._searched_scene
        if before is None or now_s - self._searched_s >= SEARCH_STILL_EVERY_S:
            return True
        scene = self._thumbnail(image)
        if scene.shape != before.shape:
            return True
        noise = NOISE_PEAK_TO_MEAN * cv2.norm(scene, before, cv2.NORM_L1) / scene.size
        change = cv2.norm(scene, before, cv2.NORM_INF)
        return change > min(MIN_CHANGE_LEVELS + noise, MAX_CHANGE_LEVELS)

    def _thumbnail(self, image: Image) -> Grey:
        """Each cell averages 16 scattered pixels: enough to quieten noise, and nearly free."""
        cell_px = self._finder.min_face_px / CELLS_PER_FACE
        height, width = (max(round(side / cell_px), 1) for side in image.shape[:2])
        sparse = cv2.resize(image, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(sparse, cv2.COLOR_BGR2GRAY)
        return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
