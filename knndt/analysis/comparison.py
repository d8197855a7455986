"""Models against each other: paired on one dataset, and ranked across several."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol, TypeVar

import numpy as np

from knndt.analysis.intervals import estimate
from knndt.errors import UserError, listing
from knndt.metric_names import loss_sign
from knndt.records import Evaluation
from knndt.records.results import Estimate, Result
from knndt.records.study import StudyRecord

FEWEST_DATASETS_FOR_A_TEST = 6
SIGNIFICANCE = 0.05


class Scored(Protocol):
    @property
    def record(self) -> StudyRecord: ...

    @property
    def result(self) -> Result: ...


S = TypeVar("S", bound=Scored)


def are_paired(first: Scored, second: Scored) -> bool:
    """Whether two studies chose by the same rule, and were scored on the same rows."""
    shared = {"splits_hash", "metric", "evaluation"}
    a, b = (study.record.protocol.model_dump(include=shared) for study in (first, second))
    asked_a, asked_b = ((study.record.data_hash, study.record.data.positive) for study in (first, second))
    return a == b and asked_a == asked_b


def by_dataset(studies: Sequence[S]) -> dict[str, list[S]]:
    datasets: dict[str, list[S]] = {}
    for study in studies:
        datasets.setdefault(study.record.dataset, []).append(study)
    return datasets


def paired_groups(studies: Sequence[S]) -> list[list[S]]:
    """The sets of studies that can share a figure or a table, each in the order of the models' names."""
    groups: list[list[S]] = []
    for study in sorted(studies, key=lambda study: (study.record.dataset, study.record.model)):
        for group in groups:
            if group[0].record.dataset == study.record.dataset and are_paired(group[0], study):
                group.append(study)
                break
        else:
            groups.append([study])
    return groups


def leader(studies: Sequence[S]) -> S:
    """The one of a dataset's studies with the best headline score."""
    if not all(are_paired(studies[0], study) for study in studies):
        models = listing(study.record.model for study in studies)
        raise UserError(f"These models were evaluated in different ways: {models}. Name one with --model.")
    metric = studies[0].record.protocol.metric
    return min(studies, key=lambda study: loss_sign(metric) * study.result.headline[metric].value)


def difference(first: Scored, second: Scored, metric: str) -> Estimate:
    """The first's headline score minus the second's, for studies that are paired."""
    a, b = first.result, second.result
    samples = np.subtract(a.samples[metric], b.samples[metric])
    return estimate(a.headline[metric].value - b.headline[metric].value, samples, first.record.protocol)


@dataclass(frozen=True)
class Ranking:
    """Models ranked over the datasets on which all of them ran, by one metric under one protocol."""

    metric: str
    evaluation: Evaluation
    datasets: list[str]
    mean_ranks: dict[str, float]  # best first
    friedman_p: float | None  # for three or more models, given enough datasets
    # Wilcoxon's p with Holm's correction. Empty with too few datasets, or where Friedman found nothing.
    pair_p: dict[tuple[str, str], float]


def rankings(studies: Sequence[Scored]) -> list[Ranking]:
    """One ranking for each metric and protocol under which the same models ran on several datasets."""
    tables: dict[tuple[str, Evaluation], dict[str, dict[str, float]]] = {}
    for block in paired_groups(studies):
        record = block[0].record
        metric = record.protocol.metric
        scores = {study.record.model: study.result.headline[metric].value for study in block}
        if len(scores) > 1:
            tables.setdefault((metric, record.protocol.evaluation), {})[record.dataset] = scores
    ranked = [rank(metric, evaluation, table) for (metric, evaluation), table in tables.items()]
    ranked.sort(key=lambda ranking: -len(ranking.datasets))
    return [ranking for ranking in ranked if len(ranking.datasets) > 1 and len(ranking.mean_ranks) > 1]


def rank(metric: str, evaluation: Evaluation, table: dict[str, dict[str, float]]) -> Ranking:
    """Rank the models that every dataset of `table` (dataset to model to score) has."""
    models = sorted(set.intersection(*(set(scores) for scores in table.values())))
    losses = loss_sign(metric) * np.array([[scores[model] for model in models] for scores in table.values()])
    mine, others = losses[:, :, None], losses[:, None, :]
    ranks = 0.5 + (others < mine).sum(axis=2) + (others == mine).sum(axis=2) / 2
    mean_ranks = dict(sorted(zip(models, ranks.mean(axis=0).tolist(), strict=True), key=lambda item: item[1]))
    if metric in ("rmse", "mae"):
        # These come in each target's own units, and Wilcoxon's test ranks differences across datasets.
        losses = losses / np.maximum(losses.mean(axis=1, keepdims=True), np.finfo(float).tiny)
    enough = len(table) >= FEWEST_DATASETS_FOR_A_TEST and len(models) > 1
    friedman_p, pair_p = _tests(models, losses) if enough else (None, {})
    return Ranking(metric, evaluation, list(table), mean_ranks, friedman_p, pair_p)


def _tests(models: list[str], losses: np.ndarray) -> tuple[float | None, dict[tuple[str, str], float]]:
    from scipy import stats  # slow to import, and only large comparisons need it

    friedman_p = None
    if len(models) > 2:
        friedman_p = float(stats.friedmanchisquare(*losses.T).pvalue) if np.ptp(losses, axis=1).any() else 1.0
        if friedman_p >= SIGNIFICANCE:
            return friedman_p, {}
    gaps = {
        (models[a], models[b]): losses[:, a] - losses[:, b] for a, b in combinations(range(len(models)), 2)
    }
    raw = [stats.wilcoxon(gap).pvalue if gap.any() else 1.0 for gap in gaps.values()]
    return friedman_p, dict(zip(gaps, holm(np.array(raw)).tolist(), strict=True))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
