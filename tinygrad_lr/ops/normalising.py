"""Softmax and its logarithms: scores in, probabilities out."""

import numpy as np

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.ops.pure_numpy import pure_numpy
from tinygrad_lr.ops.reductions import Axis, restore_axes


@pure_numpy
def log_probabilities(x: Array, axis: Axis) -> Array:
    """x - log(sum(exp(x))), without overflow and without losing a tiny result."""
    shifted = x - np.max(x, axis=axis, keepdims=True)
    # The largest term of the sum is exactly 1. Leaving it to log1p keeps the others' digits.
    ties = np.sum(shifted == 0, axis=axis, keepdims=True, dtype=shifted.dtype) - 1
    others = np.sum(np.exp(shifted) * (shifted != 0), axis=axis, keepdims=True)
    return shifted - np.log1p(others + ties)


def softmax_rule(g: Operand, out: Operand, x: Operand, axis: Axis) -> Operand:
    return out * (g - (g * out).sum(axis=axis, keepdims=True))


def _log_softmax_rule(g: Operand, out: Operand, x: Operand, axis: Axis) -> Operand:
    # g − p Σg, with each element's own term g(1 − p) set apart: it matters when p rounds to 1.
    return -g * np.expm1(out) - np.exp(out) * (g.sum(axis=axis, keepdims=True) - g)


softmax_op = Op("softmax", lambda x, axis: np.exp(log_probabilities(x, axis)), softmax_rule)
log_softmax_op = Op("log_softmax", log_probabilities, _log_softmax_rule)
logsumexp_op = Op(
    "logsumexp",
    lambda x, axis, keepdims: np.logaddexp.reduce(x, axis=axis, keepdims=keepdims),
    lambda g, out, x, axis, keepdims: restore_axes(g, x, axis) * softmax(x, axis),
)


def softmax(x: Operand, axis: Axis = -1) -> Operand:
    """pᵢ = exp(xᵢ) / Σ exp(xⱼ), with ∂pᵢ/∂xⱼ = pᵢ(δᵢⱼ − pⱼ)."""
    return softmax_op(x, axis=axis)


def log_softmax(x: Operand, axis: Axis = -1) -> Operand:
    """ln pᵢ = xᵢ − ln Σ exp(xⱼ), with ∂ ln pᵢ/∂xⱼ = δᵢⱼ − pⱼ."""
    return log_softmax_op(x, axis=axis)


def logsumexp(x: Operand, axis: Axis = None, keepdims: bool = False) -> Operand:
    """ln Σ exp(xᵢ), a smooth maximum. Its gradient is the softmax."""
    return logsumexp_op(x, axis=axis, keepdims=keepdims)
