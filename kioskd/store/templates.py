"""Stored faces as a Gallery, rebuilt from their crops when the matcher has changed."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from kioskd.access.enrolment import Sample
from kioskd.arrays import Array
from kioskd.choices import DEFAULT_MATCHER, DEFAULT_RISK
from kioskd.errors import KioskdError
from kioskd.match.crops import embed_crop
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import Matcher, load_matcher
from kioskd.store.people import Faces, People

log = logging.getLogger(__name__)
LOAD_BATCH = 2000  # Bounds the memory that loading takes.


def as_faces(matcher: Matcher, samples: Sequence[Sample]) -> Faces:
    vectors = np.array([sample.vector for sample in samples], np.float32)
    return Faces([sample.crop for sample in samples], matcher.model_id, vectors.tobytes())


def samples_of(matcher: Matcher, crops: Sequence[bytes]) -> list[Sample]:
    return [Sample(crop, embed_crop(matcher, crop)) for crop in crops]


def as_vectors(blob: bytes, samples: int) -> Array:
    return np.frombuffer(blob, np.float32).reshape(samples, -1)


class Templates:
    """Keeps `gallery` equal to the database, whichever process writes to that.

    The daemon names its matcher and risk; they are kept, so that local commands use the same.
    """

    def __init__(
        self,
        people: People,
        matcher: str | None = None,
        risk: float = DEFAULT_RISK,
        on_rebuilt: Callable[[], None] = lambda: None,
    ) -> None:
        self._people, self._db, self._on_rebuilt = people, people.db, on_rebuilt
        self._writable = not self._db.value("PRAGMA query_only")
        self._change = 0
        name, risk = (matcher, risk) if matcher else self._db.note("matching", (None, risk))
        self.matcher = load_matcher(name or DEFAULT_MATCHER)
        self.gallery = Gallery(self.matcher, risk)
        if matcher and self._writable:
            name = str(Path(matcher).absolute()) if matcher.endswith(".onnx") else matcher
            self._db.set_note("matching", [name, risk])
        self.refresh()

    def refresh(self) -> None:
        """One indexed look-up when nothing has changed: call it before every frame."""
        changed, latest = self._people.changed_since(self._change)
        batch: dict[str, Array] = {}
        for person_id, held in changed.items():
            vectors = self.vectors(person_id) if held.faces else None
            if vectors is not None:
                batch[person_id] = vectors
            elif person_id in self.gallery:
                self.gallery.remove(person_id)
            if len(batch) == LOAD_BATCH:
                self.gallery.update(batch)
                batch = {}
        if batch:
            self.gallery.update(batch)
        self._change = latest

    def look_alikes(self, person_id: str, faces: Faces) -> list[str]:
        if not faces.crops:
            return []
        self.refresh()
        vectors = as_vectors(faces.vectors, len(faces.crops))
        return self.gallery.look_alikes(vectors, other_than=person_id)

    def samples(self, person_id: str) -> list[Sample]:
        crops, vectors = self._people.crops(person_id), self.vectors(person_id)
        if vectors is None or len(vectors) != len(crops):
            return samples_of(self.matcher, crops)
        return [Sample(crop, vector) for crop, vector in zip(crops, vectors, strict=True)]

    def vectors(self, person_id: str) -> Array | None:
        sql = "SELECT vectors, samples FROM templates WHERE person = ? AND model = ?"
        if rows := self._db.run(sql, person_id, self.matcher.model_id):
            return as_vectors(*rows[0])
        if not self._writable or not self._people.holding(person_id).faces:
            return self._rebuild(person_id)
        with self._db.transaction():  # Or a removal in between would leave this template behind.
            vectors = self._rebuild(person_id)
            if vectors is not None:
                model = self.matcher.model_id
                self._people.set_template(person_id, model, len(vectors), vectors.tobytes())
        return vectors

    def _rebuild(self, person_id: str) -> Array | None:
        """One damaged crop must not keep the door from starting."""
        vectors = []
        for crop in self._people.crops(person_id):
            try:
                vectors.append(embed_crop(self.matcher, crop))
            except KioskdError as error:
                log.warning("A stored sample of %r is unusable: %s", person_id, error)
        self._on_rebuilt()
        return np.array(vectors, np.float32) if vectors else None
