"""Tensor: an array that remembers how it was made."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from tinygrad_lr.engine.backward import backpropagate, starting_gradient
from tinygrad_lr.engine.operators import Operators
from tinygrad_lr.engine.recording import caller, mode
from tinygrad_lr.engine.values import Array, Operand, Shape, as_floats, frozen

if TYPE_CHECKING:
    from tinygrad_lr.engine.op import Op

serial_numbers = itertools.count()


class Tensor(Operators):
    """A node of a computation graph: a value, the op and inputs that made it, and a gradient.

    A Tensor that you create is a *leaf*. Arithmetic on it makes *inner* nodes.
    """

    # A leaf keeps these defaults; `Op.apply` fills them in on an inner node.
    op: Op | None = None
    inputs: Sequence[Operand] = ()
    input_values: Sequence[Array] = ()  # as they were when the op ran
    settings: Mapping[str, Any] = {}

    name: str | None = None
    tags: Mapping[str, Any] = {}  # notes that code outside the engine attaches
    # With these two an optimiser can spot a stale gradient.
    grad_restarts = 0  # how often .grad began afresh
    grad_from: int | None = None  # the serial of the loss that it last began from
    _data: Array = None  # the writable copy, once .data has handed it out
    _grad: Array = None

    def __init__(self, data: Any, requires_grad: bool = False, name: str | None = None) -> None:
        if isinstance(data, Tensor):
            data = data.value_outside_graph()
        self._value = frozen(as_floats(data))
        self.requires_grad = requires_grad
        self.name = name
        self.serial = next(serial_numbers)
        self.origin = caller(2)

    def backward(self, gradient: Any = None) -> None:
        """Fill in `.grad`, the derivative of this tensor with respect to each one behind it.

        A leaf adds the new gradient to the one it has. An inner node keeps only the newest.
        """
        for tensor, total in backpropagate(self, starting_gradient(self, gradient)).items():
            if tensor.op is not None:
                tensor._grad = total
            elif tensor._grad is not None and tensor._grad.any():
                tensor._grad = tensor._grad + total
            else:
                tensor._grad, tensor.grad_from = total, self.serial
                tensor.grad_restarts += 1

    @property
    def grad(self) -> Array:
        """The gradient as a NumPy array, or None until `backward()` has computed it."""
        if self._grad is not None and not (
            type(self._grad) is ndarray and self._grad.flags.writeable
        ):
            self._grad = np.copy(self._grad)  # the loop's read-only arrays are often shared
        return self._grad

    @grad.setter
    def grad(self, gradient: Any) -> None:
        if gradient is not self._grad:  # `p.grad *= 0.5` assigns the same array back
            self._grad = None if gradient is None else self._own_copy(gradient, "gradient")
            self.grad_from = None
            self.grad_restarts += 1

    @property
    def grad_value(self) -> Array:
        """`.grad` without the copy, for code that only reads it."""
        return self._grad

    @property
    def value(self) -> Array:
        """The current value, read-only. No later edit of the tensor changes it."""
        return self._value if self._data is None else frozen(self._data.copy())

    @property
    def data(self) -> Array:
        """The current value as a writable array. Editing it leaves earlier graphs as they ran."""
        if self._data is None:
            self._data = np.array(self._value)
        return self._data

    @data.setter
    def data(self, new: Any) -> None:
        if new is None or new is not self._data:  # `p.data -= step` assigns the same array back
            self.adopt(self._own_copy(new, "value"))

    def adopt(self, new: Array) -> None:
        """`self.data = new` without the copy, for an array that nothing else holds."""
        if self._data is None and self.op is None:
            self._value = frozen(new if new.dtype == self._value.dtype else new.astype(self.dtype))
        else:
            self.data[...] = new

    def _own_copy(self, new: Any, role: str) -> Array:
        if not isinstance(new, (ndarray, np.floating)):
            new = as_floats(new.value if isinstance(new, Tensor) else new)
        if new.shape != self._value.shape:
            raise ValueError(f"a tensor of shape {self.shape} cannot take a {role} of {new.shape}")
        return new.astype(self._value.dtype, casting="same_kind", subok=False)

    @property
    def shape(self) -> Shape:
        shape: Shape = self._value.shape
        return shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(self._value.size)

    @property
    def dtype(self) -> Any:
        return self._value.dtype

    # Ways out of the graph. The first three are deliberate; the others must not cut it unnoticed.

    def item(self) -> float:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"item() needs a tensor of one element, not of shape {self.shape}")
        number: float = self.value.item()
        return number

    def numpy(self) -> Array:
        """A copy of the value as a NumPy array."""
        return np.array(self.value)

    def detach(self) -> Tensor:
        """The same value as a constant: no gradient flows back through it."""
        constant = Tensor(0.0, name=self.name)
        constant._value = self.value  # read-only, so it needs no copy
        return constant

    def value_outside_graph(self) -> Array:
        if self.requires_grad and mode.recording:
            raise TypeError(
                "turning this Tensor into a plain number or array would cut it off from its "
                "gradient. To stay in the graph use tinygrad_lr's ops (tg.exp for math.exp, "
                "tg.stack for a list, tg.matmul for a DataFrame's @); to leave it on purpose use "
                ".item(), .numpy() or .detach()"
            )
        return self.value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.value_outside_graph(), dtype=dtype)

    def __float__(self) -> float:
        return float(self.value_outside_graph().item())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy or a pickle is a new leaf, and needs a serial number of its own.
        value = self.value if self.op is None else self.value_outside_graph()
        return Tensor, (value, self.requires_grad, self.name), {"grad": self.grad}

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        parts = [np.array2string(self.numpy(), separator=", ", prefix="Tensor(")]
        if self.dtype != np.float64:
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append(f"op={self.op.name}" if self.op else "requires_grad=True")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"Tensor({', '.join(parts)})"
