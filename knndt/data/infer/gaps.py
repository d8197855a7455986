"""Which rows and columns are given up for their missing cells."""

import numpy as np

from knndt.data.infer.kinds import ParsedColumn
from knndt.data.infer.target import Target
from knndt.data.options import DataOptions
from knndt.errors import counted, listing


def too_sparse(feature: ParsedColumn, options: DataOptions) -> str | None:
    """The reason to leave a column out, if it has more gaps than allowed."""
    share, most = feature.gaps / len(feature.values), options.max_missing_in_column
    return f"{share:.0%} missing, over the limit of {most:.0%}" if most is not None and share > most else None


def sparse_rows(features: list[ParsedColumn], options: DataOptions) -> np.ndarray:
    most = 0 if options.missing == "drop" else options.max_missing_in_row
    shares = np.mean([np.isnan(feature.values) for feature in features], axis=0)
    return shares > (1 if most is None else most)


def loss_note(lost: np.ndarray, target: Target | None) -> str:
    note = f"Left out {counted(lost.sum(), 'row')} of {len(lost):,} for missing cells"
    if target is None or target.task == "regression":
        return note + "."
    losses = np.bincount(target.values[lost], minlength=len(target.labels))
    shares = (
        f"{loss} of {count} '{label}'"
        for loss, (label, count) in zip(losses, target.classes.items(), strict=True)
    )
    return f"{note}: {listing(shares, 5)}."
