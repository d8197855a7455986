"""What a study's family and steps declare, gathered for its record and for its id."""

from collections.abc import Iterable
from typing import Any

from knndt.families import FAMILIES
from knndt.models.extensions import is_reference
from knndt.models.fingerprint import code_fingerprint
from knndt.records import Params
from knndt.records.data import DataSummary
from knndt.records.study import Traits
from knndt.search.catalogue import Declared
from knndt.search.learner import Learner
from knndt.search.space import Space, extremes
from knndt.selection import SELECTIONS


def traits_of(
    model: str, declared: Declared, space: Space, fixed: Params, data: DataSummary, selection: str
) -> Traits:
    family, parameters = declared.family, declared.parameters.values()
    values = {own.name: [fixed.get(own.name, own.unset)] for own in parameters}
    values |= {name: extremes(dimension) for name, dimension in space.dimensions.items()}
    clauses = (_evaluated(step.words, values, data) for step in declared.steps.values())
    return Traits(
        words=family.words,
        place=list(FAMILIES).index(model) if model in FAMILIES else None,
        reference=family.reference,
        holds_rows=family.holds_rows
        or any(_evaluated(own.holds_rows, values) for own in declared.steps.values()),
        size=space.size,
        labels={own.name: own.label for own in parameters if own.label},
        short={own.name: own.short for own in parameters if own.short},
        plot_by=list(family.plot_by),
        terms={
            term: text for own in parameters for term, text in own.terms.items() if term in values[own.name]
        },
        remarks={term: text for own in parameters for term, text in own.remarks.items()},
        steps=list(filter(None, clauses)),
        selection=SELECTIONS[selection].words,
    )


def _evaluated(declaration: Any, *arguments: Any) -> Any:
    return declaration(*arguments) if callable(declaration) else declaration


def references(learner: Learner) -> list[str]:
    """Each `module:attribute` that fitting would import."""
    dimensions = learner.space.dimensions.values() if hasattr(learner.estimator_class, "check_params") else ()
    choices = _leaves(dimension.choices for dimension in dimensions)
    return list(
        filter(is_reference, [learner.reference, *choices, *(step.reference for step in learner.steps)])
    )


def _leaves(values: Iterable[Any]) -> list[Any]:
    nested = (value.values() if isinstance(value, dict) else value for value in values)
    return [
        leaf
        for value in nested
        for leaf in ([value] if isinstance(value, str | int | float | None) else _leaves(value))
    ]


def fingerprints(learner: Learner, declared: Declared) -> list[str]:
    """They change when the user's own code does."""
    code = {
        name: step.build
        for name, step in declared.steps.items()
        if step.build.__module__ != "knndt.search.lookup"
    }
    code[learner.reference] = learner.estimator_class
    return [code_fingerprint(reference, code.get(reference)) for reference in references(learner)]
