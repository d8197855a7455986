"""Everything that a study will do, decided and checked before any of it is done."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import knndt
from knndt.config.schema import Config, path_keys
from knndt.data.dataset import Dataset
from knndt.errors import UserError, listing, unknown
from knndt.families import FAMILIES
from knndt.families.base import Family
from knndt.metric_names import DEFAULT_METRIC, METRICS, METRICS_BY_TASK
from knndt.records import MEMBERS, Params
from knndt.records.data import DataSummary
from knndt.records.identity import study_id
from knndt.records.study import Candidate, Dimension, SeedPool, StudyRecord, Trial
from knndt.resampling.folds import Folds, make_folds
from knndt.search.catalogue import Declared, capped, make_learner
from knndt.search.learner import Learner
from knndt.search.loop import Budget, make_budget
from knndt.search.problem import Problem
from knndt.search.space import Space, parse_dimension, value_at
from knndt.search.traits import fingerprints, references, traits_of
from knndt.selection import Selection

LIBRARIES = ("numpy", "numba", "scikit-learn", "optuna", "pandas", "mlflow")


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """One model on one dataset."""

    record: StudyRecord
    dataset: Dataset
    problem: Problem
    folds: Folds
    declared: Declared
    learner: Learner
    budget: Budget
    source: "StudyPlan | None" = None  # the search whose trials this model is a mean of
    selection: Selection | None = None  # of those trials

    def members_among(self, candidates: Sequence[Candidate]) -> list[Params]:
        assert self.source and self.selection
        chosen = self.selection.choose(candidates, self.source.learner.criteria(self.record.protocol))
        return [one.params for one in chosen]

    def after(self, source_trials: Sequence[Trial]) -> "StudyPlan":
        """A mean's plan, once its source has run. A longer search gives it another id."""
        members = self.members_among([one.candidate(self.record.protocol.metric) for one in source_trials])
        space = _only(members)
        config = self.record.config
        section = config["models"][self.record.model] | {MEMBERS: members}
        record = self.record.model_copy(
            update={"space": space.dimensions, "config": config | {"models": {self.record.model: section}}}
        )
        return _identified(
            replace(self, record=record, learner=replace(self.learner, space=space)), len(source_trials)
        )


class _Model(NamedTuple):
    declared: Declared
    learner: Learner
    mean: tuple[str, Family] | None = None  # for a mean of configurations: its family, with its reference
    source: str | None = None  # the model whose trials it is made from, unless the config lists its members


def plan_studies(config: Config, dataset: Dataset, root: Path) -> list[StudyPlan]:
    """A plan per model. A path inside `root`, the workspace, is remembered relative to it."""
    metric = _objective(config, dataset.summary)
    models = {name: _model(name, config, dataset.summary) for name in config.models}
    for source in [model.source for model in models.values() if model.source]:
        models[source] = models.get(source) or _model(source, config, dataset.summary)
    replay = _is_replay(config, dataset, [model.learner for model in models.values()])
    # A winner was chosen on these very rows, so nesting its one configuration would pass luck off as skill.
    evaluation = "cv" if replay and config.evaluation == "nested" else config.evaluation
    folds = make_folds(dataset, config, metric, evaluation)
    problem = Problem.of(dataset, folds.groups)

    rule = config.selection if folds.protocol.folds > 1 else "best"  # one split has no standard error

    @cache
    def plan(name: str) -> StudyPlan:
        declared, uncapped, mean, source = models[name]
        learner, notes = capped(uncapped, declared, uncapped.smallest_training_set(problem, folds.searched()))
        traits = traits_of(name, declared, learner.space, learner.fixed, dataset.summary, rule)
        if mean and mean[1].selection:
            family = mean[1]
            changes = {"words": family.words, "size": 1, "selection": mean[1].selection.words}
            traits = traits.model_copy(update=changes | {"reference": family.reference})
            learner = replace(learner, space=Space({}) if source else learner.space, shared_params=None)
        budget = (
            Budget("grid", 1, None, config.seed)
            if mean
            else make_budget(name, learner.space, config.search, config.seed)
        )
        record = StudyRecord(
            id="",
            dataset=config.name or "",
            model=name,
            estimator=mean[0] if mean else learner.reference,
            complexity=None if mean else next(iter(learner.simpler_when), None),
            space=learner.space.dimensions,
            traits=traits,
            sampler=budget.sampler,
            protocol=folds.protocol,
            data=dataset.summary,
            data_hash=dataset.hash,
            config=_stored_config(config, name, models[name], learner, root),
            ablation=config.ablation and not mean,
            source=source,
            pool=None if replay else _pool(config, name, source),
            replay=replay,
            versions=_versions(),
            created=datetime.now(UTC),
            notes=[*folds.notes, *notes],
        )
        searched = plan(source) if source else None
        planned = StudyPlan(
            record, dataset, problem, folds, declared, learner, budget, searched, mean and mean[1].selection
        )
        return _identified(planned, searched.budget.trials if searched else 0)

    return list(map(plan, config.models))


