"""An export: `config.yaml`, which holds one configuration, and `model/`."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from knndt.config.schema import path_keys, validated
from knndt.config.sources import ConfigDumper
from knndt.errors import UserError
from knndt.records import MEMBERS, Params, Scores
from knndt.store.files import replacing, write_text
from knndt.store.folder import MODEL_FILES, FinishedStudy, StudyFolder
from knndt.store.outputs import checksum, refusal

MODEL_REMARK = "# The checksum of model/ is"


def stored_config(folder: StudyFolder) -> dict[str, Any]:
    """The study's config, with the paths inside the workspace found where that is now."""
    fields = copy.deepcopy(folder.record.config)
    for section, key in path_keys(fields):
        if section[key].startswith("./"):
            section[key] = str(folder.path.parents[2] / section[key])
    return fields


def single_config(
    folder: StudyFolder, trial: int, params: Params, cv: Scores, nested: Scores
) -> dict[str, Any]:
    """The config that runs one trial again, on the same folds."""
    record, fields = folder.record, stored_config(folder)
    section = fields["models"][record.model]
    own = {name: value for name, value in section.items() if name not in record.space}
    # In a config a list means choices, so a value that is itself a list or a map goes inside one.
    own |= {
        name: [value] if isinstance(value, list | dict) and name != MEMBERS else value
        for name, value in params.items()
    }
    if record.estimator == record.model:
        del own["estimator"]
    if isinstance(fields["data"]["missing"], list):
        fields["data"]["missing"] = params.get(MEMBERS, [params])[0]["imputer"]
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


def write_config(path: Path, config: dict[str, Any], remark: str = "") -> None:
    data = {key: value for key, value in config["data"].items() if value != []}
    config = {key: value for key, value in config.items() if value not in ([], {})}
    text = remark + yaml.dump(
        config | {"data": data}, Dumper=ConfigDumper, sort_keys=False, allow_unicode=True
    )
    write_text(path, f"{_heading(text)}\n{text}")


def _heading(text: str) -> str:
    """Its checksum tells a config that may be replaced from one that somebody has edited."""
    return f"# One configuration from a knndt search (checksum {checksum(text.encode())})."


def _model_remark(model: Path) -> str:
    content = b"".join((model / name).read_bytes() for name in sorted(MODEL_FILES) if (model / name).exists())
    return f"{MODEL_REMARK} {checksum(content)}.\n"


def _not_ours(config: Path, model: Path) -> Path | None:
    text = ""
    if config.exists():
        heading, _, text = config.read_text(encoding="utf-8", errors="replace").partition("\n")
        if heading != _heading(text):
            return config
    files = {path.relative_to(model).as_posix() for path in model.rglob("*") if path.is_file()}
    if model.is_file() or (files and "data/model.json" not in files):
        return model
    if files - MODEL_FILES:
        return model / min(files - MODEL_FILES)
    changed = files and text.startswith(MODEL_REMARK) and not text.startswith(_model_remark(model))
    return model if changed else None


@contextmanager
def exporting(folder: Path, config: dict[str, Any], force: bool = False) -> Iterator[Path]:
    """Yield the path for the model. An earlier export in `folder` is replaced, and nothing else is."""
    model, path = folder / "model", folder / "config.yaml"
    if folder.is_file():
        raise UserError(f"{folder} is a file. Name a folder to export to.")
    if not force and (theirs := _not_ours(path, model)):
        raise refusal(theirs, "is not as an export left it")
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(model) as scratch:
        yield scratch
        path.unlink(missing_ok=True)  # so that a kill leaves no config beside another's model
    write_config(path, config, _model_remark(model))
