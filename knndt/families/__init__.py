"""The kinds of model. To add one, write a file with a `Family` and list it here."""

# Each is imported when it is used, so that reading a config loads no estimator.
FAMILIES = {
    "knn": "knndt.families.knn:KNN",
    "tree": "knndt.families.tree:TREE",
    "blend": "knndt.families.blend:BLEND",
    "linear": "knndt.families.linear:LINEAR",
    "prototypes": "knndt.families.prototypes:PROTOTYPES",
    "lazy_trees": "knndt.families.lazy_trees:LAZY_TREES",
}
DEFAULT_MODELS = ("knn", "tree", "blend", "linear")
