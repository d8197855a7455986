"""What `knndt.run` returns for a config with `datasets`."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from knndt.errors import unknown
from knndt.reporting.columns_of_text import aligned
from knndt.reporting.comparison import Comparison
from knndt.reporting.leaderboard import flat_rows, wide_tables
from knndt.store.folder import FinishedStudy
from knndt.workflow.run_result import Report, RunResult, report_of


@dataclass(frozen=True, eq=False, repr=False)
class SuiteResult(Mapping[str, RunResult]):
    """Each finished dataset's result by name."""

    datasets: dict[str, RunResult]
    failed: dict[str, str]  # by dataset: the cause

    def __getitem__(self, name: str) -> RunResult:
        if name not in self.datasets:
            raise KeyError(self.failed.get(name) or str(unknown("dataset", name, self.datasets)))
        return self.datasets[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.datasets)

    def __len__(self) -> int:
        return len(self.datasets)

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(flat_rows(self._studies))

    def report(self, path: str | Path | None = None, *, force: bool = False) -> Report:
        """The report, which a notebook shows. With a `path` it is saved, as by `knndt report`."""
        return report_of(self._studies, path, force)

    @property
    def _studies(self) -> list[FinishedStudy]:
        return [model.stored for result in self.values() for model in result.values()]

    def __repr__(self) -> str:
        failures = [f"{name} failed: {cause}" for name, cause in self.failed.items()]
        board = Comparison(self._studies, wide=True)
        tables = (line for table in wide_tables(board.studies, board.rankings) for line in aligned(table))
        return "\n".join([*board.answer(), *failures, *tables, *board.remarks()])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
