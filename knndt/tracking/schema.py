"""MLflow's tables, as the installed MLflow makes them, through its private API.

Importing MLflow and replaying its migrations takes about two seconds. So that is done once for each
version of MLflow, and what it made is kept in the user's cache as SQL statements.
"""

import json
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from knndt.store.files import write_text


class Schema(NamedTuple):
    revision: str
    statements: list[str]  # make a new SQLite store


@cache
def installed_schema() -> Schema:
    kept = user_cache_path("knndt") / f"mlflow-{version('mlflow')}-schema.json"
    with suppress(OSError, ValueError):
        return Schema(*json.loads(kept.read_bytes()))
    schema = _dump_new_store()
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_text(kept, json.dumps(schema))
    return schema


def _dump_new_store() -> Schema:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "mlflow.db")
        migrate(sqlite_uri(file))
        with closing(sqlite3.connect(file)) as connection:
            (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
            _begin, *statements, _commit = connection.iterdump()
    return Schema(revision, statements)


def sqlite_uri(file: Path) -> str:
    """Quoted as the installed SQLAlchemy expects."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(file)).render_as_string()


def postgresql_uri(uri: str) -> str:
    """Names the driver that we depend on, which is not the default of every SQLAlchemy."""
    return f"postgresql+psycopg://{uri.partition('://')[2]}"


def let_older_mlflow_import() -> None:
    """MLflow before 3.10 imports a class that SQLAlchemy 2.1 has dropped, yet pip pairs the two."""
    from sqlalchemy import pool

    vars(pool).setdefault("FallbackAsyncAdaptedQueuePool", pool.AsyncAdaptedQueuePool)


def migrate(uri: str) -> None:
    """Let MLflow make its tables in a new database. It adds its default experiment on first opening it."""
    let_older_mlflow_import()
    from mlflow.store.db.utils import _initialize_tables
    from sqlalchemy import NullPool, create_engine

    _initialize_tables(create_engine(uri, poolclass=NullPool))
