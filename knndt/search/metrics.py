"""Every metric, for many settings' predictions on one fold at once.

`predictions` has shape (settings, rows, classes), with one column for regression. With more than two classes,
a metric is the macro average, one against the rest, over the classes that the fold holds.
"""

from collections.abc import Collection

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.predictions import Predictions
from knndt.records import Curves
from knndt.search.problem import Problem

CURVE_POINTS = 51
MOST_BINS = 12
FEWEST_ROWS_PER_BIN = 25  # over all folds, so that no point of a picture is one patient
VOTE_METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1", "npv", "mcc")
RANK_METRICS = ("roc_auc", "average_precision")
CURVES = "curves"
EPSILON = float(np.finfo(np.float64).eps)

# Metric name to a value per setting. Under CURVES: (settings, curve, point).
Measured = dict[str, np.ndarray]


def measure(
    problem: Problem,
    predictions: np.ndarray,
    truth: np.ndarray,
    wanted: Collection[str],
    decisions: np.ndarray | None = None,
) -> Measured:
    """The `wanted` metrics, which may include CURVES. Without `decisions`, the most probable class counts."""
    if problem.n_classes:
        found = _classification(
            np.ascontiguousarray(predictions), decisions, truth, problem.positive, set(wanted)
        )
    else:
        found = _regression(predictions[:, :, 0], truth)
        if CURVES in wanted:
            bins = min(max(len(problem.target) // FEWEST_ROWS_PER_BIN, 2), MOST_BINS)
            found[CURVES] = _binned(predictions[:, :, 0], truth, bins)
    return {name: found[name] for name in wanted}


def needs_decisions(wanted: Collection[str]) -> bool:
    return not set(VOTE_METRICS).isdisjoint(wanted)


def as_curves(problem: Problem, curves: np.ndarray) -> Curves:
    if problem.n_classes:
        return dict(zip(("roc", "pr"), curves.round(3).tolist(), strict=True))
    return dict(zip(("actual", "predicted", "spread"), curves.tolist(), strict=True))


def _regression(predictions: np.ndarray, truth: np.ndarray) -> Measured:
    errors = np.ascontiguousarray(predictions) - truth
    squared = np.square(errors).mean(axis=1)
    r2 = 1 - squared / truth.var() if np.ptp(truth) > 0 else (squared == 0) * 1.0
    return {"rmse": np.sqrt(squared), "mae": np.abs(errors).mean(axis=1), "r2": r2}


def _binned(predictions: np.ndarray, truth: np.ndarray, bins: int) -> np.ndarray:
    order = np.argsort(truth, kind="stable")
    starts = np.arange(bins) * len(truth) // bins
    sizes = np.maximum(np.diff(starts, append=len(truth)), 1)
    centred = predictions[:, order] - truth.mean()
    mean, mean_square = (np.add.reduceat(each, starts, axis=1) / sizes for each in (centred, centred**2))
    actual = np.broadcast_to(np.add.reduceat(truth[order], starts) / sizes, mean.shape)
    return np.stack([actual, mean + truth.mean(), np.sqrt(np.maximum(mean_square - mean**2, 0))], axis=1)


def _classification(
    predictions: np.ndarray, decisions: np.ndarray | None, truth: np.ndarray, positive: int, wanted: set[str]
) -> Measured:
    found, (settings, rows, classes) = {}, predictions.shape
    if "brier" in wanted:
        found["brier"] = np.empty(settings)
        _fill_brier(predictions, truth, positive, found["brier"])
    if "log_loss" in wanted:
        of_truth = predictions.reshape(settings, -1).take(np.arange(rows) * classes + truth, axis=1)
        found["log_loss"] = -np.log(of_truth.clip(EPSILON, 1 - EPSILON)).mean(axis=1)
    if wanted <= found.keys():
        return found
    scored = np.array([positive]) if positive >= 0 else np.unique(truth)
    if wanted.intersection(VOTE_METRICS):
        votes = np.ascontiguousarray(Predictions(predictions, decisions).decided(), np.int64)
        scores = np.zeros((len(VOTE_METRICS), settings))
        _fill_vote_metrics(votes, truth, scored, np.empty((3, classes), np.int64), scores)
        found |= zip(VOTE_METRICS, scores, strict=True)
    if wanted.intersection((*RANK_METRICS, CURVES)):
        keys = np.empty((settings, len(scored), rows), np.int64)
        _fill_ranking_keys(predictions.view(np.int64), truth, scored, keys)
        keys.sort()  # NumPy's vectorised sort is many times faster than Numba's
        scores, found[CURVES] = np.zeros((2, settings)), np.zeros((settings, 2, CURVE_POINTS))
        _fill_rank_metrics(keys, np.bincount(truth)[scored], scores, found[CURVES])
        found |= zip(RANK_METRICS, scores, strict=True)
    return found


@kernel(**BORROWING)
def _fill_brier(predictions: np.ndarray, truth: np.ndarray, positive: int, scores: np.ndarray) -> None:
    settings, rows, classes = predictions.shape
    for setting in range(settings):
        total = 0.0
        for row in range(rows if positive >= 0 else 0):
            error = predictions[setting, row, np.uint64(positive)] - (truth[row] == positive)
            total += error * error
        for row in range(0 if positive >= 0 else rows):
            for label in range(classes):
                error = predictions[setting, row, label] - (truth[row] == label)
                total += error * error
        scores[setting] = total / rows


@kernel(**BORROWING)
def _fill_vote_metrics(
    votes: np.ndarray, truth: np.ndarray, scored: np.ndarray, counts: np.ndarray, scores: np.ndarray
) -> None:
    """VOTE_METRICS by settings. A ratio of 0 to 0 counts as 0."""
    (settings, rows), classes = votes.shape, counts.shape[1]
    actual, called, hits = counts[0], counts[1], counts[2]
    for setting in range(settings):
        for label in range(classes):
            actual[label] = called[label] = hits[label] = 0
        for row in range(rows):
            vote = votes[setting, row]
            actual[np.uint64(truth[row])] += 1
            called[np.uint64(vote)] += 1
            hits[np.uint64(vote)] += vote == truth[row]
        right = recalls = present = by_chance = called_squares = actual_squares = 0.0
        for label in range(classes):
            right += hits[label]
            if actual[label]:
                recalls += hits[label] / actual[label]
                present += 1
            by_chance += called[label] * actual[label]
            called_squares += called[label] * called[label]
            actual_squares += actual[label] * actual[label]
        scores[0, setting] = right / rows
        scores[1, setting] = recalls / present
        for label in scored:
            others = rows - actual[label]
            scores[2, setting] += hits[label] / called[label] if called[label] else 0.0
            scores[3, setting] += hits[label] / actual[label]
            scores[4, setting] += (others - called[label] + hits[label]) / others
            scores[5, setting] += 2 * hits[label] / (actual[label] + called[label])
            if called[label] < rows:
                scores[6, setting] += (others - called[label] + hits[label]) / (rows - called[label])
        for metric in range(2, 7):
            scores[metric, setting] /= len(scored)
        spread = (rows * rows - called_squares) * (rows * rows - actual_squares)
        scores[7, setting] = (right * rows - by_chance) / np.sqrt(spread) if spread > 0 else 0.0


@kernel(**BORROWING)
def _fill_ranking_keys(bits: np.ndarray, truth: np.ndarray, scored: np.ndarray, keys: np.ndarray) -> None:
    """(settings, scored classes, rows): a probability's bits, which sort as it does, then whether it hit."""
    for setting in range(len(bits)):
        for place in range(len(scored)):
            label = scored[place]
            for row in range(len(truth)):
                keys[setting, place, row] = bits[setting, row, np.uint64(label)] << 1 | (truth[row] == label)


@kernel(**BORROWING)
def _fill_rank_metrics(
    keys: np.ndarray, positives: np.ndarray, scores: np.ndarray, curves: np.ndarray
) -> None:
    """RANK_METRICS by settings, and the ROC and PR curves, from sorted keys. Equal scores move together."""
    settings, classes, rows = keys.shape
    steps = CURVE_POINTS - 1
    for setting in range(settings):
        for place in range(classes):
            ranked, all_true = keys[setting, place], positives[place]
            all_false = rows - all_true
            true = true_before = false_before = roc_point = pr_point = area = 0
            precisions = 0.0
            for row in range(rows - 1, -1, -1):
                true += ranked[row] & 1
                if row and ranked[row - 1] >> 1 == ranked[row] >> 1:
                    continue
                false = rows - row - true
                area += (false - false_before) * (true + true_before)
                while roc_point * all_false < false * steps:
                    along = (roc_point * all_false / steps - false_before) / (false - false_before)
                    rate = (true_before + along * (true - true_before)) / all_true
                    curves[setting, 0, roc_point] += rate / classes
                    roc_point += 1
                if true > true_before:
                    precision = true / (true + false)
                    precisions += (true - true_before) * precision
                    while pr_point * all_true <= true * steps:
                        curves[setting, 1, pr_point] += precision / classes
                        pr_point += 1
                true_before, false_before = true, false
            scores[0, setting] += area / (2 * all_true * all_false)
            scores[1, setting] += precisions / all_true
        curves[setting, 0, steps] = 1.0
        scores[0, setting] /= classes
        scores[1, setting] /= classes
