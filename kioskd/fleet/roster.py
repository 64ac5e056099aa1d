"""The site's people and rules, kept at the desk. Each write goes with its row in the trail."""

import json
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from kioskd.access.door_rules import DoorRules
from kioskd.access.limits import STRICTER, narrowed_fields
from kioskd.access.people import next_version
from kioskd.errors import KioskdError
from kioskd.fleet.alarms import SiteAlarms
from kioskd.fleet.door_memory import DoorMemories, Recovery
from kioskd.fleet.entry import ENROLLED, ByHand, Entry
from kioskd.fleet.history import ORIGIN, stamped
from kioskd.fleet.known_names import KnownNames
from kioskd.fleet.log import Log
from kioskd.fleet.memos import Secrets
from kioskd.fleet.schema import MIGRATIONS, first_rules, first_secrets
from kioskd.fleet.settings import load_fleet_settings
from kioskd.fleet.site_rules import NO_ROUTINE, SiteRules
from kioskd.fleet.trail import Differences, Trail, differences
from kioskd.store.clock import Clock
from kioskd.store.credentials import Credentials
from kioskd.store.database import Database
from kioskd.store.notes import Note
from kioskd.store.passages import Passages
from kioskd.store.people import NEXT_CHANGE, People

ROSTER_NAME = "roster.db"
RESTORED_MARK = "restored"  # A file, from `restore` until the roster is next opened.
KEPT_DIGESTS = 32  # One that has been forgotten costs only a question to a door.

SITE = Note("site", SiteRules, SiteRules())
SEEN_SITES = Note[tuple[str, ...]]("seen_sites", tuple[str, ...], ())
SECRETS = Note("secrets", Secrets, Secrets())
RECOVERY = Note[Recovery | None]("recovery", Recovery | None, None)
_MEMBERS = """SELECT people.id FROM people, json_each(record, '$.groups')
    WHERE record IS NOT NULL AND value = ?"""


