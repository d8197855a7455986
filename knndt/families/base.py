"""All that the rest of knndt knows about a kind of model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from knndt.parameters import Parameter
from knndt.records import Params
from knndt.records.data import DataSummary
from knndt.records.results import TreeNode
from knndt.selection import Selection
from knndt.steps.base import InputName


class Explanation(NamedTuple):
    """A fitted model in the user's names."""

    text: str
    diagram: TreeNode | None = None
    fewest_rows: int | None = None  # behind any one of its answers, if it answers by groups of rows


@dataclass(frozen=True)
class Family:
    """`words` names the model in the methods paragraph. The estimators are scikit-learn classes.

    The first of `parameters` with a simpler direction is the one that figures plot the score against.
    """

    words: str
    classifier: type | None = None
    regressor: type | None = None
    parameters: Sequence[Parameter] = ()
    _: KW_ONLY
    # For a table, the only combinations of some default choices that are worth their time.
    combinations: Callable[[DataSummary], list[Params]] | None = None
    steps: Sequence[str] = ()  # its own, as `module:attribute`, beside those that every family has
    fixed: Mapping[str, Any] = field(default_factory=lambda: {"scaler": "standard"})  # unless searched
    refused: Sequence[str] = ()  # settings of the estimator or of a step that a config may not give
    plot_by: Sequence[str] = ()  # the setting that gets a line per choice, then one that gets a plot
    # Called with the fitted estimator, the names of its inputs, and the class labels.
    explain: Callable[[Any, Sequence[InputName], Sequence[str]], Explanation] | None = None
    is_slow: Callable[[Params], bool] = lambda params: False  # then ablation uses one repeat's folds
    holds_rows: bool = True  # so that the model stays out of outside stores
    reference: bool = False  # a yardstick for the others, exported only by name
    # A family without estimators is the mean of the trials that `selection` takes from the `source` model.
    source: str | None = None
    selection: Selection | None = None
