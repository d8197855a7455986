import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.extending import is_jitted
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway

from knndt.errors import UserError
from knndt.models import distinct, forest, scalers
from knndt.models.knn import (
    distances,
    forest_distance,
    neighbours,
    screening,
    shortlists,
    similarities,
    smoothing,
)
from knndt.models.knn.distances import DISTANCES
from knndt.models.knn.estimators import KNNClassifier, KNNRegressor

# Tables on which float32 alone would pick the wrong neighbours.
AWKWARD = {
    "plain": lambda X, rng: X,
    "far from zero": lambda X, rng: 1.7e12 + (X * 20).round(),
    "tiny": lambda X, rng: X * 1e-100,
    "huge": lambda X, rng: X * 1e100,
    "mixed units": lambda X, rng: X * 10.0 ** rng.integers(-9, 9, X.shape[1]),
    "tight clusters": lambda X, rng: X * 1e-4 + rng.integers(-1, 2, (len(X), 1)) * 1e3,
    "near ties": lambda X, rng: X.round() + rng.normal(size=X.shape) * 1e-8,
    "outliers": lambda X, rng: X * np.where(rng.random((len(X), 1)) < 0.02, 1e25, 1),
    "far queries": lambda X, rng: X * np.r_[10.0 ** np.arange(30), np.ones(len(X) - 30)][:, None],
}


def nearest_distances(X, queries, **params):
    return KNNRegressor(**params).fit(X, np.arange(len(X))).neighbour_distances(queries)


@pytest.mark.parametrize("awkward", AWKWARD)
@given(
    n_rows=st.sampled_from([60, 2400]),
    columns=st.sampled_from([1, 3, 8, 33]),
    k=st.sampled_from([1, 4, 40]),
    power=st.sampled_from([1, 2]),
    seed=st.integers(0, 99),
)
def test_the_float32_screen_loses_no_neighbour(awkward, n_rows, columns, k, power, seed):
    rng = np.random.default_rng(seed)
    queries, X = np.split(AWKWARD[awkward](rng.normal(size=(n_rows + 30, columns)), rng), [30])
    expected = np.sort(cdist(queries, X, "minkowski", p=power))[:, :k]
    assert_allclose(nearest_distances(X, queries, k=k, distance="minkowski", p=power), expected, rtol=1e-13)


def test_the_screen_leaves_few_points_to_measure():
    X = 1e9 + np.random.default_rng(0).normal(size=(5000, 10))
    batches = screening.Screen(X, np.ones(10), 2).shortlists(X[:100], 5)
    assert 500 <= sum(len(points) for _, _, points in batches) <= 800


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "minkowski"])
def test_large_values_keep_their_small_differences(distance):
    X = 1.7e12 + np.array([[0], [10], [20]])
    model = KNNClassifier(k=1, distance=distance, p=3).fit(X, ["a", "b", "c"])
    assert model.predict([[1.7e12 + 19]]).tolist() == ["c"]
    assert model.neighbour_distances([[1.7e12 + 19], *X]).tolist() == [[1], [0], [0], [0]]


@pytest.mark.parametrize(("p", "scale"), [(500, 1e3), (500, 1e-3), (np.inf, 1)])
def test_minkowski_approaches_the_largest_gap_without_overflow(p, scale):
    X = np.array([[3.0, 1], [-2, 5], [0, 0]]) * scale
    found = nearest_distances(X, [[0, 0]], k=3, distance="minkowski", p=p)
    assert_allclose(found, [[0, 3 * scale, 5 * scale]])


@pytest.mark.parametrize(("model", "n_labels"), [(KNNClassifier, 2), (KNNRegressor, 5)])
def test_weights_are_absolute_correlations_and_zero_for_a_constant(model, n_labels):
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_labels, 70)
    X = np.column_stack([[0.1] * 70, (rng.normal(size=70) + y) * 1e-12, rng.normal(size=70) - y])
    expected = [0, *np.abs(np.corrcoef(y, X[:, 1:].T)[0, 1:])]
    assert_allclose(model(distance="correlation_weighted").fit(X, y).weights_, expected)


