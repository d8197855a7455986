"""The figures of one dataset's studies as SVG: read from the study folders if current, else drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from knndt.analysis.comparison import paired_groups
from knndt.parallel.forks import can_fork
from knndt.parallel.workers import local_workers
from knndt.reporting.catalogue import KINDS, FigureKind, kinds_for
from knndt.store.folder import FinishedStudy

Pictures = dict[FinishedStudy, dict[FigureKind, bytes]]


@dataclass(frozen=True)
class FigureJob:
    """One drawing."""

    name: str
    studies: tuple[FinishedStudy, ...]


def _draw_all(jobs: list[FigureJob], cores: int) -> list[bytes]:
    if not jobs:
        return []
    from knndt.reporting.figures import canvas  # noqa: F401  (loaded here once, rather than in each fork)

    # matplotlib's settings are global, so threads must not draw.
    with local_workers(jobs, min(cores, len(jobs)) if can_fork() else 1, own_code=True) as workers:
        return list(workers.map(_draw, ((place,) for place in range(len(jobs)))))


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
    """Holds the `stamp` of the studies with which this one's figures and report were made."""
    return study.files.path / "presented-with"


def stamp(studies: Sequence[FinishedStudy]) -> str:
    return "".join(sorted(f"{study.record.id} {study.result.trials}\n" for study in studies))


def is_stamped(study: FinishedStudy, studies: Sequence[FinishedStudy]) -> bool:
    return stamp_file(study).exists() and stamp_file(study).read_text() == stamp(studies)


def pictures(studies: Sequence[FinishedStudy], *, rows: bool = True, cores: int = 1) -> Pictures:
    """Every figure of each of one dataset's studies. Nothing is written."""
    jobs = {
        study: {
            kind: job_for(kind, study, studies)
            for kind in kinds_for(study)
            if rows or not kind.row_level(study)
        }
        for study in studies
    }
    drawn: dict[FigureJob, bytes] = {}
    for study, own in jobs.items():
        same_company = is_stamped(study, studies)
        for kind, job in own.items():
            stored = study.files.figures / kind.file
            if (same_company or not kind.shared) and stored.exists():
                drawn[job] = stored.read_bytes()
    missing = list(dict.fromkeys(job for own in jobs.values() for job in own.values() if job not in drawn))
    drawn.update(zip(missing, _draw_all(missing, cores), strict=True))
    return {study: {kind: drawn[job] for kind, job in own.items()} for study, own in jobs.items()}
