"""`knndt export`: which model is handed over."""

from pathlib import Path

from knndt.analysis.comparison import leader
from knndt.config.sources import load_config
from knndt.errors import UserError, unknown
from knndt.store.export import export_winner, exporting, single_config, stored_config
from knndt.store.folder import StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking import commands
from knndt.tracking.destination import Destination


def export_dataset(
    workspace: Workspace, dataset: str, model: str | None, folder: Path, force: bool
) -> StudyFolder:
    """Export the winner of `model`, or of the model with the best headline score."""
    studies = {study.record.model: study for study in workspace.require_leaderboard([dataset])}
    if model is not None and model not in studies:
        raise unknown(f"model of {dataset}:", model, studies)
    study = studies[model] if model else leader(list(studies.values()))
    export_winner(study, folder, force)
    return study.folder


def export_run(
    destination: Destination, run_id: str, data: Path | None, folder: Path, force: bool
) -> StudyFolder:
    """Export a study run's winner as stored, or refit a trial run's configuration."""
    source, number = commands.locate_run(destination, run_id)
    if number is None:
        if not (study := source.finished()):
            raise UserError(f"The study of run {run_id} has not finished. Run it again to go on.")
        export_winner(study, folder, force)
        return source

    from knndt.data.loading import load_dataset
    from knndt.search.plan import plan_studies
    from knndt.store.model import save_model
    from knndt.store.pipeline import fit_pipeline

    record, trial = source.record, source.trials(number)[0]
    if trial.error:
        raise UserError(f"Run {run_id} is a failed trial, so it has no model: {trial.error}")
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
    dataset = load_dataset(config.data)
    if dataset.hash != record.data_hash:
        raise UserError(
            f"{config.data.source} has changed since this trial ran. Name the original with --data."
        )
    [plan] = plan_studies(config, dataset, destination.workspace.root)
    with exporting(folder, fields, force) as model:
        save_model(model, fit_pipeline(plan, trial.params), record, trial.params)
    return source
