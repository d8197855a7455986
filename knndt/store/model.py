"""A model's folder, in MLflow's pyfunc layout and without pickle."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
import yaml
from pydantic import Field
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from knndt.data.reader import NewRows
from knndt.errors import UserError, listing
from knndt.models.base import SharedEstimator
from knndt.models.extensions import is_reference
from knndt.records import FORMAT_VERSION, Params, Record
from knndt.records.data import DataSummary
from knndt.records.results import Estimate
from knndt.records.study import StudyRecord
from knndt.search.final import predictions_of, threshold_of
from knndt.steps.decide import Threshold
from knndt.store.files import replacing
from knndt.store.folder import read_record
from knndt.store.migrations import upgraded_pipeline
from knndt.store.signature import signature_of

# Any scikit-learn estimator that these define is trusted.
OWN_PACKAGES = tuple(f"knndt.{name}." for name in ("data", "families", "models", "search", "steps"))
# Parts of scikit-learn's common estimators that skops does not know.
TRUSTED_TYPES = {
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
}
PINNED = ("numpy", "numba", "scikit-learn", "pandas", "mlflow")


class ModelCard(Record):
    format: int = FORMAT_VERSION
    study: str
    dataset: str
    model: str
    params: Params
    data: DataSummary
    versions: dict[str, str]
    metric: str | None = None  # that it was chosen by
    threshold: float | None = None
    scores: dict[str, Estimate] = Field(default_factory=dict)  # its study's headline, if that is unbiased

    @classmethod
    def of(
        cls, record: StudyRecord, params: Params, threshold: float | None, scores: dict[str, Estimate]
    ) -> "ModelCard":
        return cls(
            study=record.id,
            dataset=record.dataset,
            model=record.model,
            params=params,
            data=record.data,
            versions=record.versions,
            metric=record.protocol.metric,
            threshold=threshold,
            scores={} if record.headline == "cv" else scores,
        )


@dataclass(frozen=True, eq=False)
class SavedModel:
    card: ModelCard
    pipeline: Pipeline

    def table(self, rows: pd.DataFrame | NewRows, threshold: float | None = None) -> pd.DataFrame:
        """`prediction`, then a column per class. From `threshold` up, the positive class is predicted."""
        positive = self.card.data.positive
        if threshold is not None and positive is None:
            raise UserError("A threshold needs a model with two classes.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise UserError(f"The threshold is a probability, from 0 to 1; got {threshold}.")
        if self.card.data.task == "regression":
            return pd.DataFrame({"prediction": self.pipeline.predict(rows)}, index=rows.index)
        predicted = predictions_of(self.pipeline, rows)
        shares, votes, labels = predicted.values, predicted.decided(), self.pipeline.classes_
        names = list(self.card.data.classes)
        if threshold is not None:
            votes = Threshold(self.card.data.positive_code, threshold).transform(predicted).decided()
        columns = {f"probability_{name}": own for name, own in zip(names, shares.T, strict=True)}
        return pd.DataFrame({"prediction": labels[votes]} | columns, index=rows.index)


def save_model(
    folder: Path,
    pipeline: Pipeline,
    record: StudyRecord,
    params: Params,
    scores: dict[str, Estimate] | None = None,
) -> None:
    import skops.io  # imports all of scikit-learn, which a finished study does not need

    versions = record.versions
    card = ModelCard.of(record, params, threshold_of(pipeline), scores or {})
    flavour = {
        "loader_module": "knndt.tracking.pyfunc",
        "data": "data",
        "env": {"virtualenv": "python_env.yaml"},
        "python_version": versions["python"],
    }
    files = {
        "data/model.json": card.model_dump_json(indent=1),
        "MLmodel": yaml.safe_dump(
            {
                "flavors": {"python_function": flavour},
                "metadata": {"columns": {column.name: column.kind for column in record.data.features}},
                "mlflow_version": versions["mlflow"],
                "signature": signature_of(pipeline, record.data),
            }
        ),
        "python_env.yaml": yaml.safe_dump(
            {
                "python": versions["python"],
                "build_dependencies": ["pip"],
                "dependencies": ["-r requirements.txt"],
            }
        ),
        # knndt is in no package index, where its name could fetch somebody else's code.
        "requirements.txt": f"# Install knndt {versions['knndt']} or later from its source as well.\n"
        + "".join(f"{name}=={versions[name]}\n" for name in PINNED),
    }
    with replacing(folder) as scratch:
        (scratch / "data").mkdir(parents=True)
        skops.io.dump(
            pipeline, scratch / "data" / "pipeline.skops", compression=ZIP_DEFLATED, compresslevel=1
        )
        for name, text in files.items():
            (scratch / name).write_text(text, encoding="utf-8")


def open_model(folder: Path, trust: Sequence[str] = ()) -> SavedModel:
    """Open an export, its `model` folder, or that one's `data` folder."""
    found = [
        data
        for data in (folder / "model" / "data", folder / "data", folder)
        if (data / "model.json").is_file()
    ]
    if not found and str(folder).startswith(("models:", "runs:")):
        raise UserError(
            f"{folder} is an address in MLflow, and a folder is needed here. Name the export's, or fetch "
            f"the model with `mlflow artifacts download -u {folder} -d FOLDER`."
        )
    if not found:
        raise UserError(
            f"{folder} holds no exported model. Make one with `knndt export DATASET -o {folder}`."
        )
    card = read_record(ModelCard, found[0] / "model.json", "Export the model again.")
    pipeline = read_pipeline(found[0] / "pipeline.skops", trust)
    _require_trust(set(_references(pipeline)), trust)
    return SavedModel(card, pipeline)


def read_pipeline(path: Path, trust: Sequence[str] = ()) -> Pipeline:
    import skops.io

    try:
        saved = upgraded_pipeline(path.read_bytes())
        types = skops.io.get_untrusted_types(data=saved)
    except Exception as error:
        raise UserError(f"{path} is damaged ({error}). Export the model again.") from error
    _require_trust({name for name in types if not _is_own_estimator(name)}, trust)
    return skops.io.loads(saved, trusted=types)


def load_model(folder: str | Path, trust: Sequence[str] = ()) -> Pipeline:
    """An exported model as a scikit-learn pipeline. `trust` lists the user's own types and functions."""
    return open_model(Path(folder), trust).pipeline


def _is_own_estimator(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    with suppress(ImportError, AttributeError, TypeError):
        found: Any = name.startswith(OWN_PACKAGES) and getattr(import_module(module), attribute)
        return issubclass(found, BaseEstimator) and found.__module__ == module
    return False


def _references(pipeline: Pipeline) -> Iterator[str]:
    """Each `module:attribute` that an estimator of ours in it would import."""
    for part in parts_of(pipeline):
        if isinstance(part, SharedEstimator):
            yield from filter(is_reference, vars(part).values())


def parts_of(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """`value`, and all that it holds at any depth."""
    seen = set() if seen is None else seen
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    if isinstance(value, np.ndarray):
        parts = list(value.flat) if value.dtype == object else []
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        parts = list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
    for part in parts:
        yield from parts_of(part, seen)


def _require_trust(names: set[str], trust: Sequence[str]) -> None:
    if names := names - {*TRUSTED_TYPES, *trust, *os.environ.get("KNNDT_TRUST", "").split(",")}:
        raise UserError(
            f"This model would run code that knndt does not know: {listing(sorted(names))}. If you trust it, "
            "name each with --trust (or in KNNDT_TRUST, separated by commas)."
        )
