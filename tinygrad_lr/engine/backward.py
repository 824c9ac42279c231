"""The backward loop: the chain rule, applied to one edge of the graph at a time."""

from __future__ import annotations

from functools import lru_cache
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import float64  # spares the hot path a lookup in np

from tinygrad_lr.engine.recording import mode
from tinygrad_lr.engine.values import Array, Operand, Shape, as_floats, frozen

if TYPE_CHECKING:
    from tinygrad_lr.engine.tensor import Tensor

HOW_TO_RECORD = (
    "Create the weights with requires_grad=True, and update them with `w -= ...`: under "
    "no_grad(), `w = w - ...` makes a constant. So do .data, .detach() and a comparison such as "
    "z > 0, which is flat: train through tg.sigmoid(z) in its place."
)


def backpropagate(
    root: Tensor,
    seed: Operand,
    *,
    oldest: int = 0,
    as_graph: bool = False,
) -> dict[Tensor, Operand]:
    """The gradient of `root` with respect to each tensor behind it, back to serial `oldest`.

    A node may pass its gradient on only when all its users have added their share. A tensor is
    always newer than its inputs, so taking the newest node first guarantees that.

    With `as_graph` the rules get Tensors in place of arrays. The gradients then form a graph of
    their own, which can be differentiated again.
    """
    gradients = {root: frozen(seed)}
    waiting = [(-root.serial, root)]
    observe = mode.observer
    while waiting:
        _, node = heappop(waiting)
        if node.op is None:
            continue
        upstream, rules = gradients[node], node.op.rules
        out, inputs = _as_tensors(node) if as_graph else (node._value, node.input_values)
        args, settings = (upstream, out, *inputs), node.settings

        for index, source in enumerate(node.inputs):
            if not getattr(source, "requires_grad", False) or source.serial < oldest:
                continue
            rule = rules[index] if index < len(rules) else None
            if rule is None:
                raise TypeError(f"{node.op.name} has no rule for input {index}")
            try:
                contribution = returned = rule(*args, **settings) if settings else rule(*args)
                if not type(returned) is type(source._value) is float64:
                    contribution = _fit(returned, source, node)
            except Exception as error:
                error.add_note(f"in the backward rule of {node.op.name}, for input {index}")
                raise

            if source in gradients:  # a fork: the contributions of all paths add up
                gradients[source] = frozen(gradients[source] + contribution)
            else:
                gradients[source] = contribution
                heappush(waiting, (-source.serial, source))
            if observe:
                observe(node, index, upstream, returned, contribution, gradients[source])
    return gradients


def graph_behind(out: Tensor, oldest: int = 0) -> list[Tensor]:
    """The tensors that a gradient from `out` reaches, oldest first. It stops at any older one."""
    found, waiting = {out} if out.requires_grad else set(), [out]
    while waiting:
        node = waiting.pop()
        if node.serial >= oldest:
            sources = {x for x in node.inputs if getattr(x, "requires_grad", False)} - found
            found |= sources
            waiting += sources
    return sorted(found, key=lambda tensor: tensor.serial)


def require_graph(root: Tensor) -> None:
    if not root.requires_grad:
        raise RuntimeError(f"nothing behind this tensor requires a gradient. {HOW_TO_RECORD}")


def starting_gradient(root: Tensor, gradient: Any = None) -> Array:
    """The gradient that a backward pass starts from: d root / d root = 1, unless one is given."""
    require_graph(root)
    if gradient is None:
        if not root._value.shape:
            return root._value.dtype.type(1)
        if root.size != 1:
            raise ValueError(
                f"backward() starts from a scalar, but this tensor has shape {root.shape}. "
                "Reduce it with .sum() or .mean(), or pass a gradient of that shape"
            )
        return np.ones(root.shape, root.dtype)
    return root._own_copy(gradient, "gradient")


def _fit(gradient: Operand, source: Tensor, node: Tensor) -> Operand:
    """Give what a rule returned the shape and dtype of its input, so that no rule has to."""
    if not hasattr(gradient, "dtype"):
        gradient = as_floats(gradient)
    value = source._value
    if gradient.shape != value.shape:
        if gradient.shape != node._value.shape or not broadcasts(value.shape, gradient.shape):
            raise ValueError(
                f"{node.op and node.op.name} returned a gradient of shape {gradient.shape} "
                f"for an input of shape {value.shape}"
            )
        gradient = sum_to_shape(gradient, value.shape)
    return frozen(gradient if gradient.dtype == value.dtype else gradient.astype(value.dtype))


@lru_cache
def broadcasts(shape: Shape, larger: Shape) -> bool:
    """Whether NumPy would repeat an array of `shape` to fill `larger`."""
    sizes = zip(reversed(shape), reversed(larger), strict=False)
    return shape != larger and len(shape) <= len(larger) and all(n in (1, m) for n, m in sizes)


@lru_cache
def broadcast_axes(shape: Shape, larger: Shape) -> tuple[int, ...]:
    """The axes of `larger` along which an array of `shape` is repeated when it broadcasts."""
    extra = len(larger) - len(shape)
    return tuple(i for i, n in enumerate(larger) if i < extra or shape[i - extra] != n)


def sum_to_shape(gradient: Operand, shape: Shape) -> Operand:
    """Undo broadcasting: an element that was used many times gets the sum of their gradients."""
    if gradient.shape == shape:
        return gradient
    summed = gradient.sum(axis=broadcast_axes(shape, gradient.shape))
    return summed if summed.shape == shape else summed.reshape(shape)


def _as_tensors(node: Tensor) -> tuple[Tensor, list[Operand]]:
    """A node's output and inputs as Tensors that hold the values which its forward saw."""

    def as_seen(tensor: Tensor, value: Array) -> Tensor:
        if tensor.value is not value:  # edited since
            tensor = tensor.clone()
            tensor._value = value
        return tensor

    return as_seen(node, node._value), [
        as_seen(source, value) if getattr(source, "requires_grad", False) else value
        for source, value in zip(node.inputs, node.input_values, strict=True)
    ]
