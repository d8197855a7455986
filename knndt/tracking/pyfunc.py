"""How MLflow loads and serves an exported model. Every export's MLmodel file names this module."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from knndt.errors import UserError
from knndt.store.model import SavedModel, open_model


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
    """A request's `inputs` arrive as records, or as a map from column to values."""
    try:
        return (
            rows
            if isinstance(rows, pd.DataFrame)
            else pd.DataFrame(rows if isinstance(rows, dict) else list(rows))
        )
    except (TypeError, ValueError) as error:
        raise UserError(f"Send a table with named columns, such as dataframe_records: {error}") from None


def _load_pyfunc(data_path: str) -> ServedModel:
    return ServedModel(open_model(Path(data_path)))
