"""A paragraph for a paper's methods section, written from what the studies recorded."""

from collections.abc import Sequence

from knndt.analysis.comparison import paired_groups
from knndt.config.schema import Aim, Config
from knndt.errors import counted, series
from knndt.families import FAMILIES
from knndt.metric_names import METRICS
from knndt.models.calibration import CLIP
from knndt.records import MEMBERS
from knndt.records.data import DataSummary
from knndt.records.study import Dimension, Protocol, StudyRecord
from knndt.reporting.labels import in_full
from knndt.reporting.search_extent import extent, was_chosen
from knndt.reporting.verdicts import setting
from knndt.store.folder import FinishedStudy

MOST_NAMED = 10
LIBRARIES = {"knndt": "knndt", "optuna": "Optuna", "scikit-learn": "scikit-learn", "numpy": "NumPy"}


def methods_paragraph(studies: Sequence[FinishedStudy]) -> str:
    """Plain text: one paragraph for each set of studies that were scored on the same rows."""
    return "\n\n".join(_paragraph(group) for group in paired_groups(studies))


def _paragraph(studies: Sequence[FinishedStudy]) -> str:
    record = studies[0].record
    sentences = [
        _data(record),
        _exclusions(record),
        _per_model(studies, [_preparation(study.record) for study in studies]),
        *map(_search, studies),
        _own_terms(studies),
        _per_model(studies, [_selection(study) for study in studies]),
        _per_model(studies, [_assessment(study) for study in studies]),
        _folds(record, len(studies)),
        _metrics(record.data),
        _per_model(studies, list(map(_decision, studies))),
        _final_thresholds(studies),
        "The final model was refitted on all the rows.",
        _calibration(record.data),
        _per_model(studies, list(map(_checks, studies))),
        _intervals(studies),
        _per_model(studies, list(map(_seeds, studies))),
        _per_model(studies, [_ablation(study) for study in studies]),
        _per_model(studies, [_software(study.record) for study in studies]),
    ]
    return " ".join(filter(None, sentences))


def _seeds(study: FinishedStudy) -> str:
    if not study.other_seeds:
        return ""
    return (
        f"The evaluation was repeated with {len(study.other_seeds) + 1} random seeds; scores and the limits "
        "of their intervals are means over the seeds, and all else comes from the first."
    )


def _per_model(studies: Sequence[FinishedStudy], sentences: Sequence[str]) -> str:
    """Once if the models agree, as they mostly do when they ran together; else for each by name."""
    models: dict[str, list[str]] = {}
    for study, text in zip(studies, sentences, strict=True):
        models.setdefault(text, []).append(study.record.model)
    if len(models) == 1:
        return sentences[0]
    return " ".join(f"For {series(own)}, {text[0].lower()}{text[1:]}" for text, own in models.items() if text)


def _data(record: StudyRecord) -> str:
    data = record.data
    categorical = sum(column.kind == "categorical" for column in data.features)
    features = counted(len(data.features), "feature") + (
        f", {categorical} categorical" if categorical else ""
    )
    outcome = "numeric"
    if len(data.classes) > MOST_NAMED:
        ends = sorted({min(data.classes.values()), max(data.classes.values())})
        outcome = f"{len(data.classes)} classes of {' to '.join(f'{end:,}' for end in ends)} rows each"
    elif data.classes:
        outcome = series([f"{count:,} “{name}”" for name, count in data.classes.items()])
    size = f"{data.rows:,} rows; {features}"
    return f"We analysed the {record.dataset} data ({size}), with the target “{data.target}” ({outcome})."


def _exclusions(record: StudyRecord) -> str:
    options, dropped = Config.of(record).data, record.data.dropped
    sentences = []
    if dropped:
        names = series([column.name for column in dropped]) if len(dropped) <= MOST_NAMED else ""
        sentences.append(f"We left out {counted(len(dropped), 'column')}{f' ({names})' if names else ''}.")
    for unit in ("column", "row"):
        if (share := getattr(options, f"max_missing_in_{unit}")) is not None:
            sentences.append(
                f"{unit.title()}s with over {100 * share:g}% of their values missing were removed first."
            )
    if options.missing == "drop":
        sentences.append("Incomplete rows were removed first.")
    data = record.data
    if data.rows_left_out:
        why = "lacked a target" + " or were removed in that way" * any(
            "removed" in text for text in sentences
        )
        sentences.append(
            f"Of the table's {data.rows + data.rows_left_out:,} rows, {data.rows_left_out:,} {why}."
        )
    if gaps := sum(column.missing for column in data.features):
        sentences.append(
            f"Of the analysed feature values, {gaps / data.rows / len(data.features):.1%} were missing."
        )
    return " ".join(sentences)


