"""The functions that a neuron applies to its weighted sum."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.ops.pure_numpy import pure_numpy


@pure_numpy
def logistic(x: Array) -> Array:
    """The sigmoid 1 / (1 + exp(-x)), in a form whose exponentials cannot overflow."""
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


class _Sigmoid(Op):
    """Tags its output with its input: p rounds to 1 early, and cross-entropy then needs z."""

    def apply(self, inputs: Sequence[Operand], settings: Mapping[str, Any] = {}) -> Tensor:
        out = super().apply(inputs, settings)
        out.tags = {"logit": inputs[0] if out.requires_grad else inputs[0].detach()}
        return out


sigmoid: Op = _Sigmoid("sigmoid", logistic, lambda g, out, x: g * out * sigmoid(-x))
"""σ′ = σ(1 − σ). The factor 1 − σ(x) is computed as σ(−x), which survives σ rounding to 1."""

tanh = Op("tanh", np.tanh, lambda g, out, x: g * (1 - out**2))
"""tanh′ = 1 − tanh²."""

softplus = Op("softplus", lambda x: np.logaddexp(0, x), lambda g, out, x: g * sigmoid(x))
"""ln(1 + eˣ), a smooth relu. Its derivative is the sigmoid."""

relu = Op("relu", lambda x: np.maximum(x, 0), lambda g, out, x: np.where(x > 0, g, 0))
"""max(x, 0) lets the gradient through where x > 0, and blocks it elsewhere, the kink included."""

sign = Op("sign", np.sign, lambda g, out, x: np.zeros_like(x))
"""−1, 0 or +1. It is flat on both sides of its jump, so no gradient ever passes."""
