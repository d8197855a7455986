"""K nearest neighbours."""

from collections.abc import Callable
from typing import Any

from knndt.families.base import Family
from knndt.models.knn.estimators import KNNClassifier, KNNRegressor
from knndt.parameters import Parameter
from knndt.records import Params
from knndt.records.data import DataSummary

K_LADDER = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160)
# These cost almost nothing once the neighbours are found, so every geometry gets them.
CHEAP_SIMILARITIES = ("constant", "inverse_distance", "tapered")
# The geometries that earn their time, each with the further similarities that do.
GEOMETRIES = {
    ("standard", "euclidean"): ("trend",),
    ("log", "manhattan"): ("trend",),
    ("log", "forest"): ("trend",),
    ("importance", "manhattan"): ("trend",),
    ("importance_logistic", "manhattan"): ("kriging",),
}
LEARNT = {"logistic", "importance", "importance_logistic", "nca", "forest", "trend", "kriging"}
LARGEST_K_FOR_KRIGING = 28  # its time grows with the cube of K
MOST_ROWS_FOR_FOREST = 5_000  # that distance measures every pair of rows


def combinations(data: DataSummary) -> list[Params]:
    return [
        {"scaler": scaler, "distance": distance, "similarity": similarity, "k": k}
        for (scaler, distance), further in GEOMETRIES.items()
        if distance != "forest" or data.rows <= MOST_ROWS_FOR_FOREST
        for similarity in (*CHEAP_SIMILARITIES, *further)
        for k in K_LADDER
        if k <= data.rows / 2 and (similarity != "kriging" or k <= LARGEST_K_FOR_KRIGING)
    ]


def in_use(name: str) -> Callable[[DataSummary], list[Any]]:
    return lambda data: list(dict.fromkeys(own[name] for own in combinations(data)))


KNN = Family(
    "K-nearest neighbours",
    KNNClassifier,
    KNNRegressor,
    [
        Parameter(
            "k",
            in_use("k"),
            label="K",
            short="k",
            simpler=1,
            at_most_rows=True,
            most=K_LADDER[-1],
            shown=(1, 5, 35),
        ),
        Parameter(
            "distance",
            in_use("distance"),
            terms={
                "correlation_weighted": "is Euclidean distance with features weighted by their target "
                "correlations",
                "forest": "as a distance is small between rows that extremely randomised trees keep together",
            },
        ),
        Parameter("p", short="p", only_with=("distance", ["minkowski"])),
        Parameter(
            "similarity",
            in_use("similarity"),
            terms={
                "tapered": "weights fall quadratically to zero at the first row beyond the K nearest",
                "trend": "corrects an additive model by its tapered residuals on the neighbours",
                "kriging": "takes the weights of simple kriging over the K nearest rows",
            },
            remarks={"inverse_distance": "With inverse_distance, each training row predicts itself."},
        ),
        Parameter("scaler", in_use("scaler")),
    ],
    combinations=combinations,
    refused=["n_jobs"],
    plot_by=["similarity", "distance"],
    is_slow=lambda params: not LEARNT.isdisjoint(params.values()),
)
