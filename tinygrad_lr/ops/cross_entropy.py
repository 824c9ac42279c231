"""The cross-entropy of one prediction. For yes or no, L = −y ln p − (1 − y) ln(1 − p).

These are ops of their own because, composed from `log`, they lose their digits or give NaN just
where a model is confident. `losses.py` holds the functions that users call.
"""

import numpy as np

from tinygrad_lr.engine.backward import sum_to_shape
from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.ops.activations import sigmoid
from tinygrad_lr.ops.normalising import log_probabilities, softmax, softmax_rule
from tinygrad_lr.ops.pure_numpy import pure_numpy


@pure_numpy
def logistic_loss(z: Array, y: Array) -> Array:
    """-y log(p) - (1 - y) log(1 - p) for p = sigmoid(z), computed without rounding p."""
    return np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.abs(z)))


@pure_numpy
def sigmoid_minus(z: Array, y: Array) -> Array:
    """sigmoid(z) - y, right even where both round to 1."""
    tail = np.exp(-np.abs(z))
    nearest = 0.5 + np.copysign(0.5, z)  # the sigmoid rounded to 0 or 1
    return nearest - y - np.copysign(tail / (1 + tail), z)


residual = Op(
    "residual",
    sigmoid_minus,
    lambda g, out, z, y: g * sigmoid(z) * sigmoid(-z),
    lambda g, out, z, y: -g,
)
"""p − y for p = σ(z): how far the prediction is from the label."""

bce_with_logits = Op(
    "bce_with_logits",
    logistic_loss,
    lambda g, out, z, y: g * residual(z, y),
    lambda g, out, z, y: -g * z,
)
"""L from the logit z. The chain rule collapses to dL/dz = p − y."""

mean_bce_with_logits = Op(
    "mean_bce_with_logits",
    lambda z, y: logistic_loss(z, y).sum() / z.size,
    lambda g, out, z, y: g / z.size * residual(z, y),
    lambda g, out, z, y: sum_to_shape(-g / z.size * z, y.shape),
)
"""The mean over n rows, as most training steps want it, in one node: dL/dz = (p − y) / n."""


@pure_numpy
def log_loss(p: Array, y: Array, lost: Array = 0) -> Array:
    """-y log(p) - (1 - y) log(1 - p), with 0 log 0 taken as 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_p = np.log(p) - lost
        log_q = np.where(p < 0.5, np.log1p(-p), np.log(1 - p + lost))
        return 0 - np.where(y == 0, 0, y * log_p) - np.where(y == 1, 0, (1 - y) * log_q)


def _ratio(weight: Operand, probability: Operand) -> Operand:
    """weight / probability, with 0/0 taken as 0: a term of weight 0 is not in the loss."""
    return weight / np.where((weight == 0) & (probability == 0), 1, probability)


bce = Op(
    "bce",
    log_loss,
    lambda g, out, p, y, lost=0: g * (_ratio(1 - y, 1 - p + lost) - _ratio(y, p)),
    lambda g, out, p, y, lost=0: g * (np.log(1 - p + lost) - np.log(p)),
)
"""L from the probability p: dL/dp = (1 − y)/(1 − p) − y/p = (p − y) / (p(1 − p)).

Close to 1 a float holds few digits of 1 − p. The setting `lost` is what rounding took from it.
"""


@pure_numpy
def softmax_minus(log_p: Array, is_label: Array) -> Array:
    """p - 1 for each row's own class, and p for the others."""
    return np.where(is_label, np.expm1(log_p), np.exp(log_p))


softmax_residual = Op(
    "softmax_residual",
    lambda z, is_label: softmax_minus(log_probabilities(z, axis=-1), is_label),
    lambda g, out, z, is_label: softmax_rule(g, softmax(z), z, axis=-1),
)
"""p − y for p = softmax(z), where y is 1 for the row's class and 0 for the others."""

softmax_cross_entropy = Op(
    "cross_entropy",
    lambda z, is_label: np.where(is_label, -log_probabilities(z, axis=-1), 0).sum(axis=-1),
    lambda g, out, z, is_label: g[..., None] * softmax_residual(z, is_label),
)
"""With many classes, L = −ln p of the row's class. The gradient is again p − y."""
