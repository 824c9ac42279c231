"""Finding out whether the classes are separable, so that the weights could grow for ever.

A row's *margin* over another class is its own class's score minus that class's. If some
direction of the weights raises a margin and lowers none, then going that way always lowers the
loss, and no finite optimum exists (Albert and Anderson, Biometrika, 1984).
"""

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.transforms import grad
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.objective import hessian_in_weights

SURE = 10  # Newton's method takes every margin that can grow for ever well past this
ROUNDING = 1e-11  # as a share of the largest margin


def margins(z: Operand, targets: Array) -> Operand:
    if z.shape[1] == 1:
        return z * (2 * targets - 1)
    return ops.sum(z * targets, axis=1, keepdims=True) - z


def separated_margins(X: Array, targets: Array, w: Array) -> Array:
    """Which margins can grow for ever, given the weights `w` where Newton's method ended.

    The small margins belong to rows where the classes meet, and have to stay as they are. The
    part of w that changes none of them is the direction to try.
    """
    at_end = margins(X @ w, targets)
    held, noise = at_end < SURE, ROUNDING * at_end.max()
    while not held.all():
        growth = margins(X @ _part_that_holds(held, X, targets, w), targets)
        falling = growth < -noise
        if not falling.any():
            return ~held & (growth > 1000 * noise)
        if held[falling].all():
            break
        held |= falling
    return np.zeros_like(held)


def _part_that_holds(held: Array, X: Array, targets: Array, w: Array) -> Array:
    """The nearest weights to `w` that make every held margin 0, by least squares."""

    def squares(z: Operand) -> Operand:
        return ops.sum(held * margins(z, targets) ** 2)

    inverse = np.linalg.pinv(hessian_in_weights(squares, X, w), rtol=1e-13, hermitian=True)
    for _ in range(3):  # one Newton step solves it, and two more remove its rounding error
        gradient = grad(lambda w: squares(X @ w))(w)
        w = w - (inverse @ gradient.ravel()).reshape(w.shape)
    return w
