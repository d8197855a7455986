import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from knndt.errors import UserError
from knndt.models.tree.estimators import TreeClassifier, TreeRegressor
from knndt.models.tree.outline import outline, rules

FEATURES = ["age", ("pain", "severe")]
LABELS = ["die", "live"]


@pytest.fixture
def tree():
    X = [[30, 0], [40, 1], [40, 0], [41, 0], [41, 0], [50, 1], [60, 1], [60, 1]]
    return TreeClassifier().fit(X, [1, 1, 1, 1, 1, 0, 0, 0])


@pytest.fixture
def mixed_tree():
    X = [[40, 0], [41, 0], [41, 0], [41, 0], [40, 1], [41, 1], [41, 1], [41, 1]]
    return TreeClassifier().fit(X, [1, 1, 1, 1, 1, 0, 0, 1])


def test_rules_read_in_the_users_names(mixed_tree):
    assert rules(mixed_tree, FEATURES, LABELS).splitlines() == [
        "pain is severe",
        "|  age ≤ 40.5 → live (1 of 1 row)",
        "|  age > 40.5 → die (2 of 3 rows)",
        "pain is not severe → live (4 of 4 rows)",
    ]


def test_an_outline_carries_each_nodes_rows_shares_and_cost(tree):
    root = outline(tree, FEATURES, LABELS)
    assert (root.question, root.opposite, root.rows, root.prediction) == ("age ≤ 46", "age > 46", 8, "live")
    assert (root.shares, root.cost) == ([3 / 8, 5 / 8], 30 / 64)
    assert (root.yes.rows, root.yes.question, root.no.prediction, root.no.cost) == (5, None, "die", 0)


def test_an_outline_that_is_cut_short_keeps_its_last_questions(mixed_tree):
    root = outline(mixed_tree, FEATURES, LABELS, max_depth=1)
    assert (root.question, root.yes.question) == ("pain is severe", "age ≤ 40.5")
    assert root.yes.yes is root.yes.no is root.no.question is None


def test_printed_thresholds_route_the_training_rows_as_predict_does():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X = X * np.geomspace(1e-12, 1e12, X.shape[1]) + 1
    root = outline(TreeClassifier().fit(X, y), list(X.columns), ["0", "1"])
    for (_, row), label in zip(X.iterrows(), y, strict=True):
        node = root
        while node.question:
            name, threshold = node.question.split(" ≤ ")
            node = node.yes if row[name] <= float(threshold) else node.no
        assert node.prediction == str(label)


@pytest.mark.parametrize(
    ("pair", "text"),
    [((0.1, 0.2), "0.15"), ((1.2345, 3.21), "2"), ((-1, 1), "0"), ((1.7e12, 1.7e12 + 10), "1700000000005")],
)
def test_thresholds_have_no_needless_digits(pair, text):
    assert TreeClassifier().fit(np.array(pair)[:, None], [0, 1]).rules().startswith(f"x0 ≤ {text} →")


def test_regression_leaves_stay_apart_under_a_large_offset():
    tree = TreeRegressor().fit([[0], [1]], [1e9 + 0.25, 1e9 + 0.5])
    assert tree.rules(["dose"]) == "dose ≤ 0.5 → 1000000000.25 (1 row)\ndose > 0.5 → 1000000000.5 (1 row)"
    assert outline(tree, ["dose"], []).shares == []


def test_a_tree_without_splits_has_one_rule():
    assert TreeClassifier().fit([[0], [0], [0]], list("aba")).rules() == "always → a (2 of 3 rows)"


def test_a_very_deep_tree_prints_in_short_lines():
    tree = TreeClassifier().fit(np.arange(3000)[:, None], np.arange(3000) % 2)
    lines = tree.rules().splitlines()
    assert tree.get_depth() == 2999
    assert len(lines) == 2 * 2999
    assert max(map(len, lines)) < 200


def test_a_name_cannot_break_a_rule_across_lines(tree):
    assert tree.rules(["a\nb", "c"]).startswith("a b ≤ 46")


def test_the_wrong_number_of_names_is_refused(tree):
    with pytest.raises(UserError, match="2 features, but got 1"):
        tree.rules(["age"])
