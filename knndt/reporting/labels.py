"""Users' text made fit for a picture, and the words that several pictures share."""

import re

from knndt.errors import counted
from knndt.metric_names import METRICS
from knndt.records import MEMBERS, Params
from knndt.records.data import DataSummary
from knndt.records.study import StudyRecord
from knndt.reporting.verdicts import setting

# Line breaks, and what XML cannot hold.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def shorten(text: str, most: int) -> str:
    """One line of at most `most` characters. Long names often differ at the end, so the middle goes."""
    text = UNPRINTABLE.sub(" ", text)
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def curve_subject(data: DataSummary) -> str:
    """What a ROC or precision-recall curve is about."""
    if data.positive is None:
        return f"macro average over {len(data.classes)} classes, each against the rest"
    return f"positive class: {shorten(data.positive, 40)}"


def chance_precision(data: DataSummary) -> float:
    """The precision of guessing: the positive class's share, or the mean share of several classes."""
    if data.positive is None:
        return 1 / len(data.classes)
    return data.classes[data.positive] / data.rows


def complexity_name(record: StudyRecord) -> str:
    name = str(record.complexity)
    return record.traits.labels.get(name, name)


def score_label(metric: str) -> str:
    return f"{METRICS[metric].label} ({'lower' if METRICS[metric].lower_is_better else 'higher'} is better)"


def in_full(params: Params) -> str:
    if MEMBERS in params:
        members = params[MEMBERS]
        return f"the mean of {counted(len(members), 'configuration')}: {'; '.join(map(in_full, members))}"
    return ", ".join(f"{name}={setting(value)}" for name, value in params.items()) or "the default settings"
