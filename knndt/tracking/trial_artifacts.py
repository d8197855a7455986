"""An MLflow plugin: in the workspace's own store, a trial's picture is drawn when it is first asked for.

As files, the pictures would take 12 kB of disk each, more than all else that is kept of a trial. MLflow loads
this module whenever it is imported, so the rest of knndt is loaded late.
"""

import re
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urlparse

SCHEME = "knndt"


def is_installed() -> bool:
    from importlib.metadata import entry_points

    return bool(entry_points(group="mlflow.artifact_repository", name=SCHEME))


def on_demand(file_uri: str) -> str:
    return SCHEME + file_uri.removeprefix("file")


def repository(artifact_uri: str, *uris: Any, **options: Any) -> Any:
    """For STUDY_FOLDER/trials/NUMBER, or a path inside it."""
    from urllib.request import url2pathname

    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    from knndt.store.folder import StudyFolder
    from knndt.tracking.runs import trial_artifacts
    from knndt.tracking.store import save_artifacts

    parts = re.fullmatch(r"(.*/studies/[^/]+)/trials/(\d+)/?(.*)", urlparse(artifact_uri).path)
    if parts is None:
        raise ValueError(f"{artifact_uri} is not the address of a trial's artifacts.")
    study = StudyFolder(Path(url2pathname(parts[1])))
    folder = study.path / "trials" / parts[2]
    trials = study.trials(int(parts[2]), most=1)  # none if the study has been deleted
    for drawn in (trial_artifacts(trial, study.record) for trial in trials):
        missing = {name: own for name, own in drawn.items() if not (folder / name).exists()}
        try:
            save_artifacts(missing, str(folder))
        except OSError:  # a read-only workspace
            folder = Path(mkdtemp(prefix="knndt-trial-"))
            save_artifacts(drawn, str(folder))
    return LocalArtifactRepository(f"{folder.as_uri()}/{parts[3]}".rstrip("/"), *uris, **options)
