"""`knndt describe`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from knndt.cli import options as shared
from knndt.errors import UserError

if TYPE_CHECKING:
    from knndt.data.dataset import Dataset
    from knndt.store.outputs import Output


def describe(
    file: Annotated[
        str, Argument(metavar="FILE", help="A data file, a YAML config, or a built-in dataset's name.")
    ],
    by: Annotated[
        str | None,
        Option(metavar="COL", help="Compare the groups in this column, as a paper's first table does."),
    ] = None,
    target: shared.Target = None,
    positive: shared.Positive = None,
    task: shared.Task = None,
    drop: shared.Drop = None,
    groups: shared.Groups = None,
    sheet: shared.Sheet = None,
    assignments: shared.Assignments = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="STUDY.yaml",
            help="Write how it was read as a config, to correct and run.",
        ),
    ] = None,
    force: shared.Force = False,
    workspace: Annotated[Path, Option(hidden=True)] = shared.HERE,
    as_json: shared.Json = False,
) -> None:
    """Show how a table is read, and its statistics."""
    from knndt.config.sources import load_config
    from knndt.workflow.datasets import dataset_of

    asked = shared.overrides(
        assignments, target=target, positive=positive, task=task, drop=drop, groups=groups, sheet=sheet
    )
    config = load_config(file, asked)
    study = _claim(output, force, Path(file)) if output else None
    dataset = dataset_of(config, target_required=False)
    summary = dataset.summary
    if study:
        from knndt.config.written_out import written_out
        from knndt.reporting.progress import Progress

        study.write(written_out(config, summary, study.path.resolve().parent))
        first = "" if summary.target else "set data.target, "
        Progress().say(f"Wrote {output}. Correct it, {first}then: knndt run {shlex.quote(str(output))}")
    if by is not None:
        _show_characteristics(dataset, by, as_json)
    elif as_json:
        shared.print_json(summary.model_dump(mode="json"))
    else:
        from knndt.reporting.progress import plain_console
        from knndt.reporting.terminal import show_description

        show_description(plain_console(), summary)


def _show_characteristics(dataset: "Dataset", by: str, as_json: bool) -> None:
    from knndt.analysis.characteristics import characteristics
    from knndt.reporting.characteristics import CharacteristicsTable
    from knndt.reporting.progress import Progress

    found = characteristics(dataset, by)
    Progress().say("\n".join(dataset.summary.lines()))
    shared.show(as_json, found.model_dump(), repr(CharacteristicsTable(found)))


def _claim(path: Path, force: bool, source: Path) -> "Output":
    from knndt.store.outputs import YAML_COMMENT, Output

    output = Output.claim(path, "describe", force=force, comment=YAML_COMMENT, inputs=[source])
    if path.suffix.lower() not in (".yaml", ".yml") and not output.is_stream:
        raise UserError(f"A config is known by its ending. Name a file such as {path.with_suffix('.yaml')}.")
    return output
