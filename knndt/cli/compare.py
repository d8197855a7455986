"""`knndt compare`."""

from typing import Annotated, Literal

from typer import Option

from knndt.cli import options as shared


def compare(
    datasets: shared.Datasets = None,
    form: Annotated[Literal["table", "json", "csv", "markdown", "latex"], Option("--format")] = "table",
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    as_json: shared.Json = False,
) -> None:
    """Show the leaderboard across datasets, with verdicts and ranks."""
    from knndt.reporting import leaderboard, terminal
    from knndt.reporting.progress import Progress, plain_console

    destination = shared.destination_of(workspace, tracking_uri)
    studies = destination.workspace.require_leaderboard(datasets or (), Progress().say)
    if as_json or form == "json":
        shared.print_json([leaderboard.entry(study, destination.run_id(study.folder)) for study in studies])
    elif form == "table":
        terminal.show_leaderboard(plain_console(), studies)
    elif form == "csv":
        print(leaderboard.as_csv(studies), end="")
    else:
        write = leaderboard.as_markdown if form == "markdown" else leaderboard.as_latex
        print(write(leaderboard.score_tables(studies), terminal.remarks(studies)), end="")
