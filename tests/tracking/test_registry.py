"""`export --register`, and what `delete` does with registered models."""

import shutil
import uuid
from pathlib import Path

import mlflow
import pytest
from sklearn.datasets import load_iris

import knndt
from knndt.store.workspace import Workspace
from knndt.tracking.commands import sync
from knndt.tracking.destination import Destination
from tests.tracking.stores import QUICK, of_kind, publish, told, uri_of
from tests.tracking.test_leaks import found_in, marked_table

ROWS = load_iris(as_frame=True).data


@pytest.fixture
def name():
    yield f"iris model-{uuid.uuid4().hex}"
    mlflow.set_tracking_uri(None)
    mlflow.set_registry_uri(None)


def use(destination):
    mlflow.set_tracking_uri(uri_of(destination))
    mlflow.set_registry_uri(uri_of(destination))
    return mlflow.MlflowClient()


def shares(address):
    return mlflow.pyfunc.load_model(address).predict(ROWS, params={"probabilities": True}).to_csv()


def test_a_registered_model_outlasts_its_study_unless_it_is_unregistered(destination, name):
    for version, model in enumerate(["knn", "tree", "tree"], 1):
        words = ("--model", model, "--register", name, "--share-rows", "-o", model, "--json")
        assert told(destination, "export", "iris", *words).json()["uri"] == f"models:/{name}/{version}"
    client = use(destination)
    assert client.get_model_version(name, "2").tags["model"] == "tree"
    assert shares(f"models:/{name}/3") == shares("tree/model") != shares("knn/model")

    kept = told(destination, "delete", "iris", "--model", "knn", "--yes")
    assert kept.status == 0 and f"The registry keeps models:/{name}/1" in kept.errors
    assert shares(f"models:/{name}/1") == shares("knn/model")

    client.set_registered_model_alias(name, "champion", "2")
    assert f"models:/{name}/2" in told(destination, "delete", "iris", "--unregister", "--yes").output
    assert [int(own.version) for own in client.search_model_versions(f"name = '{name}'")] == [1]
    assert client.get_registered_model(name).aliases == {}
    assert [run.data.tags["model"] for run in of_kind(destination, "registered")] == ["knn"]


def test_delete_stops_before_it_breaks_a_version_made_in_mlflow(destination, name):
    publish(destination)
    client, [run] = use(destination), of_kind(destination, "study", "knn")
    mlflow.register_model(f"runs:/{run.info.run_id}/model", name)
    refused = told(destination, "delete", "iris", "--yes")
    assert refused.status == 2 and f"would break models:/{name}/1" in refused.errors
    assert len(destination.workspace.folders()) == 2 and shares(f"models:/{name}/1")
    assert told(destination, "delete", "iris", "--yes", "--unregister").status == 0
    assert not client.search_model_versions(f"name = '{name}'")


def test_a_trials_model_is_registered_and_follows_a_moved_workspace(own, name):
    publish(own)
    trial = of_kind(own, "trial", "knn")[0].info.run_id
    assert told(own, "export", "--run", trial, "--register", name, "-o", "trial").status == 0
    moved = Destination.own(Workspace.at(shutil.move(own.workspace.root, "moved")))
    sync(moved)
    use(moved)
    assert shares(f"models:/{name}/1") == shares("trial/model")


def test_an_outside_registry_gets_no_rows_without_leave(tmp_path, name, no_figures):
    frame, uri = marked_table("classification"), f"sqlite:///{tmp_path}/team/mlflow.db"
    models = {"knn": {"k": 3, "distance": "euclidean", "similarity": "constant", "scaler": "standard"}}
    models |= {"tree": {"max_depth": 2, "min_samples_leaf": 5}}
    models |= {"lone": {"estimator": "tree", "max_depth": 20, "min_samples_leaf": 1}}
    keys = {"workspace": "home", "tracking_uri": uri, "quiet": True, "ablation": False, "evaluation": "cv"}
    result = knndt.run(frame, models=models, **keys, **QUICK)
    for model in ("knn", "lone"):
        with pytest.raises(knndt.UserError, match="add --share-rows"):
            result[model].export("refused", register=name)
    assert not Path("refused").exists()
    assert result["tree"].export(register=name) == f"models:/{name}/1"
    assert found_in(tmp_path / "team", frame) == set()
    assert result["knn"].export(register=name, share_rows=True) == f"models:/{name}/2"
    assert found_in(tmp_path / "team", frame)


@pytest.mark.parametrize("bad", ["", "a/b", "a@b", "a'; --"])
def test_a_name_that_could_not_be_loaded_is_refused(own, bad):
    assert "cannot name a registered model" in told(own, "export", "iris", "--register", bad).errors


def test_a_registered_model_loads_from_a_read_only_database(own, name):
    assert told(own, "export", "iris", "--model", "tree", "--register", name, "-o", "tree").status == 0
    read_only = f"sqlite:///file:{own.workspace.root / 'mlflow.db'}?mode=ro&uri=true"
    mlflow.set_tracking_uri(read_only)
    mlflow.set_registry_uri(read_only)
    assert shares(f"models:/{name}/1") == shares("tree/model")
