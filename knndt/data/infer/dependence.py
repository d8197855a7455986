"""Signs in the target that rows belong together, though no groups hold them. They ask, and never group."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knndt.data.duplicates import first_duplicates, first_rows, joint_groups
from knndt.data.infer.cautions import sorted_rows
from knndt.data.infer.identifiers import MORE_THAN_A_CALENDAR, is_measure
from knndt.data.infer.kinds import ParsedColumn
from knndt.data.infer.near_duplicates import nearest
from knndt.data.infer.similarity import Similarity
from knndt.data.infer.target import Target

_FEWEST_ROWS = 20
_NEIGHBOURS = 30
_LARGE_LEAD = 0.55
_PAIRS_SEEN = 10_000_000
_IF_INDEPENDENT = "If the rows are independent, set data.groups: false."


class Sign(NamedTuple):
    text: str
    stops: bool  # no score is given until it is answered; otherwise it is a caution


def signs_of_dependence(
    suspects: Sequence[ParsedColumn],
    matrix: np.ndarray,
    similarity: Similarity,
    target: Target,
    groups: np.ndarray | None,
) -> Iterator[Sign]:
    together = joint_groups(first_duplicates(matrix), groups)
    codes = [column for column in suspects if _may_identify_people(column, target, together)]
    # Beside a few huge values all the others seem equal, so the ranks must show it too.
    if codes := [column for column in codes if _may_identify_people(column, target.ranked(), together)]:
        for column in codes[:3]:
            yield Sign(
                f"Rows that share '{column.name}' share their target. Is it a patient's code? If so, the "
                "scores are too good until --groups names it. If not, list it in data.keep.",
                stops=groups is None,
            )
    elif _is_oversampled(matrix, target, together):
        yield Sign(
            "Nearly every row of a class is there several times. Was the table oversampled? Duplicates make "
            f"any score too good, so give the original rows. {_IF_INDEPENDENT}",
            stops=True,
        )
    elif lead := _lead_of_closest_match(similarity, target, joint_groups(first_rows(matrix), groups)):
        yield Sign(
            "A row's closest match shares its target, but other close rows do not. Are there several rows "
            "for each patient? Then the scores are too good until --groups names the patient's column. "
            + _IF_INDEPENDENT,
            # A fine pattern can give a small lead, and a spiral in two columns a large one.
            stops=lead > _LARGE_LEAD and matrix.shape[1] > 2 and groups is None,
        )


def _may_identify_people(column: ParsedColumn, target: Target, together: np.ndarray) -> bool:
    """Whether rows in different `together` that share one of many codes share their target, in no order."""
    if len(column.distinct) <= MORE_THAN_A_CALENDAR or (column.categories and is_measure(column)):
        return False
    if column.categories is None and (column.tally[1] == 1).mean() > 0.35:
        return False  # a measurement has many rare values
    codes = column.codes
    rows = sorted_rows(codes)
    rows = rows[codes[rows] >= 0]
    differences = target.differences(rows[:-1], rows[1:])
    same_code = codes[rows[:-1]] == codes[rows[1:]]
    parted = same_code & (together[rows[:-1]] != together[rows[1:]])
    chance = target.difference_by_chance
    enough = parted.sum() >= max(_FEWEST_ROWS, len(codes) / 4) and (
        not target.labels or chance * parted.sum() >= 8
    )
    return bool(
        enough
        and differences[parted].mean() < 0.15 * chance
        and differences[~same_code].mean() > 0.5 * chance
    )


def _lead_of_closest_match(similarity: Similarity, target: Target, together: np.ndarray) -> float:
    """How much of the target a row's nearest neighbour tells, if those a little further off tell nothing.

    It is 0 unless it is beyond doubt. A real pattern fades slowly, so a small lead must be gone sooner.
    """
    rows = np.unique(together, return_index=True)[1]
    if len(rows) < 2 * _NEIGHBOURS * max(2, len(target.labels)):  # a small class would look the same
        return 0.0
    sample = np.random.default_rng(0).permutation(len(rows))[: np.clip(_PAIRS_SEEN // len(rows), 100, 600)]
    neighbours = rows[nearest(similarity.points(rows, only_fine=False), sample, _NEIGHBOURS)[0]]
    told = 1 - target.differences(rows[sample, None], neighbours) / target.difference_by_chance
    lead = float(told[:, 0].mean())
    # Two rows are often each other's closest match, so only half the sample counts.
    error = (told[:, 0] - told[:, 5:].mean(axis=1)).std() / np.sqrt(len(sample) / 2)
    gone = told[:, 5:15].mean() < 0.22 * lead or (lead > _LARGE_LEAD and told[:, 15:].mean() < 0.08)
    return lead if gone and lead > max(0.3, 4 * error) else 0.0


def _is_oversampled(matrix: np.ndarray, target: Target, together: np.ndarray) -> bool:
    """Whether some class has hardly a row that stands alone, though its columns would give it many."""
    patterns = first_rows(matrix if target.labels else np.column_stack([matrix, target.values]))
    parted = together != together[patterns]
    classes = target.values if target.labels else np.zeros(len(matrix), int)
    for code in np.unique(classes[parted]):
        rows = classes == code
        counts = np.unique(patterns[rows], return_counts=True)[1]
        if len(counts) < 12 or (counts == 1).mean() > 0.15 or parted[rows].mean() < 0.25:
            continue
        shuffled = np.random.default_rng(0).permuted(matrix[rows], axis=0)
        by_chance = np.unique(first_rows(shuffled), return_counts=True)[1]
        if (by_chance == 1).sum() >= 10 + 4 * (counts == 1).sum() and (by_chance == 1).mean() > 0.4:
            return True
    return False