def _preparation(record: StudyRecord) -> str:
    clauses = "; ".join([*record.traits.steps, "all preprocessing was fitted on training rows alone."])
    return clauses[0].upper() + clauses[1:]


def _values(dimension: Dimension) -> str:
    if dimension.choices is not None:
        return series([setting(choice) for choice in dimension.choices], "or")
    if dimension.low == dimension.high:
        return setting(dimension.low)
    spacing = (
        " on a log scale" if dimension.log else f" in steps of {dimension.step}" if dimension.step else ""
    )
    return f"{setting(dimension.low)} to {setting(dimension.high)}{spacing}"


def _search(study: FinishedStudy) -> str:
    record, failed = study.record, study.result.failed
    name = record.traits.words
    if record.model != record.estimator:
        name += f" ({record.model})"
    if MEMBERS in record.space:
        if record.source:
            return f"For {name}, we averaged the predictions of trials of the {record.source} search."
        return f"For {name}, we evaluated {in_full(study.result.best_params)}."
    space = "; ".join(f"{key}: {_values(dimension)}" for key, dimension in record.space.items())
    origin = ", taken from an earlier search" if record.replay else ""
    return (
        f"For {name}, we evaluated {extent(study)} ({space or 'the default settings'}){origin}"
        f"{f', of which {failed:,} failed' if failed else ''}."
    )


def _own_terms(studies: Sequence[FinishedStudy]) -> str:
    """Explains the searched choices that a reader cannot look up elsewhere."""
    terms = {term: meaning for study in studies for term, meaning in study.record.traits.terms.items()}
    meanings = [f"“{term}” {meaning}" for term, meaning in terms.items()]
    return f"Here {'; '.join(meanings)}." if meanings else ""


def _cross_validation(protocol: Protocol) -> str:
    repeats = f" repeated {protocol.repeats} times" if protocol.repeats > 1 else ""
    return f"{protocol.folds}-fold {protocol.scheme}{repeats}"


def _selection(study: FinishedStudy) -> str:
    protocol = study.record.protocol
    if not was_chosen(study):
        return ""
    metric = METRICS[protocol.metric]
    best = f"the {'lowest' if metric.lower_is_better else 'highest'} {metric.label}"
    rule = study.record.traits.selection.format(best=best)
    where = f"in {_cross_validation(protocol)}" if protocol.folds > 1 else "on an 80/20 validation split"
    rows = " of the training rows" if protocol.evaluation == "holdout" else ""
    return f"We selected {rule} {where}{rows}."


def _assessment(study: FinishedStudy) -> str:
    protocol, searched = study.record.protocol, was_chosen(study)
    if protocol.evaluation == "cv":
        bias = "; because the same data selected the configuration, they are optimistic"
        chosen_here = searched or study.record.replay
        return f"Reported scores are means over {_cross_validation(protocol)}{bias if chosen_here else ''}."
    if protocol.evaluation == "holdout":
        seen = "selection never saw"
        if study.record.replay:
            seen = "makes it optimistic if the earlier search saw them"
        truth, data = study.held_out().truth, study.record.data
        size = f"{len(truth):,} rows"
        if data.positive is not None:
            size += f", {(truth == data.positive_code).sum():,} of them positive"
        return f"Performance was measured once, on the test rows of an 80/20 split ({size}), which {seen}."
    single = protocol.outer_splits == 1
    outer = "a single 80/20 split" if single else _cross_validation(protocol)
    if not searched:
        return f"Performance was estimated by {outer}."
    return (
        f"Performance was estimated by nested cross-validation: in an outer loop of {outer}, the whole "
        f"search was repeated on {'the' if single else 'each'} training set with {protocol.inner_folds} "
        "inner folds, and its winner was refitted on that set and scored on the held-out rows"
        f"{'' if single else '; we report the mean over the outer folds'}."
    )


