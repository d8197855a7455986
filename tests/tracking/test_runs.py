"""What each run holds, as MLflow's client reads it."""

import json
import math
import os
import re
import statistics
from contextlib import closing

import mlflow.pyfunc
import pytest
from sklearn.datasets import load_iris

from knndt.errors import UserError
from knndt.reporting.verdicts import study_verdict
from knndt.tracking import views
from knndt.tracking.commands import locate_run, log_report
from knndt.tracking.connect import open_store
from knndt.tracking.destination import Destination
from knndt.tracking.experiments import LEADERBOARD, Experiments
from knndt.tracking.store import COLOUR, KEY, VERSION, Run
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
)

TOO_MANY_NEIGHBOURS = {"estimator": "sklearn.neighbors:KNeighborsClassifier", "n_neighbors": [3, 500]}


def on_the_leaderboard(destination):
    """The runs that the saved view asks for, in its order, and its columns."""
    saved = json.loads(experiment(destination, "leaderboard").tags[views.tag(views.LEADERBOARD)])
    state = json.loads(saved["state"])
    return runs_in(destination, state["searchFilter"], order=[state["orderByKey"]]), state["selectedColumns"]


def test_a_trial_run_holds_its_params_scores_and_picture(own):
    publish(own)
    knn = own.workspace.leaderboard()[0]
    for run in of_kind(own, "trial", "knn"):
        trial = knn.trials[int(run.data.tags["trial"])]
        assert run.data.params == {name: str(value) for name, value in trial.params.items()}
        assert run.data.metrics == {f"cv_{name}": score for name, score in trial.scores.items()} | {
            "cv_brier_sd": pytest.approx(statistics.stdev(trial.fold_scores)),
            "train_brier": trial.train_score,
            "k": trial.params["k"],
        }
        assert f"AUC {trial.scores['roc_auc']:.3f}".encode() in artifacts(own, run)["curves.svg"]
    assert_each_run_once(own)


def test_a_study_run_holds_the_winner_its_files_and_a_model_that_loads(own):
    publish(own)
    knn = own.workspace.leaderboard()[0]
    run = client_of(own).get_run(own.run_id(knn.folder))
    auc, metrics = knn.result.headline["roc_auc"], run.data.metrics
    assert [metrics[f"nested_roc_auc{end}"] for end in ("", "_low", "_high")] == [
        auc.value,
        auc.low,
        auc.high,
    ]
    assert (metrics["cv_brier"], metrics["baseline_brier"]) == (
        knn.result.cv["brier"],
        knn.result.baseline["brier"],
    )
    assert run.data.params["k"] == str(knn.result.best_params["k"])
    links, verdict, *_ = run.data.tags["mlflow.note.content"].split("\n\n")
    assert f"/runs/{run.info.run_id}/artifacts/explorer.html" in links
    assert verdict == f"**{study_verdict(knn)}** Lower Brier score is better."
    assert run.inputs.dataset_inputs[0].dataset.name == "iris"
    assert artifacts(own, run).keys() >= {"config.yaml", "report.html", "figures/curves.svg", "model/MLmodel"}
    assert '"artifact_path": "model"' in run.data.tags["mlflow.log-model.history"]
    rows = load_iris(as_frame=True).data[:3]
    assert len(mlflow.pyfunc.load_model(f"{run.info.artifact_uri}/model").predict(rows)) == 3


def test_harm_is_positive_when_an_ablation_worsens_the_score(own):
    folder = study(own.workspace, metric="accuracy")
    publish(own, [folder])
    deltas = {one.feature: one.deltas["accuracy"] for one in folder.finished().result.ablations}
    runs = of_kind(own, "ablation")
    assert {run.data.tags["feature"]: run.data.metrics["delta_accuracy"] for run in runs} == deltas
    assert any(deltas.values())
    for metrics in (run.data.metrics for run in runs):
        assert metrics["harm"] == pytest.approx(-metrics["delta_accuracy"], rel=1e-3)
        assert metrics["harm_low"] <= metrics["harm"] <= metrics["harm_high"]


def test_a_failed_trial_is_logged_with_its_cause(own):
    publish(own, [study(own.workspace, models={"theirs": TOO_MANY_NEIGHBOURS}, ablation=False)])
    [failed] = runs_in(own, "attributes.status = 'FAILED'")
    assert "n_neighbors" in failed.data.tags["error"]
    assert (failed.data.params["n_neighbors"], failed.data.metrics) == ("500", {})


