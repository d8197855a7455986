"""A saved pipeline, step by step, as a program."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from knndt.errors import UserError
from knndt.models.calibration import CLIP
from knndt.models.encoding import NUMERIC, Encoder
from knndt.models.formulas import Branches, Lines
from knndt.models.predictions import Predictions
from knndt.models.scalers import STAGES, FeatureScaler
from knndt.records.data import Column
from knndt.search.anatomy import offers, recipe_of
from knndt.search.recipe import Recipe
from knndt.standalone.program import Answer, Program, number
from knndt.standalone.reading import category_reading, number_reading
from knndt.steps.base import in_words
from knndt.steps.calibrate import Calibrator
from knndt.steps.decide import Threshold
from knndt.steps.select import Selector

LEAST_EXPONENT = -300.0  # some databases refuse a result that underflows


def translated(pipeline: Pipeline, program: Program) -> str:
    recipe = recipe_of(pipeline)
    if not offers(recipe, "formula"):
        raise UserError(
            "Only a decision tree or the linear model can be written as code. Name one with --model, "
            "or leave --format out for a folder that `knndt predict` and MLflow load."
        )
    (_, encoder), *steps = recipe.before_
    names = _encoded(program, encoder, [Column(**fields) for fields in pipeline["columns"].columns])
    for _, step in steps:
        if type(step) is Selector:
            names = _selected(program, step, names)
        elif type(step) is FeatureScaler:
            names = _scaled(program, step, names)
        elif not hasattr(step, "fit_resample"):
            raise _untranslatable(step)
    formula = recipe.estimator_.formula()
    if isinstance(formula, Branches):
        return program.text_of_branches(formula, names, _leaves(program, recipe, formula))
    return program.text(_by_lines(program, formula, names, recipe.endings_[0]))


def _untranslatable(step: object) -> UserError:
    return UserError(
        f"This model's step {type(step).__name__} cannot be written as code. Run the search without "
        "that step, or leave --format out."
    )


def _encoded(program: Program, encoder: Encoder, columns: Sequence[Column]) -> list[str]:
    cells = [
        program.read(category_reading(column, encoder.readings_of(place), encoder.fill_[place]))
        if column.kind == "categorical"
        else program.read(category_reading(column) if column.order else number_reading(column))
        for place, column in enumerate(columns)
    ]
    names, words = [], list(map(in_words, encoder.output_names(columns)))
    for own, source, level in zip(words, encoder.sources_.tolist(), encoder.levels_.tolist(), strict=True):
        cell = cells[source]
        if level == NUMERIC:
            value = program.choice([(program.is_gap(cell), number(encoder.fill_[source]))], cell)
        else:
            value = program.choice([(f"{cell} {program.EQUALS} {level}", "1")], "0")
        names.append(program.let(own, value))
    filled = list(names)
    for place, column in enumerate(encoder.regressed_):
        guess = program.let(
            "guess", program.weighted_sum(encoder.intercepts_[place], encoder.slopes_[place], names)
        )
        case = (
            program.is_gap(cells[encoder.sources_[column]]),
            program.clipped(guess, *encoder.ranges_[place]),
        )
        filled[column] = program.let(words[column], program.choice([case], names[column]))
    return filled


def _selected(program: Program, selector: Selector, names: list[str]) -> list[str]:
    if selector.method != "pca":
        return [names[place] for place in selector.kept_]
    centred = [f"({name} - {number(centre)})" for name, centre in zip(names, selector.centre_, strict=True)]
    return _projected(program, "component", selector.axes_, centred)


def _projected(program: Program, word: str, axes: np.ndarray, names: list[str]) -> list[str]:
    return [program.let(word, program.weighted_sum(0, axis, names)) for axis in axes]


def _scaled(program: Program, scaler: FeatureScaler, names: list[str]) -> list[str]:
    stages, scaled = STAGES[scaler.kind], []
    if stages.each_column == "rank":
        raise UserError(
            f"The scaler '{scaler.kind}' needs every training value, so it cannot be written as code. "
            "Run the search with another, or leave --format out."
        )
    for place, name in enumerate(names):
        value = name
        if stages.each_column == "log":
            lowest, knee = number(scaler.lowest_[place]), scaler.knee_[place]
            above = program.choice([(f"{name} > {lowest}", f"{name} - {lowest}")], "0.0")
            value = f"{program.LOG}(1 + ({above}) / {number(knee)})" if np.isfinite(knee) else "0.0"
        if stages.each_column != "none":
            value = f"({value} - {number(scaler.centre_[place])}) / {number(scaler.width_[place])}"
        if stages.weighs:
            value += f" * {number(scaler.stretch_[place])}"
        scaled.append(program.let(f"scaled {name.rpartition('_')[0]}", value))
    if stages.maps:
        return _projected(program, "mapped", scaler.map_, scaled)
    return scaled + (_projected(program, "projection", scaler.directions_, scaled) if stages.appends else [])


def _leaves(program: Program, recipe: Recipe, branches: Branches) -> dict[int, Answer]:
    """There are only so many answers, so the steps after the model are taken here, once."""
    leaves = np.flatnonzero(branches.inputs < 0)
    predicted = Predictions(branches.values[leaves])
    for step in recipe.endings_[0]:
        predicted = step.transform(predicted)
    return {
        leaf: Answer(program.literal(program.labels[decided]), list(map(number, values)))
        if program.labels
        else Answer(number(decided))
        for leaf, values, decided in zip(leaves.tolist(), predicted.values, predicted.decided(), strict=True)
    }


def _by_lines(program: Program, lines: Lines, names: list[str], ending: Sequence[Any]) -> Answer:
    scores = [
        program.let("score", program.weighted_sum(intercept, slopes, names)) if intercept > -np.inf else None
        for slopes, intercept in zip(*lines, strict=True)
    ]
    shares, prediction = (_softmax(program, scores), None) if program.labels else ([], scores[0])
    labels = list(map(program.literal, program.labels))
    for step in ending:
        if type(step) is Calibrator:
            shares = _calibrated(program, step, shares)
        elif isinstance(step, Threshold):
            reached = f"{shares[step.positive]} >= {number(step.threshold_)}"
            prediction = program.choice([(reached, labels[step.positive])], labels[1 - step.positive])
        else:
            raise _untranslatable(step)
    if prediction is None:
        top = program.largest(shares)
        cases = [(f"{share} >= {top}", label) for share, label in zip(shares, labels, strict=True)]
        prediction = program.choice(cases[:-1], labels[-1])
    return Answer(prediction, shares)


def _softmax(program: Program, scores: Sequence[str | None]) -> list[str]:
    """None is the score of a class that training lacked."""
    top, powers = program.largest([score for score in scores if score]), []
    for score in scores:
        behind = score and program.clipped(program.let("behind", f"{score} - {top}"), LEAST_EXPONENT, np.inf)
        powers.append(program.let("power", f"{program.EXP}({behind})" if behind else "0.0"))
    total = program.let("total", " + ".join(powers))
    return [program.let("probability", f"{power} / {total}") for power in powers]


def _calibrated(program: Program, step: Calibrator, shares: list[str]) -> list[str]:
    if step.positive < 0:
        logs = [f"{program.LOG}({program.clipped(share, CLIP, np.inf)})" for share in shares]
        return _softmax(
            program, [program.let("calibrated", f"{number(step.slope_)} * {log}") for log in logs]
        )
    risk = program.let("risk", program.clipped(shares[step.positive], CLIP, 1 - CLIP))
    odds = f"{number(step.intercept_)} + {number(step.slope_)} * {program.LOG}({risk} / (1 - {risk}))"
    scores = [program.let("calibrated", "0.0"), program.let("calibrated", odds)]
    return _softmax(program, scores if step.positive else scores[::-1])