def _folds(record: StudyRecord, models: int) -> str:
    protocol, data = record.protocol, record.data
    traits = list(protocol.manner)
    if models > 1:
        traits.append("shared by the models")
    together = [f"rows of the same group (from “{data.groups}”)"] if data.groups else []
    if protocol.copies:
        together.append(f"duplicated rows ({protocol.copies:,} beyond the first of each)")
    sentence = f"Splits were {series(traits)}"
    if not together:
        return f"{sentence}."
    count = f", which gave {protocol.groups:,} independent groups" if data.groups and protocol.groups else ""
    return f"{sentence}; {series(together)} were never separated{count}."


def _metrics(data: DataSummary) -> str:
    if not data.classes:
        return "The baseline predicts the mean of the training rows."
    subject = f"The positive class was “{data.positive}”"
    if data.positive is None:
        subject = "Class-wise metrics are macro averages, each class against the rest"
    return f"{subject}, and the baseline predicts the class shares of the training rows."


def _decision(study: FinishedStudy) -> str:
    data, threshold = study.record.data, study.result.threshold
    if isinstance(Config.of(study.record).threshold, Aim):
        return "Each fold used its own threshold."
    if threshold is not None:
        return f"Metrics that need a decision call a row positive from a probability of {threshold:g}."
    if not data.classes:
        return ""
    if study.record.estimator not in FAMILIES:
        return "Metrics that need a decision take the estimator's own."
    half = " (a threshold of 0.5)" * (data.positive is not None)
    return f"Metrics that need a decision take the most probable class{half}."


def _final_thresholds(studies: Sequence[FinishedStudy]) -> str:
    chosen = [
        f"{study.result.threshold:.3g}" + f" for {study.record.model}" * (len(studies) > 1)
        for study in studies
        if isinstance(Config.of(study.record).threshold, Aim)
    ]
    return f"The final model's threshold is {series(chosen)}." if chosen else ""


def _calibration(data: DataSummary) -> str:
    if data.positive is None:
        return ""
    return (
        "Calibration was assessed on the pooled held-out predictions by the ratio of observed to expected "
        f"events and, with risks clipped to between {CLIP} and {1 - CLIP}, by its intercept and slope. "
        "Clinical utility was assessed by a decision curve."
    )


def _checks(study: FinishedStudy) -> str:
    checks, sentences = study.checks, []
    if found := checks.external:
        excluded = ", after removing any that repeated a training row or patient" * bool(found.cautions)
        sentences.append(
            f"The final model was validated externally on {counted(found.rows, 'row')} "
            f"({found.source}){excluded}; these rows took no part in any choice."
        )
    if columns := list(dict.fromkeys(f"“{one.column}”" for one in checks.subgroups)):
        sentences.append(f"Subgroups by {series(columns)} were scored on the pooled held-out predictions.")
    if panels := [f"{one.feature}: {', '.join(one.columns)}" for one in checks.panels]:
        sentences.append(
            f"Panels of features ({'; '.join(panels)}) were compared with all features by refitting "
            "each outer split's configuration on them."
        )
    return " ".join(sentences)


def _intervals(studies: Sequence[FinishedStudy]) -> str:
    protocol = studies[0].record.protocol
    opening = "Approximate 95% intervals" + (
        ", also of paired differences between models," * (len(studies) > 1)
    )
    units = "group of held-out rows" if protocol.groups else "held-out row"
    between = ", and adds the variance between the folds' models" * (protocol.outer_splits > 1)
    return (
        f"{opening} rest on the influence of each {units} on the metric (the infinitesimal jackknife). The "
        f"variance is inflated by the ratio of test to training rows, after Nadeau and Bengio{between}. The "
        "limits use Student's t, and allow for skewness as Wilson's interval does."
    )


def _ablation(study: FinishedStudy) -> str:
    if not study.result.ablations:
        return ""
    return (
        "Each feature's contribution was measured by leaving it out and refitting, on outer splits, the "
        "configuration that had been selected for each."
    )


def _software(record: StudyRecord) -> str:
    used = [f"{name} {record.versions[key]}" for key, name in LIBRARIES.items() if key in record.versions]
    return f"The analysis used {series(used)}."
