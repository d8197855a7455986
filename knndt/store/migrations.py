"""Brings what an earlier knndt stored up to today's format, in memory. The files stay as they are.

To change a format, raise `FORMAT_VERSION` and list a function for each record that differs.
"""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from knndt.errors import UserError
from knndt.records import FORMAT_VERSION

Fields = dict[str, Any]
# From a record's fields in one format, and its file, to its fields in the next.
Migration = Callable[[Fields, Path], Fields]

# By the format that they read, then by the name of the record's class.
MIGRATIONS: dict[int, dict[str, list[Migration]]] = {1: {}}

# A saved pipeline names the module of each step's class. These have moved since.
MOVED_CLASSES = {
    "knndt.store.pipeline.ColumnReader": "knndt.data.reader",
    "knndt.models.knn.KNNClassifier": "knndt.models.knn.estimators",
    "knndt.models.knn.KNNRegressor": "knndt.models.knn.estimators",
    "knndt.models.tree.TreeClassifier": "knndt.models.tree.estimators",
    "knndt.models.tree.TreeRegressor": "knndt.models.tree.estimators",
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


def upgraded_held_out(arrays: Fields) -> Fields:
    """Format 1 gave each row its most probable class."""
    values = arrays["predictions"]
    return {"decisions": values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0]} | arrays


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
