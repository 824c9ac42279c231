"""Tensor: a value that remembers how it was computed.

Start here. This file, op.py and backward.py are all of backprop.

    >>> a = Tensor(2, requires_grad=True)
    >>> b = Tensor(3, requires_grad=True)
    >>> product = a * b
    >>> loss = product + a

That was the forward pass. Each result points to the tensors that it came from, its *parents*, so
together they form a graph:

    b ────► product = a × b ────► loss = product + a
               ▲                    ▲
    a ─────────┴────────────────────┘

The backward pass starts from ∂loss/∂loss = 1 and follows each arrow in reverse, multiplying by
that arrow's local derivative. Two paths lead back to a, so it gets 1 × b + 1 = 4.

    >>> loss.backward()
    >>> print(product.grad, a.grad, b.grad)
    1.0 4.0 2.0
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tinygrad_lr import ops
from tinygrad_lr.engine.backward import backpropagate
from tinygrad_lr.engine.methods import Methods
from tinygrad_lr.engine.storage import Storage
from tinygrad_lr.engine.validation import seed_for
from tinygrad_lr.engine.values import Operand, read_only

if TYPE_CHECKING:
    from tinygrad_lr.engine.op import Call

_grad_lock = threading.Lock()  # two threads may add to the same leaf's gradient


class Tensor(Methods, Storage):
    """`Tensor(data, requires_grad=False, name=None)` is a node of a computation graph.

    A Tensor that you create is a *leaf*. Arithmetic on it makes *inner* nodes.

    From Storage it has its numbers, `.value` and `.grad`, and a `.serial` number that counts up
    as tensors are made. From Methods it has spellings such as `t.sum()`.
    """

    # A leaf keeps these defaults. On an inner node, `Op.__call__` fills them in.
    call: Call | None = None  # the operation that computed it
    parents: Sequence[tuple[int, Tensor]] = ()  # each input that needs a gradient, with its index

    def backward(self, gradient: Any = None) -> None:
        """Set `.grad` on each tensor behind this one to ∂(this tensor)/∂(that tensor).

        An inner node keeps only the newest gradient. A leaf adds it to the one that it has, which
        is why a training loop calls `zero_grad()`.
        """
        gradients = backpropagate(self, seed_for(self, gradient))
        with _grad_lock:
            for tensor, total in gradients.items():
                if tensor.call is not None:
                    tensor._grad = read_only(total)
                elif tensor.requires_grad:  # it may have been frozen since the forward pass
                    tensor.add_to_grad(total, loss=self)

    # Each operator calls an Op. Python tries the second form when the Tensor is on the right.

    def __add__(self, other: Operand) -> Operand:
        return ops.add(self, other)

    def __radd__(self, other: Operand) -> Operand:
        return ops.add(other, self)

    def __sub__(self, other: Operand) -> Operand:
        return ops.subtract(self, other)

    def __rsub__(self, other: Operand) -> Operand:
        return ops.subtract(other, self)

    def __mul__(self, other: Operand) -> Operand:
        return ops.multiply(self, other)

    def __rmul__(self, other: Operand) -> Operand:
        return ops.multiply(other, self)

    def __truediv__(self, other: Operand) -> Operand:
        return ops.divide(self, other)

    def __rtruediv__(self, other: Operand) -> Operand:
        return ops.divide(other, self)

    def __pow__(self, other: Operand) -> Operand:
        return ops.power(self, other)

    def __rpow__(self, other: Operand) -> Operand:
        return ops.power(other, self)

    def __matmul__(self, other: Operand) -> Operand:
        return ops.matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Operand:
        return ops.matmul(other, self)

    def __neg__(self) -> Operand:
        return ops.negative(self)
