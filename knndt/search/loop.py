"""The search: propose configurations that are new, and score them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from optuna.samplers import TPESampler
from optuna.trial import TrialState

from knndt.config.schema import Search
from knndt.errors import UserError
from knndt.records import Params
from knndt.records.study import Candidate
from knndt.search.engine import Batch, Outcome, Scorer, plan_batches
from knndt.search.learner import Learner
from knndt.search.optuna_space import OptunaSpace, open_study
from knndt.search.space import Space, count, distinct, identity, values

Sampler = Literal["grid", "tpe", "random"]
MOST_TRIALS = 100_000
RANDOM_TRIALS_BEFORE_TPE = 10
MOST_SETTINGS_AHEAD = 1_000
NEIGHBOUR_TRIES = 20


@dataclass(frozen=True)
class Budget:
    sampler: Sampler
    trials: int  # at most the size of the space
    timeout: float | None
    seed: int


def make_budget(name: str, space: Space, search: Search, seed: int) -> Budget:
    limited = search.trials is not None or search.timeout is not None
    sampler = search.sampler if search.sampler != "auto" else "tpe" if limited else "grid"
    if space.size > MOST_TRIALS and (sampler == "grid" or not limited):
        size = "endless" if space.size == math.inf else f"{space.size:,} configurations"
        raise UserError(
            f"The space of model {name} is {size}, and a grid can hold {MOST_TRIALS:,}. "
            "Give a budget, such as --trials 200, with sampler auto, tpe or random."
        )
    trials = int(min(search.trials or MOST_TRIALS, space.size))
    if trials > MOST_TRIALS:
        raise UserError(f"A study can hold {MOST_TRIALS:,} trials; {trials:,} were asked for.")
    return Budget(sampler, trials, search.timeout, seed)


def planned_batches(learner: Learner, budget: Budget, tried: Sequence[Params] = ()) -> list[Batch] | None:
    """The rest of a search that does not depend on scores, or None for one that does."""
    space = learner.space
    if budget.sampler == "tpe" and (budget.trials < space.size or budget.timeout):
        return None
    if budget.sampler == "grid" or budget.trials == space.size:
        grid = space.grid()
        # Shuffled, so that a search cut short has seen a fair sample.
        wanted = [grid[place] for place in np.random.default_rng(budget.seed).permutation(len(grid))]
    else:
        wanted = _random_configurations(space, budget.trials, budget.seed)
    done = set(map(identity, tried))
    left = [name for name in map(identity, wanted) if name not in done][: max(budget.trials - len(tried), 0)]
    # Cut from the whole plan, so that a resumed search numbers its trials as an unbroken one.
    return _keeping(learner, plan_batches(learner, wanted[: budget.trials]), set(left))


def _keeping(learner: Learner, batches: list[Batch], identities: set[str]) -> list[Batch]:
    kept = (
        [params for group in batch for params in group.members if identity(params) in identities]
        for batch in batches
    )
    return [batch for members in kept for batch in plan_batches(learner, members)]


def search(scorer: Scorer, budget: Budget, tried: Sequence[Candidate]) -> Iterator[list[Outcome]]:
    """Yield newly scored configurations until the budget's number of trials is reached."""
    batches = planned_batches(scorer.learner, budget, [one.params for one in tried])
    return tpe_search(scorer, budget, tried) if batches is None else scorer.score(batches)


def tpe_search(scorer: Scorer, budget: Budget, tried: Sequence[Candidate]) -> Iterator[list[Outcome]]:
    learner = scorer.learner
    optuna_space, study = OptunaSpace(learner.space), open_study(scorer.metric, "proposals")
    study.add_trials(optuna_space.trial(one.params, one.value) for one in tried)
    done = {identity(one.params) for one in tried}
    opening = _random_configurations(learner.space, min(RANDOM_TRIALS_BEFORE_TPE, budget.trials), budget.seed)
    ahead: dict[str, Outcome] = {}
    for number in range(len(tried), budget.trials):
        # Seeded by the trial's number, so that a resumed search proposes what an unbroken one would.
        random = np.random.default_rng([budget.seed, number])
        if number < len(opening):
            params = opening[number]
        else:
            study.sampler = TPESampler(
                n_startup_trials=0, multivariate=True, seed=int(random.integers(2**32))
            )
            asked = study.ask(optuna_space.distributions)
            study.tell(asked, state=TrialState.FAIL)  # only its params are wanted, and they may be a repeat
            params = optuna_space.params(asked.params)
        params = _nearest_new(learner.space, params, done, random)
        if identity(params) not in ahead:
            for scored in scorer.score(plan_batches(learner, _sharing_its_fit(learner, params))):
                ahead |= {identity(one.params): (one, rest) for one, rest in scored}
        latest = ahead.pop(identity(params))
        done.add(identity(params))
        study.add_trial(optuna_space.trial(params, latest[0].value))
        yield [latest]


def _random_configurations(space: Space, number: int, seed: int) -> list[Params]:
    random = np.random.default_rng(seed)
    found: list[Params] = []
    while len(found) < number:
        found = distinct([*found, *(space.draw(random) for _ in range(number))])
    return found[:number]


def _nearest_new(space: Space, params: Params, done: set[str], random: np.random.Generator) -> Params:
    """`params` if it is new; else with one setting redrawn; else any new configuration."""
    candidate, tries = params, 0
    while identity(candidate) in done:
        kept = dict(params) if tries < NEIGHBOUR_TRIES else {}
        kept.pop(list(params)[random.integers(len(params))], None)
        candidate, tries = space.draw(random, kept), tries + 1
    return candidate


def _sharing_its_fit(learner: Learner, params: Params) -> list[Params]:
    """`params`, and the configurations that its fit scores almost for free."""
    space = learner.space
    free = {name: own for name, own in space.dimensions.items() if name in learner.free_params}
    if math.prod(map(count, free.values())) > MOST_SETTINGS_AHEAD:
        return [params]
    choices = (values(own) if name in free else [params.get(name)] for name, own in space.dimensions.items())
    fit = learner.fit_identity(params)
    variants = distinct([params, *map(space.configuration, product(*choices))])
    return [own for own in variants if learner.fit_identity(own) == fit]
