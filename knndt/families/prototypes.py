"""Composite nearest-prototype classifiers, after Skalak (1994, 1997): a model of a few example rows.

Each voter keeps a few rows of every class, and votes for the class of the nearest. A table then gives the
class shares for each pattern of votes. It is held as a trie, in which a rare pattern borrows from the pattern
without its last vote. Each voter is the one, of those tried, that most improves the table.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from knndt.errors import unknown
from knndt.families.base import Explanation, Family
from knndt.kernels import BORROWING, kernel
from knndt.models.base import Settings, SharedClassifier, TrainingRows, check_whole
from knndt.models.sampling import bounded_sample
from knndt.parameters import Parameter
from knndt.steps.base import InputName, in_words

STRATEGIES = ("sampling", "climbing")
TRIES = 100
MOST_CANDIDATES = 400  # rows that may become prototypes, besides a few of each class
BORROWED_ROWS = 4.0  # how many rows a shorter pattern's shares count for
MOST_INPUTS_SHOWN = 6


class PrototypeClassifier(SharedClassifier):
    """`voters` classifiers, each of `per_class` rows of every class, found by `strategy`."""

    free_params = ("voters",)

    def __init__(
        self, voters: int = 5, per_class: int = 2, strategy: str = "climbing", random_state: int = 0
    ) -> None:
        self.voters = voters
        self.per_class = per_class
        self.strategy = strategy
        self.random_state = random_state

    def check_params(self) -> None:
        check_whole("voters", self.voters, 1)
        check_whole("per_class", self.per_class, 1)
        if self.strategy not in STRATEGIES:
            raise unknown("strategy", self.strategy, STRATEGIES)

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        sample, random = rows.derived(bounded_sample), np.random.default_rng(self.random_state)
        candidates, distances = rows.derived(_candidates)
        y, n_classes = sample.y, rows.n_classes
        self.labels_ = np.repeat(np.unique(y), self.per_class)
        pools = [np.flatnonzero(y[candidates] == label) for label in self.labels_]
        members = np.eye(n_classes)[y]
        nodes, shares, children = np.zeros(len(y), np.int64), [members.mean(axis=0)[None]], []
        left_out, chosen = (members.sum(axis=0) - members) / max(len(y) - 1, 1), []
        for _ in range(int(settings["voters"].max())):
            draws = np.column_stack([random.choice(pool, TRIES) for pool in pools])
            chosen.append(draws[0].copy())
            scratch = np.empty(len(y), np.int64), np.empty(len(y)), np.zeros((shares[-1].size, n_classes + 1))
            known = self.labels_, y, nodes, left_out
            _improve_voter(distances, draws, self.strategy == "climbing", *known, *scratch, chosen[-1])
            votes = self.labels_[distances[chosen[-1]].argmin(axis=0)]
            patterns, nodes = np.unique(nodes * n_classes + votes, return_inverse=True)
            counts = np.zeros((len(patterns), n_classes))
            np.add.at(counts, (nodes, y), 1)
            children.append(np.full(shares[-1].shape, -1))
            children[-1].flat[patterns] = sum(map(len, shares)) + np.arange(len(patterns))
            shares.append(_borrowing(counts, shares[-1][patterns // n_classes]))
            left_out = _borrowing(counts[nodes] - members, left_out)
        self.prototypes_ = sample.X[candidates[np.array(chosen)]]
        self.shares_ = np.concatenate(shares)
        self.children_ = np.concatenate([*children, np.full(shares[-1].shape, -1)])
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        nodes, lost = [np.zeros(len(X), np.int64)], np.zeros(len(X), bool)
        for prototypes in self.prototypes_:
            following = self.children_[
                nodes[-1], self.labels_[cdist(X, prototypes, "cityblock").argmin(axis=1)]
            ]
            lost |= following < 0  # no training row had this pattern
            nodes.append(np.where(lost, nodes[-1], following))
        for voters in settings["voters"]:
            yield self.shares_[nodes[min(voters, len(self.prototypes_))]][None]


def _candidates(rows: TrainingRows) -> tuple[np.ndarray, np.ndarray]:
    """The sample's rows that may become prototypes, and their distances to all of it."""
    sample = rows.derived(bounded_sample)
    of_each_class = [np.flatnonzero(sample.y == label)[:5] for label in np.unique(sample.y)]
    candidates = np.union1d(np.arange(min(len(sample.y), MOST_CANDIDATES)), np.concatenate(of_each_class))
    return candidates, cdist(sample.X[candidates], sample.X, "cityblock")


