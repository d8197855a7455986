"""Advice for a winner that sits on an edge of its range."""

from knndt.parameters import Parameter
from knndt.records import Params
from knndt.search.plan import StudyPlan
from knndt.search.space import bounds, count, extremes, is_number


def edge_notes(plan: StudyPlan, best: Params, equally_good: list[Params]) -> list[str]:
    notes, rows = [], plan.learner.smallest_training_set(plan.problem, plan.folds.searched())
    for name, value in best.items():
        dimension = plan.learner.space.dimensions[name]
        ends = dimension.choices or bounds(dimension)
        if count(dimension) < 3 or not all(map(is_number, ends)):
            continue
        if any(other.get(name) != value for other in equally_good):
            continue
        parameter = plan.declared.parameters.get(name, Parameter(name))
        most = min(parameter.most, rows) if parameter.simpler else parameter.most
        if value == max(extremes(dimension)) and value < most:
            notes.append(f"The best {name}, {value}, is the largest tried: a wider range may do better.")
        elif value == min(ends) and value not in (0, 1) and value > parameter.least:
            notes.append(f"The best {name}, {value}, is the smallest tried: a wider range may do better.")
    return notes
