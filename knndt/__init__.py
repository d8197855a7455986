"""Search KNN and decision-tree settings, score them honestly, and track every trial."""

import warnings
from importlib import import_module
from typing import Any

from knndt.caches import ensure_cache_folder
from knndt.models import ESTIMATORS

ensure_cache_folder()
# In a notebook without widgets, importing Optuna warns about progress bars that we never use.
warnings.filterwarnings("ignore", "IProgress not found", module="tqdm")

__version__ = "0.2.0"

# Imported on first use, so that an estimator loads no tracker and `--help` loads nothing.
_HOMES = {
    **ESTIMATORS,
    "Family": "knndt.families.base",
    "Explanation": "knndt.families.base",
    "Step": "knndt.steps.base",
    "Parameter": "knndt.parameters",
    "Predictions": "knndt.models.predictions",
    "UserError": "knndt.errors",
    "run": "knndt.api",
    "compare": "knndt.api",
    "evaluate": "knndt.api",
    "explain": "knndt.workflow.explain",
    "describe": "knndt.api",
    "load_table": "knndt.api",
    "load_model": "knndt.store.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'knndt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
