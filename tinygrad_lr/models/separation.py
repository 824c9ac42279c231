"""Finding out whether the classes are separable, so that the weights could grow for ever.

A row's *margin* over another class is its own class's score minus that class's. If some
direction of the weights raises a margin and lowers none, then going that way always lowers the
loss, and no finite optimum exists (Albert and Anderson, Biometrika, 1984).
"""

import numpy as np

from tinygrad_lr.engine.values import Array
from tinygrad_lr.models.objective import sum_over_class_pairs

SURE = 10  # Newton's method takes every margin that can grow for ever well past this
ROUNDING = 1e-11  # as a share of the largest margin


def margins(z: Array, y: Array) -> Array:
    """One column for each class, or just one column if there are two classes."""
    if z.shape[1] == 1:
        return z * (2 * y[:, None] - 1)
    return np.take_along_axis(z, y[:, None], axis=1) - z


def separated_margins(X: Array, y: Array, w: Array) -> Array:
    """Which margins can grow for ever, given the weights `w` where Newton's method ended.

    The small margins belong to rows where the classes meet, and have to stay as they are. The
    part of w that changes none of them is the direction to try.
    """
    at_end = margins(X @ w, y)
    held, noise = at_end < SURE, ROUNDING * at_end.max()
    while not held.all():
        growth = margins(X @ _part_that_holds(held, X, y, w), y)
        falling = growth < -noise
        if not falling.any():
            return ~held & (growth > 1000 * noise)
        if held[falling].all():
            break
        held |= falling
    return np.zeros_like(held)


def _part_that_holds(held: Array, X: Array, y: Array, w: Array) -> Array:
    """The nearest weights to `w` that make every held margin 0, by least squares."""
    classes = max(2, w.shape[1])

    def is_held(j: int, k: int) -> Array:
        if classes == 2:
            return held[:, 0] * 1.0
        return ((y == j) & held[:, k] | (y == k) & held[:, j]) * 1.0

    # The sum of the held margins' squares has this Hessian, which is flat where none changes.
    curvatures, directions = np.linalg.eigh(sum_over_class_pairs(X, is_held, classes))
    is_curved = curvatures > 1e-13 * curvatures.max()
    inverse = directions[:, is_curved] / curvatures[is_curved] @ directions[:, is_curved].T
    for _ in range(3):  # one Newton step solves it, and two more remove its rounding error
        gradient = X.T @ _gradient_in_scores(held * margins(X @ w, y), y)
        w = w - (inverse @ gradient.ravel()).reshape(w.shape)
    return w


def _gradient_in_scores(upstream: Array, y: Array) -> Array:
    """The backward rule of `margins`."""
    if upstream.shape[1] == 1:
        return upstream * (2 * y[:, None] - 1)
    is_own_class = y[:, None] == np.arange(upstream.shape[1])
    return is_own_class * upstream.sum(axis=1, keepdims=True) - upstream
