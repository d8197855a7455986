"""Put the columns on comparable scales."""

from knndt.models.scalers import SCALERS, FeatureScaler
from knndt.parameters import Parameter
from knndt.records.data import DataSummary
from knndt.steps.base import Context, Step, Values

TERMS = {
    "rank": "replaces each value by its mid-rank among the training values",
    "discriminant": "standardises the features and appends their least-squares projection onto the target",
    "log": "standardises the logarithms of the shifted features",
    "logistic": "appends a penalised linear model's scores to the standardised logarithms",
    "importance": "weights mid-ranks by the features' importance in extremely randomised trees",
    "importance_logistic": "weights the logarithms by that importance and appends the linear model's scores",
    "nca": "maps the logarithms linearly by neighbourhood components analysis",
}


def build(context: Context, scaler: str) -> FeatureScaler | None:
    return None if scaler == "none" else FeatureScaler(scaler, context.task, context.seed)


def words(values: Values, data: DataSummary) -> str:
    return "features were standardised" * (list(values["scaler"]) == ["standard"])


def holds_rows(values: Values) -> bool:
    """The others keep the training values, or their extremes."""
    return not {"none", "standard", "discriminant"}.issuperset(values["scaler"])


SCALE = Step(
    build,
    [Parameter("scaler", choices=SCALERS, unset="none", terms=TERMS)],
    order=100,
    words=words,
    holds_rows=holds_rows,
)
