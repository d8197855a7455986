"""What the commands other than `run` do to a workspace or an export.

Heavy modules are imported where they are needed, so that each command pays for its own alone.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from knndt.analysis.comparison import leader
from knndt.config.sources import load_config, make_importable, parse_yaml
from knndt.errors import UserError, unknown
from knndt.store.export import export_winner, exporting, single_config, stored_config
from knndt.store.files import remove
from knndt.store.folder import StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking import commands
from knndt.tracking.destination import Destination

READING_KEYS = ("data.separator", "data.decimal", "data.encoding", "data.sheet")


def export_dataset(workspace: Workspace, dataset: str, model: str | None, folder: Path) -> StudyFolder:
    """Export the winner of `model`, or of the model with the best headline score."""
    studies = {study.record.model: study for study in workspace.require_leaderboard([dataset])}
    if model is not None and model not in studies:
        raise unknown(f"model of {dataset}:", model, studies)
    study = studies[model] if model else leader(list(studies.values()))
    export_winner(study, folder)
    return study.folder


def export_run(destination: Destination, run_id: str, data: Path | None, folder: Path) -> StudyFolder:
    """Export a study run's winner as stored, or refit a trial run's configuration."""
    source, number = commands.locate_run(destination, run_id)
    if number is None:
        if not (study := source.finished()):
            raise UserError(f"The study of run {run_id} has not finished. Run it again to go on.")
        export_winner(study, folder)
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
    with exporting(folder, fields) as model:
        save_model(model, fit_pipeline(plan, trial.params), record, trial.params)
    return source


class Predictions(NamedTuple):
    header: list[str]
    rows: list[tuple[object, ...]]
    notes: list[str]  # on how the file was read, and where it is unlike the training table


def refuse_to_overwrite_data(output: Path, export: Path, file: Path) -> None:
    sources = {"the input file": file}
    # Predicting needs no config, so a bad one is passed over. Loading it would make its `code` importable.
    with suppress(OSError, UserError, LookupError, TypeError):
        config = export / "config.yaml"
        sources["the training table"] = (
            export / parse_yaml(config.read_bytes(), str(config))["data"]["source"]
        )
    for what, source in sources.items():
        if output.exists() and source.is_file() and output.samefile(source):
            raise UserError(f"{output} is {what}. Name another file for the predictions.")


def predict_file(
    export: Path,
    file: Path,
    reading: Mapping[str, Any],
    threshold: float | None,
    keep: Sequence[str],
    trust: Sequence[str],
) -> Predictions:
    """`reading` holds overrides of the `data` section, such as the sheet."""
    from knndt.data.cells import feature_matrix, find_column
    from knndt.data.drift import drift_notes
    from knndt.data.new_rows import read_new_rows
    from knndt.store.model import open_model

    for key in reading.keys() - {"sheet", *READING_KEYS}:
        raise unknown("key for predict:", key, READING_KEYS)
    options = load_config({}, reading).data
    if trust:
        make_importable(Path.cwd())
    model = open_model(export, trust)
    frame = read_new_rows(file, model.card.data, options)
    kept = frame[[find_column(list(frame.columns), name) for name in keep]].astype(object)
    table, data = model.table(frame, threshold), model.card.data
    notes = [
        *frame.attrs["notes"],
        *drift_notes(feature_matrix(frame, data.features), data.features, data.rows),
    ]
    header = [*(f"{name}_input" if name in table else str(name) for name in kept.columns), *table.columns]
    parts = kept.where(kept.notna(), None), table
    columns = [column.tolist() for part in parts for _, column in part.items()]
    return Predictions(header, list(zip(*columns, strict=True)), notes)


def delete_studies(destination: Destination, folders: Sequence[StudyFolder]) -> None:
    with ExitStack() as held:
        for folder in folders:
            held.enter_context(destination.workspace.holding(folder.record))
        commands.delete_runs(destination, folders)
        for folder in folders:
            remove(folder.path)
