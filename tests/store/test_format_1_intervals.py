"""Format 1's intervals are made again on reading, and equal those of a study that is run today."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import knndt
from knndt.store.folder import StudyFolder
from knndt.store.workspace import Workspace
from tests.tables import clinic, quick


def limits(result):
    scores = [own for name, own in result.headline.items() if name != "npv"]  # format 1 had none
    return [end for own in (*scores, result.over_baseline) for end in (own.low, own.high)]


def as_format_1(study, **fields):
    """The study as it is read once all that format 1 lacked is gone."""
    held = study.held_out()
    np.savez(
        study.files.held_out, rows=held.rows, split=held.split, truth=held.truth, predictions=held.predictions
    )
    result = json.loads(study.files.result.read_text()) | {"format": 1} | fields
    for own in (*result["headline"].values(), result["over_baseline"]):
        own["low"] = own["high"] = own["value"]
    study.files.result.write_text(json.dumps(result))
    return StudyFolder(study.folder.path).finished()


def test_the_released_examples_get_the_intervals_of_a_new_run(tmp_path, monkeypatch):
    example = Path(__file__).with_name("format_1")
    for name in ("ward.csv", "ward.yaml"):
        shutil.copy(example / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    today = knndt.run("ward.yaml", track=False, quiet=True)
    for study in Workspace.at(example).leaderboard():
        again = today[study.record.model].stored.result
        assert limits(study.result) == pytest.approx(limits(again))
        stored = json.loads(study.files.result.read_text())
        assert {name: again.headline[name].value for name in stored["headline"]} == pytest.approx(
            {name: own["value"] for name, own in stored["headline"].items()}
        )


@pytest.mark.parametrize(
    ("classes", "keys"),
    [
        (3, {}),
        (0, {}),
        (2, {"groups": "ward"}),
        (2, {"evaluation": "holdout"}),
        (0, {"evaluation": "holdout"}),
    ],
)
def test_the_groups_and_the_baseline_are_recovered(classes, keys):
    frame = clinic(classes=classes).assign(**({"ward": np.arange(120) % 12} if "groups" in keys else {}))
    result = quick(frame, model="tree", **keys)
    assert limits(as_format_1(result.stored).result) == pytest.approx(limits(result.stored.result))


@pytest.mark.parametrize("evaluation", ["holdout", "cv"])
def test_groups_that_the_splits_do_not_show_still_widen_the_interval(evaluation):
    patients = clinic(200).reset_index(names="person")
    visits = patients.loc[patients.index.repeat(6)].reset_index(drop=True)
    result = quick(visits, model="tree", groups="person", evaluation=evaluation)
    held, today = result.stored.held_out(), result.stored.result.headline["brier"]
    losses = np.square(held.predictions[:, 1] - held.truth)[::6]
    bootstrap = np.random.default_rng(0).choice(losses, (1000, len(losses))).mean(axis=1)
    stored = as_format_1(result.stored, samples={"brier": bootstrap.tolist()}).result.headline["brier"]
    assert stored.high - stored.low == pytest.approx(today.high - today.low, rel=0.15)
