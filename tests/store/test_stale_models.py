"""`export` hands over the model of today's data and today's config, or stops."""

import json
import os
from pathlib import Path

import mlflow
import pandas as pd

from tests.shell import knndt
from tests.tables import clinic


def exported(folder):
    return json.loads(Path(folder, "model/data/model.json").read_text())


def test_a_changed_data_file_stops_an_export_and_a_resaved_one_does_not(ward):
    study_run = knndt("compare", "--json").json()[0]["run_id"]
    clinic().to_csv("ward.csv", index=False, sep=";")
    assert knndt("export", "ward", "-o", "best").status == 0
    clinic(rows=150, seed=1).to_csv("ward.csv", index=False)
    os.utime("ward.csv", (0, 0))
    for which in (["ward"], ["--run", study_run]):
        refusal = knndt("export", *which, "-o", "new")
        assert refusal.status == 2 and "has changed since" in refusal.errors and not Path("new").exists()
    assert knndt("export", "ward", "-o", "new", "--allow-stale").status == 0
    assert exported("new")["data"]["rows"] == 120


def test_an_exported_config_run_on_the_new_data_gives_the_new_model(ward):
    knndt("export", "ward", "--model", "tree", "-o", "best")
    clinic(rows=150, seed=1).to_csv("ward.csv", index=False)
    assert knndt("run", "best/config.yaml").status == knndt("export", "ward", "-o", "best").status == 0
    assert (exported("best")["model"], exported("best")["data"]["rows"]) == ("tree", 150)
    assert "on other data since" in knndt("export", "ward", "--model", "knn", "-o", "best").errors


def test_a_later_run_on_another_file_stops_an_export(ward):
    knndt("export", "ward", "-o", "best")
    clinic(rows=150, seed=1).to_csv("june.csv", index=False)
    [later] = knndt("run", "best/config.yaml", "--set", "data.source=june.csv", "--json").json()
    assert "on other data since" in knndt("export", "ward", "-o", "best").errors
    assert knndt("export", "--run", later["run_id"], "-o", "best").status == 0
    assert exported("best")["data"]["rows"] == 150


def test_a_renamed_model_is_marked_passed_over_and_can_be_deleted(ward):
    def in_mlflow():
        client = mlflow.MlflowClient(f"sqlite:///{ward}/mlflow.db")
        return {
            run.data.tags["model"]: run.data.tags["in_config"]
            for run in client.search_runs(["1"], "tags.leaderboard = 'yes'")
        }

    config = json.loads(Path("ward.yaml").read_text())
    config["models"] = {"poor": config["models"]["knn"] | {"estimator": "knn", "k": 1}}
    Path("poor.yaml").write_text(json.dumps(config))
    assert knndt("run", "ward.yaml", "--model", "knn").status == 0
    assert in_mlflow() == {"knn": "yes", "tree": "yes"}

    assert "tree is no longer in the config" in knndt("run", "poor.yaml").errors
    assert "knndt delete ward --model tree" in knndt("compare").output
    assert in_mlflow() == {"knn": "no", "tree": "no", "poor": "yes"}
    board = pd.DataFrame(knndt("compare", "--json").json())
    assert board["model"][board["nested"].str["brier"].idxmax()] == "poor"
    assert knndt("export", "ward", "-o", "best", "--json").json()["model"] == "poor"

    assert "Did you mean 'tree'" in knndt("delete", "ward", "--model", "tre", "--yes").errors
    assert knndt("delete", "ward", "--model", "tree", "--yes").status == 0
    assert in_mlflow() == {"knn": "no", "poor": "yes"}
    assert [row["model"] for row in knndt("compare", "--json").json()] == ["knn", "poor"]


def test_an_export_that_passes_over_a_model_says_so(ward):
    config = json.loads(Path("ward.yaml").read_text())
    Path("less.yaml").write_text(json.dumps(config | {"models": {"tree": config["models"]["tree"]}}))
    assert knndt("run", "less.yaml").status == 0
    assert "knn is no longer in the config" in knndt("export", "ward", "-o", "best").errors
    assert exported("best")["model"] == "tree"


def test_a_study_on_a_single_validation_split_is_exported_and_knows_its_rows(ward):
    single = ["--set", "evaluation=holdout", "--set", "cv.folds=1"]
    assert knndt("run", "ward.yaml", *single).status == knndt("export", "ward", "-o", "best").status == 0
    assert "No row of ward.csv is new" in knndt("evaluate", "best", "ward.csv").errors
