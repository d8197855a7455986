"""Scores of any set of predictions: of rows from elsewhere, or of a subgroup."""

from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np

from knndt.analysis.clinical import calibration, net_benefit, reliability
from knndt.analysis.influence import Influences
from knndt.analysis.intervals import Performance
from knndt.data.labelled import LabelledRows
from knndt.data.overlap import groups_among
from knndt.errors import UserError, counted
from knndt.metric_names import METRICS_BY_TASK
from knndt.models.predictions import Predictions
from knndt.records import Curves
from knndt.records.checks import Subgroup, Validation
from knndt.records.data import DataSummary
from knndt.records.results import Estimate, HeldOut

FEWEST_ROWS = 10
FEWEST_IN_A_SUBGROUP, FEWEST_OF_A_CLASS = 20, 5
THRESHOLDS = np.arange(1, 20) / 20
ROC_POINTS = 201
# Each subgroup's marks on the rows, by column and then by name.
Subgroups = Mapping[str, Mapping[str, np.ndarray]]


def performance(held: HeldOut, data: DataSummary, test_share: float = 0) -> Performance:
    """Of all the predictions at once. A rate that would be 0 of 0 is left out."""
    positive, influences = data.positive_code, Influences(held, data.positive_code)
    called = held.decisions == positive
    undefined = {"precision": not called.any(), "npv": called.all(), "mcc": np.ptp(held.decisions) == 0}
    names = [name for name in METRICS_BY_TASK[data.task] if not (positive >= 0 and undefined.get(name))]
    return Performance(
        {name: float(influences.of(name).pooled) for name in names}, held, positive, test_share
    )


def as_held_out(rows: LabelledRows, predictions: Predictions, data: DataSummary) -> HeldOut:
    count = len(rows.target)
    if count < FEWEST_ROWS:
        problem = f"{rows.source} has {counted(count, 'row')} to score, and needs {FEWEST_ROWS}."
        raise UserError(" ".join([problem, *rows.cautions]))
    if np.ptp(rows.target) == 0:
        only = f"the class '{list(data.classes)[rows.target[0]]}'" if data.classes else "one value"
        raise UserError(f"'{data.target}' has only {only} in {rows.source}, so no model can be scored there.")
    splits = np.zeros(count, np.int64)
    return HeldOut(
        np.arange(count),
        splits,
        rows.target,
        predictions.values,
        predictions.decided(),
        groups_among(rows, data),
    )


def validate(rows: LabelledRows, held: HeldOut, data: DataSummary, subgroups: Subgroups) -> Validation:
    positive, baseline, benefit, curves = data.positive_code, {}, {}, {}
    if data.classes:
        shares = Predictions(np.tile(np.array(list(data.classes.values())) / data.rows, (len(held.rows), 1)))
        blind = performance(replace(held, predictions=shares.values, decisions=shares.decided()), data).scores
        baseline = {name: blind[name] for name in ("brier", "log_loss", "roc_auc", "average_precision")}
    if positive >= 0:
        risks, has = held.predictions[:, positive], held.truth == positive
        curve, curves = net_benefit(risks, has, THRESHOLDS), _curves(risks, has)
        benefit = {f"{threshold:g}": float(own) for threshold, own in zip(THRESHOLDS, curve, strict=True)}
    return Validation(
        source=rows.source,
        rows=len(held.rows),
        scores=_estimates(held, data, 0),
        baseline=baseline,
        net_benefit=benefit,
        curves=curves,
        subgroups=subgroup_scores(held, data, subgroups, 0),
        notes=rows.notes,
        cautions=rows.cautions,
    )


def _curves(risks: np.ndarray, has: np.ndarray) -> Curves:
    from sklearn.metrics import roc_curve  # slow to import, and only test rows need it

    false, true, _ = roc_curve(has, risks)
    predicted, observed = reliability(risks, has, len(has))
    return {
        "roc": np.interp(np.linspace(0, 1, ROC_POINTS), false, true).tolist(),
        "predicted": predicted.tolist(),
        "observed": observed.tolist(),
    }


def subgroup_scores(
    held: HeldOut, data: DataSummary, subgroups: Subgroups, test_share: float
) -> list[Subgroup]:
    """A fold holds too few of a subgroup's rows to score alone, so the folds' predictions are pooled."""
    found = []
    for column, own in subgroups.items():
        for name, members in own.items():
            part = _part(held, members[held.rows])
            rows, first = np.unique(part.rows, return_index=True)
            note = _why_unscored(part.truth[first], data)
            scores = {} if note else _estimates(part, data, test_share)
            found.append(Subgroup(column=column, name=name, rows=len(rows), scores=scores, note=note))
    return found


def _estimates(held: HeldOut, data: DataSummary, test_share: float) -> dict[str, Estimate]:
    return performance(held, data, test_share).estimates() | calibration(held, data.positive_code)


def _part(held: HeldOut, kept: np.ndarray) -> HeldOut:
    arrays = {field.name: getattr(held, field.name) for field in fields(held)}
    return replace(
        held, **{name: own[kept] for name, own in arrays.items() if np.ndim(own)}, stratified_from=0
    )


def _why_unscored(truth: np.ndarray, data: DataSummary) -> str:
    if len(truth) < FEWEST_IN_A_SUBGROUP:
        return "too few rows"
    if data.classes and (np.bincount(truth) >= FEWEST_OF_A_CLASS).sum() < 2:
        return "too few of a class"
    return "all outcomes equal" if np.ptp(truth) == 0 else ""
