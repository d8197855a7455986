import numpy as np
import pandas as pd
import pytest

from knndt import UserError
from knndt.reporting.methods import methods_paragraph
from tests.tables import clinic, plans, quick


def visits(rows=300, turn=None, seed=0):
    """Three visits a day, in no order. After the share `turn` of the days, the signal is reversed."""
    frame, day = clinic(rows, seed), np.random.default_rng(seed).permutation(rows) // 3
    frame["seen_on"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d")
    if turn:
        frame.loc[day >= turn * rows / 3, "signal"] *= -1
    return frame


@pytest.mark.parametrize("evaluation", ["nested", "holdout", "cv"])
@pytest.mark.parametrize("grouped", [False, True])
def test_every_scored_row_is_later_than_its_training_rows_and_of_another_patient(evaluation, grouped):
    frame = visits().assign(patient=np.arange(300) // (2 if grouped else 1))
    folds = plans(frame, cv={"time": "seen_on"}, evaluation=evaluation, groups="patient")[0].folds
    for split in (*folds.search, *folds.outer, *(split for inner in folds.inner for split in inner)):
        train, test = frame.iloc[split.train], frame.iloc[split.test]
        assert train["seen_on"].max() < test["seen_on"].min()
        assert set(train["patient"]).isdisjoint(test["patient"])
    for outer, inner in zip(folds.outer, folds.inner, strict=False):
        assert all({*split.train, *split.test} <= set(outer.train) for split in inner)
    scored = np.concatenate([split.test for split in folds.outer])
    assert len(set(scored)) == len(scored)
    assert grouped or len(scored) == (60 if evaluation == "holdout" else 150)


def test_the_methods_say_that_the_split_was_by_time():
    paragraph = methods_paragraph(quick(visits(), cv={"time": "seen_on"}).peers)
    assert "forward-chaining" in paragraph and "“seen_on”" in paragraph and "stratified" not in paragraph


def test_a_drift_reaches_the_verdict_and_a_steady_table_gets_no_caution():
    drifting = quick(visits(turn=0.8), model="linear")
    assert "linear does clearly worse on the latest 60 rows by 'seen_on'" in repr(drifting)
    assert "clearly worse" in drifting.leaderboard["cautions"][0]
    steady = [quick(visits(seed=seed), model="linear").stored.result.cautions for seed in range(10)]
    assert sum(map(bool, steady)) <= 1


def test_a_missing_time_or_too_few_times_are_named():
    with pytest.raises(UserError, match="'seen_on' lacks one in 2 rows"):
        plans(
            visits().assign(seen_on=lambda rows: rows["seen_on"].mask(rows.index < 2)), cv={"time": "seen_on"}
        )
    with pytest.raises(UserError, match="Folds follow 'year'"):
        plans(clinic().assign(year=2020 + np.arange(120) % 2), cv={"time": "year"})
