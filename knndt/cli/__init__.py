"""The command line: a thin shell. Each command imports what it needs when it runs, so `--help` is instant."""

import gc
import io
import os
import sys
from typing import NoReturn

import typer

from knndt import __version__
from knndt.cli import compare, describe, explain, models, studies, tracking, validation
from knndt.errors import RunError, UserError

INTERRUPTED = 130

app = typer.Typer(
    help="Find the best KNN or decision tree for a table, score it honestly, and track it all in MLflow.",
    epilog="Start with: knndt run breast_cancer, or knndt run patients.xlsx --target outcome",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    studies.run,
    describe.describe,
    tracking.ui,
    compare.compare,
    tracking.report,
    models.export,
    models.predict,
    explain.explain,
    validation.evaluate,
    validation.predictions,
    tracking.sync,
    tracking.delete,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"knndt {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main() -> NoReturn:
    # Imports and trials make millions of lasting objects, which the default would scan again and again.
    gc.set_threshold(200_000, 50, 100)
    _prepare_output()
    status: object = 0
    try:
        app(prog_name="knndt")
    except SystemExit as stop:
        status = stop.code
    except (UserError, RunError, OSError, MemoryError) as error:
        from knndt.reporting.progress import Progress

        Progress().say(f"Error: {_explained(error)}", "red")
        is_mistake = isinstance(error, UserError | PermissionError | IsADirectoryError | NotADirectoryError)
        status = 2 if is_mistake else 1
    if status == INTERRUPTED:
        # A kernel cannot be interrupted, and every write survives a kill: do not wait for the workers.
        sys.stderr.flush()
        os._exit(INTERRUPTED)
    gc.freeze()  # spares the exit a last scan
    raise SystemExit(status)


def _prepare_output() -> None:
    """A file or a pipe gets UTF-8, so that data stays whole. A terminal gets an escape for what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Finished work is kept: run again with fewer --jobs."
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        return f"{error.strerror or error}{where}. Nothing stored is damaged: mend that, and try again."
    return str(error)
