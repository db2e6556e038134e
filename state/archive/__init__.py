"""The lasting record: tallies, alerts and actions in SQL tables, on SQLite or PostgreSQL."""
