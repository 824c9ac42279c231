"""The NumPy values inside a graph. They are read-only, so backward sees what forward saw."""

from typing import Any

import numpy as np
from numpy import ndarray  # spares the hot path a lookup in np

# An ndarray, a NumPy scalar, or the stand-in for one that `jit` passes through the engine.
Array = Any
# What a rule computes with: an Array, a Python number or, for higher derivatives, a Tensor.
Operand = Any
Shape = tuple[int, ...]


def as_numbers(data: Any) -> Array:
    """A copy of `data` as an array of real numbers or booleans."""
    array = np.stack([as_numbers(x) for x in data]) if _is_traced_list(data) else np.copy(data)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, got {type(data).__name__} of dtype {array.dtype}")
    return array


def _is_traced_list(data: Any) -> bool:
    """NumPy cannot read `jit`'s stand-ins out of a list, but it can stack them."""
    if type(data) not in (list, tuple) or not data:
        return False
    return hasattr(data[0], "record_call") or _is_traced_list(data[0])


def as_floats(data: Any) -> Array:
    """A copy of `data` in float64, or in float32 if it already is."""
    array = as_numbers(data)
    return array if array.dtype.char in "df" else array.astype(np.float64)


def frozen(value: Array) -> Array:
    """A read-only view. A single number becomes a NumPy scalar, which is far quicker to use."""
    if type(value) is ndarray:
        if not value.ndim:
            return value[()]
        value = value.view()
        value.setflags(False)  # write=False
    return value