def _borrowing(counts: np.ndarray, shorter: np.ndarray) -> np.ndarray:
    return (counts + BORROWED_ROWS * shorter) / (counts.sum(axis=1, keepdims=True) + BORROWED_ROWS)


@kernel(**BORROWING)
def _improve_voter(
    distances: np.ndarray,
    draws: np.ndarray,
    climbing: bool,
    labels: np.ndarray,
    y: np.ndarray,
    nodes: np.ndarray,
    left_out: np.ndarray,
    patterns: np.ndarray,
    nearest: np.ndarray,
    counts: np.ndarray,
    best: np.ndarray,
) -> None:
    """Leave in `best` the draw with the least leave-one-out Brier score. Climbing takes one prototype from
    each draw. `counts` has a line for each pattern of votes: its rows by class, and then all of them."""
    (n_rows, n_classes), least = left_out.shape, np.inf
    for attempt in range(len(draws)):
        tried = draws[attempt]
        for place in range(len(tried) if climbing else 0):
            tried[place] = tried[place] if place == attempt % len(tried) else best[place]
        for row in range(n_rows):
            patterns[row], nearest[row] = 0, np.inf
        for place in range(len(tried)):
            own, label = distances[tried[place]], labels[place]
            for row in range(n_rows):
                is_nearer = own[row] < nearest[row]
                patterns[row] ^= (patterns[row] ^ label) & -np.int64(is_nearer)
                nearest[row] = own[row] if is_nearer else nearest[row]
        for row in range(n_rows):
            patterns[row] += nodes[row] * n_classes
            counts[patterns[row], y[row]] += 1
            counts[patterns[row], n_classes] += 1
        loss = 0.0
        for row in range(n_rows):
            line = counts[patterns[row]]
            weight = line[n_classes] - 1 + BORROWED_ROWS
            for label in range(n_classes):
                is_own = y[row] == label
                share = (line[label] - is_own + BORROWED_ROWS * left_out[row, label]) / weight
                loss += (share - is_own) ** 2
        for row in range(n_rows):
            counts[patterns[row], y[row]] = counts[patterns[row], n_classes] = 0
        for place in range(len(tried) if loss < least else 0):
            best[place] = tried[place]
        least = loss if loss < least else least


def explain(model: PrototypeClassifier, inputs: Sequence[InputName], labels: Sequence[str]) -> Explanation:
    lines = [
        "Each voter takes the class of its nearest example. Shown: each one's largest values, as scaled."
    ]
    for number, prototypes in enumerate(model.prototypes_, 1):
        lines.append(f"Voter {number}")
        for row, label in zip(prototypes, model.labels_, strict=True):
            largest = np.argsort(-np.abs(row), kind="stable")[:MOST_INPUTS_SHOWN]
            values = ", ".join(f"{in_words(inputs[place])} {row[place]:+.2g}" for place in largest)
            lines.append(f"|  {labels[label]}: {values}")
    return Explanation("\n".join(lines))


PROTOTYPES = Family(
    "composite nearest-prototype classifiers (after Skalak)",
    PrototypeClassifier,
    parameters=[
        Parameter("voters", [1, 2, 3, 5, 8], simpler=-1),
        Parameter("per_class", [1, 3, 5], simpler=-1),
        Parameter(
            "strategy",
            list(STRATEGIES),
            terms={
                "sampling": f"keeps the best of {TRIES} random sets of prototypes",
                "climbing": f"tries {TRIES} replacements of one prototype",
            },
        ),
    ],
    plot_by=["per_class", "strategy"],
    explain=explain,
    is_slow=lambda params: True,
)
