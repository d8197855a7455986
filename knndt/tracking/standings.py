"""Keeps the leaderboard view true: which runs it shows, in what order, and its verdicts."""

from collections.abc import Collection, Sequence

from knndt.analysis.ranking import Ranking, rankings
from knndt.analysis.seeds import every_seed, pooled_scores
from knndt.metric_names import loss_sign
from knndt.reporting.leaderboard import with_spread
from knndt.reporting.rank_diagram import rank_diagram
from knndt.store.folder import FinishedStudy
from knndt.store.privacy import without_rows
from knndt.tracking import descriptions, runs, views
from knndt.tracking.destination import Destination, digest
from knndt.tracking.experiments import LEADERBOARD, Experiments, trials_of
from knndt.tracking.store import (
    COLOUR,
    CURRENT,
    KEY,
    NOTE,
    ORDER,
    OVER_SEEDS,
    SHOWN,
    SUPERSEDED,
    VERSION,
    Store,
)


def _best_first(study: FinishedStudy) -> tuple[bool, str, str, float]:
    protocol = study.record.protocol
    loss = loss_sign(protocol.metric) * pooled_scores(study)[protocol.metric].value
    return not study.folder.is_current, protocol.evaluation, protocol.metric, loss


def update_standings(store: Store, destination: Destination, datasets: Collection[str]) -> None:
    """Call it after the studies of `datasets` have changed."""
    experiments = Experiments(store)
    # Studies that were never sent to this store must not appear in its descriptions either.
    board = [
        study if destination.takes_rows else without_rows(study)
        for study in destination.workspace.leaderboard()
        if destination.run_id(study.folder) and trials_of(study.record.dataset) in experiments.known
    ]
    for dataset in datasets:
        latest = [study for study in board if study.record.dataset == dataset]
        _mark_runs(store, experiments, destination, dataset, latest)
        if latest and _is_outdated(experiments, trials_of(dataset), latest):
            note = descriptions.of_trials(latest, experiments.places(dataset), _run_ids(destination, latest))
            experiments.tag(trials_of(dataset), {NOTE: note, VERSION: _version(experiments, latest)})
    _describe_leaderboard(store, experiments, board)


def _run_ids(destination: Destination, studies: Sequence[FinishedStudy]) -> list[str]:
    return [str(destination.run_id(study.folder)) for study in studies]


def _describe_leaderboard(store: Store, experiments: Experiments, board: Sequence[FinishedStudy]) -> None:
    if not _is_outdated(experiments, LEADERBOARD, board):
        return
    places = {study.record.dataset: experiments.places(study.record.dataset) for study in board}
    ranked = rankings(board)
    diagram = _log_diagram(store, experiments.ready(LEADERBOARD).id, board, ranked) if ranked else None
    note = descriptions.of_leaderboard(board, places, ranked, diagram)
    view = views.of_leaderboard(board)
    experiments.tag(LEADERBOARD, {**view, NOTE: note, VERSION: _version(experiments, board)})


def _log_diagram(
    store: Store, experiment_id: str, board: Sequence[FinishedStudy], ranked: Sequence[Ranking]
) -> descriptions.Picture:
    run = runs.of_rank_diagram(board, rank_diagram(ranked).decode())
    reports = {stored.tags[KEY]: stored for stored in store.find(experiment_id, runs.REPORTS)}
    [run_id] = store.write(experiment_id, [(run, reports.get(run.tags[KEY]))])
    return descriptions.Picture(run_id, run.tags[VERSION])


def _version(experiments: Experiments, studies: Sequence[FinishedStudy]) -> str:
    """Verdicts load SciPy, so they are worked out only when what they are about has changed."""
    shown = [
        (
            study.record.id,
            study.result.trials,
            pooled_scores(study),
            study.checks.asked,
            study.folder.is_current,
            experiments.places(study.record.dataset),
        )
        for study in studies
    ]
    return digest(repr((views.EDITION, shown)))


def _is_outdated(experiments: Experiments, role: str, studies: Sequence[FinishedStudy]) -> bool:
    return experiments.ready(role).tags.get(VERSION) != _version(experiments, studies)


def _each_seed(studies: Sequence[FinishedStudy]) -> list[FinishedStudy]:
    return [own for study in studies for own in every_seed(study)]


def _mark_runs(
    store: Store,
    experiments: Experiments,
    destination: Destination,
    dataset: str,
    latest: Sequence[FinishedStudy],
) -> None:
    ranks = {study.record.id: n for n, study in enumerate(_each_seed(sorted(latest, key=_best_first)))}
    places = experiments.places(dataset)
    colours = {
        study.record.id: views.colour(int(places.trials), n) for n, study in enumerate(_each_seed(latest))
    }
    pooled = {
        one.record.id: with_spread(study, study.record.protocol.metric)
        for study in latest
        for one in every_seed(study)
        if study.other_seeds
    }
    for folder in filter(destination.run_id, destination.workspace.folders_of(dataset)):
        rank = ranks.get(folder.record.id)
        shown = {SHOWN: "no" if rank is None else "yes", CURRENT: "yes" if folder.is_current else "no"}
        order = {} if rank is None else {ORDER: f"{dataset} {rank:03}", COLOUR: colours[folder.record.id]}
        for experiment_id, tags in ((places.leaderboard, shown | order), (places.ablations, shown)):
            found = store.find(experiment_id, folder.record.id)
            found = [run for run in found if run.tags.get("kind") != SUPERSEDED["kind"]]
            mean = pooled.get(folder.record.id, "-")
            if experiment_id == places.leaderboard and (
                mean != "-" or any(OVER_SEEDS in run.tags for run in found)
            ):
                tags[OVER_SEEDS] = mean
            if stale := [run for run in found if run.active and not tags.items() <= run.tags.items()]:
                store.tag_runs(stale, tags)
