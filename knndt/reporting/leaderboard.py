"""The leaderboard as data and as text: JSON objects, CSV, Markdown and LaTeX."""

import re
from collections.abc import Sequence
from typing import Any

from knndt.analysis.comparison import paired_groups
from knndt.metric_names import METRICS
from knndt.records.checks import Checks
from knndt.reporting.check_tables import calibration_of
from knndt.reporting.evaluation import scores_json, subgroups_json
from knndt.reporting.spreadsheet import csv_text
from knndt.reporting.verdicts import HEADLINE_WORDS, doubts, number, shown_metrics, with_interval
from knndt.store.folder import FinishedStudy

Table = list[list[str]]  # the header, then the rows
LATEX_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": "$^2$",
    "\n": " ",
}


def entry(study: FinishedStudy, run_id: str | None) -> dict[str, Any]:
    """What `--json` prints for one dataset and model."""
    record, result = study.record, study.result
    return {
        "dataset": record.dataset,
        "model": record.model,
        "task": record.data.task,
        "rows": record.data.rows,
        "features": [column.name for column in record.data.features],
        "positive": record.data.positive,
        "metric": record.protocol.metric,
        "evaluation": record.protocol.evaluation,
        "trials": result.trials,
        "failed": result.failed,
        "best_params": result.best_params,
        "run_id": run_id,
        "study": record.id,
        "in_config": study.folder.is_current,
        "cv": result.cv,
        "nested": study.scores("nested"),
        "test": study.scores("test"),
        "intervals": {name: [own.low, own.high] for name, own in result.headline.items()},
        "baseline": result.baseline,
        "threshold": result.threshold,
        "calibration": scores_json(calibration_of(study)),
        "cautions": doubts([study]),
        "fit_seconds": result.fit_seconds,
        "predict_seconds": result.predict_seconds,
        **_checks(study.checks),
    }


def _checks(checks: Checks) -> dict[str, Any]:
    """Only what was asked for."""
    fields: dict[str, Any] = {
        "subgroups": subgroups_json(checks.subgroups),
        "panels": {
            one.feature: {
                "columns": one.columns,
                **scores_json(one.estimates),
                "change": one.change.model_dump(),
            }
            for one in checks.panels
        },
    }
    if found := checks.external:
        fields["external"], fields["external_intervals"] = scores_json(found.scores).values()
        fields |= {"external_rows": found.rows, "external_subgroups": subgroups_json(found.subgroups)}
    return {key: own for key, own in fields.items() if own}


def flat_rows(studies: Sequence[FinishedStudy]) -> list[dict[str, Any]]:
    """A row per study, with every headline metric, its interval and its baseline."""
    rows = []
    for study in studies:
        record, result = study.record, study.result
        row: dict[str, Any] = {"dataset": record.dataset, "model": record.model, "task": record.data.task}
        row |= {
            "evaluation": record.protocol.evaluation,
            "metric": record.protocol.metric,
            "trials": result.trials,
        }
        row["best_params"] = " ".join(f"{name}={value}" for name, value in result.best_params.items())
        for name, own in result.headline.items():
            key = f"{record.headline}_{name}"
            row |= {key: own.value, f"{key}_low": own.low, f"{key}_high": own.high}
            row[f"baseline_{name}"] = result.baseline[name]
        for name, own in study.checks.external.scores.items() if study.checks.external else ():
            row |= {
                f"external_{name}": own.value,
                f"external_{name}_low": own.low,
                f"external_{name}_high": own.high,
            }
        rows.append(row | {"in_config": study.folder.is_current, "cautions": " ".join(doubts([study]))})
    return rows


def score_tables(studies: Sequence[FinishedStudy]) -> list[Table]:
    """A table for each objective and protocol, so that unlike scores never share a column."""
    tables: dict[tuple[str, ...], Table] = {}
    for group in paired_groups(studies):
        record, baseline = group[0].record, group[0].result.baseline
        metrics = shown_metrics(record)
        header = (
            "dataset",
            "model",
            *(f"{HEADLINE_WORDS[record.headline]} {METRICS[name].label}" for name in metrics),
        )
        table = tables.setdefault(header, [list(header)])
        for study in group:
            scores = [with_interval(study.result.headline[name]) for name in metrics]
            table.append([record.dataset, study.record.model, *scores])
        table.append([record.dataset, "baseline", *(number(baseline[name]) for name in metrics)])
    return list(tables.values())


def as_csv(studies: Sequence[FinishedStudy]) -> str:
    rows = flat_rows(studies)
    header = list(dict.fromkeys(key for row in rows for key in row))
    return csv_text(header, ([row.get(key, "") for key in header] for row in rows))


def as_markdown(tables: Sequence[Table], remarks: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&#!~$]", r"\\\g<0>", " ".join(text.split()))

    blocks = []
    for header, *rows in tables:
        lines = [map(escaped, header), ["---"] * len(header), *(map(escaped, row) for row in rows)]
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join([*blocks, *map(escaped, remarks)]) + "\n"


def as_latex(tables: Sequence[Table], remarks: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(LATEX_ESCAPES))

    blocks = []
    for table in tables:
        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in table)
        opening = rf"\begin{{tabular}}{{{'l' * len(table[0])}}}"
        blocks.append("\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]))
    return "\n\n".join([*blocks, *map(escaped, remarks)]) + "\n"
