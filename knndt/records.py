"""The frozen types that carry a study from the data to the store, and on to figures and MLflow.

Their fields are the stored format (docs/storage.md): a change must keep stored studies opening.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 1

Task = Literal["classification", "regression"]
Evaluation = Literal["nested", "cv", "holdout"]
Params = dict[str, Any]
Scores = dict[str, float]
# Means over folds, never single rows. Classification: `roc` holds the true-positive rate, and `pr` the
# precision, at evenly spaced false-positive rates and recalls from 0 to 1. Regression: `actual` holds the
# mean target of each of several bins, and `predicted` and `spread` the mean and SD of the bin's predictions.
Curves = dict[str, list[float]]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class Column(Record):
    """A feature: how to read it again, and its statistics."""

    name: str
    kind: Literal["numeric", "categorical"]
    missing: int
    levels: list[str] = []  # a categorical cell's code is its place in this list
    commonest: str | None = None
    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None


class Dropped(Record):
    name: str
    reason: str


class DataSummary(Record):
    """How a table was read. `knndt describe --json` prints it."""

    rows: int
    target: str
    task: Task
    classes: dict[str, int]  # label to count, in the order of the class codes; empty for regression
    positive: str | None  # two classes only
    positive_is_guess: bool = False
    features: list[Column]  # sorted by name
    dropped: list[Dropped]
    groups: str | None = None  # the column that keeps rows together
    header: list[str] | None = None  # for a file without a header: the names that its columns were given
    credit: str | None = None
    rows_left_out: int = 0  # for lack of a target, or for their gaps; `rows` does not count them
    notes: list[str] = []
    cautions: list[str] = []  # the notes that put the scores in doubt


class Dimension(Record):
    """One setting's values: `choices`, or a range from `low` to `high`."""

    choices: list[Any] | None = None
    low: int | float | None = None
    high: int | float | None = None
    step: int | float | None = None
    log: bool = False


class Protocol(Record):
    """How trials are scored and the winner is assessed, as it was really done."""

    evaluation: Evaluation
    metric: str
    selection: Literal["best", "one_standard_error"]
    seed: int
    folds: int  # of the logged search; 1 is a single 80/20 validation split
    repeats: int
    outer_splits: int  # behind the headline; 1 is a single 80/20 split, whose intervals are a bootstrap's
    inner_folds: int | None  # of the search inside an outer split; nested only
    test_share: float  # n_test / n_train of the outer splits
    groups: int | None  # how many groups, where the user's column or copied rows tie rows together
    copies: int  # rows that repeat an earlier row and were kept in its fold
    splits_hash: str  # two studies with the same hash scored the same rows, so they can be paired


class StudyRecord(Record):
    """What was asked of one model on one dataset. Written once, before any trial."""

    format: int = FORMAT_VERSION
    id: str
    dataset: str
    model: str
    estimator: str  # knn, tree or module:attribute
    complexity: str | None  # the setting that trades bias for variance: k or max_depth
    space: dict[str, Dimension]
    sampler: Literal["grid", "tpe", "random"]
    protocol: Protocol
    data: DataSummary
    data_hash: str
    config: dict[str, Any]
    replay: bool  # an exported winner, run again: not a search, and never on the leaderboard
    versions: dict[str, str]
    created: datetime
    notes: list[str] = []

    @property
    def label(self) -> str:
        return f"{self.dataset} {self.model}"

    @property
    def headline(self) -> str:
        """The prefix of the headline scores' names."""
        return {"nested": "nested", "holdout": "test", "cv": "cv"}[self.protocol.evaluation]


class Trial(Record):
    number: int
    params: Params
    error: str | None = None  # a failed trial has its cause, and no scores
    scores: Scores = {}  # means over the folds
    fold_scores: list[float] = []  # of the objective
    train_score: float | None = None  # the objective on training rows
    curves: Curves = {}
    seconds: float = 0.0  # this trial's share of the search's time
    finished: datetime


class Estimate(Record):
    """A value with its approximate 95% interval."""

    value: float
    low: float
    high: float


class Ablation(Record):
    """The headline evaluation, refitted without one column."""

    feature: str
    scores: Scores
    deltas: Scores  # without the column, minus with it
    change: Estimate  # the objective's delta
    curves: Curves


class TreeNode(Record):
    """A fitted tree in the user's names and units. A leaf has no question."""

    rows: int
    prediction: str
    shares: list[float] = []  # of the classes
    cost: float
    question: str | None = None  # such as "age ≤ 40.5"
    opposite: str | None = None  # such as "age > 40.5"
    # Both are None under a question where the outline was cut short.
    yes: "TreeNode | None" = None
    no: "TreeNode | None" = None


class Result(Record):
    """What a finished study found. A larger budget replaces it."""

    trials: int  # failed ones included
    failed: int
    best_trial: int
    best_params: Params
    cv: Scores
    headline: dict[str, Estimate]  # nested, test or cv, as `StudyRecord.headline` says
    samples: dict[str, list[float]]  # per metric: each outer fold's score, or each bootstrap resample's
    curves: Curves  # held out
    baseline: Scores
    over_baseline: Estimate  # the objective, minus the baseline's on the same rows
    outer_params: list[Params]  # what won in each outer split
    fit_seconds: float  # per outer split
    predict_seconds: float
    ablations: list[Ablation]
    # Method (ablation, permutation, linear, forest) to column to importance. Larger is more important,
    # except that `linear` keeps its sign where a column has one coefficient.
    importances: dict[str, Scores]
    param_importances: Scores
    tree: TreeNode | None  # the top of the final tree
    smallest_leaf: int | None  # in rows, of the final tree
    notes: list[str]
    finished: datetime


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every prediction behind the headline. With repeated folds a row appears once per repeat."""

    rows: np.ndarray
    split: np.ndarray  # the outer split that held the row out
    truth: np.ndarray  # class codes or targets
    predictions: np.ndarray  # a column per class, or one for regression


@dataclass(frozen=True, eq=False)
class Boundaries:
    """The winner, and simpler and richer variants of it, refitted on two columns alone."""

    columns: np.ndarray  # the two names
    xs: np.ndarray
    ys: np.ndarray
    titles: np.ndarray  # one per surface, the winner first
    # (titles, ys, xs). Two classes: the positive class's probability. More: the class code. Else the value.
    surfaces: np.ndarray
    points: np.ndarray  # (rows, 2): a sample of the rows
    point_targets: np.ndarray
