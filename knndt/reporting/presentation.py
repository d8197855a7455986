"""Give finished studies their figures and their report. Importing this loads no drawing library."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from knndt.analysis.comparison import by_dataset
from knndt.errors import UserError, listing, unknown
from knndt.reporting.catalogue import KINDS, kinds_for
from knndt.reporting.gallery import (
    DRAWING,
    DrawEach,
    Pictures,
    draw_here,
    job_for,
    pictures,
    stamp,
    stamp_file,
    stored_stamp,
)
from knndt.store.files import PARTIAL_PREFIX, link_or_copy, remove, replacing, write_text
from knndt.store.folder import FinishedStudy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_NAMES = tuple(kind.name for kind in KINDS)


def present(studies: Sequence[FinishedStudy], draw_each: DrawEach = draw_here) -> None:
    """Write the figures and the report of one dataset's studies, unless they are up to date."""
    outdated = [study for study in studies if not is_presented(study, studies)]
    if not outdated:
        return
    from knndt.reporting.report import render_page

    drawn = pictures(studies, draw_each=draw_each)
    report = render_page(studies, drawn)
    # Not a study's own file, which another process may replace before the last study is linked to it.
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=outdated[0].files.path) as folder:
        page = Path(folder, "report.html")
        write_text(page, report)
        for study in outdated:
            _store(study, studies, drawn, page)


def _store(study: FinishedStudy, studies: Sequence[FinishedStudy], drawn: Pictures, report: Path) -> None:
    # A process that runs another model of the dataset presents this study too.
    with FileLock(stamp_file(study).with_suffix(".lock")):
        remove(stamp_file(study))
        with replacing(study.files.figures) as scratch:
            scratch.mkdir()
            for kind, svg in drawn[study].items():
                (scratch / kind.file).write_bytes(svg)
        link_or_copy(report, study.files.report)
        write_text(stamp_file(study), "\n".join(stamp(study, studies)))


def figure_copies(studies: Sequence[FinishedStudy], folder: Path) -> dict[Path, Path]:
    """Where each figure is stored, and its place in `folder`.

    That is DATASET-MODEL-FIGURE.svg, or DATASET-FIGURE.svg for a figure of several models.
    """
    copies: dict[Path, Path] = {}
    taken: set[str] = set()
    for own in by_dataset(studies).values():
        jobs = {job_for(kind, study, own): kind for study in own for kind in kinds_for(study)}
        for job, kind in jobs.items():
            first = job.studies[0]
            prefix = re.sub(r"\W+", "-", first.record.dataset if job.studies[1:] else first.record.label)[
                :150
            ]
            if f"{prefix}-{kind.file}".casefold() in taken:
                prefix += f"-{first.record.id}"
            taken.add(f"{prefix}-{kind.file}".casefold())
            copies[first.files.figures / kind.file] = folder / f"{prefix}-{kind.file}"
    return copies


def is_presented(study: FinishedStudy, studies: Sequence[FinishedStudy]) -> bool:
    return stored_stamp(study) == stamp(study, studies)


def figure_names(study: FinishedStudy) -> list[str]:
    """Those of `FIGURE_NAMES` that this study has."""
    return [kind.name for kind in kinds_for(study)]


def figure(studies: Sequence[FinishedStudy], name: str) -> "Figure":
    """A figure of `studies[0]`. Where it compares models, those paired with it are overlaid."""
    from knndt.reporting.figures.canvas import paint

    if name not in FIGURE_NAMES:
        raise unknown("figure", name, FIGURE_NAMES)
    subject, kind = studies[0], KINDS[FIGURE_NAMES.index(name)]
    if not kind.applies(subject):
        raise UserError(
            f"The {subject.record.model} study of '{subject.record.dataset}' has no '{name}' figure. "
            f"Choose from: {listing(figure_names(subject))}."
        )
    with DRAWING:
        return paint(kind, job_for(kind, subject, studies).studies)
