"""Keep the most useful columns, or the first principal components."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import svd_flip

from knndt.errors import series
from knndt.models.base import TrainingRows
from knndt.models.blas import one_blas_thread
from knndt.models.distinct import in_canonical_order
from knndt.models.forest import importances
from knndt.models.penalty_path import project
from knndt.models.sampling import along_a_line
from knndt.parameters import Parameter
from knndt.records import MEMBERS, Params
from knndt.records.data import DataSummary
from knndt.steps.base import Context, InputName, Step, Values

METHODS = {
    "forest": "selected by their importance in extremely randomised trees",
    "curvature": "selected by their mean Menger curvature (after Zuo et al., 2021)",
    "pca": "replaced by their first principal components, after standardising",
}


class Selector(BaseEstimator):
    """Keeps `features` of its inputs, or all if there are fewer. A category's 0/1 columns count singly."""

    def __init__(self, method: str, features: int, seed: int = 0) -> None:
        self.method = method
        self.features = features
        self.seed = seed

    def fit_rows(self, rows: TrainingRows) -> Self:
        if self.method == "pca":
            self.centre_, axes = rows.derived(principal_axes)
            self.axes_ = axes[: self.features].copy()
        else:
            worth = rows.derived(importances if self.method == "forest" else curvatures, self.seed)
            self.kept_ = np.sort(np.argsort(-worth, kind="stable")[: self.features])
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        if self.method != "pca":
            return X.take(self.kept_, axis=1)
        return project(X - self.centre_, self.axes_).T.copy()

    def undo(self, X: np.ndarray, inputs: np.ndarray) -> None:
        """Write to `inputs` the columns that X still holds."""
        if self.method != "pca":
            inputs[:, self.kept_] = X

    def output_names(self, names: Sequence[InputName]) -> list[InputName]:
        if self.method == "pca":
            return [f"component {number}" for number in range(1, len(self.axes_) + 1)]
        return [names[place] for place in self.kept_]


def curvatures(rows: TrainingRows, seed: int) -> np.ndarray:
    """Each column's mean curvature along the rows, which are shuffled, as a file's order means nothing."""
    X = rows.derived(in_canonical_order).X
    X = X[np.random.default_rng(seed).permutation(along_a_line(X))]
    spans = np.ptp(X, axis=0)
    return mean_curvature((X - X.min(axis=0)) / np.where(spans > 0, spans, 1))


def mean_curvature(X: np.ndarray) -> np.ndarray:
    """Of the circles through each three consecutive points (row number, value)."""
    a, b, c = X[:-2], X[1:-1], X[2:]
    sides = (1 + (b - a) ** 2) * (1 + (c - b) ** 2) * (4 + (c - a) ** 2)
    return (2 * np.abs(a - 2 * b + c) / np.sqrt(sides)).sum(axis=0) / max(len(b), 1)


def principal_axes(rows: TrainingRows) -> tuple[np.ndarray, np.ndarray]:
    """The mean row, and the axes of the standardised rows in the rows' own units, longest first."""
    X = rows.derived(in_canonical_order).X
    centre, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    with one_blas_thread():
        _, lengths, axes = np.linalg.svd((X - centre) / scale, full_matrices=False)
    _, axes = svd_flip(None, axes, u_based_decision=False)  # or rounding would choose the signs
    # A later scaler would blow an axis of rounding noise up to the size of the others.
    real = max(int((lengths > 1e-9 * lengths[0]).sum()), 1)
    return centre, axes[:real] / scale


def build(context: Context, select: str, features: int) -> Selector | None:
    return None if select == "all" else Selector(select, features, context.seed)


def is_selecting(settings: Collection[str]) -> bool:
    return "features" in settings and "select" in settings


def without_selection(params: Params) -> Params:
    if MEMBERS in params:
        return {MEMBERS: list(map(without_selection, params[MEMBERS]))}
    return {
        name: own
        for name, own in params.items()
        if not (is_selecting(params) and name in ("select", "features"))
    }


def feature_counts(data: DataSummary) -> list[int]:
    return sorted({max(round(len(data.features) * share), 1) for share in (0.25, 0.5, 0.75)})


def words(values: Values, data: DataSummary) -> str:
    ways = ["all kept" if name == "all" else METHODS[name] for name in values["select"]]
    return "" if ways == ["all kept"] else f"features were {series(ways, 'or')}"


SELECT = Step(
    build,
    [
        Parameter("select", choices=["all", *METHODS], unset="all"),
        Parameter(
            "features", feature_counts, short="f", only_with=("select", METHODS), choices=range(1, 10**9)
        ),
    ],
    order=60,
    words=words,
    holds_rows=False,
)
