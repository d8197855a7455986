"""Random worlds, each of which gives a table to study and fresh rows that tell the truth."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

FRESH_ROWS = 20_000


@dataclass(frozen=True)
class Scenario:
    shares: tuple[float, ...]  # of the classes; none for regression
    rows: tuple[int, int]  # the fewest and the most
    grouped: bool = False
    keys: dict[str, Any] = field(default_factory=dict)  # for knndt.run


SCENARIOS = {
    "3%": Scenario((0.97, 0.03), (300, 1500)),
    "10%": Scenario((0.9, 0.1), (100, 1000)),
    "50%": Scenario((0.5, 0.5), (80, 800)),
    "3 classes": Scenario((0.65, 0.25, 0.1), (100, 800)),
    "groups": Scenario((0.7, 0.3), (150, 800), grouped=True, keys={"groups": "patient"}),
    "1 repeat": Scenario((0.8, 0.2), (200, 3000), keys={"cv": {"repeats": 1}}),
    "1 split": Scenario((0.8, 0.2), (200, 2000), keys={"evaluation": "holdout"}),
    "skewed": Scenario((), (80, 800)),
    "skewed, 1 split": Scenario((), (200, 2000), keys={"evaluation": "holdout"}),
}


def draw(name, seed):
    """A table and its fresh rows. The size, the columns and the strength of the signal vary with the seed."""
    scenario = SCENARIOS[name]
    random = np.random.default_rng([seed, *name.encode()])
    rows = int(np.exp(random.uniform(*np.log(scenario.rows))))
    columns, total = random.integers(4, 13), rows + FRESH_ROWS
    X, luck = random.normal(size=(total, columns)), np.zeros(total)
    if scenario.grouped:
        patient = np.repeat(np.arange(total), random.integers(1, 12, total))[:total]
        X = 0.8 * X[patient] + 0.6 * random.normal(size=X.shape)
        luck = 1.5 * random.normal(size=total)[patient]
    weights = random.normal(size=columns) * (random.random(columns) < 0.6)
    weights[0] = 1
    signal = X @ weights + random.uniform(0, 1.5) * X[:, 0] * X[:, 1]
    signal *= np.exp(random.uniform(np.log(0.5), np.log(6))) / signal.std()
    if scenario.shares:
        risk = signal + luck + random.logistic(size=total)
        target = np.searchsorted(np.quantile(risk, np.cumsum(scenario.shares)[:-1]), risk)
    else:
        noise = random.lognormal(sigma=random.uniform(0.4, 0.9), size=total)
        target = signal + 2 * noise / noise.std()
    frame = pd.DataFrame(X).add_prefix("x").assign(target=target)
    if scenario.grouped:
        frame["patient"] = patient
    return frame[:rows], frame[rows:]
