"""The decision tree: the estimators and their kernels."""
