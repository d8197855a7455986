import operator
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import knndt
from knndt.models.knn.similarities import SIMILARITIES
from knndt.models.scalers import SCALERS
from knndt.workflow.explain import explain_rows
from tests import shell
from tests.shipping.models import READING, awkward, fitted, new_rows
from tests.tables import clinic, quick

KNN = {"k": 7, "distance": "euclidean", "similarity": "constant", "scaler": "standard"}
FORMAT_1 = Path(__file__).parents[1] / "store" / "format_1"


def explained(frame, model, section, rows, **keys):
    pipeline, data = fitted(frame, model, section, **keys)
    return pipeline, explain_rows(pipeline, data, rows, ())


def figures_of(pipeline, rows, found):
    if found[0].label is None:
        return pipeline.predict(rows)
    places = [list(own.probabilities).index(own.label) for own in found]
    return pipeline.predict_proba(rows)[np.arange(len(rows)), places]


def outcome(neighbour, reasons):
    return neighbour.outcome if reasons.label is None else neighbour.outcome == reasons.label


def coarse(rows, seed, classes):
    """With many ties and copies."""
    return clinic(rows, seed, classes, gaps=0.05).round({"signal": 0, "noise": 0})


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_the_neighbours_weights_and_outcomes_give_the_prediction(similarity, classes):
    distances = ["euclidean", "manhattan", "minkowski", "correlation_weighted", "forest"]
    for distance, k, table in zip(
        distances, [7, 1, 40, 12, 5], [coarse, coarse, clinic, coarse, clinic], strict=True
    ):
        train, rows = table(100, 0, classes), table(15, 1, classes)
        section = KNN | {"k": k, "distance": distance, "similarity": similarity}
        section |= {"p": 3} if distance == "minkowski" else {}
        pipeline, found = explained(train, "knn", section, rows, **{"data.groups": False})
        assert [own.prediction for own in found] == pipeline.predict(rows).tolist()
        for own, figure in zip(found, figures_of(pipeline, rows, found), strict=True):
            weights = np.array([one.weight for one in own.neighbours])
            outcomes = np.array([outcome(one, own) for one in own.neighbours], float)
            mean = (train["target"] == own.label).mean() if classes else train["target"].mean()
            total = own.start + sum(one.pull for one in own.neighbours)
            if similarity != "trend":
                assert total == pytest.approx(mean + weights @ (outcomes - mean), abs=1e-9)
            if similarity not in ("trend", "kriging"):
                assert (weights.sum(), weights @ outcomes) == pytest.approx((1, figure), abs=1e-9)
            if similarity == "kriging" and classes:
                votes = pd.Series(weights).groupby([one.outcome for one in own.neighbours]).sum()
                shares = train["target"].value_counts(normalize=True) * (1 - weights.sum())
                shares = shares.add(votes, fill_value=0).clip(0)
                assert shares[own.label] / shares.sum() == pytest.approx(figure, abs=1e-9)
            else:
                assert (total, own.remainder) == pytest.approx((figure, 0), abs=1e-9)
            assert total + own.remainder == pytest.approx(figure, abs=1e-9)


def test_the_neighbours_are_those_that_scikit_learn_finds():
    train, rows = clinic().drop(columns="pain"), clinic(5, seed=1)
    X = train[["noise", "signal"]]
    nearest = (
        NearestNeighbors(n_neighbors=7).fit(X / X.std(ddof=0)).kneighbors(rows[X.columns] / X.std(ddof=0))
    )
    for own, distances, places in zip(explained(train, "knn", KNN, rows)[1], *nearest, strict=True):
        assert [one.values | {"target": one.outcome} for one in own.neighbours] == train.iloc[places].to_dict(
            "records"
        )
        assert [one.distance for one in own.neighbours] == pytest.approx(distances)


@pytest.mark.parametrize(
    "steps", [*({"scaler": name} for name in SCALERS), {"select": "forest", "features": 2}]
)
def test_a_neighbour_is_shown_as_its_training_row_was_written(steps):
    train = clinic().assign(signal=lambda rows: (rows["signal"] * 1e3 + 1e6).round(1), sex=["f", "m"] * 60)
    known = train.to_dict("records")
    for own in explained(train, "knn", KNN | steps, train.head(3))[1]:
        for one in own.neighbours:
            shown = {name: cell for name, cell in one.values.items() if cell is not None}
            assert len(shown) == (0 if "nca" in steps.values() else 2 if "select" in steps else 4)
            assert any((shown | {"target": one.outcome}).items() <= row.items() for row in known)


