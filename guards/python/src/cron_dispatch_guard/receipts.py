"""Receipts in PostgreSQL, in the table and under the locks that the guard's protocol describes."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from uuid import uuid4

import psycopg
from psycopg import errors

from .wire import EPOCH, MILLISECOND, Json, format_time, stamp_of

RECEIPT_LIFE = timedelta(days=7)

CREATE_TABLE = """CREATE TABLE IF NOT EXISTS cron_receipts (
  idempotency_key text PRIMARY KEY,
  version text NOT NULL,
  stamp bigint NOT NULL,
  state text NOT NULL,
  details json NOT NULL
);
CREATE INDEX IF NOT EXISTS cron_receipts_stamp ON cron_receipts (stamp);"""

# The row with an empty key holds the ID, so whatever empties the table changes the ID.
INSERT_ID = "INSERT INTO cron_receipts VALUES ('', %s, 0, 'none', '{}') ON CONFLICT DO NOTHING"

READ = """
SELECT own.version, own.stamp, row.version, row.stamp, row.state, row.details
FROM cron_receipts own LEFT JOIN cron_receipts row ON row.idempotency_key = nullif(%s, '')
WHERE own.idempotency_key = ''"""

INSERT = """
INSERT INTO cron_receipts SELECT %(key)s, %(version)s, %(stamp)s, %(state)s, %(details)s
FROM cron_receipts WHERE idempotency_key = '' AND version = %(receipts_id)s ON CONFLICT DO NOTHING"""

SET_ROW = """UPDATE cron_receipts
SET version = %(version)s, stamp = %(stamp)s, state = %(state)s, details = %(details)s"""
IS_UNCHANGED = "idempotency_key = %(key)s AND version = %(replaced)s"
UPDATE = f"{SET_ROW} WHERE {IS_UNCHANGED}"
UPDATE_UNLESS_LOCKED = f"""{SET_ROW} WHERE idempotency_key =
  (SELECT idempotency_key FROM cron_receipts WHERE {IS_UNCHANGED} FOR UPDATE SKIP LOCKED)"""

LOCK_ID = "hashtextextended(current_schema() || ' ' || name, 0)"
TAKE_LOCKS = f"""
SELECT bool_and(
  CASE WHEN is_shared THEN pg_try_advisory_lock_shared({LOCK_ID}) ELSE pg_try_advisory_lock({LOCK_ID}) END
) FROM unnest(%s::text[], %s::boolean[]) AS wanted (name, is_shared)"""
IS_LOCKED_BY_ANOTHER = f"""
SELECT EXISTS (
  SELECT FROM pg_locks, (SELECT %s::text AS name) AS wanted
  WHERE locktype = 'advisory' AND objsubid = 1 AND granted AND pid <> pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (classid::bigint << 32) | objid::bigint = {LOCK_ID}
)"""

# One statement, so that no reader sees a receipt gone before `kept_since` has risen. The details are
# matched as text, since the JSON operators refuse a document with a NUL in any of its strings.
EXPIRE = """
WITH gone AS (
  DELETE FROM cron_receipts WHERE idempotency_key IN (
    SELECT idempotency_key FROM cron_receipts
    WHERE idempotency_key <> '' AND stamp < %s AND state <> 'running'
      AND details::text !~ '"open": ?"started"'
    LIMIT 5000 FOR UPDATE SKIP LOCKED
  ) RETURNING stamp
)
UPDATE cron_receipts SET stamp = greatest(stamp, (SELECT max(stamp) + 1 FROM gone))
WHERE idempotency_key = '' AND EXISTS (SELECT FROM gone)"""


class Lock(NamedTuple):
    name: str
    is_shared: bool = False


def lock_of_key(key: str) -> Lock:
    return Lock(f"key {key}")


@dataclass(frozen=True)
class Row:
    key: str
    version: str | None  # None until the key has a row.
    stamp: int
    state: str
    details: Json

    def changed_to(self, state: str, details: Json) -> "Row":
        return replace(self, version=str(uuid4()), state=state, details=details)

    def replacing(self, old: "Row") -> dict[str, Any]:
        """The parameters of a write that does nothing unless the table still has `old`."""
        return {**vars(self), "details": json.dumps(self.details), "replaced": old.version}


@dataclass(frozen=True)
class Lookup:
    """What the receipts know about one key."""

    receipts_id: str
    kept_since: str
    row: Row
    is_running: bool = False

    @property
    def reruns(self) -> list[str]:
        return list(self.row.details.get("reruns", []))

    @property
    def receipt(self) -> Json:
        fields = ["undone"]
        if self.is_running or self.row.state == "running":
            state = "running" if self.is_running else "abandoned"
            fields += ["route", "request_hash", "run_id"]
        else:
            state = self.row.state
            if state != "none":
                fields += [name for name in self.row.details if name not in ("reruns", "open")]
        return {
            "state": state,
            **{name: self.row.details[name] for name in fields if name in self.row.details},
        }


class Receipts:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def find(self, key: str, *, is_running_here: bool = False) -> Lookup:
        """A handler of this process may have lost its connection, and still be running."""
        lookup = self._read(key)
        row = lookup.row
        if row.state != "running" and "open" not in row.details:
            return lookup
        if is_running_here or self._value(IS_LOCKED_BY_ANOTHER, lock_of_key(key).name):
            return replace(lookup, is_running=True)

        if row.details.get("open") == "started":
            self._take_key_back(row)
        # The handler may have ended between the reading of its row and that of its lock.
        again = self._read(key)
        if again.row.version != row.version:
            return self.find(key)
        # If the key could not be taken back, then a mark's transaction is still open.
        return replace(again, is_running=row.details.get("open") == "started")

    def take_locks(self, locks: list[Lock]) -> bool:
        return bool(
            self._value(TAKE_LOCKS, [lock.name for lock in locks], [lock.is_shared for lock in locks])
        )

    def free_locks(self) -> None:
        """Closing the connection frees them too, but perhaps only after the lane's next call has arrived."""
        with suppress(psycopg.Error):
            self._connection.execute("SELECT pg_advisory_unlock_all()")

    def begin(self, lookup: Lookup, started: Row) -> bool:
        """False if the key or the ID has changed since the lookup."""
        if lookup.row.version is not None:
            return self.update(lookup.row, started)
        parameters = {**started.replacing(lookup.row), "receipts_id": lookup.receipts_id}
        return self._connection.execute(INSERT, parameters).rowcount == 1

    def withdraw(self, before: Row, started: Row) -> bool:
        """Takes back a `begin` that got no answer. False while the server may still be working on it."""
        # The write's connection holds the key's lock to its end.
        # So the row is final once that is free.
        is_locked = self._value(IS_LOCKED_BY_ANOTHER, lock_of_key(started.key).name)
        if self._read(started.key).row.version != started.version:
            return not is_locked
        self.update(started, before if before.version else started.changed_to("none", {}))
        return True

    def update(self, old: Row, new: Row) -> bool:
        return self._connection.execute(UPDATE, new.replacing(old)).rowcount == 1

    def is_in_progress(self, transaction_id: str) -> bool:
        return bool(self._value("SELECT pg_xact_status(%s::xid8) = 'in progress'", transaction_id))

    def expire(self) -> None:
        self._connection.execute(EXPIRE, [stamp_of(datetime.now(UTC) - RECEIPT_LIFE)])

    def _take_key_back(self, row: Row) -> None:
        """After this write, the lost attempt can never write its mark."""
        details = {name: value for name, value in row.details.items() if name != "open"}
        details["undone"] = details.get("undone", 0) + 1
        self._connection.execute(UPDATE_UNLESS_LOCKED, row.changed_to(row.state, details).replacing(row))

    def _read(self, key: str) -> Lookup:
        values = None
        try:
            values = self._connection.execute(READ, [key]).fetchone()
        except errors.UndefinedTable:
            self._create_table()
        while values is None:
            self._connection.execute(INSERT_ID, [str(uuid4())])
            values = self._connection.execute(READ, [key]).fetchone()
        receipts_id, kept_since, version, stamp, state, details = values
        row = Row(key, version, stamp or 0, state or "none", details or {})
        return Lookup(receipts_id, format_time(EPOCH + kept_since * MILLISECOND), row)

    def _create_table(self) -> None:
        try:
            # Another worker may be creating it at this moment.
            with suppress(errors.UniqueViolation, errors.DuplicateTable, errors.DuplicateObject):
                self._connection.execute(CREATE_TABLE)
        except errors.InsufficientPrivilege as error:
            advice = "Run this as an administrator, and grant SELECT, INSERT, UPDATE and DELETE on the table:"
            error.add_note(f"{advice}\n{CREATE_TABLE}")
            raise

    def _value(self, query: str, *parameters: object) -> object:
        [(value,)] = self._connection.execute(query, parameters).fetchall()
        return value
