"""An export: `config.yaml`, which holds one configuration, and `model/`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from knndt.config import validated
from knndt.errors import UserError
from knndt.records import FORMAT_VERSION, Params, Scores
from knndt.store.files import replacing, write_text
from knndt.store.folder import FinishedStudy, StudyFolder


def stored_config(folder: StudyFolder) -> dict[str, Any]:
    """The study's config, with a data file inside the workspace found where that is now."""
    record, root = folder.record, folder.path.parents[2]
    data = dict(record.config["data"])
    if (data["source"] or "").startswith("./"):
        data["source"] = str(root / data["source"])
    return record.config | {"data": data}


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
        "evaluation": "holdout" if record.protocol.evaluation == "holdout" else "cv",
        "search": {},
        "ablation": False,
        "models": {record.model: own},
        "origin": {"study": record.id, "trial": trial, "cv": cv, "nested": nested},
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
    text = yaml.safe_dump(config | {"data": data}, sort_keys=False, allow_unicode=True)
    write_text(path, f"# One configuration from a knndt search (format {FORMAT_VERSION}).\n{text}")


@contextmanager
def exporting(folder: Path, config: dict[str, Any]) -> Iterator[Path]:
    """Yield the path for the model. An earlier export in `folder` is replaced, and nothing else is."""
    model, path = folder / "model", folder / "config.yaml"
    if folder.is_file():
        raise UserError(f"{folder} is a file. Name a folder to export to.")
    exported_before = (model / "data" / "model.json").is_file()
    ours = not path.exists() or path.read_bytes().startswith(b"# One configuration from a knndt")
    if not ours or (model.exists() and not exported_before):
        raise UserError(
            f"{model if ours else path} is not from an earlier export. Move it, or name another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    yield model
    write_config(path, config)


def export_winner(study: FinishedStudy, folder: Path) -> None:
    with exporting(folder, winner_config(study)) as model, replacing(model) as scratch:
        shutil.copytree(study.files.model, scratch, copy_function=shutil.copyfile)
