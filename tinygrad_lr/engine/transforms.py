"""Derivatives of functions: arrays in, arrays out. Given Tensors, they return Tensors and nest."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from tinygrad_lr.engine.backward import backpropagate, graph_behind
from tinygrad_lr.engine.recording import mode, set_mode
from tinygrad_lr.engine.tensor import Tensor, serial_numbers
from tinygrad_lr.engine.trees import leaves, map_leaves
from tinygrad_lr.engine.values import Array, Operand

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns `f`'s scalar value, and its gradient for argument `argnums`."""

    @wraps(f)
    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Operand, Any]:
        run = _Run(f, argnums, args, kwargs)
        out = _as_tensor(run.output)
        if out.size != 1:
            raise ValueError(
                f"grad needs a function that returns a scalar, but this one returned shape "
                f"{out.shape}. Reduce it with .sum() or .mean(), or use jacobian"
            )
        gradients = run.backward(out, np.ones(out.shape, out.dtype))
        return run.export(out), map_leaves(lambda x: run.export(gradients[x]), run.variables)

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns the gradient of `f` for argument `argnums`."""
    both = value_and_grad(f, argnums)
    return wraps(f)(lambda *args, **kwargs: both(*args, **kwargs)[1])


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns every d output / d input, in shape `output.shape + input.shape`."""

    @wraps(f)
    def all_derivatives(*args: Any, **kwargs: Any) -> Any:
        run = _Run(f, argnums, args, kwargs)

        def derivatives_of(output: Any) -> Any:
            out = _as_tensor(output)
            rows = []
            for element in np.ndindex(out.shape):  # one backward pass per element of the output
                seed = np.zeros(out.shape, out.dtype)
                seed[element] = 1
                rows.append(run.backward(out, seed))
            return map_leaves(
                lambda x: run.export(np.stack([r[x] for r in rows]).reshape(out.shape + x.shape)),
                run.variables,
            )

        return map_leaves(derivatives_of, run.output)

    return all_derivatives


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns the second derivatives of `f`: the Jacobian of its gradient."""
    return jacobian(grad(f, argnums), argnums)


class _Run:
    """One call of `f`, recorded from the chosen arguments onwards."""

    def __init__(
        self, f: Function, argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        start = next(serial_numbers)
        self.watched: list[Tensor] = []
        arguments = list(args)
        chosen = (argnums,) if isinstance(argnums, int) else argnums
        with set_mode(recording=True, inside_transform=True):
            for position in chosen:
                if not -len(args) <= position < len(args):
                    raise TypeError(f"argnums={position}, but {len(args)} positional arguments")
                arguments[position] = map_leaves(self._watch, args[position])
            variables = tuple(arguments[position] for position in chosen)
            self.variables = variables[0] if isinstance(argnums, int) else variables
            self.output = f(*map_leaves(_same, arguments), **kwargs)  # f may edit its lists

        # The gradient must be a graph if something outside may differentiate it in turn.
        tensors = [x for x in leaves((args, kwargs)) if isinstance(x, Tensor) and mode.recording]
        self.as_graph = (
            mode.inside_transform
            or any(x.requires_grad for x in tensors)
            or (bool(tensors) and _uses_older_graph(leaves(self.output), start))
        )

    def _watch(self, x: Any) -> Tensor:
        # Always a fresh node, so that other uses of the same Tensor inside f count as constants.
        if not isinstance(x, Tensor) or not x.requires_grad:
            x = Tensor(x, requires_grad=True)
        self.watched.append(x.clone())
        return self.watched[-1]

    def backward(self, out: Tensor, seed: Array) -> dict[Tensor, Operand]:
        oldest = self.watched[0].serial if self.watched else out.serial
        found = backpropagate(out, seed, oldest=oldest, as_graph=self.as_graph)
        return {x: found[x] if x in found else np.zeros(x.shape, x.dtype) for x in self.watched}

    def export(self, result: Operand) -> Operand:
        if self.as_graph:
            return _as_tensor(result)
        return np.copy(result.value if isinstance(result, Tensor) else result)[()]


def _uses_older_graph(outputs: list[Any], start: int) -> bool:
    """Whether a parameter from before serial `start`, such as a model's, is behind the outputs."""
    graphs = (graph_behind(out, start) for out in outputs if isinstance(out, Tensor))
    return any(x.serial < start for graph in graphs for x in graph)


def _same(x: Any) -> Any:
    return x


def _as_tensor(x: Any) -> Tensor:
    return x if isinstance(x, Tensor) else Tensor(x)
