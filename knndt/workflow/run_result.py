"""What `knndt.run` returns for one dataset."""

import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from knndt.analysis.comparison import leader
from knndt.errors import unknown
from knndt.reporting.check_tables import check_tables
from knndt.reporting.comparison import Comparison
from knndt.reporting.leaderboard import flat_rows, score_tables
from knndt.reporting.report import render_report
from knndt.reporting.winners import winner_lines
from knndt.store.folder import FinishedStudy
from knndt.store.outputs import MARKUP_COMMENT, Output
from knndt.tracking.autologging import autologging_paused
from knndt.workflow.model_result import ModelResult


@dataclass(frozen=True, eq=False, repr=False)
class RunResult(Mapping[str, ModelResult]):
    """Each model's result by name. What one model has, such as `pipeline`, is here the best model's."""

    models: dict[str, ModelResult]

    def __getitem__(self, name: str) -> ModelResult:
        if name not in self.models:
            raise KeyError(str(unknown("model", name, self.models)))
        return self.models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    def __len__(self) -> int:
        return len(self.models)

    @property
    def best(self) -> ModelResult:
        return self.models[leader(self._studies).record.model]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "models":
            raise AttributeError(name)
        return getattr(self.best, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.best)})

    @property
    def trials(self) -> pd.DataFrame:
        """Every model's trials."""
        return pd.concat([result.trials for result in self.values()], ignore_index=True)

    @property
    def predictions(self) -> pd.DataFrame:
        """Every model's held-out predictions."""
        return pd.concat([result.predictions for result in self.values()], ignore_index=True)

    def report(self, path: str | Path | None = None, *, force: bool = False) -> "Report":
        """The report, which a notebook shows. With a `path` it is saved, as by `knndt report`."""
        return report_of(self._studies, path, force)

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(flat_rows(self._studies))

    @property
    def _studies(self) -> list[FinishedStudy]:
        return [result.stored for result in self.values()]

    def _winners(self) -> list[str]:
        return [line for study in self._studies for line in winner_lines(study)]

    def _tables(self) -> dict[str, pd.DataFrame]:
        tables = {"": score_tables(self._studies)[0], **check_tables(self._studies)}
        return {title: pd.DataFrame(rows, columns=header) for title, (header, *rows) in tables.items()}

    def __repr__(self) -> str:
        tables = (
            f"{title}\n{table.to_string(index=False)}".lstrip("\n") for title, table in self._tables().items()
        )
        board = Comparison(self._studies)
        return "\n".join([*board.answer(), *tables, *board.remarks(), *self._winners()])

    def _repr_html_(self) -> str:
        tables = "".join(
            f"<p><b>{title}</b></p>{table.to_html(index=False)}" for title, table in self._tables().items()
        )
        board = Comparison(self._studies)
        verdicts = "".join(f"<p>{html.escape(line)}</p>" for line in board.remarks())
        winners = html.escape("\n".join(self._winners()))
        return f"<p><b>{html.escape(' '.join(board.answer()))}</b></p>{tables}{verdicts}<pre>{winners}</pre>"


@dataclass(frozen=True)
class Report:
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        """In a frame, so that its styles stay out of the notebook."""
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" width="100%" height="800"></iframe>'


@autologging_paused()
def report_of(studies: Sequence[FinishedStudy], path: str | Path | None, force: bool) -> Report:
    page = render_report(studies)
    if path:
        Output.claim(Path(path), "report", force=force, comment=MARKUP_COMMENT).write(page)
    return Report(page)
