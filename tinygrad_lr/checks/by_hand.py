"""A gradient that someone derived by hand, checked as if it were the rule of one large op."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tinygrad_lr.checks.comparison import BrokenRuleError, Edge
from tinygrad_lr.checks.evidence import FAR, GIVEN, NEAR
from tinygrad_lr.checks.program import Arguments, as_one_tensor, named_leaves
from tinygrad_lr.checks.report import RANDOM, Report
from tinygrad_lr.checks.rules import check_rule
from tinygrad_lr.engine.op import Call, Op
from tinygrad_lr.engine.values import Array, as_floats

Function = Callable[..., Any]


def check_by_hand(
    f: Function, grad: Function, inputs: Sequence[Any], rng: np.random.Generator
) -> Iterator[Report]:
    if not callable(grad):
        raise TypeError("grad must be the function itself: write grad=my_grad, not grad=my_grad(x)")
    arguments = Arguments(inputs)
    if not arguments.numbers:
        raise ValueError("gradcheck needs the point to check at: gradcheck(f, x, grad=my_grad)")

    def call_with(function: Function, names: Sequence[str], *values: Array) -> Any:
        copies = {name: np.copy(x)[()] for name, x in zip(names, values, strict=True)}
        return function(*arguments.replacing(copies))

    first = next(iter(arguments.numbers))
    call_with(f, [first], arguments.numbers[first])  # an error in f itself is the caller's to see
    try:
        claimed = _by_input(call_with(grad, [first], arguments.numbers[first]), arguments)
    except Exception as error:
        yield Report("fail", f"the hand-written gradient raises {type(error).__name__}: {error}")
        return
    names = [name for name in arguments.numbers if claimed.get(name) is not None]
    strays = [x for x in claimed if x not in arguments.leaves or isinstance(claimed[x], dict)]
    if strays or not names:
        hint = "return a tuple with one gradient per input, each built like its input"
        problem = f"does not match the inputs, at {strays[0]}" if strays else "returns nothing"
        yield Report("fail", f"the hand-written gradient {problem}", hint=hint)
        return

    def rule(name: str, upstream: Array, out: Array, *values: Array) -> Array:
        derivative = as_floats(_by_input(call_with(grad, names, *values), arguments)[name])
        return _chain(upstream, derivative, arguments.numbers[name].shape)

    def forward(*values: Array) -> Array:
        return as_one_tensor(call_with(f, names, *values)).value

    op = Op("f", forward, *[partial(rule, name) for name in names])
    point, variables = [arguments.numbers[name] for name in names], range(len(names))
    if not np.isfinite(forward(*point)).all():
        yield Report("inconclusive", "f is NaN or infinite at the given point")
    elif not all(np.array_equal(forward(*point), forward(*point)) for _ in range(3)):
        yield Report("inconclusive", RANDOM)
    else:
        for position, name in enumerate(names):
            edge = Edge(Call(op, point, {}), position, name=name)
            subject = f"the hand-written gradient for {name}"
            report = check_rule(edge, variables, [GIVEN, NEAR, FAR], subject, rng, fused=True)
            if report and not np.isfinite(as_floats(claimed[name])).all():
                report = Report("inconclusive", f"{subject} is NaN or infinite at the given point")
            yield report if report else replace(report, input=name)
        yield Report("pass", f"the hand-written gradient is right for {', '.join(names)}")


def _by_input(result: Any, arguments: Arguments) -> dict[str, Any]:
    """One gradient belongs to the first input. A sequence holds one for each input in turn."""
    first = arguments.numbers.get("input 0")
    if first is None:  # the first input is a container
        several = len(arguments.inputs) > 1 and isinstance(result, tuple)
        several = several and not isinstance(arguments.inputs[0], tuple)
    elif isinstance(result, tuple | list) and len(result) <= len(arguments.inputs):
        several = any(first.shape != (len(result), *np.shape(part)) for part in result)
    else:
        several = first.ndim == 0 and np.shape(result) == (len(arguments.inputs),)
    gradients: dict[str, Any] = {}
    for position, gradient in enumerate(result if several else [result]):
        gradients |= _matching(gradient, f"input {position}", arguments)
    return gradients


def _matching(gradient: Any, name: str, arguments: Arguments) -> dict[str, Any]:
    return {name: gradient} if name in arguments.leaves else named_leaves(gradient, name)


def _chain(upstream: Array, derivative: Array, shape: tuple[int, ...]) -> Array:
    """The upstream gradient times a gradient, a Jacobian or a derivative for each element."""
    if derivative.shape == upstream.shape + shape:
        return np.tensordot(upstream, derivative, upstream.ndim)
    if derivative.shape == upstream.shape or upstream.size == 1:
        return upstream.reshape(upstream.shape if upstream.size > 1 else ()) * derivative
    raise BrokenRuleError(
        f"has shape {derivative.shape}, but for an f of shape {upstream.shape} it must be the "
        f"Jacobian, of shape {upstream.shape + shape}"
    )
