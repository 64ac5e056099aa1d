"""The roster's tables, and the first values of what a folder's files imply."""

import hashlib
import secrets
from pathlib import Path

from kioskd.fleet.history import ORIGIN
from kioskd.fleet.keyring import TRUSTED_KEYS_NAME
from kioskd.fleet.memos import Secrets
from kioskd.fleet.provisioning.certificates import identity_in, read_certificate
from kioskd.fleet.site_rules import DoorIdentity, Group, SiteRules
from kioskd.store.database import Database
from kioskd.store.keys import TrustedKeys
from kioskd.store.schema import PEOPLE_LABELS, PEOPLE_TABLES

MIGRATIONS = [
    PEOPLE_TABLES
    + """
CREATE TABLE doors (name TEXT PRIMARY KEY, owed_lockdown INTEGER NOT NULL DEFAULT 0);
CREATE TABLE groups (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,             -- In order of collection
    door TEXT NOT NULL,
    number INTEGER NOT NULL,            -- Counts one door's events, across its trails
    time TEXT NOT NULL,
    person TEXT,
    event TEXT NOT NULL,
    UNIQUE (door, number)
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_person ON events (person, time) WHERE person IS NOT NULL;
CREATE TABLE gaps (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE);
""",
    PEOPLE_LABELS
    + """
ALTER TABLE people ADD entry TEXT NOT NULL DEFAULT '{}';   -- An Entry, less what is in the row
ALTER TABLE people ADD seen TEXT NOT NULL DEFAULT '';      -- Digests of entries that it includes
ALTER TABLE people ADD closed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE people ADD narrowed_at INTEGER NOT NULL DEFAULT 0;   -- A version
ALTER TABLE people ADD unlabelled_to INTEGER NOT NULL DEFAULT 0; -- The last sent with no label
UPDATE people SET narrowed_at = version, unlabelled_to = version;
CREATE INDEX people_at_one_door ON people (id) WHERE instr(record, '"door:');

CREATE TABLE trail (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    actor TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    changes TEXT NOT NULL
);
CREATE INDEX trail_by_subject ON trail (kind, subject);
ALTER TABLE events ADD what TEXT
    AS (coalesce(json_extract(event, '$.decision'), json_extract(event, '$.kind')));
CREATE INDEX events_by_door ON events (door, time);
CREATE INDEX events_by_what ON events (what, time);
CREATE INDEX events_by_door_what ON events (door, what, time);
CREATE TABLE former_names (id TEXT PRIMARY KEY, name TEXT NOT NULL, revoked_s REAL NOT NULL);
CREATE TABLE alarms (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    door TEXT NOT NULL,
    kind TEXT NOT NULL,
    time TEXT NOT NULL,
    repeats INTEGER NOT NULL,
    person TEXT, detail TEXT, acknowledged_by TEXT, acknowledged_at TEXT,
    UNIQUE (id, door)
);
CREATE INDEX alarms_by_door ON alarms (door, kind);
CREATE INDEX open_alarms ON alarms (time) WHERE acknowledged_by IS NULL;
CREATE TABLE deliveries (
    alarm INTEGER NOT NULL REFERENCES alarms ON DELETE CASCADE,
    address TEXT NOT NULL,
    retry_s REAL,                       -- NULL once it has been delivered
    PRIMARY KEY (alarm, address)
);
CREATE TABLE door_memories (door TEXT PRIMARY KEY, memory TEXT NOT NULL);
CREATE TABLE door_limits (
    door TEXT NOT NULL, person TEXT NOT NULL, limits TEXT NOT NULL, PRIMARY KEY (person, door)
);
INSERT INTO door_memories SELECT name, '{"was_locked":true}' FROM doors WHERE 'lockdown_on' = (
    SELECT json_extract(event, '$.kind') FROM events WHERE door = name
    AND json_extract(event, '$.kind') IN ('lockdown_on', 'lockdown_off') ORDER BY number DESC
);
""",
]


def first_rules(db: Database, folder: Path) -> SiteRules:
    """From the folder's keys and certificates, and the first schema's tables, which then go."""
    trusted = TrustedKeys.load(folder / TRUSTED_KEYS_NAME)
    fields: dict[str, object] = {f"keys/{name}": key for name, key in trusted.keys.items()}
    for name, record in db.run("SELECT name, record FROM groups"):
        fields[f"groups/{name}"] = Group.model_validate_json(record)
    for door, locked in db.run("SELECT name, owed_lockdown FROM doors"):
        file = folder / f"doors/{door}.crt"
        fields[f"doors/{door}"] = identity_in(file) if file.exists() else DoorIdentity()
        if locked:
            fields[f"lockdowns/{door}"] = True
    for file in (folder / "revoked").glob("*.crt"):
        fields[f"shut_out/{read_certificate(file).serial_number:x}"] = file.name.partition(".")[0]
    for table in ("groups", "doors"):
        db.run(f"DROP TABLE {table}")
    return SiteRules.of(fields, dict.fromkeys(fields, ORIGIN), trusted.version)


def first_secrets(folder: Path) -> Secrets:
    """Every backup has the authority's key, so even the oldest arrives at the same secret."""
    authority = folder / "ca.key"
    seed = authority.read_bytes() if authority.exists() else secrets.token_bytes()
    return Secrets(current=hashlib.sha256(b"kioskd roster" + b"".join(seed.split())).hexdigest())
