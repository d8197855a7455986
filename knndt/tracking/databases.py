"""Connections to the two databases that are written directly. Statements take `?` for their values."""

import re
import socket
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from knndt.errors import UserError
from knndt.tracking.schema import installed_schema, migrate, postgresql_uri
from knndt.tracking.store import TIMEOUT_SECONDS
from knndt.tracking.tables import Column, Tables

Row = Sequence[Any]
SQLITE_BUSY_SECONDS = 30


class Database(Protocol):
    def execute(self, statement: str, *values: Any) -> list[Row]: ...

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None: ...

    def transaction(self) -> AbstractContextManager[Any]: ...

    def tables(self) -> Tables: ...

    def vacuum(self) -> None: ...

    def close(self) -> None: ...


def revision_of(database: Database, tables: Tables) -> str:
    if not (
        "alembic_version" in tables and (found := database.execute("SELECT version_num FROM alembic_version"))
    ):
        raise UserError("it is not a whole MLflow database. Move it away, or name another --tracking-uri.")
    return found[0][0]


class SQLite:
    def __init__(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(file, timeout=SQLITE_BUSY_SECONDS, isolation_level=None)
        # A batch that outgrew the cache would lock readers out until it was committed.
        self.execute("PRAGMA cache_size = -65536")
        if not self._tables():
            self._create(file)

    def tables(self) -> Tables:
        rows = self.execute(
            """SELECT own.name, columns.name, "notnull" AND dflt_value IS NULL, pk > 0
            FROM sqlite_master own, pragma_table_info(own.name) columns WHERE own.type = 'table'"""
        )
        return Tables([Column(*row) for row in rows])

    def _tables(self) -> set[str]:
        return {name for (name,) in self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def _create(self, file: Path) -> None:
        statements = installed_schema().statements
        # One transaction: a kill leaves an empty database, and of several processes one creates it.
        with self.transaction():
            if not self._tables():
                for statement in statements:
                    self.execute(statement)
                # MLflow adds this on first opening a store, and so could not open a read-only one.
                now = int(time.time() * 1000)
                self.execute(
                    """INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage,
                        creation_time, last_update_time)
                    VALUES (0, 'Default', ?, 'active', ?, ?)""",
                    *((file.absolute().parent / "mlruns" / "0").as_uri(), now, now),
                )

    def execute(self, statement: str, *values: Any) -> list[Row]:
        return self._connection.execute(statement, values).fetchall()

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None:
        self._connection.executemany(statement, rows)

    def transaction(self) -> AbstractContextManager[Any]:
        self.execute("BEGIN IMMEDIATE")
        return self._connection

    def vacuum(self) -> None:
        self.execute("VACUUM")

    def close(self) -> None:
        self._connection.close()


class PostgreSQL:
    CREATION_LOCK = int.from_bytes(b"knndt")
    # Exists while we create the tables, so that what a kill leaves is known to be ours to finish.
    CREATING = "alembic_knndt_creating"

    def __init__(self, uri: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise UserError("its driver is missing. Run `pip install 'knndt[postgres]'`.") from None

        plain = re.sub(r"^postgresql\+\w+", "postgresql", uri)
        try:
            self._connection = psycopg.connect(plain, autocommit=True, connect_timeout=TIMEOUT_SECONDS)
        except psycopg.errors.ConnectionTimeout as error:
            raise TimeoutError from error
        if self._is_unmade():
            self._create(postgresql_uri(uri))

    def tables(self) -> Tables:
        rows = self.execute(
            """SELECT relname, attname, attnotnull AND NOT atthasdef AND attidentity = '',
                EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary
                    AND attnum = ANY(indkey))
            FROM pg_attribute JOIN pg_class own ON own.oid = attrelid
            JOIN pg_namespace space ON space.oid = relnamespace
            WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND attnum > 0 AND NOT attisdropped"""
        )
        return Tables([Column(*row) for row in rows])

    def _tables(self) -> set[str]:
        rows = self.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        return {name for (name,) in rows}

    def _is_unmade(self) -> bool:
        tables = self._tables()
        return self.CREATING in tables or tables.isdisjoint({"alembic_version", "experiments"})

    def _create(self, uri: str) -> None:
        while not self.execute("SELECT pg_try_advisory_lock(?)", self.CREATION_LOCK)[0][0]:
            time.sleep(0.1)
        if self._is_unmade():
            self.execute(f"CREATE TABLE IF NOT EXISTS {self.CREATING} ()")
            migrate(uri)
            self.execute(f"DROP TABLE {self.CREATING}")
        self.execute("SELECT pg_advisory_unlock(?)", self.CREATION_LOCK)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """The driver would wait for a frozen server for ever, so its socket is shut after a while."""
        started = time.monotonic()
        with socket.socket(fileno=socket.dup(self._connection.fileno())) as line:
            timer = threading.Timer(TIMEOUT_SECONDS, _hang_up, [line])
            timer.start()
            try:
                with self._connection.cursor() as cursor:
                    yield cursor
            except Exception as error:
                if time.monotonic() - started >= TIMEOUT_SECONDS:
                    raise TimeoutError from error
                raise
            finally:
                timer.cancel()

    def execute(self, statement: str, *values: Any) -> list[Row]:
        with self._cursor() as cursor:
            cursor.execute(statement.replace("?", "%s"), values)
            return cursor.fetchall() if cursor.description else []

    def execute_many(self, statement: str, rows: Sequence[Row]) -> None:
        with self._cursor() as cursor:
            cursor.executemany(statement.replace("?", "%s"), rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # After an error the connection is closed, which rolls the transaction back.
        self.execute("BEGIN")
        yield
        self.execute("COMMIT")

    def vacuum(self) -> None:
        """The server does this by itself."""

    def close(self) -> None:
        self._connection.close()


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
