"""The solver of L2 logistic regression: L-BFGS, preconditioned by the diagonal of the Hessian, or its blocks.

It minimises Σ −log softmax(W x)[y] + ½ Σ penaltyⱼ Wₖⱼ². The columns should be orthogonal, which keeps that
diagonal close to the whole. Arrays have the rows last, so that loops over them vectorise.
"""

import numpy as np
from numba.extending import register_jitable

from knndt.kernels import BORROWING, kernel
from knndt.models import exponential
from knndt.models.exponential import exponentiate

MEMORY = 12
MOST_STEPS = 200
STEPS_PER_DIAGONAL = 6
MOST_HALVINGS = 40
SUFFICIENT_DECREASE = 1e-4


@kernel(inlines=[exponential], error_model="numpy")
def minimise(
    columns: np.ndarray,
    squares: np.ndarray,
    labels: np.ndarray,
    penalties: np.ndarray,
    inverses: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
) -> tuple[float, np.ndarray]:
    """Improve `weights` (classes, columns) until a step promises less than `tolerance` of log likelihood.

    `inverses` is empty, or holds the inverse of each class's block of the Hessian.
    Returns the penalised loss, and the Hessian's diagonal.
    """
    n_classes, n_columns = weights.shape
    shares = np.empty((n_classes, len(labels)))
    tables, parts = np.empty((5, n_classes, n_columns)), np.empty((2, MEMORY))
    gradient, last_gradient, direction, diagonal, start = (
        tables[0],
        tables[1],
        tables[2],
        tables[3],
        tables[4],
    )
    variances, by_row = np.empty((n_classes, len(labels))), np.empty((2, len(labels)))
    moves, changes = np.empty((MEMORY, weights.size)), np.empty((MEMORY, weights.size))
    loss = _loss(columns, labels, penalties, weights, shares, by_row)
    for step in range(MOST_STEPS):
        if step % STEPS_PER_DIAGONAL == 0 and not len(inverses):
            _fill_diagonal(squares, penalties, shares, variances, diagonal)
        for i in range(len(labels)):
            shares[labels[i], i] -= 1
        _multiply(shares, columns.T, -1.0, gradient)
        for k in range(n_classes):
            for j in range(n_columns):
                gradient[k, j] += penalties[j] * weights[k, j]
                if step:
                    moves[(step - 1) % MEMORY, k * n_columns + j] = weights[k, j] - start[k, j]
                    changes[(step - 1) % MEMORY, k * n_columns + j] = gradient[k, j] - last_gradient[k, j]
                start[k, j] = weights[k, j]
                direction[k, j] = last_gradient[k, j] = gradient[k, j]
        _divide_by_hessian(direction, diagonal, inverses, moves, changes, parts, step)
        promised, length, before = np.dot(direction.ravel(), gradient.ravel()), 1.0, loss
        if not promised > tolerance:
            for i in range(len(labels)):
                shares[labels[i], i] += 1
            break
        for _ in range(MOST_HALVINGS):
            for k in range(n_classes):
                for j in range(n_columns):
                    weights[k, j] = start[k, j] - length * direction[k, j]
            loss = _loss(columns, labels, penalties, weights, shares, by_row)
            if loss < before - SUFFICIENT_DECREASE * length * promised:
                break
            length /= 2
        else:
            break  # what is left to gain is lost in rounding
    _fill_diagonal(squares, penalties, shares, variances, diagonal)
    return loss, diagonal


def softmax(scores: np.ndarray) -> None:
    """Turn scores (classes, rows) into probabilities."""
    _softmax(scores, np.empty((2, scores.shape[1])))


