"""How strict a door is. The desk and the door's own file may both speak, and the stricter wins."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from kioskd.access.people import Name
from kioskd.choices import DEFAULT_RISK, LivenessMode
from kioskd.config import Section

Mode = Literal["face", "atm"]
Risk = Annotated[float, Field(ge=1e-6, le=0.1)]

_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "mode": lambda *modes: max(modes, key=("face", "atm").index),
    "liveness": lambda *modes: max(modes, key=("off", "passive", "challenge").index),
    "risk": min,
    "groups": lambda first, second: tuple(group for group in first if group in second),
    "max_offline_h": min,
    "shadow": max,
}


class DoorRules(Section):
    """None says nothing."""

    mode: Mode | None = None
    liveness: LivenessMode | None = None
    risk: Risk | None = None
    groups: Annotated[tuple[Name, ...], Field(max_length=1000)] | None = Field(
        default=None, description="Admit only their members"
    )
    max_offline_h: float | None = Field(default=None, gt=0)
    shadow: bool | None = None

    @property
    def stated(self) -> dict[str, Any]:
        return {field: value for field, value in self if value is not None}

    def stricter(self, other: "DoorRules") -> "DoorRules":
        own, others = self.stated, other.stated
        both = {field: _STRICTER[field](own[field], others[field]) for field in own.keys() & others}
        return DoorRules(**own | others | both)

    def in_force(self) -> "DoorRules":
        """With the defaults where nothing is said."""
        return DEFAULT_RULES.model_copy(update=self.stated)

    def beyond(self, other: "DoorRules") -> "DoorRules":
        """What these rules add to the others, once those are in force."""
        base = other.in_force()
        return DoorRules(**{k: v for k, v in base.stricter(self) if v != getattr(base, k)})


DEFAULT_RULES = DoorRules(mode="face", liveness="passive", risk=DEFAULT_RISK, shadow=False)
