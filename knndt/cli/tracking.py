"""`knndt ui`, `report`, `sync` and `delete`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from knndt.cli import options as shared
from knndt.errors import UserError, listing

if TYPE_CHECKING:
    from knndt.tracking.destination import Destination
    from knndt.tracking.outcome import Outcome


def conclude(outcome: "Outcome", destination: "Destination") -> None:
    """Say what did not reach the store."""
    from knndt.reporting.progress import Progress
    from knndt.workflow.run import say_held_back

    say_held_back(outcome, destination, Progress())
    outcome.raise_failure()


def ui(
    port: Annotated[
        int | None, Option(metavar="N", min=1, max=65535, help="Default: 5000, or a free one.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the link in a browser, when run from a terminal.")] = True,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    as_json: shared.Json = False,
) -> None:
    """Browse the runs in MLflow. Only this machine can connect."""
    import threading
    import webbrowser

    from knndt.tracking.ui import serve
    from knndt.workflow.redraw import redraw_outdated

    def announce(link: str) -> None:
        shared.show(as_json, {"url": link}, f"The leaderboard is at {link}")
        sys.stdout.flush()
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    destination = shared.destination_of(workspace, tracking_uri, experiment_prefix)
    if destination.is_own:
        redraw_outdated(destination.workspace)
    serve(destination, port, announce)


def report(
    datasets: shared.Datasets = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    figures: Annotated[Path | None, Option(metavar="DIR", help="Also save each figure here, as SVG.")] = None,
    force: shared.Force = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    share_rows: shared.ShareRows = False,
    as_json: shared.Json = False,
) -> None:
    """Write one self-contained HTML report, and log it to MLflow."""
    from knndt.analysis.comparison import by_dataset
    from knndt.reporting.presentation import figure_copies, present
    from knndt.reporting.progress import Progress
    from knndt.reporting.report import render_report
    from knndt.store.files import has_content
    from knndt.store.migrations import is_format_1_report
    from knndt.store.outputs import MARKUP_COMMENT, Output
    from knndt.store.repair import is_sound
    from knndt.tracking.commands import log_report

    if output.suffix.lower() not in ("", ".html", ".htm"):
        raise UserError(
            f"The report is an HTML file, which a browser can print. Name it {output.with_suffix('.html')}."
        )
    destination = shared.destination_of(workspace, tracking_uri, experiment_prefix, share_rows)
    say = Progress().say
    board = destination.workspace.require_leaderboard(datasets or (), say)
    if not (studies := [study for study in board if is_sound(study, say)]):
        raise UserError("No study is left to report on.")
    claim = partial(Output.claim, command="report", force=force, comment=MARKUP_COMMENT)
    page = claim(output, is_no_loss=is_format_1_report)
    copies = figure_copies(studies, figures) if figures else {}
    pictures = {
        stored: claim(copy, is_no_loss=partial(has_content, stored)) for stored, copy in copies.items()
    }
    for own in by_dataset(studies).values():
        present(own)
    page.write(render_report(studies))
    for stored, picture in pictures.items():
        picture.write(stored.read_text(encoding="utf-8"))
    if not page.is_stream:
        shared.show(as_json, {"output": output}, f"Wrote {output}{f' and {figures}' * bool(figures)}.")
    conclude(log_report(destination, studies), destination)


def sync(
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    share_rows: shared.ShareRows = False,
    as_json: shared.Json = False,
) -> None:
    """Copy to MLflow any of the workspace's results that it lacks."""
    from knndt.reporting.progress import Progress
    from knndt.tracking import commands
    from knndt.workflow.redraw import redraw_outdated

    destination = shared.destination_of(workspace, tracking_uri, experiment_prefix, share_rows)
    if not destination.workspace.every_folder():
        raise destination.workspace.nothing_here()
    redraw_outdated(destination.workspace)
    outcome = commands.sync(destination, Progress())
    conclude(outcome, destination)
    done = {"store": destination.label, "written": outcome.written, "held_back": outcome.held_back}
    shared.show(as_json, done, f"{destination.label} is up to date; {outcome.written:,} runs were written.")


def delete(
    dataset: shared.Dataset,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this model's studies. Repeatable.")
    ] = None,
    unregister: Annotated[
        bool, Option("--unregister", help="Also delete the model versions that were registered from them.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    as_json: shared.Json = False,
) -> None:
    """Remove a dataset's studies and their runs, for good."""
    from knndt.reporting.progress import Progress
    from knndt.workflow.delete import delete_studies, registered_versions, studies_to_delete

    destination = shared.destination_of(workspace, tracking_uri, experiment_prefix)
    folders = studies_to_delete(destination, dataset, model or ())
    studies = "1 study" if len(folders) == 1 else f"{len(folders)} studies"
    which = f" ({', '.join(model)})" if model else ""
    what = f"{studies} of {dataset!r}{which}, with the runs and models in {destination.label}"
    versions = registered_versions(destination, folders, unregister)
    kept = [] if unregister else versions
    what += f", and the registered {listing(versions)}" * bool(versions and unregister)
    if kept:
        Progress().say(
            f"The registry keeps {listing(kept)}, with any training rows that such a model holds. "
            "--unregister deletes those too."
        )
    try:
        if not yes:
            typer.confirm(f"Delete {what}?", abort=True, err=True)
    except typer.Abort:
        raise UserError("Nothing was deleted. Answer y, or pass --yes.") from None
    delete_studies(destination, folders, unregister)
    done = {"dataset": dataset, "deleted": len(folders)} | ({"still_registered": kept} if kept else {})
    shared.show(as_json, done, f"Deleted {what}.")
