"""`knndt export`: which model is handed over."""

from collections.abc import Callable
from pathlib import Path

from knndt.analysis.comparison import leader
from knndt.config.sources import load_config
from knndt.errors import UserError, listing, unknown
from knndt.reporting.retired import retired_notes
from knndt.store.export import single_config, stored_config
from knndt.store.folder import FinishedStudy, StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking import commands
from knndt.tracking.destination import Destination
from knndt.workflow.shipping import ChosenModel
from knndt.workflow.staleness import OVERRULE, refuse_changed_data, source_of


def model_of_dataset(
    workspace: Workspace,
    dataset: str,
    model: str | None,
    allow_stale: bool,
    say: Callable[[str], None],
) -> ChosenModel:
    """The winner of `model`, or of the current model with the best headline score."""
    study = chosen_study(workspace, dataset, model, say)
    if not allow_stale:
        study = _on_latest_data(workspace, study, model, say)
        refuse_changed_data(study.folder)
    return ChosenModel.stored(study)


def chosen_study(
    workspace: Workspace, dataset: str, model: str | None, say: Callable[[str], None]
) -> FinishedStudy:
    board, unreadable = workspace.standings([dataset])
    for (_, name), damage in unreadable.items():
        if model in (None, name):  # it may be the best
            raise damage
    studies = {study.record.model: study for study in board or workspace.require_leaderboard([dataset])}
    if model is not None:
        if model not in studies:
            raise unknown(f"model of {dataset}:", model, studies)
        return studies[model]
    current = [study for study in board if study.folder.is_current]
    if not current:
        raise UserError(
            f"No model of the latest config of '{dataset}' has finished. Run it again, or name an earlier "
            f"one with --model: {listing(studies)}."
        )
    for note in retired_notes(board):
        say(note)
    return leader(current)


def _on_latest_data(
    workspace: Workspace, study: FinishedStudy, model: str | None, say: Callable[[str], None]
) -> FinishedStudy:
    """`study`, unless its dataset has since been run on other data."""
    record, latest = study.record, workspace.folders_of(study.record.dataset)[-1]
    if latest.record.data_hash == record.data_hash:
        return study
    refitted = latest.finished() if latest.record.replay else None
    if refitted and source_of(latest) == source_of(study.folder) and model in (None, latest.record.model):
        say("The data has changed since the search, so this is the exported config that ran on it last.")
        return refitted
    raise UserError(
        f"'{record.dataset}' has been run on other data since this search, on {latest.last_run():%Y-%m-%d}. "
        f"Run the search on the data that you want, or export a run by its id with --run; {OVERRULE}"
    )


def model_of_run(destination: Destination, run_id: str, data: Path | None, allow_stale: bool) -> ChosenModel:
    """A study run's winner as stored, or a trial run's configuration, refitted."""
    source, kind, number = commands.locate_run(destination, run_id)
    if kind == "study":
        if (files := source.result_files(number)) not in source.budgets():
            raise UserError(
                f"This workspace has no result of run {run_id}. Run its study again, with --trials {number}."
            )
        if not allow_stale:
            refuse_changed_data(source, data)
        return ChosenModel.stored(source.as_of(files))
    return _refitted(destination.workspace, source, number, data)


def model_of_trial(workspace: Workspace, study: str, number: int, data: Path | None) -> ChosenModel:
    """As the explorer names it. The study's id stays true when its dataset is searched again."""
    for folder in workspace.every_folder():
        if folder.name.id == study:
            return _refitted(workspace, folder, number, data)
    raise UserError(f"{workspace.root} has no study '{study}'. Name the --workspace that ran it.")


def _refitted(workspace: Workspace, source: StudyFolder, number: int, data: Path | None) -> ChosenModel:
    from knndt.search.plan import plan_studies
    from knndt.workflow.datasets import trained_on

    if not (trials := source.trials(number)):
        raise UserError(f"This workspace lacks trial {number} of {source.record.label}. Run the study again.")
    record, trial = source.record, trials[0]
    if trial.error:
        raise UserError(
            f"Trial {number} of {record.label} is a failed trial, so it has no model: {trial.error}"
        )
    if data is None and stored_config(source)["data"]["source"] is None:
        raise UserError(
            "This study ran on a DataFrame. Save that as a Parquet file, and name it with --data."
        )
    fields = single_config(source, trial.number, trial.params, trial.scores, nested={})
    if data is not None:
        fields["data"]["source"] = str(data.resolve())
    try:
        config = load_config(fields, {})
    except UserError as error:
        raise UserError(f"{error} If the data has moved, name it with --data.") from None
    dataset = trained_on(config, record.data_hash)
    [plan] = plan_studies(config, dataset, workspace.root)
    return ChosenModel.refitted(plan, record, trial.params, fields, {})
