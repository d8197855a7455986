"""From neighbours to predictions: a mean weighted by similarity, for many K in one walk outwards.

When K ends inside a ring of `rows` tied rows, with `places` left, each of them counts for places / rows.
"""

import numpy as np

from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.knn.neighbours import (
    AMOUNT,
    COLUMN,
    COSINE_AMOUNT,
    COSINE_ROWS,
    DISTANCE,
    ROWS,
    Needs,
    Neighbours,
)
from knndt.models.knn.smoothing import SMOOTHERS, Smoother

VOTES = ("constant", "inverse_distance", "cosine")
CONSTANT, INVERSE_DISTANCE, COSINE = range(len(VOTES))
SIMILARITIES = (*VOTES, *SMOOTHERS)
# Votes this close, relative to their size, are a tie that rounding has hidden: 1/2 + 1/3 + 1/6 against 1.
TIED = 1e-13


def needs_of(similarities: set[str]) -> Needs:
    return Needs(
        not similarities.isdisjoint(VOTES), "cosine" in similarities, not similarities.isdisjoint(SMOOTHERS)
    )


def predict(
    smoother: Smoother, queries: np.ndarray, neighbours: Neighbours, ks: np.ndarray, similarities: np.ndarray
) -> np.ndarray:
    """Predictions of shape (settings, queries, columns)."""
    predictions = np.empty((len(ks), len(queries), smoother.n_columns))
    by_k, votes = ks.argsort(), (np.empty(smoother.n_columns), np.empty(smoother.n_columns))
    for name in set(similarities.tolist()):
        settings = by_k[similarities[by_k] == name]
        if name in VOTES:
            _vote(*neighbours.rings, VOTES.index(name), ks[settings], settings, *votes, predictions)
        else:
            predictions[settings] = SMOOTHERS[name](smoother, queries, neighbours.listed, ks[settings])
    return predictions


@kernel(**BORROWING)
def _vote(
    entries: np.ndarray,
    lengths: np.ndarray,
    similarity: int,
    ks: np.ndarray,
    settings: np.ndarray,
    inside: np.ndarray,
    ring: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """Fill `predictions[settings[s]]` with the vote of the `ks[s]` nearest rows. `ks` ascends.

    `inside` and `ring` are for each column's votes.
    """
    n_columns = predictions.shape[2]
    for i in range(len(lengths)):
        own = entries[i, : lengths[i]]
        start = s = 0
        rows_inside = weight_inside = 0.0
        by_cosine = False
        while s < len(ks) and start < len(own):
            # Most rings are one entry, at which no K ends.
            while 0 < start < len(own) - 1 and similarity != COSINE:
                entry = own[np.uint64(start)]
                if (
                    entry[DISTANCE] == own[np.uint64(start + 1), DISTANCE]
                    or ks[s] <= rows_inside + entry[ROWS]
                ):
                    break
                scale = own[0, DISTANCE] / entry[DISTANCE] if similarity == INVERSE_DISTANCE else 1.0
                inside[np.uint32(entry[COLUMN])] += entry[AMOUNT] * scale
                rows_inside, weight_inside = rows_inside + entry[ROWS], weight_inside + entry[ROWS] * scale
                start += 1
            end, rows, cosines = _ring_from(own, start)
            # Until a ring has a positive cosine, all vote equally. That ring starts the count afresh.
            first_cosine = similarity == COSINE and cosines > 0 and not by_cosine
            if start == 0 or first_cosine:
                by_cosine, weight_inside = first_cosine, 0.0
                for c in range(n_columns):
                    inside[c] = ring[c] = 0.0
            # Relative to the nearest ring, 1/d is finite, and is 0 beyond a ring at distance 0.
            scale = own[0, DISTANCE] / own[start, DISTANCE] if similarity == INVERSE_DISTANCE and start else 1
            weight = cosines if by_cosine else rows * scale
            for e in range(start, end):
                ring[np.uint32(own[e, COLUMN])] = (
                    own[e, COSINE_AMOUNT] if by_cosine else own[e, AMOUNT] * scale
                )
            while s < len(ks) and ks[s] <= rows_inside + rows:
                # Every term is multiplied by `rows`, so that whole counts stay exact.
                places = ks[s] - rows_inside
                top, total = 0.0, weight_inside * rows + weight * places
                for c in range(n_columns):
                    votes = inside[c] * rows + ring[c] * places
                    top = votes if votes > top else top
                tied = top * (1 - TIED) if n_columns > 1 else np.inf
                prediction = predictions[settings[s], i]
                for c in range(n_columns):
                    votes = inside[c] * rows + ring[c] * places
                    prediction[c] = (top if votes > tied else votes) / total
                s += 1
            for e in range(start, end):
                column = np.uint32(own[e, COLUMN])
                inside[column], ring[column] = inside[column] + ring[column], 0.0
            start, rows_inside, weight_inside = end, rows_inside + rows, weight_inside + weight


@inlined
def _ring_from(entries: np.ndarray, start: int) -> tuple[int, float, float]:
    """Where the ring that begins at `start` ends, its number of rows, and the sum of their cosines."""
    end, rows, cosines = start, 0.0, 0.0
    while end == start or (end < len(entries) and entries[end, DISTANCE] == entries[start, DISTANCE]):
        cosines += entries[end, COSINE_ROWS] if entries.shape[1] > COSINE_ROWS else 0.0
        end, rows = end + 1, rows + entries[end, ROWS]
    return end, rows, cosines
