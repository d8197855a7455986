"""No row's value reaches an outside store, and a caller's MLflow sees nothing of ours."""

import base64
import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import knndt
from knndt.store.workspace import Workspace
from knndt.tracking.commands import log_report
from knndt.tracking.destination import Destination
from tests.tracking.stores import KNN, QUICK, files_under

ROWS = 201


class Quoting(Ridge):
    def fit(self, X, y):
        if self.alpha > 1:
            raise ValueError("Cannot use MARKcell")
        return super().fit(X, y)


def marked_table(task):
    """Every number is one row's alone, as is every text with MARK in it."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": random.normal(5e4, 9e3, ROWS), "level": random.normal(3e6, 4e5, ROWS)})
    frame["ward"] = random.choice(["east", "north", "west"], ROWS)
    frame.loc[:2, "ward"] = ["MARKward", "MARKannex", "markANNEX"]
    frame["patient_id"] = [f"MARK{row:04}" for row in range(ROWS)]
    frame["remark"] = [f"MARK{row} was seen by the nurse on a day" for row in range(ROWS)]
    frame.loc[5:14, "level"] = np.nan
    risk = frame["dose"] + 9e3 * (frame["ward"] == "east") + random.normal(0, 3e3, ROWS)
    return frame.assign(target=risk if task == "regression" else np.where(risk > 5.5e4, "ill", "well"))


def unpacked(content):
    yield content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield from map(archive.read, archive.namelist())
    yield from map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", content))


def found_in(folder, frame):
    """The files that hold a marked text, or a row's number: as bytes, written out, or shown as an extreme."""
    numbers = frame.select_dtypes("number")
    values = numbers.stack().dropna().to_numpy()
    written = {repr(value)[:11].encode() for value in values.tolist()}
    marks = [b"MARK", b"markANNEX", *(f">{end:,.0f}<".encode() for end in (*numbers.min(), *numbers.max()))]

    def holds_a_value(content):
        at_each_byte = np.ndarray(max(len(content) - 7, 0), np.uint64, content, strides=1)
        return (
            any(mark in content for mark in marks)
            or not written.isdisjoint(found[:11] for found in re.findall(rb"[0-9.]{11,}", content))
            or pd.Series(at_each_byte)
            .isin([*values.view(np.uint64), *values.byteswap().view(np.uint64)])
            .any()
        )

    return {
        name for name, content in files_under(folder).items() if any(map(holds_a_value, unpacked(content)))
    }


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_no_byte_in_an_outside_store_is_a_rows_value(tmp_path, task):
    frame, uri = marked_table(task), f"sqlite:///{tmp_path}/team/mlflow.db"
    (tmp_path / "team").mkdir()
    tree = {"estimator": "tree", "max_depth": [2, 3], "min_samples_leaf": 5}
    models = {"knn": KNN, "tree": tree}
    if task == "regression":
        models["own"] = {"estimator": f"{__name__}:Quoting", "alpha": [1, 2]}
    result = knndt.run(frame, models=models, workspace="home", tracking_uri=uri, quiet=True, **QUICK)
    home = Workspace.at("home")
    assert log_report(Destination.of(home, uri), home.leaderboard()).error is None

    assert {"model.json", "pipeline.skops", "report.html"} <= {
        Path(name).name for name in found_in(home.studies, frame)
    }
    assert result.trials["error"].notna().sum() == ("own" in models)
    assert found_in(tmp_path / "team", frame) == set()
    [sent] = tmp_path.glob("team/mlruns/*/*/artifacts/model")
    ours, theirs = result["tree"].pipeline, mlflow.pyfunc.load_model(str(sent))
    for rows in (frame, frame.assign(dose=frame["dose"].mask(frame.index % 2 == 0))):
        assert list(theirs.predict(rows)) == list(ours.predict(rows))


@pytest.mark.parametrize("rare_flag", [False, True])
def test_the_linear_model_goes_outside_unless_it_weighs_a_rare_category(tmp_path, rare_flag):
    frame, uri = marked_table("classification"), f"sqlite:///{tmp_path}/team/mlflow.db"
    (tmp_path / "team").mkdir()
    if rare_flag:  # the rare wards are pooled, and need no names
        frame["flag"] = ["MARKflag"] + ["none"] * (ROWS - 1)
    # The blend's figures are looked at once.
    models = {"linear": {}} if rare_flag else {"knn": KNN, "blend": {}, "linear": {}}
    knndt.run(frame, models=models, tracking_uri=uri, quiet=True, ablation=False, **QUICK)
    assert found_in(tmp_path / "team", frame) == set()
    assert len(list(tmp_path.glob("team/mlruns/*/*/artifacts/model"))) == (not rare_flag)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(flag=["MARKflag"] + ["none"] * (ROWS - 1)),
        lambda frame: frame.assign(target=["MARKclass", *frame["target"][1:]]),
    ],
)
def test_a_model_that_needs_a_rows_value_is_held_back(tmp_path, change):
    frame, models = change(marked_table("classification")), {"tree": {"max_depth": 2, "min_samples_leaf": 5}}
    (tmp_path / "team").mkdir()
    uri = f"sqlite:///{tmp_path}/team/mlflow.db"
    knndt.run(frame, models=models, tracking_uri=uri, quiet=True, ablation=False, evaluation="cv", **QUICK)
    assert log_report(Destination.of(Workspace.at("."), uri), Workspace.at(".").leaderboard()).error is None
    assert found_in(tmp_path / "team", frame) == set()


AUTOLOGGING_CALLER = """
import os, mlflow
from sklearn.linear_model import Ridge
from knndt.tracking.databases import SQLite
from pathlib import Path

SQLite(Path("theirs.db")).close()
mlflow.set_tracking_uri("sqlite:///theirs.db")
mlflow.autolog(log_models=False)
import knndt
from tests.tables import SMALL_SPACES, clinic

def logged():
    return [run.to_dictionary()
            for run in mlflow.search_runs(search_all_experiments=True, output_format="list")]

def use_knndt(jobs):
    forest = {"estimator": "sklearn.ensemble:RandomForestClassifier", "n_estimators": [2, 3], "n_jobs": 2}
    result = knndt.run(clinic(), models={"tree": SMALL_SPACES["tree"], "forest": forest}, jobs=jobs,
                       cv={"folds": 2, "repeats": 1, "inner_folds": 2}, track=False, quiet=True)
    result["forest"].pipeline, result["forest"].export("best"), result.figure("search")

environment = dict(os.environ)
use_knndt(1)
assert logged() == [] and mlflow.active_run() is None
assert all(environment.get(key) == os.environ[key] for key in os.environ if key.startswith("MLFLOW"))
with mlflow.start_run() as theirs:
    before = logged()
    import knndt.workflow.launch as launch
    launch.SECONDS_WORTH_A_WORKER = 1e-9
    use_knndt(2)
    assert logged() == before and mlflow.active_run() is theirs
    Ridge().fit([[0], [1]], [0, 1])
assert "alpha" in logged()[0]["data"]["params"]
"""


def test_a_callers_autologging_sees_nothing_of_ours_and_goes_on_afterwards(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    ran = subprocess.run([sys.executable, "-c", AUTOLOGGING_CALLER], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
