"""Opens a destination's store, and puts its failures into words."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module

from knndt.errors import RunError, UserError
from knndt.tracking.bulk import BulkStore
from knndt.tracking.databases import PostgreSQL, SQLite
from knndt.tracking.destination import Destination
from knndt.tracking.schema import installed_schema
from knndt.tracking.store import Store

LONGEST_CAUSE = 300
# By the start of SQLite's name for the error.
SQLITE_MENDS = {
    ("SQLITE_FULL", "SQLITE_IOERR"): "Free some disk space",
    ("SQLITE_READONLY", "SQLITE_CANTOPEN"): "Make it and its folder writable",
    ("SQLITE_NOTADB", "SQLITE_CORRUPT"): "Move the damaged file away",
    ("SQLITE_BUSY",): "Stop the program that holds it",
}


def warm_up(destination: Destination) -> None:
    """Do the slow part of opening a store, which does not touch it. Opening reports any failure."""
    with suppress(Exception):
        if destination.backend == "http":
            import_module("knndt.tracking.client")
        else:
            installed_schema()


def open_store(destination: Destination) -> Store:
    if destination.backend == "http":
        from knndt.tracking.client import ClientStore  # imports MLflow

        return ClientStore(destination.uri)
    if destination.backend == "postgresql":
        root = destination.artifact_root
        return BulkStore(PostgreSQL(destination.uri), root)
    store = BulkStore(SQLite(destination.file), destination.artifact_root, destination.is_own)
    store.follow_move()
    return store


@contextmanager
def opened(destination: Destination) -> Iterator[Store]:
    """The store, for one command. Whatever goes wrong in it is a RunError."""
    try:
        with closing(open_store(destination)) as store:
            yield store
    except Exception as error:
        raise RunError(explain(destination, error, "try again")) from None


def explain(destination: Destination, error: BaseException, next_step: str) -> str:
    """The cause and the mend, without a password."""
    opening = f"Could not use the MLflow store {destination.label}:"
    if isinstance(error, UserError):
        return f"{opening} {error}"
    cause = _first_cause(error)
    text = "it does not answer" if isinstance(cause, TimeoutError) else str(cause) or type(cause).__name__
    text = " ".join(destination.hide_passwords(text).split())[:LONGEST_CAUSE].rstrip(".")
    return f"{opening} {text}. {_mend(destination, cause)}, then {next_step}."


def is_timeout(error: BaseException) -> bool:
    return isinstance(_first_cause(error), TimeoutError) or _sqlite_name(error) == "SQLITE_BUSY"


def _sqlite_name(error: BaseException) -> str:
    return getattr(error, "sqlite_errorname", "")


def _first_cause(error: BaseException) -> BaseException:
    """An HTTP client wraps a refused connection in several layers of detail."""
    inner: BaseException | None = error
    while inner:
        if isinstance(inner, OSError) and (inner.errno or isinstance(inner, TimeoutError)):
            return inner
        inner = inner.__cause__ or inner.__context__
    return error


def _mend(destination: Destination, cause: BaseException) -> str:
    for names, mend in SQLITE_MENDS.items():
        if _sqlite_name(cause).startswith(names):
            return mend
    if destination.backend == "sqlite" or getattr(cause, "filename", None):
        return "Check that the folder is writable and the disk is not full"
    return "Check the address, the login and that the server is running"
