import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import knndt.tracking  # noqa: F401  (switches MLflow's outbound defaults off before any test imports it)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
gc.set_threshold(200_000, 50, 100)  # as the command does
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already fill every core
os.environ.pop("MLFLOW_TRACKING_URI", None)
if os.environ.get("KNNDT_DATA"):
    os.environ["KNNDT_DATA"] = str(Path(os.environ["KNNDT_DATA"]).resolve())


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables. They are not part of the project, so tests that need them may skip."""
    folder = Path(os.environ.get("KNNDT_DATA", "data"))
    if not (folder / "penguins_raw.csv").exists():
        pytest.skip("KNNDT_DATA does not name a folder with the public tables")
    return folder


@pytest.fixture(autouse=True)
def forget_own_modules(tmp_path_factory):
    """Two tests may write a module of the same name, and neither must get the other's."""
    before = set(sys.modules)
    yield
    scratch = str(tmp_path_factory.getbasetemp())
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(scratch):
            del sys.modules[name]


@pytest.fixture
def small_defaults(monkeypatch):
    """For examples that run the defaults: all the same steps, on fewer folds and configurations."""
    from knndt.config import sources
    from knndt.families import knn

    def validated(fields):
        models = {
            name: {"max_depth": [1, 2, 4], "min_samples_leaf": 5} | (own or {})
            if (own or {}).get("estimator", name) == "tree"
            else own
            for name, own in fields["models"].items()
        }
        cv = {"repeats": 1, "inner_folds": 2} | fields.get("cv", {})
        return real(fields | {"models": models, "cv": cv})

    real = sources.validated
    monkeypatch.setattr(sources, "validated", validated)
    monkeypatch.setattr(knn, "K_LADDER", (1, 5, 20))
    monkeypatch.setattr(knn, "GEOMETRIES", dict(list(knn.GEOMETRIES.items())[:2]))


def pytest_collection_modifyitems(items):
    """Files that start processes go first, so that the quick ones fill the gaps at the end."""
    tests = Path(__file__).parent
    items.sort(key=lambda item: item.path.parent not in (tests, tests / "tracking"))
