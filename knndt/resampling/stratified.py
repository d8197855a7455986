"""Random folds with equal class shares, which keep groups whole.

scikit-learn's grouped splitter loops over groups in Python, and one duplicated row makes every row a group.
"""

import numpy as np

from knndt.kernels import kernel
from knndt.resampling.base import TEST, TRAIN, UNUSED, Split, Splitter


class StratifiedSplitter(Splitter):
    def divide(self, rows: np.ndarray, folds: int, random: np.random.Generator) -> list[Split]:
        fold = assign_folds(
            self.dataset.target[rows], len(self.dataset.labels), self.groups[rows], folds, random
        )
        roles = np.full((folds, len(self.groups)), UNUSED, dtype=np.int8)
        roles[:, rows] = np.where(fold == np.arange(folds)[:, None], TEST, TRAIN)
        return [Split(own) for own in roles]

    def manner(self) -> list[str]:
        return manner(self.seed, bool(self.dataset.labels))


def manner(seed: int, has_classes: bool) -> list[str]:
    return [f"drawn with seed {seed}", *["stratified by class"] * has_classes]


def assign_folds(
    target: np.ndarray, n_classes: int, groups: np.ndarray, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each row's fold."""
    group = np.unique(groups, return_inverse=True)[1]
    n_strata, stratum = max(n_classes, 1), target if n_classes else 0
    cells = np.bincount(group * n_strata + stratum, minlength=(group.max() + 1) * n_strata)
    counts = cells.reshape(-1, n_strata)
    sizes, luck = counts.sum(axis=1), random.random(len(counts))
    # Large groups go first, loosely enough that repeats differ. Single rows then even the folds out.
    order = np.lexsort((luck, counts.argmax(axis=1), -(sizes - 1) * (0.25 + luck)))
    fold = np.empty(len(counts), dtype=np.int64)
    fold[order] = _emptiest_folds(counts[order] / np.maximum(counts.sum(axis=0), 1), sizes[order], folds)
    return fold[group]


@kernel()
def _emptiest_folds(shares: np.ndarray, sizes: np.ndarray, folds: int) -> np.ndarray:
    """Give each group in turn to the fold that has least of its classes, then to the smallest."""
    held, rows = np.zeros((folds, shares.shape[1])), np.zeros(folds)
    chosen = np.zeros(len(shares), dtype=np.int64)
    for group in range(len(shares)):
        best, least = 0, np.inf
        for fold in range(folds):
            overlap = 0.0
            for stratum in range(shares.shape[1]):
                overlap += held[fold, stratum] * shares[group, stratum]
            if overlap < least * (1 - 1e-9) or (overlap <= least * (1 + 1e-9) and rows[fold] < rows[best]):
                best, least = fold, overlap
        chosen[group] = best
        rows[best] += sizes[group]
        for stratum in range(shares.shape[1]):
            held[best, stratum] += shares[group, stratum]
    return chosen
