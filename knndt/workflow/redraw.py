"""`knndt sync`, `ui` and `delete`: bring figures and reports up to date."""

from contextlib import suppress

from knndt.analysis.comparison import by_dataset
from knndt.errors import UserError
from knndt.reporting.presentation import is_presented, present
from knndt.store.repair import find_damage
from knndt.store.workspace import Workspace


def redraw_outdated(workspace: Workspace, dataset: str | None = None) -> None:
    """Figures and reports that are damaged, or that an earlier format drew. None are drawn a first time."""
    board = [study for study in workspace.leaderboard() if dataset in (None, study.record.dataset)]
    for studies in by_dataset(board).values():
        drawn = [study for study in studies if study.files.figures.exists() or study.files.report.exists()]
        if not all(is_presented(study, studies) for study in drawn):
            with suppress(OSError, UserError):  # a read-only workspace; or damage, which logging names
                present([study for study in studies if not find_damage(study.folder)])
