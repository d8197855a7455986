"""The plain mean of a search's best few trials, each from a different fit.

Variety is what helps, so trials that differ only in free parameters, such as K, count as one.
"""

from collections.abc import Sequence

import numpy as np

from knndt.families.base import Family
from knndt.records.study import Candidate
from knndt.selection import Criteria, Selection, finalists

MOST_MEMBERS = 6
MOST_STANDARD_ERRORS = 2  # behind the best, on the same folds


def members(candidates: Sequence[Candidate], criteria: Criteria) -> list[Candidate]:
    leader, *others = finalists(candidates, criteria)[:MOST_MEMBERS]

    def keeps_up(other: Candidate) -> bool:
        gaps = np.subtract(other.fold_scores, leader.fold_scores)
        if len(gaps) < 2:
            return True
        # Repeats score the same rows again, so only one repeat's folds count as evidence.
        error = gaps.std(ddof=1) / np.sqrt(min(len(gaps), criteria.protocol.folds))
        return bool(abs(gaps.mean()) <= MOST_STANDARD_ERRORS * error)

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
