"""Commands about one person at this door."""

from collections.abc import Callable, Sequence
from functools import partial

from kioskd.access.credentials import Digests, card_digests, digest_secrets
from kioskd.access.enrolment import Sample, sample_photos
from kioskd.daemon.remote.dispatcher import AtTheDoor, Done, Slow, Step
from kioskd.mqtt.commands import PEOPLE_PAGE, Capture, Enroll, Export, List, Remove, Update
from kioskd.mqtt.envelope import Signed
from kioskd.mqtt.messages import Captured, Enrolled, Exported, Listed, Removed
from kioskd.mqtt.records import SentPerson
from kioskd.store.audit import Change
from kioskd.store.changes import PersonChange
from kioskd.store.enrolling import join_samples
from kioskd.store.people import Faces
from kioskd.store.state import Store
from kioskd.store.templates import Templates


class PeopleCommands:
    def __init__(
        self, store: Store, templates: Templates, enrol_from_camera: Callable[..., None]
    ) -> None:
        self._store, self._templates, self._enrol_from_camera = store, templates, enrol_from_camera

    def enroll(self, command: Enroll, signed: Signed) -> Step:
        return self._with_digests(command, partial(self._gather_samples, command, signed))

    def update(self, command: Update, signed: Signed) -> Step:
        def finish(digests: Digests) -> Done:
            self._put(command, signed, digests, None)
            return Done(f"Updated {command.person}.")

        return self._with_digests(command, finish)

    def remove(self, command: Remove, signed: Signed) -> Done:
        present = self._store.people.stamp(command.person).present
        self._store.remove(command.person, signed.signer, command.version, actor=signed.actor)
        fate = "was removed" if present else "was not enrolled here"
        return Done(f"{command.person} {fate}.", Removed(removed=present))

    def list(self, command: List, _signed: Signed) -> Done:
        page = self._store.people.summaries(command.after, PEOPLE_PAGE)
        more = page[-1]["id"] if len(page) == PEOPLE_PAGE else None
        return Done(f"{len(page)} people.", Listed.model_validate({"people": page, "next": more}))

    def export(self, command: Export, signed: Signed) -> Done:
        person = self._store.people.require(command.person)
        self._store.audit.record(Change("exported", signed.signer, person.id, signed.actor))
        exported = Exported(person=SentPerson.of(person), crops=self._store.people.crops(person.id))
        return Done(f"The record of {person.id}.", exported)

    def capture(self, _command: Capture, signed: Signed) -> Step:
        def finish(samples: Sequence[Sample]) -> Done:
            self._store.audit.record(Change("captured", signed.signer, actor=signed.actor))
            captured = Captured(crops=[sample.crop for sample in samples])
            return Done(f"Captured {len(samples)} samples.", captured)

        return AtTheDoor(self._enrol_from_camera, finish)

    def _with_digests(self, command: Update, then: Callable[[Digests], Step]) -> Step:
        self._store.people.version_for(command.person, command.version)
        if not command.secrets():
            return then({})
        return Slow(partial(digest_secrets, command.secrets(), self._store.credentials.salt), then)

    def _gather_samples(self, command: Enroll, signed: Signed, digests: Digests) -> Step:
        finish = partial(self._finish_enrolment, command, signed, digests)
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
        signed: Signed,
        digests: Digests,
        samples: Sequence[Sample],
        skipped: Sequence[str] = (),
    ) -> Done:
        enrolment = join_samples(self._templates, command.person, samples, command.replace, skipped)
        self._put(command, signed, digests, enrolment.faces)
        count = len(enrolment.faces.crops)
        result = Enrolled(samples=count, skipped=[*skipped], look_alikes=enrolment.look_alikes)
        return Done(" ".join([enrolment.sentence(command.person), *enrolment.remarks]), result)

    def _put(self, command: Update, signed: Signed, digests: Digests, faces: Faces | None) -> None:
        fields = command.details() | digests
        change = PersonChange(
            command.person,
            fields,
            card_spellings=card_digests(command.card) if command.card else (),
            faces=faces,
            version=command.version,
        )
        self._store.change(change, signed.signer, signed.actor)
