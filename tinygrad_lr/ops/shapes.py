"""Ops that move elements without changing them. Backward moves the gradient back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand, Shape
from tinygrad_lr.ops.pure_numpy import pure_numpy


class Rearrangement(Op):
    """Rearranges a sigmoid's logits along with it, so `p[:, 0]` is as safe in a loss as `p`."""

    def apply(self, inputs: Sequence[Operand], settings: Mapping[str, Any] = {}) -> Tensor:
        out = super().apply(inputs, settings)
        if all(isinstance(x, Tensor) and "logit" in x.tags for x in inputs):
            out.tags = {"logit": super().apply([x.tags["logit"] for x in inputs], settings)}
        return out


@pure_numpy
def add_into_zeros(x: Array, shape: Shape, *at: Any) -> Array:
    """Zeros with x added at an index. An element picked twice receives both values."""
    total = np.zeros(shape, x.dtype)
    np.add.at(total, at, x)
    return total


clone: Op = Op("clone", lambda x: x, lambda g, out, x: g)
"""The same value in a new node."""

astype_op = Op("astype", lambda x, dtype: x.astype(dtype), lambda g, out, x, dtype: g)
"""The backward loop casts every gradient to its input's dtype."""

broadcast_op: Op = Op("broadcast_to", np.broadcast_to, lambda g, out, x, shape: g)
"""The backward loop sums over the repeats."""

reshape_op = Rearrangement(
    "reshape", lambda x, shape: x.reshape(shape), lambda g, out, x, shape: g.reshape(x.shape)
)
transpose_op = Rearrangement(
    "transpose",
    lambda x, axes: x.transpose(axes),
    lambda g, out, x, axes: g.transpose(tuple(np.argsort(axes).tolist())),
)

index_op: Op = Rearrangement(
    "index", lambda x, at: x[at], lambda g, out, x, at: scatter(g, at=at, shape=x.shape)
)
scatter: Op = Op(
    "scatter",
    lambda x, at, shape: add_into_zeros(x, shape, *np.index_exp[at]),
    lambda g, out, x, at, shape: index_op(g, at=at),
)
"""Indexing picks elements and scattering puts them back: each is the other's backward."""


def _one_tuple(numbers: tuple[Any, ...]) -> tuple[int, ...]:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    return tuple(numbers[0]) if len(numbers) == 1 and np.iterable(numbers[0]) else numbers


def reshape(x: Operand, *shape: Any) -> Operand:
    """The same elements in the same order, in another shape."""
    return reshape_op(x, shape=_one_tuple(shape))


def transpose(x: Operand, *axes: Any) -> Operand:
    """The axes in the given order, reversed by default. Backward applies the inverse order."""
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
