"""A model's signature, as its MLmodel file holds it."""

import json

import numpy as np
from sklearn.pipeline import Pipeline

from knndt.records.data import DataSummary

PARAMS = [
    {"name": "probabilities", "type": "boolean", "default": False, "shape": None},
    {"name": "threshold", "type": "double", "default": None, "shape": None},
]
LABEL_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def signature_of(pipeline: Pipeline, data: DataSummary) -> dict[str, str]:
    # MLflow's server casts a `double` before the model sees it, and would refuse "?", "5%" or "yes".
    inputs = [
        {"type": "string" if column.kind == "categorical" or column.order else "any", "name": column.name}
        for column in data.features
    ]
    kind = np.asarray(pipeline.classes_).dtype.kind if data.classes else "f"
    outputs = [{"type": LABEL_TYPES.get(kind, "string"), "name": "prediction"}]
    return {
        "inputs": json.dumps([own | {"required": True} for own in inputs]),
        "outputs": json.dumps([own | {"required": True} for own in outputs]),
        "params": json.dumps(PARAMS),
    }
