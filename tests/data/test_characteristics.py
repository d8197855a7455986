import numpy as np
import pandas as pd
import pytest

import knndt
from tests import shell
from tests.tables import clinic


@pytest.fixture
def frame():
    stage = pd.Categorical(["low", "high", "mid"] * 40, ["low", "mid", "high"], ordered=True)
    return clinic(gaps=0.1).assign(smoker=np.arange(120) % 5 // 4, stage=stage, site="here")


def test_the_figures_are_those_of_pandas(frame, tmp_path):
    frame.fillna({"signal": -999}).to_csv(tmp_path / "ward.csv", index=False)
    found = shell.knndt("describe", tmp_path / "ward.csv", "--by", "TARGET", "--json").json()
    assert (found["by"], found["groups"]) == ("target", {"no": 60, "yes": 60})
    columns = {column["name"]: column for column in found["columns"]}
    assert list(columns) == ["signal", "noise", "pain", "smoker", "stage"]
    for name, rows in [(None, frame), *frame.groupby("target")]:
        signal, pain = (
            columns[own]["groups"].get(name, columns[own]["overall"]) for own in ("signal", "pain")
        )
        known = rows["signal"].describe()
        assert [signal[key] for key in ("n", "mean", "sd", "q1", "median", "q3")] == pytest.approx(
            known[["count", "mean", "std", "25%", "50%", "75%"]].tolist()
        )
        assert (signal["missing"], pain["missing"]) == tuple(rows[["signal", "pain"]].isna().sum())
        assert pain["counts"] == dict(rows["pain"].value_counts())
        assert pain["shares"] == pytest.approx(dict(rows["pain"].value_counts(normalize=True)))


def test_the_table_reads_as_a_papers(frame):
    table = knndt.describe(frame, by="stage").table.set_index("statistic")
    assert list(table) == ["column", "overall", "stage: low", "stage: mid", "stage: high"]
    assert table.loc["1, n (%)"].tolist()[1:] == ["24 (20.0)", *["8 (20.0)"] * 3]
    assert table.loc["yes, n (%)", "overall"] == "60 (50.0)"


def test_gaps_make_a_group_and_an_empty_group_gets_no_figure(frame):
    frame.loc[frame["pain"] == "mild", "noise"] = np.nan
    found = knndt.describe(frame.assign(**{"<b>": frame["signal"] ** 2}), by="pain")
    assert found.numbers.groups["(missing)"] == frame["pain"].isna().sum()
    assert found.table.set_index("column").loc["noise", "pain: mild"] == "–"
    assert "<b>" not in found._repr_html_()
    assert knndt.describe(frame, by="site").numbers.groups == {"here": 120}
    with pytest.raises(knndt.UserError, match="Did you mean 'pain'"):
        knndt.describe(frame, by="pian")
