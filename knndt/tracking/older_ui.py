"""Where an older MLflow's UI differs: its saved views, the links to them, and its server."""

import json
import re
import warnings
from typing import Any

from knndt.tracking import views
from knndt.tracking.store import NOTE, Release, installed_release

RUNS_TAB = (3, 2)  # before it, an experiment's own address shows its runs
GUARDED_SERVER = (3, 5)  # before it, the server answers under any host name
NAMED_VIEWS = (3, 15)  # before it, a view's tag holds the bare state
# Such a UI fills in no defaults, and shows a blank page if a view lacks one of these.
WHOLE_STATE: dict[str, Any] = {
    "runsExpanded": {},
    "runsPinned": [],
    "runsHidden": [],
    "runsVisibilityMap": {},
    "groupBy": None,
    "groupsExpanded": {},
    "hideEmptyCharts": True,
}


def links_for(release: Release, text: str) -> str:
    return re.sub(r"(#/experiments/\d+)/runs\?", r"\1?", text) if release < RUNS_TAB else text


def tag_for(release: Release, key: str, value: str) -> str:
    if key == NOTE:
        return links_for(release, value)
    if release < NAMED_VIEWS and key.startswith(views.tag("")):
        return json.dumps(WHOLE_STATE | json.loads(json.loads(value)["state"]))
    return value


def web_application(flask_app: Any) -> Any:
    """The installed MLflow's server, as uvicorn takes it."""
    with warnings.catch_warnings(action="ignore"):
        if installed_release() >= GUARDED_SERVER:
            from mlflow.server.fastapi_app import create_fastapi_app

            return create_fastapi_app()
        from starlette.middleware.trustedhost import TrustedHostMiddleware
        from starlette.middleware.wsgi import WSGIMiddleware

        # Else any web page could read the runs, by giving its own name our address.
        return TrustedHostMiddleware(WSGIMiddleware(flask_app), ["127.0.0.1", "localhost"])
