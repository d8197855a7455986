"""The files of the runs that MLflow's client writes. They may be kept apart from the runs, such as in S3."""

import posixpath
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlparse

from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from knndt.errors import UserError
from knndt.tracking.retries import causes, with_retries
from knndt.tracking.store import Run, StoredRun, save_artifacts

THROUGH_THE_SERVER = "mlflow-artifacts"
# By the scheme of an address: the module that MLflow needs for it, and that module's package.
LIBRARIES = {
    **dict.fromkeys(("s3", "r2", "b2"), ("boto3", "boto3")),
    "gs": ("google.cloud.storage", "google-cloud-storage"),
    "wasbs": ("azure.storage.blob", "azure-storage-blob azure-identity"),
    "abfss": ("azure.storage.filedatalake", "azure-storage-file-datalake azure-identity"),
    "sftp": ("pysftp", "pysftp"),
}


def missing_library(address: str) -> UserError | None:
    scheme = urlparse(address).scheme
    if scheme not in LIBRARIES:
        return None
    module, package = LIBRARIES[scheme]
    with suppress(ImportError):
        if find_spec(module):
            return None
    return UserError(f"it keeps files at {scheme}://, which needs a library. Run `pip install {package}`.")


class RunFiles:
    def __init__(self, tracking_uri: str) -> None:
        self._tracking_uri = tracking_uri
        self.failure: Exception | None = None  # once there is one, no more files are sent

    def _repository(self, run: StoredRun) -> ArtifactRepository:
        if missing := missing_library(run.artifact_uri):
            raise missing
        return get_artifact_repository(run.artifact_uri, self._tracking_uri)

    def send(self, run: Run, stored: StoredRun) -> None:
        """Storage that fails must not keep the scores of this run and the next ones from arriving."""
        if self.failure or not run.artifacts:
            return
        with tempfile.TemporaryDirectory() as folder:
            save_artifacts(run.artifacts, folder)
            try:
                repository = self._repository(stored)
                for name in run.artifacts:
                    file, place = str(Path(folder, name)), posixpath.dirname(name) or None
                    with_retries(partial(repository.log_artifact, file, place))
            except Exception as error:
                is_lost = any(isinstance(cause, ConnectionError | TimeoutError) for cause in causes(error))
                if is_lost and stored.artifact_uri.startswith(THROUGH_THE_SERVER):
                    raise
                self.failure = error

    def held(self, stored: StoredRun, names: Iterable[str]) -> set[str]:
        """Those of the names that the run has a file for."""
        repository, asked = self._repository(stored), set(names)
        folders = {posixpath.dirname(name) or None for name in asked}
        listings = (with_retries(partial(repository.list_artifacts, folder)) for folder in folders)
        return asked & {file.path for listing in listings for file in listing}

    def delete(self, stored: StoredRun, name: str | None = None) -> None:
        with_retries(partial(self._repository(stored).delete_artifacts, name))