class Roster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.settings = folder, load_fleet_settings(folder)
        self.db = Database(_sound_path(folder), MIGRATIONS)
        self.clock = Clock(self.db)
        self.people = People(self.db)
        self.credentials = Credentials(self.people)
        self.trail = Trail(self.db)
        self.alarms = SiteAlarms(self.db, self.trail)
        self.passages = Passages(self.db)
        self.names = KnownNames(self.db, self.settings.keep_names_days)
        self.log = Log(self.db, self.alarms, self.passages)
        self.memories = DoorMemories(self.db)
        if not self.site.keys:
            self._begin()
        if (folder / RESTORED_MARK).exists():
            self.db.write(RECOVERY, Recovery())
            (folder / RESTORED_MARK).unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @property
    def site(self) -> SiteRules:
        return self.db.read(SITE)

    @property
    def secrets(self) -> Secrets:
        return self.db.read(SECRETS)

    @property
    def recovery(self) -> Recovery | None:
        return self.db.read(RECOVERY)

    def doors(self) -> list[str]:
        return sorted(self.site.doors)

    def rules_at(self, door: str) -> DoorRules:
        """In force: the stricter of the desk's, and those that its own file last had."""
        set_here = self.site.rules.get(door, DoorRules())
        return set_here.stricter(self.memories.of(door).own_rules).in_force()

    def members(self, group: str) -> list[str]:
        return [person_id for (person_id,) in self.db.run(_MEMBERS, group)]

    def entry(self, person_id: str) -> Entry:
        sql = "SELECT entry, record, faces FROM people WHERE id = ?"
        for text, record, faces in self.db.run(sql, person_id):
            fields = self.db.decoded(text) | {
                "faces": faces,
                "person": record and json.loads(record),
            }
            return Entry.model_validate(fields)
        return Entry()

    def save_entry(
        self,
        person_id: str,
        before: Entry,
        after: Entry,
        actor: str,
        more: Differences | None = None,
    ) -> None:
        """Call it in the transaction that has just written their row in `people`."""
        old, new = before.person, after.person
        narrowed = (
            bool(old and (not new or narrowed_fields(old, new))) or after.closed > before.closed
        )
        self._write_entry(person_id, after.changed(closed=after.closed or narrowed))
        if narrowed:
            self.mark_narrowed([person_id])
        changes = {ENROLLED: (bool(old), bool(new))} if not (old and new) else {}
        if new:
            self.names.erase(person_id)
            hidden = {"id", "enrolled_at"}
            changes |= differences(
                *({k: v for k, v in each or () if k not in hidden} for each in (old, new))
            )
        else:
            self.names.keep(person_id, old.name if old else None, time.time())
            self.trail.forget_details(person_id)
            self.memories.forget_limits(person_id)
        self.trail.record(actor, "person", person_id, changes | (more or {}))

    def note_seen(self, person_id: str, digest: str) -> None:
        seen = (self.db.value("SELECT seen FROM people WHERE id = ?", person_id) or "").split()
        if digest not in seen:
            sql = f"UPDATE people SET seen = ?, change = {NEXT_CHANGE} WHERE id = ?"
            self.db.run(sql, " ".join([*seen, digest][-KEPT_DIGESTS:]), person_id)

    def mark_narrowed(self, ids: Iterable[str]) -> None:
        """A door that cannot be sent their new record must at least lose the old one."""
        self.db.run(
            f"""UPDATE people SET version = max(version + 1, ?1),
            narrowed_at = max(version + 1, ?1), change = {NEXT_CHANGE}
            WHERE id IN (SELECT value FROM json_each(?2))""",
            int(time.time() * 1000),
            json.dumps(list(ids)),
        )

    def change_site(self, actor: str, fields: Mapping[str, Any]) -> None:
        """Set values under `table/key`; None takes one out. Naming one counts even if it stays."""
        with self.db.transaction():
            before = self.site
            version = before.keys_version
            if any(field.startswith("keys/") for field in fields):
                version = next_version(version, time.time())
            history = stamped(before.history, fields)
            self.save_site(SiteRules.of(before.fields | dict(fields), history, version), actor)

    def save_site(self, after: SiteRules, actor: str) -> None:
        before = self.site
        self.db.write(SITE, after)
        self.note_seen_site(before.digest)
        for name, group in before.groups.items():
            if name not in after.groups or group.stricter(after.groups[name]) != group:
                self.mark_narrowed(self.members(name))
        for field in dict.fromkeys([*before.fields, *after.fields]):
            old, new = before.fields.get(field), after.fields.get(field)
            if old != new:
                self.trail.record(actor, *_site_change(field, old, new))

    def note_seen_site(self, digest: str) -> None:
        if digest not in (seen := self.db.read(SEEN_SITES)):
            self.db.write(SEEN_SITES, (*seen, digest)[-KEPT_DIGESTS:])

    def _write_entry(self, person_id: str, entry: Entry) -> None:
        text = entry.model_dump_json(exclude={"person", "faces"}, exclude_defaults=True)
        sql = "UPDATE people SET entry = ?, closed = ?, faces = ? WHERE id = ?"
        self.db.run(sql, text, entry.closed, entry.faces, person_id)
        self.people.set_label(person_id, entry.digest)
        self.note_seen(person_id, entry.digest)

    def _begin(self) -> None:
        """Once, for a new roster or one of the first schema."""
        with self.db.transaction():
            if self.site.keys:
                return
            self.db.write(SITE, first_rules(self.db, self.folder))
            self.db.write(SECRETS, first_secrets(self.folder))
            for person_id, stamp in self.people.changed_since(0)[0].items():
                by_hand = ByHand(unknown=tuple(STRICTER) if stamp.present else ())
                origin = {"history": {ENROLLED: ORIGIN}, "closed": not stamp.present}
                self._write_entry(
                    person_id, self.entry(person_id).changed(by_hand=by_hand, **origin)
                )
        for copy in self.folder.glob(f"tmp*/{ROSTER_NAME}"):  # Left by a backup that was killed.
            shutil.rmtree(copy.parent)


def _sound_path(folder: Path) -> Path:
    """An empty or missing file would open as a site with no doors, and all would be "confirmed"."""
    path = folder / ROSTER_NAME
    in_use = any(folder.glob("doors/*.crt")) or (folder / RESTORED_MARK).exists()
    if not path.stat().st_size if path.exists() else in_use:
        sentence = f"{path} is empty or missing. Use `kioskd fleet restore` with a new folder."
        raise KioskdError("damaged_database", sentence)
    return path


def _site_change(field: str, old: Any, new: Any) -> tuple[str, str, Differences]:
    table, _, key = field.partition("/")
    if table == "groups":
        shown = [
            {"doors": g.doors if g.doors is not None else "all", "hours": g.schedule or "any"}
            if g
            else {}
            for g in (old, new)
        ]
        return "group", key, differences(*shown)
    if table == "rules":
        return "door", key, differences(dict(old or ()), dict(new or ()))
    if table == "routines":
        return "door", key, differences(dict(old or NO_ROUTINE), dict(new or NO_ROUTINE))
    if table == "holidays":
        had, has = (set(each.days if each else ()) for each in (old, new))
        return (
            "holidays",
            key,
            differences({"dates": sorted(had - has)}, {"dates": sorted(has - had)}),
        )
    if table == "lockdowns":
        return "door", key, differences({"lockdown": bool(old)}, {"lockdown": bool(new)})
    if table == "cards":
        return "card of", (old or new).person or "nobody", {"blocked": (bool(old), bool(new))}
    if table == "keys":
        return "key", key, {"role": (old and old.role, new and new.role)}
    if table == "shut_out":
        return "door", old or new, {"shut out": (bool(old), bool(new))}
    return "door", key, {"certificate": (old and old.serial[:8], new and new.serial[:8])}
