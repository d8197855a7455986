"""`knndt explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from knndt.cli import options as shared


def explain(
    folder: shared.Export,
    file: Annotated[Path, Argument(metavar="FILE", help="The rows to explain.")],
    row: Annotated[
        list[int] | None,
        Option(metavar="N", help="Only this row; the first below the header is 1. Repeatable."),
    ] = None,
    every: Annotated[
        bool, Option("--all", help="Every row. Default: the first 10, or 1,000 as JSON.")
    ] = False,
    sheet: shared.Sheet = None,
    assignments: shared.Reading = None,
    trust: shared.Trust = None,
    as_json: shared.Json = False,
) -> None:
    """Show why an exported model gives each row its prediction."""
    from knndt.reporting.progress import Progress
    from knndt.store.model import open_model
    from knndt.workflow.explain import MOST_PRINTED, MOST_ROWS, explain_rows
    from knndt.workflow.predict import allow_own_code, reading_options

    options = reading_options(shared.overrides(assignments, sheet=sheet))
    allow_own_code(trust or ())
    model = open_model(folder, trust or ())
    most = None if every else MOST_ROWS if as_json else MOST_PRINTED
    found = explain_rows(model.pipeline, model.card.data, file, row or (), most, options, Progress().say)
    if as_json:
        shared.print_json([reasons.model_dump() for reasons in found])
    else:
        print(found.text())
