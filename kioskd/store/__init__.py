"""SQLite: people, the audit trail and handled commands."""
