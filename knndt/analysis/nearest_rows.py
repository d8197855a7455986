"""The training rows behind a prediction, in the user's units, and as one list even for several models."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knndt.data.cells import as_cell
from knndt.models.evidence import Neighbourhood
from knndt.records.data import Column
from knndt.records.reasons import Neighbour
from knndt.search.anatomy import untransformed
from knndt.search.preparation import transformed
from knndt.search.recipe import Recipe

ROWS_AT_ONCE = 20
SAME_DECIMALS = 6  # in deviations: two members that undo their scalers agree to many more
RARE = "(a rare level)"


class NearestRows(NamedTuple):
    """Heaviest first. Its `points` are rows of the table, with NaN for what the model does not keep."""

    found: Neighbourhood
    columns: Sequence[Column]
    labels: Sequence[Any]

    def listed(self, most: int | None, places: Sequence[int]) -> list[Neighbour]:
        """The first `most` with their values in the columns at `places`, then the rest, summed by outcome."""
        _, points, rows, distances, outcomes, weights, pulls = self.found
        own = [
            Neighbour(
                weight=weights[n],
                outcome=self._outcome(outcomes[n]),
                pull=pulls[n],
                rows=int(rows[n]),
                distance=distances[n] if np.isfinite(distances[n]) else None,
                values={self.columns[at].name: as_cell(self.columns[at], point[at], RARE) for at in places},
            )
            for n, point in enumerate(points[:most].tolist())
        ]
        rest = np.arange(len(own), len(points))
        # A mean of numbers is taken over weights of one sign, since those of two can cancel.
        kinds = outcomes[rest] if self.labels else weights[rest] < 0
        for same in (rest[kinds == kind] for kind in np.unique(kinds)):
            mean = outcomes[same[0]] if self.labels else np.average(outcomes[same], weights=weights[same])
            sums = {"weight": weights[same].sum(), "pull": pulls[same].sum(), "rows": int(rows[same].sum())}
            own.append(Neighbour(**sums, outcome=self._outcome(mean), distance=None, values=None))
        return own

    def _outcome(self, value: float) -> Any:
        return self.labels[int(value)] if self.labels else float(value)


def nearest_rows(
    members: Sequence[Recipe],
    X: np.ndarray,
    explained: np.ndarray,
    columns: Sequence[Column],
    labels: Sequence[Any],
) -> Iterator[NearestRows]:
    """For each row of X. `explained` holds the column of each one's prediction."""
    deviations = np.array([column.sd or 1 for column in columns])
    for first in range(0, len(X), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        for views in zip(
            *(_in_own_units(member, X[part], explained[part]) for member in members), strict=True
        ):
            found = views[0] if len(views) == 1 else _mean(views, deviations)
            order = np.argsort(-np.abs(found.weights), kind="stable")
            yield NearestRows(
                Neighbourhood(found.start, *(field[order] for field in found[1:])), columns, labels
            )


def _in_own_units(member: Recipe, X: np.ndarray, explained: np.ndarray) -> list[Neighbourhood]:
    found = member.estimator_.neighbourhoods(transformed(member.before_, X), explained)
    rows = untransformed(member, np.concatenate([own.points for own in found]), X[:1])
    parts = np.split(rows, np.cumsum([len(own.points) for own in found])[:-1])
    return [own._replace(points=part) for own, part in zip(found, parts, strict=True)]


def _mean(views: Sequence[Neighbourhood], deviations: np.ndarray) -> Neighbourhood:
    """A model keeps no ids, so a row is known again by its outcome and the values that all members keep."""
    points, rows, _, outcomes, weights, pulls = map(
        np.concatenate, zip(*(view[1:] for view in views), strict=True)
    )
    shared = ~np.isnan(points).any(axis=0)
    marks = np.column_stack([(points / deviations)[:, shared].round(SAME_DECIMALS) + 0.0, outcomes, rows])
    seen: Counter[tuple[int, bytes]] = Counter()
    places: dict[object, int] = {}
    same = np.empty(len(marks), np.int64)
    for n, member in enumerate(np.repeat(np.arange(len(views)), [len(view.rows) for view in views]).tolist()):
        mark = marks[n].tobytes()
        seen[member, mark] += 1  # two of one member's points are never the same row
        same[n] = places.setdefault((mark, seen[member, mark]) if shared.any() else n, len(places))
    firsts = np.unique(same, return_index=True)[1]
    return Neighbourhood(
        float(np.mean([view.start for view in views])),
        points[firsts] if shared.all() else pd.DataFrame(points).groupby(same).first().to_numpy(),
        rows[firsts],
        np.full(len(firsts), np.nan),
        outcomes[firsts],
        *(np.bincount(same, amounts) / len(views) for amounts in (weights, pulls)),
    )
