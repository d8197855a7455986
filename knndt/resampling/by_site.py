"""Each site, such as a hospital, is held out in turn."""

from functools import cached_property

import numpy as np

from knndt.data.subgroups import subgroups_of
from knndt.errors import UserError, counted
from knndt.resampling.base import TEST, TRAIN, UNUSED, Split, Splitter
from knndt.resampling.stratified import StratifiedSplitter

FEWEST_SITES_INSIDE = 3  # with fewer, a search would choose by one site's model of another


class SiteSplitter(Splitter):
    """A search inside the nesting holds out whole sites too, where there are enough."""

    scheme = "leave-one-site-out validation"
    repeatable = False

    def partitions(
        self, rows: np.ndarray, most_folds: int, repeats: int, stream: int, way_out: str = ""
    ) -> list[list[Split]]:
        alone = [self._holding_out(rows, [site]) for site in np.unique(self._sites[rows])]
        if len(rows) == len(self.groups):
            if len(scorable := list(filter(self._can_score, alone))) < 2:
                raise UserError(
                    f"cv.site needs two sites that can be scored, and '{self.column}' has {len(scorable)}."
                )
            return [scorable]
        if sum(map(self._can_score, alone)) >= FEWEST_SITES_INSIDE:
            made = self.divide(rows, min(most_folds, len(alone)), self._random(stream, 0))
            if len(scorable := list(filter(self._can_score, made))) > 1:
                return [scorable]
        return StratifiedSplitter(self.dataset, self.groups, self.seed).partitions(
            rows, most_folds, 1, stream, way_out
        )

    def divide(self, rows: np.ndarray, folds: int, random: np.random.Generator) -> list[Split]:
        sites = random.permutation(np.unique(self._sites[rows]))
        return [self._holding_out(rows, list(sites[fold::folds])) for fold in range(folds)]

    def manner(self) -> list[str]:
        return [f"made by “{self.column}”, with no scored row's site among its training rows"]

    def notes(self) -> list[str]:
        everyone, sites = np.arange(len(self.groups)), np.unique(self._sites)
        unscored = sum(not self._can_score(self._holding_out(everyone, [site])) for site in sites)
        idle = f" {counted(unscored, 'site')} with one outcome alone can only train." * bool(unscored)
        return [f"Each of the {len(sites)} sites in '{self.column}' is held out in turn.{idle}"]

    @cached_property
    def _sites(self) -> np.ndarray:
        return np.argmax(
            list(subgroups_of(self.dataset.cells, str(self.column), are_codes=True).values()), axis=0
        )

    def _holding_out(self, rows: np.ndarray, sites: list[int]) -> Split:
        """A patient who was also seen at another site trains nothing while being scored."""
        held = np.isin(self._sites[rows], sites)
        roles = np.full(len(self.groups), UNUSED, dtype=np.int8)
        roles[rows[~np.isin(self.groups[rows], self.groups[rows[held]])]] = TRAIN
        roles[rows[held]] = TEST
        return Split(roles)
