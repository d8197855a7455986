"""`knndt evaluate` and `predictions`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knndt.cli import options as shared
from knndt.errors import RunError


def evaluate(
    folder: shared.Export,
    file: Annotated[Path, Argument(metavar="FILE", help="Rows with their outcomes.")],
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Also score each subgroup in this column. Repeatable.")
    ] = None,
    against: Annotated[
        Path | None,
        Option(metavar="DIR", help="Compare with this older export. Exit with 1 if that is clearly better."),
    ] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="The score for --against. Default: the one that the search used."),
    ] = None,
    sheet: shared.Sheet = None,
    assignments: shared.Reading = None,
    trust: shared.Trust = None,
    as_json: shared.Json = False,
) -> None:
    """Score an exported model on rows with known outcomes.

    They may be another hospital's, or next month's.
    """
    from knndt.reporting.progress import Progress, plain_console
    from knndt.reporting.terminal import show_lines, show_table
    from knndt.workflow.evaluate import TrainedModel, evaluate
    from knndt.workflow.predict import allow_own_code, reading_options

    allow_own_code(trust or ())
    reading = reading_options(shared.overrides(assignments, sheet=sheet))
    other = TrainedModel.at(against, trust or ()) if against else None
    result = evaluate(TrainedModel.at(folder, trust or ()), file, by or (), other, metric, reading)
    for note in result.validation.notes:
        Progress().say(note)
    if as_json:
        shared.print_json(result.as_json())
    else:
        console = plain_console()
        show_lines(console, [*result.lines(), ""])
        for table in result.tables():
            show_table(console, table)
    if result.is_worse:
        raise RunError(f"{folder} is clearly worse than {against} on these rows.")


def predictions(
    dataset: shared.Dataset,
    output: shared.CsvOutput = None,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Only this model. Repeatable.")] = None,
    keep: shared.Keep = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="The data file, if it has moved.")] = None,
    force: shared.Force = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    as_json: shared.Json = False,
) -> None:
    """Write a study's held-out predictions, row by row."""
    from knndt.store.workspace import Workspace
    from knndt.workflow.held_out import stored_predictions

    shared.refuse_other_than_csv(output)
    table = stored_predictions(Workspace.at(workspace), dataset, model or (), data, keep or ())
    rows = list(table.astype(object).where(table.notna(), None).itertuples(index=False, name=None))
    shared.write_predictions(
        list(table.columns), rows, output, "predictions", force, [data] if data else [], as_json
    )
