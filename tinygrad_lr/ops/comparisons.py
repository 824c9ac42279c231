"""Comparisons, logic and rounding. They are flat between their jumps, so they give constants."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Operand


def detached(x: Operand) -> Operand:
    return x.detach() if isinstance(x, Tensor) and x.requires_grad else x


def _without_gradient(forward: Callable[..., Any]) -> Callable[..., Operand]:
    op = Op(forward.__name__, forward)

    def compare(*inputs: Operand, **settings: Any) -> Operand:
        if any(x is None or isinstance(x, str) for x in inputs):
            return NotImplemented  # Python then answers `t == None` itself
        return op(*map(detached, inputs), **settings)

    return compare


less = _without_gradient(np.less)
less_equal = _without_gradient(np.less_equal)
greater = _without_gradient(np.greater)
greater_equal = _without_gradient(np.greater_equal)
equal = _without_gradient(np.equal)
not_equal = _without_gradient(np.not_equal)
logical_and = _without_gradient(np.logical_and)
logical_or = _without_gradient(np.logical_or)
logical_not = _without_gradient(np.logical_not)
_round = _without_gradient(np.round)


def round(x: Operand, decimals: int = 0) -> Operand:
    """`x` to so many decimal places, as a constant."""
    return _round(x, decimals=decimals)
