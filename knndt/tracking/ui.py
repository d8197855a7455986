"""Serves MLflow's UI on loopback, from this very process, so that none can be left behind."""

import logging
import os
import signal
import socket
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from knndt.errors import RunError, UserError
from knndt.reporting.progress import Progress
from knndt.tracking import views
from knndt.tracking.connect import database_uri, explain, opened, require_installed_version
from knndt.tracking.destination import Destination
from knndt.tracking.experiments import LEADERBOARD
from knndt.tracking.older_ui import links_for, web_application
from knndt.tracking.projector import Projector
from knndt.tracking.schema import let_older_mlflow_import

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
        release = store.release
    if experiment and experiment.active and views.tag(views.LEADERBOARD) in experiment.tags:
        return links_for(release, views.link(experiment.id, views.LEADERBOARD))
    return None


def _prepare(destination: Destination) -> str:
    """Bring the workspace's own store up to date, and return the place to open."""
    error = None
    # Looking at any other store must not send anything to it.
    if destination.is_own:
        folders = destination.workspace.every_folder()
        with closing(Projector(destination)) as projector:
            projector.publish(folders)
            error = projector.outcome.error
            for damage in projector.outcome.damage:
                Progress().say(damage, "yellow")
    elif destination.is_missing:
        raise UserError(f"{destination.label} does not exist. Fill it with `knndt sync` first.")
    link = None if destination.is_missing else _leaderboard_link(destination)
    if error and not link:  # with a link, even a read-only workspace can be shown
        raise RunError(error)
    return link or f"#/experiments?{views.MODE}"


@contextmanager
def _without_path() -> Iterator[None]:
    """On starting, MLflow's server calls Docker if it finds it."""
    path, os.environ["PATH"] = os.environ.get("PATH", os.defpath), ""
    try:
        yield
    finally:
        os.environ["PATH"] = path


def _application(destination: Destination) -> Any:
    """MLflow's server, with ui.js on its page."""
    uri, root = database_uri(destination), destination.artifact_root.as_uri()
    let_older_mlflow_import()
    with warnings.catch_warnings(action="ignore"):
        from mlflow.server import ARTIFACT_ROOT_ENV_VAR, BACKEND_STORE_URI_ENV_VAR, app, handlers

    os.environ[BACKEND_STORE_URI_ENV_VAR] = uri
    os.environ[ARTIFACT_ROOT_ENV_VAR] = root
    try:
        require_installed_version(destination)
        handlers.initialize_backend_stores(uri, uri, root)
    except Exception as error:
        raise RunError(explain(destination, error, "try again")) from None
    # The page asks for a cloud address of each artifact before it fetches the file, and that is no error.
    logging.getLogger(handlers.__name__).addFilter(lambda entry: "Presigned" not in entry.getMessage())
    page = Path(str(app.static_folder), "index.html").read_text(encoding="utf-8")
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    app.view_functions["serve"] = lambda: page.replace("</head>", f"<script>{script}</script></head>")
    return web_application(app)


def _run_server(destination: Destination, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    import uvicorn  # before MLflow's server, which only then turns its checks of hosts and origins on

    config = uvicorn.Config(
        _application(destination), log_level="critical", timeout_graceful_shutdown=SHUTDOWN_SECONDS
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
