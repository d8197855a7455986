"""Models against each other on one dataset."""

from collections.abc import Sequence

from knndt.analysis.intervals import Performance
from knndt.analysis.seeds import Assessed, S, every_seed, pool, pooled_scores
from knndt.errors import UserError, listing
from knndt.metric_names import loss_sign
from knndt.records.results import Estimate


def are_paired(first: Assessed, second: Assessed) -> bool:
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
    for study in sorted(studies, key=lambda study: study.record.order):
        for group in groups:
            if group[0].record.dataset == study.record.dataset and are_paired(group[0], study):
                group.append(study)
                break
        else:
            groups.append([study])
    return groups


def leader(studies: Sequence[S], metric: str | None = None) -> S:
    """The one of a dataset's studies that stands for it. A reference model leads only if alone."""
    return best_scoring([study for study in studies if not study.record.traits.reference] or studies, metric)


def best_scoring(studies: Sequence[S], metric: str | None = None) -> S:
    """By `metric`, or else by their objective."""
    if not all(are_paired(studies[0], study) for study in studies):
        models = listing(study.record.model for study in studies)
        raise UserError(f"These models were evaluated in different ways: {models}. Name one with --model.")
    by = metric or studies[0].record.protocol.metric
    return min(studies, key=lambda study: loss_sign(by) * pooled_scores(study)[by].value)


def in_subtraction_order(first: S, second: S) -> list[S]:
    """A difference is the model that tables list first minus the other, and a reference always comes second.

    Who won plays no part, so a sign means the same on every dataset.
    """
    return sorted([first, second], key=lambda study: (study.record.traits.reference, study.record.order))


def difference(first: Assessed, second: Assessed, metric: str) -> Estimate:
    """The first's headline score minus the second's, for paired studies, over the seeds that both have."""
    return pool(
        [
            _performance(theirs).change(_performance(ours), metric)
            for ours in every_seed(first)
            for theirs in every_seed(second)
            if ours.record.protocol.seed == theirs.record.protocol.seed and are_paired(ours, theirs)
        ]
        # Paired studies need share no seed: splits by time or site do not depend on it.
        or [_performance(second).change(_performance(first), metric)]
    )


def _performance(study: Assessed) -> Performance:
    scores = {name: own.value for name, own in study.result.headline.items()}
    return Performance.of(study.record, scores, study.held_out())
