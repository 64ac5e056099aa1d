"""The replies to commands already carried out, so that a repeat changes nothing."""

from kioskd.store.database import Database

KEPT_REPLIES = 10_000  # Beyond their expiry too, in case the clock is later set back.


class HandledCommands:
    def __init__(self, db: Database) -> None:
        self._db = db

    def reply_to(self, command_id: str) -> str | None:
        return self._db.value("SELECT reply FROM commands WHERE id = ?", command_id)

    def remember(self, command_id: str, reply: str, expires_s: float, now_s: float) -> None:
        sql = "REPLACE INTO commands (id, expires_s, reply) VALUES (?, ?, ?) RETURNING number"
        number = self._db.value(sql, command_id, expires_s, reply)
        sql = "DELETE FROM commands WHERE number <= ? AND expires_s < ?"
        self._db.run(sql, number - KEPT_REPLIES, now_s)
