"""The options that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from knndt.errors import UserError

if TYPE_CHECKING:
    from knndt.tracking.destination import Destination

Datasets = Annotated[list[str] | None, Argument(metavar="[DATASET]...", help="Only these datasets.")]
Dataset = Annotated[str, Argument(metavar="DATASET", help="Its name, as `knndt compare` shows it.")]
Export = Annotated[Path, Argument(metavar="DIR", help="A folder that `knndt export` wrote.")]
WorkspaceDir = Annotated[
    Path,
    Option("--workspace", metavar="DIR", help="The folder that keeps the results (mlflow.db and mlruns/)."),
]
TrackingUri = Annotated[
    str | None,
    Option(
        metavar="URI",
        help="An MLflow server or database. Default: MLFLOW_TRACKING_URI, else the workspace's own.",
    ),
]
ExperimentPrefix = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Start the names of the MLflow experiments with this. Default: KNNDT_EXPERIMENT_PREFIX.",
    ),
]
ShareRows = Annotated[
    bool,
    Option(
        "--share-rows",
        help="Let single rows' values, such as a KNN model's, go to an MLflow store outside the workspace.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[
    bool,
    Option("--force", help="Overwrite the output even if it is somebody else's file, or has been edited."),
]
Target = Annotated[str | None, Option(metavar="COL", help="The column to predict.")]
Positive = Annotated[
    str | None, Option(metavar="LABEL", help="Which of two classes is the one to detect, such as 'died'.")
]
Task = Annotated[
    str | None,
    Option(metavar="KIND", help="classification or regression. Default: what the target suggests."),
]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")]
Groups = Annotated[
    str | None,
    Option(metavar="COL", help="Keep rows with the same value here, such as a patient's id, in one fold."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Which sheet of a spreadsheet to read.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Set any config key, as in cv.folds=10. Repeatable."),
]
Reading = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="How to read FILE: data.separator, data.decimal or data.encoding."
    ),
]
Trust = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Let the model run this class or function of yours. Repeatable."),
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COL", help="Copy this column, such as an id, to the output. Repeatable."),
]
CsvOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="OUT.csv", help="The file to write. Default: print the rows."),
]
HERE = Path()


def overrides(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    from knndt.config.sources import parse_assignments

    given = {key: value for key, value in options.items() if value not in (None, [])}
    return parse_assignments(assignments or []) | given


def destination_of(
    workspace: Path, tracking_uri: str | None, prefix: str | None, share_rows: bool = False
) -> "Destination":
    from knndt.store.workspace import Workspace
    from knndt.tracking.destination import Destination

    return Destination.of(Workspace.at(workspace), tracking_uri, share_rows, prefix)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def show(as_json: bool, value: Any, *lines: str) -> None:
    from knndt.reporting.progress import printable

    if as_json:
        print_json(value)
    else:
        print(printable("\n".join(lines)), flush=True)


def refuse_other_than_csv(output: Path | None) -> None:
    if output and output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json"):
        raise UserError(f"Predictions are written as CSV. Name a file such as {output.with_suffix('.csv')}.")


def write_predictions(
    header: list[str],
    rows: list[tuple[object, ...]],
    output: Path | None,
    command: str,
    force: bool,
    inputs: list[Path],
    as_json: bool,
) -> None:
    from knndt.reporting.spreadsheet import csv_text
    from knndt.store.outputs import Output

    if output:
        text = csv_text(header, rows)
        claimed = Output.claim(output, command, force=force, inputs=inputs, is_no_loss=text.encode().__eq__)
        claimed.write(text)
        if not claimed.is_stream:
            show(
                as_json,
                {"rows": len(rows), "output": output},
                f"Wrote {len(rows):,} predictions to {output}.",
            )
    elif as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print(csv_text(header, rows), end="")
