import json
import shutil
from pathlib import Path

import pytest

from tests.shell import knndt
from tests.tables import clinic

MODELS = {
    "knn": {"k": [1, 5, 9], "distance": "euclidean", "similarity": "constant", "scaler": "standard"},
    "tree": {"max_depth": [1, 2, 3], "cost": "gini", "min_samples_leaf": 5},
}


@pytest.fixture(scope="session")
def finished_ward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    clinic().to_csv(folder / "ward.csv", index=False)
    config = {
        "data": "ward.csv",
        "models": MODELS,
        "cv": {"folds": 3, "repeats": 1, "inner_folds": 2},
        "jobs": 1,
    }
    (folder / "ward.yaml").write_text(json.dumps(config))
    assert knndt("run", folder / "ward.yaml", "--workspace", folder).status == 0
    return folder


@pytest.fixture
def ward(finished_ward, tmp_path, monkeypatch):
    """The current folder is a copy of a workspace in which ward.yaml has run."""
    monkeypatch.chdir(shutil.copytree(finished_ward, tmp_path / "copy"))
    return Path.cwd()
