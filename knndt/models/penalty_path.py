"""The linear fits to one set of rows at any penalty, and the fit that chooses its own."""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.blas import one_blas_thread
from knndt.models.logistic import minimise, softmax

# A logistic fit starts from the solution at the next rung up, whatever other penalties are asked for.
RUNGS = (1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4)
TOLERANCE = 1e-6  # of log likelihood: about a thousandth of a standard error in any coefficient
WIDEST_BLOCK = 64  # of the Hessian, that is worth working out
NO_BLOCKS = np.empty((0, 0, 0))

# For the fit that tunes itself. The penalties are for columns whose mean variance is 1.
TRIED_PENALTIES = (1e3, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.1, 0.01, 1e-3, 1e-4)
CLEARLY_WORSE = 1.0  # in log evidence
ROUGH_TOLERANCE_PER_CLASS = 0.05


class Coefficients(NamedTuple):
    """A line per class, or one for regression. A class that the rows lack has the intercept −∞."""

    slopes: np.ndarray
    intercepts: np.ndarray

    def predictions(self, X: np.ndarray) -> np.ndarray:
        """(rows, classes) of probabilities, or (rows, 1) of numbers."""
        scores = project(X, self.slopes) + self.intercepts[:, None]
        if len(scores) > 1:
            softmax(scores)
            scores[self.intercepts == -np.inf] = 0
        return np.ascontiguousarray(scores.T)


class Solution(NamedTuple):
    weights: np.ndarray  # (lines, axes), and then the intercept
    surprise: float  # minus the log evidence, up to a constant


