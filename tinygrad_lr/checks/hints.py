"""The likely slip behind a wrong rule. We try repairs, and name one only if it passes the check."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tinygrad_lr.checks.comparison import (
    BrokenRuleError,
    Comparison,
    Edge,
    Mismatch,
    signed_noise,
)
from tinygrad_lr.checks.differences import Verdict
from tinygrad_lr.checks.evidence import MOVES, NEAR, move
from tinygrad_lr.engine.backward import unbroadcast
from tinygrad_lr.engine.operands import broadcasts
from tinygrad_lr.engine.values import Array

Repair = tuple[str, Callable[..., Array]]
CLOSE = 4  # digits. No slip in the calculus comes this close
NO_UPSTREAM = "upstream gradient not used: the chain rule multiplies the local derivative by g"
NOT_SUMMED = (
    "broadcast not summed: an element that is used many times gets the sum of the gradients"
)


def hint_for_mismatch(mismatch: Mismatch, rng: np.random.Generator) -> str | None:
    edge, upstream = mismatch.edge, mismatch.upstream
    out = edge.forward(edge.x)
    if not np.isfinite(mismatch.analytic):
        return "the formula overflows or divides by zero here; look for a form that does not"
    once, twice = edge.gradient(upstream, out), edge.gradient(-2 * upstream, out)
    if once.any() and np.array_equal(once, twice, equal_nan=True):
        return NO_UPSTREAM
    if not np.allclose(-2 * once, twice, atol=1e-9 * np.nanmax(np.abs(once)), equal_nan=True):
        return "the result is not proportional to the upstream gradient g, as it must be"
    if not once.any():
        return "the gradient is zero here, but the output does depend on this input"
    if (digits := _digits_in_common(mismatch)) >= CLOSE:
        return (
            f"the two agree to about {digits} digits. Look for a small epsilon, as in "
            "log(p + 1e-8), or a rounded constant, that only one of f and its gradient has"
        )
    return _first_that_works([*_rescalings(mismatch, out), *_rearrangements(edge)], edge, rng)


def _digits_in_common(mismatch: Mismatch) -> int:
    gap = abs(mismatch.analytic - mismatch.numeric)
    return round(np.log10(abs(mismatch.numeric) / gap)) if mismatch.numeric else 0


def hint_for_broken_rule(
    edge: Edge, error: BrokenRuleError, rng: np.random.Generator
) -> str | None:
    rule = dict(enumerate(edge.call.op.rules)).get(edge.position)
    if rule is None:
        return "write one rule per input, or keep this input a constant outside the arguments"
    times_g = NO_UPSTREAM, lambda g, *args, **settings: g * rule(g, *args, **settings)
    if repair := _first_that_works([times_g, *_rearrangements(edge)], edge, rng):
        return repair
    if error.shape is not None and broadcasts(error.shape, edge.x.shape):
        return "every element of the input needs a gradient: spread it out with np.broadcast_to"
    return None


def _rescalings(mismatch: Mismatch, out: Array) -> Iterator[Repair]:
    edge = mismatch.edge
    rule: Any = edge.call.op.rules[edge.position]

    def divided(factor: float, /, *args: Array, **settings: Any) -> Array:
        return rule(*args, **settings) / np.float64(factor)

    yield "flipped sign", partial(divided, -1)
    if broadcasts(edge.x.shape, out.shape):
        yield f"{NOT_SUMMED}, not their mean", partial(divided, edge.x.size / out.size)
    if mismatch.analytic and mismatch.numeric:
        factor = mismatch.analytic / mismatch.numeric
        hint = f"constant factor: the gradient is {factor:.7g} times what it should be"
        yield hint, partial(divided, float(f"{factor:.4g}"))
        yield hint, partial(divided, factor)


def _rearrangements(edge: Edge) -> Iterator[Repair]:
    rule: Any = edge.call.op.rules[edge.position]

    def transposing(i: int, /, *args: Array, **settings: Any) -> Array:
        return rule(*args[:i], np.swapaxes(args[i], -1, -2), *args[i + 1 :], **settings)

    def then(finish: Callable[[Array], Array], /, *args: Array, **settings: Any) -> Array:
        return finish(rule(*args, **settings))

    def per_copy(g: Array, out: Array, *inputs: Array, **settings: Any) -> Array:
        """Run the rule on one element at a time, which leaves it nothing to sum."""
        elements = np.broadcast(g, out, *inputs)
        shape = (-1,) + (1,) * out.ndim
        gradients = [np.sum(rule(*np.reshape(e, shape), **settings)) for e in elements]
        return np.reshape(gradients, out.shape)

    hint = f"the numbers are right, but the gradient must have the input's shape, {edge.x.shape}"
    yield hint, partial(then, lambda gradient: gradient.reshape(edge.x.shape))
    yield NOT_SUMMED, partial(then, lambda gradient: unbroadcast(gradient, edge.x.shape))
    yield NOT_SUMMED, partial(then, lambda gradient: gradient.sum(axis=-1))
    if edge.x.ndim == 1:
        yield "wrong axis: the sum must run along the other axis of g", partial(transposing, 0)
    out = edge.forward(edge.x)
    if broadcasts(edge.x.shape, out.shape) and out.size <= 10_000:
        yield NOT_SUMMED, per_copy
    for i in range(len(edge.call.values)):
        yield f"missing transpose: input {i} is the wrong way round", partial(transposing, i + 2)
    yield "missing transpose: g is the wrong way round", partial(transposing, 0)
    yield "missing transpose: the result is the wrong way round", partial(then, np.matrix_transpose)
    for i, other in enumerate(edge.call.op.rules[: len(edge.call.values)]):
        if other and other is not rule:
            yield f"swapped inputs: the rule given for input {i} is the one for this input", other
    if len(edge.call.values) == 2:
        hint = "swapped inputs: the rule uses each input where it needs the other"
        yield hint, lambda g, out, a, b, **settings: rule(g, out, b, a, **settings)


def _first_that_works(repairs: list[Repair], edge: Edge, rng: np.random.Generator) -> str | None:
    # At a single point, any wrong number is the right one times some factor.
    points = [edge, *[move(edge, [edge.position], how, rng) for at, how in MOVES if at == NEAR]]
    for hint, rule in repairs:
        if _works([point.with_rule(rule) for point in points], rng):
            return hint
    return None


def _works(edges: list[Edge], rng: np.random.Generator) -> bool:
    """Whether a rule is wrong at none of these points, and is confirmed at two."""
    confirmed = 0
    for edge in edges:
        out = edge.forward(edge.x)
        if not np.isfinite(out).any():
            continue
        try:
            verdicts, _ = Comparison(edge, out, signed_noise(rng, out.shape), rng).run(locate=False)
        except BrokenRuleError:
            return False
        if Verdict.WRONG in verdicts:
            return False
        confirmed += Verdict.RIGHT in verdicts
    return confirmed >= 2
