"""How much of its space a search saw, which its sampler's name does not tell."""

from knndt.errors import counted
from knndt.store.folder import FinishedStudy


def is_exhaustive(study: FinishedStudy) -> bool:
    return study.result.trials >= study.record.traits.size


def was_chosen(study: FinishedStudy) -> bool:
    """Whether the final configuration was picked among several."""
    return study.result.trials > 1 or study.record.source is not None


def extent(study: FinishedStudy) -> str:
    """Such as `all 2,250 configurations`."""
    count = study.result.trials
    if is_exhaustive(study):
        return "one configuration" if count == 1 else f"all {count:,} configurations"
    how = {
        "grid": "sampled from the grid",
        "random": "drawn at random",
        "tpe": "proposed by a tree-structured Parzen estimator (TPE) after a random start",
    }
    return f"{counted(count, 'configuration')} {how[study.record.sampler]}"
