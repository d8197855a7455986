"""The columns of paired studies in order of importance, the same for figures and tables."""

from collections.abc import Sequence

from knndt.metric_names import loss_sign
from knndt.records import Scores
from knndt.store.folder import FinishedStudy

METHOD_NAMES = {
    "ablation": "Ablation",
    "permutation": "Permutation",
    "linear": "Linear regression",
    "forest": "Random forest",
}
# Method to model to column to importance. The model is None where the method does not depend on it.
Series = dict[str, dict[str | None, Scores]]


def importance_series(studies: Sequence[FinishedStudy]) -> Series:
    series: Series = {}
    for method in METHOD_NAMES:
        found = [(study.record.model, study.result.importances.get(method)) for study in studies]
        by_model: dict[str | None, Scores] = {model: values for model, values in found if values}
        if by_model:
            first = next(iter(by_model.values()))
            series[method] = {None: first} if method in ("linear", "forest") else by_model
    return series


def ranked_columns(series: Series) -> list[str]:
    """Largest first by the first method, summed over the models. The later methods break ties."""
    sizes: dict[str, list[float]] = {}
    for place, (method, by_model) in enumerate(series.items()):
        for values in by_model.values():
            for name, value in values.items():
                sizes.setdefault(name, [0.0] * len(series))[place] += (
                    abs(value) if method == "linear" else value
                )
    return sorted(sizes, key=sizes.__getitem__, reverse=True)


def ablated_columns(studies: Sequence[FinishedStudy]) -> list[str]:
    """Those whose loss hurts the models most come first."""
    harm: dict[str, float] = {}
    for study in studies:
        sign = loss_sign(study.record.protocol.metric)
        for entry in study.result.ablations:
            harm[entry.feature] = harm.get(entry.feature, 0.0) + sign * entry.change.value
    return sorted(harm, key=harm.__getitem__, reverse=True)
