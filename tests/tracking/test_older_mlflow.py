"""Real older MLflows: as a team's server, and installed beside knndt."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests

import knndt
from benchmarks.server import mlflow_server
from knndt.store.workspace import Workspace
from knndt.tracking import QUIET_MLFLOW
from knndt.tracking.destination import Destination
from tests import shell
from tests.tables import clinic
from tests.tracking.stores import (
    KNN,
    assert_each_run_once,
    experiment,
    free_port,
    publish,
    runs_in,
    study,
    told,
)

ROOT = Path(__file__).parents[2]
DATASETS = 30


def laid_over(*names):
    """The environment of a process that finds these before our own packages."""
    if not (folder := os.environ.get("KNNDT_TEST_OLDER_MLFLOW")):
        pytest.skip("KNNDT_TEST_OLDER_MLFLOW does not name a folder that .ci/install-older-mlflow has filled")
    return {"PYTHONPATH": os.pathsep.join([*(f"{folder}/{name}" for name in names), str(ROOT)])}


@pytest.fixture(scope="module")
def many_datasets(tmp_path_factory):
    laid_over()
    workspace = Workspace.at(tmp_path_factory.mktemp("many"))
    for number in range(DATASETS):
        study(
            workspace,
            name=f"ward {number:02}",
            models={"knn": KNN | {"k": 3}},
            evaluation="cv",
            ablation=False,
        )
    return workspace


@pytest.fixture(scope="module", params=["2.17", "3.1"])
def older(request, many_datasets, tmp_path_factory):
    """A server that holds all the datasets."""
    folder = tmp_path_factory.mktemp("older")
    with mlflow_server(folder, env=laid_over(request.param, "sqlalchemy-2.0")) as (uri, _):
        workspace = Workspace.at(shutil.copytree(many_datasets.root, folder / "workspace"))
        destination = Destination.of(workspace, uri)
        assert publish(destination).written == 2 * DATASETS
        yield destination


def test_a_server_takes_many_datasets_and_deletes_one(older):
    assert_each_run_once(older)
    assert publish(older, older.workspace.folders()[:2]).written == 0
    gone = older.workspace.folders_of("ward 29")[0].record.id
    assert told(older, "delete", "ward 29", "--yes").status == 0
    assert len(runs_in(older)) == 2 * (DATASETS - 1)
    assert_each_run_once(older)
    assert not any(value for key, value in experiment(older, "trials: ward 29").tags.items() if gone in key)


def test_links_open_on_the_scores(older):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.context.set_default_timeout(120_000)
        page.context.route(lambda url: not url.startswith(older.uri), lambda route: route.abort())
        page.goto(told(older, "ui", "--json").json()["url"])
        page.get_by_role("columnheader").get_by_text("baseline", exact=True).wait_for()
        page.get_by_role("link", name="ward 00 knn", exact=True).click()
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Trials", exact=True).click()
        opened.value.get_by_role("columnheader").get_by_text("cv_brier", exact=True).wait_for()


BESIDE_IT = """
import json, os, mlflow, pandas as pd
from mlflow.pyfunc.scoring_server import invocations
from tests.shell import knndt

def must(*words):
    ran = knndt(*words)
    assert ran.status == 0, ran.errors
    return ran

assert (mlflow.__version__[:4], pd.__version__[:2]) == ("3.1.", "2.")
found = {"run": must("run", "ward.yaml", "--json").json()}
must("export", "ward", "--model", "tree", "-o", "best", "--register", "ward")
os.remove("mlflow.db")
must("sync"), must("report"), must("export", "ward", "--model", "tree", "--register", "ward")

from knndt.tracking.schema import let_older_mlflow_import
let_older_mlflow_import()
mlflow.set_tracking_uri("sqlite:///mlflow.db")
runs = mlflow.search_runs(search_all_experiments=True)
found["kinds"] = runs["tags.kind"].value_counts().to_dict()
trial = runs[runs["tags.kind"] == "trial"]["run_id"].iloc[0]
found["pictures"] = [file.path for file in mlflow.MlflowClient().list_artifacts(trial)]
must("export", "--run", trial, "-o", "trial")
model, rows = mlflow.pyfunc.load_model("models:/ward/1"), pd.read_csv("ward.csv")
found["loaded"] = model.predict(rows).tolist()
records = json.loads(rows.to_json(orient="records"))
bodies = {"text/csv": rows.to_csv(index=False), "application/json": json.dumps({"inputs": records})}
schema = model.metadata.get_input_schema()
answers = [invocations(body, kind, model, schema).response for kind, body in bodies.items()]
found["served"] = [json.loads(answer)["predictions"] for answer in answers]
must("delete", "ward", "--model", "knn", "--yes")

os.chdir("format_1")
must("sync")
found["format 1"] = must("predict", "export", "ward.csv").output
print(json.dumps(found))
"""


def test_knndt_gives_the_same_results_beside_the_oldest_mlflow_that_it_accepts():
    # Without the addresses that MLflow leaves there when a test names a store.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    environment |= QUIET_MLFLOW | laid_over("3.1")
    table = clinic(60, gaps=0.05).assign(seen=[f"2024-03-{day % 28 + 1:02}" for day in range(60)])
    table.to_csv("ward.csv", index=False)
    models = {
        "knn": KNN,
        "tree": {"max_depth": [1, 2], "cost": "gini", "min_samples_leaf": 5, "shrinkage": 0},
    }
    config = {"data": "ward.csv", "models": models, "evaluation": "holdout", "cv": {"folds": 3, "repeats": 1}}
    Path("ward.yaml").write_text(json.dumps(config | {"ablation": False, "jobs": 1}))
    shutil.copytree(ROOT / "tests/store/format_1", "format_1")
    ran = subprocess.run([sys.executable, "-c", BESIDE_IT], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    found = json.loads(ran.stdout)

    ours = knndt.run("ward.yaml", track=False, quiet=True)
    for entry in found["run"]:
        own = ours[entry["model"]].stored
        assert (entry["study"], entry["cv"]) == (own.record.id, own.result.cv)
    assert found["kinds"] == {"trial": 5, "study": 2, "report": 1, "registered": 1}
    assert found["pictures"] == ["curves.svg"]
    assert [found["loaded"], *found["served"]] == [ours["tree"].pipeline.predict(table).tolist()] * 3
    assert found["format 1"] == shell.knndt("predict", "format_1/export", "format_1/ward.csv").output

    # Our own, newer MLflow goes on in that database, and leaves it one that the older can show.
    assert shell.knndt("export", "ward", "--register", "ward", "--json").json()["version"] == 2
    assert "mlflow db upgrade" in shell.knndt("ui").errors
    assert_it_serves_only_this_machine(environment)


def assert_it_serves_only_this_machine(environment):

    command = [sys.executable, "-m", "knndt", "ui", "--port", str(free_port())]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            home = process.stdout.readline().split()[-1].partition("#")[0]
            search = f"{home}api/2.0/mlflow/experiments/search?max_results=9"
            assert "</head>" in requests.get(home).text and "knndt leaderboard" in requests.get(search).text
            assert requests.get(search, headers={"Host": "other.example"}).status_code == 400
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
