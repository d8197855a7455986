import numpy as np
import pandas as pd
import pytest

from knndt import UserError
from knndt.config.sources import load_config
from knndt.data.duplicates import first_duplicates
from knndt.data.loading import load_dataset
from tests.tables import clinic, noise, plans, quick


def all_splits(folds):
    return [*folds.search, *folds.outer, *(split for inner in folds.inner for split in inner)]


def test_folds_are_stratified_partitions_that_differ_between_repeats_and_serve_every_model():
    frame = noise(103, 3).assign(target=np.arange(103) % 5 == 0)
    knn, tree = plans(frame)
    held_out = [split.test for split in knn.folds.search]
    assert len({rows.tobytes() for rows in held_out}) == 25
    for repeat in range(5):
        assert sorted(np.concatenate(held_out[5 * repeat : 5 * repeat + 5])) == list(range(103))
    assert {int(frame["target"][rows].sum()) for rows in held_out} == {4, 5}
    assert {len(rows) for rows in held_out} == {20, 21}
    assert knn.record.protocol == tree.record.protocol


def test_inner_folds_never_touch_their_outer_folds_rows():
    folds = plans(clinic())[0].folds
    for outer, inner in zip(folds.outer, folds.inner, strict=True):
        assert all(sorted([*split.train, *split.test]) == list(outer.train) for split in inner)


@pytest.mark.parametrize(("rows", "search", "outer"), [(1_999, 25, 25), (2_000, 5, 5), (10_001, 5, 1)])
def test_larger_tables_get_fewer_splits(rows, search, outer):
    folds = plans(noise(rows, 2))[0].folds
    assert (len(folds.search), len(folds.outer)) == (search, outer)
    assert folds.protocol.test_share == pytest.approx(0.25, abs=0.001)


@pytest.mark.parametrize("evaluation", ["nested", "holdout"])
def test_a_group_is_never_parted(evaluation):
    ward = np.random.default_rng(0).integers(17, size=120)
    folds = plans(clinic().assign(ward=ward), groups="ward", evaluation=evaluation)[0].folds
    assert all(not set(ward[split.train]) & set(ward[split.test]) for split in all_splits(folds))
    assert folds.protocol.groups == 17
    assert len({split.roles.tobytes() for split in folds.search}) > 15


def test_copied_rows_stay_in_one_fold_so_they_earn_no_score():
    result = quick(pd.concat([noise(100, 5)] * 2, ignore_index=True), model="knn", metric="accuracy")
    assert result.stored.record.protocol.copies == 100
    assert result.scores.loc["accuracy", "score"] == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(("rows", "columns", "values"), [(500, 5, 5), (200, 10, 2)])
def test_a_doubled_table_of_coarse_columns_is_seen_to_hold_copies(rows, columns, values):
    frame = pd.DataFrame(np.random.default_rng(0).integers(values, size=(rows, columns))).add_prefix("x")
    frame["target"] = np.random.default_rng(1).integers(2, size=rows)
    assert plans(frame)[0].record.protocol.copies == 0
    result = quick(pd.concat([frame] * 2, ignore_index=True), model="knn", metric="accuracy")
    assert result.scores.loc["accuracy", "score"] == pytest.approx(0.5, abs=0.08)


def test_columns_that_go_together_do_not_make_their_commonest_rows_copies(public_data):
    config = load_config(public_data / "breast-cancer-wisconsin.data", {"target": "c11"})
    features = load_dataset(config.data).features
    repeats = pd.DataFrame(features).duplicated().sum()
    assert (first_duplicates(features) != np.arange(len(features))).sum() < repeats / 5


def test_few_groups_are_never_judged_by_one_split():
    frame = noise(10_001, 2).assign(site=np.arange(10_001) // 2 % 7)
    assert plans(frame, groups="site")[0].record.protocol.outer_splits == 5
    with pytest.raises(UserError, match="Use evaluation: nested"):
        plans(frame, groups="site", evaluation="holdout")


def test_repeats_in_coarse_columns_are_ordinary_rows():
    frame = pd.DataFrame(np.random.default_rng(0).choice(["yes", "no"], (500, 4)), columns=[*"abc", "target"])
    folds = plans(frame)[0].folds
    assert (folds.protocol.copies, folds.protocol.groups) == (0, None)
    assert {len(split.test) for split in folds.search} == {100}


def test_three_positives_get_fewer_folds_that_each_hold_both_classes():
    frame = noise(20, 2).assign(target=np.arange(20) % 7 == 0)
    plan = plans(frame)[0]
    assert (plan.record.protocol.folds, plan.record.protocol.inner_folds) == (3, 2)
    assert all(frame["target"][split.test].nunique() == 2 for split in all_splits(plan.folds))
    assert any("3 folds, not 5" in note for note in plan.record.notes)


def test_two_positives_are_too_few_to_nest():
    with pytest.raises(UserError, match=r"has 2 of the 20 rows.*evaluation=cv"):
        plans(noise(20, 2).assign(target=np.arange(20) % 10 == 0))


def test_a_class_of_one_row_has_a_column_in_every_fold_and_no_score_is_nan():
    result = quick(noise(21, 2).assign(target=[*"ab" * 10, "c"]), ablation=True)
    for model in result.values():
        assert model.stored.held_out().predictions.shape == (21, 3)
        assert np.isfinite(model.scores.to_numpy()).all()
        assert np.isfinite(model.trials.filter(like="cv_").to_numpy()).all()


@pytest.mark.parametrize(
    ("own", "keys"),
    [
        ({}, {"threshold": {"sensitivity": 0.9}, "evaluation": "holdout"}),
        ({}, {"threshold": {"specificity": 0.9}, "metric": "f1"}),
        ({"calibrate": [False, True]}, {}),
    ],
)
def test_the_cap_on_k_allows_for_the_folds_inside_a_threshold_or_a_calibration(own, keys):
    knn = {"k": {"low": 1, "high": 50}, "distance": "euclidean", "similarity": "constant", "scaler": "none"}
    result = quick(clinic(60), models={"knn": knn | own}, **keys)
    assert 15 <= result.trials["k"].max() < 30 and result.trials["error"].isna().all()


def test_k_is_capped_before_the_search_with_a_note():
    result = quick(noise(10, 2), models={"knn": {"k": {"low": 1, "high": 50}}})
    assert result.trials["k"].max() == 6
    assert result.trials["error"].isna().all()
    assert "K is capped at 6, the size of the smallest training fold." in result.stored.record.notes
