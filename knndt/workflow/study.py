"""One model on one dataset, from its plan to its stored result. Each step resumes where it stopped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sklearn.pipeline import Pipeline

from knndt.analysis.ablation import Ablator, winners_to_refit
from knndt.analysis.boundaries import columns_to_draw, decision_boundaries
from knndt.analysis.edges import edge_notes
from knndt.analysis.headline import Headline, RefitError, assess
from knndt.analysis.importance import column_importances, setting_importances, start_forest
from knndt.analysis.probes import probe_cautions
from knndt.families.base import Explanation
from knndt.parallel.workers import Workers
from knndt.records import MEMBERS, Params, Scores
from knndt.records.results import Ablation, Estimate, Result
from knndt.records.study import Candidate, Trial
from knndt.reporting.progress import Progress
from knndt.search.final import explained, fit_pipeline, threshold_cautions, threshold_of
from knndt.search.metrics import as_curves
from knndt.search.nesting import inner_searches
from knndt.search.plan import StudyPlan
from knndt.search.trials import best_trial, budget_is_spent, new_trials
from knndt.store.export import winner_config, write_config
from knndt.store.files import write_text
from knndt.store.folder import FinishedStudy, ResultFiles, StudyFolder, save_arrays
from knndt.store.journal import Checkpoints, Journal
from knndt.store.model import save_model


@dataclass(frozen=True)
class Study:
    plan: StudyPlan
    folder: StudyFolder
    workers: Workers
    progress: Progress
    on_trials: Callable[[], None]
    earlier: Sequence[FinishedStudy]  # of the same dataset and command
    meanwhile: Callable[[], None]  # for when the workers have long work, and this process none

    def run(self) -> FinishedStudy:
        plan = self.plan
        journal = self._search()
        trials, best = journal.trials, best_trial(plan, journal.trials)
        files = self.folder.result_files(len(trials))
        checkpoints = Checkpoints(files.checkpoints)

        outer_params, finalists = self._nest(trials, best, checkpoints)
        headline = assess(plan, outer_params, self.workers)
        ablated, ablation_notes = self._ablate(headline, checkpoints)
        with self.progress.bar(plan.record.label, "final model"):
            forest = self._start_forest() if ablated else None  # it grows while the model is saved
            estimates = headline.model.estimates()
            pipeline = fit_pipeline(plan, best.params)
            explanation = self._store_model(pipeline, best.params, estimates, files)
            importances = column_importances(plan, headline, ablated, forest, self.workers)
            save_arrays(files.held_out, vars(headline.model.held_out))
            # A mean's members have figures like this, in their own study.
            drawn = [] if MEMBERS in best.params else columns_to_draw(plan, importances)
            if boundaries := decision_boundaries(plan, best.params, drawn):
                save_arrays(files.boundaries, vars(boundaries))

        ties = [trial.params for trial in trials if trial.fold_scores == best.fold_scores]
        result = Result(
            trials=len(trials),
            failed=sum(trial.error is not None for trial in trials),
            best_trial=best.number,
            best_params=best.params,
            cv=best.scores,
            headline=estimates,
            threshold=threshold_of(pipeline),
            samples=headline.model.samples,
            curves=as_curves(plan.problem, headline.model.curves),
            baseline=headline.baseline.scores,
            over_baseline=headline.baseline.change(headline.model, plan.record.protocol.metric),
            outer_params=outer_params,
            finalists=finalists,
            fit_seconds=headline.fit_seconds,
            predict_seconds=headline.predict_seconds,
            ablations=ablated,
            importances=importances,
            param_importances=setting_importances(plan.learner, journal.study),
            tree=explanation.diagram,
            smallest_leaf=explanation.fewest_rows,
            notes=edge_notes(plan, best.params, ties) + ablation_notes,
            cautions=probe_cautions(plan, best.params, headline.model) + threshold_cautions(plan, pipeline),
            finished=datetime.now(UTC),
        )
        write_config(files.config, winner_config(FinishedStudy(self.folder, plan.record, result, files)))
        return self.folder.finish(result, trials)

    def _search(self) -> Journal:
        plan, journal = self.plan, Journal(self.folder, self.plan.learner.space)
        with self.progress.bar(
            plan.record.label, "search", plan.budget.trials, len(journal.trials)
        ) as advance:
            for trials in new_trials(plan, journal.trials, self.workers):
                journal.add(trials)
                self.on_trials()
                advance(len(trials))
        return journal

    def _nest(
        self, trials: list[Trial], best: Trial, checkpoints: Checkpoints
    ) -> tuple[list[Params], list[list[Candidate]]]:
        """What is chosen for each outer split, and the finalists that it was chosen from."""
        plan, splits = self.plan, len(self.plan.folds.outer)
        if plan.record.protocol.evaluation != "nested" or (plan.source or plan).learner.space.size == 1:
            return [best.params] * splits, []
        if plan.source:
            [source] = (study for study in self.earlier if study.record.id == plan.source.record.id)
            # A study of format 1 kept no finalists.
            finalists = (
                source.result.finalists or self._search_inside(plan.source, source.trials, checkpoints)[1]
            )
            return [{MEMBERS: plan.members_among(own)} for own in finalists], []
        return self._search_inside(plan, trials, checkpoints)

    def _search_inside(
        self, plan: StudyPlan, trials: list[Trial], checkpoints: Checkpoints
    ) -> tuple[list[Params], list[list[Candidate]]]:
        splits = len(plan.folds.outer)
        left = checkpoints.left("inner search", splits)
        total, done = splits * len(trials), (splits - len(left)) * len(trials)
        with self.progress.bar(self.plan.record.label, "nesting", total, done) as advance:
            for split, found in zip(
                left, inner_searches(plan, trials, left, self.workers, advance), strict=True
            ):
                checkpoints.add("inner search", split, found)
                self.meanwhile()
        winners, finalists = zip(*checkpoints.values("inner search"), strict=True)
        return list(winners), [[Candidate(*one) for one in own] for own in finalists]

    def _start_forest(self) -> Callable[[], Scores]:
        """The forest does not depend on the model, so one serves the dataset."""
        grown = [
            own["forest"] for own in (study.result.importances for study in self.earlier) if "forest" in own
        ]
        return (lambda: grown[0]) if grown else start_forest(self.plan, self.workers)

    def _ablate(self, headline: Headline, checkpoints: Checkpoints) -> tuple[list[Ablation], list[str]]:
        """The ablations, or a note on why there are none."""
        record, columns = self.plan.record, len(self.plan.record.data.features)
        if not record.ablation or columns == 1:
            return [], []
        left = checkpoints.left("ablation", columns)
        winners = winners_to_refit(self.plan, headline.outer_params)
        ablator = Ablator(self.plan, winners, headline.model.held_out, headline.model.scores, self.workers)
        try:
            with self.progress.bar(record.label, "ablation", columns, columns - len(left)) as advance:
                for column, one in zip(left, ablator.each_column(left, headline.columns_used), strict=True):
                    checkpoints.add("ablation", column, one.model_dump())
                    advance(1)
        except RefitError as error:
            return [], [f"There is no ablation, as the model needs all its columns. {error}"]
        return [Ablation(**fields) for fields in checkpoints.values("ablation")], []

    def _store_model(
        self, pipeline: Pipeline, params: Params, scores: dict[str, Estimate], files: ResultFiles
    ) -> Explanation:
        save_model(files.model, pipeline, self.plan.record, params, scores)
        if explanation := explained(self.plan, params, pipeline):
            write_text(files.rules, explanation.text)
        return explanation or Explanation("")


def already_finished(plan: StudyPlan, folder: StudyFolder) -> FinishedStudy | None:
    """The stored study, if it has had at least this plan's budget."""
    study = folder.finished()
    if study is None:
        return None
    seconds = sum(trial.seconds for trial in study.trials) if plan.budget.timeout else 0
    return study if budget_is_spent(plan.budget, study.result.trials, seconds) else None
