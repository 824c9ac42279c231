"""Arithmetic, element by element. Each rule is the upstream gradient g times a local derivative.

Inputs broadcast as in NumPy. The backward loop undoes that, so no rule here has to.
"""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Operand

add = Op("add", operator.add, lambda g, out, a, b: g, lambda g, out, a, b: g)
"""d(a + b) = da + db: a sum hands its gradient to both inputs."""

subtract = Op("subtract", operator.sub, lambda g, out, a, b: g, lambda g, out, a, b: -g)
"""d(a − b) = da − db."""

multiply = Op("multiply", operator.mul, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a)
"""d(ab) = b da + a db: each factor's derivative is the other factor."""

divide = Op(
    "divide", operator.truediv, lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b
)
"""d(a/b) = da/b − (a/b²) db. Written with out = a/b, since b² overflows sooner."""

negative = Op("negative", lambda x: -x, lambda g, out, x: -g)
"""d(−x) = −dx."""

absolute = Op("abs", np.abs, lambda g, out, x: g * np.sign(x))
"""d|x| = sign(x) dx, taken as 0 at the kink."""

variable_power = Op(
    "variable_power",
    lambda a, b: a**b,
    lambda g, out, a, b: g * b * np.where((a == 0) & (b == 0), 1, a) ** (b - 1),
    lambda g, out, a, b: g * out * np.log(np.where(a == 0, 1, a)),
)
"""d(aᵇ) = b aᵇ⁻¹ da + aᵇ ln(a) db. At a = 0, `where` keeps 0 × ∞ out of both terms."""


class _Power(Op):
    """`**` picks its op: with a constant exponent no logarithm of the base is needed."""

    def apply(self, inputs: Sequence[Operand], settings: Mapping[str, Any] = {}) -> Tensor:
        if getattr(inputs[1], "requires_grad", False):
            return variable_power.apply(inputs)
        return super().apply(inputs)


power = _Power("power", lambda x, n: x**n, lambda g, out, x, n: g * n * x ** (n - (n != 0)))
"""d(xⁿ) = n xⁿ⁻¹ dx. For n = 0 the exponent stays 0, or x = 0 would give 0 × ∞."""
