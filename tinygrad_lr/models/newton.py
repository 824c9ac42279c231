"""Newton's method for logistic regression: step to the bottom of the loss's local parabola."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.transforms import grad
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.base import OnEpoch
from tinygrad_lr.models.likelihood import mean_cross_entropy

MOST_WEIGHTS = 2000  # the Hessian has the square of this many entries
MOST_STEPS = 100
NO_GAIN = 1e-14  # a fall in the mean loss that is lost in rounding


def penalised_loss(w: Operand, X: Array, targets: Array, decay: Array) -> Operand:
    """What logistic regression minimises. `decay` holds the penalty's factor for each row of w."""
    return mean_cross_entropy(X @ w, targets) + ops.sum(decay * w**2) / 2


def hessian_in_weights(loss_of_scores: Callable[[Operand], Operand], X: Array, w: Array) -> Array:
    """The Hessian in w of a loss that adds up one term for each row of z = X @ w.

    It equals `tg.hessian`'s, which takes a backward pass per weight. Rows do not interact, so
    one pass per output gives every row's second derivatives D, and the Hessian is Xᵀ D X.
    """
    z, slopes = X @ w, grad(loss_of_scores)
    hessian = np.empty(w.shape + w.shape)
    for j in range(w.shape[1]):
        curvatures = grad(lambda z, j: slopes(z)[:, j].sum())(z, j)
        for k in range(j + 1):
            hessian[:, j, :, k] = hessian[:, k, :, j] = X.T @ (curvatures[:, [k]] * X)
    return hessian.reshape(w.size, w.size)


def loss_hessian(w: Array, X: Array, targets: Array, decay: Array) -> Array:
    """The Hessian of `penalised_loss`."""
    hessian = hessian_in_weights(lambda z: mean_cross_entropy(z, targets), X, w)
    return hessian + np.diag(np.repeat(decay, w.shape[1]))


class Minimum(NamedTuple):
    w: Array
    loss: float
    reached: bool  # no further step could lower the loss


def newton(X: Array, targets: Array, decay: Array, steps: int, on_step: OnEpoch) -> Minimum:
    """From zero weights, repeat w ← w − H⁻¹g, where g is the gradient and H the Hessian."""
    w = np.zeros((X.shape[1], targets.shape[1]))
    loss = penalised_loss(w, X, targets, decay)
    for count in range(1, steps + 1):
        gradient = grad(penalised_loss)(w, X, targets, decay)
        hessian = loss_hessian(w, X, targets, decay)
        hessian += 1e-15 * np.trace(hessian) * np.eye(w.size)  # a flat direction has no inverse
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(w.shape)
        expected_gain = abs(np.sum(gradient * step)) / 2

        # Far from the minimum the parabola is a poor guide, and a full step may overshoot.
        while penalised_loss(w - step, X, targets, decay) > loss + NO_GAIN:
            step /= 2
        w = w - step
        loss = penalised_loss(w, X, targets, decay)
        on_step(count, steps, loss)
        if expected_gain < NO_GAIN:
            break
    return Minimum(w, float(loss), reached=bool(expected_gain < 1e4 * NO_GAIN))
