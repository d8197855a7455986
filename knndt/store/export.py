"""An export: `config.yaml`, which holds one configuration, and `model/`."""

import copy
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from knndt.config.schema import validated
from knndt.config.sources import ConfigDumper
from knndt.errors import UserError
from knndt.records import Params, Scores
from knndt.store.files import replacing, write_text
from knndt.store.folder import FinishedStudy, StudyFolder

MODEL_FILES = {"MLmodel", "python_env.yaml", "requirements.txt", "data/model.json", "data/pipeline.skops"}


def stored_config(folder: StudyFolder) -> dict[str, Any]:
    """The study's config, with the paths inside the workspace found where that is now."""
    fields = copy.deepcopy(folder.record.config)
    for section, key in ((fields["data"], "source"), (fields, "code")):
        if (section[key] or "").startswith("./"):
            section[key] = str(folder.path.parents[2] / section[key])
    return fields


def single_config(
    folder: StudyFolder, trial: int, params: Params, cv: Scores, nested: Scores
) -> dict[str, Any]:
    """The config that runs one trial again, on the same folds."""
    record, fields = folder.record, stored_config(folder)
    own = {name: [value] if isinstance(value, list | dict) else value for name, value in params.items()}
    if record.estimator != record.model:
        own = {"estimator": record.estimator} | own
    if isinstance(fields["data"]["missing"], list):
        fields["data"]["missing"] = params["imputer"]
    fields |= {
        "metric": record.protocol.metric,
        "search": {},
        "ablation": False,
        "models": {record.model: own},
        "origin": {
            "dataset": record.dataset,
            "data_hash": record.data_hash,
            "study": record.id,
            "trial": trial,
            "cv": cv,
            "nested": nested,
        },
    }
    # Every default that decides a score is written out, so that a later default cannot change it.
    return validated(fields).model_dump(mode="json", exclude_none=True, exclude={"search"}) | {
        "models": fields["models"]
    }


def winner_config(study: FinishedStudy) -> dict[str, Any]:
    result = study.result
    return single_config(
        study.folder, result.best_trial, result.best_params, result.cv, study.scores("nested")
    )


def write_config(path: Path, config: dict[str, Any]) -> None:
    data = {key: value for key, value in config["data"].items() if value != []}
    text = yaml.dump(config | {"data": data}, Dumper=ConfigDumper, sort_keys=False, allow_unicode=True)
    write_text(path, f"{_heading(text)}\n{text}")


def _heading(text: str) -> str:
    """Its checksum tells a config that may be replaced from one that somebody has edited."""
    return (
        f"# One configuration from a knndt search (checksum {hashlib.sha256(text.encode()).hexdigest()[:8]})."
    )


def _not_ours(config: Path, model: Path) -> Path | None:
    if config.exists():
        heading, _, text = config.read_text(encoding="utf-8", errors="replace").partition("\n")
        if heading != _heading(text):
            return config
    files = {path.relative_to(model).as_posix() for path in model.rglob("*") if path.is_file()}
    if model.is_file() or (files and "data/model.json" not in files):
        return model
    return next((model / name for name in sorted(files - MODEL_FILES)), None)


@contextmanager
def exporting(folder: Path, config: dict[str, Any]) -> Iterator[Path]:
    """Yield the path for the model. An earlier export in `folder` is replaced, and nothing else is."""
    model, path = folder / "model", folder / "config.yaml"
    if folder.is_file():
        raise UserError(f"{folder} is a file. Name a folder to export to.")
    if theirs := _not_ours(path, model):
        raise UserError(f"{theirs} is not as an export left it. Move it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    yield model
    write_config(path, config)


def export_winner(study: FinishedStudy, folder: Path) -> None:
    with exporting(folder, winner_config(study)) as model, replacing(model) as scratch:
        shutil.copytree(study.files.model, scratch, copy_function=shutil.copyfile)
