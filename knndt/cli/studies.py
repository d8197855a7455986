"""`knndt run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from knndt.cli import options as shared
from knndt.errors import UserError
from knndt.families import FAMILIES

if TYPE_CHECKING:
    from knndt.config.suite import Suite
    from knndt.store.folder import FinishedStudy
    from knndt.store.workspace import Workspace


def run(
    studies: Annotated[
        list[str],
        Argument(
            metavar="STUDY...",
            help="A YAML config or suite, a data file, or a built-in table: breast_cancer, wine, iris, "
            "diabetes, hepatitis or messidor.",
        ),
    ],
    target: shared.Target = None,
    positive: shared.Positive = None,
    task: shared.Task = None,
    drop: shared.Drop = None,
    groups: shared.Groups = None,
    sheet: shared.Sheet = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"Only this model: {', '.join(FAMILIES)}, or the config's. Repeatable."),
    ] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="The score that picks the winner. Default: brier; for numbers, rmse."),
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Also score the final models on this labelled file.")
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="Try only N configurations of each model. Default: all.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The random seed of the folds and the search. Default: 0.")
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Cores to use. Default: all.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")] = None,
    assignments: shared.Assignments = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and stop.")] = False,
    workspace: shared.WorkspaceDir = shared.HERE,
    tracking_uri: shared.TrackingUri = None,
    experiment_prefix: shared.ExperimentPrefix = None,
    share_rows: shared.ShareRows = False,
    as_json: shared.Json = False,
) -> None:
    """Find and score the best models for a table. Run it again to resume."""
    from knndt.config.suite import load_suite
    from knndt.reporting.progress import Progress
    from knndt.workflow.run import run_studies

    reading = shared.overrides(
        assignments, target=target, positive=positive, task=task, drop=drop, groups=groups, sheet=sheet
    )
    overrides = reading | shared.overrides(
        None, test=test, metric=metric, trials=trials, seed=seed, jobs=jobs
    )
    suite = load_suite(studies, overrides, model or ())
    destination = shared.destination_of(workspace, tracking_uri, experiment_prefix, share_rows)
    if dry_run:
        return _show_plans(suite, destination.workspace, as_json)
    ran = run_studies(suite, destination.workspace, destination, Progress(), scheduler, every_model=not model)
    if as_json:
        from knndt.reporting.leaderboard import entry

        shared.print_json([entry(study, destination.run_id(study.folder)) for study in ran.studies])
    elif ran.studies:
        store = ["--tracking-uri", destination.label] if tracking_uri else []
        store += ["--experiment-prefix", experiment_prefix] if experiment_prefix else []
        _show_closing(ran.studies, workspace, store)
    if failure := ran.failure():
        raise failure
    return ran.tracking.raise_failure()


def _show_plans(suite: "Suite", workspace: "Workspace", as_json: bool) -> None:
    from knndt.workflow.launch import plan_dataset

    entries, lines, refused = [], [], dict(suite.refused)
    for config in suite.configs:
        try:
            dataset = plan_dataset(config, workspace.root)
        except UserError as error:
            if suite.is_single:
                raise
            refused[str(config.name)] = error
            continue
        lines += dataset.lines()
        entries += [
            {
                "dataset": plan.record.dataset,
                "model": plan.record.model,
                "task": plan.record.data.task,
                "rows": plan.record.data.rows,
                "features": [column.name for column in plan.record.data.features],
                "sampler": plan.budget.sampler,
                "trials": plan.budget.trials,
                "study": plan.record.id,
                **plan.record.protocol.model_dump(exclude={"splits_hash", "test_share"}),
            }
            for plans in dataset.by_seed
            for plan in plans
        ]
    shared.show(as_json, entries, *lines)
    if refused:
        raise UserError("\n".join(f"{name}: {error}" for name, error in refused.items()))


def _show_closing(studies: "list[FinishedStudy]", workspace: Path, store: list[str]) -> None:
    from knndt.reporting.closing import closing
    from knndt.reporting.progress import plain_console
    from knndt.reporting.terminal import show_blocks

    where = [] if workspace == shared.HERE else ["--workspace", str(workspace)]
    show_blocks(plain_console(), closing(studies, where, store))
