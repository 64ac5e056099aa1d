"""Faces in video, for less work: a still scene is skipped, and known faces are followed."""

import cv2

from kioskd.arrays import Grey, Image
from kioskd.detect.face import Face
from kioskd.detect.finder import FaceFinder

SEARCH_EVERY_S = 0.19  # While faces are followed. Someone new is seen within this and a frame.
SEARCH_STILL_EVERY_S = 2.0  # In case a change was too faint to notice.
CELLS_PER_FACE = 4
CHANGED_LEVELS = 5


class Watcher:
    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self._faces: list[Face] = []
        self._searched_s = -float("inf")
        self._searched_scene: Grey | None = None

    def faces(self, image: Image, now_s: float) -> list[Face]:
        since_search_s = abs(now_s - self._searched_s)
        if self._faces and since_search_s < SEARCH_EVERY_S:
            followed = self._finder.follow(image, self._faces)
            if len(followed) == len(self._faces):
                self._faces = followed
                return followed
        scene = self._thumbnail(image)
        if self._faces or since_search_s >= SEARCH_STILL_EVERY_S or self._has_changed(scene):
            self._faces = self._finder.find(image)
            self._searched_s, self._searched_scene = now_s, scene
        return self._faces

    def _has_changed(self, scene: Grey) -> bool:
        """Since the last search, not the last frame, so that a slow approach adds up."""
        before = self._searched_scene
        if before is None or before.shape != scene.shape:
            return True
        return cv2.norm(scene, before, cv2.NORM_INF) > CHANGED_LEVELS

    def _thumbnail(self, image: Image) -> Grey:
        """Each cell averages 16 scattered pixels: enough to quieten noise, and nearly free."""
        cell_px = self._finder.min_face_px / CELLS_PER_FACE
        height, width = (max(round(side / cell_px), 1) for side in image.shape[:2])
        sparse = cv2.resize(image, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(sparse, cv2.COLOR_BGR2GRAY)
        return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
