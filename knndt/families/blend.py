"""The plain mean of a search's best few trials, each from a different fit.

Variety is what helps, so trials that differ only in free parameters, such as K, count as one.
"""

from collections.abc import Sequence

from knndt.families.base import Family
from knndt.records.study import Candidate
from knndt.selection import Criteria, Selection, finalists

MOST_MEMBERS = 8
MOST_STANDARD_ERRORS = 2  # behind the best, on the same folds


def members(candidates: Sequence[Candidate], criteria: Criteria) -> list[Candidate]:
    leader, *others = finalists(candidates, criteria)[:MOST_MEMBERS]

    def keeps_up(other: Candidate) -> bool:
        gaps = [own - best for own, best in zip(other.fold_scores, leader.fold_scores, strict=True)]
        error = criteria.standard_error(gaps)
        return len(gaps) < 2 or abs(other.value - leader.value) <= MOST_STANDARD_ERRORS * error

    return [leader, *filter(keeps_up, others)]


BLEND = Family(
    "a blend",
    source="knn",
    selection=Selection(
        members,
        f"up to {MOST_MEMBERS} configurations with {{best}}, each the best of a separately fitted model "
        "and none clearly worse than the first,",
    ),
)
