import os
import shutil
import uuid
from functools import cache

import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.store.db import utils as database_utils

from benchmarks.server import mlflow_server
from knndt.reporting.presentation import present
from knndt.store.files import remove
from knndt.store.workspace import Workspace
from knndt.tracking.databases import PostgreSQL, SQLite
from knndt.tracking.destination import Destination
from knndt.tracking.store import ROLE
from tests.tracking.stores import KNN, TREE, study

_latest_revision = cache(database_utils._get_latest_schema_revision)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    """MLflow's client keeps its default artifacts under the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _quick_witness(monkeypatch):
    """MLflow's client would read all its migrations again for each database that it opens."""
    monkeypatch.setattr(database_utils, "_get_latest_schema_revision", _latest_revision)
    monkeypatch.setenv("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    workspace = Workspace.at(tmp_path_factory.mktemp("template"))
    study(workspace, models={"knn": KNN, "tree": TREE})
    present(workspace.leaderboard())
    return workspace


@pytest.fixture
def workspace(template, tmp_path):
    """Iris with 3 KNN trials and 2 tree trials, figures and a report; not yet in MLflow."""
    return Workspace.at(shutil.copytree(template.root, tmp_path / "workspace"))


@pytest.fixture
def undrawn(workspace):
    """The same without figures and reports, which are most of what a slow store would be sent."""
    for finished in workspace.leaderboard():
        remove(finished.files.figures), remove(finished.files.report)
    return workspace


@pytest.fixture
def knn_only(undrawn):
    """And without the tree: 8 runs."""
    remove(undrawn.leaderboard()[1].folder.path)
    return undrawn


@pytest.fixture
def no_figures(monkeypatch):
    """For a test that runs a tracked study, and looks at none of its figures."""
    monkeypatch.setattr("knndt.workflow.launch.present", lambda *_: None)


@pytest.fixture
def own(workspace):
    return Destination.own(workspace)


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    SQLite(folder / "mlflow.db").close()
    with mlflow_server(folder) as (uri, _):
        yield uri


@pytest.fixture
def server(running_server):
    """The URI of a real server with proxied artifacts, and no experiment of ours."""
    client = MlflowClient(running_server)
    for used in client.search_experiments(ViewType.ALL, filter_string="name LIKE 'knndt%'"):
        if used.lifecycle_stage == "deleted":
            client.restore_experiment(used.experiment_id)
        client.rename_experiment(used.experiment_id, uuid.uuid4().hex)
        if ROLE in used.tags:
            client.delete_experiment_tag(used.experiment_id, ROLE)
    return running_server


@pytest.fixture(scope="session")
def new_postgres_database():
    uri = os.environ.get("KNNDT_TEST_POSTGRES")
    if not uri:
        pytest.skip("KNNDT_TEST_POSTGRES does not name a PostgreSQL server")
    psycopg, names = pytest.importorskip("psycopg"), []
    with psycopg.connect(uri, autocommit=True) as admin:

        def create(template="template1"):
            names.append(f"knndt_{uuid.uuid4().hex}")
            admin.execute(f"CREATE DATABASE {names[-1]} TEMPLATE {template}")
            return f"{uri.rpartition('/')[0]}/{names[-1]}"

        yield create
        for name in names:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres_template(new_postgres_database):
    uri = new_postgres_database()
    PostgreSQL(uri).close()
    return uri.rpartition("/")[2]


@pytest.fixture
def postgres(new_postgres_database, postgres_template):
    return new_postgres_database(postgres_template)


@pytest.fixture(params=["own", "postgres", "server"])
def destination(request, undrawn):
    """Each kind of store in turn."""
    uri = None if request.param == "own" else request.getfixturevalue(request.param)
    return Destination.of(undrawn, uri, share_rows=True)
