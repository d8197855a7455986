"""Further looks at a finished study, which decide nothing: other rows, subgroups, fewer columns."""

from knndt.records import FORMAT_VERSION, Curves, Record
from knndt.records.results import Ablation, Estimate


class Subgroup(Record):
    column: str
    name: str
    rows: int
    scores: dict[str, Estimate]  # empty if there are too few rows to score
    note: str = ""  # why


class Validation(Record):
    """The final model on rows from elsewhere."""

    source: str
    rows: int
    scores: dict[str, Estimate]  # the metrics that these rows define, then the measures of calibration
    baseline: dict[str, float]  # of answering with the training rows' class shares
    net_benefit: dict[str, float]  # by threshold, for two classes
    curves: Curves = {}  # for two classes: `roc`, and the calibration plot's `predicted` and `observed`
    subgroups: list[Subgroup]
    notes: list[str]  # on reading the rows; they may quote cells
    cautions: list[str]


class Panel(Ablation):
    """The headline evaluation, refitted on some columns alone. `feature` is the panel's name."""

    columns: list[str]
    estimates: dict[str, Estimate]


class Checks(Record):
    format: int = FORMAT_VERSION
    asked: str = ""  # a hash of the request, and of the rows that it names
    external: Validation | None = None
    subgroups: list[Subgroup] = []
    panels: list[Panel] = []
    columns_kept: dict[int, dict[str, Estimate]] = {}  # the headline with the most important few alone
