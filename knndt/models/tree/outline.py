"""A fitted tree in the user's names and units: as records for a diagram, and as rules."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from knndt.models.evidence import Turn
from knndt.models.tree.growth import ABOVE, BELOW, DEPTH, FEATURE, NODE_COST, RIGHT, ROWS, THRESHOLD
from knndt.models.tree.shrinkage import shrunk_values
from knndt.records.results import TreeNode

# A numeric column's name, or the column and level of a one-hot column.
Feature = str | tuple[str, str]
# Deeper rules give their depth as a number, or the text would grow with the square of the depth.
MOST_INDENTS = 40


class FittedTree(Protocol):
    links_: np.ndarray
    measures_: np.ndarray
    values_: np.ndarray
    shrinkage: float


def outline(
    tree: FittedTree, features: Sequence[Feature], labels: Sequence[str], max_depth: int | None = None
) -> TreeNode:
    """The tree down to `max_depth`. `labels` names the classes, and is empty for regression."""
    depths, values = tree.links_[:, DEPTH], shrunk_values(tree.links_, tree.values_, [tree.shrinkage])[0]
    shown = np.flatnonzero(depths <= (depths.max() if max_depth is None else max_depth))
    built: dict[int, TreeNode] = {}
    for node in reversed(shown.tolist()):  # children first
        question = opposite = yes = no = None
        if tree.links_[node, FEATURE] >= 0:
            question, opposite = _conditions(tree, node, features)
            yes, no = (built.pop(child, None) for child in _children(tree, node, features))
        built[node] = TreeNode(
            rows=int(tree.links_[node, ROWS]),
            prediction=_prediction(tree, values[node], labels),
            shares=values[node].tolist() if len(labels) else [],
            cost=float(tree.measures_[node, NODE_COST]),
            question=question,
            opposite=opposite,
            yes=yes,
            no=no,
        )
    return built[0]


def rules(tree: FittedTree, features: Sequence[Feature], labels: Sequence[str]) -> str:
    """The whole tree as text: a line per branch, indented under the branch that leads to it."""
    lines = []
    pending = [(outline(tree, features, labels), 0, "always", -1)]
    while pending:
        node, place, condition, depth = pending.pop()
        indent = "|  " * min(depth, MOST_INDENTS) + (f"[{depth + 1}] " if depth > MOST_INDENTS else "")
        if node.yes is None or node.no is None:
            lines.append(f"{indent}{condition} → {node.prediction} ({_support(tree, place, node)})")
            continue
        if depth >= 0:
            lines.append(indent + condition)
        yes, no = _children(tree, place, features)
        pending += [
            (node.no, no, str(node.opposite), depth + 1),
            (node.yes, yes, str(node.question), depth + 1),
        ]
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def path(tree: FittedTree, row: np.ndarray, values: np.ndarray) -> list[Turn]:
    """The questions that `row` is asked. `values` holds a figure for each node."""
    turns, node = [], 0
    while (feature := int(tree.links_[node, FEATURE])) >= 0:
        below, threshold, above = tree.measures_[node, [BELOW, THRESHOLD, ABOVE]].tolist()
        value = row[feature]
        goes_right = bool(value > threshold)
        # A new row may lie between the two sides, and the rounded threshold must still be true of it.
        below, above = (below, min(above, value)) if goes_right else (max(below, value), above)
        node = int(tree.links_[node, RIGHT]) if goes_right else node + 1
        cut = float(_short_threshold(below, threshold, above))
        turns.append(Turn(feature, cut, goes_right, int(tree.links_[node, ROWS]), float(values[node])))
    return turns


def _children(tree: FittedTree, node: int, features: Sequence[Feature]) -> tuple[int, int]:
    """Where yes leads, and where no does. A category is asked "is", which holds on the right."""
    left, right = node + 1, int(tree.links_[node, RIGHT])
    return (left, right) if isinstance(features[tree.links_[node, FEATURE]], str) else (right, left)


def _support(tree: FittedTree, place: int, leaf: TreeNode) -> str:
    rows = f"{leaf.rows} row" + "s" * (leaf.rows != 1)
    if not leaf.shares:
        return rows
    agreeing = f"{round(tree.values_[place, np.argmax(leaf.shares)] * leaf.rows)} of {rows}"
    return f"{max(leaf.shares):.0%}; {agreeing}" if tree.shrinkage else agreeing


def _prediction(tree: FittedTree, value: np.ndarray, labels: Sequence[str]) -> str:
    if len(labels):
        return labels[int(value.argmax())]
    # Enough digits to show the spread of the targets, however large their offset.
    mean, spread = abs(tree.values_[0, 0]), np.sqrt(tree.measures_[0, NODE_COST])
    extra = int(np.log10(mean / spread)) if mean > spread > 0 else 0
    return _number(float(f"{value[0]:.{5 + extra}g}"))


def _conditions(tree: FittedTree, node: int, features: Sequence[Feature]) -> tuple[str, str]:
    """A node's question, and its opposite."""
    feature = features[tree.links_[node, FEATURE]]
    if not isinstance(feature, str):
        column, level = feature
        return f"{column} is {level}", f"{column} is not {level}"
    threshold = _short_threshold(*tree.measures_[node, [BELOW, THRESHOLD, ABOVE]].tolist())
    return f"{feature} ≤ {threshold}", f"{feature} > {threshold}"


def _short_threshold(below: float, threshold: float, above: float) -> str:
    """The threshold, in the fewest digits that keep it between the training values on its two sides."""
    roundings = (float(f"{threshold:.{digits}g}") for digits in range(1, 17))
    return _number(next((rounded for rounded in roundings if below < rounded < above), threshold))


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")  # the addition turns -0.0 into 0.0
