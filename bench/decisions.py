"""One line an attempt: whether a face is found, and who the door takes it for.

bench/aarch64.sh compares this output between processors.
"""

from bench.matching import trial_at

if __name__ == "__main__":
    for site in "orl", "nuaa":
        for verdict in trial_at(site).verdicts:
            attempt = verdict.attempt
            found = attempt.vector is not None
            print(site, attempt.person, attempt.photo, found, verdict.as_own, verdict.as_stranger)
