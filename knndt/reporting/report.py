"""The report: one HTML file that needs nothing else, with the verdict first."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

from knndt.analysis.comparison import by_dataset, paired_groups
from knndt.analysis.ranking import rankings
from knndt.errors import counted
from knndt.metric_names import METRICS
from knndt.records.data import DataSummary
from knndt.reporting import report_tables, settings_tables, verdicts
from knndt.reporting.catalogue import FigureKind
from knndt.reporting.explorer import packed_trials
from knndt.reporting.gallery import Pictures, pictures
from knndt.reporting.labels import in_full
from knndt.reporting.methods import methods_paragraph
from knndt.reporting.overall import ranking_verdict
from knndt.reporting.pages import render
from knndt.reporting.rank_diagram import diagram_uri
from knndt.store.folder import FinishedStudy

MOST_RULE_LINES = 60
RULE_INDENT = "|  "


@dataclass(frozen=True)
class Image:
    kind: FigureKind
    svg: bytes

    @property
    def uri(self) -> str:
        """As an image, an SVG can neither run a script nor clash with another's ids."""
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"


@dataclass(frozen=True)
class Chapter:
    """The studies of one dataset that were scored on the same rows."""

    title: str
    studies: list[FinishedStudy]
    drawn: Pictures

    def images(self, topic: str, study: FinishedStudy | None = None) -> list[Image]:
        """The figures of `study`, or of all, with those that the models share just once."""
        found = {
            (kind, None if kind.shared else owner): Image(kind, svg)
            for owner in ([study] if study else self.studies)
            for kind, svg in self.drawn[owner].items()
            if kind.topic == topic
        }
        return sorted(found.values(), key=lambda image: not image.kind.shared)

    @property
    def decisions(self) -> list[str]:
        """All that was decided in reading and splitting the table."""
        data = self.studies[0].record.data
        notes = [*data.notes, *(note for study in self.studies for note in study.record.notes)]
        return list(dict.fromkeys(notes))

    @property
    def test_notes(self) -> list[str]:
        """How the external rows differ from the training rows. They may quote cells."""
        tests = filter(None, (study.checks.external for study in self.studies))
        return list(dict.fromkeys(f"In {test.source}: {note}" for test in tests for note in test.notes))


def render_report(studies: Sequence[FinishedStudy], *, rows: bool = True) -> str:
    """`rows=False` leaves out the figures and rules that show single rows."""
    drawn: Pictures = {}
    for own in by_dataset(studies).values():
        drawn |= pictures(own, rows=rows)
    return render_page(studies, drawn, rows=rows)


def render_page(studies: Sequence[FinishedStudy], drawn: Pictures, *, rows: bool = True) -> str:
    groups = paired_groups(studies)
    ordered = [study for group in groups for study in group]
    datasets = by_dataset(ordered)
    chapters = []
    for group in groups:
        title = group[0].record.dataset
        if len(group) < len(datasets[title]):
            title += f" ({', '.join(study.record.model for study in group)})"
        chapters.append(Chapter(title, group, drawn))
    return render(
        "report.html.jinja",
        tables=report_tables,
        settings=settings_tables,
        verdicts=verdicts,
        ranking_verdict=ranking_verdict,
        diagram_uri=diagram_uri,
        metrics=METRICS,
        overview=overview,
        in_full=in_full,
        top_rules=top_rules,
        methods_paragraph=methods_paragraph,
        packed_trials=packed_trials,
        studies=ordered,
        rows=rows,
        datasets=datasets,
        chapters=chapters,
        rankings=rankings(ordered),
        finished=max(study.result.finished for study in studies),
    )


def overview(data: DataSummary) -> str:
    task = f"{len(data.classes)} classes" if data.classes else "regression"
    text = f"{counted(data.rows, 'row')} and {counted(len(data.features), 'feature')}."
    text += f" The target is {data.target} ({task})."
    if data.positive is not None:
        text += f" The positive class is {data.positive}{', which is a guess' * data.positive_is_guess}."
    return text + (f" Rows are grouped by {data.groups}." if data.groups else "")


def top_rules(study: FinishedStudy) -> str:
    """The tree's rules, down to the deepest level at which they still fill about a page."""
    if not study.files.rules.exists():
        return ""
    lines = study.files.rules.read_text(encoding="utf-8").splitlines()
    depths = [(len(line) - len(line.lstrip(RULE_INDENT))) // len(RULE_INDENT) for line in lines]
    if len(lines) <= MOST_RULE_LINES:
        return "\n".join(lines)
    first_cut = sorted(depths)[MOST_RULE_LINES]
    kept = [
        line + " …" * (following >= first_cut)
        for line, depth, following in zip(lines, depths, [*depths[1:], 0], strict=True)
        if depth < first_cut
    ]
    return "\n".join([*kept, "", f"“…” marks a branch that goes on. {study.files.rules.name} has them all."])