def _identified(plan: StudyPlan, source_trials: int) -> StudyPlan:
    record, learner = plan.record, plan.learner
    options = {
        "reading": plan.dataset.reading,
        "combinations": learner.space.combinations,
        "inner splits": plan.folds.inner_hash(),
        "source": plan.source and (plan.source.record.id, source_trials),
        "members of": record.estimator != learner.reference and learner.reference,
    }
    # The protocol holds the seed already. Ids have always named it again for other people's estimators.
    fixed = {
        key: own
        for key, own in learner.fixed.items()
        if key != "random_state" or learner.reference not in FAMILIES
    }
    # The source decides a mean's members, so its id is known before they are.
    deciding = record.model_copy(update={"space": {}}) if plan.source else record
    identity = study_id(
        deciding,
        plan.dataset.labels,
        fixed,
        [] if plan.source else fingerprints(learner, plan.declared),
        options,
    )
    return replace(plan, record=record.model_copy(update={"id": identity}))


def _model(name: str, config: Config, data: DataSummary) -> _Model:
    section = config.section(name)
    declared = Declared.in_section(name, section)
    if declared.family.source is None:
        return _Model(declared, make_learner(name, declared, section, config, data))
    mean, source = (declared.reference, declared.family), str(section.pop("of", declared.family.source))
    members = section.pop(MEMBERS, None)
    if section:
        problem = unknown(f"setting of model {name}:", min(section), ["of", MEMBERS])
        raise UserError(f"{problem} Its trials are those of models.{source}.")
    section = config.section(source) | ({"steps": declared.own_steps} if declared.own_steps else {})
    inner = Declared.in_section(source, section)
    if inner.family.source:
        raise UserError(f"models.{name}.of must name a model that is searched, which {source} is not.")
    if members is None:
        if declared.own_steps:
            raise UserError(f"The steps of {name} are those of its trials. List them under models.{source}.")
        return _Model(inner, make_learner(source, inner, section, config, data), mean, source)
    if not (members and isinstance(members, list) and all(isinstance(own, dict) for own in members)):
        raise UserError(f"models.{name}.{MEMBERS} takes a list of configurations, each a map of settings.")
    members = value_at(parse_dimension(f"models.{name}.{MEMBERS}", [members], None), 0)
    used = {key: [own[key] for own in members if key in own] for member in members for key in member}
    return _Model(inner, replace(make_learner(name, inner, used, config, data), space=_only(members)), mean)


def _pool(config: Config, model: str, source: str | None) -> SeedPool | None:
    if len(config.seeds) < 2:
        return None
    deciding = config.model_dump(exclude={"seed", "jobs", "models", "code", "data"})
    reading = config.data.model_dump(exclude={"source", "test"})
    asked = repr([deciding, reading, config.section(model), config.section(source or model)])
    return SeedPool(seeds=config.seeds, key=hashlib.sha256(asked.encode()).hexdigest()[:12])


def _only(members: list[Params]) -> Space:
    return Space({MEMBERS: Dimension(choices=[members])})


def _objective(config: Config, data: DataSummary) -> str:
    metric = config.metric or DEFAULT_METRIC[data.task]
    if metric not in METRICS_BY_TASK[data.task]:
        raise UserError(
            f"'{data.target}' is a {data.task} target, which {metric} cannot score. "
            f"Choose from: {listing(METRICS_BY_TASK[data.task])}."
        )
    if data.positive_is_guess and METRICS[metric].needs_positive:
        raise UserError(
            f"{metric} depends on which class is positive. Name it with --positive: {listing(data.classes)}."
        )
    return metric


def _stored_config(config: Config, name: str, model: _Model, learner: Learner, root: Path) -> dict[str, Any]:
    fields = config.model_dump(mode="json", exclude={"jobs", "models", "seeds"})
    for section, key in path_keys(fields):
        if (path := Path(section[key])).is_relative_to(root):
            section[key] = f"./{path.relative_to(root).as_posix()}"
    if all(reference.startswith("sklearn.") for reference in references(model.learner)):
        fields["code"] = None
    own: dict[str, Any] = {"estimator": learner.reference}
    if model.mean:
        own = {"estimator": model.mean[0], "of": learner.reference}
    if model.declared.own_steps:
        own["steps"] = model.declared.own_steps
    for key, dimension in learner.space.dimensions.items():
        choices = dimension.choices or dimension.model_dump(exclude_defaults=True)
        own[key] = choices[0] if key == MEMBERS else choices  # type: ignore[index]
    return fields | {"models": {name: own}}


def _is_replay(config: Config, dataset: Dataset, learners: list[Learner]) -> bool:
    """Whether this is an exported winner, on its own dataset or on the same data under another name."""
    if config.origin is None or any(learner.space.size > 1 for learner in learners):
        return False
    return config.origin.dataset == config.name or config.origin.data_hash == dataset.hash


@cache
def _versions() -> dict[str, str]:
    own = {"knndt": knndt.__version__, "python": platform.python_version()}
    return own | {library: version(library) for library in LIBRARIES}
