"""Everyday functions that are formulas of other ops. They need no rule: the chain rule does it."""

import math
from collections.abc import Iterable

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Operand
from tinygrad_lr.ops.activations import softplus
from tinygrad_lr.ops.arithmetic import multiply
from tinygrad_lr.ops.comparisons import greater
from tinygrad_lr.ops.elementary import log, sqrt
from tinygrad_lr.ops.joining import concatenate, stack_if_nested
from tinygrad_lr.ops.matrices import matmul
from tinygrad_lr.ops.reductions import Axis, count
from tinygrad_lr.ops.selection import where


def var(x: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Operand:
    """Σ(x − mean)² / (n − ddof). As in NumPy, `ddof` is 0 by default. PyTorch uses 1."""
    deviations = x - x.mean(axis, keepdims=True)
    return (deviations**2).sum(axis, keepdims) / max(count(x, axis) - ddof, 0)


def std(x: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Operand:
    """The square root of `var`."""
    return _root(var(x, axis, ddof=ddof, keepdims=keepdims))


def norm(
    x: Tensor, ord: float | str | None = None, axis: Axis = None, keepdims: bool = False
) -> Operand:
    """`np.linalg.norm`: √Σx², or for vectors also the norms of order 1 and ∞."""
    of_vectors = x.ndim == 1 if axis is None else np.size(axis) == 1
    if ord is None or ord == (2 if of_vectors else "fro"):
        return _root((x**2).sum(axis, keepdims))
    if of_vectors and ord == 1:
        return abs(x).sum(axis, keepdims)
    if of_vectors and ord == np.inf:
        return abs(x).max(axis, keepdims)
    return NotImplemented


def _root(squares: Tensor) -> Operand:
    """Like |x|, the root of a sum of squares has a kink at 0. It gets gradient 0 there."""
    is_zero = squares == 0
    return where(is_zero, 0, sqrt(where(is_zero, 1, squares)))


def logaddexp(a: Operand, b: Operand) -> Operand:
    """ln(eᵃ + eᵇ) = high + softplus(low − high), which cannot overflow."""
    # `maximum` and `minimum` would get the second derivative wrong at a tie.
    a_wins = greater(a, b)
    high, low = where(a_wins, a, b), where(a_wins, b, a)
    both_infinite = (low == high) & np.isinf(high)  # ∞ − ∞ would be NaN
    return high + softplus(where(both_infinite, 0, low) - where(both_infinite, 0, high))


def log2(x: Operand) -> Operand:
    return log(x) / math.log(2)


def dot(a: Operand, b: Operand) -> Operand:
    """`a @ b`, or the plain product if either is a single number."""
    if not (np.ndim(a) and np.ndim(b)):
        return multiply(a, b)
    if np.ndim(b) > 2:
        raise TypeError("dot and @ differ when the second Tensor has over two axes; use @")
    return matmul(a, b)


def hstack(tensors: Iterable[Operand]) -> Operand:
    """Join vectors end to end, or matrices side by side."""
    parts = [_with_axes(x, 1) for x in tensors]
    return concatenate(parts, axis=0 if np.ndim(parts[0]) == 1 else 1)


def vstack(tensors: Iterable[Operand]) -> Operand:
    """Join rows, or matrices, one below another."""
    return concatenate([_with_axes(x, 2) for x in tensors])


def _with_axes(x: Operand, ndim: int) -> Operand:
    """`x` with axes of length 1 put in front, until it has at least `ndim`."""
    x = stack_if_nested(x)
    missing = ndim - np.ndim(x)
    return np.reshape(x, (1,) * missing + np.shape(x)) if missing > 0 else x
