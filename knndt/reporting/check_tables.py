"""The tables of external validation, calibration, subgroups and panels, for the terminal and the report."""

from collections.abc import Mapping, Sequence

from knndt.analysis.clinical import calibration
from knndt.analysis.seeds import pooled_scores
from knndt.metric_names import LABELS, METRICS, familiar_metric, loss_sign
from knndt.records.results import Estimate
from knndt.reporting.evaluation import Rows, side_by_side, subgroup_rows
from knndt.reporting.spreadsheet import csv_text
from knndt.reporting.verdicts import HEADLINE_WORDS, number, shown_metrics, with_interval
from knndt.store.folder import FinishedStudy

DECISIONS = ("recall", "specificity")
SHORT_LABELS = LABELS | {"recall": "sensitivity"}


def calibration_of(study: FinishedStudy) -> dict[str, Estimate]:
    positive = study.record.data.positive_code
    return calibration(study.held_out(), positive) if positive >= 0 else {}


def check_tables(studies: Sequence[FinishedStudy]) -> dict[str, Rows]:
    """By title, for one dataset's studies: what the config asked for beyond the headline."""
    metric, tested = studies[0].record.protocol.metric, [own for own in studies if own.checks.external]
    tables = {
        "At the threshold": _at_threshold([study for study in studies if study.result.threshold is not None]),
        "External validation": _external(tested),
        "Subgroups": subgroup_rows({study.record.model: study.checks.subgroups for study in studies}, metric),
        "Subgroups of the external rows": subgroup_rows(
            {own.record.model: own.checks.external.subgroups for own in tested if own.checks.external}, metric
        ),
        "Panels of columns": _panels(studies),
    }
    return {title: rows for title, rows in tables.items() if len(rows) > 1}


def check_lines(study: FinishedStudy) -> list[str]:
    """The gist of `check_tables` for one model, where there is no room for them."""
    record, checks, threshold = study.record, study.checks, study.result.threshold
    metric = record.protocol.metric

    def told(scores: Mapping[str, Estimate], *names: str) -> str:
        shown = (name for name in dict.fromkeys(names) if name in scores)
        return ", ".join(f"{SHORT_LABELS[name]} {with_interval(scores[name])}" for name in shown)

    lines = []
    if threshold is not None:
        lines.append(f"at threshold {number(threshold)}: {told(pooled_scores(study), *DECISIONS)}")
    if found := checks.external:
        names = (metric, familiar_metric(record.data.task), *(() if threshold is None else DECISIONS))
        lines.append(f"on {found.source}: {told(found.scores, *names)}")
    if scored := [one for one in checks.subgroups if metric in one.scores]:
        worst = max(scored, key=lambda one: loss_sign(metric) * one.scores[metric].value)
        lines.append(f"in its worst subgroup, {worst.column} {worst.name}: {told(worst.scores, metric)}")
    lines += [f"on the panel {one.feature}: {told(one.estimates, metric)}" for one in checks.panels]
    more = [f"`export` saves {record.model}. `knndt compare` has these checks in full, for every model."]
    more *= bool(lines or checks.subgroups)
    return [*(f"{record.model} {line}." for line in lines), *more]


def external_in_full(studies: Sequence[FinishedStudy]) -> dict[str, Rows]:
    return {
        f"{study.record.model} on {found.source} ({found.rows:,} rows)": side_by_side(
            {
                HEADLINE_WORDS[study.record.headline]: pooled_scores(study) | calibration_of(study),
                "external": found.scores,
            }
        )
        for study in studies
        if (found := study.checks.external)
    }


def calibration_rows(studies: Sequence[FinishedStudy]) -> Rows:
    return side_by_side({study.record.model: calibration_of(study) for study in studies})


def _at_threshold(studies: Sequence[FinishedStudy]) -> Rows:
    names = ("recall", "specificity", "precision", "npv")
    rows = [
        [
            study.record.model,
            number(study.result.threshold or 0),
            *(with_interval(pooled_scores(study)[name]) for name in names),
        ]
        for study in studies
    ]
    return [["model", "threshold", *(LABELS[name] for name in names)], *rows]


def _external(studies: Sequence[FinishedStudy]) -> Rows:
    rows, names = [], []
    for study in studies:
        assert study.checks.external
        scores, record = study.checks.external.scores, study.record
        names = shown_metrics(record)[:2] + ["recall", "specificity"] * (study.result.threshold is not None)
        names = list(dict.fromkeys(names + ["observed_expected"] * (record.data.positive is not None)))
        for rows_of, own in (
            (HEADLINE_WORDS[record.headline], pooled_scores(study) | calibration_of(study)),
            ("external", scores),
        ):
            rows.append(
                [record.model, rows_of, *(with_interval(own[name]) if name in own else "" for name in names)]
            )
    return [["model", "score", *(LABELS[name] for name in names)], *rows]


def _panels(studies: Sequence[FinishedStudy]) -> Rows:
    metric = studies[0].record.protocol.metric
    rows = [
        [
            study.record.model,
            one.feature,
            str(len(one.columns)),
            with_interval(one.estimates[metric]),
            with_interval(one.change),
        ]
        for study in studies
        for one in study.checks.panels
    ]
    return [["model", "panel", "columns", METRICS[metric].label, "minus that with all columns"], *rows]


def subgroups_csv(study: FinishedStudy) -> str:
    """A line per subgroup and measure; empty without subgroups."""
    external = study.checks.external.subgroups if study.checks.external else []
    rows = [
        [scored_on, one.column, one.name, one.rows, name, own.value, own.low, own.high]
        for scored_on, subgroups in ((study.record.headline, study.checks.subgroups), ("external", external))
        for one in subgroups
        for name, own in one.scores.items()
    ]
    header = ["scored_on", "column", "subgroup", "rows", "measure", "score", "low", "high"]
    return csv_text(header, rows) if rows else ""
