import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import knndt
from knndt.store.workspace import Workspace
from tests.tables import clinic, quick

OWN_CODE = """
import numpy as np
from sklearn.naive_bayes import GaussianNB

def chebyshev(a, b):
    return np.abs(a - b).max()

class Bayes(GaussianNB):
    pass
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_code.py").write_text(OWN_CODE)
    yield tmp_path / "own_code.py"
    sys.modules.pop("own_code", None)


def test_a_result_gives_its_trials_config_and_pipeline():
    frame = clinic(gaps=0.05)
    result = quick(frame.drop(columns="target"), target=frame["target"] == "yes")
    assert result.trials.groupby("model").size().to_dict() == {"knn": 6, "tree": 18}
    assert result.best.name == result.leaderboard.set_index("model")["nested_brier"].idxmin()
    assert result.pipeline.predict(frame).dtype == bool
    assert "<table" in result._repr_html_()
    again = knndt.run(
        frame.assign(target=frame["target"] == "yes"), config=result.best_config, track=False, quiet=True
    )
    assert again.scores["cv"].equals(result.scores["cv"])


def test_the_pipeline_is_an_ordinary_estimator():
    frame = clinic(gaps=0.05)
    pipeline = quick(frame, model="knn").pipeline
    for copy in (clone(pipeline).fit(frame, frame["target"]), pickle.loads(pickle.dumps(pipeline))):
        assert np.array_equal(copy.predict_proba(frame), pipeline.predict_proba(frame))


def test_a_model_of_complete_rows_still_fills_gaps(tmp_path):
    frame = clinic(gaps=0.1)
    result = quick(frame, set={"data.missing": "drop"})
    assert result.stored.record.data.rows == len(frame.dropna())
    result.export(tmp_path)
    assert np.isfinite(knndt.load_model(tmp_path).predict_proba(frame)).all()


def test_a_target_whose_index_differs_is_refused():
    frame = clinic()
    with pytest.raises(knndt.UserError, match="index differs"):
        quick(frame.drop(columns="target"), target=frame["target"][::-1])


def test_edited_choices_or_data_make_a_new_study_and_leave_the_old_untouched(tmp_path):
    first = quick(clinic(), model="knn", workspace=tmp_path).stored.folder.path
    files = {path: path.read_bytes() for path in first.rglob("*") if path.is_file()}
    quick(clinic(), model="knn", workspace=tmp_path, set={"models.knn.k": [1, 5]})
    assert list(knndt.compare(workspace=tmp_path)["trials"]) == [4]
    edited = clinic()
    edited.loc[0, "signal"] += 1
    quick(edited, model="knn", workspace=tmp_path)
    assert len(Workspace.at(tmp_path).folders()) == 3
    assert {path: path.read_bytes() for path in files} == files


@pytest.mark.parametrize(
    "estimator",
    [
        "linear_model:LogisticRegression",
        "ensemble:RandomForestClassifier",
        "ensemble:GradientBoostingClassifier",
        "ensemble:HistGradientBoostingClassifier",
        "neighbors:KNeighborsClassifier",
        "neural_network:MLPClassifier",
        "svm:SVC",
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_estimators_export_and_load_without_pickle_or_trust(tmp_path, estimator):
    result = quick(
        clinic(60),
        models={"own": {"estimator": f"sklearn.{estimator}"}},
        evaluation="cv",
        cv={"folds": 2, "repeats": 1},
    )
    result.export(tmp_path)
    assert np.array_equal(
        knndt.load_model(tmp_path).predict_proba(clinic()), result.pipeline.predict_proba(clinic())
    )
    parts = zipfile.ZipFile(tmp_path / "model" / "data" / "pipeline.skops").namelist()
    assert {part.rpartition(".")[2] for part in parts} <= {"json", "npy", "bin"}


@pytest.mark.parametrize(
    ("space", "name"),
    [
        ({"estimator": "own_code:Bayes"}, "own_code.Bayes"),
        (
            {"estimator": "knn", "k": 5, "distance": "own_code:chebyshev", "scaler": "standard"},
            "own_code:chebyshev",
        ),
    ],
)
def test_a_model_with_the_users_code_loads_only_once_that_is_trusted(own_module, space, name):
    result = quick(clinic(), models={"own": space})
    assert result.scores.loc["roc_auc", "score"] > 0.8
    result.export("best")
    with pytest.raises(knndt.UserError, match=f"does not know: {name}"):
        knndt.load_model("best")
    assert list(knndt.load_model("best", trust=[name]).predict(clinic())) == list(
        result.pipeline.predict(clinic())
    )


def test_editing_the_users_code_starts_a_new_study(own_module):
    def study_id():
        return quick(clinic(), models={"own": {"estimator": "own_code:Bayes"}}).stored.record.id

    before = study_id()
    assert study_id() == before
    own_module.write_text(OWN_CODE.replace("pass", "smoothing = 2"))
    assert study_id() != before


def test_labels_that_sort_differently_as_text_keep_their_own_probabilities(tmp_path):
    frame = clinic(300, classes=3).replace({"stage 0": "2", "stage 1": "9.5", "stage 2": "10"})
    result = quick(frame, task="classification")
    result.export(tmp_path)
    assert (
        pd.Series(knndt.load_model(tmp_path).predict(frame)).astype(float) == frame["target"].astype(float)
    ).mean() > 0.6
