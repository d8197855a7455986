from pathlib import Path

import pytest

from knndt import UserError
from knndt.config.sources import load_config, parse_assignments
from tests.tables import clinic, plans

FOREST = "sklearn.ensemble:RandomForestClassifier"


def from_yaml(folder, text, **overrides):
    (folder / "study.yaml").write_text(text)
    return load_config(folder / "study.yaml", overrides)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrc": "f1"}, "Unknown config key 'metrc'. Did you mean 'metric'?"),
        ({"data.targt": "y"}, "Unknown data key 'targt'. Did you mean 'target'?"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'?"),
        ({"metric": "rmse"}, "classification target, which rmse cannot score"),
        ({"evaluation": "nest"}, "Choose from: nested, cv, holdout."),
        ({"data.missing": "mean"}, "Choose from: median, regression, drop"),
        ({"task": "regresion"}, "Did you mean 'regression'?"),
        ({"trials": 0}, "search.trials cannot be 0"),
        ({"cv": 5}, "cv cannot be 5: it should hold keys and values"),
        ({"cv.folds": 1}, "needs evaluation: holdout"),
        ({"target": "sginal"}, "Did you mean 'signal'?"),
        ({"models.knn.k": 0}, "models.knn: "),
        ({"models.knn.k": {"low": 0, "high": 4}}, "models.knn: "),
        ({"models.knn.k": 2.5}, "2.5"),
        ({"models.knn.k": "five"}, "five"),
        ({"models.knn.k": 500}, "K must be at most 76"),
        ({"models.knn.k": []}, "no choices"),
        ({"models.knn.k": {"low": 9, "high": 4}}, "low 9 above high 4"),
        ({"models.knn.k": {"high": 10**400}}, "needs numbers for its range"),
        ({"models.knn.k": {"min": 1}}, "Unknown models.knn.k key 'min'"),
        ({"models.knn.distance": ["euclidean", "manhatan"]}, "Did you mean 'manhattan'?"),
        ({"models.knn.distance": len}, "Name a function as 'module:attribute'"),
        ({"models.knn.scaler": "minmx"}, "Did you mean 'minmax'?"),
        ({"models.knn.p": 3}, "needs minkowski"),
        ({"models.tree.depth": 3}, "Did you mean 'max_depth'?"),
        ({"models.tree.cost": "squared_error"}, "gini"),
        ({"models.tre": {}}, "Did you mean 'tree'?"),
        ({"models.own.estimator": "no_such_module:Model"}, "Cannot import 'no_such_module:Model'"),
        ({"models.own.estimator": "math:pi"}, "not a scikit-learn estimator"),
        ({"models.own.estimator": "sklearn.linear_model:Ridge"}, "does not do classification"),
        ({"models.own": {"estimator": FOREST, "max_dept": 3}}, "Did you mean 'max_depth'?"),
        ({"models.own": {"estimator": FOREST, "ccp_alpha": {"low": 0, "high": 0.1}}}, "Give a budget"),
        ({"models.own": {"estimator": FOREST, "max_depth": {"low": 1, "high": 10**12}}}, "Give a budget"),
    ],
)
def test_a_mistake_is_named_before_any_work(keys, message):
    with pytest.raises(UserError) as refusal:
        plans(clinic(), **keys)
    assert message in str(refusal.value)


def test_selecting_by_recall_needs_a_positive_class_that_is_no_guess():
    frame = clinic().replace({"yes": "red", "no": "blue"})
    with pytest.raises(UserError, match="--positive: blue, red"):
        plans(frame, metric="recall")
    assert plans(frame, metric="recall", positive="blue")[0].problem.positive == 0


def test_paths_are_relative_to_the_config_and_name_the_dataset(tmp_path):
    (tmp_path / "ward 3.csv.gz").touch()
    assert from_yaml(tmp_path, "name: e\u0308").name == "\u00eb"
    config = from_yaml(tmp_path, "data: {source: ward 3.csv.gz}")
    assert (Path(config.data.source), config.name) == (tmp_path / "ward 3.csv.gz", "ward 3")


def test_yaml_scalars_mean_what_people_mean(tmp_path):
    config = from_yaml(
        tmp_path,
        "name: 007\nablation: no\ndata: {source: iris, positive: yes}\n"
        "models: {tree: {min_gain: 1e-3}, knn: }",
    )
    assert (config.name, config.ablation, config.data.positive) == ("007", False, "yes")
    assert config.models == {"tree": {"min_gain": 0.001}, "knn": {}}


def test_setting_one_models_key_keeps_the_other_model():
    config = load_config("iris", parse_assignments(["models.knn.k=[3, 5]", "ablation=false"]))
    assert (config.models, config.ablation) == (
        {"knn": {"k": [3, 5]}, "tree": {}, "blend": {}, "linear": {}},
        False,
    )


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: iris\nseed: [1\n", "line 3 is not valid YAML"),
        ("seed: 1\ndata: iris\nseed: 2", "line 3 is not valid YAML: 'seed' is given twice"),
        ("data:\n\tsource: iris", "line 2 .* Indent with spaces"),
        ("- iris", "should hold keys and values"),
        ("data: missing.csv", "There is no file"),
        ("data: irs", "Did you mean 'iris'"),
        ("data: !!python/name:os.getcwd", "not valid YAML"),
        pytest.param(ALIAS_BOMB, "aliases written out", id="aliases"),
        ("data: &self [*self]", "cannot be read"),
    ],
)
def test_a_bad_config_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        from_yaml(tmp_path, text)


def test_the_imputer_can_be_searched_from_either_section():
    for keys in (
        {"data.missing": ["median", "regression"]},
        {"models.knn.imputer": ["median", "regression"]},
    ):
        assert plans(clinic(gaps=0.1), **keys)[0].record.space["imputer"].choices == ["median", "regression"]
