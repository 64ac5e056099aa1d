"""What each part adds to the shipped matcher."""

import numpy as np

from bench.common import print_table
from bench.matching import SITES, albums_of, matcher_named, two_light_splits
from kioskd.lab.evaluation.comparisons import Share
from kioskd.lab.evaluation.protocol import split_albums
from kioskd.match.channels import LEARNED
from kioskd.match.eigenspace import CONDITIONS
from kioskd.match.gallery import template_of

# Which of the conditions, the Roberts channels and the learned one count, and whether crowding.
STEPS = {
    "Roberts channels alone": ((0, 1, 0), False),
    "The learned channel alone": ((0, 0, 1), False),
    "Both": ((0, 1, 1), False),
    "+ shared conditions count against": ((1, 1, 1), False),
    "+ scores less their crowding": ((1, 1, 1), True),
}


def compared(split, parts, crowded):
    matcher = matcher_named("Eigenfaces")
    counted = np.repeat(
        parts, [CONDITIONS, len(matcher.likeness_signs) - CONDITIONS - LEARNED, LEARNED]
    )
    templates = np.array([template_of(samples) for samples in split.enrolled.values()])
    probes = np.array([attempt.vector for attempt in split.seen])
    crowding = matcher.crowding(probes)[:, None] + matcher.crowding(templates)
    scores = probes * counted * matcher.likeness_signs @ templates.T - crowded * crowding / 2
    return split.comparisons(list(split.enrolled), scores)


def main():
    sites = {site: [split_albums(albums_of(site), n)] for site, n in SITES.items()}
    sites["two lights"] = two_light_splits("Eigenfaces")
    rows = []
    for head, step in STEPS.items():
        trials = [[compared(split, *step) for split in splits] for splits in sites.values()]
        one = max(each.threshold() for site in trials for each in site)
        shares = [
            sum((Share(int((each.own > one).sum()), each.own_attempts) for each in site), Share())
            for site in trials
        ]
        rows.append([head, *(f"{share.rate:.1%}" for share in shares)])
    print_table(
        "Own accepted at the one threshold that gives every site 1 in 10,000", ["", *sites], rows
    )
