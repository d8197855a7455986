"""MLflow's model registry.

A version that knndt registers points at a copy of the model in a run of its own. So nothing that later
happens to its study, not even deleting that, changes what the version loads.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from knndt.errors import UserError
from knndt.records.study import StudyRecord
from knndt.store.folder import StudyFolder
from knndt.store.outputs import checksum
from knndt.tracking.connect import opened
from knndt.tracking.destination import Destination
from knndt.tracking.experiments import LEADERBOARD, REGISTERED, Experiments
from knndt.tracking.store import KEY, NOTE, ModelVersion, Run, Store, StoredRun, now_in_milliseconds

MODEL_NAME = re.compile(r"\w([\w .-]{0,200}\w)?")  # other characters have meanings in `models:/NAME/1`
REMARK = "This run holds the files of a registered model. Deleting it breaks that model's versions."


class Registered(NamedTuple):
    """The versions made from some studies."""

    copies: list[ModelVersion]  # by `--register`
    dependent: list[ModelVersion]  # in MLflow, from a study's own run


def check_name(name: str) -> None:
    if not MODEL_NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot name a registered model. Use letters and digits, with any spaces, dots, "
            "hyphens or underscores between them."
        )


def register(
    destination: Destination, name: str, record: StudyRecord, files: dict[str, bytes]
) -> ModelVersion:
    """Add the model's files as the next version of `name`."""
    key = f"registered/{''.join(checksum(files[path]) for path in sorted(files))}"
    tags = {"kind": "registered", "dataset": record.dataset, "model": record.model, "study": record.id}
    now = now_in_milliseconds()
    run = Run(name, tags | {KEY: key, NOTE: REMARK}, now, now)
    run.artifacts = {f"model/{path}": content for path, content in files.items()}
    with opened(destination) as store, destination.lock():
        experiment = Experiments(store).ready(REGISTERED).id

        def stored() -> StoredRun | None:
            return next((own for own in store.find(experiment, record.id) if own.tags[KEY] == key), None)

        store.write(experiment, [(run, stored())])
        if store.files_failure:
            raise store.files_failure
        holder = stored()
        assert holder
        return store.add_version(
            name, holder, tags={name: tags[name] for name in ("dataset", "model", "study")}
        )


def registered(store: Store, folders: Sequence[StudyFolder]) -> Registered:
    return Registered(*(store.versions(_runs_of(store, role, folders)) for role in (REGISTERED, LEADERBOARD)))


def release(store: Store, folders: Sequence[StudyFolder], unregister: bool) -> None:
    """Remove the studies' copies that no version uses; with `unregister`, all their versions first."""
    for version in chain(*registered(store, folders)) if unregister else ():
        store.remove_version(version)
    store.remove([run for run in _runs_of(store, REGISTERED, folders) if not store.versions([run])])


def _runs_of(store: Store, role: str, folders: Sequence[StudyFolder]) -> list[StoredRun]:
    experiment = store.experiments().get(role)
    return (
        [run for folder in folders for run in store.find(experiment.id, folder.name.id)] if experiment else []
    )
