"""Models ranked across datasets, with the tests that Demšar (2006) advises."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, count
from math import comb

import numpy as np

from knndt.analysis.comparison import paired_groups
from knndt.analysis.seeds import Assessed, pooled_scores
from knndt.metric_names import loss_sign
from knndt.records import Evaluation
from knndt.records.data import DataSummary

SIGNIFICANCE = 0.05
DIGITS = 12  # scores that agree this far are tied: the rest is the order of a sum


@dataclass(frozen=True)
class PairTest:
    """Wilcoxon's signed-rank test. The pair's own ranks say who is ahead, which the mean ranks may not."""

    ahead: str
    behind: str
    p: float  # after Holm's correction
    untied: int  # the datasets on which the two differ
    decidable: bool  # whether a win on all of those would have been significant


@dataclass(frozen=True)
class Ranking:
    """Models ranked over the datasets on which all of them ran, by one metric under one protocol."""

    metric: str
    evaluation: Evaluation
    datasets: list[list[str]]  # the names that each table ran under
    mean_ranks: dict[str, float]  # best first
    friedman_p: float | None  # for three or more models, given enough datasets
    pairs: list[PairTest]  # empty with too few datasets, or where Friedman's test found nothing
    left_out: list[str]  # the datasets that lack a ranked model, and the models that some dataset lacks

    @property
    def clear_pairs(self) -> list[tuple[str, str]]:
        """The better and the worse model of each significant test."""
        return [(test.ahead, test.behind) for test in self.pairs if test.p < SIGNIFICANCE]

    def cliques(self) -> list[list[str]]:
        """The largest sets of models in which no two clearly differ, in the order of their ranks.

        They need not be neighbours in rank, as each pair has a test of its own.
        """
        sets = {frozenset(self.mean_ranks)}
        for pair in self.clear_pairs:
            sets = {own - {model} if own >= set(pair) else own for own in sets for model in pair}
            sets = {own for own in sets if not any(own < other for other in sets)}
        order = list(self.mean_ranks)
        places = sorted(sorted(map(order.index, own)) for own in sets if len(own) > 1)
        return [[order[place] for place in own] for own in places]


def rankings(studies: Sequence[Assessed], by: str | None = None) -> list[Ranking]:
    """One ranking for each metric and protocol under which the same models ran on several datasets.

    The metric is `by`, or else each dataset's objective.
    """
    scores: dict[tuple[str, Evaluation], dict[str, dict[str, float]]] = {}
    summaries = {}
    for block in paired_groups(studies):
        record = block[0].record
        metric = by or record.protocol.metric
        if len(block) > 1:
            summaries[record.dataset] = record.data
            scores.setdefault((metric, record.protocol.evaluation), {})[record.dataset] = {
                study.record.model: pooled_scores(study)[metric].value for study in block
            }
    ranked = [
        rank(metric, evaluation, own, _by_table({name: summaries[name] for name in own}))
        for (metric, evaluation), own in scores.items()
        if _rankable(own)
    ]
    return sorted(ranked, key=lambda ranking: -len(ranking.datasets))


def _rankable(scores: dict[str, dict[str, float]]) -> list[str]:
    """The models that make the largest complete table, so that one failed study costs a row, not a model."""
    present = [set(own) for own in scores.values()]

    def size(models: list[str]) -> int:
        return max(len(models) - 1, 0) * (sum(own.issuperset(models) for own in present) - 1)

    largest = max((sorted(own) for own in (set.intersection(*present), *present)), key=size)
    return largest if size(largest) else []


def _by_table(summaries: dict[str, DataSummary]) -> list[list[str]]:
    tables: list[list[str]] = []
    for name, summary in summaries.items():
        same = [names for names in tables if any(_same_table(summary, summaries[one]) for one in names)]
        others = [names for names in tables if names not in same]
        tables = [*others, [*(one for names in same for one in names), name]]
    return tables


def _same_table(first: DataSummary, second: DataSummary) -> bool:
    """Judged by statistics that survive shuffled rows, renamed columns, and a few columns more or fewer."""
    if (first.rows, sorted(first.classes.values())) != (second.rows, sorted(second.classes.values())):
        return False
    ours, theirs = _numeric_columns(first), _numeric_columns(second)
    if ours and theirs:
        return 2 * (ours & theirs).total() > min(ours.total(), theirs.total())
    ours, theirs = _categorical_columns(first), _categorical_columns(second)
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


def _numeric_columns(data: DataSummary) -> Counter[str]:
    return Counter(
        f"{column.missing} {column.mean:.5g} {column.sd:.5g} {column.min:.5g} {column.max:.5g}"
        for column in data.features
        if column.kind == "numeric"
    )


def _categorical_columns(data: DataSummary) -> Counter[str]:
    return Counter(
        f"{column.missing} {column.commonest} {sorted(column.levels)}"
        for column in data.features
        if column.kind == "categorical"
    )


def rank(
    metric: str, evaluation: Evaluation, scores: dict[str, dict[str, float]], datasets: list[list[str]]
) -> Ranking:
    """`scores` is by dataset, then model. Each of `datasets` counts once, by its mean."""
    models = _rankable(scores)
    incomplete = [name for name, own in scores.items() if not own.keys() >= set(models)]
    left_out = [*incomplete, *sorted({model for own in scores.values() for model in own} - set(models))]
    datasets = [kept for names in datasets if (kept := [name for name in names if name not in incomplete])]
    losses = loss_sign(metric) * np.array(
        [[np.mean([scores[name][model] for name in names]) for model in models] for names in datasets]
    )
    gaps = losses[:, :, None] - losses[:, None, :]
    if metric in ("rmse", "mae"):
        # These come in each target's own units, and Wilcoxon's test ranks differences across datasets.
        gaps /= np.maximum(losses[:, :, None] + losses[:, None, :], np.finfo(float).tiny)
    gaps = gaps.round(DIGITS)
    ranks = (len(models) + 1 + np.sign(gaps).sum(axis=2)) / 2
    mean_ranks = dict(sorted(zip(models, ranks.mean(axis=0).tolist(), strict=True), key=lambda item: item[1]))
    friedman_p, pairs = None, []
    if evaluation != "cv" and len(datasets) >= fewest_datasets(len(models)):
        friedman_p = _friedman(ranks) if len(models) > 2 else None
        if friedman_p is None or friedman_p < SIGNIFICANCE:
            pairs = _pair_tests(models, gaps)
    return Ranking(metric, evaluation, datasets, mean_ranks, friedman_p, pairs, left_out)


def fewest_datasets(models: int) -> int:
    """With fewer, even a clean sweep is not significant after Holm's correction."""
    return next(datasets for datasets in count() if comb(models, 2) * _sweep_p(datasets) < SIGNIFICANCE)


def _sweep_p(datasets: int) -> float:
    return 2 * 0.5**datasets


def _friedman(ranks: np.ndarray) -> float:
    from scipy import stats  # slow to import, and only large comparisons need it

    return float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0


def _pair_tests(models: list[str], gaps: np.ndarray) -> list[PairTest]:
    from scipy import stats

    pairs = list(combinations(range(len(models)), 2))
    untied = [gaps[gaps[:, a, b] != 0, a, b] for a, b in pairs]
    raw = np.array([stats.wilcoxon(gap).pvalue if len(gap) else 1.0 for gap in untied])
    tests = []
    for place, ((a, b), gap, p) in enumerate(zip(pairs, untied, holm(raw).tolist(), strict=True)):
        ahead, behind = (b, a) if stats.rankdata(abs(gap)) @ np.sign(gap) > 0 else (a, b)
        swept = np.where(np.arange(len(raw)) == place, _sweep_p(len(gap)), raw)
        decidable = min(p, holm(swept)[place]) < SIGNIFICANCE
        tests.append(PairTest(models[ahead], models[behind], p, len(gap), bool(decidable)))
    return tests


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
