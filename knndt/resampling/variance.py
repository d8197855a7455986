"""The spread of a mean over cross-validation folds."""

import numpy as np
from numpy.typing import ArrayLike


def corrected_standard_error(fold_scores: ArrayLike, test_share: float, folds: int | None = None) -> float:
    """Nadeau and Bengio's correction: folds share training rows, so s/√J would be far too small.

    `folds` is how many of the scores count as new evidence; by default, all.
    """
    scores = np.asarray(fold_scores)
    return float(np.sqrt(scores.var(ddof=1) * (1 / (folds or len(scores)) + test_share)))
