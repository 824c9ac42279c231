"""Inputs for an op that we have never seen: whatever its forward function turns out to accept."""

import inspect
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from tinygrad_lr.checks.samples import Sample
from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Shape

# No two axes are equally long, so a rule that is meant for other shapes raises an error.
ALONE: list[Shape] = [(2, 3), (20,), (), (2, 3, 4), (5, 4)]
PAIRS: list[tuple[Shape, Shape]] = [
    *[((2, 3), (3, 4)), ((2, 3), (4, 3)), ((4, 3), (3,)), ((3,), (3, 4))],  # products
    *[((3,), (4, 3)), ((2, 1), (1, 3)), ((2, 3), ()), ((), (3,)), ((5,), (3,))],  # broadcasts
    ((4, 3), (4,)),  # a number for each row
]
SQUARE: list[tuple[Shape, Shape]] = [((3, 3), (3, 3)), ((3, 3), (3,))]  # if no matrix else fits
# The range of each domain's magnitudes, and whether it takes both signs.
DOMAINS = [(0.2, 2, True), (0, 10, True), (0, 0.9, True), (0.1, 0.9, False), (1.1, 10, False)]
LABELS = {"y", "t", "y_true", "target", "targets", "label", "labels", "one_hot", "onehot"}
SETTINGS: dict[str, list[Any]] = {
    "axis": [0, -1],
    "keepdims": [False],
    "shape": [(3, 2), (4, 5)],
    "axes": [(1, 0), (1, 2, 0)],
}


def guess_samples(op: Op) -> list[Sample]:
    """Calls that give finite values, over every shape and domain that the op takes."""
    rng = np.random.default_rng(0)
    count = len(op.rules)
    alike = [(shape,) * count for shape in ALONE]
    found = [s for shapes in [*alike, *_extended(PAIRS, count)] for s in _calls(op, shapes, rng)]
    if not any(np.ndim(sample.inputs[0]) == 2 for sample in found):
        squares = [((3, 3),) * count, *_extended(SQUARE, count)]
        found += [s for shapes in squares for s in _calls(op, shapes, rng)]
    if not any(np.ndim(x) for sample in found for x in sample.variables):
        found += [s for _ in range(8) for s in _calls(op, ((),) * count, rng)]  # scalars only
    return found + list(filter(_is_accepted, map(_with_a_zero, found[:1] if count == 1 else [])))


def _with_a_zero(sample: Sample) -> Sample:
    """Random numbers never hit 0, where a rule may divide by its input."""
    x = np.array(sample.inputs[0])
    x.flat[0] = 0
    return sample._replace(inputs=(x, *sample.inputs[1:]))


def _extended(pairs: list[tuple[Shape, Shape]], count: int) -> list[tuple[Shape, ...]]:
    """Shapes for `count` inputs. Those after the second are often a bias or a scale."""
    if count < 2:
        return []
    rest: list[Shape] = [(4,), (3,), ()]
    return list(dict.fromkeys((*pair, *[last] * (count - 2)) for pair in pairs for last in rest))


def _calls(op: Op, shapes: tuple[Shape, ...], rng: np.random.Generator) -> list[Sample]:
    most = 1 if LABELS & _parameters(op.forward).keys() else 2  # labels come in one form only

    def draw(shape: Shape, low: float, high: float, signed: bool) -> Array:
        return rng.uniform(low, high, shape) * (rng.choice([-1, 1], shape) if signed else 1)

    def calls(domains: Any) -> Iterator[Sample]:
        for per_input in domains:
            inputs = tuple(draw(s, *domain) for s, domain in zip(shapes, per_input, strict=True))
            yield from islice(filter(_is_accepted, _with_constants(op, inputs, rng)), most)

    shared = [(domain,) * len(shapes) for domain in DOMAINS]
    mixed = islice(product(DOMAINS, repeat=len(shapes)), 125)
    return list(calls(shared)) or list(islice(calls(mixed), 3))


def _with_constants(
    op: Op, inputs: tuple[Array, ...], rng: np.random.Generator
) -> Iterator[Sample]:
    """The call, with a guess for each parameter of the forward function that has no rule."""
    rules = [_parameters(rule) for rule in op.rules if rule]
    named = [rule for rule in rules if all(p.kind != p.VAR_KEYWORD for p in rule.values())]
    guesses: dict[str, list[Any]] = {}
    positional = []
    for name, parameter in list(_parameters(op.forward).items())[len(inputs) :]:
        is_named = all(name in rule for rule in named)
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is parameter.empty:
            guesses[name] = _values_for(name, inputs[0].shape, rng)
            if not is_named and parameter.kind != parameter.KEYWORD_ONLY:
                positional.append(name)
        elif is_named and name == "axis":
            guesses[name] = [parameter.default, 0]
        elif is_named and isinstance(parameter.default, float):
            guesses[name] = [parameter.default, 0.7 * parameter.default]

    for values in islice(product(*guesses.values()), 50):
        settings = dict(zip(guesses, values, strict=True))
        yield Sample(op, (*inputs, *[settings.pop(name) for name in positional]), settings)


def _values_for(name: str, shape: Shape, rng: np.random.Generator) -> list[Any]:
    """What a parameter of this name is likely to hold, beside a first input of `shape`."""
    columns = shape[-1] if shape else 1
    classes = rng.integers(0, columns, shape[:-1])
    one_hot = np.eye(columns, dtype=int)[classes].reshape(shape)
    if name in ("label", "labels"):
        return [classes, one_hot]
    if name in LABELS:
        return [one_hot, classes]
    return SETTINGS.get(name, [3, 0.3, one_hot, classes, rng.random(shape)])


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # many functions written in C have no signature
        return {}


def _is_accepted(sample: Sample) -> bool:
    try:
        out = sample.call(*[Tensor(x, requires_grad=True) for x in sample.variables])
    except Exception:
        return False
    return bool(out.size and np.isfinite(out.value).all())