def every_field(destination):
    """With ids, which differ between stores, replaced by what they name. A colour comes from an id."""
    client, runs = client_of(destination), runs_in(destination)
    experiments = {
        one.experiment_id: one for one in client.search_experiments(filter_string="name LIKE 'knndt%'")
    }
    names = {run.info.run_id: run.data.tags["study"] + run.data.tags[KEY] for run in runs}

    def neutral(tags):
        text = json.dumps(
            {key: tags[key] for key in tags.keys() - {VERSION, COLOUR, "knndt.artifactRoot"}}, sort_keys=True
        )
        text = re.sub(r"#/experiments/(\d+)", lambda match: experiments[match[1]].name, text)
        return re.sub(r"runs/([0-9a-f]{32})", lambda match: names[match[1]], text)

    fields = {one.name: neutral(one.tags) for one in experiments.values()}
    for run in runs:
        info = dict(run.info)
        home, run_id = experiments[info.pop("experiment_id")], info.pop("run_id")
        place = info.pop("artifact_uri")
        assert place == f"{home.artifact_location}/{run_id}/artifacts" or place.startswith("knndt:")
        fields[names[run_id]] = {
            "info": info | {"experiment": home.name},
            "params": run.data.params,
            "tags": neutral(run.data.tags),
            "metrics": sorted((m.key, m.value, m.timestamp, m.step) for m in run.to_proto().data.metrics),
            "curve": [dict(point) for point in client.get_metric_history(run_id, "curve/precision")],
            "inputs": [one.to_dictionary() for one in run.inputs.dataset_inputs],
            "artifacts": artifacts(destination, run),
        }
    return fields


def test_the_bulk_writer_equals_the_client_field_by_field(knn_only, server, request):
    study(knn_only, models={"theirs": TOO_MANY_NEIGHBOURS}, ablation=False)

    def written_to(uri):
        destination = Destination.of(knn_only, uri, True)
        assert publish(destination).written == 3 + 1 + 4 + 2 + 1
        return every_field(destination)

    by_the_client = written_to(server)
    assert written_to(None) == by_the_client
    if os.environ.get("KNNDT_TEST_POSTGRES"):
        assert written_to(request.getfixturevalue("postgres")) == by_the_client


def test_scores_that_are_not_finite_read_back_as_mlflow_keeps_them(destination):
    run = Run("odd", {"study": "s", KEY: "k"}, 1, 2, metrics={"nan": math.nan, "low": -math.inf})
    with closing(open_store(destination)) as store:
        [run_id] = store.write(Experiments(store).ready(LEADERBOARD).id, [(run, None)])
    metrics = client_of(destination).get_run(run_id).data.metrics
    assert math.isnan(metrics["nan"])
    assert metrics["low"] == -1.7976931348623157e308


def test_a_larger_budget_supersedes_the_study_run_and_replaces_the_ablations(destination):
    old = None
    for trials in (2, 4):
        search = {"sampler": "random", "trials": trials}
        folder = study(destination.workspace, search=search, models={"knn": KNN | {"k": [1, 2, 3, 4, 5]}})
        assert publish(destination, [folder]).written == 2 + 1 + 4 + bool(old)
        [run] = of_kind(destination, "study")
        assert run.data.metrics["trials"] == trials
        assert old != destination.run_id(folder) == run.info.run_id
        old = run.info.run_id
    assert [len(of_kind(destination, kind)) for kind in ("trial", "ablation")] == [4, 4]


def test_the_leaderboard_shows_the_latest_searches_best_first_whatever_their_task(own):
    workspace = own.workspace
    publish(own)
    first = workspace.leaderboard()[0]
    study(workspace, models={"knn": KNN | {"k": [95]}}, evaluation="cv")
    study(workspace, "diabetes", evaluation="holdout", ablation=False)
    study(
        workspace,
        origin={"dataset": "iris", "data_hash": "", "study": first.record.id, "trial": 0},
        models={"knn": KNN | {"k": 3}},
    )
    assert workspace.folders()[-1].record.replay
    publish(own, workspace.folders()[2:])
    runs, columns = on_the_leaderboard(own)
    assert [(run.info.run_name, run.data.tags["scored_by"]) for run in runs] == [
        ("diabetes knn", "test rmse"),
        ("iris knn", "cv brier"),
        ("iris tree", "nested brier"),
    ]
    assert {"metrics.`score`", "metrics.`r2`", "metrics.`roc_auc`"} <= set(columns)
    assert first.record.id not in {run.data.tags["study"] for run in runs_in(own, views.LATEST)}

    first.folder.mark_run()
    publish(own, [first.folder])
    scores = [run.data.metrics["nested_brier"] for run in on_the_leaderboard(own)[0][1:]]
    assert scores == sorted(one.result.headline["brier"].value for one in workspace.leaderboard(["iris"]))


def test_a_run_id_leads_back_to_its_study_and_trial(destination):
    folder = destination.workspace.folders()[0]
    publish(destination, [folder])
    [trial] = runs_in(destination, "tags.trial = '2'")
    assert locate_run(destination, trial.info.run_id) == (folder, "trial", 2)
    assert locate_run(destination, destination.run_id(folder)) == (folder, "study", 3)
    with pytest.raises(UserError, match="neither a trial nor a study"):
        locate_run(destination, of_kind(destination, "ablation")[0].info.run_id)
    for unknown in ("0" * 32, "' OR 1"):
        with pytest.raises(UserError, match="has no run"):
            locate_run(destination, unknown)


def test_a_new_report_replaces_the_last_of_the_same_datasets(own):
    studies = own.workspace.leaderboard()
    reports = []
    for shown in (studies[:1], studies):
        assert log_report(own, shown).written == 1
        [run] = of_kind(own, "report")
        reports.append(artifacts(own, run)["report.html"])
    assert len(reports[1]) > len(reports[0])
