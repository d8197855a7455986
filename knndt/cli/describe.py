"""`knndt describe`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from knndt.cli import options as shared


def describe(
    file: Annotated[
        str, Argument(metavar="FILE", help="A data file, a YAML config, or a built-in dataset's name.")
    ],
    target: shared.Target = None,
    positive: shared.Positive = None,
    task: shared.Task = None,
    drop: shared.Drop = None,
    groups: shared.Groups = None,
    sheet: shared.Sheet = None,
    assignments: shared.Assignments = None,
    workspace: Annotated[Path, Option(hidden=True)] = shared.HERE,
    as_json: shared.Json = False,
) -> None:
    """Show how a table is read, and its statistics."""
    from knndt.config.sources import load_config
    from knndt.data.loading import load_dataset

    reading: dict[str, Any] = {
        "target": target,
        "positive": positive,
        "task": task,
        "drop": drop,
        "groups": groups,
    }
    config = load_config(file, shared.overrides(assignments, **reading, sheet=sheet))
    summary = load_dataset(config.data, target_required=False).summary
    if as_json:
        shared.print_json(summary.model_dump(mode="json"))
    else:
        from knndt.reporting.progress import plain_console
        from knndt.reporting.terminal import show_description

        show_description(plain_console(), summary)
