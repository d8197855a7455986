"""A saved model as it may go outside its workspace.

Even a model that needs no rows keeps a few of their values on the side: rare categories, the medians that
fill gaps, and the two values around each of a tree's thresholds. This takes them out.
"""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import skops.io

from knndt.data.reader import ColumnReader
from knndt.errors import UserError
from knndt.models.base import SharedEstimator
from knndt.models.encoding import Encoder
from knndt.models.scalers import FeatureScaler
from knndt.records.data import DataSummary
from knndt.store.folder import FEWEST_ROWS_TO_HIDE_AMONG, read_record
from knndt.store.model import ModelCard, parts_of, read_pipeline
from knndt.store.privacy import summary_without_rows

CARD, PIPELINE = "data/model.json", "data/pipeline.skops"
SCALERS_THAT_KEEP_VALUES = ("minmax", "rank")


def files_without_rows(folder: Path, data: DataSummary) -> dict[str, bytes] | None:
    """What takes the place of the model's own files. None if the model cannot do without rows' values."""
    return _files(folder, (folder / PIPELINE).stat().st_mtime_ns, data.model_dump_json())


@lru_cache(maxsize=16)
def _files(folder: Path, written: int, summary: str) -> dict[str, bytes] | None:
    data = DataSummary.model_validate_json(summary)
    shown = summary_without_rows(data)
    try:
        pipeline = read_pipeline(folder / PIPELINE)
    except UserError:  # it holds the user's own types
        return None
    parts = [part for part in parts_of(pipeline) if isinstance(part, ColumnReader) or _is_fitted(part)]
    if any(_needs_values(part, data, shown) for part in parts):
        return None
    thresholds = np.concatenate([[], *(part.cuts() for part in parts if isinstance(part, SharedEstimator))])
    for part in parts:
        if isinstance(part, ColumnReader):
            part.columns = [
                fields | column.model_dump(include=fields.keys() & {"levels", "codes"})
                for fields, column in zip(part.columns, shown.features, strict=True)
            ]
        elif isinstance(part, Encoder):
            for place, column in enumerate(data.features):
                if column.kind == "numeric":
                    part.fill_[place] = _rounded(float(part.fill_[place]), column.sd or 1, thresholds)
        elif isinstance(part, SharedEstimator):
            part.forget_side_values()
    card = read_record(ModelCard, folder / CARD).model_copy(update={"data": shown})
    return {CARD: card.model_dump_json(indent=1).encode(), PIPELINE: skops.io.dumps(pipeline)}


def _is_fitted(part: object) -> bool:
    """A wrapper also keeps the unfitted estimator that it was given."""
    return any(name.endswith("_") for name in getattr(part, "__dict__", ()))


def _needs_values(part: object, data: DataSummary, shown: DataSummary) -> bool:
    if isinstance(part, FeatureScaler):
        return part.kind in SCALERS_THAT_KEEP_VALUES
    if not isinstance(part, Encoder):
        return False
    if len(part.regressed_) or any(
        data.rows - one.missing < FEWEST_ROWS_TO_HIDE_AMONG for one in data.features
    ):
        return True
    # Without its name a level is read as an unseen one, which must come to the same.
    for source, start in zip(part.categorical_, part.reading_starts_, strict=True):
        levels = zip(data.features[source].levels, shown.features[source].levels, strict=True)
        unseen, *readings = part.readings_[start:]
        if any(
            name != hidden and read != unseen for (name, hidden), read in zip(levels, readings, strict=False)
        ):
            return True
    return False


def _rounded(median: float, deviation: float, thresholds: np.ndarray) -> float:
    """To a hundredth of the column's deviation or finer, and on the same side of every threshold."""
    fewest = 2 - math.floor(math.log10(deviation))
    roundings = (round(median, digits) for digits in range(fewest, fewest + 17))
    return next((own for own in roundings if ((own <= thresholds) == (median <= thresholds)).all()), median)
