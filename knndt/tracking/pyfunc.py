"""How MLflow loads and serves an exported model. Every export's MLmodel file names this module."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from knndt.errors import UserError
from knndt.store.model import SavedModel, open_model
from knndt.tracking.older_serving import help_older_server


@dataclass(frozen=True)
class ServedModel:
    saved: SavedModel

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        """The predictions or, with the param `probabilities`, the whole table."""
        params = params or {}
        try:
            table = self.saved.table(_as_frame(model_input), params.get("threshold"))
        except UserError as error:
            # A server hides the message of any other kind of error from its caller.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return table if params.get("probabilities") else table["prediction"].to_numpy()


def _as_frame(rows: Any) -> pd.DataFrame:
    """A request's `inputs` arrive as records, as one record, or as a map from column to values."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, dict) and not any(map(np.ndim, rows.values())):
        rows = [rows]
    try:
        frame = pd.DataFrame(rows if isinstance(rows, dict) else list(rows))
        # The server wraps a record's cells in arrays, which would turn a gap into the word "None".
        return frame.map(lambda cell: cell.item() if isinstance(cell, np.ndarray) else cell)
    except (TypeError, ValueError) as error:
        raise UserError(f"Send a table with named columns, such as dataframe_records: {error}") from None


def _load_pyfunc(data_path: str) -> ServedModel:
    return ServedModel(open_model(Path(data_path)))


def _unenforced(data: Any, params: Any, input_schema: Any, params_schema: Any, flavor: Any = None) -> Any:
    return _enforced(data, params, None if flavor == __name__ else input_schema, params_schema, flavor)


# MLflow drops every column that a signature does not name letter for letter, and has no switch for that. Our
# models find and check their own columns, so they alone are let off. This is private API, which a test holds.
_pyfunc: Any = import_module("mlflow.pyfunc")
_enforced, _pyfunc._validate_prediction_input = _pyfunc._validate_prediction_input, _unenforced
help_older_server()
