"""Fill gaps, and turn categories into 0/1 columns."""

from knndt.errors import series
from knndt.models.encoding import IMPUTERS, Encoder
from knndt.parameters import Parameter
from knndt.records.data import DataSummary
from knndt.steps.base import Context, Step, Values

IMPUTATIONS = {"median": "the median", "regression": "ridge regression on other features"}


def build(context: Context, imputer: str) -> Encoder | None:
    return None if context.only_numbers else Encoder(list(context.n_levels), imputer)


def words(values: Values, data: DataSummary) -> str:
    clauses, imputers = [], values["imputer"]
    categorical = [column for column in data.features if column.kind == "categorical"]
    if any(column.missing for column in data.features if column.kind == "numeric"):
        ways = series([IMPUTATIONS[name] for name in imputers], "or")
        clauses.append(
            f"missing numbers were imputed by {ways}{', as the search chose' * (len(imputers) > 1)}"
        )
    if any(column.gap_level for column in categorical):
        clauses.append("missing categories formed a level of their own")
    if any(column.missing and not column.gap_level for column in categorical):
        clauses.append("isolated missing categories were imputed by the mode")
    if categorical:
        clauses.append("categorical features were one-hot encoded, with any rare levels pooled")
    return "; ".join(clauses)


ENCODE = Step(build, [Parameter("imputer", choices=IMPUTERS)], order=0, words=words, holds_rows=False)
