"""Who last went in or out of each zone. Doors keep it for anti-passback, desks for muster."""

from typing import Annotated, NamedTuple

from pydantic import Field

from kioskd.access.people import Name
from kioskd.access.routine import WHOLE_SITE, Zone
from kioskd.store.database import Database

# Someone who left by the exit button must still get in the next morning.
PASSBACK_S = 12 * 3600
_NEXT = "(SELECT coalesce(max(change), 0) + 1 FROM passages)"
_COLUMNS = "person, zone, inside, time_s, door"


class Passage(NamedTuple):
    person: Name
    zone: Zone
    inside: bool
    time_s: float
    door: Annotated[str, Field(max_length=64)] = ""


class Passages:
    """The later passage stands, in whatever order they are heard of."""

    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def last_change(self) -> int:
        return self._db.value(f"SELECT {_NEXT} - 1")

    def note(self, passage: Passage) -> None:
        zones = {passage.zone}
        if passage.zone == WHOLE_SITE and not passage.inside:
            zones |= {each.zone for each in self.of(passage.person)}
        elif any(
            each.zone == WHOLE_SITE and not each.inside and each.time_s > passage.time_s
            for each in self.of(passage.person)
        ):
            return
        for zone in zones:
            self._db.run(
                f"""INSERT INTO passages VALUES (?1, ?2, ?3, ?4, ?5, {_NEXT}) ON CONFLICT DO UPDATE
                SET inside = ?3, time_s = ?4, door = ?5, change = excluded.change
                WHERE time_s < ?4""",
                *passage._replace(zone=zone),
            )

    def of(self, person_id: str) -> list[Passage]:
        return self._where("person = ?", person_id)

    def inside(self) -> list[Passage]:
        return self._where("inside")

    def zones(self) -> list[str]:
        return sorted(
            {WHOLE_SITE, *(z for (z,) in self._db.run("SELECT DISTINCT zone FROM passages"))}
        )

    def news(self, after_change: int, now_s: float) -> list[Passage]:
        """Those that can still decide a passback."""
        return self._where("change > ? AND time_s > ?", after_change, now_s - PASSBACK_S)

    def is_inside(self, person_id: str, zone: str, now_s: float) -> bool:
        return any(
            each.zone == zone and each.inside and abs(now_s - each.time_s) < PASSBACK_S
            for each in self.of(person_id)
        )

    def forget(self, person_id: str) -> None:
        self._db.run("DELETE FROM passages WHERE person = ?", person_id)

    def _where(self, condition: str, *values: object) -> list[Passage]:
        rows = self._db.run(f"SELECT {_COLUMNS} FROM passages WHERE {condition}", *values)
        return [Passage(who, zone, bool(inside), *rest) for who, zone, inside, *rest in rows]
