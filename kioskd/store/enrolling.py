"""New samples joined to those that a person has: the same at a door, at the desk and over MQTT."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kioskd.access.enrolment import Sample, odd_ones_out, sample_photos
from kioskd.access.people import MAX_SAMPLES
from kioskd.errors import KioskdError
from kioskd.imaging.photos import photos_in
from kioskd.store.people import Faces
from kioskd.store.templates import Templates, as_faces


@dataclass(frozen=True)
class Enrolment:
    """Ready to be stored. `skipped` has a sentence for each photo that could not be used."""

    faces: Faces
    look_alikes: list[str]
    skipped: Sequence[str] = ()

    def sentence(self, person_id: str) -> str:
        count = len(self.faces.crops)
        return f"Enrolled {person_id} with {count} sample{'' if count == 1 else 's'}."

    @property
    def remarks(self) -> list[str]:
        """What whoever enrolled them should be told."""
        remarks = [f"Skipped {sentence}" for sentence in self.skipped]
        if self.look_alikes:
            others = ", ".join(map(repr, self.look_alikes))
            remarks.append(f"Looks like {others}: a duplicate, or a door may confuse them.")
        return remarks


def enrol(
    templates: Templates, person_id: str, photos: Sequence[Path], replace: bool = False
) -> Enrolment:
    """A folder stands for the photos in it. With none at all, the person has only a card."""
    if not photos:
        return join_samples(templates, person_id, [], replace)
    files = [file for path in photos for file in (photos_in(path) if path.is_dir() else [path])]
    if not files:
        raise KioskdError("no_photos", f"There are no photos in {photos[0]}.")
    surplus = []
    if len(files) > MAX_SAMPLES:
        surplus = [f"all but {MAX_SAMPLES} of {len(files)} photos: a person has no more samples."]
        files = [files[step * len(files) // MAX_SAMPLES] for step in range(MAX_SAMPLES)]
    known = None if replace else templates.vectors(person_id)
    sampled = sample_photos(templates.matcher, [(file.name, file) for file in files], known)
    return join_samples(templates, person_id, sampled.samples, replace, surplus + sampled.skipped)


def join_samples(
    templates: Templates,
    person_id: str,
    samples: Sequence[Sample],
    replace: bool,
    skipped: Sequence[str] = (),
) -> Enrolment:
    """A photo given twice counts once, so an import can be run again."""
    kept = [] if replace else templates.samples(person_id)
    if kept and samples:
        new, known = (np.array([sample.vector for sample in each]) for each in (samples, kept))
        if odd_ones_out(templates.matcher, new, known):
            sentence = f"This is not the face of {person_id!r}. To start afresh, replace theirs."
            raise KioskdError("different_people", sentence)
    distinct = {sample.crop: sample for sample in (*kept, *samples)}
    faces = as_faces(templates.matcher, list(distinct.values()))
    return Enrolment(faces, templates.look_alikes(person_id, faces), skipped)
