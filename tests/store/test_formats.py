"""What a released knndt stored keeps opening. The examples are never made again."""

import io
import json
import shutil
from collections import Counter
from pathlib import Path

import mlflow
import pandas as pd
import pytest
import yaml

from tests.crashes import mlflow_runs
from tests.shell import knndt

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


# By format: the runs that its example becomes in MLflow.
RUNS = {
    "format_1": {"trial": 4, "ablation": 6, "study": 2, "report": 1},
    "format_2": {"trial": 12, "ablation": 21, "study": 6, "report": 1},
}
every_format = pytest.mark.parametrize("stored", RUNS, indirect=True)


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    """The leaderboard of the example, a copy of which is the current folder."""
    example = Path(__file__).with_name(getattr(request, "param", "format_1"))
    shutil.copytree(example, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("leaderboard.json").read_text())


def assert_predicts(export, model):
    ours = pd.read_csv(io.StringIO(knndt("predict", export, "ward.csv").output))
    pd.testing.assert_frame_equal(ours, pd.read_csv(f"predictions-{model}.csv"))


@pytest.mark.parametrize(("stored", "runs"), RUNS.items(), indirect=["stored"], ids=RUNS)
def test_stored_studies_compare_sync_report_and_export(stored, runs):
    for ours, theirs in zip(knndt("compare", "--json").json(), stored, strict=True):
        # Intervals and calibration are worked out afresh, by whatever is then the best method.
        assert all(ours[key] == theirs[key] for key in theirs.keys() - {"intervals", "calibration"})
    assert knndt("report").status == knndt("sync").status == 0
    assert Counter(run[0] for run in mlflow_runs(".")) == runs
    for model in (study["model"] for study in stored):
        assert knndt("export", "ward", "--model", model, "-o", model).status == 0
        assert_predicts(model, model)


@every_format
def test_stored_studies_are_recognised_and_not_computed_again(stored):
    assert knndt("run", "ward.yaml").errors.count("already finished") == len(stored)


@every_format
def test_a_stored_export_predicts_and_its_config_repeats_its_scores(stored):
    assert_predicts("export", "knn")
    served = mlflow.pyfunc.load_model("export/model").predict(pd.read_csv("ward.csv"))
    assert list(served) == list(pd.read_csv("predictions-knn.csv")["prediction"])
    [again] = knndt("run", "export/config.yaml", "--set", "data.source=ward.csv", "--json").json()
    origin = yaml.safe_load(Path("export/config.yaml").read_text())["origin"]["cv"]
    assert {name: again["cv"][name] for name in origin} == pytest.approx(origin)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("mlruns/studies/*knn*/study.json", "compare"),
        ("export/model/data/model.json", "predict export ward.csv"),
    ],
)
def test_a_newer_format_or_a_damaged_file_is_refused_by_name(stored, pattern, words):
    [path] = Path().glob(pattern)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    refusal = knndt(*words.split())
    assert refusal.status == 2 and "has format 99" in refusal.errors and "Upgrade knndt" in refusal.errors
    path.write_text("{")
    assert f"{path.name} is damaged" in knndt(*words.split()).errors


def test_a_format_1_report_and_predictions_are_replaced_without_force(stored):
    page = '<!DOCTYPE html>\n<p class="note">knndt report; last result on 2027-01-01</p>\n</html>'
    Path("report.html").write_text(f"{page}\n")
    assert knndt("report").status == 2
    Path("report.html").write_text(page)
    Path("out.csv").write_text(knndt("predict", "export", "ward.csv").output)
    assert knndt("report").status == knndt("predict", "export", "ward.csv", "-o", "out.csv").status == 0
