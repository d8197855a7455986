"""One model on one dataset, from its plan to its stored result. Each step resumes where it stopped."""

from collections.abc import Callable
from datetime import UTC, datetime

from knndt.analysis.ablation import ablations
from knndt.analysis.boundaries import decision_boundaries
from knndt.analysis.headline import Headline, assess
from knndt.analysis.importance import column_importances, setting_importances
from knndt.records import Ablation, Params, Result, Trial
from knndt.reporting.progress import Progress
from knndt.search.catalogue import edge_notes
from knndt.search.metrics import as_curves
from knndt.search.nesting import inner_winners
from knndt.search.plan import StudyPlan
from knndt.search.trials import best_trial, budget_is_spent, new_trials
from knndt.search.workers import Workers
from knndt.store.export import winner_config, write_config
from knndt.store.files import write_text
from knndt.store.folder import FinishedStudy, StudyFolder, save_arrays
from knndt.store.journal import Journal, Steps
from knndt.store.model import save_model
from knndt.store.pipeline import fit_pipeline, tree_in_words


def run_study(
    plan: StudyPlan, folder: StudyFolder, workers: Workers, progress: Progress, on_trials: Callable[[], None]
) -> FinishedStudy:
    journal = Journal(folder, plan.learner.space)
    with progress.bar(plan.record.label, "search", plan.budget.trials, len(journal.trials)) as advance:
        for trials in new_trials(plan, journal.trials, workers):
            journal.add(trials)
            on_trials()
            advance(len(trials))
    best = best_trial(plan, journal.trials)

    files = folder.findings(len(journal.trials))
    files.path.mkdir(exist_ok=True)
    steps = Steps(files.steps)
    headline = assess(plan, _outer_winners(plan, journal.trials, best, steps, workers, progress), workers)
    ablated = _ablations(plan, headline, steps, workers, progress)
    with progress.bar(plan.record.label, "final model"):
        importances = column_importances(plan, headline, ablated, workers)
        pipeline = fit_pipeline(plan, best.params)
        save_model(files.model, pipeline, plan.record, best.params)
        save_arrays(files.held_out, vars(headline.held_out))
        if boundaries := decision_boundaries(plan, best.params, importances):
            save_arrays(files.boundaries, vars(boundaries))
        tree = None
        if plan.record.estimator == "tree":
            tree, rules = tree_in_words(plan, pipeline)
            write_text(files.rules, rules)

    result = Result(
        trials=len(journal.trials),
        failed=sum(trial.error is not None for trial in journal.trials),
        best_trial=best.number,
        best_params=best.params,
        cv=best.scores,
        headline=headline.estimates(),
        samples={name: samples.tolist() for name, samples in headline.model.samples.items()},
        curves=as_curves(plan.problem, headline.model.curves),
        baseline=headline.baseline.scores,
        over_baseline=headline.change(headline.baseline, headline.model),
        outer_params=headline.outer_params,
        fit_seconds=headline.fit_seconds,
        predict_seconds=headline.predict_seconds,
        ablations=ablated,
        importances=importances,
        param_importances=setting_importances(plan.learner, journal.study),
        tree=tree,
        smallest_leaf=pipeline["model"].get_smallest_leaf() if tree else None,
        notes=edge_notes(plan.learner, best.params, plan.folds.smallest_training_set()),
        finished=datetime.now(UTC),
    )
    write_config(files.config, winner_config(FinishedStudy(folder, folder.record, result, files)))
    return folder.finish(result, journal.trials)


def already_finished(plan: StudyPlan, folder: StudyFolder) -> FinishedStudy | None:
    """The stored study, if it has had at least this plan's budget."""
    study = folder.finished()
    if study is None:
        return None
    seconds = sum(trial.seconds for trial in study.trials) if plan.budget.timeout else 0
    return study if budget_is_spent(plan.budget, study.result.trials, seconds) else None


def _outer_winners(
    plan: StudyPlan, trials: list[Trial], best: Trial, steps: Steps, workers: Workers, progress: Progress
) -> list[Params]:
    splits = len(plan.folds.outer)
    if plan.record.protocol.evaluation != "nested" or plan.learner.space.size == 1:
        return [best.params] * splits
    left = steps.left("nesting", splits)
    with progress.bar(
        plan.record.label, "nesting", splits * len(trials), (splits - len(left)) * len(trials)
    ) as advance:
        for split, params in zip(left, inner_winners(plan, trials, left, workers, advance), strict=True):
            steps.add("nesting", split, params)
    return steps.values("nesting")


def _ablations(
    plan: StudyPlan, headline: Headline, steps: Steps, workers: Workers, progress: Progress
) -> list[Ablation]:
    columns = len(plan.record.data.features)
    if not plan.record.config["ablation"] or columns == 1:
        return []
    left = steps.left("ablation", columns)
    with progress.bar(plan.record.label, "ablation", columns, columns - len(left)) as advance:
        for column, ablation in zip(left, ablations(plan, headline, left, workers), strict=True):
            steps.add("ablation", column, ablation.model_dump())
            advance(1)
    return [Ablation(**fields) for fields in steps.values("ablation")]
