"""What was asked of a study, and its trials."""

from datetime import datetime
from math import inf, nan
from typing import Any, Literal, NamedTuple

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
    scheme: str  # follows "5-fold" in a sentence
    manner: list[str]  # phrases that follow "Splits were"


class Traits(Record):
    """What a study's family and steps declared. Reports read this, and so import no model's code."""

    words: str  # the model's name in a sentence
    place: int | None  # among the built-in models, in tables and colours
    reference: bool  # a yardstick for the others, exported only by name
    holds_rows: bool
    size: float  # of the space
    labels: dict[str, str]  # by setting, where they differ from its name
    short: dict[str, str]  # by setting: what stands before its number in a run's name
    plot_by: list[str]  # the setting that gets a line per choice, then one that gets a plot
    terms: dict[str, str]  # by choice: its meaning
    remarks: dict[str, str]  # by choice, for figures
    steps: list[str]  # a clause for each step that did something
    selection: str  # follows "We selected"; {best} becomes "the lowest Brier score"


class SeedPool(Record):
    """Studies that differ in their seed alone, and whose scores are shown as one."""

    seeds: list[int]
    key: str  # a digest of all else that was asked


class StudyRecord(Record):
    """What was asked of one model on one dataset. Written once, before any trial."""

    format: int = FORMAT_VERSION
    id: str
    dataset: str
    model: str
    estimator: str  # a built-in family's name, or module:attribute
    complexity: str | None  # the setting that trades bias for variance
    space: dict[str, Dimension]
    traits: Traits
    sampler: Literal["grid", "tpe", "random"]
    protocol: Protocol
    data: DataSummary
    data_hash: str
    config: dict[str, Any]  # as it is written to an export; `Config.of` reads it
    ablation: bool
    source: str | None = None  # the model whose trials a mean of trials is made from
    pool: SeedPool | None = None
    replay: bool  # an exported winner, run again: not a search, and never on the leaderboard
    versions: dict[str, str]
    created: datetime
    notes: list[str] = []

    @property
    def label(self) -> str:
        return f"{self.dataset} {self.model}"

    @property
    def order(self) -> tuple[str, float, str]:
        """A sort key: by dataset, with the built-in models first."""
        return self.dataset, inf if self.traits.place is None else self.traits.place, self.model

    @property
    def headline(self) -> str:
        """The prefix of the headline scores' names."""
        return {"nested": "nested", "holdout": "test", "cv": "cv"}[self.protocol.evaluation]


class Candidate(NamedTuple):
    """What a selection knows of a configuration. The searches inside the nesting make thousands."""

    params: Params
    error: str | None
    value: float  # the objective's mean; NaN after an error
    fold_scores: list[float]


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

    def candidate(self, metric: str) -> Candidate:
        return Candidate(self.params, self.error, self.scores.get(metric, nan), self.fold_scores)
