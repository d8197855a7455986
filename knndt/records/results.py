"""What a finished study found."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from knndt.records import FORMAT_VERSION, Curves, Params, Record, Scores
from knndt.records.study import Candidate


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

    format: int = FORMAT_VERSION
    trials: int  # failed ones included
    failed: int
    best_trial: int
    best_params: Params
    cv: Scores
    headline: dict[str, Estimate]  # nested, test or cv, as `StudyRecord.headline` says
    threshold: float | None = None  # the final model's, if the config asked for one
    samples: dict[str, list[float]]  # per metric: each outer split's score
    curves: Curves  # held out
    baseline: Scores
    over_baseline: Estimate  # the objective, minus the baseline's on the same rows
    outer_params: list[Params]  # what won in each outer split
    finalists: list[list[Candidate]] = []  # of the search inside each outer split, where there was one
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
    cautions: list[str] = []  # findings that put the headline in doubt
    finished: datetime


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every prediction behind the headline. With repeated folds a row appears once per repeat."""

    rows: np.ndarray
    split: np.ndarray  # the outer split that held the row out
    truth: np.ndarray  # class codes or targets
    predictions: np.ndarray  # a column per class, or one for regression
    decisions: np.ndarray  # the class code that each row was given; for regression, its prediction
    groups: np.ndarray  # rows with the same code are never parted, and count as one in an interval
    stratified_from: int = 0  # the rows whose class shares the splits were made to match, if they were
    design_effect: float = 1.0  # the factor on a variance for groups that `groups` does not show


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
