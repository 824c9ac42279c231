"""The backward pass: the chain rule, applied to one edge of the graph at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from tinygrad_lr.engine.recording import mode
from tinygrad_lr.engine.values import Operand, Shape

if TYPE_CHECKING:
    from tinygrad_lr.engine.op import Call
    from tinygrad_lr.engine.tensor import Tensor


def backpropagate(
    root: Tensor,
    seed: Operand,
    since: int = 0,
    call_of: Callable[[Tensor], Call] = attrgetter("call"),
) -> dict[Tensor, Operand]:
    """∂root/∂t for each tensor t behind `root`, starting from ∂root/∂root = `seed`.

    Pass over the last two arguments at first: `backward()` does not use them. Tensors made before
    serial number `since` count as constants, and `call_of(node)` is normally just `node.call`.
    """
    gradients = {root: seed}
    # From the root backwards, so that a node's gradient is complete by the time that we reach it.
    for node in reversed(topological_order(root, since)):
        for index, parent in node.parents:
            if parent.serial < since:
                continue
            upstream = gradients[node]
            returned = call_of(node).backward(index, upstream)  # the chain rule
            contribution = unbroadcast(returned, parent.shape)
            if parent in gradients:  # a fork: the parent was used twice, and the paths add up
                gradients[parent] = gradients[parent] + contribution
            else:
                gradients[parent] = contribution
            if mode.observer:
                total = gradients[parent]
                mode.observer(Step(node, index, upstream, returned, contribution, total))
    return gradients


def topological_order(root: Tensor, since: int = 0) -> list[Tensor]:
    """`root` and the tensors behind it, each one after its parents.

    A tensor is always made after its parents, so the order of making will do. The search goes no
    further back from a tensor that was made before serial number `since`.
    """
    found, waiting = {root}, [root]
    while waiting:
        node = waiting.pop()
        for _, parent in node.parents:
            if parent not in found and node.serial >= since:
                found.add(parent)
                waiting.append(parent)
    return sorted(found, key=attrgetter("serial"))


def unbroadcast(gradient: Operand, shape: Shape) -> Operand:
    """Sum a gradient down to the shape of its input.

    Adding one bias to 32 rows uses it 32 times. That is a fork too, so its 32 gradients add up.
    """
    if gradient.shape == shape:
        return gradient
    return gradient.sum(axis=broadcast_axes(shape, gradient.shape)).reshape(shape)


@lru_cache
def broadcast_axes(shape: Shape, larger: Shape) -> tuple[int, ...]:
    """The axes along which NumPy repeats an array of `shape` to fill one of shape `larger`."""
    added = len(larger) - len(shape)  # NumPy adds missing axes at the front
    return tuple(i for i, size in enumerate(larger) if i < added or shape[i - added] != size)


class Step(NamedTuple):
    """One edge of a backward pass, for whoever watches it."""

    node: Tensor
    input_index: int  # which of the node's inputs the edge leads to
    upstream: Operand  # the gradient that had reached the node
    returned: Operand  # what the rule made of it
    contribution: Operand  # the same after unbroadcasting
    total: Operand  # the input's gradient so far
