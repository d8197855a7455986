"""Optuna's TPE, asked for several configurations at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import TPESampler
from optuna.trial import TrialState

from knndt.records import Params
from knndt.records.study import Candidate
from knndt.search.optuna_space import OptunaSpace, open_study
from knndt.search.space import Space

DRAWS_PER_PROPOSAL = 24  # Optuna's default


class _ManyAtOnce(TPESampler):
    """TPE proposes the most promising of some draws. Its model is the dear part, so one serves many."""

    def __init__(self, joint: dict[str, BaseDistribution], count: int, seed: int) -> None:
        draws = DRAWS_PER_PROPOSAL * count
        super().__init__(n_startup_trials=0, n_ei_candidates=draws, multivariate=True, seed=seed)
        self.proposals: list[dict[str, float]] = [{} for _ in range(count)]
        self._joint = joint

    def infer_relative_search_space(self, *_: Any, **__: Any) -> dict[str, BaseDistribution]:
        return self._joint

    def _compute_acquisition_func(self, samples: dict[str, np.ndarray], *models: Any) -> np.ndarray:
        promise = super()._compute_acquisition_func(samples, *models)
        for place, best in enumerate(promise.reshape(-1, DRAWS_PER_PROPOSAL).argmax(axis=1)):
            row = place * DRAWS_PER_PROPOSAL + best
            self.proposals[place] |= {name: own[row].item() for name, own in samples.items()}
        return promise


class Proposer:
    def __init__(self, space: Space, metric: str) -> None:
        self._space, self._study = OptunaSpace(space), open_study(metric, "proposals")
        self._joint = {
            name: own
            for name, own in sorted(self._space.distributions.items())
            if name not in space.conditions and not own.single()
        }
        self._told = 0

    def propose(self, scored: Sequence[Candidate], count: int, seed: int) -> list[Params]:
        """`scored` begins with what earlier calls were given. A proposal may be a repeat."""
        study, distributions = self._study, self._space.distributions
        study.add_trials(self._space.trial(one.params, one.value) for one in scored[self._told :])
        self._told = len(scored)
        study.sampler = sampler = _ManyAtOnce(self._joint, count, seed)
        asked = study.ask(distributions)
        study.tell(asked, state=TrialState.FAIL)  # only its params are wanted
        drawn = (
            {name: distributions[name].to_external_repr(value) for name, value in own.items()}
            for own in sampler.proposals
        )
        return [self._space.params(asked.params | own) for own in drawn]
