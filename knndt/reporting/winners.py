"""What won a study's search, in words."""

from knndt.analysis.effects import win_counts
from knndt.errors import counted, series
from knndt.records import MEMBERS
from knndt.reporting.progress import duration
from knndt.reporting.verdicts import number, setting, short_name
from knndt.store.folder import FinishedStudy


def winner(study: FinishedStudy) -> str:
    params = study.result.best_params
    if MEMBERS in params:
        return f"the mean of {counted(len(params[MEMBERS]), 'configuration')}"
    settings = " ".join(f"{name}={setting(value)}" for name, value in params.items()) or "the defaults"
    return f"best of {study.result.trials:,} is {settings}" if study.result.trials > 1 else settings


def run_notes(study: FinishedStudy) -> list[str]:
    lines = []
    if study.result.failed:
        cause = next(trial.error for trial in study.trials if trial.error)
        lines.append(f"{study.result.failed:,} trials failed. The first: {cause}")
    if study.record.replay:
        lines.append("This repeats an exported configuration, so it is not on the leaderboard.")
    return lines


def agreement(study: FinishedStudy) -> list[str]:
    """How far the outer folds' own searches agree. A value is named only if most of them chose it."""
    record, winners = study.record, study.result.outer_params
    if record.protocol.evaluation != "nested" or len(winners) < 2 or study.result.trials < 2:
        return []
    agreed, scattered = [], []
    for name, ((value, wins), *others) in win_counts(winners).items():
        if name == MEMBERS or (name in record.space and len(record.space[name].choices or "..") == 1):
            continue
        if 2 * wins > len(winners):
            agreed.append(f"{name}={setting(value)} in {wins}")
        elif others:
            scattered.append(name)
    lines = [f"Of {len(winners)} outer folds, the search chose {series(agreed)}."] if agreed else []
    return lines + ([f"The outer folds do not agree on {series(scattered, 'or')}."] if scattered else [])


def winner_lines(study: FinishedStudy) -> list[str]:
    """All that there is to say, for one model's result in Python."""
    record, result, metric = study.record, study.result, study.record.protocol.metric
    details = [
        *(short_name(member, record) for member in result.best_params.get(MEMBERS, ())),
        f"cv_{metric} {number(result.cv[metric])} (for choosing only); "
        f"fits in {duration(result.fit_seconds)}, predicts a fold in {duration(result.predict_seconds)}",
        *agreement(study),
        *run_notes(study),
        *result.notes,
    ]
    return [f"{record.label}: {winner(study)}", *(f"  {line}" for line in details)]
