"""`knndt evaluate`: an export's scores on a labelled table, perhaps against an older export's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knndt.analysis.validation import as_held_out, performance, validate
from knndt.config.sources import parse_yaml
from knndt.data.dataset import Dataset
from knndt.data.labelled import LabelledRows, read_labelled
from knndt.data.options import DataOptions
from knndt.data.overlap import seen_rows, without_seen
from knndt.data.subgroups import subgroups_of
from knndt.errors import UserError, unknown
from knndt.metric_names import DEFAULT_METRIC, METRICS_BY_TASK, find_metric
from knndt.records.results import HeldOut
from knndt.reporting.evaluation import EvaluationResult
from knndt.search.final import predictions_of
from knndt.store.model import SavedModel, open_model
from knndt.workflow.datasets import reading_config, trained_on


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model, with what is known of its training."""

    name: str
    model: SavedModel
    options: DataOptions
    training: Dataset | None

    @classmethod
    def at(cls, export: Path, trust: Sequence[str] = ()) -> "TrainedModel":
        model, options, training = open_model(export, trust), DataOptions(), None
        path = (export.absolute().parent if (export / "MLmodel").exists() else export) / "config.yaml"
        with suppress(OSError, UserError, LookupError, TypeError, ValueError):  # a model works without one
            fields = parse_yaml(path.read_bytes(), str(path))
            config = reading_config(fields)
            options = config.data
            training = trained_on(config, fields["origin"]["data_hash"])
        return cls(str(export), model, options, training)


class _Read(NamedTuple):
    subject: TrainedModel
    rows: LabelledRows


def evaluate(
    subject: TrainedModel,
    table: str | Path | pd.DataFrame,
    by: str | Sequence[str] = (),
    against: TrainedModel | None = None,
    metric: str | None = None,
    reading: DataOptions | None = None,
) -> EvaluationResult:
    table, by = Path(table) if isinstance(table, str) else table, [by] if isinstance(by, str) else by
    card, asked = subject.model.card, reading or DataOptions()
    data, metric = card.data, find_metric(metric or card.metric or DEFAULT_METRIC[card.data.task])
    if metric not in METRICS_BY_TASK[data.task]:
        raise unknown(f"{data.task} metric", metric, METRICS_BY_TASK[data.task])
    if against and _outcome(against) != _outcome(subject):
        raise UserError(
            f"{subject.name} and {against.name} predict different things, so they cannot be compared."
        )
    read = [_read(own, table, asked, subject) for own in filter(None, (subject, against))]
    seen: dict[str, np.ndarray] = {}
    for own, rows in read:
        for reason, marks in (seen_rows(own.training, rows) if own.training else {}).items():
            seen[reason + f" of {own.name}" * bool(against)] = marks
    rows, *others = (without_seen(rows, seen) for _, rows in read)
    unchecked = [
        f"The training table of {own.name} is unknown, or has moved or changed, "
        "so nothing checked that these rows are new to it."
        for own, _ in read
        if own.training is None
    ]
    rows = replace(rows, cautions=[*rows.cautions, *unchecked])
    held = as_held_out(rows, predictions_of(subject.model.pipeline, rows), data)
    options = subject.options.model_copy(update={"decimal": asked.decimal})
    training = subject.training.cells if subject.training else None
    subgroups = {name: subgroups_of(rows.cells, name, options, training=training) for name in by}
    validation = validate(rows, held, data, subgroups)
    differences = _differences(subject, held, against, others[0]) if against else {}
    if against and metric not in differences:
        raise UserError(f"These rows leave {metric} undefined for one of the models. Name another --metric.")
    return EvaluationResult(
        validation, metric, card.scores, card.threshold, against.name if against else None, differences
    )


def _outcome(subject: TrainedModel) -> tuple[Any, ...]:
    data = subject.model.card.data
    return data.target.casefold(), [label.casefold() for label in data.classes], data.positive_code


def _read(
    subject: TrainedModel, table: Path | pd.DataFrame, asked: DataOptions, first: TrainedModel
) -> _Read:
    # The first model's codes decide which outcomes are gaps, so that both score the same rows.
    options = asked.model_copy(update=first.options.model_dump(include={"missing_codes", "not_missing"}))
    return _Read(
        subject, read_labelled(table, subject.model.card.data, options, subject.model.pipeline["columns"])
    )


def _differences(
    subject: TrainedModel, held: HeldOut, against: TrainedModel, rows: LabelledRows
) -> dict[str, Any]:
    theirs, data = predictions_of(against.model.pipeline, rows), subject.model.card.data
    new = performance(held, data)
    old = performance(replace(held, predictions=theirs.values, decisions=theirs.decided()), data)
    return {name: old.change(new, name) for name in new.scores if name in old.scores}
