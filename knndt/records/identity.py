"""A study's id: a hash of exactly what decides its results.

Stored studies resume by this id, so the lists below never change. Whatever else comes to decide a result
goes in `options`, where it counts only when it is in use.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from knndt.records import Params
from knndt.records.study import StudyRecord

PROTOCOL_FIELDS = {
    *("evaluation", "metric", "selection", "seed", "folds", "repeats", "outer_splits", "inner_folds"),
    *("test_share", "groups", "copies", "splits_hash"),
}
DIMENSION_FIELDS = {"choices", "low", "high", "step", "log"}
SALT = 1


def study_id(
    record: StudyRecord, labels: Sequence[Any], fixed: Params, code: Sequence[str], options: Mapping[str, Any]
) -> str:
    """`fixed` holds the settings outside the space, and `code` the fingerprints of the user's own code."""
    data = record.data
    # What a model repeats as the file wrote it, or needs to find its columns in another file.
    spelling = repr((tuple(labels), data.header, [(column.name, column.levels) for column in data.features]))
    protocol = record.protocol.model_dump(include=PROTOCOL_FIELDS)
    deciding: list[Any] = [
        SALT,
        (record.dataset, record.data_hash, spelling, data.positive, protocol),
        (record.model, record.estimator, fixed, record.sampler, record.ablation, record.replay),
        {name: dimension.model_dump(include=DIMENSION_FIELDS) for name, dimension in record.space.items()},
        code,
    ]
    if in_use := {name: value for name, value in options.items() if value}:
        deciding.append(in_use)
    return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:12]
