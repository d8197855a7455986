"""What was asked of a study, and its trials."""

from datetime import datetime
from typing import Any, Literal

from knndt.records import FORMAT_VERSION, Curves, Evaluation, Params, Record, Scores
from knndt.records.data import DataSummary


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
    outer_splits: int  # behind the headline; 1 is a single 80/20 split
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
    def ablation(self) -> bool:
        return self.config["ablation"]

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
