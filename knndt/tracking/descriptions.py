"""The Markdown that MLflow shows on runs and experiments: links, then the verdict.

MLflow folds a description after a few lines, under a fade that swallows clicks, so the links come first.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from knndt.analysis.ranking import Ranking
from knndt.metric_names import METRICS
from knndt.records.checks import Panel
from knndt.records.results import Ablation
from knndt.records.study import StudyRecord, Trial
from knndt.reporting.explorer import EXPLORER
from knndt.reporting.labels import complexity_name
from knndt.reporting.overall import ranking_verdict
from knndt.reporting.retired import retired_notes
from knndt.reporting.verdicts import (
    baseline_warnings,
    cautions,
    pair_verdicts,
    score_caveat,
    study_verdict,
    with_interval,
)
from knndt.store.folder import FinishedStudy
from knndt.tracking import views

LONGEST = 4900  # an older MLflow holds 5,000 characters in an experiment's tag
MARKUP = re.compile(r"""[\x00-\x1f!"#$&*:<>@\[\\\]`{|}~]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.""")
RANK_DIAGRAM = "ranks.svg"


class Picture(NamedTuple):
    run_id: str
    version: str  # in its address, so that a browser shows no older one from its cache


class ExperimentIds(NamedTuple):
    """The ids of the experiments that hold a study's runs."""

    leaderboard: str
    trials: str
    ablations: str


def text(plain: str) -> str:
    """Character references stay text in any dialect of Markdown, which backslashes do not."""
    return MARKUP.sub(lambda match: f"&#{ord(match[0])};", plain)


def _links(links: dict[str, str]) -> str:
    return " · ".join(f"[{text(label)}]({address})" for label, address in links.items())


def _paragraphs(*parts: str) -> str:
    whole = "\n\n".join(filter(None, parts))
    return whole if len(whole) <= LONGEST else re.sub(r"\s*(\[[^)]*|\S*)$", "", whole[:LONGEST]) + " …"


def _cautions(studies: Sequence[FinishedStudy]) -> str:
    return "".join(f"**Caution:** {text(caution)} " for caution in cautions(studies))


def _direction(record: StudyRecord) -> str:
    metric = METRICS[record.protocol.metric]
    return f"{'Lower' if metric.lower_is_better else 'Higher'} {metric.label} is better."


def _leaderboard_link(places: ExperimentIds) -> dict[str, str]:
    return {"Leaderboard": views.link(places.leaderboard, views.LEADERBOARD)}


def _study_links(record: StudyRecord, places: ExperimentIds, run_id: str | None) -> dict[str, str]:
    links = {"Explorer": views.artifact_link(places.leaderboard, run_id, EXPLORER)} if run_id else {}
    links["Trials"] = views.link(places.trials, record.id)
    if views.has_sizes(record):
        links[f"Best at each {complexity_name(record)}"] = views.link(
            places.trials, views.sizes(record.id), charts=True
        )
    return links


def of_study(study: FinishedStudy, places: ExperimentIds, run_id: str | None = None) -> str:
    links = _study_links(study.record, places, run_id)
    if study.result.ablations or study.checks.panels:
        links["Ablations"] = views.link(places.ablations, study.record.id)
    return _paragraphs(
        _links(links | _leaderboard_link(places)),
        f"{_cautions([study])}**{text(study_verdict(study))}** {_direction(study.record)}",
        text(score_caveat(study.record)),
        *map(text, study.record.notes + study.result.notes),
    )


def of_superseded(study: FinishedStudy, places: ExperimentIds) -> str:
    return _paragraphs(
        _links(_leaderboard_link(places)),
        f"**The search went on after these {study.result.trials:,} trials.** This run stays, so that its "
        "model keeps loading.",
        text(study_verdict(study)),
    )


def of_scored_trials(record: StudyRecord, places: ExperimentIds) -> str:
    """Short, as thousands of runs repeat it."""
    links = {"Trials": views.link(places.trials, record.id)}
    return (
        f"{_links(links)} · A trial's scores are for choosing. To use it: `knndt export --run RUN_ID -o DIR`."
    )


