"""K nearest neighbours, for classes and for numbers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from knndt.errors import UserError, unknown
from knndt.models.base import (
    BLOCK_BYTES,
    Settings,
    SharedClassifier,
    SharedEstimator,
    SharedRegressor,
    TrainingRows,
)
from knndt.models.distinct import DistinctRows, distinct_rows
from knndt.models.knn.distances import check_distance, feature_weights, measure_for
from knndt.models.knn.neighbours import N_FIELDS, Neighbours, find_neighbours, neighbour_distances
from knndt.models.knn.similarities import SIMILARITIES, vote

# Starting a thread pays from about this many (query, point, feature) triples.
WORK_PER_THREAD = 2 * 10**7


class KNN(SharedEstimator):
    """What the classifier and the regressor have in common, which is everything but the target."""

    free_params = ("k", "similarity")

    def __init__(
        self,
        k: int = 5,
        distance: str = "euclidean",
        p: float = 2,
        similarity: str = "constant",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.distance = distance
        self.p = p
        self.similarity = similarity
        self.n_jobs = n_jobs

    def check_params(self) -> None:
        if not _is_whole(self.k) or self.k < 1:
            raise UserError(f"k must be a whole number of 1 or more, not {self.k!r}.")
        check_distance(self.distance)
        if isinstance(self.p, bool) or not isinstance(self.p, Real) or not self.p >= 1:
            raise UserError(f"p must be a number of 1 or more, not {self.p!r}.")
        if self.similarity not in SIMILARITIES:
            raise unknown("similarity", self.similarity, SIMILARITIES)
        if self.n_jobs is not None and (not _is_whole(self.n_jobs) or self.n_jobs == 0):
            raise UserError(
                f"n_jobs must be a number of threads, or None for all cores, not {self.n_jobs!r}."
            )

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        self.n_rows_ = len(rows.X)
        self._largest_k(settings)
        self.points_, self.counts_, self.columns_, self.amounts_ = rows.derived(distinct_rows)
        self.distance_, self.p_ = str(self.distance), float(self.p)
        self.weights_ = feature_weights(self.distance, rows)
        self.n_columns_ = max(rows.n_classes, 1)
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        neighbours = self._searcher(settings)(X)
        ks, similarities = np.asarray(settings["k"], dtype=np.int64), settings["similarity"]
        step = max(BLOCK_BYTES // (8 * max(len(X), 1) * self.n_columns_), 1)
        for first in range(0, len(ks), step):
            block = slice(first, first + step)
            yield vote(neighbours, ks[block], similarities[block], self.n_columns_)

    def neighbour_distances(self, X: ArrayLike) -> np.ndarray:
        """The distances from each row of X to its K nearest training rows, nearest first."""
        check_is_fitted(self)
        queries = validate_data(self, X, reset=False, dtype=np.float64, order="C")
        return self._in_parallel(queries, lambda found: neighbour_distances(found, self.k))

    def _predict_validated(self, X: np.ndarray) -> np.ndarray:
        ks, similarities = np.array([self.k], dtype=np.int64), np.array([self.similarity])
        return self._in_parallel(X, lambda found: vote(found, ks, similarities, self.n_columns_)[0])

    def _in_parallel(self, X: np.ndarray, summarise: Callable[[Neighbours], np.ndarray]) -> np.ndarray:
        """Search in batches small enough to hold, on as many threads as are worth starting."""
        self.check_params()  # `set_params` may have changed the free ones since the fit
        search = self._searcher(self.own_setting())
        threads = len(X) * self.points_.size // WORK_PER_THREAD
        threads = min(threads, effective_n_jobs(self.n_jobs or -1)) if threads > 1 else 1
        needed = len(X) * (int(self.k) + self.n_columns_) * N_FIELDS * 8
        batches = np.array_split(X, min(threads * (needed // (BLOCK_BYTES * threads) + 1), len(X)))
        if threads == 1:
            return np.concatenate([summarise(search(batch)) for batch in batches])
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(lambda batch: summarise(search(batch)), batches)))

    def _searcher(self, settings: Settings) -> Callable[[np.ndarray], Neighbours]:
        k, with_cosines = self._largest_k(settings), "cosine" in settings["similarity"]
        training = DistinctRows(*map(_writable, (self.points_, self.counts_, self.columns_, self.amounts_)))
        measure = measure_for(self.distance_, training.points, _writable(self.weights_), self.p_)
        return lambda X: find_neighbours(measure, training, _writable(X), k, self.n_columns_, with_cosines)

    def _largest_k(self, settings: Settings) -> int:
        k = int(settings["k"].max())
        if k > self.n_rows_:
            raise UserError(f"k={k} is more than the training rows (n_samples={self.n_rows_}). Lower k.")
        return k


class KNNClassifier(SharedClassifier, KNN):
    """A class's probability is its members' share of the similarity of the K nearest training rows.

    Rows tied at the Kth distance share the remaining places equally, so their order decides nothing.

    Parameters
    ----------
    k : int
        How many neighbours vote.
    distance : {"euclidean", "manhattan", "minkowski", "correlation_weighted"} or "module:function"
        Your own function takes two rows and returns a number of 0 or more.
    p : float
        Minkowski's power, 1 or more. The other distances ignore it.
    similarity : {"constant", "inverse_distance", "cosine"}
        The weight of a neighbour's vote.
    n_jobs : int or None
        The most threads that a large prediction uses. None means one per core.

    Examples
    --------
    >>> KNNClassifier(k=1).fit([[2], [6]], ["a", "b"]).predict_proba([[3], [4]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """


class KNNRegressor(SharedRegressor, KNN):
    """The mean target of the K nearest training rows, weighted by similarity.

    The parameters, and the treatment of ties, are those of `KNNClassifier`.
    """


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _writable(array: np.ndarray) -> np.ndarray:
    """Numba compiles a kernel again for a read-only array, such as a memory map. A copy is cheaper."""
    return array if array.flags.carray else array.copy()
