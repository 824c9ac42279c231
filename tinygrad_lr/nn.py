"""Layers: objects that hold parameters and compute with them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import partial
from types import MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine import foreign_names
from tinygrad_lr.engine.recording import mode, set_mode
from tinygrad_lr.engine.storage import serial_numbers
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.trees import branches
from tinygrad_lr.engine.values import Array, Operand


class ModuleCall(NamedTuple):
    """One call of a module, which began at serial number `start`."""

    module: Module
    start: int


class Module:
    """Subclass this, keep Tensors and other modules as attributes, and write `forward`."""

    def forward(self, *inputs: Any, **options: Any) -> Operand:
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, *inputs: Any, **options: Any) -> Operand:
        with set_mode(scope=(*mode.scope, ModuleCall(self, next(serial_numbers)))):
            return self.forward(*inputs, **options)

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter once, frozen or not, with a path such as "0.weight"."""
        return [(path, leaf) for path, leaf in self._leaves().items() if leaf.is_parameter]

    def parameters(self) -> list[Tensor]:
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def state_dict(self) -> dict[str, Array]:
        """A copy of every leaf's value, constants included."""
        return {path: leaf.numpy() for path, leaf in self._leaves().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the values from a `state_dict()`: all of them or, on an error, none."""
        own = self._leaves()
        missing, unexpected = own.keys() - state.keys(), state.keys() - own.keys()
        if missing or unexpected:
            raise ValueError(f"missing keys {sorted(missing)}, unexpected {sorted(unexpected)}")
        for path, leaf in own.items():
            if np.shape(state[path]) != leaf.shape:
                raise ValueError(f"{path} has shape {leaf.shape}, not {np.shape(state[path])}")
        values = {path: leaf.copy_to_fit(state[path], "value") for path, leaf in own.items()}
        for path, leaf in own.items():
            leaf.overwrite(values[path])

    def _leaves(self) -> dict[str, Tensor]:
        tensors = tensors_in(self)
        own = set(tensors.values())
        for path, tensor in tensors.items():
            source = _only_source(tensor)
            if tensor.call and source is not None and source not in own:
                raise TypeError(
                    f"{path} is the result of {tensor.call.op.name}, not a leaf, so it "
                    "would never train. Do the arithmetic on the values: "
                    "tg.Tensor(0.01 * values, requires_grad=True), or weight.data *= 0.01"
                )
        return {path: tensor for path, tensor in tensors.items() if tensor.call is None}

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if (
            isinstance(old, Tensor)
            and old.is_parameter
            and isinstance(value, np.ndarray | np.number)
        ):
            raise TypeError(f"an array in place of {name} would never train. Set {name}.data")
        for _, layer in _members(value, name, {id(self)}):
            if callable(layer) and _hides_parameter(layer, set()):
                raise TypeError(
                    f"{layer!r} holds a parameter but is no Module, so it would never train. "
                    "Make it a subclass of tg.nn.Module"
                )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


foreign_names.advise_on_attributes(Module, "model")


def tensors_in(module: Module) -> dict[str, Tensor]:
    """Every Tensor that a module holds, leaf or not, by its path."""
    return {path: x for path, x in _members(module, "", set()) if isinstance(x, Tensor)}


def _members(item: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """What nested modules and containers hold, each thing once, even if they form a cycle."""
    if id(item) in seen:
        return
    seen.add(id(item))
    if not isinstance(item, Module | dict | list | tuple):
        yield path, item
    for key, member in branches(vars(item) if isinstance(item, Module) else item):
        yield from _members(member, f"{path}.{key}" if path else str(key), seen)


def _hides_parameter(layer: Any, seen: set[int]) -> bool:
    """Whether an object that is no Module holds a parameter, where `parameters()` cannot look."""
    if id(layer) in seen or isinstance(layer, type | ModuleType):
        return False
    seen.add(id(layer))
    if isinstance(layer, Tensor):
        return layer.is_parameter
    if isinstance(layer, partial):
        layer = (layer.func, layer.args, layer.keywords)
    elif isinstance(layer, MethodType) and layer.__name__ == "forward":
        layer = layer.__self__
    members = branches(getattr(layer, "__dict__", layer))
    return any(_hides_parameter(member, seen) for _, member in members)


def _only_source(tensor: Tensor) -> Tensor | None:
    """The leaf that `tensor` is merely a function of, as w is for `0.01 * w`, if there is one."""
    while tensor.parents:
        if len(tensor.parents) > 1:
            return None
        [(_, tensor)] = tensor.parents
    return tensor


class Linear(Module):
    """x Wᵀ + b. As in PyTorch, W has shape (out, in), and both start uniform in ±1/√in.

    `rng` is a seed or a NumPy Generator. Without one, `np.random.seed` decides the start.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        rng: int | np.random.Generator | None = None,
        dtype: Any = np.float64,
    ) -> None:
        if min(in_features, out_features) < 1:
            raise ValueError(f"Linear needs positive sizes, not {in_features} and {out_features}")
        uniform = np.random.uniform if rng is None else np.random.default_rng(rng).uniform
        bound = 1 / math.sqrt(in_features)

        def parameter(name: str, *shape: int) -> Tensor:
            return Tensor(uniform(-bound, bound, shape).astype(dtype), True, name)

        self.weight = parameter("weight", out_features, in_features)
        self.bias = parameter("bias", out_features) if bias else None

    def forward(self, x: Operand) -> Operand:
        product = ops.matmul(x, self.weight.T)
        return product if self.bias is None else product + self.bias

    def __repr__(self) -> str:
        return f"Linear({self.weight.shape[1]}, {self.weight.shape[0]})"


class Sequential(Module):
    """Modules, or plain functions such as `tg.relu`, applied one after another."""

    def __init__(self, *layers: Module) -> None:
        for position, layer in enumerate(layers):
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(f"Sequential takes layers such as Tanh(), but got {layer!r}")
            setattr(self, str(position), layer)  # gives PyTorch's paths: "0.weight"

    def __iter__(self) -> Iterator[Module]:
        return (layer for key, layer in vars(self).items() if key.isdigit())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, position: int) -> Module:
        return list(self)[position]

    def forward(self, x: Operand) -> Operand:
        for layer in self:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self))})"


class Sigmoid(Module):
    def forward(self, x: Operand) -> Operand:
        return ops.sigmoid(x)


class Tanh(Module):
    def forward(self, x: Operand) -> Operand:
        return ops.tanh(x)


class ReLU(Module):
    def forward(self, x: Operand) -> Operand:
        return ops.relu(x)


if not TYPE_CHECKING:  # a type checker should still report a name that is not here

    def __getattr__(name):
        raise foreign_names.no_attribute(
            f"module {__name__!r}", name, foreign_names.advice(f"nn.{name}")
        )
