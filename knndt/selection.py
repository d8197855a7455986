"""From scored trials to those that make the final model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from knndt.errors import UserError
from knndt.metric_names import loss_sign
from knndt.records import Params
from knndt.records.study import Candidate, Protocol

SCORE_NOISE = 1e-12
MOST_FINALISTS = 16


class Criteria(NamedTuple):
    """What a selection may know besides the scores."""

    protocol: Protocol
    simplicity: Callable[[Params], Any]  # a sort key: the simplest model first
    position: Callable[[Params], Any]  # a sort key: the order of the grid
    fit: Callable[[Params], str]  # equal for configurations that one fit serves

    def losses(self, candidates: Sequence[Candidate]) -> np.ndarray:
        """NaN for a failed trial."""
        losses = loss_sign(self.protocol.metric) * np.array([one.value for one in candidates])
        if np.isnan(losses).all():
            raise all_failed(candidates)
        return losses


@dataclass(frozen=True)
class Selection:
    """The logged search and the search inside each outer split choose by the same one."""

    choose: Callable[[Sequence[Candidate], Criteria], list[Candidate]]  # several are averaged
    words: str  # follows "We selected"; {best} becomes "the lowest Brier score"


def best(candidates: Sequence[Candidate], criteria: Criteria) -> list[Candidate]:
    """The simplest of those that are as good as the best."""
    losses = criteria.losses(candidates)
    least = np.nanmin(losses)
    tied = [
        candidates[place] for place in np.flatnonzero(losses <= least + SCORE_NOISE * abs(least)).tolist()
    ]
    return [min(tied, key=lambda one: (criteria.simplicity(one.params), criteria.position(one.params)))]


def one_standard_error(candidates: Sequence[Candidate], criteria: Criteria) -> list[Candidate]:
    [leader] = best(candidates, criteria)
    if len(leader.fold_scores) < 2:
        return [leader]
    losses = criteria.losses(candidates)
    folds = min(len(leader.fold_scores), criteria.protocol.folds)
    # Nadeau and Bengio's correction: folds share training rows, so s/√J would be far too small.
    variance = np.var(leader.fold_scores, ddof=1) * (1 / len(leader.fold_scores) + 1 / (folds - 1))
    reach = criteria.losses([leader])[0] + np.sqrt(variance)

    def key(place: int) -> tuple[Any, ...]:
        params = candidates[place].params
        return criteria.simplicity(params), losses[place], criteria.position(params)

    return [candidates[min(np.flatnonzero(losses <= reach).tolist(), key=key)]]


SELECTIONS = {
    "best": Selection(best, "the configuration with {best}"),
    "one_standard_error": Selection(
        one_standard_error, "the simplest configuration within one corrected standard error of {best}"
    ),
}


def finalists(candidates: Sequence[Candidate], criteria: Criteria) -> list[Candidate]:
    """The best configuration of each distinct fit, best first. A search keeps these for later selections."""
    by_fit: dict[str, list[Candidate]] = {}
    for one in candidates:
        if one.error is None:
            by_fit.setdefault(criteria.fit(one.params), []).append(one)
    if not by_fit:
        raise all_failed(candidates)
    sign = loss_sign(criteria.protocol.metric)
    leaders = [best(own, criteria)[0] for own in by_fit.values()]
    return sorted(leaders, key=lambda one: (sign * one.value, criteria.position(one.params)))[:MOST_FINALISTS]


def all_failed(candidates: Sequence[Candidate]) -> UserError:
    first = candidates[0]
    return UserError(
        f"All {len(candidates)} trials tried have failed. The first, {first.params}: {first.error}"
    )
