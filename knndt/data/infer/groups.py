"""Which rows must stay together in one fold. The target plays no part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from knndt.data.duplicates import first_rows, joint_groups
from knndt.data.infer import identifiers
from knndt.data.infer.kinds import ParsedColumn
from knndt.data.infer.near_duplicates import find_near_duplicates
from knndt.data.infer.partitions import BY_STEM, FEWEST_GROUPS, Partition, dense, other_partitions
from knndt.data.infer.similarity import Similarity
from knndt.errors import UserError

# Bounds on `Similarity.cohesion`: for what could be an id, for another column, and for a measurement.
ALIKE, CLOSE, VERY_CLOSE = 0.58, 0.78, 0.85
LARGEST_SHARE = 0.2
FEWEST_NAMED_GROUPS = 5
NEAR_DUPLICATES = "near duplicates"
_WAY_OUT = "Name the column that keeps rows together with --groups, or set data.groups: false"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may keep rows together."""

    column: ParsedColumn
    partition: Partition
    cohesion: float
    bound: float
    by_rule: bool  # its name or layout is enough, without evidence

    @property
    def is_evident(self) -> bool:
        return self.cohesion >= self.bound

    @property
    def is_personal(self) -> bool:
        return self.by_rule and identifiers.names_person(self.column.name)

    @property
    def could_be_id(self) -> bool:
        return self.bound == ALIKE or identifiers.looks_like_codes(self.column)

    @property
    def is_plain_id(self) -> bool:
        """Whether it is no measurement, and so no feature."""
        column = self.column
        if column.categories and len(column.distinct) > identifiers.MORE_THAN_A_CALENDAR:
            return True  # no held-out row could have a category that was trained on
        if self.partition.manner:
            return self.by_rule or identifiers.looks_like_codes(column)
        return identifiers.looks_like_codes(column) and self.cohesion >= (
            ALIKE if self.by_rule else VERY_CLOSE
        )

    @property
    def label(self) -> str:
        manner = self.partition.manner
        return f"'{self.column.name}'" + (f" ({manner})" if manner else "")


@dataclass(eq=False)
class Groups:
    codes: np.ndarray  # every row on its own, until something ties them
    chosen: list[Candidate] = field(default_factory=list)
    has_near_duplicates: bool = False
    questions: list[str] = field(default_factory=list)  # no score is given until they are answered
    cautions: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [candidate.column.name for candidate in self.chosen]

    @property
    def source(self) -> str | None:
        return " and ".join(self.columns + [NEAR_DUPLICATES] * self.has_near_duplicates) or None

    def note(self, count: int) -> str:
        shared = " or ".join(candidate.label for candidate in self.chosen)
        rows = [f"rows that share {shared}"] * bool(shared) + [NEAR_DUPLICATES] * self.has_near_duplicates
        text = " and ".join(rows)
        return f"{text[0].upper()}{text[1:]} stay in one fold: {count:,} groups (data.groups overrules)."

    def joined(self, codes: np.ndarray) -> np.ndarray:
        return joint_groups(first_rows(self.codes), dense(codes)) if self.source else dense(codes)

    def add(self, candidate: Candidate) -> None:
        own = dense(candidate.partition.codes)
        self.codes = self.joined(own)
        if self.codes.max() == own.max():  # it holds the earlier ones whole
            self.codes, self.chosen = own, []
        self.chosen.append(candidate)


