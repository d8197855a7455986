"""From a YAML file, a data file or a built-in name, with overrides, to a config."""

import copy
import re
import sys
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml

from knndt.config.schema import Config, validated
from knndt.data.builtin import BUILT_IN
from knndt.errors import UserError, listing, unknown
from knndt.families import DEFAULT_MODELS, FAMILIES

MOST_YAML_BYTES = 2**20
MOST_YAML_VALUES = 100_000  # with every alias written out
# Options of `knndt run` and `knndt.run` that stand for a dotted config key.
SHORTCUTS = {
    **{key: f"data.{key}" for key in ("target", "positive", "task", "drop", "groups", "sheet", "test")},
    "trials": "search.trials",
}
Study = str | Path | Mapping[str, Any]


class ConfigLoader(yaml.SafeLoader):
    """Reads scalars as YAML 1.2 does: `no` and `007` are labels, and `1e-3` is a number."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        if _expanded_size(node) > MOST_YAML_VALUES:
            raise yaml.YAMLError(f"with its aliases written out it holds over {MOST_YAML_VALUES:,} values")
        return super().construct_document(node)


class ConfigDumper(yaml.SafeDumper):
    """Quotes any text that either version of YAML would take for something else."""


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|\.inf)",
    "merge": r"<<",
}.items():
    for _kind in (ConfigLoader, ConfigDumper):
        _kind.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^({_pattern})$"), None)


def _expanded_size(root: yaml.Node) -> int:
    @cache
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(size(key) + size(value) for key, value in node.value)
        return 1 + sum(map(size, node.value)) if isinstance(node, yaml.SequenceNode) else 1

    return size(root)


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, ConfigLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        mend = " Indent with spaces, not tabs." * ("'\\t'" in str(error.problem))
        raise UserError(f"{origin}{line} is not valid YAML: {error.problem}.{mend}") from None
    except yaml.reader.ReaderError as error:
        raise UserError(f"{origin} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{origin} cannot be read: {error}.") from None


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as overrides."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key.strip() and equals):
            raise UserError(f"--set takes KEY=VALUE, such as ablation=false, and got '{assignment}'.")
        lone_sign = len(value) == 1 and not value.isalnum()  # such as a separator, which YAML would misread
        overrides[key.strip()] = value if lone_sign else parse_yaml(value, f"--set {key}")
    return overrides


def load_config(study: Study, overrides: Mapping[str, Any], models: Sequence[str] = ()) -> Config:
    """`overrides` has dotted keys or shortcuts. `models`, if any, are the only ones to run."""
    fields, folder = asked_fields(study, overrides)
    if "datasets" in fields:
        raise UserError("This takes one table, and the config lists `datasets`. Name one of their files.")
    return config_of(fields, folder, models)


def asked_fields(study: Study, overrides: Mapping[str, Any]) -> tuple[dict[str, Any], Path]:
    """The config as keys and values, and the folder that its paths start from."""
    fields, folder = _fields_of(study)
    fields.setdefault("models", {name: {} for name in DEFAULT_MODELS})
    if isinstance(fields.get("data"), str | Path):
        fields["data"] = {"source": fields["data"]}
    return overridden(fields, overrides), folder


def overridden(fields: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    fields = seeds_cleared_for(overrides, fields)
    for key, value in overrides.items():
        path = SHORTCUTS.get(key, key).split(".")
        if path in (["data", "source"], ["data", "test"]) and isinstance(value, str | Path):
            is_built_in = path[1] == "source" and value in BUILT_IN and not Path(value).is_file()
            value = value if is_built_in else str(Path(value).expanduser().resolve())
        assign(fields, path, value)
    if fields.get("seeds") and "seed" in fields:
        raise UserError("Give `seed` or `seeds`, not both.")
    return fields


def seeds_cleared_for(overrides: Mapping[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """A copy of `fields`. Either of `seed` and `seeds` among `overrides` takes the place of both."""
    replaced = {"seed", "seeds"} if overrides.keys() & {"seed", "seeds"} else set()
    return {key: value for key, value in fields.items() if key not in replaced}


def config_of(fields: dict[str, Any], folder: Path, models: Sequence[str]) -> Config:
    if isinstance(data := fields.get("data"), dict):
        fields = fields | {"data": _with_paths(data, folder)}
    config = validated(fields)

    available: dict[str, dict[str, Any]] = {name: {} for name in FAMILIES} | config.models
    for name in models:
        if name not in available:
            raise unknown("model", name, available)
    code = (folder / (config.code or ".")).resolve()
    if re.search(r"\w:\w", str(config.models)):
        make_importable(code)
    name = normalize("NFC", config.name or dataset_name(config.data.source))  # a Mac stores accents apart
    named = config.model_copy(update={"name": name, "code": str(code)})
    return named.only({name: available[name] for name in models} or config.models)


def dataset_name(source: str | None) -> str:
    return Path(source.removesuffix(".gz")).stem if source else "data"


def make_importable(folder: Path) -> None:
    """Let `module:attribute` find a module in `folder`. Installed modules still come first."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _fields_of(study: Study) -> tuple[dict[str, Any], Path]:
    if isinstance(study, Mapping):
        return copy.deepcopy(dict(study)), Path.cwd()
    path = Path(study).expanduser()
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {"data": {"source": str(study)}}, Path.cwd()
    if not path.is_file():
        raise UserError(f"There is no config file {path}.")
    if path.stat().st_size > MOST_YAML_BYTES:
        raise UserError(f"{path} is larger than {MOST_YAML_BYTES // 2**20} MB, the limit for a config.")
    fields = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(fields, dict):
        raise UserError(f"{path} should hold keys and values, such as `data: {{source: table.csv}}`.")
    return fields, path.resolve().parent


def assign(fields: dict[str, Any], path: list[str], value: Any) -> None:
    key, *rest = path
    if rest:
        # Copied, since a YAML alias may share the section with another key.
        fields[key] = dict(fields[key]) if isinstance(fields.get(key), dict) else {}
        assign(fields[key], rest, value)
    else:
        fields[key] = copy.deepcopy(value)


def _with_paths(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    found = {}
    if isinstance(source := data.get("source"), str | Path):
        found["source"] = _located(str(source), folder)
    if isinstance(test := data.get("test"), str | Path):
        found["test"] = str((folder / Path(test).expanduser()).resolve())
    return data | found


def _located(source: str, folder: Path) -> str:
    path = (folder / Path(source).expanduser()).resolve()
    if source in BUILT_IN and not path.is_file():
        return source
    if not path.exists():
        if re.search(r"[*?]", source):
            raise UserError(f"No file matches {path}. A pattern belongs in a config's `datasets`.")
        if not path.suffix and path.name == source:
            raise unknown("file or built-in dataset", source, BUILT_IN)
        raise UserError(f"There is no file {path}. Name a file, or one of: {listing(BUILT_IN)}.")
    return str(path)
