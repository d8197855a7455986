"""Has an older MLflow's scoring server pass a request on as a newer one does. This is private API."""

from typing import Any

from mlflow.types.schema import AnyType, DataType, Schema
from mlflow.utils import proto_json_utils

from knndt.tracking.store import installed_release

NEEDS_NO_HELP = (3, 19)


def help_older_server() -> None:
    if installed_release() >= NEEDS_NO_HELP:
        return
    pandas_types, convert = Schema.pandas_types, proto_json_utils.convert_data_type

    def with_any_as_text(schema: Schema) -> list[Any]:
        """It refuses a CSV if a column's type is `any`, as our numbers are."""
        kinds: list[Any] = [
            DataType.string if isinstance(own.type, AnyType) else own.type for own in schema.inputs
        ]
        are_plain = all(isinstance(kind, DataType) for kind in kinds)
        return [kind.to_pandas() for kind in kinds] if are_plain else pandas_types(schema)

    def keeping_gaps(data: Any, spec: Any) -> Any:
        """It turns a null among strings into the word "None"."""
        has_gap = data is None or (isinstance(data, list) and None in data)
        return data if has_gap and spec and spec.type is DataType.string else convert(data, spec)

    Schema.pandas_types = with_any_as_text  # type: ignore[method-assign, assignment]
    proto_json_utils.convert_data_type = keeping_gaps
