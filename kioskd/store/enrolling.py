"""New samples joined to those that a person has: the same at a door, at the desk and over MQTT."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kioskd.access.enrolment import DoubtfulFacesError, Sample, odd_ones_out, sample_photos
from kioskd.access.people import MAX_SAMPLES
from kioskd.access.quality import weakness
from kioskd.errors import KioskdError
from kioskd.imaging.photos import photos_in
from kioskd.store.people import Faces
from kioskd.store.templates import Templates, as_faces


@dataclasses.dataclass(frozen=True)
class Enrolment:
    """Ready to be stored. `skipped` has a sentence for each photo that could not be used."""

    faces: Faces
    look_alikes: list[str]
    skipped: Sequence[str] = ()
    doubtful: Sequence[Sample] = ()  # Set aside. Someone who is shown both may confirm them.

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
        if fault := weakness(self.faces.crops):
            remarks.append(f"Weak enrolment: every sample is {fault}. Add one taken at a door.")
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
    joined = join_samples(templates, person_id, sampled.samples, replace, surplus + sampled.skipped)
    return dataclasses.replace(joined, doubtful=sampled.doubtful)


def join_samples(
    templates: Templates,
    person_id: str,
    samples: Sequence[Sample],
    replace: bool,
    skipped: Sequence[str] = (),
    confirmed: bool = False,
) -> Enrolment:
    """A photo given twice counts once, so an import can be run again.

    `confirmed` says that someone was shown these samples beside the person's, and vouched for them.
    """
    kept = [] if replace else templates.samples(person_id)
    held = {sample.crop for sample in kept}
    new, doubtful = [sample for sample in samples if sample.crop not in held], []
    if kept and new and not confirmed:
        vectors, known = (np.array([sample.vector for sample in each]) for each in (new, kept))
        odd = odd_ones_out(templates.matcher, vectors, known)
        if len(odd) == len(samples):
            sentence = f"This is not the face of {person_id!r}. To start afresh, replace theirs."
            raise DoubtfulFacesError(sentence, new)
        doubtful = [new[index] for index in odd]
        new = [sample for index, sample in enumerate(new) if index not in odd]
    if doubtful:
        skipped = [*skipped, f"{len(doubtful)} of {len(samples)}: They may not be {person_id!r}."]
    distinct = {sample.crop: sample for sample in (*kept, *new)}
    faces = as_faces(templates.matcher, list(distinct.values()))
    return Enrolment(faces, templates.look_alikes(person_id, faces), skipped, doubtful)
