"""`knndt evaluate` and `predictions`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knndt.cli import options as shared
from knndt.errors import RunError


def evaluate(
    folder: Annotated[Path, Argument(metavar="DIR", help="An export.")],
    file: Annotated[Path, Argument(metavar="FILE", help="Rows with their outcomes.")],
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Also score each value's rows. Repeatable.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="DIR", help="An older export. Exits with 1 if DIR is clearly worse.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="What --against judges by. Default: what chose the model.")
    ] = None,
    sheet: shared.Sheet = None,
    assignments: shared.Reading = None,
    trust: shared.Trust = None,
    as_json: shared.Json = False,
) -> None:
    """Score an exported model on a labelled file, such as another hospital's."""
    from knndt.reporting.progress import Progress, plain_console
    from knndt.reporting.terminal import show_lines, show_table
    from knndt.workflow.evaluate import Subject, evaluate
    from knndt.workflow.predict import allow_own_code, reading_keys

    allow_own_code(trust or ())
    reading = reading_keys(shared.overrides(assignments, sheet=sheet))
    other = Subject.at(against, trust or ()) if against else None
    result = evaluate(Subject.at(folder, trust or ()), file, by or (), other, metric, reading)
    for note in result.validation.notes:
        Progress().say(note)
    if as_json:
        shared.print_json(result.as_json())
    else:
        console = plain_console()
        for table in result.tables():
            show_table(console, table)
        show_lines(console, result.lines())
    if result.is_worse:
        raise RunError(f"{folder} is clearly worse than {against} on these rows.")


def predictions(
    dataset: Annotated[str, Argument(metavar="DATASET")],
    output: shared.CsvOutput = None,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Only this model. Repeatable.")] = None,
    keep: shared.Keep = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="The data file, if it has moved.")] = None,
    force: shared.Force = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    as_json: shared.Json = False,
) -> None:
    """Write each held-out prediction, with its row's number and ids."""
    from knndt.store.workspace import Workspace
    from knndt.workflow.held_out import stored_predictions

    shared.refuse_other_than_csv(output)
    table = stored_predictions(Workspace.at(workspace), dataset, model or (), data, keep or ())
    rows = list(table.astype(object).where(table.notna(), None).itertuples(index=False, name=None))
    shared.write_predictions(
        list(table.columns), rows, output, "predictions", force, [data] if data else [], as_json
    )
