"""From neighbours to predictions: a mean weighted by similarity, for many K in one walk outwards."""

import numpy as np
from numba import njit

from knndt.models.neighbours import AMOUNT, COLUMN, COSINE_AMOUNT, COSINE_ROWS, DISTANCE, ROWS, Neighbours

SIMILARITIES = ("constant", "inverse_distance", "cosine")
CONSTANT, INVERSE_DISTANCE, COSINE = range(3)
# Votes this close, relative to their size, are a tie that rounding has hidden: 1/2 + 1/3 + 1/6 against 1.
TIED = 1e-13


def vote(neighbours: Neighbours, ks: np.ndarray, similarities: np.ndarray, n_columns: int) -> np.ndarray:
    """Predictions of shape (settings, queries, columns)."""
    predictions = np.empty((len(ks), len(neighbours.lengths), n_columns))
    by_k = np.argsort(ks)
    for similarity, name in enumerate(SIMILARITIES):
        chosen = by_k[similarities[by_k] == name]
        if len(chosen):
            _vote(*neighbours, similarity, ks[chosen], chosen, predictions)
    return predictions


@njit(cache=True, nogil=True, error_model="numpy")
def _vote(entries, lengths, similarity, ks, settings, predictions):
    n_columns = predictions.shape[2]
    inside, ring = np.empty(n_columns), np.empty(n_columns)
    for i in range(len(lengths)):
        for c in range(n_columns):
            inside[c] = ring[c] = 0.0
        rows_inside = weight_inside = 0.0
        by_cosine = False
        start = s = 0
        while s < len(ks) and start < lengths[i]:
            distance = entries[i, start, DISTANCE]
            end, rows, cosine = start, 0.0, 0.0
            while end < lengths[i] and (end == start or entries[i, end, DISTANCE] == distance):
                rows += entries[i, end, ROWS]
                cosine += entries[i, end, COSINE_ROWS]
                end += 1
            if similarity == COSINE and cosine > 0 and not by_cosine:
                by_cosine, weight_inside = True, 0.0
                for c in range(n_columns):
                    inside[c] = 0.0
            scale = entries[i, 0, DISTANCE] / distance if similarity == INVERSE_DISTANCE and start else 1.0
            weight = cosine if by_cosine else rows * scale
            for e in range(start, end):
                ring[np.uint64(entries[i, e, COLUMN])] = (
                    entries[i, e, COSINE_AMOUNT] if by_cosine else entries[i, e, AMOUNT] * scale
                )
            while s < len(ks) and ks[s] <= rows_inside + rows:
                places, setting = ks[s] - rows_inside, np.uint64(settings[s])
                total = weight_inside * rows + weight * places
                top = 0.0
                for c in range(n_columns):
                    top = max(top, inside[c] * rows + ring[c] * places)
                for c in range(n_columns):
                    votes = inside[c] * rows + ring[c] * places
                    predictions[setting, i, c] = (top if votes >= top * (1 - TIED) else votes) / total
                s += 1
            for c in range(n_columns):
                inside[c] += ring[c]
                ring[c] = 0.0
            rows_inside += rows
            weight_inside += weight
            start = end