@kernel(inlines=[exponential], **BORROWING)
def _softmax(scores: np.ndarray, by_row: np.ndarray) -> float:
    """Returns the sum of the rows' log Σ exp(score)."""
    (n_classes, n_rows), tops, totals = scores.shape, by_row[0], by_row[1]
    for i in range(n_rows):
        tops[i], totals[i] = -np.inf, 0.0
    for k in range(n_classes):
        for i in range(n_rows):
            tops[i] = scores[k, i] if scores[k, i] > tops[i] else tops[i]
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] -= tops[i]
        exponentiate(scores[k])
        for i in range(n_rows):
            totals[i] += scores[k, i]
    for k in range(n_classes):
        for i in range(n_rows):
            scores[k, i] /= totals[i]
    logs, product = 0.0, 1.0
    for i in range(n_rows):
        logs, product = logs + tops[i], product * totals[i]
        if product > 1e100:  # one logarithm serves many rows
            logs, product = logs + np.log(product), 1.0
    return logs + np.log(product)


@register_jitable
def _loss(
    columns: np.ndarray,
    labels: np.ndarray,
    penalties: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    by_row: np.ndarray,
) -> float:
    """Also fills `shares` with the probabilities."""
    _multiply(weights, columns, -1.0, shares)
    loss = 0.0
    for i in range(len(labels)):
        loss -= shares[labels[i], i]
    for k in range(len(weights)):
        for j in range(len(penalties)):
            loss += penalties[j] * weights[k, j] * weights[k, j] / 2
    return loss + _softmax(shares, by_row)


@register_jitable
def _fill_diagonal(
    squares: np.ndarray,
    penalties: np.ndarray,
    shares: np.ndarray,
    variances: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    n_classes = len(shares)
    for k in range(n_classes):
        for i in range(shares.shape[1]):
            # Raising one class's score lowers the others' shares, which the diagonal alone would miss.
            variances[k, i] = shares[k, i] * (1 - shares[k, i]) * n_classes / (n_classes - 1) + 1e-12
    _multiply(variances, squares.T, 1.0, diagonal)
    for k in range(n_classes):
        for j in range(len(penalties)):
            diagonal[k, j] += penalties[j]


@register_jitable(error_model="numpy")
def _divide_by_hessian(
    direction: np.ndarray,
    diagonal: np.ndarray,
    inverses: np.ndarray,
    moves: np.ndarray,
    changes: np.ndarray,
    scratch: np.ndarray,
    step: int,
) -> None:
    """L-BFGS's two loops, over the latest moves and the changes of gradient that they caused.

    With `inverses`, `diagonal` is only room to work in.
    """
    flat, oldest = direction.ravel(), step - MEMORY if step > MEMORY else 0
    parts, curvatures = scratch[0], scratch[1]
    for past in range(step - 1, oldest - 1, -1):
        m = past % MEMORY
        curvature = np.dot(moves[m], changes[m])
        curvatures[m] = curvature if curvature > 0 else np.inf
        parts[m] = np.dot(moves[m], flat) / curvatures[m]
        for j in range(len(flat)):
            flat[j] -= parts[m] * changes[m, j]
    for k in range(len(inverses)):
        for j in range(direction.shape[1]):
            diagonal[k, j] = np.dot(inverses[k, j], direction[k])
    for j in range(direction.shape[1]):
        # Adding one number to every class's weight changes no probability, so their sum is held at 0.
        total = 0.0
        for k in range(len(direction)):
            direction[k, j] = diagonal[k, j] if len(inverses) else direction[k, j] / diagonal[k, j]
            total += direction[k, j]
        for k in range(len(direction)):
            direction[k, j] -= total / len(direction)
    for past in range(oldest, step):
        m = past % MEMORY
        part = parts[m] - np.dot(changes[m], flat) / curvatures[m]
        for j in range(len(flat)):
            flat[j] += part * moves[m, j]


@register_jitable
def _multiply(by_class: np.ndarray, matrix: np.ndarray, mirror: float, product: np.ndarray) -> None:
    """Of two classes, the first's line is the second's times `mirror`, which saves most of the work."""
    if len(by_class) > 2:
        np.dot(by_class, matrix, product)
        return
    np.dot(by_class[1], matrix, product[1])
    for j in range(product.shape[1]):
        product[0, j] = mirror * product[1, j]