def test_weights_for_several_classes_are_correlation_ratios():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, 70)
    X = rng.normal(size=(70, 3)) + y[:, None] % 2
    between_over_within = f_oneway(*(X[y == label] for label in range(4))).statistic * 3 / 66
    expected = np.sqrt(between_over_within / (1 + between_over_within))
    assert_allclose(KNNClassifier(distance="correlation_weighted").fit(X, y).weights_, expected)


def test_rows_whose_hashes_collide_are_not_merged(monkeypatch):
    monkeypatch.setattr(distinct, "_fill_hashes", lambda bits, hashes: hashes.fill(0))
    assert nearest_distances([[1], [1], [3], [6]], [[0]], k=4).tolist() == [[1, 1, 3, 6]]


def test_no_kind_of_input_compiles_a_kernel_twice():
    X = np.random.default_rng(0).normal(size=(2100, 3))
    frozen = X.copy()
    frozen.flags.writeable = False
    for table in (X, frozen, np.asfortranarray(X), X.astype(np.float32), X[:9, :1]):
        scalers.FeatureScaler("rank").fit_transform(table)
        for distance in DISTANCES:
            for similarity in ("cosine", "trend", "kriging"):
                KNNRegressor(np.int32(2 if len(table) < 20 else 20), distance, 3, similarity).fit(
                    table, table[:, 0]
                ).predict(table[:5])
    modules = (distances, distinct, neighbours, scalers, screening, shortlists, similarities)
    modules += (forest, forest_distance, smoothing)
    kernels = [k for module in modules for k in vars(module).values() if is_jitted(k)]
    assert {len(k.signatures) for k in kernels if k.targetoptions.get("nogil")} == {1}


OWN_DISTANCES = """
    import numba
    import numpy as np
    from scipy.spatial.distance import chebyshev as with_scipy

    def with_numpy(a, b):
        return np.max(np.abs(a - b))

    @numba.njit
    def jitted(a, b, scale=1.0):
        return scale * np.abs(a - b).max()

    def negative(a, b):
        return a[0] - b[0]

    def undefined(a, b):
        return (a[0] - b[0]) ** 2 / abs(a[0] - b[0])

    def out_of_range(a, b):
        return abs(a[9] - b[9])

    def many_numbers(a, b):
        return np.abs(a - b)

    def in_place(a, b):
        b -= a
        return 1.0
"""


@pytest.fixture
def students_module(tmp_path, monkeypatch):
    (tmp_path / "my_distances.py").write_text(textwrap.dedent(OWN_DISTANCES))
    monkeypatch.syspath_prepend(tmp_path)
    return "my_distances"


@pytest.mark.parametrize(
    ("name", "compiled"), [("with_numpy", True), ("jitted", True), ("with_scipy", False)]
)
def test_an_own_distance_works_and_is_compiled_where_it_can_be(students_module, name, compiled):
    queries, X = np.split(np.random.default_rng(0).integers(0, 9, (90, 3)).astype(float), [10])
    reference = f"{students_module}:{name}"
    expected = np.sort(cdist(queries, X, "chebyshev"))[:, :5]
    assert_array_equal(nearest_distances(X, queries, distance=reference), expected)
    assert is_jitted(distances.measure_for(reference, X, np.ones(3), 2).fill) == compiled


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("negative", "'negative' returned -2. It must return 0 or more"),
        ("undefined", "'undefined' returned nan"),
        ("out_of_range", "'out_of_range' failed with IndexError"),
        ("many_numbers", "return one number"),
        ("in_place", "leave them unchanged"),
    ],
)
def test_a_faulty_own_distance_is_named(students_module, name, message):
    with pytest.raises(UserError, match=message):
        nearest_distances([[1, 2], [3, 4]], [[1, 2]], k=1, distance=f"{students_module}:{name}")
