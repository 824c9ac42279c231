"""How a Tensor holds its numbers, and the ways to read, edit and copy them.

A graph keeps the read-only `.value` that each op saw. `.data` is a writable copy, so an edit counts
from then on and leaves earlier graphs as they ran.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from tinygrad_lr.engine import foreign_names
from tinygrad_lr.engine.recording import Scope, caller, mode
from tinygrad_lr.engine.values import Array, Shape, as_floats, is_float, read_only

if TYPE_CHECKING:
    from tinygrad_lr.engine.op import Call

serial_numbers = itertools.count()

_COPY_INSIDE_GRAD = (
    "copying the argument of tg.grad into another tensor would cut it off from its gradient. "
    "Compute with the argument itself, as in `x @ w.T + b`. For a module's own weights, call "
    "loss.backward() and read each one's .grad"
)


class Moment(NamedTuple):
    serial: int  # of a tensor made at that time
    value: Array  # what this tensor held then


class Storage:
    call: Call | None
    name: str | None = None
    scope: Scope = ()  # of the op that made it
    is_parameter = False  # true for a leaf that requires a gradient, or did before it was frozen
    grad_began = Moment(-1, None)  # when the sum in .grad began
    _requires_grad: bool
    _data: Array = None
    _grad: Array = None

    @foreign_names.with_advice
    def __init__(self, data: Any, requires_grad: bool = False, name: str | None = None) -> None:
        self._value = read_only(as_floats(constant_value(data)))
        self.shape: Shape = self._value.shape
        self.serial, self.origin = next(serial_numbers), caller(1)
        self.requires_grad = requires_grad
        self.name = name

    @classmethod
    def holding(cls, value: Array, requires_grad: bool = False) -> Self:
        """A tensor around a value that is read-only already, and so needs no copy."""
        tensor = object.__new__(cls)
        tensor._value, tensor.shape = value, value.shape
        tensor.serial, tensor.origin = next(serial_numbers), caller(2)
        tensor._requires_grad = requires_grad
        return tensor

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, required: bool) -> None:
        self._requires_grad = required
        if required and self.call is None:
            self.is_parameter = True

    @property
    def value(self) -> Array:
        """The current value, read-only. No later edit of the tensor changes it."""
        if self._data is not None and self._data.tobytes() != self._value.tobytes():  # edited
            self._value = read_only(self._data.copy())
        return self._value

    @property
    def data(self) -> Array:
        """The current value as a writable array."""
        if self._data is None:
            self._data = np.array(self._value)
        elif not self.shape:
            self._value = self.value  # the setter needs the number as it was before an update
        return self._data

    @data.setter
    def data(self, new: Any) -> None:
        data, before = self._data, self._value
        is_update = new is data and new is not None  # `p.data -= step` assigns the same array back
        if is_update and self.shape:
            return
        self._value, self._data = read_only(self.copy_to_fit(new, "value")), None
        if is_update:  # as with a Python number, whoever kept the old scalar still has it
            data[...] = before

    def overwrite(self, new: Any) -> None:
        """Update in place, as `self.data -= step` does. Plain assignment makes a new array."""
        data = self._data
        self.data = new
        if data is not None and self.shape:
            data[...] = self._value
            self._data = data

    @property
    def grad(self) -> Array:
        """The gradient as a NumPy array, or None until `backward()` has computed it."""
        if self._grad is not None and not _is_writable(self._grad):
            self._grad = np.copy(self._grad)  # backward() shares one array between several tensors
        return self._grad

    @grad.setter
    def grad(self, new: Any) -> None:
        if new is not self._grad:  # `p.grad *= 0.5` assigns the same array back
            self._grad = None if new is None else self.copy_to_fit(new, "gradient")
            if new is not None:
                self.grad_began = Moment(next(serial_numbers), self.value)

    def add_to_grad(self, gradient: Array, loss: Storage) -> None:
        if self.grad is None or not self.grad.any():
            self._grad, self.grad_began = read_only(gradient), Moment(loss.serial, self._value)
        else:
            self._grad = self.grad + gradient

    def copy_to_fit(self, new: Any, role: str) -> Array:
        """A copy of `new` in this tensor's dtype. It must have this tensor's shape."""
        if isinstance(new, Storage):
            if new.requires_grad and mode.inside_grad:
                raise TypeError(_COPY_INSIDE_GRAD)
            new = new.value
        array = np.copy(new) if is_float(new) else as_floats(new)
        if array.shape != self.shape:
            raise ValueError(
                f"a tensor of shape {self.shape} cannot take a {role} of {array.shape}"
            )
        return array if array.dtype == self._value.dtype else array.astype(self.dtype)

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

    def detach(self) -> Self:
        """The same value as a constant: no gradient flows back through it."""
        constant = self.holding(self.value)
        constant.name = self.name
        return constant

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        try:
            return np.array(constant_value(self), dtype=dtype)
        except TypeError as error:  # `array.dot(t)` bypasses NumPy's hooks, and ends up here
            theirs, ours = foreign_names.INSTEAD["array.dot"]
            raise TypeError(f"{error}. If this was {theirs}, write {ours}") from None

    def __float__(self) -> float:
        return float(constant_value(self).item())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a new leaf, with the same value and gradient."""
        value = self.value if self.call is None else constant_value(self)
        state = {"grad": self.grad, "is_parameter": self.is_parameter}
        return type(self), (value, self.requires_grad and self.call is None, self.name), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        parts = [np.array2string(self.numpy(), separator=", ", prefix="Tensor(")]
        if self.dtype != np.float64:
            parts.append(f"dtype={self.dtype}")
        if self.requires_grad:
            parts.append(f"op={self.call.op.name}" if self.call else "requires_grad=True")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"Tensor({', '.join(parts)})"


def _is_writable(value: Array) -> bool:
    return type(value) is ndarray and value.flags.writeable


def constant_value(item: Any) -> Any:
    """A tensor's value, unless taking it would cut a graph. Anything else is returned as it is."""
    if not isinstance(item, Storage):
        return item
    if item.requires_grad and mode.recording:
        raise TypeError(
            "turning this Tensor into a plain number or array would cut it off from its "
            "gradient. To stay in the graph use tinygrad_lr's ops (tg.exp for math.exp, "
            "tg.stack for a list, tg.matmul for a DataFrame's @); to leave it on purpose use "
            ".item(), .numpy() or .detach()"
        )
    return item.value
