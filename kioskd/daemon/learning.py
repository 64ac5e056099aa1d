"""After a live grant, keeps a sample of any light or look that the person's enrolment lacks."""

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
    for decision in decisions:
        person, factors = decision.person, decision.method.factors
        if decision.granted and person and Factor.FACE in factors:
            vouched = Factor.CARD in factors or Factor.PIN in factors
            known = templates.learned_samples(person)
            if samples := learn(
                templates.matcher, templates.gallery, person, known, image, face, vouched
            ):
                templates.keep_learned(person, samples)
