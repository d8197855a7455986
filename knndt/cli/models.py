"""`knndt export` and `predict`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knndt.cli import options as shared
from knndt.errors import UserError


def export(
    dataset: Annotated[
        str | None, Argument(metavar="[DATASET]", help="Its name, as `knndt compare` shows it.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="PATH", help="A folder for config.yaml and model/, or a file for code."
        ),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Which model. Default: the best scoring, other than linear.")
    ] = None,
    run: Annotated[
        str | None, Option(metavar="ID", help="Export this MLflow run, such as any trial.")
    ] = None,
    study: Annotated[
        str | None, Option(metavar="ID", help="With --trial: the study's id, which the explorer shows.")
    ] = None,
    trial: Annotated[
        int | None, Option(metavar="N", min=0, help="Export this trial of --study, or of DATASET's --model.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="With --run or --trial: the data file, if it has moved.")
    ] = None,
    allow_stale: Annotated[
        bool,
        Option("--allow-stale", help="Export the model even if the data has changed since it was trained."),
    ] = False,
    format: Annotated[
        str | None,
        Option("--format", metavar="KIND", help="python or sql: write a tree or the linear model as code."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="With --format sql: also select this column. Repeatable."),
    ] = None,
    register: Annotated[
        str | None, Option(metavar="NAME", help="Add the model to MLflow's registry, as NAME's next version.")
    ] = None,
    share_rows: shared.ShareRows = False,
    trust: shared.Trust = None,
    force: shared.Force = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    as_json: shared.Json = False,
) -> None:
    """Save the best model, or any trial's, for use on new rows."""
    from knndt.reporting.progress import Progress
    from knndt.store.outputs import is_stream
    from knndt.workflow.export import chosen_study, model_of_dataset, model_of_run, model_of_trial
    from knndt.workflow.shipping import FOLDER, ExportRequest, ship

    asked = ExportRequest.of(output, format, register, keep or (), force)
    destination = shared.destination_of(workspace, tracking_uri, experiment_prefix, share_rows)
    names_trial = study is not None or trial is not None
    if dataset and model and trial is not None and not (study or run):
        study = chosen_study(destination.workspace, dataset, model, Progress().say).record.id
        chosen = model_of_trial(destination.workspace, study, trial, data)
    elif study and trial is not None and not (dataset or model or run):
        chosen = model_of_trial(destination.workspace, study, trial, data)
    elif run and not (dataset or model or names_trial):
        chosen = model_of_run(destination, run, data, allow_stale)
    elif dataset and not (run or data or names_trial):
        chosen = model_of_dataset(destination.workspace, dataset, model, allow_stale, Progress().say)
    else:
        raise UserError(
            "Give either a dataset (and perhaps --model), or --run ID (and perhaps --data), "
            "or --trial N with --study ID or with a dataset and --model."
        )
    version, record = ship(chosen, asked, destination, trust or ()), chosen.record
    done: dict[str, object] = {"dataset": record.dataset, "model": record.model}
    lines = []
    if version:
        done |= {"registered": version.name, "version": version.number, "uri": version.uri}
        lines.append(f"Registered {record.label} as {version.uri} in {destination.label}.")
    if output and asked.format == FOLDER:
        done |= {"config": output / "config.yaml", "folder": output}
        lines += [
            f"Exported {record.label} to {output / 'config.yaml'} and {output / 'model'}.",
            *["This model may hold training rows: share it as you would the data."] * chosen.shows_rows,
            f"Next: knndt predict {shlex.quote(str(output))} FILE -o predictions.csv",
        ]
    elif output and is_stream(output):
        Progress().say("\n".join(lines))
        return
    elif output:
        done |= {"format": asked.format, "output": output}
        lines.append(f"Wrote {record.label} to {output}.")
    shared.show(as_json, done, *lines)


def predict(
    folder: shared.Export,
    file: Annotated[Path, Argument(metavar="FILE", help="The rows to predict.")],
    output: shared.CsvOutput = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="Predict the positive class from this probability up.")
    ] = None,
    keep: shared.Keep = None,
    sheet: shared.Sheet = None,
    assignments: shared.Reading = None,
    trust: shared.Trust = None,
    force: shared.Force = False,
    as_json: shared.Json = False,
) -> None:
    """Predict each row of a file with an exported model."""
    from knndt.reporting.progress import Progress
    from knndt.workflow.predict import predict_file

    shared.refuse_other_than_csv(output)
    reading = shared.overrides(assignments, sheet=sheet)
    header, rows, notes = predict_file(folder, file, reading, threshold, keep or (), trust or ())
    for note in notes:
        Progress().say(note)
    shared.write_predictions(header, rows, output, "predict", force, [file], as_json)
