"""What a model says about some rows: probabilities, and the class that each row is given."""

from typing import NamedTuple

import numpy as np

from knndt.kernels import kernel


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
        return _most_probable(np.ascontiguousarray(self.values).reshape(-1, classes)).reshape(shape)

    def at(self, index: int | None) -> "Predictions":
        """One setting's; or, with None, these as the only setting's."""
        return Predictions(self.values[index], None if self.decisions is None else self.decisions[index])


@kernel()
def _most_probable(values: np.ndarray) -> np.ndarray:
    """`argmax`, which is slow over a short last axis."""
    codes = np.zeros(len(values), np.int64)
    for row in range(len(values)):
        code = 0
        for label in range(1, values.shape[1]):
            if values[row, label] > values[row, code]:
                code = label
        codes[row] = code
    return codes
