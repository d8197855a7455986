"""One model's studies of one dataset under several seeds, taken together."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Protocol, Self, TypeVar

from knndt.records import Scores
from knndt.records.checks import Checks
from knndt.records.results import Estimate, HeldOut, Result
from knndt.records.study import StudyRecord


class Assessed(Protocol):
    @property
    def record(self) -> StudyRecord: ...

    @property
    def result(self) -> Result: ...

    @property
    def checks(self) -> Checks: ...

    @property
    def other_seeds(self) -> Sequence[Self]: ...

    def held_out(self) -> HeldOut: ...


S = TypeVar("S", bound=Assessed)


def every_seed(study: S) -> list[S]:
    return [study, *study.other_seeds]


def pool(estimates: Sequence[Estimate]) -> Estimate:
    """The mean, with the mean of the intervals' ends.

    Every seed splits the same rows, so their errors are far from independent. The margin of a mean is at most
    the mean of the margins, which it reaches when the errors move as one.
    """
    return Estimate(
        value=fmean(one.value for one in estimates),
        low=fmean(one.low for one in estimates),
        high=fmean(one.high for one in estimates),
    )


def pooled_scores(study: Assessed) -> dict[str, Estimate]:
    if not study.other_seeds:
        return study.result.headline
    headlines = [one.result.headline for one in every_seed(study)]
    return {name: pool([own[name] for own in headlines]) for name in _shared_metrics(study)}


def pooled_baseline(study: Assessed) -> Scores:
    seeds = every_seed(study)
    return {name: fmean(one.result.baseline[name] for one in seeds) for name in _shared_metrics(study)}


def spread_over_seeds(study: Assessed) -> Scores:
    """Each score's standard deviation; empty for one seed."""
    seeds, names = every_seed(study), _shared_metrics(study) if study.other_seeds else []
    return {name: stdev(one.result.headline[name].value for one in seeds) for name in names}


def _shared_metrics(study: Assessed) -> list[str]:
    """A study of format 1 lacks some."""
    return [
        name
        for name in study.result.headline
        if all(name in one.result.headline for one in study.other_seeds)
    ]
