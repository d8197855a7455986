"""The search: propose configurations that are new, and score them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from knndt.config.schema import Search
from knndt.errors import UserError
from knndt.records import Params
from knndt.records.study import Candidate
from knndt.search.engine import Batch, Outcome, Scorer, plan_batches
from knndt.search.learner import Learner
from knndt.search.proposals import Proposer
from knndt.search.space import Space, count, distinct, identity, values

Sampler = Literal["grid", "tpe", "random"]
MOST_TRIALS = 100_000
RANDOM_TRIALS_BEFORE_TPE = 10
MOST_SETTINGS_AHEAD = 1_000
NEIGHBOUR_TRIES = 20
ROUND_GROWTH = 3  # a round adds a third to the trials so far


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
    learner, scored = scorer.learner, list(tried)
    done = {identity(one.params) for one in tried}
    proposer = Proposer(learner.space, scorer.metric)
    ahead: dict[str, Outcome] = {}
    for start, size in _rounds(learner):
        if len(scored) >= budget.trials:
            return
        if start + size <= len(scored):
            continue
        # Seeded by the round, so that a resumed search proposes what an unbroken one would.
        seed = int(np.random.default_rng([budget.seed, start]).integers(2**32))
        if start < RANDOM_TRIALS_BEFORE_TPE:
            opening = min(RANDOM_TRIALS_BEFORE_TPE, budget.trials)
            proposed = _random_configurations(learner.space, opening, budget.seed)[start : start + size]
        else:
            proposed = proposer.propose(scored[:start], size, seed)
        fresh = []
        for number, params in enumerate(proposed[: budget.trials - start], start):
            if number >= len(scored):
                fresh.append(_nearest_new(learner.space, params, done, [budget.seed, number, 1]))
                done.add(identity(fresh[-1]))
        unscored = {learner.fit_identity(own): own for own in fresh if identity(own) not in ahead}
        wanted = [own for params in unscored.values() for own in _sharing_its_fit(learner, params)]
        wanted += [own for own in fresh if identity(own) not in ahead]
        for batch in scorer.score(plan_batches(learner, distinct(wanted))):
            ahead |= {identity(one.params): (one, rest) for one, rest in batch}
        latest = [ahead.pop(identity(params)) for params in fresh]
        scored += [one for one, _ in latest]
        yield latest


def _rounds(learner: Learner) -> Iterator[tuple[int, int]]:
    """Each round's first trial and its size.

    Where one fit scores many configurations, a proposal takes longer than a trial, so rounds grow.
    """
    start, grows = 0, bool(learner.shared_params) and learner.space.size < math.inf
    while True:
        size = 1 if not grows else RANDOM_TRIALS_BEFORE_TPE if start == 0 else start // ROUND_GROWTH
        yield start, size
        start += size


def _random_configurations(space: Space, number: int, seed: int) -> list[Params]:
    random = np.random.default_rng(seed)
    found: list[Params] = []
    while len(found) < number:
        found = distinct([*found, *(space.draw(random) for _ in range(number))])
    return found[:number]


def _nearest_new(space: Space, params: Params, done: set[str], seed: list[int]) -> Params:
    """`params` if it is new; else with one setting redrawn; else any new configuration."""
    candidate, tries, random = params, 0, np.random.default_rng(seed)
    while identity(candidate) in done:
        kept = dict(params) if tries < NEIGHBOUR_TRIES else {}
        kept.pop(list(params)[int(random.random() * len(params))], None)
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
