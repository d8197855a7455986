"""The report's tables of what each setting did in a search."""

from collections.abc import Sequence
from typing import Any

from knndt.analysis.effects import best_by, win_counts
from knndt.metric_names import METRICS, loss_sign
from knndt.records.study import Trial
from knndt.reporting.labels import complexity_name, shorten
from knndt.reporting.report_cells import Cell, Table
from knndt.reporting.verdicts import number, setting
from knndt.search.space import is_number
from knndt.store.folder import FinishedStudy

MOST_VALUES = 10


def _varied(study: FinishedStudy) -> list[str]:
    scored = [trial.params for trial in study.trials if trial.error is None]
    return [
        name for name in study.record.space if len({repr(one[name]) for one in scored if name in one}) > 1
    ]


def setting_tables(study: FinishedStudy) -> list[Table]:
    """The best validation score for each value of each setting. The complexity has a figure instead."""
    names = [name for name in _varied(study) if name != study.record.complexity]
    crossed = study.record.traits.plot_by[::-1]
    if len(crossed) == 2 and set(crossed) <= set(names):
        return [_crossed(study, *crossed), *(_by_value(study, name) for name in names if name not in crossed)]
    return [_by_value(study, name) for name in names]


def _best_score(study: FinishedStudy, trial: Trial | None, among: Sequence[Trial]) -> Cell:
    if trial is None:
        return Cell("", "not tried")
    metric, size = study.record.protocol.metric, study.record.complexity
    best = min(loss_sign(metric) * other.scores[metric] for other in among)
    remark = (
        f"({complexity_name(study.record)} {setting(trial.params[size])})" if size in trial.params else ""
    )
    return Cell(number(trial.scores[metric]), remark, loss_sign(metric) * trial.scores[metric] == best)


def _crossed(study: FinishedStudy, down: str, across: str) -> Table:
    best = best_by(study.trials, [down, across], study.record.protocol.metric)
    columns = sorted({column for _, column in best}, key=str)
    rows: list[list[str | Cell]] = [
        [
            setting(row),
            *(_best_score(study, best.get((row, column)), list(best.values())) for column in columns),
        ]
        for row in dict.fromkeys(row for row, _ in best)
    ]
    return Table(f"By {down} and {across}", [down, *map(setting, columns)], rows)


def _by_value(study: FinishedStudy, name: str) -> Table:
    metric = study.record.protocol.metric
    best = {value: trial for (value,), trial in best_by(study.trials, [name], metric).items()}
    values = list(best)
    size = 1 if study.record.space[name].choices else -(-len(values) // MOST_VALUES)
    leaders = {
        _span(run): min(
            (best[value] for value in run), key=lambda one: loss_sign(metric) * one.scores[metric]
        )
        for run in (values[start : start + size] for start in range(0, len(values), size))
    }
    rows: list[list[str | Cell]] = [
        [span, _best_score(study, trial, list(leaders.values()))] for span, trial in leaders.items()
    ]
    return Table(f"By {name}", [name, METRICS[metric].label], rows)


def _span(values: Sequence[Any]) -> str:
    return setting(values[0]) + (f" to {setting(values[-1])}" if len(values) > 1 else "")


def wins(study: FinishedStudy) -> Table | None:
    splits = study.result.outer_params
    varied = _varied(study)
    if study.record.protocol.evaluation != "nested" or len(splits) < 2 or not varied:
        return None
    rows: list[list[str | Cell]] = [
        [name, _tally(counts)] for name, counts in win_counts(splits).items() if name in varied
    ]
    return Table(
        f"How often each choice won, in {len(splits)} outer folds",
        ["Setting", "Winning values"],
        rows,
        "Where the wins are scattered, the data do not settle the choice.",
    )


def _tally(counts: Sequence[tuple[Any, int]]) -> str:
    """Each value's wins or, for many different numbers, how they spread."""
    if len(counts) > MOST_VALUES and all(is_number(value) for value, _ in counts):
        won = sorted(value for value, times in counts for _ in range(times))
        quarter = len(won) // 4
        return f"{len(counts)} values from {_span(won)}; the middle half from {_span(won[quarter:-quarter])}"
    return ", ".join(f"{shorten(setting(value), 60)} ({times}×)" for value, times in counts)
