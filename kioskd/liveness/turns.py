"""Head turns on demand, which a recording cannot know in advance.

Each round: face the camera, wait a random time, turn the way that the prompt says. A turn that
comes too early, too late or the wrong way fails the whole challenge.
"""

from random import Random

from kioskd.liveness.cue import Evidence, Sighting

ROUNDS, ROUNDS_WHEN_WARY = 3, 5  # Each round at least halves a recording's chance.
WAIT_S = (0.5, 1.3)  # so that no rhythm fits
ANSWER_S = (0.15, 2.5)  # nobody reacts faster
# In Face.turn's units. A turn is measured from where the face rested.
FACING, BACK_AT_REST, TURNED = 0.15, 0.07, 0.13
# The camera faces the visitor, so their left is the picture's right.
DIRECTIONS = {"turn_left": 1, "turn_right": -1}


class TurnChallenge:
    def __init__(self, rng: Random, wary: bool = False) -> None:
        count = ROUNDS_WHEN_WARY if wary else ROUNDS
        self._rounds = [(rng.uniform(*WAIT_S), rng.choice([*DIRECTIONS])) for _ in range(count)]
        self._rest: float | None = None
        self._prompt_at_s: float | None = None
        self.prompt: str | None = "look_at_camera"
        self.failed = False

    @property
    def passed(self) -> bool:
        return not self._rounds

    def observe(self, sighting: Sighting) -> Evidence:
        self.follow(sighting.face.turn, sighting.at_s)
        return Evidence.AGAINST if self.failed else Evidence.FOR if self.passed else Evidence.NONE

    def follow(self, turn: float, now_s: float) -> None:
        if self.passed or self.failed:
            return
        if self._rest is None:
            self._rest = turn if abs(turn) < FACING else None
            return
        wait_s, direction = self._rounds[0]
        turn -= self._rest
        if self._prompt_at_s is None:
            self._prompt_at_s = now_s + wait_s if abs(turn) < BACK_AT_REST else None
            return
        since_prompt_s = now_s - self._prompt_at_s
        if since_prompt_s > ANSWER_S[1]:
            self.failed, self.prompt = True, None
        elif abs(turn) > TURNED:
            self.failed = since_prompt_s < ANSWER_S[0] or turn * DIRECTIONS[direction] < 0
            self._rounds = self._rounds if self.failed else self._rounds[1:]
            self._prompt_at_s, self.prompt = (
                None,
                None if self.failed or self.passed else "look_at_camera",
            )
        elif since_prompt_s >= 0:
            self.prompt = direction
