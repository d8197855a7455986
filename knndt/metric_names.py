"""The metrics: their names, which way is better, and their bounds."""

from math import inf
from typing import NamedTuple

from knndt.errors import unknown
from knndt.records import Task


class Metric(NamedTuple):
    label: str
    lower_is_better: bool = False
    low: float = 0.0
    high: float = 1.0
    needs_positive: bool = False  # with two classes, the value depends on which one is positive


METRICS_BY_TASK: dict[Task, dict[str, Metric]] = {
    "classification": {
        "accuracy": Metric("accuracy"),
        "balanced_accuracy": Metric("balanced accuracy"),
        "precision": Metric("precision (PPV)", needs_positive=True),
        "recall": Metric("recall (sensitivity)", needs_positive=True),
        "specificity": Metric("specificity", needs_positive=True),
        "npv": Metric("NPV", needs_positive=True),
        "f1": Metric("F1", needs_positive=True),
        "mcc": Metric("MCC", low=-1.0),
        "roc_auc": Metric("ROC AUC"),
        "average_precision": Metric("average precision", needs_positive=True),
        "brier": Metric("Brier score", lower_is_better=True, high=2.0),
        "log_loss": Metric("log loss", lower_is_better=True, high=inf),
    },
    "regression": {
        "rmse": Metric("RMSE", lower_is_better=True, high=inf),
        "mae": Metric("MAE", lower_is_better=True, high=inf),
        "r2": Metric("R²", low=-inf),
    },
}
METRICS = METRICS_BY_TASK["classification"] | METRICS_BY_TASK["regression"]
# Also of the measures of calibration, by which nothing is chosen.
LABELS = {name: metric.label for name, metric in METRICS.items()} | {
    "calibration_intercept": "calibration intercept",
    "calibration_slope": "calibration slope",
    "observed_expected": "observed : expected",
}
SYNONYMS = {"sensitivity": "recall", "ppv": "precision"}
DEFAULT_METRIC: dict[Task, str] = {"classification": "brier", "regression": "rmse"}


def find_metric(name: str) -> str:
    """A metric's name, from any of its names."""
    if (found := SYNONYMS.get(name.lower(), name.lower())) not in METRICS:
        raise unknown("metric", name, [*METRICS, *SYNONYMS])
    return found


def familiar_metric(task: Task) -> str:
    """The one that readers can judge without a baseline."""
    return "roc_auc" if task == "classification" else "r2"


def loss_sign(metric: str) -> float:
    """The factor that turns a score into a loss, of which less is better."""
    return 1.0 if METRICS[metric].lower_is_better else -1.0
