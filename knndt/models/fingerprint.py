"""What a user's function or class does, as text that changes when the code does.

It is read from the loaded objects: a file can be edited after its import, and a notebook has none.
"""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from knndt.models.extensions import resolve

PLAIN = (int, float, complex, str, bytes, type(None))


def code_fingerprint(reference: str, code: Any = None) -> str:
    """Of `code`, or else of what `reference` names."""
    found = code or resolve(reference)
    package = (getattr(found, "__module__", None) or "").partition(".")[0]
    # Our own release, or scikit-learn's, should not orphan a study.
    parts = [] if package in ("knndt", "sklearn") else list(_parts(found, package, set()))
    return hashlib.sha256(repr([reference, *parts]).encode()).hexdigest()


def _parts(value: Any, package: str, seen: set[int]) -> Iterator[object]:
    """The code and constants of `value`, and of all that it uses within `package`."""
    value = getattr(value, "py_func", None) or getattr(value, "__func__", None) or value
    inner: list[Any] = []
    if isinstance(value, PLAIN):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.tolist() if value.dtype != object else value.shape
    elif isinstance(value, set | frozenset):
        yield sorted(repr(member) for member in value if isinstance(member, PLAIN))
    elif id(value) not in seen:
        seen.add(id(value))
        inner = _contents(value, package)
    for each in inner:
        yield from _parts(each, package, seen)


def _contents(value: Any, package: str) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if not isinstance(value, FunctionType | type) or value.__module__.partition(".")[0] != package:
        return []
    if isinstance(value, type):
        own = {name: each for name, each in vars(value).items() if callable(each) or name[0] != "_"}
        return [*value.__bases__, *own, *own.values()]
    used = [value.__globals__.get(name) for name in _names(value.__code__)]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, *used, *enclosed]


def _names(code: CodeType) -> list[str]:
    nested = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return [*code.co_names, *nested]
