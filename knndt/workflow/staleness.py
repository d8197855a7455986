"""Whether a stored model was trained on the data as it is now."""

import json
from pathlib import Path

from knndt.errors import UserError
from knndt.records import FORMAT_VERSION
from knndt.store.export import stored_config
from knndt.store.folder import StudyFolder

OVERRULE = "--allow-stale exports the older model."


def source_of(folder: StudyFolder) -> str | None:
    return stored_config(folder)["data"]["source"]


def refuse_changed_data(folder: StudyFolder, data: Path | None = None) -> None:
    """A table that has moved away, or was never a file, says nothing against the model."""
    path = data or Path(source_of(folder) or "")
    if not (data or (path.is_absolute() and path.is_file())) or _predates_older_study(path, folder):
        return

    from knndt.workflow.datasets import dataset_of, reading_config

    fields = stored_config(folder)
    fields["data"]["source"] = str(path.resolve())
    config = reading_config(fields)
    try:
        unchanged = dataset_of(config).hash == folder.record.data_hash
    except UserError:
        unchanged = False
    if not unchanged:
        raise UserError(
            f"{path} has changed since {folder.record.label} was trained on it, on "
            f"{folder.record.created:%Y-%m-%d}. Run the study again for a model of today's data; {OVERRULE}"
        )


def _predates_older_study(path: Path, folder: StudyFolder) -> bool:
    """An earlier knndt may have read the same file otherwise, so its hash proves no change."""
    stored = json.loads((folder.path / "study.json").read_bytes())
    return stored["format"] < FORMAT_VERSION and path.stat().st_mtime < folder.record.created.timestamp()