def test_a_blend_lists_each_neighbour_once_with_its_mean_weight():
    train, rows = clinic(), clinic(5, seed=1)
    members = [KNN, KNN | {"scaler": "rank", "k": 3}, KNN | {"scaler": "log", "similarity": "tapered"}]
    pipeline, found = explained(train, "blend", {"members": members}, rows)
    apart = [explained(train, "knn", member, rows)[1] for member in members]
    for own, figure, *views in zip(found, figures_of(pipeline, rows, found), *apart, strict=True):
        weights = pd.DataFrame(
            {one.values["signal"]: one.weight for one in view.neighbours} for view in views
        )
        assert len(own.neighbours) == weights.shape[1]
        assert {one.values["signal"]: one.weight for one in own.neighbours} == pytest.approx(
            dict(weights.sum() / 3)
        )
        assert sum(one.weight * outcome(one, own) for one in own.neighbours) == pytest.approx(figure)


def holds(question, cell):
    rest, order = question.condition.removeprefix(f"{question.column} "), ["low", "mid", "high"]
    sign, bound = re.fullmatch(r"(≤|>|is above|is at most|is not|is) (.*)", rest).groups()
    if sign in ("is", "is not"):
        return (cell == bound.replace("a rare level", "(a rare level)")) == (sign == "is")
    size = order.index if sign.startswith("is") else lambda text: float(str(text).rstrip("%"))
    return (operator.gt if sign in (">", "is above") else operator.le)(size(cell), size(bound))


def test_a_path_is_true_of_its_row_and_ends_in_the_prediction():
    rows, tree = new_rows(), {"max_depth": 6, "cost": "gini", "min_samples_leaf": 1, "shrinkage": 3}
    pipeline, found = explained(awkward(400), "tree", tree, rows, **READING)
    assert [own.path[-1].figure for own in found] == pytest.approx(figures_of(pipeline, rows, found))
    questions = [question for own in found for question in own.path]
    assert all(holds(own, own.value if own.read_as is None else own.read_as) for own in questions)
    assert len({own.column for own in questions}) > 5 and any(own.value is None for own in questions)
    leaves = pd.Series(
        [str([one.condition for one in own.path]) for own in explained(clinic(), "tree", tree, clinic())[1]]
    )
    sizes = [own.path[-1].rows for own in explained(clinic(), "tree", tree, clinic())[1]]
    assert leaves.map(leaves.value_counts()).tolist() == sizes


@pytest.mark.parametrize("model", ["linear", "prototypes"])
def test_a_columns_move_is_the_change_from_its_typical_value(model):
    train, rows = clinic(), clinic(6, seed=1)
    pipeline, found = explained(train, model, {"calibrate": True}, rows, threshold=0.1)
    typical = {name: train[name].median() for name in ("signal", "noise")} | {"pain": train["pain"].mode()[0]}
    for name, value in typical.items():
        change = pipeline.predict_proba(rows) - pipeline.predict_proba(rows.assign(**{name: value}))
        moves = [move for own in found for move in own.columns if move.column == name]
        assert [move.effect for move in moves] == pytest.approx(change[:, 1], abs=1e-12)
        assert [move.value for move in moves] == rows[name].tolist()
    assert [own.prediction for own in found] == ["yes" if own.figure >= 0.1 else "no" for own in found]
    assert "before calibration), and the threshold is 0.100" in repr(found)


def test_the_command_explains_a_few_rows_unless_asked_for_more(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = quick(clinic(), models={"knn": KNN | {"k": 40}})
    result.export("best")
    rows = clinic(1100, seed=1).rename(columns=str.upper)
    rows.to_csv("rows.csv", index=False)
    shown = shell.knndt("explain", "best", "rows.csv")
    assert shown.output.count("is predicted as") == 10 and "first 10 of 1,100 rows" in shown.errors
    [one] = shell.knndt("explain", "best", "rows.csv", "--row", 1100, "--json").json()
    assert one == result.explain(rows, row=1100)[0].model_dump()
    assert (one["row"], len(one["neighbours"])) == (1100, 40)
    [brief, _] = knndt.explain("best", rows, row=[1100, 1])
    assert len(brief.neighbours) <= 27 and sum(own.rows for own in brief.neighbours) == 40
    for row in (0, 1101):
        assert "numbered from 1 to 1,100" in shell.knndt("explain", "best", "rows.csv", "--row", row).errors


def test_an_export_of_format_1_is_explained():
    found = knndt.explain(FORMAT_1 / "export", pd.read_csv(FORMAT_1 / "ward.csv"))
    stored = pd.read_csv(FORMAT_1 / "predictions-knn.csv")
    votes = [sum(one.weight * outcome(one, own) for one in own.neighbours) for own in found]
    assert votes == pytest.approx(stored[f"probability_{found[0].label}"])
    assert found[0].neighbours[0].values["signal"] is not None


def test_a_tree_of_format_1_is_explained_in_its_columns_own_names(tmp_path):
    assert (
        shell.knndt(
            "export", "ward", "--model", "tree", "--workspace", FORMAT_1, "-o", tmp_path / "tree"
        ).status
        == 0
    )
    explained = shell.knndt("explain", tmp_path / "tree", FORMAT_1 / "ward.csv", "--row", 1).output
    assert "path" in explained and "FeatureScaler" not in explained
