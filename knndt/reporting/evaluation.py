"""Scores on rows from elsewhere, and of subgroups, as tables and sentences."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from knndt.analysis.intervals import excludes_zero
from knndt.errors import counted
from knndt.metric_names import LABELS, METRICS, loss_sign
from knndt.records.checks import Subgroup, Validation
from knndt.records.results import Estimate
from knndt.reporting.verdicts import with_interval

if TYPE_CHECKING:
    import pandas as pd

Rows = list[list[str]]  # the header first
Estimates = Mapping[str, Estimate]
SUBGROUP_MEASURES = ("roc_auc", "recall", "specificity", "observed_expected", "mae", "r2")


@dataclass(frozen=True, repr=False)
class EvaluationResult:
    validation: Validation
    metric: str
    own: Estimates  # the model's nested or test scores, from its study
    threshold: float | None
    against: str | None
    differences: Estimates  # this model's scores minus the other's

    @property
    def rows(self) -> int:
        return self.validation.rows

    @property
    def scores(self) -> "pd.DataFrame":
        """A row per measure: its `score` here with the interval, the study's `own`, and any `difference`."""
        table = estimates_frame(self.validation.scores)
        table["own"] = estimates_frame(self.own)["score"]
        if self.against:
            table[["difference", "difference_low", "difference_high"]] = estimates_frame(self.differences)
        return table

    @property
    def subgroups(self) -> "pd.DataFrame":
        return subgroups_frame(self.validation.subgroups)

    @property
    def is_worse(self) -> bool:
        """Whether the model is clearly worse than the one that it was set against."""
        gap = self.differences.get(self.metric)
        return gap is not None and excludes_zero(gap) and loss_sign(self.metric) * gap.value > 0

    def as_json(self) -> dict[str, Any]:
        found = self.validation
        fields = {
            "rows": found.rows,
            **scores_json(found.scores),
            "own": scores_json(self.own),
            "baseline": found.baseline,
            "threshold": self.threshold,
            "net_benefit": found.net_benefit,
            "subgroups": subgroups_json(found.subgroups),
            "cautions": found.cautions,
        }
        if self.against:
            gaps = scores_json(self.differences)
            fields["against"] = {
                "differences": gaps["scores"],
                "intervals": gaps["intervals"],
                "metric": self.metric,
                "worse": self.is_worse,
            }
        return fields

    def tables(self) -> list[Rows]:
        columns = {
            "on these rows": self.validation.scores,
            "in its own study": self.own,
            "minus the other": self.differences,
        }
        subgroups = subgroup_rows({"": self.validation.subgroups}, self.metric)
        return [
            side_by_side({name: own for name, own in columns.items() if own}),
            *[subgroups] * (len(subgroups) > 1),
        ]

    def lines(self) -> list[str]:
        found = self.validation
        at = "" if self.threshold is None else f", at a threshold of {self.threshold:.3g}"
        lines = [f"{counted(found.rows, 'row')} of {found.source}{at}. Intervals are approximate, at 95%."]
        if gap := self.differences.get(self.metric):
            side = "clearly worse than" if self.is_worse else "clearly better than"
            verdict = side if excludes_zero(gap) else "not clearly different from"
            lines.insert(
                0,
                f"This model is {verdict} {self.against}; "
                f"{METRICS[self.metric].label}, this minus that: {with_interval(gap)}.",
            )
        return [*lines, *(f"Caution: {text}" for text in found.cautions)]

    def _frames(self) -> list["pd.DataFrame"]:
        import pandas as pd

        return [pd.DataFrame(rows, columns=header) for header, *rows in self.tables()]

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *(frame.to_string(index=False) for frame in self._frames())])

    def _repr_html_(self) -> str:
        tables = "".join(frame.to_html(index=False) for frame in self._frames())
        return "".join(f"<p>{html.escape(line)}</p>" for line in self.lines()) + tables


def side_by_side(columns: Mapping[str, Estimates]) -> Rows:
    names = [name for name in LABELS if any(name in own for own in columns.values())]
    rows = [[LABELS[name], *(_cell(own, name) for own in columns.values())] for name in names]
    return [["measure", *columns], *rows]


def subgroup_rows(by_model: Mapping[str, Sequence[Subgroup]], metric: str) -> Rows:
    """A model without a name gets no column for it."""
    found = [(model, one) for model, own in by_model.items() for one in own]
    names = [
        name
        for name in dict.fromkeys([metric, *SUBGROUP_MEASURES])
        if any(name in one.scores for _, one in found)
    ]
    rows = [["model", "subgroup", "rows", *(LABELS[name] for name in names or [metric])]]
    for model, one in found:
        cells = [_cell(one.scores, name) for name in names or [metric]]
        rows.append([model, f"{one.column}: {one.name}", f"{one.rows:,}", one.note or cells[0], *cells[1:]])
    return rows if any(by_model) else [row[1:] for row in rows]


def _cell(scores: Estimates, name: str) -> str:
    return with_interval(scores[name]) if name in scores else ""


def scores_json(scores: Estimates) -> dict[str, Any]:
    return {
        "scores": {name: own.value for name, own in scores.items()},
        "intervals": {name: [own.low, own.high] for name, own in scores.items()},
    }


def subgroups_json(subgroups: Sequence[Subgroup]) -> list[dict[str, Any]]:
    return [one.model_dump(exclude={"scores"}) | scores_json(one.scores) for one in subgroups]


def estimates_frame(scores: Estimates) -> "pd.DataFrame":
    import pandas as pd  # the commands that print stored results do without it

    rows = [(own.value, own.low, own.high) for own in scores.values()]
    return pd.DataFrame(rows, index=list(scores), columns=["score", "low", "high"], dtype=float)


def subgroups_frame(subgroups: Sequence[Subgroup]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        {"column": one.column, "subgroup": one.name, "rows": one.rows}
        | {
            name + end: value
            for name, own in one.scores.items()
            for end, value in (("", own.value), ("_low", own.low), ("_high", own.high))
        }
        | {"note": one.note}
        for one in subgroups
    )
