"""`knndt delete`: removes studies and their runs."""

from collections.abc import Sequence
from contextlib import ExitStack

from knndt.store.files import remove
from knndt.store.folder import StudyFolder
from knndt.tracking import commands
from knndt.tracking.destination import Destination


def delete_studies(destination: Destination, folders: Sequence[StudyFolder]) -> None:
    with ExitStack() as held:
        for folder in folders:
            held.enter_context(destination.workspace.holding(folder.record))
        commands.delete_runs(destination, folders)
        for folder in folders:
            remove(folder.path)
