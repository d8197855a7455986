"""`knndt export` and `predict`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knndt.cli import options as shared
from knndt.errors import UserError


def export(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Gets config.yaml and model/.")],
    dataset: Annotated[str | None, Argument(metavar="[DATASET]")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Default: the model with the best score.")
    ] = None,
    run: Annotated[
        str | None, Option(metavar="ID", help="Export this MLflow run, such as any trial.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="With --run: the data file, if it has moved.")
    ] = None,
    allow_stale: Annotated[
        bool,
        Option("--allow-stale", help="Export the model even if the data has changed since it was trained."),
    ] = False,
    force: shared.Force = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    as_json: shared.Json = False,
) -> None:
    """Write the best config and its model, or those of any trial."""
    from knndt.reporting.progress import Progress
    from knndt.workflow.export import export_dataset, export_run

    destination = shared.destination_of(workspace, tracking_uri)
    if run and not (dataset or model):
        record = export_run(destination, run, data, output, force, allow_stale).record
    elif dataset and not (run or data):
        say = Progress().say
        record = export_dataset(destination.workspace, dataset, model, output, force, allow_stale, say).record
    else:
        raise UserError("Give either a dataset (and perhaps --model), or --run ID (and perhaps --data).")
    shared.show(
        as_json,
        {
            "dataset": record.dataset,
            "model": record.model,
            "config": output / "config.yaml",
            "folder": output,
        },
        f"Exported {record.label} to {output / 'config.yaml'} and {output / 'model'}.",
        *(["This model may hold training rows: share it as you would the data."] * record.traits.holds_rows),
        f"Next: knndt predict {shlex.quote(str(output))} FILE -o predictions.csv",
    )


def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="An export.")],
    file: Annotated[Path, Argument(metavar="FILE", help="The rows to score.")],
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
    """Score a file with an exported model: one row out for each row in."""
    from knndt.reporting.progress import Progress
    from knndt.workflow.predict import predict_file

    shared.refuse_other_than_csv(output)
    reading = shared.overrides(assignments, sheet=sheet)
    header, rows, notes = predict_file(folder, file, reading, threshold, keep or (), trust or ())
    for note in notes:
        Progress().say(note)
    shared.write_predictions(header, rows, output, "predict", force, [file], as_json)
