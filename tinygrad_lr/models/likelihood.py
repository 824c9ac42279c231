"""From scores z to probabilities and cross-entropy: sigmoid for two classes, softmax for more."""

import numpy as np

from tinygrad_lr import losses, ops
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.base import named


def probabilities(z: Array) -> Array:
    """One column per class, from what `decision_function` returns."""
    if z.ndim == 1:
        return np.column_stack([ops.sigmoid(-z), ops.sigmoid(z)])
    return ops.softmax(z)


def as_targets(y: Array, outputs: int) -> Array:
    """Class numbers in the shape of z: a column of 0 and 1, or a 1 in each row's own column."""
    return (y[:, None] == ([1] if outputs == 1 else np.arange(outputs))).astype(float)


def mean_cross_entropy(z: Operand, targets: Array) -> Operand:
    """The mean of −ln(the probability given to the right class). z is (rows, outputs)."""
    if z.shape[1] == 1:
        return ops.mean_bce_with_logits(z, targets)
    return -ops.sum(ops.log_softmax(z) * targets) / z.shape[0]


def cross_entropy_graph(z: Tensor, y: Array) -> Operand:
    """The same loss for people to look at, with the sigmoid as a step of its own."""
    if z.ndim == 1:
        p = named("p", z.sigmoid())
        return losses.binary_cross_entropy(p, Tensor(y, name="y"))
    return losses.cross_entropy(z, y)
