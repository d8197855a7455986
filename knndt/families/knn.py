"""K nearest neighbours."""

from knndt.families.base import Family
from knndt.models.knn.estimators import KNNClassifier, KNNRegressor
from knndt.parameters import Parameter

KNN = Family(
    "K-nearest neighbours",
    KNNClassifier,
    KNNRegressor,
    [
        Parameter(
            "k", {"low": 1, "high": 50}, label="K", short="k", simpler=1, at_most_rows=True, shown=(1, 5, 35)
        ),
        Parameter(
            "distance",
            ["euclidean", "manhattan", "correlation_weighted"],
            terms={
                "correlation_weighted": "is Euclidean distance with features weighted by their target "
                "correlations"
            },
        ),
        Parameter("p", short="p", only_with=("distance", ["minkowski"])),
        Parameter(
            "similarity",
            ["constant", "inverse_distance", "cosine"],
            remarks={"inverse_distance": "With inverse_distance, each training row predicts itself."},
        ),
        Parameter("scaler", ["none", "standard", "minmax", "rank", "discriminant"]),
    ],
    refused=["n_jobs"],
    plot_by=["similarity", "distance"],
)
