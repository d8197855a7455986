"""The tracking side of `sync`, `delete`, `export --run` and `report`."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from knndt.errors import UserError
from knndt.reporting.progress import Progress
from knndt.store.folder import FinishedStudy, StudyFolder
from knndt.store.privacy import without_rows
from knndt.tracking import registry, runs, views
from knndt.tracking.connect import opened
from knndt.tracking.destination import Destination
from knndt.tracking.experiments import ABLATIONS, LEADERBOARD, Experiments, logged_tag, trials_of
from knndt.tracking.logging_bar import logging_bar
from knndt.tracking.outcome import Outcome
from knndt.tracking.projector import Projector
from knndt.tracking.standings import update_standings
from knndt.tracking.store import KEY, NOTE, OUR_NAMES, SUPERSEDED, VERSION


def sync(destination: Destination, progress: Progress | None = None) -> Outcome:
    """Make the store hold every study of the workspace, whole and once."""
    folders, progress = destination.workspace.every_folder(), progress or Progress(quiet=True)
    finished: list[FinishedStudy] = []
    for folder in folders:
        with suppress(UserError):  # logging names the damage
            finished += filter(None, [folder.finished()])
    with logging_bar(progress, finished) as show:

        def watch(outcome: Outcome) -> None:
            show(outcome)
            if outcome.error:
                progress.say_once(outcome.error, "yellow")

        with closing(Projector(destination, thorough=True, watch=watch)) as projector:
            projector.publish(folders)
            return projector.outcome


def log_report(destination: Destination, studies: Sequence[FinishedStudy]) -> Outcome:
    from knndt.reporting.report import render_report  # loads matplotlib

    studies = studies if destination.takes_rows else list(map(without_rows, studies))
    html = render_report(studies, rows=destination.takes_rows)
    with closing(Projector(destination)) as projector:
        projector.publish_report(runs.of_report(studies, html))
        held_back = [] if destination.takes_rows else ["the report's figures that show single rows"]
        return replace(projector.outcome, held_back=held_back)


def registered_from(destination: Destination, folders: Sequence[StudyFolder]) -> registry.Registered:
    """In every store that `delete_runs` reaches."""
    found = registry.Registered([], [])
    for place in _places(destination):
        with opened(place) as store:
            for every, own in zip(found, registry.registered(store, folders), strict=True):
                every += own
    return found


def delete_runs(destination: Destination, folders: Sequence[StudyFolder], unregister: bool = False) -> None:
    """Remove the studies' runs, their artifacts, the reports that show them, and perhaps their versions."""
    for place in _places(destination):
        _delete_runs(place, folders, unregister)


def show_what_is_left(destination: Destination, dataset: str) -> None:
    """Call it once some of a dataset's studies are gone, and the others' figures are drawn again."""
    for place in _places(destination):
        if logged := list(filter(place.run_id, place.workspace.folders_of(dataset))):
            if place.is_own:  # another store gets files only from a command that knows --share-rows
                with closing(Projector(place)) as projector:
                    projector.publish(logged)
            with opened(place) as store, place.lock():
                update_standings(store, place, [dataset])


def _places(destination: Destination) -> list[Destination]:
    """The workspace's own store may hold copies of the models, which nothing could delete afterwards."""
    places = [] if destination.is_own or destination.is_missing else [destination]
    own = Destination.own(destination.workspace)
    if not own.is_missing:
        with opened(own) as store:
            prefixes = {name.partition(OUR_NAMES)[0] for name in store.every_experiment()}
        places += [replace(own, prefix=prefix) for prefix in sorted(prefixes)]
    return places


def _delete_runs(destination: Destination, folders: Sequence[StudyFolder], unregister: bool) -> None:
    ids = {folder.name.id for folder in folders}
    with opened(destination) as store, destination.lock():
        experiments = Experiments(store)
        if store.files_failure:
            raise store.files_failure
        registry.release(store, folders, unregister)
        for folder in folders:
            record = folder.name
            gone = dict.fromkeys([logged_tag(record.id), *views.tags_of(record.id), VERSION])
            for role in experiments.known.keys() & {trials_of(record.dataset), ABLATIONS, LEADERBOARD}:
                experiments.tag(role, gone if role == ABLATIONS else gone | {NOTE: None})
                store.remove(store.find(experiments.ready(role).id, record.id))
            destination.forget_run_id(folder)
        if LEADERBOARD in experiments.known:
            reports = store.find(experiments.ready(LEADERBOARD).id, runs.REPORTS)
            store.remove([run for run in reports if runs.may_show(run, ids)])
            update_standings(store, destination, ())
        store.reclaim_space()


def locate_run(destination: Destination, run_id: str) -> tuple[StudyFolder, str, int]:
    """The study behind a run; then "trial" and its number, or "study" and the number of its trials."""
    tags: dict[str, str] = {}
    if re.fullmatch(r"[0-9a-f]{13,32}", run_id) and not destination.is_missing:
        with opened(destination) as store:
            tags = store.run_tags(run_id)
    if not tags:
        raise UserError(
            f"{destination.label} has no run '{run_id}'. Copy the Run ID from a run's page, "
            "and name its store with --tracking-uri."
        )
    if tags.get("kind") not in ("study", "trial", SUPERSEDED["kind"]) or not {"study", KEY} <= tags.keys():
        raise UserError(f"Run {run_id} is neither a trial nor a study of knndt. Choose one that is.")
    for folder in destination.workspace.every_folder():
        if folder.name.id == tags["study"]:
            kind, _, number = tags[KEY].partition("/")
            return folder, kind, int(number)
    raise UserError(
        f"Run {run_id} belongs to a study that is not in {destination.workspace.root}. "
        "Name the --workspace that ran it."
    )