def of_failed_trial(trial: Trial) -> str:
    return _paragraphs(f"**This trial failed.** {text(trial.error or '')}")


def of_ablation(ablation: Ablation, record: StudyRecord, places: ExperimentIds, study_run: str) -> str:
    metric = METRICS[record.protocol.metric]
    verdict = (
        f"{'With only the panel' if isinstance(ablation, Panel) else 'Without'} {ablation.feature}, "
        f"the {metric.label} of {record.model} on {record.dataset} changes by "
        f"{with_interval(ablation.change)}; {'lower' if metric.lower_is_better else 'higher'} is better."
    )
    links = {
        "Study": views.run_link(places.leaderboard, study_run),
        "Ablations": views.link(places.ablations, record.id),
    }
    return _paragraphs(_links(links), f"**{text(verdict)}**")


def _dataset_verdict(studies: Sequence[FinishedStudy]) -> str:
    if len(studies) == 1:
        sentences = [study_verdict(studies[0])]
    else:
        sentences = [*baseline_warnings(studies), *pair_verdicts(studies)]
    return _cautions(studies) + text(" ".join([*sentences, *retired_notes(studies)]))


def of_trials(studies: Sequence[FinishedStudy], places: ExperimentIds, run_ids: Sequence[str]) -> str:
    """For one dataset's experiment, where only the first line shows at first."""
    explorers = {
        study.record.model: views.artifact_link(places.leaderboard, run_id, EXPLORER)
        for study, run_id in zip(studies, run_ids, strict=True)
    }
    return _paragraphs(
        f"{_links(_leaderboard_link(places))} · {_direction(studies[0].record)} This page loads "
        f"{views.LOADED_RUNS} trials at a time; explore them all: {_links(explorers)}",
        *(
            f"**{text(own.record.model)}**: {_links(_study_links(own.record, places, None))}"
            for own in studies
        ),
        _dataset_verdict(studies),
    )


def of_ablations(places: ExperimentIds) -> str:
    links = {"Latest ablations": views.link(places.ablations, views.ABLATIONS)} | _leaderboard_link(places)
    return _paragraphs(
        f"{_links(links)} · `harm` is how much worse a study's score gets when its winner is refitted "
        "without one column.",
        "A column clearly matters where `harm_low` is above zero.",
    )


def of_leaderboard(
    board: Sequence[FinishedStudy],
    by_dataset: dict[str, ExperimentIds],
    ranked: Sequence[Ranking],
    diagram: Picture | None,
) -> str:
    if not board:
        return "No search has finished in this workspace yet. Start one with `knndt run`."
    lines = []
    for dataset, group in groupby(board, key=lambda study: study.record.dataset):
        studies, places = list(group), by_dataset[dataset]
        links = {
            f"{study.record.model} trials": views.link(places.trials, study.record.id) for study in studies
        }
        lines.append(f"**{text(dataset)}**: {_dataset_verdict(studies)} {_links(links)}")
    others = {"Curves side by side": views.link(places.leaderboard, views.LEADERBOARD, charts=True)}
    if len(tasks := views.tasks_of(board)) > 1:
        others = {f"Curves: {task}": views.link(places.leaderboard, task, charts=True) for task in tasks}
    others["Ablations"] = views.link(places.ablations, views.ABLATIONS)
    verdicts = [text(ranking_verdict(ranking)) for ranking in ranked]
    if diagram:
        others["Rank diagram"] = views.artifact_link(places.leaderboard, diagram.run_id, RANK_DIAGRAM)
        address = f"get-artifact?path={RANK_DIAGRAM}&run_uuid={diagram.run_id}&v={diagram.version}"
        verdicts.append(f"![Critical-difference diagram]({address})")
    first, *rest = [*verdicts, *lines]  # only one line shows at first
    return _paragraphs(f"{_links(others)} · {first}", *rest)
