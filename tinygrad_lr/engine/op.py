"""Op: one operation, written once as a forward function and one backward rule per input."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy import float64  # spares the hot path a lookup in np

from tinygrad_lr.engine.recording import caller, mode
from tinygrad_lr.engine.tensor import Tensor, serial_numbers
from tinygrad_lr.engine.values import Array, Operand, as_floats, as_numbers, frozen

Rule = Callable[..., Operand]
_SEQUENCES = (list, tuple)


class Op:
    """An operation on Tensors, written in plain NumPy.

        cube = Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)

    `forward(*inputs, **settings)` computes the output. Each rule is called as
    `rule(g, out, *inputs, **settings)`, where `g` is the gradient that reached the output, and
    returns the gradient for its own input. An input that is always a constant needs no rule.
    """

    def __init__(self, name: str, forward: Callable[..., Array], *rules: Rule | None) -> None:
        self.name = name
        self.forward = forward
        self.rules = rules

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __call__(self, *inputs: Operand, **settings: Any) -> Operand:
        has_lists = False
        for x in inputs:
            if isinstance(x, Tensor):
                return self.apply(inputs, settings and _snapshot(settings))
            has_lists = has_lists or isinstance(x, _SEQUENCES)
        # With no Tensor there is no graph, so rules can use ops on plain arrays too.
        return self.forward(*(map(as_numbers, inputs) if has_lists else inputs), **settings)

    def apply(self, inputs: Sequence[Operand], settings: Mapping[str, Any] = {}) -> Tensor:
        """Run the forward function, and record on its result all that backward will need."""
        values = []
        requires_grad = False
        for x in inputs:
            if isinstance(x, Tensor):
                values.append(x._value if x._data is None else x.value)
                requires_grad = requires_grad or x.requires_grad
            elif x.__class__ is float or x.__class__ is int:
                values.append(x)  # a bare Python number leaves float32 as float32
            else:
                values.append(_constant(x, inputs))

        try:
            value = self.forward(*values, **settings) if settings else self.forward(*values)
        except ValueError as error:
            shapes = " and ".join(str(np.shape(value)) for value in values)
            raise ValueError(f"{self.name} failed on shapes {shapes}: {error}") from error

        out = object.__new__(Tensor)  # Tensor() would copy the value
        out.serial = next(serial_numbers)
        out.origin = caller(3)
        out.requires_grad = requires_grad and mode.recording
        if out.requires_grad:
            out.op = self
            out.inputs = inputs
            out.input_values = tuple(values)  # the garbage collector skips a tuple of arrays
            out.settings = settings
        if type(value) is not float64:
            kinds = "f" if out.requires_grad else "fb"  # comparisons give booleans
            is_ready = hasattr(value, "dtype") and value.dtype.kind in kinds
            value = frozen(value if is_ready else as_floats(value))
        out._value = value
        return out


def _constant(x: Any, inputs: Sequence[Operand]) -> Array:
    """A private copy of an input that is no Tensor, since its owner may edit it later."""
    array = as_numbers(x)
    if array.dtype.kind in "iu":  # NumPy would turn float32 times integers into float64
        dtypes = [other.dtype for other in inputs if isinstance(other, Tensor)]
        array = array.astype(np.result_type(np.float32, *dtypes))
    return frozen(array)


def _snapshot(setting: Any) -> Any:
    """A private copy of settings, such as an index."""
    if setting is None or isinstance(setting, int):
        return setting
    if type(setting) is dict:
        return {key: _snapshot(part) for key, part in setting.items()}
    if type(setting) in _SEQUENCES:
        return type(setting)(map(_snapshot, setting))
    if isinstance(setting, Tensor):
        return setting.value_outside_graph()
    is_array = hasattr(setting.__class__, "__array__") and not np.isscalar(setting)
    return np.copy(setting) if is_array else setting
