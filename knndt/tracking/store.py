"""What is asked of an MLflow store. `bulk.py` does it in SQL, and `client.py` over HTTP."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from knndt.store.files import link_or_copy

T = TypeVar("T")

# Tags that the writers keep for themselves.
ROLE = "knndt.role"  # marks an experiment as ours, under the name that we gave it
KEY = "knndt.key"  # tells a study's runs apart
VERSION = "knndt.version"  # changes when a run's description, metrics or files do
ORDER = "knndt.order"  # sorts the leaderboard
STUDIES = "knndt.studies"  # the studies in a report
BEST_OF_SIZE = "knndt.bestOfSize"  # on the best trial of each K or depth: among how many trials
COLOUR = "mlflow.runColor"
SHOWN = "leaderboard"  # yes or no: whether the study is its dataset and model's latest
OVER_SEEDS = "over_seeds"  # the mean and SD of the score, where the config has several seeds
CURRENT = "in_config"  # yes or no: whether the dataset's latest config still has the model
SUPERSEDED = {"kind": "superseded", SHOWN: "no"}  # a study's run, once a larger budget has its own
NOTE = "mlflow.note.content"
OUR_NAMES = "knndt "  # how each role begins; the user's prefix for experiments stands before it

# What a run may hold at one time and not later, as when its config loses `data.test`. Others may be a user's.
OPTIONAL_METRICS = ("external",)  # by the first word of their names
OPTIONAL_TAGS = ("caution", "knndt.checks")
OPTIONAL_FILES = ("subgroups.csv", "figures/columns-kept.svg", "figures/external.svg")

TIMEOUT_SECONDS = 10  # for one answer from a server

# A file to copy, its content, or what makes the text of one: a picture is drawn only if its run is missing.
Artifact = Path | bytes | Callable[[], str]

Release = tuple[int, int]  # of MLflow


def now_in_milliseconds() -> int:
    return int(time.time() * 1000)


def release_in(text: str) -> Release | None:
    found = re.match(r"(\d+)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else None


def installed_release() -> Release:
    return release_in(version("mlflow")) or (3, 1)


class DatasetInput(NamedTuple):
    name: str
    digest: str
    source_type: str
    source: str
    schema: str
    profile: str


@dataclass(slots=True)
class Run:
    """The one description of a run. Its study and key decide its params and series for good."""

    name: str
    tags: dict[str, str]
    start: int  # in milliseconds
    end: int
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    series: dict[str, list[float]] = field(default_factory=dict)  # metrics with a value at each step
    status: str = "FINISHED"
    dataset: DatasetInput | None = None

    def outdated_metrics(self, stored: Iterable[str]) -> list[str]:
        return [
            name for name in stored if name.split("_")[0] in OPTIONAL_METRICS and name not in self.metrics
        ]

    def outdated_tags(self) -> list[str]:
        return [key for key in OPTIONAL_TAGS if key not in self.tags]

    def outdated_files(self) -> list[str]:
        return [name for name in OPTIONAL_FILES if name not in self.artifacts]


class StoredRun(NamedTuple):
    id: str
    experiment_id: str
    artifact_uri: str
    ended: bool
    active: bool  # not deleted in the UI
    tags: dict[str, str]  # at least those above
    metrics: Mapping[str, float] = {}  # only from a store that cannot replace a value


class Experiment(NamedTuple):
    id: str
    active: bool
    tags: dict[str, str]


class ModelVersion(NamedTuple):
    name: str
    number: int
    run_id: str

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def under_prefix(by_name: Mapping[str, T], prefix: str) -> dict[str, T]:
    """Those of our experiments that have this prefix, by role."""
    start = prefix + OUR_NAMES
    return {name.removeprefix(prefix): own for name, own in by_name.items() if name.startswith(start)}


class Store(Protocol):
    batch_size: int  # how many runs are worth writing together

    @property
    def release(self) -> Release:
        """Of the MLflow whose UI shows this store."""

    @property
    def files_failure(self) -> Exception | None:
        """Why runs are being written without their files."""

    def every_experiment(self) -> dict[str, Experiment]:
        """Ours under any prefix, by the name that we gave them."""

    def experiments(self) -> dict[str, Experiment]:
        """Ours with the store's prefix, by role, deleted ones included."""

    def create_experiment(self, role: str) -> None: ...

    def restore_experiment(self, experiment_id: str) -> None: ...

    def tag_experiment(self, experiment_id: str, tags: Mapping[str, str | None]) -> None:
        """Set the tags in order. None removes one."""

    def find(self, experiment_id: str, study: str) -> list[StoredRun]:
        """A study's runs in an experiment, deleted ones included."""

    def run_tags(self, run_id: str) -> dict[str, str]:
        """Empty if there is no such run."""

    def write(self, experiment_id: str, runs: Sequence[tuple[Run, StoredRun | None]]) -> list[str]:
        """Create each run, or restore, complete and correct its stored version. Returns their ids."""

    def holds_artifacts(self, run: Run, stored: StoredRun) -> bool: ...

    def tag_runs(self, runs: Sequence[StoredRun], tags: Mapping[str, str]) -> None: ...

    def remove(self, runs: Sequence[StoredRun]) -> None:
        """Remove runs and their artifacts, as far as the store allows."""

    def add_version(self, name: str, run: StoredRun, tags: Mapping[str, str]) -> ModelVersion:
        """Register the run's folder `model` as the next version of `name`."""

    def versions(self, runs: Sequence[StoredRun]) -> list[ModelVersion]:
        """Those that anybody has registered from these runs, and not deleted."""

    def remove_version(self, version: ModelVersion) -> None: ...

    def reclaim_space(self) -> None: ...

    def close(self) -> None: ...


def save_artifacts(artifacts: Mapping[str, Artifact], folder: str) -> None:
    for name, source in artifacts.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path) and source.suffix in (".html", ".svg"):
            # These are large, and redrawn if they are damaged. Other files are worth a true copy.
            link_or_copy(source, path)
            continue
        path.unlink(missing_ok=True)  # it may be a link to a study's own file
        content = source.read_bytes() if isinstance(source, Path) else source
        path.write_bytes(content if isinstance(content, bytes) else content().encode())
