"""A config that spells out how a table was read, for the user to correct and run."""

import os
from pathlib import Path
from typing import Any

import yaml

from knndt.config.schema import Config
from knndt.config.sources import ConfigDumper
from knndt.data.builtin import BUILT_IN
from knndt.records.data import DataSummary

_REMARKS = {
    "target": "the column to predict",
    "groups": "rows that share one of these columns stay in one fold; null looks for them, false does not",
    "keep": "features, whatever they look like",
    "missing_codes": "values that mean missing",
    "not_missing": "markers such as NA that are real values",
}


def written_out(config: Config, summary: DataSummary, folder: Path) -> str:
    """The text of a config that gives the same dataset from `folder`."""
    reasons = {column.name: column.reason for column in summary.dropped}
    lines = [*(f"# {_one_line(caution)}" for caution in summary.cautions), "data:"]
    for key, value in _data_section(config, summary, folder).items():
        remark = f"  # {_REMARKS[key]}" if key in _REMARKS else ""
        if key in ("numeric", "categorical", "drop") and value:
            lines.append(f"  {key}:")
            lines += [
                f"    - {_flow(name)}" + (f"  # {reasons[name]}" if key == "drop" else "") for name in value
            ]
        else:
            lines.append(f"  {key}: {_flow(value)}{remark}")
    rest = config.model_dump(mode="json", exclude_defaults=True, exclude={"data", "code", "origin"})
    if config.code and "models" in rest:
        rest["code"] = _relative(config.code, folder)
    return "\n".join([*lines, yaml.dump(rest, Dumper=ConfigDumper, sort_keys=False, allow_unicode=True)])


def _data_section(config: Config, summary: DataSummary, folder: Path) -> dict[str, Any]:
    options, source = config.data, str(config.data.source)
    given = options.missing_codes
    codes = dict(given) if isinstance(given, dict) else {"*": given} if given else {}
    for column in summary.features:
        if own := [code for code in column.missing_codes if code not in codes.get("*", [])]:
            codes[column.name] = own
    # Near duplicates have no column to be named by, so they must be looked for again.
    named = summary.groups == " and ".join(summary.group_columns)
    bound = [column.name for column in summary.features if column.binds_rows]
    dropped = [column.name for column in summary.dropped]
    section = {
        "source": source if source in BUILT_IN else _relative(source, folder),
        "target": summary.target or None,
        "task": summary.task if summary.target else None,
        "positive": summary.positive,
        "groups": summary.group_columns if named else options.groups,
        **{
            kind: [column.name for column in summary.features if column.kind == kind]
            for kind in ("numeric", "categorical")
        },
        "drop": dropped,
        "keep": [name for name in dict.fromkeys([*options.keep, *bound]) if name not in dropped],
        "missing_codes": codes,
        "not_missing": options.not_missing or {},
    }
    return section | options.model_dump(mode="json", exclude_defaults=True, exclude=set(section))


def _relative(path: str, folder: Path) -> str:
    """Relative, if it lies below `folder` or beside it, so that the two can move together."""
    inside = Path(path).is_relative_to(folder.parent) and folder.parent != folder.parent.parent
    return Path(os.path.relpath(path, folder)).as_posix() if inside else path


def _flow(value: Any) -> str:
    text = yaml.dump([value], Dumper=ConfigDumper, default_flow_style=True, allow_unicode=True, width=10**9)
    return text.strip()[1:-1]


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
