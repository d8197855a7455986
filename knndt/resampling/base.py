"""What every kind of split has in common."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from knndt.data.dataset import Dataset
from knndt.errors import UserError

FEWEST_GROUPS_TO_RESAMPLE = 3
UNUSED, TRAIN, TEST = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Split:
    roles: np.ndarray  # int8 per row: UNUSED, TRAIN or TEST

    @property
    def train(self) -> np.ndarray:
        return np.flatnonzero(self.roles == TRAIN)

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.roles == TEST)


class Probe(NamedTuple):
    """One more split, of a kind that was not asked for, on which the winner might do worse."""

    split: Split
    words: str  # such as "on the latest 80 rows, when trained on the earlier ones"
    advice: str


@dataclass(frozen=True, eq=False)
class Splitter:
    """A subclass says how rows are divided. Nesting and holding out are built from that, alike for all."""

    dataset: Dataset
    groups: np.ndarray  # rows with the same code are never on both sides
    seed: int
    column: str | None = None  # what the config gave for this kind of split

    scheme: ClassVar[str] = "cross-validation"  # follows "5-fold"
    repeatable: ClassVar[bool] = True

    def divide(self, rows: np.ndarray, folds: int, random: np.random.Generator) -> list[Split]:
        raise NotImplementedError

    def fifths(self, rows: np.ndarray, random: np.random.Generator) -> list[Split]:
        """The splits from which a single 80/20 one may be taken."""
        return self.divide(rows, 5, random)

    def manner(self) -> list[str]:
        """Phrases that follow "Splits were"."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        return []

    def probe(self) -> Probe | None:
        return None

    def partitions(
        self, rows: np.ndarray, most_folds: int, repeats: int, stream: int, way_out: str = ""
    ) -> list[list[Split]]:
        """Distinct divisions of `rows`, into as many folds as can all be scored."""
        for folds in range(min(most_folds, len(rows)), 1, -1):
            made = [self.divide(rows, folds, self._random(stream, repeat)) for repeat in range(repeats)]
            if all(self._can_score(split) for partition in made for split in partition):
                distinct = {frozenset(split.roles.tobytes() for split in each): each for each in made}
                return list(distinct.values())
        raise self._too_few(way_out)

    def fifth(self, rows: np.ndarray, stream: int) -> Split:
        """An 80/20 split, or the nearest that groups allow."""
        scorable = list(filter(self._can_score, self.fifths(rows, self._random(stream, 0))))
        usable = [
            split for split in scorable if len(set(self.groups[split.test])) >= FEWEST_GROUPS_TO_RESAMPLE
        ]
        if scorable and not usable:
            raise UserError(
                f"A held-out fifth would have fewer than {FEWEST_GROUPS_TO_RESAMPLE} independent rows or "
                "groups, too few to score. Use evaluation: nested."
            )
        if not usable:
            raise self._too_few()
        return min(usable, key=lambda split: abs(len(split.test) - len(rows) // 5))

    def _random(self, stream: int, repeat: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, repeat])

    def _can_score(self, split: Split) -> bool:
        sides = (self.dataset.target[split.train], self.dataset.target[split.test])
        return all(len(side) > 1 and (not self.dataset.labels or np.ptp(side) > 0) for side in sides)

    def _too_few(self, way_out: str = "") -> UserError:
        summary = self.dataset.summary
        has = f"The table has {summary.rows} rows"
        if summary.classes:
            rarest = min(summary.classes, key=summary.classes.__getitem__)
            has = f"Class '{rarest}' has {summary.classes[rarest]} of the {summary.rows} rows"
        if (n_groups := self.groups.max() + 1) < summary.rows:
            has += f", which form {n_groups} groups that must stay together"
        need = "two classes" if summary.classes else "two rows"
        how = "".join(f" {note}" for note in self.notes())
        return UserError(f"{has}: too few for every fold to hold {need}.{how} Add data{way_out}.")
