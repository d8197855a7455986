"""K nearest neighbours: the estimators and their kernels."""
