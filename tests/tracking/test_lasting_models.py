"""A logged model stays loadable, and a run's scores follow its study's."""

import json
import math
import shutil

import mlflow
import pytest
from sklearn.datasets import load_iris

from knndt.store.files import remove
from knndt.store.workspace import Workspace
from knndt.tracking.commands import locate_run, sync
from knndt.tracking.databases import SQLite
from knndt.tracking.destination import Destination
from tests.tables import clinic
from tests.tracking.stores import (
    KNN,
    artifacts,
    assert_each_run_once,
    client_of,
    experiment,
    of_kind,
    publish,
    runs_in,
    study,
    told,
    uri_of,
)


@pytest.fixture
def load():
    def predictions(destination, address):
        mlflow.set_tracking_uri(uri_of(destination))
        mlflow.set_registry_uri(uri_of(destination))
        model = mlflow.pyfunc.load_model(address)
        rows = load_iris(as_frame=True).data
        return model.predict(rows, params={"probabilities": True}).to_csv()

    yield predictions
    mlflow.set_tracking_uri(None)
    mlflow.set_registry_uri(None)


def search(destination, trials):
    space, budget = KNN | {"k": list(range(1, 90, 8))}, {"sampler": "random", "trials": trials}
    folder = study(destination.workspace, search=budget, models={"knn": space}, ablation=False)
    publish(destination, [folder])
    return destination.run_id(folder)


def test_a_registered_model_outlasts_a_larger_budget(destination, load):
    first = search(destination, 1)
    address = f"runs:/{first}/model"
    before = load(destination, address)
    version = mlflow.register_model(address, f"iris-{first}")
    last = search(destination, 12)
    assert sync(destination).error is None
    assert load(destination, address) == load(destination, f"models:/{version.name}/1") == before
    assert load(destination, f"runs:/{last}/model") != before
    shown = runs_in(destination, "tags.kind = 'study' AND tags.leaderboard = 'yes' AND tags.model = 'knn'")
    assert [run.info.run_id for run in shown] == [last]
    assert locate_run(destination, first)[1:] == ("study", 1)


def test_a_rebuilt_store_has_every_model_under_its_old_id(own, load):
    address = f"runs:/{search(own, 1)}/model"
    before = load(own, address)
    search(own, 12)
    own.file.unlink()
    for folder in own.workspace.mlruns.glob("[0-9]*"):
        remove(folder)
    rebuilt = Destination.own(Workspace.at(shutil.move(own.workspace.root, "elsewhere")))
    SQLite(rebuilt.file).close()
    client_of(rebuilt).create_experiment("takes the first number")
    assert sync(rebuilt).error is None
    assert load(rebuilt, address) == before


def test_a_registered_model_follows_a_moved_workspace(own, load):
    address = f"runs:/{search(own, 1)}/model"
    before = load(own, address)
    mlflow.register_model(address, "iris")
    moved = Destination.own(Workspace.at(shutil.move(own.workspace.root, "moved")))
    sync(moved)
    assert load(moved, "models:/iris/1") == before


def test_changed_intervals_reach_the_same_runs(destination):
    folder = destination.workspace.folders()[0]
    publish(destination, [folder])
    before = {run.info.run_id for run in runs_in(destination)}
    client_of(destination).log_metric(destination.run_id(folder), "mine", 7)
    path = folder.finished().files.result
    result = json.loads(path.read_text())
    result["headline"]["f1"]["low"] = result["ablations"][0]["change"]["low"] = -0.25
    path.write_text(json.dumps(result))
    assert publish(destination, [folder]).written == 2
    [run] = of_kind(destination, "study")
    assert (run.data.metrics["nested_f1_low"], run.data.metrics["mine"]) == (-0.25, 7)
    assert -0.25 in [run.data.metrics["delta_brier_low"] for run in of_kind(destination, "ablation")]
    assert len(client_of(destination).get_metric_history(run.info.run_id, "score")) == 1
    assert {run.info.run_id for run in runs_in(destination)} == before


def test_what_a_config_no_longer_asks_for_leaves_the_studys_run(destination):
    table = clinic(180)
    table[:140].to_csv("ward.csv", index=False), table[140:].to_csv("other.csv", index=False)

    def run_with(data, **keys):
        data = {"source": "ward.csv", **data}
        folder = study(
            destination.workspace, data=data, models={"knn": KNN | {"k": 3}}, ablation=False, **keys
        )
        publish(destination, [folder])
        return client_of(destination).get_run(destination.run_id(folder))

    def external(run):
        return [
            name for name, value in run.data.metrics.items() if "external" in name and not math.isnan(value)
        ]

    before = run_with({"test": "other.csv"}, subgroups=["pain"])
    assert "external_brier" in external(before) and "subgroups.csv" in artifacts(destination, before)
    client_of(destination).log_metric(before.info.run_id, "externally_judged", 7)
    after = run_with({})
    assert after.info.run_id == before.info.run_id and external(after) == ["externally_judged"]
    assert "knndt.checks" not in after.data.tags and "subgroups.csv" not in artifacts(destination, after)
    assert destination.backend == "http" or "external_brier" not in after.data.metrics


def test_deleting_one_model_takes_it_out_of_the_others_report(own):
    publish(own)
    [knn] = of_kind(own, "study", "knn")
    assert b"max_depth" in artifacts(own, knn)["report.html"]
    assert told(own, "delete", "iris", "--model", "tree", "--yes").status == 0
    assert_each_run_once(own)
    assert b"max_depth" not in artifacts(own, knn)["report.html"]
    assert "tree" not in experiment(own, "trials: iris").tags["mlflow.note.content"]
