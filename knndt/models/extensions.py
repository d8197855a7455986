"""The one extension point: an estimator, distance or cost is a built-in name or `module:attribute`."""

import pkgutil
from typing import Any

from knndt.errors import UserError


def is_reference(name: object) -> bool:
    return isinstance(name, str) and ":" in name


def reference_to(function: Any) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', 'name')}"


def resolve(reference: str) -> Any:
    """Import `module:attribute`. This runs the module's code."""
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot import '{reference}': {error}. Install its module, or put its folder on PYTHONPATH."
        ) from error
    except Exception as error:
        raise UserError(f"Importing '{reference}' failed with {type(error).__name__}: {error}") from error
