"""From a dataset to scored trials: spaces, folds, metrics, the Optuna loop and nesting."""
