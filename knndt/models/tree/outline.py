"""A fitted tree in the user's names and units: as records for a diagram, and as rules."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from knndt.models.tree.growth import ABOVE, BELOW, DEPTH, FEATURE, NODE_COST, RIGHT, ROWS, THRESHOLD
from knndt.records.results import TreeNode

# A numeric column's name, or the column and level of a one-hot column.
Feature = str | tuple[str, str]
# Deeper rules give their depth as a number, or the text would grow with the square of the depth.
MOST_INDENTS = 40


class FittedTree(Protocol):
    links_: np.ndarray
    measures_: np.ndarray
    values_: np.ndarray


def outline(
    tree: FittedTree, features: Sequence[Feature], labels: Sequence[str], max_depth: int | None = None
) -> TreeNode:
    """The tree down to `max_depth`. `labels` names the classes, and is empty for regression."""
    depths = tree.links_[:, DEPTH]
    shown = np.flatnonzero(depths <= (depths.max() if max_depth is None else max_depth))
    built: dict[int, TreeNode] = {}
    for node in reversed(shown.tolist()):  # children first
        question = opposite = yes = no = None
        if tree.links_[node, FEATURE] >= 0:
            left, right = _conditions(tree, node, features)
            question, opposite = left, right
            yes, no = built.pop(node + 1, None), built.pop(int(tree.links_[node, RIGHT]), None)
            if not isinstance(features[tree.links_[node, FEATURE]], str):  # ask "is", rather than "is not"
                question, opposite, yes, no = right, left, no, yes
        built[node] = TreeNode(
            rows=int(tree.links_[node, ROWS]),
            prediction=_prediction(tree, node, labels),
            shares=tree.values_[node].tolist() if len(labels) else [],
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
    pending = [(outline(tree, features, labels), "always", -1)]
    while pending:
        node, condition, depth = pending.pop()
        indent = "|  " * min(depth, MOST_INDENTS) + (f"[{depth + 1}] " if depth > MOST_INDENTS else "")
        if node.yes is None or node.no is None:
            lines.append(f"{indent}{condition} → {node.prediction} ({_support(node)})")
            continue
        if depth >= 0:
            lines.append(indent + condition)
        pending += [(node.no, str(node.opposite), depth + 1), (node.yes, str(node.question), depth + 1)]
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def _support(leaf: TreeNode) -> str:
    rows = f"{leaf.rows} row" + "s" * (leaf.rows != 1)
    return f"{round(max(leaf.shares) * leaf.rows)} of {rows}" if leaf.shares else rows


def _prediction(tree: FittedTree, node: int, labels: Sequence[str]) -> str:
    if len(labels):
        return labels[int(tree.values_[node].argmax())]
    # Enough digits to show the spread of the targets, however large their offset.
    mean, spread = abs(tree.values_[0, 0]), np.sqrt(tree.measures_[0, NODE_COST])
    extra = int(np.log10(mean / spread)) if mean > spread > 0 else 0
    return _number(float(f"{tree.values_[node, 0]:.{5 + extra}g}"))


def _conditions(tree: FittedTree, node: int, features: Sequence[Feature]) -> tuple[str, str]:
    """What holds in the left child, and in the right."""
    feature = features[tree.links_[node, FEATURE]]
    if not isinstance(feature, str):
        column, level = feature
        return f"{column} is not {level}", f"{column} is {level}"
    threshold = _short_threshold(*tree.measures_[node, [BELOW, THRESHOLD, ABOVE]].tolist())
    return f"{feature} ≤ {threshold}", f"{feature} > {threshold}"


def _short_threshold(below: float, threshold: float, above: float) -> str:
    """The threshold, in the fewest digits that keep it between the training values on its two sides."""
    roundings = (float(f"{threshold:.{digits}g}") for digits in range(1, 17))
    return _number(next((rounded for rounded in roundings if below < rounded < above), threshold))


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")  # the addition turns -0.0 into 0.0