class PenaltyPath:
    """Fits on the principal axes of rows that are in canonical order. Use it on one BLAS thread."""

    def __init__(self, rows: TrainingRows, rough: bool = False) -> None:
        self.y, self.n_classes, self.rough, self.rungs = rows.y, rows.n_classes, rough, list(RUNGS)
        self.centre = rows.X.mean(axis=0)
        centred = rows.X - self.centre
        self.lengths, self.axes = principal_axes(centred, rough)
        self.columns = np.ones((len(self.axes) + 1, len(self.y)))  # the last is the intercept's
        np.matmul(self.axes, centred.T, out=self.columns[:-1])
        if self.n_classes:
            counts = np.bincount(self.y)
            self.present = np.flatnonzero(counts)
            self.labels, self.squares = self.present.searchsorted(self.y), self.columns**2
            self.penalised = np.ones(len(self.columns))
            self.penalised[-1] = 0
            self.by_blocks = not rough and len(self.present) > 2 and len(self.columns) <= WIDEST_BLOCK
            shares_alone = np.zeros((len(self.present), len(self.columns)))
            shares_alone[:, -1] = np.log(counts[self.present]) - np.log(counts[self.present]).mean()
            self.solved = {np.inf: Solution(shares_alone, 0.0)}

    def at(self, penalty: float) -> Coefficients:
        weights = self.solution(penalty).weights
        slopes = weights[:, :-1] @ self.axes
        intercepts = weights[:, -1] - slopes @ self.centre
        if not self.n_classes:
            return Coefficients(slopes, intercepts)
        if self.n_classes == 1:  # a single line is read as the prediction itself
            return Coefficients(slopes, np.ones(1))
        every = Coefficients(np.zeros((self.n_classes, len(self.centre))), np.full(self.n_classes, -np.inf))
        every.slopes[self.present], every.intercepts[self.present] = slopes, intercepts
        return every

    def solution(self, penalty: float) -> Solution:
        if not self.n_classes:
            return self._ridge(penalty)
        if penalty not in self.solved:
            start = self.solution(min((rung for rung in self.rungs if rung > penalty), default=np.inf))
            self.solved[penalty] = self._logistic(penalty, start) if len(self.present) > 1 else start
        return self.solved[penalty]

    def _ridge(self, penalty: float) -> Solution:
        mean = self.y.mean()
        centred = self.y - mean
        products = self.columns[:-1] @ centred
        slopes = products / (self.lengths**2 + penalty)
        loss = max(centred @ centred - slopes @ products, 1e-300)
        surprise = (len(centred) - 1) * np.log(loss) + np.log1p(self.lengths**2 / penalty).sum()
        return Solution(np.append(slopes, mean)[None], surprise / 2)

    def _logistic(self, penalty: float, start: Solution) -> Solution:
        weights, n_classes = start.weights.copy(), len(self.present)
        # Two classes have the weights ±w/2, and by custom the penalty is on w.
        penalties = self.penalised * (penalty * (2.0 if n_classes == 2 else 1.0))
        tolerance = ROUGH_TOLERANCE_PER_CLASS * n_classes if self.rough else TOLERANCE
        inverses = self._inverse_blocks(weights, penalties) if self.by_blocks else NO_BLOCKS
        loss, diagonal = minimise(
            self.columns, self.squares, self.labels, penalties, inverses, weights, tolerance
        )
        # Laplace's approximation. The weights sum to 0 over the classes, so one class adds no freedom.
        complexity = np.log(diagonal[:, :-1] / penalties[:-1]).sum() * (1 - 1 / n_classes)
        return Solution(weights, loss + complexity / 2)

    def _inverse_blocks(self, weights: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Of many classes, each lives in its own corner, where the axes are far from orthogonal."""
        shares = weights @ self.columns
        softmax(shares)
        variances = shares * (1 - shares) * len(shares) / (len(shares) - 1) + 1e-12
        blocks = np.array([(self.columns * own) @ self.columns.T for own in variances])
        return np.linalg.inv(blocks + np.diag(penalties))


def self_tuned_linear(X: np.ndarray, y: np.ndarray, n_classes: int) -> Coefficients:
    """Read each penalty as a prior on the coefficients, and keep the one under which the rows are likeliest.

    That is MacKay's evidence, which needs no folds. The rows must be in canonical order.
    """
    moved = X - X[0]
    unit = np.abs(moved).max() or 1.0  # dividing by this first keeps the squares in range
    moved /= unit
    with one_blas_thread():
        path = PenaltyPath(TrainingRows(moved, y, n_classes), rough=True)
        variance = (path.lengths**2).sum() / moved.size or 1.0
        path.rungs = [penalty * variance for penalty in TRIED_PENALTIES]
        best, least = path.rungs[0], np.inf
        for penalty in path.rungs:
            surprise = path.solution(penalty).surprise
            if surprise < least:
                best, least = penalty, surprise
            elif surprise > least + CLEARLY_WORSE:
                break
        slopes, intercepts = path.at(best)
        return Coefficients(slopes / unit, intercepts - slopes @ X[0] / unit)


def principal_axes(centred: np.ndarray, rough: bool) -> tuple[np.ndarray, np.ndarray]:
    """The length of the rows along each axis that has any, and those axes, longest first.

    The rough way is several times faster, and loses any axis under a millionth of the longest.
    """
    if not rough:
        _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
        real = lengths > lengths[0] * np.finfo(np.float64).eps
        return lengths[real], axes[real]
    wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    real = np.flatnonzero(squares > squares[-1] * 1e-12)[::-1]
    lengths, vectors = np.sqrt(squares[real]), vectors.T[real]
    return lengths, vectors @ centred / lengths[:, None] if wide else vectors


def project(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """`directions @ X.T`, which as a matrix product would round a row according to its place in the batch."""
    if directions.shape[1] != X.shape[1]:
        raise ValueError(f"There are {directions.shape[1]} coefficients for {X.shape[1]} columns.")
    projections = np.zeros((len(directions), len(X)))
    _add_projections(read_only(X.T), read_only(directions), projections)
    return projections


@kernel(**BORROWING)
def _add_projections(columns: np.ndarray, directions: np.ndarray, projections: np.ndarray) -> None:
    for k in range(len(directions)):
        for f in range(len(columns)):
            slope = directions[k, f]
            for i in range(columns.shape[1]):
                projections[k, i] += slope * columns[f, i]
