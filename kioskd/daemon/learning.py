"""Keeps a sample of any light or look that a live person's enrolment lacks."""

from collections.abc import Sequence

from kioskd.access.events import Decision, Factor
from kioskd.access.learning import learn
from kioskd.arrays import Image
from kioskd.daemon.pipeline import Pipeline
from kioskd.store.templates import Templates


def learn_from(
    decisions: Sequence[Decision], image: Image, pipeline: Pipeline, templates: Templates
) -> None:
    """Call it once the lock has been released, with the frame that the decisions came from."""
    face = pipeline.gatekeeper.visitor
    if not face or pipeline.liveness.mode == "off":  # A photo must not become a sample.
        return
    # By person: whether a card or a PIN makes up for some of the face.
    teachers = {
        decision.person: bool({Factor.CARD, Factor.PIN} & set(decision.method.factors))
        for decision in decisions
        if decision.granted and decision.person and Factor.FACE in decision.method.factors
    }
    # A near miss teaches only with both: a look-alike may have found a card.
    if (person := pipeline.gatekeeper.vouched_for) and person in templates.gallery:
        teachers[person] = True
    matcher, gallery = templates.matcher, templates.gallery
    for person, vouched in teachers.items():
        known = templates.learned_samples(person)
        if samples := learn(matcher, gallery, person, known, image, face, vouched):
            templates.keep_learned(person, samples)
