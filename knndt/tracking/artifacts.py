"""Which of a study's files go to a store."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from knndt.records.study import StudyRecord
from knndt.reporting.catalogue import row_level_figures
from knndt.reporting.explorer import EXPLORER, render_explorer
from knndt.store.files import PARTIAL_PREFIX
from knndt.store.folder import FinishedStudy
from knndt.store.privacy import has_lone_class, without_rows
from knndt.tracking.store import Artifact


class StudyArtifacts(NamedTuple):
    artifacts: dict[str, Artifact]
    sources: list[Path]  # the files that they come from
    held_back: set[str]  # what to call the rest


def artifacts_of(study: FinishedStudy, with_rows: bool) -> StudyArtifacts:
    files = study.files
    paths = [files.config, files.rules, files.report, *files.figures.rglob("*"), *files.model.rglob("*")]
    named = {path.relative_to(files.path).as_posix(): path for path in sorted(paths) if path.is_file()}
    named = {name: path for name, path in named.items() if PARTIAL_PREFIX not in name}
    if with_rows:
        return StudyArtifacts(
            {**named, EXPLORER: partial(_explorer, study, True)}, list(named.values()), set()
        )
    model = model_without_rows(files.model, study.folder.record, study.model_shows_rows)
    reasons = {name: _rows_in(name, study, model is not None) for name in named}
    sent = {name: path for name, path in named.items() if not reasons[name]}
    replacements = {f"model/{name}": content for name, content in (model or {}).items()}
    return StudyArtifacts(
        {**sent, **replacements, EXPLORER: partial(_explorer, study, False)},
        list(sent.values()),
        set(filter(None, reasons.values())),
    )


def _explorer(study: FinishedStudy, with_rows: bool) -> str:
    return render_explorer(study if with_rows else without_rows(study), rows=with_rows)


def model_without_rows(folder: Path, record: StudyRecord, shows_rows: bool) -> dict[str, bytes] | None:
    """The files that stand in for a model's own in an outside store, or None if it may not go there."""
    if shows_rows or has_lone_class(record.data):
        return None
    from knndt.store.shared_model import files_without_rows  # loads scikit-learn

    return files_without_rows(folder, record.data)


def _rows_in(name: str, study: FinishedStudy, model_goes: bool) -> str | None:
    folder, _, file = name.partition("/")
    if folder in ("model", study.files.rules.name) and not model_goes:
        return f"the {study.record.model} model"
    if folder == "figures" and file in row_level_figures(study):
        return "figures that show single rows"
    return "the full report" if name == study.files.report.name else None
