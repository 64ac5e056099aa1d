"""The tables. To change one, append a migration: installed doors have run the earlier ones."""

# The desk's roster has these too.
PEOPLE_TABLES = """
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO notes VALUES ('pin_salt', '"' || lower(hex(randomblob(16))) || '"');

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    since INTEGER NOT NULL DEFAULT 0,   -- The version of their last enrolment or removal
    record TEXT,                        -- A Person as JSON. NULL is a tombstone.
    faces TEXT NOT NULL DEFAULT '',     -- The crops' digest
    card TEXT, pin TEXT, duress_pin TEXT,
    idle_days INTEGER NOT NULL DEFAULT 0,
    bucket INTEGER NOT NULL,
    change INTEGER NOT NULL             -- Counts writes, so that readers can catch up
);
CREATE INDEX people_by_card ON people (card) WHERE card IS NOT NULL;
CREATE INDEX people_by_pin ON people (pin) WHERE pin IS NOT NULL;
CREATE INDEX people_by_duress_pin ON people (duress_pin) WHERE duress_pin IS NOT NULL;
CREATE INDEX people_by_bucket ON people (bucket);
CREATE INDEX people_by_change ON people (change);

CREATE TABLE crops (
    person TEXT NOT NULL REFERENCES people,
    position INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (person, position)
);
CREATE TABLE templates (
    person TEXT PRIMARY KEY REFERENCES people,
    model TEXT NOT NULL,
    samples INTEGER NOT NULL,
    vectors BLOB NOT NULL               -- float32, one row a sample
);
"""

PEOPLE_LABELS = """
ALTER TABLE people ADD label TEXT NOT NULL DEFAULT '';       -- The desk's name for the record
ALTER TABLE people ADD edited INTEGER NOT NULL DEFAULT 1;    -- Written since it was labelled
ALTER TABLE people ADD written_s REAL NOT NULL DEFAULT 0;    -- By this machine's clock
ALTER TABLE people ADD renewed_s REAL NOT NULL DEFAULT 0;    -- Likewise, when `since` was set
UPDATE people SET written_s = strftime('%s', 'now');
CREATE INDEX people_by_qr ON people (json_extract(record, '$.qr'))
    WHERE json_extract(record, '$.qr') IS NOT NULL;
CREATE INDEX visitors ON people (id) WHERE json_extract(record, '$.visitor');

CREATE TABLE passages (
    person TEXT NOT NULL,
    zone TEXT NOT NULL,
    inside INTEGER NOT NULL,
    time_s REAL NOT NULL,
    door TEXT NOT NULL,
    change INTEGER NOT NULL,
    PRIMARY KEY (person, zone)
) WITHOUT ROWID;
CREATE INDEX passages_by_change ON passages (change);
"""

DOOR_MIGRATIONS = [
    PEOPLE_TABLES
    + """
CREATE TABLE events (seq INTEGER PRIMARY KEY, person TEXT, event TEXT NOT NULL);
CREATE INDEX events_by_person ON events (person) WHERE person IS NOT NULL;
INSERT INTO notes VALUES ('trail', '"' || lower(hex(randomblob(8))) || '"');

CREATE TABLE commands (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    expires_s REAL NOT NULL,
    reply TEXT NOT NULL
);
""",
    PEOPLE_LABELS
    + """
CREATE TABLE learned (
    person TEXT NOT NULL REFERENCES people,
    position INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,
    basis TEXT NOT NULL,
    PRIMARY KEY (person, position)
);
CREATE TABLE memos (person TEXT PRIMARY KEY REFERENCES people, memo TEXT NOT NULL);
INSERT INTO notes SELECT 'door_state', '{"lockdown":true,"ordered_by":"(upgrade)"}'
    FROM notes WHERE key = 'lockdown' AND value = 'true';
INSERT INTO notes SELECT 'trust', '{"current":' || value || '}'
    FROM notes WHERE key = 'trusted_keys';
INSERT INTO notes SELECT 'sure_time_s', value FROM notes WHERE key = 'latest_time_s';
DELETE FROM notes WHERE key IN ('lockdown', 'trusted_keys');
""",
]
