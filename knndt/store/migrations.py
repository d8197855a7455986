"""Brings what an earlier knndt stored up to today's format, in memory. The files stay as they are.

To change a format, raise `FORMAT_VERSION` and list a function for each record that differs.
"""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from knndt.errors import UserError
from knndt.models import MOVED_ESTIMATORS
from knndt.records import FORMAT_VERSION
from knndt.records.results import HeldOut
from knndt.records.study import StudyRecord
from knndt.store.damage import reading
from knndt.store.format_1 import stand_in_groups, with_todays_intervals

Fields = dict[str, Any]
# From a record's fields in one format, and its file, to its fields in the next.
Migration = Callable[[Fields, Path], Fields]


def _todays_intervals(result: Fields, path: Path) -> Fields:
    file = path.with_name("held-out.npz")
    with reading(file), np.load(file, allow_pickle=False) as arrays:
        held = HeldOut(**upgraded_held_out(dict(arrays), file))
    return with_todays_intervals(result, _record_above(path), held)


def _record_above(path: Path) -> StudyRecord:
    file = path.parent.with_name("study.json")
    return StudyRecord.model_validate(upgraded("StudyRecord", json.loads(file.read_bytes()), file))


def _with_traits(fields: Fields, path: Path) -> Fields:
    from knndt.store.format_1_traits import with_traits  # loads the estimators, so only if needed

    return with_traits(fields, path)


# By the format that they read, then by the name of the record's class.
MIGRATIONS: dict[int, dict[str, list[Migration]]] = {
    1: {"StudyRecord": [_with_traits], "Result": [_todays_intervals]}
}

# A saved pipeline names the module of each step's class. These have moved since.
MOVED_CLASSES = {
    "knndt.store.pipeline.ColumnReader": "knndt.data.reader",
    "knndt.store.pipeline.Labelled": "knndt.search.final",
    **MOVED_ESTIMATORS,
}


def upgraded(kind: str, fields: Fields, path: Path) -> Fields:
    stored = fields.get("format", 1)
    if stored > FORMAT_VERSION:
        raise UserError(
            f"{path.parent} has format {stored}, and this knndt reads formats up to {FORMAT_VERSION}. "
            "Upgrade knndt."
        )
    for version in range(stored, FORMAT_VERSION):
        for migrate in MIGRATIONS[version].get(kind, ()):
            fields = migrate(fields, path)
    return fields | {"format": FORMAT_VERSION}


def upgraded_held_out(arrays: Fields, path: Path) -> Fields:
    """Format 1 gave each row its most probable class, stratified every split, and kept no groups."""
    if "groups" in arrays:
        return arrays
    values = arrays["predictions"]
    arrays = {"decisions": values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0]} | arrays
    result = json.loads(path.with_name("result.json").read_bytes())
    record = _record_above(path)
    arrays["stratified_from"] = record.data.rows
    return arrays | stand_in_groups(arrays, record, result, path.parent.with_name("folds.npz"))


def is_format_1_report(content: bytes) -> bool:
    """It had no checksum. It ended without a line break, which an editor or a checksum would add."""
    return content.endswith(b"</html>") and b'<p class="note">knndt report; last result on' in content


def upgraded_pipeline(saved: bytes) -> bytes:
    """A skops file, with its classes named where they are now."""
    moved = []

    def relocate(node: Fields) -> Fields:
        if module := MOVED_CLASSES.get(f"{node.get('__module__')}.{node.get('__class__')}"):
            moved.append(node)
            node["__module__"] = module
        return node

    with zipfile.ZipFile(io.BytesIO(saved)) as old:
        schema = json.loads(old.read("schema.json"), object_hook=relocate)
        if not moved:
            return saved
        rewritten = io.BytesIO()
        with zipfile.ZipFile(rewritten, "w") as new:
            for name in old.namelist():
                new.writestr(name, json.dumps(schema) if name == "schema.json" else old.read(name))
    return rewritten.getvalue()
