"""The rows that random choices are made from, in an order that rounding does not change.

The canonical order hashes every bit, and the last bits of a scaled value depend on the processor. Drawing
from that order would give the same seed another forest on another machine.
"""

from functools import lru_cache

import numpy as np

from knndt.models.base import TrainingRows
from knndt.models.distinct import in_canonical_order

SAMPLE_ROWS = 4_000


def bounded_sample(rows: TrainingRows) -> TrainingRows:
    """At most about SAMPLE_ROWS of the rows, shuffled. Costly things are learnt from these."""
    ordered, n_rows = rows.derived(in_canonical_order), len(rows.y)
    chosen = along_a_line(ordered.X)
    if n_rows > SAMPLE_ROWS:
        places = np.arange(SAMPLE_ROWS) * n_rows // SAMPLE_ROWS
        if rows.n_classes:  # each keeps its share, and a rare one at least a row
            labels = ordered.y[chosen]
            firsts = np.unique(labels, return_index=True)[1]
            places = np.union1d(labels.argsort(kind="stable")[places], firsts)
        chosen = chosen[places]
    chosen = chosen[_shuffle(len(chosen))]
    return TrainingRows(ordered.X.take(chosen, axis=0), ordered.y[chosen], rows.n_classes)


def along_a_line(X: np.ndarray) -> np.ndarray:
    """The order of the rows along one arbitrary, fixed direction. Equal rows keep their order."""
    return (X * _direction(X.shape[1])).sum(axis=1).argsort(kind="stable")


@lru_cache(maxsize=16)
def _direction(n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).random(n_columns) / n_columns


@lru_cache(maxsize=16)
def _shuffle(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n_rows)