class GroupFinder:
    def __init__(
        self,
        columns: Sequence[ParsedColumn],
        features: Sequence[ParsedColumn],
        ids: Collection[str],
        rows: int,
    ) -> None:
        """`ids` names those of the `columns` that are identifiers by their own name or values."""
        self.columns, self.ids = columns, ids
        self.similarity, self.alone = Similarity(features, rows), np.arange(rows)
        # Duplicates share every value, which says nothing of any one measurement.
        self.duplicates = first_rows(self.similarity.ranks)

    def given(self, names: Sequence[str]) -> Groups:
        groups, by_name = Groups(self.alone), {column.name: column for column in self.columns}
        for name in names:
            groups.add(self._candidate(by_name[name], is_id=True))
        if groups.codes.max() < 1:
            named = " and ".join(f"'{name}'" for name in names)
            raise UserError(f"By {named}, all the rows are one group, so they cannot be split.")
        for candidate in self._candidates():
            if candidate.is_evident and self._still_alike(candidate, groups, max(candidate.bound, CLOSE)):
                groups.cautions.append(
                    f"Rows that share {candidate.label} are alike, but are in different groups, so the "
                    "scores may be too good. Add that column to data.groups."
                )
                break
        return groups

    def found(self) -> Groups:
        groups = Groups(self.alone)
        for candidate in self._candidates():
            if not groups.chosen:
                self._start(candidate, groups)
            elif candidate.is_personal or self._still_alike(candidate, groups, max(candidate.bound, CLOSE)):
                joined = groups.joined(candidate.partition.codes)
                if joined.max() < groups.codes.max() and _can_be_split(joined):
                    groups.add(candidate)
                elif candidate.could_be_id and self._still_alike(candidate, groups, CLOSE):
                    groups.questions.append(
                        f"Rows that share {groups.chosen[0].label} are alike, and so are those that "
                        f"share {candidate.label}, but no folds can keep both together. Which will be new "
                        "when the model is used? Name it with --groups."
                    )
        self._add_near_duplicates(groups)
        return groups

    def _start(self, candidate: Candidate, groups: Groups) -> None:
        count = int(dense(candidate.partition.codes).max()) + 1
        if count >= (FEWEST_NAMED_GROUPS if candidate.is_personal else FEWEST_GROUPS):
            groups.add(candidate)
        elif candidate.is_personal:
            groups.questions.append(
                f"{candidate.label} has only {count} values. Does each stand for one person? "
                f"{_WAY_OUT} if not."
            )

    def _add_near_duplicates(self, groups: Groups) -> None:
        if (codes := find_near_duplicates(self.similarity, groups.codes)) is None:
            return
        if _can_be_split(joined := groups.joined(codes)):
            groups.codes, groups.has_near_duplicates = joined, True
        elif not groups.source:
            groups.questions.append(
                "The table holds near duplicates that cannot be sorted into groups, so any score would be "
                f"too good. {_WAY_OUT} if the rows are independent."
            )

    def _candidates(self) -> list[Candidate]:
        """The evident ones first; then a person's; then ids; then the finest."""
        candidates = [
            self._candidate(one, one.name in self.ids) for one in self.columns if len(one.distinct) > 2
        ]
        candidates = [candidate for candidate in candidates if candidate.is_evident or candidate.by_rule]
        return sorted(
            candidates,
            key=lambda candidate: (
                not candidate.is_evident,
                not candidate.is_personal,
                candidate.bound,
                -candidate.partition.codes.max(),
            ),
        )

    def _candidate(self, column: ParsedColumn, is_id: bool) -> Candidate:
        """The coarsest of the column's partitions that holds."""
        name, counts, plain = column.name, column.tally[1], Partition(column.codes)
        coded = is_id or (len(counts) >= FEWEST_GROUPS and identifiers.looks_like_codes(column))
        for partition in sorted(other_partitions(column), key=lambda one: one.codes.max()):
            is_stem = partition.manner == BY_STEM
            # Numbers have a stem only if they plainly count within it.
            by_rule = partition.is_patterned and (is_id or (is_stem and not column.categories))
            if by_rule or coded or column.categories or column.is_whole:
                cohesion = self.similarity.cohesion(partition.codes, name, dense(plain.codes))
                bound = ALIKE if (coded or is_stem) and len(counts) >= 0.9 * column.filled else CLOSE
                if by_rule or cohesion >= bound:
                    return Candidate(column, partition, cohesion, bound, by_rule)
        repeats = column.filled - len(counts)
        if is_id or identifiers.is_laid_out_as_ids(column):
            return Candidate(
                column, plain, self.similarity.cohesion(plain.codes, name, self.alone), ALIKE, repeats > 0
            )
        rows = len(self.alone)
        if len(counts) < FEWEST_GROUPS or counts.max() > LARGEST_SHARE * rows or repeats < rows / 4:
            return Candidate(column, plain, 0.0, CLOSE, False)
        if coded or column.categories or identifiers.has_level_counts(column):
            bound = ALIKE if len(counts) > identifiers.MORE_THAN_A_CALENDAR else CLOSE
        else:
            bound = CLOSE if column.is_whole else VERY_CLOSE
        return Candidate(
            column, plain, self.similarity.cohesion(plain.codes, name, self.duplicates), bound, False
        )

    def _still_alike(self, candidate: Candidate, groups: Groups, bound: float) -> bool:
        settled = joint_groups(self.duplicates, groups.codes)
        return self.similarity.cohesion(candidate.partition.codes, candidate.column.name, settled) >= bound


def _can_be_split(codes: np.ndarray) -> bool:
    sizes = np.bincount(codes)
    return len(sizes) >= FEWEST_GROUPS and sizes.max() <= 2 * LARGEST_SHARE * len(codes)
