"""The decision-tree estimators."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from knndt.errors import UserError, listing, unknown
from knndt.kernels import BORROWING, kernel
from knndt.models.base import (
    BLOCK_BYTES,
    Settings,
    SharedClassifier,
    SharedEstimator,
    SharedRegressor,
    TrainingRows,
    check_whole,
    read_only,
)
from knndt.models.evidence import Turn
from knndt.models.extensions import is_reference
from knndt.models.formulas import Branches
from knndt.models.tree import growth, outline
from knndt.models.tree.costs import CLASSIFICATION_COSTS, REGRESSION_COSTS, compiled_cost
from knndt.models.tree.growth import ABOVE, BELOW, DEPTH, FEATURE, GAIN, RIGHT, ROWS, THRESHOLD, Limits
from knndt.models.tree.shrinkage import shrunk_values

UNLIMITED = 2**62
ROWS_AT_ONCE = 64  # whose paths are kept while every setting is answered


class SharedTree(SharedEstimator):
    """One tree, grown for the loosest of several settings, holds the trees of all the others."""

    free_params: ClassVar[tuple[str, ...]] = ("max_depth", "min_samples_split", "min_gain", "shrinkage")
    shrinkage = 0.0  # of a tree that was saved without one

    def __init__(
        self,
        max_depth: int | None,
        cost: str,
        min_samples_leaf: int,
        min_samples_split: int,
        min_gain: float,
        shrinkage: float,
    ) -> None:
        self.max_depth = max_depth
        self.cost = cost
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_gain = min_gain
        self.shrinkage = shrinkage

    def check_params(self) -> None:
        if self.max_depth is not None:
            check_whole("max_depth", self.max_depth, 1)
        check_whole("min_samples_leaf", self.min_samples_leaf, 1)
        check_whole("min_samples_split", self.min_samples_split, 2)
        _check_amount("min_gain", self.min_gain)
        _check_amount("shrinkage", self.shrinkage)
        self._check_cost()

    def _check_cost(self) -> None:
        raise NotImplementedError

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        depths, splits, gains = _limits(settings)
        loosest = Limits(int(max(depths)), int(min(splits)), int(self.min_samples_leaf), float(min(gains)))
        self.links_, self.measures_, self.values_ = growth.grow(rows, self.cost, loosest)
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        links, (depths, splits, gains) = read_only(self.links_, np.int64), _limits(settings)
        limits = np.array(depths, np.int64), np.array(splits, np.int64), np.array(gains, np.float64)
        shrinkages, ends = settings["shrinkage"].tolist(), np.empty((min(len(X), ROWS_AT_ONCE), 2), np.int64)
        paths = np.empty((len(ends), self.links_[:, DEPTH].max() + 1), np.int64)
        step = max(1, BLOCK_BYTES // max(1, len(X) * self.values_[0].nbytes))
        for start in range(0, len(depths), step):
            block = slice(start, start + step)
            places = {amount: place for place, amount in enumerate(set(shrinkages[block]))}
            which = np.array([places[amount] for amount in shrinkages[block]], np.int64)
            values = read_only(shrunk_values(links, self.values_, list(places)))
            tree, own = (links, read_only(self.measures_), values), [limit[block] for limit in limits]
            predictions = np.empty((len(which), len(X), values.shape[2]))
            _descend(*tree, read_only(X), *own, which, paths, ends, predictions)
            yield predictions

    def paths(self, X: np.ndarray, columns: np.ndarray) -> list[list[Turn]]:
        values = self.formula().values
        return [outline.path(self, row, values[:, column]) for row, column in zip(X, columns, strict=True)]

    def formula(self) -> Branches:
        links, values = self.links_, shrunk_values(self.links_, self.values_, [self.shrinkage])[0]
        lower = np.arange(1, len(links) + 1)
        return Branches(links[:, FEATURE], self.measures_[:, THRESHOLD], lower, links[:, RIGHT], values)

    def inputs_used(self) -> np.ndarray:
        """Fitted without any other input, it would be the same tree."""
        return self.links_[self.links_[:, FEATURE] >= 0, FEATURE]

    def cuts(self) -> np.ndarray:
        return self.measures_[self.links_[:, FEATURE] >= 0, THRESHOLD]

    def forget_side_values(self) -> None:
        self.measures_[:, [BELOW, ABOVE]] = self.measures_[:, [THRESHOLD]]

    def get_depth(self) -> int:
        """The most questions on the way to a leaf."""
        check_is_fitted(self)
        return int(self.links_[:, DEPTH].max())

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return (len(self.links_) + 1) // 2

    def get_smallest_leaf(self) -> int:
        """The fewest training rows in a leaf."""
        check_is_fitted(self)
        return int(self.links_[:, ROWS].min())

    def rules(self, feature_names: Sequence[str] | None = None) -> str:
        """The tree as indented text. Names default to the training table's, else to x0, x1 and so on."""
        check_is_fitted(self)
        if feature_names is None:
            feature_names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        if len(feature_names) != self.n_features_in_:
            raise UserError(
                f"The tree has {self.n_features_in_} features, but got {len(feature_names)} names."
            )
        return outline.rules(self, [str(name) for name in feature_names], self._labels())

    def _labels(self) -> list[str]:
        raise NotImplementedError


