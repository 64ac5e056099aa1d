"""Stored faces as a Gallery, rebuilt from their crops when the matcher has changed."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from kioskd.access.enrolment import Sample
from kioskd.access.people import faces_digest
from kioskd.arrays import Array
from kioskd.choices import DEFAULT_MATCHER, DEFAULT_RISK
from kioskd.errors import KioskdError
from kioskd.match.crops import embed_crop
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import Matcher, load_matcher
from kioskd.store.database import STORAGE_CODES
from kioskd.store.learned import Learned
from kioskd.store.notes import MATCHING
from kioskd.store.people import Faces, People

log = logging.getLogger(__name__)
LOAD_BATCH = 200  # Bounds the memory that loading takes, and the work that an interruption loses.


def as_faces(matcher: Matcher, samples: Sequence[Sample]) -> Faces:
    vectors = [sample.vector.astype(np.float32).tobytes() for sample in samples]
    return Faces([sample.crop for sample in samples], matcher.model_id, vectors)


def as_array(vectors: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(vectors), np.float32).reshape(len(vectors), -1)


def usable_samples(matcher: Matcher, crops: Sequence[bytes]) -> list[Sample]:
    """A crop that one model took, another may not. Only having no usable one is an error."""
    samples, refusal = [], None
    for crop in crops:
        try:
            samples.append(Sample(crop, embed_crop(matcher, crop)))
        except KioskdError as error:
            refusal = error
    if refusal and not samples:
        raise refusal
    return samples


def faces_from(matcher: Matcher, crops: Sequence[bytes]) -> Faces:
    return as_faces(matcher, usable_samples(matcher, crops))._replace(crops=crops)


def is_template(matcher: Matcher, faces: Faces) -> bool:
    """Whether vectors made elsewhere are sound ones of this matcher's."""
    size = matcher.likeness_signs.astype(np.float32).nbytes
    if faces.model != matcher.model_id or {len(vector) for vector in faces.vectors} != {size}:
        return False
    lengths = np.linalg.norm(as_array(faces.vectors), axis=1)
    return len(lengths) <= len(faces.crops) and bool(np.all(np.abs(lengths - 1) < 0.01))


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
        learned: Learned | None = None,
    ) -> None:
        self._learned = learned
        self._people, self._db, self._on_rebuilt = people, people.db, on_rebuilt
        self._writable = not self._db.value("PRAGMA query_only")
        self._change = 0
        self._loaded: dict[str, tuple[str, int]] = {}  # So that a change of rules loads no faces.
        name, risk = (matcher, risk) if matcher else self._db.read(MATCHING) or (None, risk)
        self.matcher = load_matcher(name or DEFAULT_MATCHER)
        self.gallery = Gallery(self.matcher, risk)
        if matcher and self._writable:
            name = str(Path(matcher).absolute()) if matcher.endswith(".onnx") else matcher
            self._db.write(MATCHING, (name, risk))
        self.refresh()

    def refresh(self) -> None:
        """One indexed look-up when nothing has changed: call it before every frame."""
        changed, latest = self._people.changed_since(self._change)
        stamps = {person_id: (held.faces, held.since) for person_id, held in changed.items()}
        ids = (id_ for id_, stamp in stamps.items() if stamp != self._loaded.get(id_))
        while batch := list(islice(ids, LOAD_BATCH)):
            found = self._vectors_of([person_id for person_id in batch if changed[person_id].faces])
            for person_id in batch:
                if person_id in self.gallery and person_id not in found:
                    self.gallery.remove(person_id)
            self.gallery.update(found)
            self._loaded |= {person_id: stamps[person_id] for person_id in batch}
        if changed and self._learned:
            owners = self._learned.owners()
            for person_id in changed:
                samples = self.learned_samples(person_id) if person_id in owners else []
                self.gallery.set_learned(person_id, [sample.vector for sample in samples])
        self._change = latest

    def learned_samples(self, person_id: str) -> list[Sample]:
        faces = self._learned.of(person_id) if self._learned else Faces()
        if faces.model == self.matcher.model_id:
            return list(map(Sample, faces.crops, as_array(faces.vectors)))
        with suppress(KioskdError):  # What the new matcher cannot use will be learned again.
            return usable_samples(self.matcher, faces.crops)
        return []

    def keep_learned(self, person_id: str, samples: Sequence[Sample]) -> None:
        if self._learned:
            self._learned.replace(person_id, *as_faces(self.matcher, samples))
            self.gallery.set_learned(person_id, [sample.vector for sample in samples])

    def has_face(self, person_id: str) -> bool:
        """Whether one is enrolled, even if the gallery lacks it because no sample is usable."""
        self.refresh()
        return person_id in self._loaded and bool(self._loaded[person_id][0])

    def look_alikes(self, person_id: str, faces: Faces) -> list[str]:
        if not faces.vectors:
            return []
        self.refresh()
        return self.gallery.look_alikes(as_array(faces.vectors), other_than=person_id)

    def samples(self, person_id: str) -> list[Sample]:
        crops, vectors = self._people.crops(person_id), self.vectors(person_id)
        if vectors is None:
            return []
        if len(vectors) != len(crops):
            return usable_samples(self.matcher, crops)
        return [Sample(crop, vector) for crop, vector in zip(crops, vectors, strict=True)]

    def vectors(self, person_id: str) -> Array | None:
        return self._vectors_of([person_id]).get(person_id)

    def _vectors_of(self, ids: Sequence[str]) -> dict[str, Array]:
        found, rebuilt = {}, {}
        for person_id in ids:
            model, vectors = self._people.template(person_id)
            if model != self.matcher.model_id:
                rebuilt[person_id] = self._rebuild(person_id)
                vectors = rebuilt[person_id].vectors
            if vectors:
                found[person_id] = as_array(vectors)
        self._save({person_id: faces for person_id, faces in rebuilt.items() if faces.vectors})
        return found

    def _rebuild(self, person_id: str) -> Faces:
        self._on_rebuilt()
        try:
            return faces_from(self.matcher, self._people.crops(person_id))
        except KioskdError as error:  # One person's damaged crops must not stop the door.
            if error.code in STORAGE_CODES:
                raise
            log.warning("%r must be enrolled again: no sample is usable. %s", person_id, error)
            return Faces()

    def _save(self, rebuilt: dict[str, Faces]) -> None:
        if not (rebuilt and self._writable):
            return
        with self._db.transaction():
            for person_id, faces in rebuilt.items():
                # Or a removal during the rebuild would leave this template behind.
                if self._people.stamp(person_id).faces == faces_digest(faces.crops):
                    self._people.set_template(person_id, faces.model, faces.vectors)
