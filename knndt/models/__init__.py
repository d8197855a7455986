"""Our KNN and decision tree, and the steps that prepare columns for them."""

# What `from knndt import …` offers, and where each is.
ESTIMATORS = {
    "KNNClassifier": "knndt.models.knn.estimators",
    "KNNRegressor": "knndt.models.knn.estimators",
    "TreeClassifier": "knndt.models.tree.estimators",
    "TreeRegressor": "knndt.models.tree.estimators",
    "LinearClassifier": "knndt.models.linear",
    "LinearRegressor": "knndt.models.linear",
    "FeatureScaler": "knndt.models.scalers",
}
# As models of format 1 name them, and where each is now.
MOVED_ESTIMATORS = {
    f"{home.removesuffix('.estimators')}.{name}": home
    for name, home in ESTIMATORS.items()
    if home.endswith(".estimators")
}
