"""Commands about one person at this door."""

from collections.abc import Callable, Sequence
from functools import partial

from kioskd.access.credentials import Digests, digest_secrets
from kioskd.access.enrolment import Sample, sample_photos
from kioskd.access.people import new_person
from kioskd.daemon.remote.outcomes import AtTheDoor, Done, Outcome, Slow
from kioskd.mqtt.commands import PEOPLE_PAGE, Capture, Enroll, Export, List, Remove, Update
from kioskd.mqtt.messages import Captured, Exported
from kioskd.store.audit import Change
from kioskd.store.enrolling import join_samples
from kioskd.store.people import Faces
from kioskd.store.state import Store
from kioskd.store.templates import Templates


class PeopleCommands:
    def __init__(
        self, store: Store, templates: Templates, enrol_from_camera: Callable[..., None]
    ) -> None:
        self._store, self._templates, self._enrol_from_camera = store, templates, enrol_from_camera

    def enroll(self, command: Enroll, by: str) -> Outcome:
        return self._with_digests(command, partial(self._gather_samples, command, by))

    def update(self, command: Update, by: str) -> Outcome:
        def finish(digests: Digests) -> Done:
            self._store.people.require(command.person)
            self._put(command, by, digests, None)
            return Done(f"Updated {command.person}.")

        return self._with_digests(command, finish)

    def remove(self, command: Remove, by: str) -> Done:
        present = self._store.people.holding(command.person).present
        self._store.remove(command.person, by, command.version)
        fate = "was removed" if present else "was not enrolled here"
        return Done(f"{command.person} {fate}.", {"removed": present})

    def list(self, command: List, _by: str) -> Done:
        page = self._store.people.summaries(command.after, PEOPLE_PAGE)
        more = page[-1]["id"] if len(page) == PEOPLE_PAGE else None
        return Done(f"{len(page)} people.", {"people": page, "next": more})

    def export(self, command: Export, by: str) -> Done:
        person = self._store.people.require(command.person)
        self._store.audit.record(Change("exported", by, person.id))
        exported = Exported(person=person, crops=self._store.people.crops(person.id))
        return Done(f"The record of {person.id}.", exported.model_dump(mode="json"))

    def capture(self, _command: Capture, by: str) -> Outcome:
        def finish(samples: Sequence[Sample]) -> Done:
            self._store.audit.record(Change("captured", by))
            captured = Captured(crops=[sample.crop for sample in samples])
            return Done(f"Captured {len(samples)} samples.", captured.model_dump(mode="json"))

        return AtTheDoor(self._enrol_from_camera, finish)

    def _with_digests(self, command: Update, then: Callable[[Digests], Outcome]) -> Outcome:
        self._store.people.check_newer(command.person, command.version)
        if not command.secrets():
            return then({})
        return Slow(partial(digest_secrets, command.secrets(), self._store.holders.salt), then)

    def _gather_samples(self, command: Enroll, by: str, digests: Digests) -> Outcome:
        finish = partial(self._finish_enrolment, command, by, digests)
        if command.camera:
            return AtTheDoor(self._enrol_from_camera, finish)
        if not command.photos:
            return finish([])
        known = None if command.replace else self._templates.vectors(command.person)
        photos = [(f"photo {number}", photo) for number, photo in enumerate(command.photos, 1)]
        work = partial(sample_photos, self._templates.matcher, photos, known)
        return Slow(work, lambda sampled: finish(sampled.samples, sampled.skipped))

    def _finish_enrolment(
        self,
        command: Enroll,
        by: str,
        digests: Digests,
        samples: Sequence[Sample],
        skipped: Sequence[str] = (),
    ) -> Done:
        enrolment = join_samples(self._templates, command.person, samples, command.replace, skipped)
        self._put(command, by, digests, enrolment.faces)
        count = len(enrolment.faces.crops)
        result = {"samples": count, "skipped": skipped, "look_alikes": enrolment.look_alikes}
        return Done(" ".join([enrolment.sentence(command.person), *enrolment.remarks]), result)

    def _put(self, command: Update, by: str, digests: Digests, faces: Faces | None) -> None:
        person = self._store.people.get(command.person) or new_person(command.person)
        person = person.changed(**command.details(), **digests)
        self._store.holders.refuse_shared(person)
        self._store.put(person, faces, by, command.version)
