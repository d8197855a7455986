"""Every family and step, built in or a user's own, from its config to its predictions."""

import io
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import clone

from knndt import UserError, load_model
from knndt.families import FAMILIES
from knndt.search.lookup import find_family, find_step
from knndt.search.space import values
from knndt.steps import STEPS
from knndt.store.workspace import Workspace
from tests.shell import knndt
from tests.tables import SMALL_SPACES, clinic, plans, quick

TOYS = "tests.seams.toys"
TRUST = [f"{TOYS}.{name}" for name in ("Clipper", "Recentre", "EveryOther")]


def small_space(reference):
    """The first and the middle default value of each of a family's settings."""
    if find_family(reference, "").source:
        return {}
    [plan] = plans(clinic(), models={"it": {"estimator": reference}})
    ends = {name: values(own) for name, own in plan.learner.space.dimensions.items()}
    return {"estimator": reference} | {
        name: list(dict.fromkeys([own[0], own[len(own) // 2]])) for name, own in ends.items()
    }


def behind_a_tree(reference):
    """Every value that a step's settings can take, unless it has defaults."""
    named = {
        own.name: list(own.choices)
        for own in find_step(reference).parameters
        if own.choices and own.default is None
    }
    host = {"estimator": f"{TOYS}:PRUNED", "ccp_alpha": [0.01, 0.05]}
    return host | named | ({} if reference in STEPS else {"steps": [reference]})


MODELS = {name: small_space(name) for name in FAMILIES} | {"toy": {"estimator": f"{TOYS}:PRUNED"}}
MODELS |= {f"step_{name}": behind_a_tree(name) for name in STEPS}
MODELS |= {f"step_{name}": behind_a_tree(f"{TOYS}:{name}") for name in ("CLIP", "RECENTRE", "EveryOther")}
MODELS["own_steps"] = {"estimator": "tree", "max_depth": [1, 3], "cost": "gini", "min_samples_leaf": 5} | {
    "select": ["pca", "forest"],
    "features": 2,
    "steps": [f"{TOYS}:CLIP", f"{TOYS}:RECENTRE"],
}
MODELS["own_steps_blend"] = {"estimator": "blend", "of": "own_steps"}
CV = {"folds": 2, "repeats": 1, "inner_folds": 2}
models = pytest.mark.parametrize("model", MODELS)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    clinic(gaps=0.05).to_csv(folder / "ward.csv", index=False)
    config = {"data": {"source": "ward.csv"}, "cv": CV, "models": MODELS}
    (folder / "ward.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    rows = knndt("run", folder / "ward.yaml", "--workspace", folder, "--json").json()
    assert [row["model"] for row in rows] == list(MODELS)
    return folder, {row["model"]: row for row in rows}


@models
def test_it_is_searched_nested_drawn_and_logged(workspace, model):
    folder, rows = workspace
    assert rows[model]["failed"] == 0 and rows[model]["nested"]["roc_auc"] > 0.65
    [study] = (own for own in Workspace.at(folder).leaderboard() if own.record.model == model)
    client = mlflow.MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")
    figures = {Path(file.path).stem for file in client.list_artifacts(rows[model]["run_id"], "figures")}
    assert figures >= {"curves", "calibration", "confusion"}
    assert (figures >= {"bias-variance", "boundaries", "ablation"}) == (study.record.source is None)
    experiment = client.get_experiment_by_name("knndt trials: ward").experiment_id
    assert len(client.search_runs([experiment], f"tags.study = '{study.record.id}'")) == rows[model]["trials"]
    report = study.files.report.read_text()
    assert all(words[1:] in report for words in (study.record.traits.words, *study.record.traits.steps))


@models
def test_its_export_predicts_alike_everywhere_and_its_config_repeats_it(workspace, model, monkeypatch):
    (folder, rows), export = workspace, workspace[0] / f"best_{model}"
    monkeypatch.setenv("KNNDT_TRUST", ",".join(TRUST))
    assert knndt("export", "ward", "--model", model, "-o", export, "--workspace", folder).status == 0
    frame, pipeline = pd.read_csv(folder / "ward.csv"), load_model(export)
    printed = pd.read_csv(io.StringIO(knndt("predict", export, folder / "ward.csv").output))
    served = mlflow.pyfunc.load_model(export / "model").predict(frame)
    assert list(printed["prediction"]) == list(pipeline.predict(frame)) == list(served)
    shares = pipeline.predict_proba(frame)
    np.testing.assert_allclose(printed[["probability_no", "probability_yes"]], shares, atol=1e-12)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(clone(pipeline).fit(frame, frame["target"]).predict_proba(frame), shares)
    again = quick(export / "config.yaml", models=None, cv=None)
    assert again.stored.result.cv == rows[model]["cv"]


@models
@pytest.mark.parametrize("classes", [3, 0])
def test_what_is_scored_is_what_is_exported(model, classes):
    frame, space = clinic(classes=classes, gaps=0.05), MODELS[model]
    spaces = MODELS | {
        "knn": SMALL_SPACES["knn"],
        "own_steps": MODELS["own_steps"] | {"cost": "gini" if classes else "squared_error"},
    }
    if model == "tree" and not classes:
        spaces["tree"] = space | {"cost": "squared_error"}
    family = find_family(space.get("estimator", model), "")
    if not classes and model == "step_calibrate":
        with pytest.raises(UserError, match="calibrate is for probabilities"):
            quick(frame, models=spaces, model=model)
        return
    if not (classes or family.regressor or family.source):
        with pytest.raises(UserError, match="does not do regression"):
            quick(frame, models=spaces, model=model)
        return
    result = quick(frame, models=spaces, model=model, cv=CV, evaluation="holdout")
    [split], held = result.plan.folds.outer, result.stored.held_out()
    refitted = clone(result.pipeline).fit(frame.iloc[split.train], frame["target"].iloc[split.train])
    predict = refitted.predict_proba if classes else lambda rows: refitted.predict(rows)[:, None]
    np.testing.assert_array_equal(predict(frame.iloc[held.rows]), held.predictions)
