"""K nearest neighbours, for classes and for numbers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from knndt.errors import UserError, unknown
from knndt.models.base import (
    BLOCK_BYTES,
    Settings,
    SharedClassifier,
    SharedEstimator,
    SharedRegressor,
    TrainingRows,
    check_whole,
)
from knndt.models.distinct import DistinctRows, distinct_rows
from knndt.models.evidence import Neighbourhood
from knndt.models.extensions import is_reference
from knndt.models.forest import Forest, grow_forest
from knndt.models.knn.distances import Measure, check_distance, feature_weights, measure_for
from knndt.models.knn.forest_distance import SharedPaths
from knndt.models.knn.neighbours import N_FIELDS, Neighbours, find_neighbours, neighbour_distances
from knndt.models.knn.similarities import SIMILARITIES, needs_of, predict
from knndt.models.knn.smoothing import Smoother
from knndt.models.knn.trend import Trend, fit_trend
from knndt.models.knn.weights import neighbourhoods
from knndt.models.validation import new_rows

# Starting a thread pays from about this many (query, point, feature) triples.
WORK_PER_THREAD = 2 * 10**7
# What a fitted model prepares for its first query. It is kept apart from the model, which gets saved.
_prepared: WeakKeyDictionary["KNN", Smoother] = WeakKeyDictionary()


class KNN(SharedEstimator):
    """What the classifier and the regressor have in common, which is everything but the target."""

    free_params = ("k", "similarity")
    random_state = 0  # of a model that was saved without one

    def __init__(
        self,
        k: int = 5,
        distance: str = "euclidean",
        p: float = 2,
        similarity: str = "constant",
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.k = k
        self.distance = distance
        self.p = p
        self.similarity = similarity
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_params(self) -> None:
        check_whole("k", self.k, 1)
        check_distance(self.distance)
        if isinstance(self.p, bool) or not isinstance(self.p, Real) or not self.p >= 1:
            raise UserError(f"p must be a number of 1 or more, not {self.p!r}.")
        if self.similarity not in SIMILARITIES:
            raise unknown("similarity", self.similarity, SIMILARITIES)
        if self.n_jobs is not None and (not _is_whole(self.n_jobs) or self.n_jobs == 0):
            raise UserError(
                f"n_jobs must be a number of threads, or None for all cores, not {self.n_jobs!r}."
            )
        check_whole("random_state", self.random_state, 0)

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        _prepared.pop(self, None)
        self.n_rows_ = len(rows.X)
        self._largest_k(settings)
        self.points_, self.counts_, self.columns_, self.amounts_ = rows.derived(distinct_rows)
        self.distance_, self.p_ = str(self.distance), float(self.p)
        self.weights_ = feature_weights(self.distance, rows)
        self.forest_ = (
            tuple(rows.derived(grow_forest, self.random_state)) if self.distance == "forest" else ()
        )
        self.trend_ = tuple(rows.derived(fit_trend)) if "trend" in settings["similarity"] else ()
        self.n_columns_ = max(rows.n_classes, 1)
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        search, smoother = self._searcher(settings)
        neighbours = search(X)
        ks, similarities = np.asarray(settings["k"], dtype=np.int64), settings["similarity"]
        step = max(BLOCK_BYTES // (8 * max(len(X), 1) * self.n_columns_), 1)
        for first in range(0, len(ks), step):
            block = slice(first, first + step)
            yield predict(smoother, X, neighbours, ks[block], similarities[block])

    def neighbour_distances(self, X: ArrayLike) -> np.ndarray:
        """The distances from each row of X to its K nearest training rows, nearest first."""
        queries = new_rows(self, X)
        self.check_params()
        search, _ = self._searcher({"k": np.array([self.k]), "similarity": np.array(["constant"])})
        return self._in_parallel(queries, lambda batch: neighbour_distances(search(batch).rings, self.k))

    def neighbourhoods(self, X: np.ndarray, columns: np.ndarray) -> list[Neighbourhood]:
        _, smoother = self._searcher(self.own_setting())
        return neighbourhoods(smoother, _writable(X), columns, int(self.k), self.similarity)

    def _predict_validated(self, X: np.ndarray) -> np.ndarray:
        self.check_params()  # `set_params` may have changed the free ones since the fit
        search, smoother = self._searcher(self.own_setting())
        ks, similarities = np.array([self.k], dtype=np.int64), np.array([self.similarity])
        return self._in_parallel(
            X, lambda batch: predict(smoother, batch, search(batch), ks, similarities)[0]
        )

    def _in_parallel(self, X: np.ndarray, answer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Answer in batches small enough to hold, on as many threads as are worth starting."""
        threads = len(X) * self.points_.size // WORK_PER_THREAD
        threads = min(threads, effective_n_jobs(self.n_jobs or -1)) if threads > 1 else 1
        needed = len(X) * (int(self.k) + self.n_columns_) * N_FIELDS * 8
        n_batches = min(threads * (needed // (BLOCK_BYTES * threads) + 1), len(X))
        if n_batches == 1:
            return answer(X)
        batches = np.array_split(X, n_batches)
        if threads == 1:
            return np.concatenate(list(map(answer, batches)))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(answer, batches)))

    def _searcher(self, settings: Settings) -> tuple[Callable[[np.ndarray], Neighbours], Smoother]:
        similarities = set(settings["similarity"].tolist())
        needs = needs_of(similarities)
        k = self._largest_k(settings) + needs.listed  # one more gives the edge
        if "trend" in similarities and not getattr(self, "trend_", ()):
            raise UserError("The similarity 'trend' is learnt from the training rows. Fit the model again.")
        smoother = self._smoother()
        measure, training = smoother.measure, smoother.training
        return lambda X: find_neighbours(measure, training, _writable(X), k, self.n_columns_, needs), smoother

    def _smoother(self) -> Smoother:
        # A user's own distance is looked up each time, since a notebook may define it again.
        if self not in _prepared or is_reference(self.distance_):
            fields = self.points_, self.counts_, self.columns_, self.amounts_
            training, trend = DistinctRows(*map(_writable, fields)), getattr(self, "trend_", ())
            _prepared[self] = Smoother(
                training, self.n_columns_, self._measure(training), Trend(*trend) if trend else None
            )
        return _prepared[self]

    def _measure(self, training: DistinctRows) -> Measure:
        if self.distance_ == "forest":
            return SharedPaths(Forest(*self.forest_), training.points, training.counts)
        return measure_for(self.distance_, training.points, _writable(self.weights_), self.p_)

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
    distance : {"euclidean", "manhattan", "minkowski", "correlation_weighted", "forest"} or "module:function"
        `forest` is small between rows that randomised trees keep together.
        Your own function takes two rows and returns a number of 0 or more.
    p : float
        Minkowski's power, 1 or more. The other distances ignore it.
    similarity : {"constant", "inverse_distance", "cosine", "tapered", "trend", "kriging"}
        The weight of a neighbour's vote. `tapered` falls to 0 at the (K + 1)th row. `trend` corrects an
        additive model by its tapered errors on the neighbours. `kriging` discounts neighbours that are near
        each other.
    n_jobs : int or None
        The most threads that a large prediction uses. None means one per core.
    random_state : int
        The seed of the distance `forest`.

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
