"""`knndt delete`: removes studies and their runs."""

from collections.abc import Sequence
from contextlib import ExitStack

from knndt.errors import UserError, listing, unknown
from knndt.store.files import remove
from knndt.store.folder import StudyFolder
from knndt.tracking import commands
from knndt.tracking.destination import Destination


def studies_to_delete(destination: Destination, dataset: str, models: Sequence[str]) -> list[StudyFolder]:
    """Damaged ones too. Without `models`, those of every model."""
    folders = destination.workspace.every_folder([dataset])
    known = sorted({folder.name.model for folder in folders})
    for model in models:
        if model not in known:
            raise unknown(f"model of {dataset}:", model, known)
    chosen = [folder for folder in folders if not models or folder.name.model in models]
    if not destination.is_own and any(map(destination.has_only_other_prefixes, chosen)):
        raise UserError(
            f"Studies of {dataset!r} went to {destination.label} with another prefix for experiments, so "
            "their runs would stay there. Give the --experiment-prefix that they were logged with ('' for "
            "none). Nothing was deleted."
        )
    return chosen


def registered_versions(
    destination: Destination, folders: Sequence[StudyFolder], unregister: bool
) -> list[str]:
    """Those made from the studies. Without `unregister`, all must be able to outlive them."""
    copies, dependent = commands.registered_from(destination, folders)
    if dependent and not unregister:
        raise UserError(
            f"Deleting these studies would break {listing(own.uri for own in dependent)}, registered from "
            "their runs. Add --unregister to delete such versions too. To keep the model, register a copy "
            "with `knndt export --register NAME`, and delete the old version in MLflow. Nothing was deleted."
        )
    return [own.uri for own in (*copies, *dependent)]


def delete_studies(destination: Destination, folders: Sequence[StudyFolder], unregister: bool) -> None:
    with ExitStack() as held:
        for folder in folders:
            held.enter_context(destination.workspace.holding(folder.name))
        commands.delete_runs(destination, folders, unregister)
        for folder in folders:
            remove(folder.path)
    for dataset in {folder.name.dataset for folder in folders}:
        if destination.workspace.folders_of(dataset):
            from knndt.workflow.redraw import redraw_outdated  # slow to import

            redraw_outdated(destination.workspace, dataset)  # their figures show the deleted models too
        commands.show_what_is_left(destination, dataset)
