"""Opens a destination's store, and puts its failures into words."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from knndt.errors import RunError, UserError
from knndt.tracking.bulk import BulkStore
from knndt.tracking.databases import Database, PostgreSQL, SQLite, revision_of
from knndt.tracking.destination import PREFIX_VARIABLE, Destination
from knndt.tracking.retries import BUSY, causes, status_behind
from knndt.tracking.schema import installed_schema, let_older_mlflow_import, postgresql_uri, sqlite_uri
from knndt.tracking.store import Store

REFUSALS = {
    401: "it needs a login, or did not accept this one (401). Set MLFLOW_TRACKING_USERNAME and "
    "MLFLOW_TRACKING_PASSWORD",
    403: "this login may not do that (403), most likely because a colleague made the experiment or the "
    f"registered model. Get experiments of your own with --experiment-prefix NAME or {PREFIX_VARIABLE}, "
    "or ask the owner for the permission EDIT (to delete, MANAGE)",
}
UNKNOWN_HOST = "Host header"  # in a 403 that is about the address, and not about the login
BUSY_MEND = "Wait until it is less busy, or ask its owner to look at its log"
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
        return _through_the_client(destination.uri, destination.prefix)
    root = destination.artifact_root
    with ExitStack() as unless_kept:
        database = unless_kept.enter_context(closing(_open_database(destination)))
        tables = database.tables()
        revision = revision_of(database, tables)
        if difference := tables.difference():
            _require_installed(destination, revision, f"it {difference}, and ")
            let_older_mlflow_import()
            return _through_the_client(database_uri(destination), destination.prefix, root)
        store = BulkStore(database, tables, root, destination.prefix, destination.is_own)
        if destination.backend == "sqlite":
            store.follow_move()
        unless_kept.pop_all()
        return store


def _through_the_client(uri: str, prefix: str, artifact_root: Path | None = None) -> Store:
    from knndt.tracking.client import ClientStore  # imports MLflow

    return ClientStore(uri, prefix, artifact_root)


def _open_database(destination: Destination) -> Database:
    return SQLite(destination.file) if destination.backend == "sqlite" else PostgreSQL(destination.uri)


def database_uri(destination: Destination) -> str:
    """As MLflow takes it."""
    return (
        sqlite_uri(destination.file) if destination.backend == "sqlite" else postgresql_uri(destination.uri)
    )


def require_installed_version(destination: Destination) -> None:
    """Call it before MLflow itself opens a database."""
    with closing(_open_database(destination)) as database:
        _require_installed(destination, revision_of(database, database.tables()))


def _require_installed(destination: Destination, revision: str, reason: str = "") -> None:
    """MLflow would migrate another version's database in place, and that version would then refuse it."""
    if revision == installed_schema().revision:
        return
    uri = database_uri(destination) if destination.backend == "sqlite" else "URI"
    other_way = (
        "Or move it away, and knndt makes a new one from the studies, without any registered models."
        if destination.is_own
        else "But if a server uses it, that would lock the server out: give its http(s):// address instead."
    )
    raise UserError(
        f"{reason}another version of MLflow than the installed {version('mlflow')} made it, so it was left "
        f"as it is. If that one was older, back it up and run `mlflow db upgrade {shlex.quote(uri)}`. "
        f"{other_way}"
    )


@contextmanager
def opened(destination: Destination) -> Iterator[Store]:
    """The store, for one command. Whatever goes wrong in it is a RunError."""
    try:
        with closing(open_store(destination)) as store:
            yield store
    except Exception as error:
        raise RunError(explain(destination, error, "try again")) from None


def explain(destination: Destination, error: BaseException, next_step: str, opening: str = "use") -> str:
    """The cause and the mend, without a password."""
    opening = f"Could not {opening} the MLflow store {destination.label}:"
    if isinstance(error, UserError):
        return f"{opening} {error}"
    status = _status(destination, error)
    if status in REFUSALS and UNKNOWN_HOST not in str(error):
        return f"{opening} {REFUSALS[status]}, then {next_step}."
    if status in BUSY:
        answer = f"{status} {HTTPStatus(status).phrase}"
        return f"{opening} it keeps answering {answer}. {BUSY_MEND}, then {next_step}."
    cause = _first_cause(error)
    text = "it does not answer" if isinstance(cause, TimeoutError) else str(cause) or type(cause).__name__
    text = " ".join(destination.hide_passwords(text).split())[:LONGEST_CAUSE].rstrip(".")
    return f"{opening} {text}. {_mend(destination, cause)}, then {next_step}."


def explain_missing_files(destination: Destination, error: BaseException) -> str:
    told = explain(destination, error, "run `knndt sync`", "send files to")
    mend = " Then `knndt sync` adds them." if isinstance(error, UserError) else ""
    return f"{told}{mend} The scores are logged without them."


def took_long(destination: Destination, error: BaseException) -> bool:
    """Whether it came after all the waiting that a store is given."""
    is_timeout = isinstance(_first_cause(error), TimeoutError) or _sqlite_name(error) == "SQLITE_BUSY"
    return is_timeout or _status(destination, error) in BUSY


def _status(destination: Destination, error: BaseException) -> int:
    """That of the server's refusal, or 0."""
    return (status_behind(error) or 0) if destination.backend == "http" else 0


def _sqlite_name(error: BaseException) -> str:
    return getattr(error, "sqlite_errorname", "")


def _first_cause(error: BaseException) -> BaseException:
    """An HTTP client wraps a refused connection in several layers of detail."""
    found = (own for own in causes(error) if isinstance(own, OSError))
    return next((own for own in found if own.errno or isinstance(own, TimeoutError)), error)


def _mend(destination: Destination, cause: BaseException) -> str:
    for names, mend in SQLITE_MENDS.items():
        if _sqlite_name(cause).startswith(names):
            return mend
    if destination.backend == "sqlite" or getattr(cause, "filename", None):
        return "Check that the folder is writable and the disk is not full"
    return "Check the address, the login and that the server is running"
