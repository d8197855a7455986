"""Serves MLflow's UI on loopback, from this very process, so that none can be left behind."""

import os
import re
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from knndt.errors import RunError, UserError
from knndt.tracking import views
from knndt.tracking.commands import sync
from knndt.tracking.connect import opened
from knndt.tracking.destination import Destination
from knndt.tracking.experiments import LEADERBOARD
from knndt.tracking.schema import sqlite_uri

HOST = "127.0.0.1"
DEFAULT_PORT = 5000
SHUTDOWN_SECONDS = 2


def serve(destination: Destination, port: int | None, announce: Callable[[str], None]) -> None:
    """Announce the link to the leaderboard once it answers, and serve until Ctrl-C or SIGTERM."""
    if destination.backend == "http":
        announce(f"{destination.label}/{_leaderboard_link(destination) or ''}")
        return
    with _listen(port) as listener:
        link = f"http://{HOST}:{listener.getsockname()[1]}/{_prepare(destination)}"
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                _run_server(destination, listener, lambda: announce(link))
        finally:
            signal.signal(signal.SIGTERM, before)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, DEFAULT_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except (OSError, OverflowError):
        raise UserError(
            f"Port {port} is in use or not allowed. Name another --port, or leave it out."
        ) from None


def _leaderboard_link(destination: Destination) -> str | None:
    with opened(destination) as store:
        experiment = store.experiments().get(LEADERBOARD)
    if experiment and experiment.active and views.tag(views.LEADERBOARD) in experiment.tags:
        return views.link(experiment.id, views.LEADERBOARD)
    return None


def _prepare(destination: Destination) -> str:
    """Mend a moved or lost store, and return the place to open."""
    has_studies = bool(destination.workspace.folders())
    if destination.is_missing and not (has_studies and destination.is_own):
        if destination.is_own:
            raise destination.workspace.nothing_here()
        raise UserError(f"{destination.label} does not exist. Fill it with `knndt sync` first.")
    link = _leaderboard_link(destination)
    # Looking at someone else's store must not send anything to it.
    if link is None and destination.is_own and has_studies:
        if error := sync(destination).error:
            raise RunError(error)
        link = _leaderboard_link(destination)
    return link or f"#/experiments?{views.MODE}"


@contextmanager
def _without_path() -> Iterator[None]:
    """On starting, MLflow's server calls Docker if it finds it."""
    path, os.environ["PATH"] = os.environ.get("PATH", os.defpath), ""
    try:
        yield
    finally:
        os.environ["PATH"] = path


def _run_server(destination: Destination, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    import uvicorn  # before MLflow's server, which only then turns its checks of hosts and origins on
    from mlflow.server import constants, handlers
    from mlflow.server.fastapi_app import create_fastapi_app

    if destination.backend == "sqlite":
        uri = sqlite_uri(destination.file)
    else:
        uri = re.sub(r"^[^:]+", "postgresql+psycopg", destination.uri)
    root = destination.artifact_root.as_uri()
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = root
    handlers.initialize_backend_stores(uri, uri, root)
    config = uvicorn.Config(
        create_fastapi_app(), log_level="critical", timeout_graceful_shutdown=SHUTDOWN_SECONDS
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    try:
        with _without_path():
            thread.start()
            while thread.is_alive() and not server.started:
                thread.join(0.02)
        if server.started:
            on_ready()
            thread.join()
        raise RunError("MLflow's server stopped. Run `mlflow ui` in the workspace to see why.")
    finally:
        server.should_exit = True
        thread.join(SHUTDOWN_SECONDS + 1)
