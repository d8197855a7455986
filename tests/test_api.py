import importlib
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import knndt
from knndt.store.model import open_model
from knndt.store.workspace import Workspace
from tests.tables import clinic, noise, quick

OWN_CODE = """
import numpy as np
from sklearn.naive_bayes import GaussianNB

WEIGHT = 1

def chebyshev(a, b):
    return WEIGHT * np.abs(a - b).max()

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
    few = {"max_iter" if "Hist" in estimator else "n_estimators": 5} if "ensemble" in estimator else {}
    result = quick(
        clinic(60),
        models={"own": {"estimator": f"sklearn.{estimator}", **few}},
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


def test_a_study_is_named_by_the_users_code_that_really_runs(own_module):
    def study_id():
        return quick(clinic(), models={"knn": {"k": 5, "distance": "own_code:chebyshev"}}).stored.record.id

    before = study_id()
    own_module.write_text(OWN_CODE.replace("WEIGHT = 1", "WEIGHT = 0.25"))
    assert study_id() == before
    importlib.reload(sys.modules["own_code"])
    assert study_id() != before


def test_an_exported_config_finds_the_users_module(own_module):
    quick(clinic(), models={"own": {"estimator": "own_code:Bayes"}}).export("deep/best")
    sys.path.remove(str(own_module.parent))
    del sys.modules["own_code"]
    assert len(knndt.run(clinic(), config="deep/best/config.yaml", track=False, quiet=True).trials) == 1


def test_the_exported_model_breaks_ties_as_the_scored_one_did():
    frame = clinic().replace({"yes": "Yes"})
    pipeline = quick(frame, model="knn", set={"models.knn.k": 2}).pipeline
    tied = pipeline.predict_proba(frame)[:, 0] == 0.5
    assert tied.any() and set(pipeline.predict(frame)[tied]) == {"no"}


def test_respelt_labels_or_moved_nameless_columns_get_a_model_of_their_own(tmp_path):
    def exported(order, spell=str):
        frame = clinic(classes=3)[order].assign(target=lambda rows: rows["target"].map(spell))
        frame.to_csv(tmp_path / "rows.csv", header=False, index=False)
        stored = quick(
            tmp_path / "rows.csv", model="knn", set={"data.columns": order}, workspace=tmp_path
        ).stored
        data = open_model(stored.files.model).card.data
        return data.header, next(iter(data.classes))

    first, second = ["signal", "noise", "target"], ["noise", "signal", "target"]
    assert exported(first) == (first, "stage 0")
    assert exported(second) == (second, "stage 0")
    assert exported(second, str.upper) == (second, "STAGE 0")


def test_an_infinite_setting_is_stored_and_exported(tmp_path):
    models = {"own": {"estimator": "sklearn.linear_model:LogisticRegression", "C": [1e-4, np.inf]}}
    *_, again = (quick(clinic(), models=models, workspace=tmp_path) for _ in range(2))
    again.export(tmp_path / "best")
    replay = knndt.run(clinic(), config=tmp_path / "best" / "config.yaml", track=False, quiet=True)
    assert again.best_params == replay.best_params == {"C": np.inf}


def test_an_exported_config_is_a_search_again_when_widened_or_given_a_new_dataset():
    config = quick(clinic(), model="tree").best_config

    def evaluation(frame, **keys):
        return knndt.run(frame, config=config, track=False, quiet=True, **keys).leaderboard["evaluation"][0]

    assert evaluation(clinic(), name="copy") == evaluation(clinic()[1:]) == "cv"
    assert evaluation(clinic(), set={"models.tree.max_depth": [1, 2]}) == "nested"
    assert evaluation(clinic(seed=1), name="elsewhere") == "nested"


def test_labels_that_sort_differently_as_text_keep_their_own_probabilities(tmp_path):
    frame = clinic(300, classes=3).replace({"stage 0": "2", "stage 1": "9.5", "stage 2": "10"})
    result = quick(frame, task="classification")
    result.export(tmp_path)
    assert (
        pd.Series(knndt.load_model(tmp_path).predict(frame)).astype(float) == frame["target"].astype(float)
    ).mean() > 0.6


def test_a_function_is_a_choice_and_its_globals_are_read_afresh(own_module):
    sys.path.append(str(own_module.parent))
    module = importlib.import_module("own_code")
    rows = np.array([[0.0], [3.0]])
    for weight in (1, 2):
        module.WEIGHT = weight
        model = knndt.KNNClassifier(k=2, distance="own_code:chebyshev").fit(rows, [0, 1])
        assert model.neighbour_distances(rows[:1]).tolist() == [[0, 3 * weight]]
    result = quick(clinic(), model="knn", set={"models.knn.distance": module.chebyshev})
    assert result.best_params["distance"] == "own_code:chebyshev"


@pytest.mark.parametrize("name", ["NHS number", "Hospital number", "eid", "unheard of"])
def test_a_long_number_that_repeats_with_its_target_is_a_patient(name):
    people = noise(60, 1).assign(**{name: np.random.default_rng(0).integers(10**9, 10**10, 60)})
    visits = people.loc[people.index.repeat(3)].reset_index(drop=True).assign(x0=noise(180, 1)["x0"])
    data = quick(visits, model="knn").data
    assert (data.groups, [column.name for column in data.features]) == (name, ["x0"])


def test_the_verdict_repeats_what_puts_the_scores_in_doubt():
    assert "'leak' alone predicts the target" in repr(
        quick(clinic().assign(leak=lambda rows: rows["target"]))
    )
    unmeasured = clinic().assign(glucose=np.resize([0, *range(80, 119)], 120))
    assert "Zeros in 'glucose'" in repr(quick(unmeasured))
    assert "set a threshold" in repr(quick(noise(200, 2).assign(target=np.arange(200) % 9 == 0)))
