"""A config with `datasets` stands for many: its other keys apply to each."""

import glob
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from knndt.config.schema import Config, validated
from knndt.config.sources import (
    SHORTCUTS,
    Study,
    asked_fields,
    assign,
    config_of,
    dataset_name,
    overridden,
    seeds_cleared_for,
)
from knndt.data.options import DataOptions
from knndt.errors import UserError, unknown

MOST_DATASETS = 1_000
Fields = dict[str, Any]


class Suite(NamedTuple):
    configs: list[Config]
    refused: dict[str, UserError]  # by dataset: those that cannot even start
    is_single: bool  # one dataset was asked for, so its failure is the command's


def load_suite(studies: Sequence[Study], overrides: Mapping[str, Any], models: Sequence[str] = ()) -> Suite:
    """A mistake that concerns every dataset is raised, and one that concerns a single one is listed."""
    asked = [asked_fields(study, overrides) for study in studies]
    is_single = len(asked) == 1 and "datasets" not in asked[0][0]
    each = [(own, folder) for fields, folder in asked for own in _each_dataset(fields, folder, overrides)]
    if len(each) > MOST_DATASETS:
        raise UserError(f"A run can hold {MOST_DATASETS:,} datasets; {len(each):,} were asked for.")
    configs, refused = [], {}
    for fields, folder in each:
        try:
            configs.append(config_of(fields, folder, models))
        except UserError as error:
            if is_single:
                raise
            refused[str(fields.get("name") or dataset_name(_source(fields)))] = error
    for (name, model), times in Counter((c.name, model) for c in configs for model in c.models).items():
        if times > 1:
            raise UserError(f"Two {model} studies are both called '{name}'. Give each its own `name`.")
    return Suite(configs, refused, is_single)


def _each_dataset(fields: Fields, folder: Path, overrides: Mapping[str, Any]) -> list[Fields]:
    if "datasets" not in fields:
        return [fields]
    shared = {key: value for key, value in fields.items() if key != "datasets"}
    if "name" in shared or _source(shared):
        raise UserError(
            "With `datasets`, each has its own source and name: datasets: [{source: a.csv, name: ward}]."
        )
    listed = fields["datasets"] if isinstance(fields["datasets"], list | tuple) else [fields["datasets"]]
    entries = [dict(own) if isinstance(own, Mapping) else {"source": own} for own in listed]
    if not entries or not all(isinstance(own.get("source"), str | Path) for own in entries):
        raise UserError(
            "datasets takes a list of files, patterns or built-in names, each alone or with settings, as in "
            f"[data/*.csv, {{source: ward.xlsx, target: outcome}}]; got {fields['datasets']!r}."
        )
    validated({"data": {}} | _with({}, shared))
    matches = [_matching(str(own["source"]), folder) for own in entries]
    # A file that is listed by name has its own settings, so a pattern passes it over.
    taken = {
        (folder / Path(own["source"]).expanduser()).resolve()
        for own, found in zip(entries, matches, strict=True)
        if not found
    }
    expanded: list[Fields] = []
    for own, found in zip(entries, matches, strict=True):
        fresh = [path for path in found if path not in taken]
        taken.update(fresh)
        expanded += [own | {"source": str(path)} for path in fresh] if found else [own]
    # The command's options overrule an entry, but for how that entry's own file is read.
    overruling = {
        key: value
        for key, value in overrides.items()
        if SHORTCUTS.get(key, key).partition(".")[0] not in ("data", "datasets")
    }
    return [overridden(_with(shared, own), overruling) for own in _named_apart(expanded, folder)]


def _matching(pattern: str, folder: Path) -> list[Path]:
    """Nothing, unless it is a pattern. Excel leaves a file `~$NAME` beside each that is open."""
    path = Path(pattern).expanduser()
    if (folder / path).exists():
        return []
    names = sorted(glob.glob(str(path), root_dir=folder, recursive=True))  # noqa: PTH207  (it may be absolute)
    found = (folder / name for name in names)
    return [own.resolve() for own in found if own.is_file() and not own.name.startswith("~$")]


def _named_apart(entries: list[Fields], folder: Path) -> list[Fields]:
    """Files with the same stem are named by their paths."""
    stems = [None if "name" in own else dataset_name(str(own["source"])) for own in entries]
    paths = [(folder / own["source"]).resolve() for own in entries]
    for own, stem, path in zip(entries, stems, paths, strict=True):
        alike = {other for other, its in zip(paths, stems, strict=True) if stem and its == stem}
        if len(alike) > 1:
            own["name"] = path.relative_to(os.path.commonpath(list(alike))).as_posix()
    return entries


def _with(shared: Fields, entry: Fields) -> Fields:
    """An entry holds keys of `data`, and any of the config's."""
    fields = seeds_cleared_for(entry, shared)
    known = [*DataOptions.model_fields, *SHORTCUTS, *Config.model_fields]
    for key, value in entry.items():
        if key not in known:
            raise unknown("config key", key, [*dict.fromkeys(known), "datasets"])
        path = ["data", key] if key in DataOptions.model_fields else SHORTCUTS.get(key, key).split(".")
        is_section = isinstance(value, Mapping) and key in ("data", "cv", "search")
        for inner, own in value.items() if is_section else [(None, value)]:
            assign(fields, [*path, inner] if inner else path, own)
    return fields


def _source(fields: Fields) -> str | None:
    data = fields.get("data")
    return str(data["source"]) if isinstance(data, dict) and data.get("source") else None
