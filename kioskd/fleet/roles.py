"""What each role may do, and at which doors."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto

from kioskd.errors import KioskdError
from kioskd.fleet.site_rules import SiteRules


class Right(StrEnum):
    LOOK = auto()  # at people, doors and groups
    ENROL = auto()  # people and visitors
    UNLOCK = auto()
    GUARD = auto()  # alarms and lockdown
    READ_LOG = auto()
    MANAGE = auto()


class Role(StrEnum):
    ADMINISTRATOR = auto()
    RECEPTION = auto()
    SECURITY = auto()
    AUDITOR = auto()


RIGHTS = {
    Role.ADMINISTRATOR: frozenset(Right),
    Role.RECEPTION: frozenset({Right.LOOK, Right.ENROL, Right.UNLOCK}),
    Role.SECURITY: frozenset({Right.LOOK, Right.GUARD, Right.READ_LOG}),
    Role.AUDITOR: frozenset({Right.LOOK, Right.READ_LOG}),
}


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    doors: tuple[str, ...] | None = None  # None is every door. Only reception has fewer.
    has_password: bool = False
    has_totp: bool = False

    def may(self, right: str) -> bool:
        return right in RIGHTS[self.role]

    def require(self, right: Right) -> None:
        if not self.may(right):
            raise not_allowed(f"Your role, {self.role}, cannot do that. Ask an administrator.")

    def has_door(self, door: str) -> bool:
        return self.doors is None or door in self.doors

    def require_door(self, door: str) -> None:
        if not self.has_door(door):
            raise not_allowed(f"{door[:64]} is not one of your doors.")

    def has_groups(self, site: SiteRules, names: Iterable[str]) -> bool:
        """Whether they open none but this account's doors, now and when doors are added."""
        if self.doors is None:
            return True
        groups = (site.all_groups[name] for name in names if name in site.all_groups)
        return all(group.doors is not None and {*group.doors} <= {*self.doors} for group in groups)


def not_allowed(sentence: str) -> KioskdError:
    return KioskdError("not_allowed", sentence)
