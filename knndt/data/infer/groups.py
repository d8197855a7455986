"""Which rows must stay together in one fold. The target plays no part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from knndt.data.duplicates import bundles, first_rows
from knndt.data.infer import identifiers, twins
from knndt.data.infer.kinds import ParsedColumn
from knndt.data.infer.likeness import Likeness
from knndt.data.infer.partitions import FEWEST_GROUPS, Partition, dense, other_partitions
from knndt.errors import UserError

# Bounds on `Likeness.kinship`: for what could be an id, for any other column, and to be sure of an id.
ALIKE, TWINS, SURE = 0.58, 0.78, 0.87
LARGEST_SHARE = 0.2
FEWEST_NAMED_GROUPS = 5
_WAY_OUT = "Name the column that keeps rows together with --groups, or set data.groups: false"


@dataclass(frozen=True, eq=False)
class Tie:
    """A column that may keep rows together."""

    column: ParsedColumn
    partition: Partition
    kinship: float
    bound: float
    by_rule: bool  # its name or layout is enough, without evidence

    @property
    def is_evident(self) -> bool:
        return self.kinship >= self.bound

    @property
    def is_personal(self) -> bool:
        return self.by_rule and identifiers.names_person(self.column.name)

    @property
    def could_be_id(self) -> bool:
        return self.bound == ALIKE or identifiers.looks_like_codes(self.column)

    @property
    def is_plain_id(self) -> bool:
        """Whether it is no measurement, and so no feature."""
        column, sure = self.column, self.kinship >= SURE
        if identifiers.looks_like_codes(column):
            return self.is_evident and (sure or self.by_rule or bool(self.partition.manner))
        return (
            sure and column.categories is not None and len(column.distinct) > identifiers.MORE_THAN_A_CALENDAR
        )

    @property
    def label(self) -> str:
        manner = self.partition.manner
        return f"'{self.column.name}'" + (f" ({manner})" if manner else "")


@dataclass(eq=False)
class Groups:
    codes: np.ndarray  # every row on its own, until something ties them
    ties: list[Tie] = field(default_factory=list)
    unnamed: str | None = None  # what ties rows together without a column
    questions: list[str] = field(default_factory=list)  # no score is given until they are answered
    cautions: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [tie.column.name for tie in self.ties]

    @property
    def source(self) -> str | None:
        return " and ".join(filter(None, [*self.columns, self.unnamed])) or None

    def note(self, count: int) -> str:
        shared = " or ".join(tie.label for tie in self.ties)
        rows = [f"rows that share {shared}"] * bool(shared) + [self.unnamed or ""] * bool(self.unnamed)
        text = " and ".join(rows)
        return f"{text[0].upper()}{text[1:]} stay in one fold: {count:,} groups (data.groups overrules)."

    def joined(self, codes: np.ndarray) -> np.ndarray:
        return bundles(first_rows(self.codes), dense(codes)) if self.source else dense(codes)

    def add(self, tie: Tie) -> None:
        own = dense(tie.partition.codes)
        self.codes = self.joined(own)
        if self.codes.max() == own.max():  # it holds the earlier ones whole
            self.codes, self.ties = own, []
        self.ties.append(tie)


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
        self.likeness, self.alone = Likeness(features, rows), np.arange(rows)
        # Copies of a row share every value, which says nothing of any one measurement.
        self.copies = first_rows(self.likeness.ranks)

    def given(self, names: Sequence[str]) -> Groups:
        groups, by_name = Groups(self.alone), {column.name: column for column in self.columns}
        for name in names:
            groups.add(self._tie(by_name[name], is_id=True))
        if groups.codes.max() < 1:
            named = " and ".join(f"'{name}'" for name in names)
            raise UserError(f"By {named}, all the rows are one group, so they cannot be split.")
        for tie in self._ties():
            if tie.is_evident and self._still_binds(tie, groups, max(tie.bound, TWINS)):
                groups.cautions.append(
                    f"Rows that share {tie.label} are alike, but the named groups part them, so the "
                    "scores may be too good. Add that column to data.groups."
                )
                break
        return groups

    def found(self) -> Groups:
        groups = Groups(self.alone)
        for tie in self._ties():
            if not groups.ties:
                self._start(tie, groups)
            elif tie.is_personal or self._still_binds(tie, groups, max(tie.bound, TWINS)):
                joined = groups.joined(tie.partition.codes)
                if joined.max() < groups.codes.max() and _can_be_split(joined):
                    groups.add(tie)
                elif tie.could_be_id and self._still_binds(tie, groups, TWINS):
                    groups.questions.append(
                        f"Rows that share {groups.ties[0].label} are alike, and so are those that share "
                        f"{tie.label}, but no folds can keep both together. Which will be new when the model "
                        "is used? Name it with --groups."
                    )
        self._add_twins(groups)
        return groups

    def _start(self, tie: Tie, groups: Groups) -> None:
        count = int(dense(tie.partition.codes).max()) + 1
        if count >= (FEWEST_NAMED_GROUPS if tie.is_personal else FEWEST_GROUPS):
            groups.add(tie)
        elif tie.is_personal:
            groups.questions.append(
                f"{tie.label} has only {count} values. Does each stand for one person? {_WAY_OUT} if not."
            )

    def _add_twins(self, groups: Groups) -> None:
        for find, name in (
            (twins.even_blocks, "blocks of like rows"),
            (twins.near_duplicates, "near duplicates"),
        ):
            if (codes := find(self.likeness, groups.codes)) is None:
                continue
            if _can_be_split(joined := groups.joined(codes)):
                groups.codes, groups.unnamed = joined, name
            elif not groups.source:
                groups.questions.append(
                    f"The table holds {name} that cannot be sorted into groups, so any score would be too "
                    f"good. {_WAY_OUT} if the rows are independent."
                )
            return

    def _ties(self) -> list[Tie]:
        """The evident ones first; then a person's; then ids; then the finest."""
        ties = [self._tie(one, one.name in self.ids) for one in self.columns if len(one.distinct) > 2]
        ties = [tie for tie in ties if tie.is_evident or tie.by_rule]
        return sorted(
            ties,
            key=lambda tie: (not tie.is_evident, not tie.is_personal, tie.bound, -tie.partition.codes.max()),
        )

    def _tie(self, column: ParsedColumn, is_id: bool) -> Tie:
        """The coarsest of the column's partitions that holds."""
        name, plain = column.name, Partition(column.codes)
        counts = column.tally[1]
        coded = is_id or (len(counts) >= FEWEST_GROUPS and identifiers.looks_like_codes(column))
        if coded or column.categories or column.is_whole:
            for partition in sorted(other_partitions(column), key=lambda one: one.codes.max()):
                kinship = self.likeness.kinship(partition.codes, name, dense(plain.codes), is_id)
                by_rule = is_id and partition.is_patterned
                bound = ALIKE if coded and len(counts) >= 0.9 * column.filled else TWINS
                if by_rule or kinship >= bound:
                    return Tie(column, partition, kinship, bound, by_rule)
        repeats = column.filled - len(counts)
        if is_id or (coded and identifiers.is_laid_out_as_ids(column)):
            return Tie(
                column, plain, self.likeness.kinship(plain.codes, name, self.alone, True), ALIKE, repeats > 0
            )
        if (
            len(counts) < FEWEST_GROUPS
            or counts.max() > LARGEST_SHARE * len(self.alone)
            or repeats < len(self.alone) / 4
        ):
            return Tie(column, plain, 0.0, TWINS, False)
        many = len(counts) > identifiers.MORE_THAN_A_CALENDAR
        # A measurement has a few common values and many rare ones.
        level = counts.max() <= 4 * np.median(counts) and (counts == 1).mean() < 0.35
        could_be_id = many and (coded or level or column.categories is not None)
        kinship = self.likeness.kinship(plain.codes, name, self.copies, could_be_id and coded)
        return Tie(column, plain, kinship, ALIKE if could_be_id else TWINS, False)

    def _still_binds(self, tie: Tie, groups: Groups, bound: float) -> bool:
        settled = bundles(self.copies, groups.codes)
        return self.likeness.kinship(tie.partition.codes, tie.column.name, settled) >= bound


def _can_be_split(codes: np.ndarray) -> bool:
    sizes = np.bincount(codes)
    return len(sizes) >= FEWEST_GROUPS and sizes.max() <= 2 * LARGEST_SHARE * len(codes)
