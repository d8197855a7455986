"""The reference that the other models must beat: logistic regression, or ridge for a numeric target."""

from knndt.families.base import Family
from knndt.models.linear import LinearClassifier, LinearRegressor
from knndt.parameters import Parameter

# From almost none, which nearly collinear columns can need, to almost only the intercept.
PENALTIES = [0.0001, 0.001, 0.01, 0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0]

LINEAR = Family(
    "an L2-penalised linear model (logistic regression for classes, ridge regression for numbers)",
    LinearClassifier,
    LinearRegressor,
    [Parameter("penalty", PENALTIES, simpler=1, least=PENALTIES[0], most=PENALTIES[-1])],
    is_slow=lambda params: True,
    reference=True,
    holds_rows=False,
)
