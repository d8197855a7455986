"""The figures of one dataset's studies as SVG: read from the study folders if current, else drawn."""

import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from knndt.analysis.comparison import paired_groups
from knndt.analysis.seeds import every_seed
from knndt.records import FORMAT_VERSION
from knndt.reporting.catalogue import KINDS, FigureKind, kinds_for, row_level_figures
from knndt.store.folder import FinishedStudy

Pictures = dict[FinishedStudy, dict[FigureKind, bytes]]


@dataclass(frozen=True)
class FigureJob:
    """One drawing."""

    name: str
    studies: tuple[FinishedStudy, ...]


# Gives draw(jobs, place) for each place. It may use processes, but no threads.
DrawEach = Callable[[Callable[[list[FigureJob], int], bytes], list[FigureJob]], list[bytes]]
DRAWING = threading.Lock()  # matplotlib's settings are global


def draw_here(draw: Callable[[list[FigureJob], int], bytes], jobs: list[FigureJob]) -> list[bytes]:
    return [draw(jobs, place) for place in range(len(jobs))]


def _draw_all(jobs: list[FigureJob], draw_each: DrawEach) -> list[bytes]:
    if not jobs:
        return []
    from knndt.reporting.figures import canvas  # noqa: F401  (loaded here once, rather than in each fork)

    with DRAWING:
        return draw_each(_draw, jobs)


def _draw(jobs: list[FigureJob], place: int) -> bytes:
    from knndt.reporting.figures.canvas import paint, to_svg

    (kind,) = (kind for kind in KINDS if kind.name == jobs[place].name)
    return to_svg(paint(kind, jobs[place].studies))


def job_for(kind: FigureKind, subject: FinishedStudy, studies: Sequence[FinishedStudy]) -> FigureJob:
    if not kind.shared:
        return FigureJob(kind.name, (subject,))
    peers = next(group for group in paired_groups(studies) if subject in group)
    return FigureJob(kind.name, tuple(filter(kind.applies, peers)))


def stamp_file(study: FinishedStudy) -> Path:
    """Holds the `stamp` from when this study's figures and report were made."""
    return study.files.path / "presented-with"


def _shown_studies(studies: Sequence[FinishedStudy]) -> str:
    names = sorted(
        f"{own.record.id} {own.result.finished.isoformat()}{own.checks.asked}"
        for study in studies
        for own in every_seed(study)
    )
    return ", ".join([f"format {FORMAT_VERSION}", *names])


def _entry(path: Path) -> str:
    return f"{path.name} {zlib.crc32(path.read_bytes()) if path.is_file() else 'missing'}"


def stamp(study: FinishedStudy, studies: Sequence[FinishedStudy]) -> list[str]:
    """The studies in this one's figures and report, then a checksum of each file as it is now."""
    figures = sorted(study.files.figures.glob("*.svg"))
    return [_shown_studies(studies), *map(_entry, [study.files.report, *figures])]


def stored_stamp(study: FinishedStudy) -> list[str]:
    with suppress(FileNotFoundError):
        return stamp_file(study).read_text(encoding="utf-8", errors="replace").splitlines()
    return []


def pictures(
    studies: Sequence[FinishedStudy], *, rows: bool = True, draw_each: DrawEach = draw_here
) -> Pictures:
    """Every figure of each of one dataset's studies. Nothing is written."""
    jobs = {
        study: {
            kind: job_for(kind, study, studies)
            for kind in kinds_for(study)
            if rows or kind.file not in row_level_figures(study)
        }
        for study in studies
    }
    drawn: dict[FigureJob, bytes] = {}
    for study, own in jobs.items():
        stamped = stored_stamp(study)
        for kind, job in own.items():
            stored = study.files.figures / kind.file
            if (_shown_studies(studies) in stamped or not kind.shared) and _entry(stored) in stamped:
                drawn[job] = stored.read_bytes()
    missing = list(dict.fromkeys(job for own in jobs.values() for job in own.values() if job not in drawn))
    drawn.update(zip(missing, _draw_all(missing, draw_each), strict=True))
    return {study: {kind: drawn[job] for kind, job in own.items()} for study, own in jobs.items()}
