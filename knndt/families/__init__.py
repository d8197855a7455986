"""The kinds of model. To add one, write a file with a `Family` and list it here."""

# Each is imported when it is used, so that reading a config loads no estimator.
FAMILIES = {
    "knn": "knndt.families.knn:KNN",
    "tree": "knndt.families.tree:TREE",
    "linear": "knndt.families.linear:LINEAR",
}
DEFAULT_MODELS = ("knn", "tree", "linear")
