"""Ops that combine many elements into one. Backward spreads the gradient out again."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.values import Operand

Axis = int | tuple[int, ...] | None


def restore_axes(reduced: Operand, x: Operand, axis: Axis) -> Operand:
    """Put the axes that a reduction of `x` removed back at length 1, to line up with `x`."""
    return reduced if axis is None or reduced.ndim == x.ndim else np.expand_dims(reduced, axis)


def _count(x: Operand, axis: Axis) -> Operand:
    if axis is None:
        return x.size
    return math.prod(x.shape[i] for i in normalize_axis_tuple(axis, x.ndim))


def _sum_rule(g: Operand, out: Operand, x: Operand, axis: Axis = None, **_: bool) -> Operand:
    return np.zeros(x.shape, x.dtype) + restore_axes(g, x, axis)  # broadcasting spreads it


def _mean_rule(g: Operand, out: Operand, x: Operand, axis: Axis = None, **_: bool) -> Operand:
    return _sum_rule(g / _count(x, axis), out, x, axis)


def _extreme_rule(g: Operand, out: Operand, x: Operand, axis: Axis = None, **_: bool) -> Operand:
    winners = x == restore_axes(out, x, axis)
    return np.where(winners, restore_axes(g, x, axis) / winners.sum(axis=axis, keepdims=True), 0)


sum_op = Op("sum", lambda x, **over: x.sum(**over), _sum_rule)
mean_op = Op("mean", lambda x, **over: x.sum(**over) / _count(x, over.get("axis")), _mean_rule)
max_op = Op("max", lambda x, **over: x.max(**over), _extreme_rule)
min_op = Op("min", lambda x, **over: x.min(**over), _extreme_rule)


def _reduce(op: Op, x: Operand, axis: Axis, keepdims: bool) -> Operand:
    # Settings take time to copy and hand on, and a loss's mean over everything needs none.
    return op(x) if axis is None and not keepdims else op(x, axis=axis, keepdims=keepdims)


def sum(x: Operand, axis: Axis = None, keepdims: bool = False) -> Operand:
    """Every element counts once in a sum, so each gets the whole gradient."""
    return _reduce(sum_op, x, axis, keepdims)


def mean(x: Operand, axis: Axis = None, keepdims: bool = False) -> Operand:
    """Each of n elements gets 1/n of the gradient."""
    return _reduce(mean_op, x, axis, keepdims)


def max(x: Operand, axis: Axis = None, keepdims: bool = False) -> Operand:
    """The largest element gets the gradient. Ties share it equally."""
    return _reduce(max_op, x, axis, keepdims)


def min(x: Operand, axis: Axis = None, keepdims: bool = False) -> Operand:
    """The smallest element gets the gradient. Ties share it equally."""
    return _reduce(min_op, x, axis, keepdims)
