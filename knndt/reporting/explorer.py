"""The trial explorer: every trial of some studies, on a page that needs nothing else.

A study has thousands of trials and a workspace many pages, so numbers travel as compressed arrays.
templates/explorer.js unpacks them.
"""

import json
from collections.abc import Sequence
from math import inf, nan
from typing import Any

import numpy as np

from knndt.metric_names import METRICS
from knndt.records import MEMBERS
from knndt.records.study import StudyRecord, Trial
from knndt.reporting.labels import chance_precision, curve_subject
from knndt.reporting.pages import packed, render
from knndt.reporting.verdicts import setting, shown_metrics
from knndt.store.folder import FinishedStudy
from knndt.store.privacy import trial_without_rows

EXPLORER = "explorer.html"
CURVE_STEPS = 250  # a byte a point, which is within a pixel


def render_explorer(study: FinishedStudy, *, rows: bool = True) -> str:
    """`rows=False` leaves out the messages of failed trials."""
    return render("explorer.html.jinja", title=study.record.label, trials=packed_trials([study], rows=rows))


def packed_trials(studies: Sequence[FinishedStudy], *, rows: bool = True) -> list[dict[str, str]]:
    """Of one dataset's studies. It is all base 64, so no user's text can end a tag."""
    return [
        _pack(study, study.trials if rows else list(map(trial_without_rows, study.trials)))
        for study in studies
    ]


def _pack(study: FinishedStudy, trials: Sequence[Trial]) -> dict[str, str]:
    record = study.record
    objective = record.protocol.metric
    metrics = [name for name in dict.fromkeys([*shown_metrics(record), *METRICS]) if name in study.result.cv]
    scores = [[trial.scores.get(name, nan) for trial in trials] for name in metrics]
    scores.append([nan if trial.train_score is None else trial.train_score for trial in trials])
    about = {
        "id": record.id,
        "model": record.model,
        "trials": len(trials),
        "winner": study.result.best_trial,
        "complexity": record.complexity,
        "colourBy": next(iter(record.traits.plot_by), None),
        "metrics": [*map(_metric, metrics), _metric(objective, "training ")],
        "settings": _settings(record, trials),
        "errors": {trial.number: trial.error for trial in trials if trial.error is not None},
        "classes": _classes(record),
    }
    with np.errstate(over="ignore"):
        columns = np.array(scores, "<f4")
    return {
        "about": packed(json.dumps(about).encode()),
        "scores": packed(columns.tobytes()),
        "curves": packed(_curves(record, trials).tobytes()),
    }


def _metric(name: str, prefix: str = "") -> dict[str, Any]:
    return {"label": prefix + METRICS[name].label, "lowerIsBetter": METRICS[name].lower_is_better}


def _classes(record: StudyRecord) -> dict[str, Any] | None:
    if record.data.task == "regression":
        return None
    return {
        "subject": curve_subject(record.data),
        "chance": chance_precision(record.data),
        "steps": CURVE_STEPS,
    }


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < inf


def _settings(record: StudyRecord, trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Each setting's values in order, and each trial's place among them: -1 where it does not apply."""
    params = [{MEMBERS: len(one.params[MEMBERS])} if MEMBERS in one.params else one.params for one in trials]
    settings = []
    for name in dict.fromkeys(name for own in params for name in own):
        keys = [repr(own[name]) if name in own else None for own in params]  # a value may be a list
        found = {key: own[name] for key, own in zip(keys, params, strict=True) if key}
        order = sorted(found, key=lambda key: (0, found[key]) if _is_number(found[key]) else (1, key))
        places: dict[str | None, int] = {key: place for place, key in enumerate(order)}
        values = [found[key] for key in order]
        settings.append(
            {
                "name": name,
                "label": record.traits.labels.get(name, name),
                "texts": list(map(setting, values)),
                "numbers": values if all(map(_is_number, values)) else None,
                "log": name in record.space and record.space[name].log,
                "places": [places.get(key, -1) for key in keys],
            }
        )
    return settings


def _curves(record: StudyRecord, trials: Sequence[Trial]) -> np.ndarray:
    """Two series a trial. A failed trial's are zeros."""
    first, second = ("actual", "predicted") if record.data.task == "regression" else ("roc", "pr")
    pairs = [trial.curves[first] + trial.curves[second] if trial.curves else None for trial in trials]
    blank = [0.0] * len(next(filter(None, pairs), []))
    curves = np.array([pair or blank for pair in pairs], "<f8")
    return curves if record.data.task == "regression" else np.rint(curves * CURVE_STEPS).astype(np.uint8)
