"""Bend a model's probabilities so that they mean what they say."""

from functools import cache
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.base import BaseEstimator

from knndt.errors import UserError
from knndt.kernels import kernel
from knndt.models.calibration import CLIP, fit_line, log_odds
from knndt.models.logistic import softmax
from knndt.models.predictions import Predictions
from knndt.parameters import Parameter
from knndt.records.data import DataSummary
from knndt.steps.base import Context, Step, Values

STEEPEST = 10.0

_fit_line = kernel()(fit_line)


class Calibrator(BaseEstimator):
    """Platt's scaling of the log odds for two classes; one factor on the log probabilities for more."""

    def __init__(self, positive: int) -> None:
        self.positive = positive

    def fit(self, predictions: Predictions, y: np.ndarray) -> Self:
        if self.positive < 0:
            self.intercept_, self.slope_ = 0.0, _inverse_temperature(_logs(predictions), y)
            return self
        has = y == self.positive
        # Platt's targets stop short of 0 and 1, so that a model without errors still has a finite slope.
        targets = np.where(has, (has.sum() + 1) / (has.sum() + 2), 1 / ((~has).sum() + 2))
        self.intercept_, self.slope_ = _fit_line(
            log_odds(predictions.values[:, self.positive]), targets, True
        )
        if not self.slope_ > 0:  # the model knows nothing, or has it the wrong way round by chance
            self.intercept_, self.slope_ = float(log_odds(targets.mean())), 0.0
        return self

    def transform(self, predictions: Predictions) -> Predictions:
        if self.positive < 0:
            return Predictions(_tempered(_logs(predictions), self.slope_).T.copy())
        risks = expit(self.intercept_ + self.slope_ * log_odds(predictions.values[:, self.positive]))
        return Predictions(np.column_stack([1 - risks, risks] if self.positive else [risks, 1 - risks]))


def _logs(predictions: Predictions) -> np.ndarray:
    """(classes, rows)"""
    return np.log(np.ascontiguousarray(predictions.values.T).clip(CLIP))


def _tempered(logs: np.ndarray, slope: float) -> np.ndarray:
    softmax(shares := slope * logs)
    return shares


def _inverse_temperature(logs: np.ndarray, y: np.ndarray) -> float:
    """The log loss is convex in it, so its least is where its derivative crosses 0."""
    leads = logs - logs[y, np.arange(len(y))]

    @cache
    def derivative(slope: float) -> float:
        return np.einsum("kr,kr->", _tempered(leads, slope), leads)

    if derivative(0.0) >= 0:
        return 0.0
    return STEEPEST if derivative(STEEPEST) <= 0 else brentq(derivative, 0.0, STEEPEST, xtol=1e-6)


def build(context: Context, calibrate: bool) -> Calibrator | None:
    if calibrate and context.task == "regression":
        raise UserError("calibrate is for probabilities, and this target is a number.")
    return Calibrator(context.positive) if calibrate else None


def words(values: Values, data: DataSummary) -> str:
    how = "logistic (Platt) scaling" if data.positive is not None else "temperature scaling"
    where = " where the search chose to" * (len(values["calibrate"]) > 1)
    clause = f"probabilities were recalibrated{where} by {how}, fitted on cross-validated predictions"
    return clause * any(values["calibrate"])


CALIBRATE = Step(
    build,
    [Parameter("calibrate", choices=(False, True), unset=False)],
    after=True,
    order=90,
    words=words,
    holds_rows=False,
)
