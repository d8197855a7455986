"""What `knndt compare` gives: the leaderboard by one metric, in any of its forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from knndt.analysis.comparison import by_dataset, paired_groups
from knndt.analysis.ranking import Ranking, rankings
from knndt.errors import UserError, listing, series, unknown
from knndt.metric_names import METRICS, find_metric
from knndt.reporting.check_tables import check_tables
from knndt.reporting.leaderboard import flat_rows, score_tables, wide_caveat, wide_rows, wide_tables
from knndt.reporting.markup import Block, as_latex, as_markdown
from knndt.reporting.overall import overall_answer, ranking_details
from knndt.reporting.rank_diagram import FORMATS, rank_diagram
from knndt.reporting.retired import retired_notes
from knndt.reporting.spreadsheet import csv_text
from knndt.reporting.verdicts import baseline_warnings, cautions, pair_verdicts, score_caveats
from knndt.store.folder import FinishedStudy
from knndt.store.outputs import MARKUP_COMMENT, Output

TEXT_FORMATS = ("csv", "markdown", "latex")


@dataclass(frozen=True, eq=False)
class Comparison:
    studies: Sequence[FinishedStudy]
    metric: str | None = None  # None is each dataset's own objective
    wide: bool = False

    @classmethod
    def of(
        cls, studies: Sequence[FinishedStudy], metric: str | None, wide: bool, say: Callable[[str], None]
    ) -> Self:
        """`say` names the studies that lack the metric."""
        if metric is None:
            return cls(studies, None, wide)
        metric = find_metric(metric)
        if not (scored := [study for study in studies if metric in study.result.headline]):
            known = dict.fromkeys(name for study in studies for name in study.result.headline)
            raise UserError(f"None of these datasets is scored by {metric}. Choose from: {listing(known)}.")
        kept = by_dataset(scored)
        if lacking := dict.fromkeys(
            study.record.label if study.record.dataset in kept else study.record.dataset
            for study in studies
            if study not in scored
        ):
            say(f"Left out, as they have no {METRICS[metric].label}: {listing(lacking)}.")
        return cls(scored, metric, wide)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings(self.studies, self.metric)

    def answer(self) -> list[str]:
        return overall_answer(self.studies, self.rankings, self.metric)

    def rows(self) -> list[dict[str, Any]]:
        return wide_rows(self.studies, self.metric) if self.wide else flat_rows(self.studies)

    def remarks(self) -> list[str]:
        """What goes under the tables. The wide one has no verdict per dataset, but keeps every caution."""
        lines = [line for ranking in self.rankings for line in ranking_details(ranking)]
        for dataset, own in by_dataset(self.studies).items():
            verdicts = [] if self.wide else [*pair_verdicts(own, self.metric), *baseline_warnings(own)]
            verdicts += [*(f"Caution: {text}" for text in cautions(own)), *retired_notes(own)]
            lines += [f"{dataset}: {verdict}" for verdict in verdicts]
        if self.wide:
            lines.append(wide_caveat(self.studies))
        return [*lines, *score_caveats(self.studies, intervals=not self.wide)]

    def tables(self) -> list[Block]:
        """The scores, then what the configs asked for beyond them, each after its title."""
        if self.wide:
            return [*wide_tables(self.studies, self.rankings, self.metric)]
        blocks: list[Block] = [*score_tables(self.studies, self.metric)]
        for group in paired_groups(self.studies):
            for title, table in check_tables(group).items():
                blocks += [f"{group[0].record.dataset}: {title}", table]
        return blocks

    def text(self, form: str) -> str:
        if form not in TEXT_FORMATS:
            raise unknown("format", form, TEXT_FORMATS)
        if form == "csv":
            rows = self.rows()
            header = list(dict.fromkeys(key for row in rows for key in row))
            return csv_text(header, ([row.get(key, "") for key in header] for row in rows))
        write = as_markdown if form == "markdown" else as_latex
        return write([" ".join(self.answer()), *self.tables(), *self.remarks()])

    def save_diagram(self, path: Path, force: bool = False) -> None:
        if (form := path.suffix.lower().lstrip(".")) not in FORMATS:
            endings = series([f".{name}" for name in FORMATS], "or")
            raise UserError(f"Cannot draw {path}: the diagram's name must end in {endings}.")
        if not self.rankings:
            raise UserError(
                "A critical-difference diagram needs two or more models on two or more datasets, "
                "with the same metric and evaluation. Run more, or name a --metric that they share."
            )
        output = Output.claim(path, "compare", force=force, comment=MARKUP_COMMENT if form == "svg" else None)
        output.write(rank_diagram(self.rankings, form))
