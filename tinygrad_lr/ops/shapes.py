"""Ops that move elements without changing them. Backward moves the gradient back."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand, Shape
from tinygrad_lr.ops import examples
from tinygrad_lr.ops.pure_numpy import pure_numpy


@pure_numpy
def add_into_zeros(x: Array, shape: Shape, *at: Any) -> Array:
    """Zeros with x added at an index. An element picked twice receives both values."""
    total = np.zeros(shape, x.dtype)
    np.add.at(total, at, x)
    return total


clone: Op = Op(
    "clone",
    lambda x: x,
    lambda g, out, x: g,
    doc="The same value in a new node.",
    examples=examples.REALS,
)

astype_op = Op(
    "astype",
    lambda x, dtype: x.astype(dtype),
    lambda g, out, x, dtype: g,
    doc="Another dtype. The engine casts every gradient to its input's dtype.",
    examples=examples.CASTS,
)

broadcast_op: Op = Op(
    "broadcast_to",
    np.broadcast_to,
    lambda g, out, x, shape: g,
    doc="Repeats x to fill a shape. The backward loop sums over the repeats.",
    examples=examples.REPEATS,
)

reshape_op = Op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    lambda g, out, x, shape: g.reshape(x.shape),
    doc="The gradient goes back into the old shape.",
    examples=examples.RESHAPES,
)
transpose_op = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    lambda g, out, x, axes: g.transpose(tuple(np.argsort(axes).tolist())),
    doc="The axes of the gradient go back by the inverse order.",
    examples=examples.TRANSPOSES,
)

index_op: Op = Op(
    "index",
    lambda x, at: x[at],
    lambda g, out, x, at: scatter(g, at=at, shape=x.shape),
    doc="Each element that was picked gets its gradient, and the others get 0.",
    examples=examples.PICKS,
)
scatter: Op = Op(
    "scatter",
    lambda x, at, shape: add_into_zeros(x, shape, *np.index_exp[at]),
    lambda g, out, x, at, shape: index_op(g, at=at),
    doc="Indexing picks elements and scattering puts them back: each is the other's backward.",
    examples=examples.SCATTERS,
)


def _one_tuple(numbers: tuple[Any, ...]) -> tuple[int, ...]:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    return tuple(numbers[0]) if len(numbers) == 1 and np.iterable(numbers[0]) else numbers


def reshape(x: Operand, *shape: Any) -> Operand:
    """The same elements in the same order, in another shape."""
    return reshape_op(x, shape=_one_tuple(shape))


def transpose(x: Operand, *axes: Any) -> Operand:
    """The axes in the given order, reversed by default."""
    if len(axes) == x.ndim == 2 and normalize_axis_tuple(axes, 2) == (0, 1):
        raise ValueError("transpose(0, 1) swaps the axes in PyTorch, but not in NumPy. Write .T")
    order = _one_tuple(axes) or tuple(reversed(range(x.ndim)))
    return transpose_op(x, axes=normalize_axis_tuple(order, x.ndim))


def squeeze(x: Tensor, axis: int | tuple[int, ...] | None = None) -> Operand:
    """Drop axes of length 1."""
    return reshape(x, np.squeeze(x.value, axis).shape)


def index(x: Operand, at: Any) -> Operand:
    """`x[at]`, with any index that NumPy takes."""
    if any(isinstance(part, Tensor) and part.dtype.kind == "f" for part in np.index_exp[at]):
        raise TypeError("a Tensor holds floats, so index with a list or an array of integers")
    return index_op(x, at=at)


def astype(x: Operand, dtype: Any) -> Operand:
    """`x` in float32 or float64."""
    dtype = np.dtype(dtype)
    if dtype.char not in "df":
        raise TypeError(f"a Tensor holds float32 or float64, not {dtype}; use .numpy().astype()")
    return astype_op(x, dtype=dtype)
