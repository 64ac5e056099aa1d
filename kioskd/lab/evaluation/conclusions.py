"""What a study means for whoever runs the door, in plain words."""

import math
from collections import Counter
from typing import Literal, NamedTuple

from kioskd.access.quality import weakness
from kioskd.lab.evaluation.comparisons import Share, percent
from kioskd.lab.evaluation.study import Study

USABLE, TOLERABLE = 0.9, 0.7  # Of single photos. A visit offers many, so a door does better.
FEWEST_PEOPLE = 20


class Conclusion(NamedTuple):
    question: str
    word: Literal["Yes", "No", "Partly", "Not proven"]
    why: str


class Struggler(NamedTuple):
    person: str
    accepted: Share
    why: str


class Conclusions(NamedTuple):
    answers: list[Conclusion]
    strugglers: list[Struggler]
    advice: list[str]

    @classmethod
    def of(cls, study: Study) -> "Conclusions":
        evidence = _evidence(study)
        safe, usable = _safety(study, evidence.word == "Yes"), _usability(study)
        strugglers = _strugglers(study)
        return cls(
            [safe, usable, evidence], strugglers, _advice(safe, usable, evidence, strugglers)
        )


def _safety(study: Study, proven: bool) -> Conclusion:
    question, allowed = "Is it safe?", f"The risk allows 1 in {1 / study.risk:,.0f}."
    strangers, mistaken = study.trial.strangers_accepted(), study.trial.own_mistaken()
    counted = f"{strangers.hits:,} of {strangers.total:,} attempts by strangers got in."
    if strangers.rate > study.risk:
        return Conclusion(question, "No", f"{counted} {allowed}")
    if mistaken.rate > study.risk:
        why = f"{mistaken.hits:,} of {mistaken.total:,} attempts were taken for somebody else."
        return Conclusion(question, "No", f"{why} {allowed}")
    for group, rates in study.groups.items():
        if (share := rates["strangers_accepted"]).rate > study.risk:
            return Conclusion(question, "No", f"In {group}, strangers got in: {share}. {allowed}")
    return Conclusion(question, "Yes" if proven else "Not proven", f"{counted} {allowed}")


def _usability(study: Study) -> Conclusion:
    own = study.trial.own_accepted()
    why = f"The right person was let in on {own.hits:,} of {own.total:,} photos ({own.rate:.0%})."
    if own.rate >= USABLE:
        return Conclusion("Is it usable?", "Yes", why)
    return Conclusion("Is it usable?", "Partly" if own.rate >= TOLERABLE else "No", why)


def _evidence(study: Study) -> Conclusion:
    question, tried = "Is that enough evidence?", study.trial.strangers_accepted().total
    needed = math.ceil(3 / study.risk)  # None in so many puts the rate under the risk, 95 in 100.
    had = f"There were {tried:,} attempts by {len(study.albums):,} people as strangers"
    if tried < needed:
        shown = percent(Share(0, tried).upper_bound or 1)
        why = f"{had}, which can only show a rate under {shown}. It takes {needed:,}."
        return Conclusion(question, "No", why)
    if len(study.albums) < FEWEST_PEOPLE:
        return Conclusion(question, "No", f"{had}. It takes {FEWEST_PEOPLE} people or more.")
    return Conclusion(question, "Yes", f"{had}.")


def _strugglers(study: Study) -> list[Struggler]:
    """Those who are often refused, the worst off first."""
    own = [each for each in study.trial.verdicts if each.attempt.own]
    attempts = Counter(each.attempt.person for each in own)
    accepted = Counter(each.as_own for each in own if each.as_own == each.attempt.person)
    shares = {person: Share(accepted[person], total) for person, total in attempts.items()}
    return [
        Struggler(person, share, _why_refused(study, person))
        for person, share in sorted(shares.items(), key=lambda pair: pair[1].rate)
        if share.rate < TOLERABLE
    ]


def _why_refused(study: Study, person: str) -> str:
    enrolled, tried = study.albums[person][: study.enrol], study.albums[person][study.enrol :]
    for photos, which in (enrolled, "enrolment"), (tried, "later"):
        crops = [photo.crop for photo in photos if photo.crop]
        if 2 * len(crops) <= len(photos):
            return f"No face was found in many of the {which} photos."
        if 2 * sum(photo.clear_view for photo in photos) <= len(photos):
            return f"The face is covered or turned away in many of the {which} photos."
        if fault := weakness(crops):
            return f"The {which} photos are {fault}."
    return "The later photos differ from the enrolled ones, in light, pose or looks."


def _advice(
    safe: Conclusion, usable: Conclusion, evidence: Conclusion, strugglers: list[Struggler]
) -> list[str]:
    advice = []
    if safe.word == "No":
        advice += [
            "Look at the closest pairs. If one person is in two folders, join them.",
            "Otherwise lower the risk, or ask for a card or PIN as well as the face.",
        ]
    if usable.word != "Yes":
        advice.append("Enrol at the door's own camera, and add samples in each of its lights.")
    if strugglers:
        advice.append("Add new samples for the people who will struggle, or give them a card.")
    if evidence.word == "No":
        advice.append("Add more people, and photos from other days, and evaluate again.")
    return advice or ["Nothing. Evaluate again if the camera or the light changes."]
