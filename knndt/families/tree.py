"""The decision tree."""

from collections.abc import Sequence

from knndt.families.base import Explanation, Family
from knndt.models.tree.costs import CLASSIFICATION_COSTS, REGRESSION_COSTS
from knndt.models.tree.estimators import SharedTree, TreeClassifier, TreeRegressor
from knndt.models.tree.outline import outline, rules
from knndt.parameters import Parameter
from knndt.records.data import DataSummary
from knndt.steps.base import InputName

DIAGRAM_DEPTH = 4


def leaf_sizes(data: DataSummary) -> list[int]:
    sizes = [1, 2, 3, 5, 8, 13, 21]
    while sizes[-2] + sizes[-1] <= data.rows / 20:
        sizes.append(sizes[-2] + sizes[-1])
    return sizes


def costs(data: DataSummary) -> list[str]:
    return list(CLASSIFICATION_COSTS if data.classes else REGRESSION_COSTS)


def shrinkages(data: DataSummary) -> list[int]:
    return [0, 10, 30, 100] if data.classes else [0, 3, 10, 30, 100]


def explain(tree: SharedTree, inputs: Sequence[InputName], labels: Sequence[str]) -> Explanation:
    return Explanation(
        rules(tree, inputs, labels), outline(tree, inputs, labels, DIAGRAM_DEPTH), tree.get_smallest_leaf()
    )


TREE = Family(
    "a decision tree",
    TreeClassifier,
    TreeRegressor,
    [
        Parameter("max_depth", {"low": 1, "high": 25}, label="depth", short="d", simpler=-1, shown=(1, 4, 8)),
        Parameter("cost", costs),
        Parameter("min_samples_leaf", leaf_sizes, short="leaf", simpler=1),
        Parameter("min_samples_split", short="split", simpler=1, least=2),
        Parameter("min_gain", simpler=1),
        Parameter("shrinkage", shrinkages, short="s", simpler=1, optional=True, most=100),
    ],
    fixed={"scaler": "none"},
    refused=["scaler"],
    plot_by=["cost"],
    explain=explain,
    holds_rows=False,
)
