"""Format 1's intervals, made again from its held-out predictions.

It took them from the spread of stratified folds, which leaves out the uncertainty in the class shares.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from knndt.analysis.intervals import Performance
from knndt.records import Scores
from knndt.records.results import HeldOut
from knndt.records.study import StudyRecord
from knndt.store.damage import reading

PLENTY_OF_GROUPS = 100


def with_todays_intervals(result: dict[str, Any], record: StudyRecord, held: HeldOut) -> dict[str, Any]:
    metric, scores = record.protocol.metric, {name: own["value"] for name, own in result["headline"].items()}
    model = Performance.of(record, scores, held)
    baseline = Performance.of(record, result["baseline"], _baseline(record, held, result["baseline"]))
    # An ablation's predictions were not kept, so its interval stays, but no narrower than any may be.
    least, ablations = model.change(model, metric), []
    for ablation in result["ablations"]:
        value, low, high = (ablation["change"][key] for key in ("value", "low", "high"))
        change = {"value": value, "low": min(low, value + least.low), "high": max(high, value + least.high)}
        ablations.append(ablation | {"change": change})
    # A single split's samples were a bootstrap's.
    samples = {name: [score] for name, score in scores.items()}
    return result | {
        "headline": model.estimates(),
        "over_baseline": baseline.change(model, metric),
        "ablations": ablations,
        "samples": result["samples"] if record.protocol.outer_splits > 1 else samples,
    }


def _baseline(record: StudyRecord, held: HeldOut, scores: Scores) -> HeldOut:
    """The baseline's predictions. Each split trained on all the rows that it did not hold out."""
    splits, classes = record.protocol.outer_splits, len(record.data.classes)
    trained = record.data.rows - np.bincount(held.split)
    if classes:
        tested = np.bincount(held.split * classes + held.truth, minlength=splits * classes)
        shares = (list(record.data.classes.values()) - tested.reshape(splits, classes)) / trained[:, None]
        return replace(held, predictions=shares[held.split], decisions=shares.argmax(axis=1)[held.split])
    if splits > 1:
        total = held.truth.mean() * record.data.rows
        means = (total - np.bincount(held.split, held.truth)) / trained
    else:
        # The training targets were not kept. The RMSE tells how far off their mean is, and the MAE which way.
        offset = np.sqrt(max(scores["rmse"] ** 2 - held.truth.var(), 0))
        both = held.truth.mean() + np.array([[-offset], [offset]])
        means = both[abs(abs(held.truth - both).mean(axis=1) - scores["mae"]).argmin()]
    return replace(held, predictions=means[held.split, None], decisions=means[held.split])


def stand_in_groups(
    arrays: dict[str, Any], record: StudyRecord, result: dict[str, Any], folds: Path
) -> dict[str, Any]:
    """`HeldOut.groups` and `design_effect`. Format 1 kept only the number of groups."""
    rows, protocol = arrays["rows"], record.protocol
    if protocol.groups is None:
        return {"groups": rows}
    # Rows that every stored split treats alike are a group, or a few groups that met by chance.
    with reading(folds), np.load(folds, allow_pickle=False) as stored:
        roles = np.ascontiguousarray(np.concatenate(list(stored.values())).T)
    alike = np.unique(roles.view(f"V{roles.shape[1]}").ravel(), return_inverse=True)[1][rows]
    expected = protocol.groups * len(np.unique(rows)) / record.data.rows
    if protocol.outer_splits > 1 and len(np.unique(alike)) >= min(expected / 2, PLENTY_OF_GROUPS):
        return {"groups": alike}
    if protocol.outer_splits > 1:
        return {"groups": rows, "design_effect": record.data.rows / protocol.groups}  # as if all were copies
    # The stored bootstrap resampled the true groups, so it shows how much they widen a mean loss.
    metric = "brier" if record.data.classes else "mae"
    scores = {metric: result["headline"][metric]["value"]}
    alone = Performance.of(record, scores, HeldOut(**arrays, groups=rows)).sampling_variance(metric)
    design_effect = np.var(result["samples"][metric]) / alone if alone else record.data.rows / protocol.groups
    return {"groups": rows, "design_effect": max(design_effect, 1.0)}
