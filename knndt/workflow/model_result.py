"""One model's part of what `knndt.run` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
import pandas as pd
from sklearn.pipeline import Pipeline

from knndt.analysis.characteristics import characteristics
from knndt.analysis.seeds import pooled_baseline, pooled_scores
from knndt.config.schema import Config
from knndt.errors import UserError
from knndt.records import Params
from knndt.records.data import DataSummary
from knndt.reporting.characteristics import CharacteristicsTable
from knndt.reporting.check_tables import calibration_of
from knndt.reporting.evaluation import EvaluationResult, estimates_frame, subgroups_frame
from knndt.reporting.importance_order import ablated_columns, importance_series, ranked_columns
from knndt.reporting.verdicts import study_verdict
from knndt.reporting.winners import winner_lines
from knndt.search.final import fit_pipeline
from knndt.search.plan import StudyPlan
from knndt.search.space import Space
from knndt.store.export import winner_config
from knndt.store.folder import FinishedStudy
from knndt.store.journal import Journal
from knndt.store.model import ModelCard, SavedModel
from knndt.tracking.autologging import autologging_paused
from knndt.tracking.destination import Destination
from knndt.workflow.evaluate import TrainedModel, evaluate
from knndt.workflow.explain import Explanations, explain_rows
from knndt.workflow.figures import custom_figure
from knndt.workflow.held_out import held_out_table
from knndt.workflow.shipping import ChosenModel, ExportRequest, ship

if TYPE_CHECKING:
    from knndt.workflow.run_result import RunResult


@dataclass(frozen=True, eq=False, repr=False)
class ModelResult:
    """One model's study."""

    plans: Callable[[], list[StudyPlan]]  # of the dataset
    stored: FinishedStudy
    peers: list[FinishedStudy]
    scratch: object  # an untracked study's folder lasts as long as this does
    destination: Destination | None

    @property
    def name(self) -> str:
        return self.stored.record.model

    @property
    def plan(self) -> StudyPlan:
        return next(plan for plan in self.plans() if plan.record.model == self.name)

    @property
    def run_id(self) -> str | None:
        return self.destination.run_id(self.stored.folder) if self.destination else None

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
        baseline, cv = pooled_baseline(self.stored), self.stored.result.cv
        rows = {
            name: (own.value, own.low, own.high, baseline[name], cv.get(name))
            for name, own in pooled_scores(self.stored).items()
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
        """A row per column of the table, the most important first, and a column per method."""
        return pd.DataFrame(self.stored.result.importances).loc[
            ranked_columns(importance_series([self.stored]))
        ]

    @property
    def ablation(self) -> pd.DataFrame:
        """The objective's change without each column, with its interval. The most needed column is first."""
        changes = {own.feature: own.change.model_dump() for own in self.stored.result.ablations}
        rows = {name: changes[name] for name in ablated_columns([self.stored])}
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

    @property
    def threshold(self) -> float | None:
        return self.stored.result.threshold

    @property
    def calibration(self) -> pd.DataFrame:
        """Of the held-out risks, with intervals."""
        return estimates_frame(calibration_of(self.stored))

    @property
    def subgroups(self) -> pd.DataFrame:
        return subgroups_frame(self.stored.checks.subgroups)

    @property
    def panels(self) -> pd.DataFrame:
        """The objective on each panel alone, and its change from that on all the columns."""
        metric, panels = self.stored.record.protocol.metric, self.stored.checks.panels
        table = estimates_frame({one.feature: one.estimates[metric] for one in panels})
        table[["change", "change_low", "change_high"]] = estimates_frame(
            {one.feature: one.change for one in panels}
        )
        return table

    @property
    def external(self) -> EvaluationResult:
        """The scores on the rows of `data.test`."""
        record, found = self.stored.record, self.stored.checks.external
        if found is None:
            raise UserError("This study has no test rows. Run it with `test=`, or call `evaluate`.")
        return EvaluationResult(found, record.protocol.metric, self._card.scores, self.threshold, None, {})

    @property
    def predictions(self) -> pd.DataFrame:
        """Each held-out prediction, as `knndt predictions` writes it."""
        return held_out_table(self.stored, self.plan.dataset)

    @autologging_paused()
    def evaluate(
        self,
        table: pd.DataFrame | str | Path,
        *,
        by: str | Sequence[str] = (),
        against: "ModelResult | RunResult | str | Path | None" = None,
        metric: str | None = None,
    ) -> EvaluationResult:
        """Scores on labelled rows from elsewhere, as `knndt evaluate` gives them."""
        other = (
            TrainedModel.at(Path(against)) if isinstance(against, str | Path) else against and against.subject
        )
        return evaluate(self.subject, table, by, other or None, metric)

    @cached_property
    def subject(self) -> TrainedModel:
        options = Config.of(self.stored.record).data
        return TrainedModel(
            self.stored.record.label, SavedModel(self._card, self.pipeline), options, self.plan.dataset
        )

    @property
    def _card(self) -> ModelCard:
        return ModelCard.of(self.stored.record, self.best_params, self.threshold, self.stored.result.headline)

    @autologging_paused()
    def figure(self, name: str, *, metric: str | None = None, columns: Sequence[str] | None = None) -> Any:
        """One of the study's figures, as a matplotlib Figure. Some take another metric, or two columns."""
        studies = [self.stored, *(peer for peer in self.peers if peer is not self.stored)]
        return custom_figure(self.plan, studies, name, metric, columns)

    @autologging_paused()
    def export(
        self,
        folder: str | Path | None = None,
        *,
        format: str | None = None,
        keep: str | Sequence[str] = (),
        register: str | None = None,
        share_rows: bool = False,
        force: bool = False,
    ) -> str | None:
        """As `knndt export`. With `register`, it returns the address `models:/NAME/VERSION`."""
        kept = [keep] if isinstance(keep, str) else keep
        asked = ExportRequest.of(None if folder is None else Path(folder), format, register, kept, force)
        record, scores, store = self.stored.record, self.stored.result.headline, self.destination
        chosen = ChosenModel.refitted(self.plan, record, self.best_params, self.best_config, scores)
        version = ship(chosen, asked, replace(store, share_rows=True) if store and share_rows else store)
        return version.uri if version else None

    def explain(self, rows: pd.DataFrame | str | Path, row: int | Sequence[int] = ()) -> Explanations:
        """Why the rows get their predictions, as `knndt explain` tells. `row` counts from 1."""
        return explain_rows(self.pipeline, self.data, rows, row)

    def describe(self, by: str | None = None) -> CharacteristicsTable:
        """The training table's characteristics, as `knndt describe --by` gives them."""
        return CharacteristicsTable(characteristics(self.plan.dataset, by))

    def __repr__(self) -> str:
        return "\n".join([study_verdict(self.stored), *winner_lines(self.stored)])
