"""The engine's checks, each with a message that says what to do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_lr.engine.storage import Storage
from tinygrad_lr.engine.values import Array

if TYPE_CHECKING:
    from tinygrad_lr.engine.op import Call, Op, Rule

HOW_TO_RECORD = (
    "Create the weights with requires_grad=True, and update them with `w -= ...`: under "
    "no_grad(), `w = w - ...` makes a constant. So do .data, .detach() and a comparison such as "
    "z > 0, which is flat: train through tg.sigmoid(z) in its place."
)


def require_graph(root: Storage) -> None:
    if not root.requires_grad:
        raise RuntimeError(f"nothing behind this tensor requires a gradient. {HOW_TO_RECORD}")


def seed_for(root: Storage, gradient: Any = None) -> Array:
    """The gradient that a backward pass starts from: ∂root/∂root = 1, unless one is given."""
    require_graph(root)
    if gradient is not None:
        return root.copy_to_fit(gradient, "gradient")
    if root.size != 1:
        raise ValueError(
            f"backward() starts from a scalar, but this tensor has shape {root.shape}. "
            "Reduce it with .sum() or .mean(), or pass a gradient of that shape"
        )
    return np.ones(root.shape, root.dtype)


def rule_for(op: Op, index: int) -> Rule:
    rule = op.rules[index] if index < len(op.rules) else None
    if rule is None:
        raise TypeError(f"{op.name} has no rule for input {index}")
    return rule


def shape_error(call: Call, error: ValueError) -> ValueError:
    shapes = " and ".join(str(np.shape(value)) for value in call.values)
    return ValueError(f"{call.op.name} failed on shapes {shapes}: {error}")
