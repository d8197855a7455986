"""`knndt compare`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from knndt.cli import options as shared


def compare(
    datasets: shared.Datasets = None,
    wide: Annotated[
        bool, Option("--wide", help="A row per dataset and a column per model, with the winners in bold.")
    ] = False,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="Compare by this metric. Default: the one that each search used."),
    ] = None,
    diagram: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also draw a critical-difference diagram: .svg, .pdf or .png."),
    ] = None,
    form: Annotated[
        Literal["table", "json", "csv", "markdown", "latex"], Option("--format", help="How to print it.")
    ] = "table",
    force: shared.Force = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    as_json: shared.Json = False,
) -> None:
    """Say which model is best, on each dataset and overall."""
    from knndt.reporting.comparison import Comparison
    from knndt.reporting.leaderboard import entry
    from knndt.reporting.progress import Progress, plain_console
    from knndt.reporting.terminal import show_blocks

    destination, say = shared.destination_of(workspace, tracking_uri, experiment_prefix), Progress().say
    board = Comparison.of(destination.workspace.require_leaderboard(datasets or (), say), metric, wide, say)
    if diagram:
        board.save_diagram(diagram, force)
        say(f"Wrote {diagram}.")
    if as_json or form == "json":
        entries = (entry(study, destination.run_id(study.folder)) for study in board.studies)
        shared.print_json(board.rows() if wide else list(entries))
    elif form == "table":
        show_blocks(plain_console(), [*board.answer(), "", *board.tables(), *board.remarks()])
    else:
        print(board.text(form), end="")
