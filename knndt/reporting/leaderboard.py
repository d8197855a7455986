"""The leaderboard as data and as tables: a row per study, or a row per dataset."""

from collections.abc import Sequence
from typing import Any

from knndt.analysis.comparison import paired_groups
from knndt.analysis.ranking import DIGITS, Ranking
from knndt.analysis.seeds import every_seed, pooled_baseline, pooled_scores, spread_over_seeds
from knndt.metric_names import loss_sign
from knndt.records.checks import Checks
from knndt.reporting.check_tables import calibration_of
from knndt.reporting.evaluation import scores_json, subgroups_json
from knndt.reporting.markup import Best, Table
from knndt.reporting.verdicts import doubts, number, score_name, shown_metrics, with_interval
from knndt.store.folder import FinishedStudy


def entry(study: FinishedStudy, run_id: str | None) -> dict[str, Any]:
    """What `--json` prints for one dataset and model. Of several seeds, the winner is the first's."""
    record, result = study.record, study.result
    scores, intervals = scores_json(pooled_scores(study)).values()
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
        "cv": scores if record.headline == "cv" and study.other_seeds else result.cv,
        "nested": scores if record.headline == "nested" else {},
        "test": scores if record.headline == "test" else {},
        "intervals": intervals,
        "baseline": pooled_baseline(study),
        **_seeds(study),
        "threshold": result.threshold,
        "calibration": scores_json(calibration_of(study)),
        "cautions": doubts([study]),
        "fit_seconds": result.fit_seconds,
        "predict_seconds": result.predict_seconds,
        **_checks(study.checks),
    }


def _seeds(study: FinishedStudy) -> dict[str, Any]:
    if not study.other_seeds:
        return {}
    each = [
        {"seed": one.record.protocol.seed, "study": one.record.id, "best_params": one.result.best_params}
        | scores_json(one.result.headline)
        for one in every_seed(study)
    ]
    return {"sd_over_seeds": spread_over_seeds(study), "seeds": each}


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
        baseline, spread = pooled_baseline(study), spread_over_seeds(study)
        if spread:
            row["seeds"] = len(every_seed(study))
        for name, own in pooled_scores(study).items():
            key = f"{record.headline}_{name}"
            row |= {key: own.value, f"{key}_low": own.low, f"{key}_high": own.high}
            if spread:
                row[f"{key}_sd"] = spread[name]
            row[f"baseline_{name}"] = baseline[name]
        for name, own in study.checks.external.scores.items() if study.checks.external else ():
            row |= {
                f"external_{name}": own.value,
                f"external_{name}_low": own.low,
                f"external_{name}_high": own.high,
            }
        rows.append(row | {"in_config": study.folder.is_current, "cautions": " ".join(doubts([study]))})
    return rows


def score_tables(studies: Sequence[FinishedStudy], metric: str | None = None) -> list[Table]:
    """A table for each first metric and protocol, so that unlike scores never share a column."""
    tables: dict[tuple[str, ...], Table] = {}
    for group in paired_groups(studies):
        record, baseline = group[0].record, pooled_baseline(group[0])
        has_seeds = any(study.other_seeds for study in group)
        metrics = shown_metrics(record, metric)[: 2 if has_seeds else 3]  # to fit a terminal
        rows = [["dataset", "model", *(score_name(record, name) for name in metrics)]]
        for study in group:
            scores = pooled_scores(study)
            rows.append(
                [record.dataset, study.record.model, *(with_interval(scores[name]) for name in metrics)]
            )
        rows.append([record.dataset, "baseline", *(number(baseline[name]) for name in metrics)])
        if has_seeds:
            spreads = [number(own[metrics[0]]) if own else "" for own in map(spread_over_seeds, group)]
            for row, cell in zip(rows, ["SD over seeds", *spreads, ""], strict=True):
                row.insert(3, cell)
        tables.setdefault(tuple(rows[0]), rows[:1]).extend(rows[1:])
    return list(tables.values())


def _models(studies: Sequence[FinishedStudy]) -> list[str]:
    ordered = sorted(studies, key=lambda study: study.record.order[1:])
    return list(dict.fromkeys(study.record.model for study in ordered))


def wide_rows(studies: Sequence[FinishedStudy], metric: str | None = None) -> list[dict[str, Any]]:
    """A row per dataset, with each model's score under its name."""
    rows, models = [], _models(studies)
    for group in paired_groups(studies):
        record, by = group[0].record, metric or group[0].record.protocol.metric
        own = {study.record.model: study for study in group}
        facts = {"dataset": record.dataset, "metric": by, "evaluation": record.protocol.evaluation}
        last = {"baseline": pooled_baseline(group[0])[by], "cautions": " ".join(doubts(group))}
        # A model may be named like another column.
        keys = {model: f"model_{model}" if model in facts | last else model for model in models}
        scores = {keys[name]: pooled_scores(own[name])[by].value if name in own else None for name in models}
        spreads = {
            f"{keys[name]}_sd": spread_over_seeds(study)[by]
            for name, study in own.items()
            if study.other_seeds
        }
        rows.append(facts | scores | spreads | last)
    return rows


def wide_tables(
    studies: Sequence[FinishedStudy], ranked: Sequence[Ranking], metric: str | None = None
) -> list[Table]:
    """A table for each metric and protocol: a row per dataset, a column per model, and the mean ranks."""
    alike: dict[tuple[str, str], list[list[FinishedStudy]]] = {}
    for group in paired_groups(studies):
        protocol = group[0].record.protocol
        alike.setdefault((metric or protocol.metric, protocol.evaluation), []).append(group)
    ranks: dict[tuple[str, str], dict[str, float]] = {
        (one.metric, one.evaluation): one.mean_ranks for one in ranked
    }
    tables = []
    for (by, evaluation), groups in alike.items():
        models = _models([study for group in groups for study in group])
        table = [[score_name(groups[0][0].record, by), *models, "baseline"]]
        for group in groups:
            cells = {study.record.model: with_spread(study, by) for study in group}
            losses = {study.record.model: loss_sign(by) * pooled_scores(study)[by].value for study in group}
            baseline = number(pooled_baseline(group[0])[by])
            table.append([group[0].record.dataset, *_with_winners(models, cells, losses), baseline])
        if own := ranks.get((by, evaluation)):
            cells = {model: f"{rank:.2f}" for model, rank in own.items()}
            table.append(["mean rank", *_with_winners(models, cells, own), ""])
        tables.append(table)
    return tables


def with_spread(study: FinishedStudy, metric: str) -> str:
    """The score and, if there are several seeds, its SD over them."""
    score = number(pooled_scores(study)[metric].value)
    if not study.other_seeds:
        return score
    spread, decimals = spread_over_seeds(study)[metric], len(score.partition(".")[2])
    return f"{score} ± {number(spread) if 'e' in score else f'{spread:,.{decimals}f}'}"


def _with_winners(models: Sequence[str], cells: dict[str, str], losses: dict[str, float]) -> list[str]:
    least = min(losses.values())
    winners = [model for model, loss in losses.items() if len(losses) > 1 and not round(loss - least, DIGITS)]
    return [Best(cells[model]) if model in winners else cells.get(model, "") for model in models]


def wide_caveat(studies: Sequence[FinishedStudy]) -> str:
    spread = " After ± is the SD over seeds." * any(study.other_seeds for study in studies)
    return f"Each row's best score is marked, even if its lead is not clear.{spread}"
