"""What `knndt.run` returns."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from sklearn.pipeline import Pipeline

from knndt.analysis.comparison import leader
from knndt.errors import unknown
from knndt.records import Params
from knndt.records.data import DataSummary
from knndt.reporting.leaderboard import flat_rows, score_tables
from knndt.reporting.presentation import figure
from knndt.reporting.terminal import remarks, winner_lines
from knndt.search.final import fit_pipeline
from knndt.search.plan import StudyPlan
from knndt.search.space import Space
from knndt.store.export import exporting, winner_config
from knndt.store.folder import FinishedStudy
from knndt.store.journal import Journal
from knndt.store.model import save_model
from knndt.tracking.autologging import autologging_paused


@dataclass(frozen=True, eq=False, repr=False)
class ModelResult:
    """One model's study."""

    plan: StudyPlan
    stored: FinishedStudy
    run_id: str | None
    peers: list[FinishedStudy]
    scratch: object  # an untracked study's folder lasts as long as this does

    @property
    def name(self) -> str:
        return self.stored.record.model

    @property
    def data(self) -> DataSummary:
        """How the table was read."""
        return self.stored.record.data

    @property
    def best_params(self) -> Params:
        return self.stored.result.best_params

    @property
    def best_config(self) -> dict[str, Any]:
        """The winner alone, which `knndt.run` takes again."""
        return winner_config(self.stored)

    @property
    def scores(self) -> pd.DataFrame:
        """A row per metric: the headline `score` with its interval, the `baseline`, and the winner's `cv`."""
        result = self.stored.result
        rows = {
            name: (own.value, own.low, own.high, result.baseline[name], result.cv[name])
            for name, own in result.headline.items()
        }
        return pd.DataFrame.from_dict(
            rows, orient="index", columns=["score", "low", "high", "baseline", "cv"]
        )

    @cached_property
    def trials(self) -> pd.DataFrame:
        training = f"train_{self.stored.record.protocol.metric}"
        return pd.DataFrame(
            {"model": self.name, "trial": trial.number, **trial.params}
            | {f"cv_{name}": score for name, score in trial.scores.items()}
            | {training: trial.train_score, "error": trial.error}
            for trial in self.stored.trials
        )

    def curves(self, trial: int) -> pd.DataFrame:
        """A trial's curves, averaged over the folds."""
        curves = pd.DataFrame(self.stored.trials[trial].curves)
        return curves.set_axis(curves.index / (len(curves) - 1)) if "roc" in curves else curves

    @property
    def importances(self) -> pd.DataFrame:
        """A row per column of the table, and a column per method."""
        return pd.DataFrame(self.stored.result.importances)

    @property
    def ablation(self) -> pd.DataFrame:
        """The objective's change without each column, with its interval."""
        rows = {own.feature: own.change.model_dump() for own in self.stored.result.ablations}
        return pd.DataFrame.from_dict(rows, orient="index").rename(columns={"value": "change"})

    @cached_property
    def study(self) -> optuna.Study:
        """The Optuna study. Changes to it stay in memory."""
        return Journal(self.stored.folder, Space(self.stored.record.space)).study

    @cached_property
    @autologging_paused()
    def pipeline(self) -> Pipeline:
        """The winner, fitted on all the rows. It takes a DataFrame of raw columns."""
        return fit_pipeline(self.plan, self.best_params)

    @autologging_paused()
    def figure(self, name: str) -> Any:
        """One of the study's figures, as a matplotlib Figure."""
        return figure([self.stored, *(peer for peer in self.peers if peer is not self.stored)], name)

    @autologging_paused()
    def export(self, folder: str | Path, *, force: bool = False) -> None:
        with exporting(Path(folder), self.best_config, force) as model:
            save_model(model, fit_pipeline(self.plan, self.best_params), self.stored.record, self.best_params)

    def __repr__(self) -> str:
        return "\n".join(winner_lines(self.stored))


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
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(flat_rows(self._studies))

    @property
    def _studies(self) -> list[FinishedStudy]:
        return [result.stored for result in self.values()]

    def _table(self) -> pd.DataFrame:
        [(header, *rows)] = score_tables(self._studies)
        return pd.DataFrame(rows, columns=header)

    def __repr__(self) -> str:
        return "\n".join(
            [self._table().to_string(index=False), *remarks(self._studies), *map(repr, self.values())]
        )

    def _repr_html_(self) -> str:
        verdicts = "".join(f"<p>{html.escape(line)}</p>" for line in remarks(self._studies))
        winners = html.escape("\n".join(map(repr, self.values())))
        return f"{self._table().to_html(index=False)}{verdicts}<pre>{winners}</pre>"
