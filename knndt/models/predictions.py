"""What a model says about some rows: probabilities, and the class that each row is given."""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, kernel


class Predictions(NamedTuple):
    values: np.ndarray  # (..., rows, classes); one column for regression
    decisions: np.ndarray | None = None  # (..., rows) class codes; None means the most probable class

    def decided(self) -> np.ndarray:
        """Each row's class code or, for regression, its value."""
        if self.decisions is not None:
            return self.decisions
        *shape, classes = self.values.shape
        if classes == 1:
            return self.values[..., 0]
        codes = np.empty(shape, np.int64)
        _fill_most_probable(np.ascontiguousarray(self.values).reshape(-1, classes), codes.ravel())
        return codes

    def at(self, index: int | None) -> "Predictions":
        """One setting's; or, with None, these as the only setting's."""
        return Predictions(self.values[index], None if self.decisions is None else self.decisions[index])


@kernel(**BORROWING)
def _fill_most_probable(values: np.ndarray, codes: np.ndarray) -> None:
    """`argmax`, which is slow over a short last axis."""
    for row in range(len(values)):
        code, top = 0, values[row, 0]
        for label in range(1, values.shape[1]):
            is_higher = values[row, label] > top
            code, top = code + is_higher * (label - code), values[row, label] if is_higher else top
        codes[row] = code
