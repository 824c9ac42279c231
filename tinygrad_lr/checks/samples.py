"""Inputs to try each built-in op on: every shape that its rules treat differently."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.values import Array, Operand


class Sample(NamedTuple):
    """One call of an op."""

    op: Op
    inputs: tuple[Array, ...]
    settings: dict[str, Any]

    @property
    def positions(self) -> list[int]:
        """The inputs that have a rule."""
        return [i for i, rule in enumerate(self.op.rules[: len(self.inputs)]) if rule]

    @property
    def variables(self) -> list[Array]:
        return [self.inputs[i] for i in self.positions]

    def call(self, *variables: Operand) -> Operand:
        """The op as a function of `variables` alone."""
        inputs = list(self.inputs)
        for position, variable in zip(self.positions, variables, strict=True):
            inputs[position] = variable
        return self.op(*inputs, **self.settings)


BROADCASTS = [((), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((), (3,)), ((2, 3), ())]
PRODUCTS = [
    *[(a, b) for a in [(3,), (2, 3), (4, 2, 3)] for b in [(3,), (3, 2), (4, 3, 2)]],
    ((3, 3), (3, 3)),
    ((2, 1, 2, 3), (3, 3, 2)),
]
AXES = [None, 0, -1, (0, 2)]
INDEXES = [1, (slice(None), -1), ([1, 1, 0], [2, 2, 0]), np.eye(2, 3, dtype=bool), (..., None)]


def samples(op: Op, seed: int = 0) -> list[Sample]:
    """Calls of a built-in op, at random points inside its domain."""
    rng = np.random.default_rng(seed)

    def real(*shape: int) -> Array:
        return rng.uniform(0.2, 2, shape) * rng.choice([-1, 1], shape)

    def positive(*shape: int) -> Array:
        return rng.uniform(0.2, 2, shape)

    def fraction(*shape: int) -> Array:
        return rng.uniform(0.1, 0.9, shape)

    def call(*inputs: Array, **settings: Any) -> Sample:
        return Sample(op, inputs, settings)

    def pairs(first: Callable[..., Array], second: Callable[..., Array]) -> list[Sample]:
        return [call(first(*a), second(*b)) for a, b in BROADCASTS]

    match op.name:
        case "add" | "subtract" | "multiply" | "divide" | "maximum" | "minimum":
            return pairs(real, real)
        case "variable_power":
            return pairs(positive, real)
        case "power":
            powers = [call(real(2, 3), n) for n in (0, 1, 2, 3, -1)]
            return [*powers, call(positive(3), 0.5), call(real(2, 1), np.arange(3.0))]
        case "log" | "log1p" | "sqrt":
            return [call(positive()), call(positive(2, 3))]
        case "bce":
            return pairs(fraction, fraction)
        case "bce_with_logits" | "residual":
            return pairs(real, fraction)
        case "mean_bce_with_logits":
            return [call(real(2, 3), fraction(*shape)) for shape in [(2, 3), ()]]
        case "cross_entropy" | "softmax_residual":
            is_label = np.eye(3, dtype=bool)
            return [call(real(3), is_label[1]), call(real(2, 3), is_label[[2, 0]])]
        case "where":
            return [call(np.eye(2, 3, dtype=bool), real(*a), real(*b)) for a, b in BROADCASTS]
        case "clip":
            return [call(real(4, 3) * 2, -positive(*a), positive(*a)) for a in [(), (3,)]]
        case "matmul":
            return [call(real(*a), real(*b)) for a, b in PRODUCTS]
        case "sum" | "mean" | "max" | "min" | "logsumexp":
            return [call(real(2, 3, 2), axis=a, keepdims=k) for a in AXES for k in (False, True)]
        case "softmax" | "log_softmax":
            return [call(real(2, 3, 2), axis=axis) for axis in AXES]
        case "reshape":
            return [call(real(2, 3), shape=(3, 2)), call(real(2, 3), shape=(-1,))]
        case "transpose":
            return [call(real(3, 3), axes=(1, 0)), call(real(2, 3, 4), axes=(1, 2, 0))]
        case "broadcast_to":
            return [call(real(*shape), shape=(2, 3)) for shape in [(), (3,), (2, 1)]]
        case "astype":
            return [call(real(3), dtype=np.dtype(np.float64))]
        case "index":
            return [call(real(2, 3), at=at) for at in INDEXES]
        case "scatter":
            return [call(real(*real(2, 3)[at].shape), at=at, shape=(2, 3)) for at in INDEXES]
        case "concatenate":
            return [call(real(2, 1), real(2, 3), real(2, 2), axis=-1), call(*real(2, 3), axis=0)]
        case "stack":
            return [call(*real(3, 2, 2), axis=axis) for axis in (0, 1, -1)]
        case _:  # one input, which may be any real number
            return [call(real()), call(real(2, 3))]