class TreeClassifier(SharedClassifier, SharedTree):
    """A decision tree whose leaves predict their class shares.

    Parameters
    ----------
    max_depth : the most questions on the way to a leaf; None for no limit.
    cost : "gini", "entropy", "misclassification", or "module:attribute" for a function of the class shares.
    min_samples_leaf : the fewest training rows that a split may leave on either side.
    min_samples_split : the fewest training rows that a node needs to be split.
    min_gain : the least that a split must take off the tree's mean cost per training row.
    shrinkage : a split of n rows changes the prediction by n / (n + shrinkage) of what it would otherwise.

    >>> TreeClassifier().fit([[1.0], [2.0], [4.0]], ["a", "a", "b"]).predict([[3.5]]).tolist()
    ['b']
    """

    def __init__(
        self,
        max_depth: int | None = None,
        cost: str = "gini",
        min_samples_leaf: int = 1,
        min_samples_split: int = 2,
        min_gain: float = 0.0,
        shrinkage: float = 0.0,
    ) -> None:
        super().__init__(max_depth, cost, min_samples_leaf, min_samples_split, min_gain, shrinkage)

    def _check_cost(self) -> None:
        if is_reference(self.cost):
            compiled_cost(self.cost)
        elif self.cost not in CLASSIFICATION_COSTS:
            raise unknown("classification cost", self.cost, [*CLASSIFICATION_COSTS, "module:attribute"])

    def _labels(self) -> list[str]:
        # After `fit_rows` alone, the classes are their codes.
        return [str(label) for label in getattr(self, "classes_", range(self.values_.shape[1]))]


class TreeRegressor(SharedRegressor, SharedTree):
    """A decision tree whose leaves predict their mean. The parameters are `TreeClassifier`'s."""

    def __init__(
        self,
        max_depth: int | None = None,
        cost: str = "squared_error",
        min_samples_leaf: int = 1,
        min_samples_split: int = 2,
        min_gain: float = 0.0,
        shrinkage: float = 0.0,
    ) -> None:
        super().__init__(max_depth, cost, min_samples_leaf, min_samples_split, min_gain, shrinkage)

    def _check_cost(self) -> None:
        if is_reference(self.cost):
            raise UserError(
                f"An own cost such as '{self.cost}' is a function of class shares, so it cannot serve "
                f"regression. Choose from: {listing(REGRESSION_COSTS)}."
            )
        if self.cost not in REGRESSION_COSTS:
            raise unknown("regression cost", self.cost, REGRESSION_COSTS)

    def _labels(self) -> list[str]:
        return []


def _check_amount(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, (float, Real)) or not 0 <= float(value) < np.inf:
        raise UserError(f"{name} must be a number of 0 or more, not {value!r}.")


def _limits(settings: Settings) -> tuple[list[int], list[int], list[float]]:
    depths = [UNLIMITED if depth is None else depth for depth in settings["max_depth"].tolist()]
    return depths, settings["min_samples_split"].tolist(), settings["min_gain"].tolist()


@kernel(**BORROWING)
def _descend(
    links: np.ndarray,
    measures: np.ndarray,
    values: np.ndarray,
    X: np.ndarray,
    depths: np.ndarray,
    splits: np.ndarray,
    gains: np.ndarray,
    which: np.ndarray,
    paths: np.ndarray,
    ends: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """Predict with `values[which[s]]` at the node where setting `s` stops each row.

    For a few rows at a time, `ends` holds the depth of the leaf, and the depth that the setting allows.
    """
    # The arrays may come from a file, so their sizes and links are checked.
    if not 0 < len(links) == len(measures) == values.shape[1] or links.shape[1] < 4 or measures.shape[1] < 4:
        raise IndexError("The tree is damaged.")
    for first in range(0, len(X), ROWS_AT_ONCE):
        rows = X[first : first + ROWS_AT_ONCE]
        for i in range(len(rows)):
            node = depth = 0
            while True:
                if not (
                    0 <= node < len(links) and depth < paths.shape[1] and links[node, FEATURE] < X.shape[1]
                ):
                    raise IndexError("The tree is damaged.")
                paths[i, depth], ends[i, 0], feature = node, depth, links[node, FEATURE]
                if feature < 0:
                    break
                goes_right = not rows[i, feature] <= measures[node, THRESHOLD]
                node, depth = node + 1 + goes_right * (links[node, RIGHT] - node - 1), depth + 1
        for s in range(len(depths)):
            if s == 0 or splits[s] != splits[s - 1] or gains[s] != gains[s - 1]:
                for i in range(len(rows)):
                    reach = 0
                    while (
                        reach < ends[i, 0]
                        and links[paths[i, reach], ROWS] >= splits[s]
                        and measures[paths[i, reach], GAIN] >= gains[s]
                    ):
                        reach += 1
                    ends[i, 1] = reach
            limit, own, filled = depths[s], values[which[s]], predictions[s, first:]
            for c in range(values.shape[2]):
                for i in range(len(rows)):
                    depth = ends[i, 1] if ends[i, 1] < limit else limit
                    filled[i, c] = own[np.uint64(paths[i, np.uint64(depth)]), c]
