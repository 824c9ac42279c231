"""Python's operators and Tensor's methods. Each is another spelling of an op."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

# The engine's one link to the ops, which in turn import the engine. That circle is harmless
# because `ops.<name>` is looked up only when a method runs.
from tinygrad_lr import ops
from tinygrad_lr.engine.values import Operand

if TYPE_CHECKING:
    from tinygrad_lr.engine.tensor import Tensor

Binary = Callable[[Any, Operand], "Tensor"]


def _method(name: str) -> Callable[..., Tensor]:
    """`t.name(...)` means `ops.name(t, ...)`."""
    return lambda *args, **settings: getattr(ops, name)(*args, **settings)


def _question(function: Callable[..., Any]) -> Callable[..., Any]:
    """A method whose answer has no derivative, so NumPy gives it."""
    return lambda self, *args, **options: function(self.value, *args, **options)


def _binary(name: str) -> tuple[Binary, Binary, Binary]:
    """The three forms of an operator: `t + x`, `x + t` and `t += x`."""

    def left(self: Tensor, other: Operand) -> Tensor:
        result: Tensor = getattr(ops, name).apply((self, other))
        return result

    def right(self: Tensor, other: Operand) -> Tensor:
        result: Tensor = getattr(ops, name).apply((other, self))
        return result

    def in_place(self: Tensor, other: Operand) -> Tensor:
        result = left(self, other)
        if not result.requires_grad:
            self.data = result
            return self
        if self.requires_grad and self.op is None:
            raise RuntimeError(
                "a leaf that requires a gradient cannot change in place while the graph is "
                "recorded. Update parameters inside `with tg.no_grad():`"
            )
        return result  # `total += loss` makes a new node, and the old one stays in the graph

    return left, right, in_place


class Operators:
    __add__, __radd__, __iadd__ = _binary("add")
    __sub__, __rsub__, __isub__ = _binary("subtract")
    __mul__, __rmul__, __imul__ = _binary("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _binary("divide")
    __pow__, __rpow__, __ipow__ = _binary("power")
    __matmul__, __rmatmul__, __imatmul__ = _binary("matmul")
    __neg__, __pos__, __abs__ = _method("negative"), _method("clone"), _method("absolute")

    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__: Any = _method("equal")
    __ne__: Any = _method("not_equal")
    __and__ = __rand__ = _method("logical_and")
    __or__ = __ror__ = _method("logical_or")
    __invert__ = _method("logical_not")
    __hash__ = object.__hash__  # == compares elements, but as a dict key a Tensor is itself

    exp, log, log1p, sqrt = _method("exp"), _method("log"), _method("log1p"), _method("sqrt")
    sin, cos, tanh, abs = _method("sin"), _method("cos"), _method("tanh"), _method("absolute")
    sigmoid, softplus, relu = _method("sigmoid"), _method("softplus"), _method("relu")
    sign, clip, clone = _method("sign"), _method("clip"), _method("clone")
    sum, mean, max, min = _method("sum"), _method("mean"), _method("max"), _method("min")
    softmax, log_softmax = _method("softmax"), _method("log_softmax")
    logsumexp, astype = _method("logsumexp"), _method("astype")
    reshape, transpose, squeeze = _method("reshape"), _method("transpose"), _method("squeeze")
    any, all = _question(np.any), _question(np.all)
    argmax, argmin = _question(np.argmax), _question(np.argmin)
    __getitem__ = _method("index")

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def __len__(self) -> int:
        shape = cast("Tensor", self).shape
        if not shape:
            raise TypeError("a scalar Tensor has no length and no elements to loop over")
        return shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError("use tg.where to change elements in the graph, or t.data[...] outside it")

    # NumPy calls these two for `np.exp(t)`, `array * t` and the like; pandas reads the third.

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return ops.call_numpy(function, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return ops.call_numpy(function, args, options)

    __pandas_priority__ = 5000
