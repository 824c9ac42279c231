"""Broken rules and correct random graphs. The tests and the benchmark share them."""

import warnings
from collections.abc import Callable
from itertools import count, islice
from typing import NamedTuple

import numpy as np

import tinygrad_lr as tg
from tinygrad_lr.checks.samples import samples


class Case(NamedTuple):
    name: str
    f: Callable
    inputs: list


def _swapped(rule, g, out, *inputs, **settings):
    if len(inputs) == 1:  # the one mix-up left is that of input and output
        return rule(g, inputs[0], out, **settings)
    return rule(g, out, *inputs[::-1], **settings)


MUTATIONS = {
    "sign": lambda rule, *args, **settings: -rule(*args, **settings),
    "factor 1.001": lambda rule, *args, **settings: 1.001 * rule(*args, **settings),
    "zero": lambda rule, *args, **settings: 0 * rule(*args, **settings),
    "dropped upstream": lambda rule, g, *args, **settings: rule(np.ones_like(g), *args, **settings),
    "swapped inputs": _swapped,
}


def _mutate(op, position, mutation):
    rules = list(op.rules)
    rules[position] = lambda *args, **settings: mutation(op.rules[position], *args, **settings)
    return tg.Op(f"broken {op.name}", op.forward, *rules)  # healthy ones may be in the graph too


def _hide(sample):
    """The call, behind three ops on each input and under a dozen more, some of them squashing."""

    def f(*variables):
        h = sample.call(*[x + 0.01 * tg.sin(x) for x in variables])
        h = h * np.cos(np.arange(h.size) + 0.5).reshape(h.shape)
        for _ in range(3):
            h = tg.sigmoid(0.5 * h - 0.1)
        return (h * h).sum() + tg.tanh(variables[0]).mean()

    return f


def _changes_the_gradient(broken, healthy):
    """Decided without finite differences: by running both rules."""
    positions = tuple(range(len(healthy.variables)))
    expected = tg.grad(_hide(healthy), positions)(*healthy.variables)
    try:
        with np.errstate(all="ignore"):
            found = tg.grad(_hide(broken), positions)(*healthy.variables)
    except (ValueError, TypeError, IndexError):
        return True
    return not all(
        np.allclose(a, b, rtol=1e-12, atol=0) for a, b in zip(found, expected, strict=True)
    )


def mutants(op, kind):
    """One case for each rule of `op` that the mutation changes, on the last sample to show it."""
    for position in sorted({i for sample in samples(op) for i in sample.positions}):
        mutant = _mutate(op, position, MUTATIONS[kind])
        for healthy in reversed(samples(op)):
            broken = healthy._replace(op=mutant)
            if _changes_the_gradient(broken, healthy):
                yield Case(mutant.name, _hide(broken), healthy.variables)
                break


STEPS = [
    lambda a, b, c: a + b,
    lambda a, b, c: a - b[0],
    lambda a, b, c: a * b,
    lambda a, b, c: a / b,
    lambda a, b, c: a * c,
    lambda a, b, c: a + c,
    lambda a, b, c: a @ b.T,
    lambda a, b, c: a**2,
    lambda a, b, c: a**-1,
    lambda a, b, c: abs(a) ** tg.sin(b),
    lambda a, b, c: tg.exp(a),
    lambda a, b, c: tg.log(abs(a)),
    lambda a, b, c: tg.log1p(a * a),
    lambda a, b, c: tg.sqrt(abs(a)),
    lambda a, b, c: tg.sin(a),
    lambda a, b, c: tg.cos(a),
    lambda a, b, c: tg.tanh(a),
    lambda a, b, c: tg.sigmoid(a),
    lambda a, b, c: tg.softplus(a),
    lambda a, b, c: tg.relu(a),
    lambda a, b, c: tg.sign(a) * b,
    lambda a, b, c: tg.maximum(a, b),
    lambda a, b, c: tg.where(a > 0, a, b),
    lambda a, b, c: tg.clip(a, -abs(c), abs(c)),
    lambda a, b, c: tg.softmax(a),
    lambda a, b, c: tg.log_softmax(a, axis=0),
    lambda a, b, c: a - tg.logsumexp(b),
    lambda a, b, c: a - b.mean(axis=1, keepdims=True),
    lambda a, b, c: a * b.max(axis=0),
    lambda a, b, c: tg.stack([a[1], b[:, 0]]),
    lambda a, b, c: tg.binary_cross_entropy(tg.sigmoid(a), np.eye(2), reduction="none"),
]


def random_graph(seed):
    """3 to 8 steps on two 2 × 2 inputs. Each input and constant has its own scale, 1e-6 to 1e6."""
    rng = np.random.default_rng(seed)

    def scaled(*shape):
        return rng.normal(size=shape) * 10 ** rng.uniform(-6, 6)

    program = [
        (STEPS[rng.integers(len(STEPS))], rng.integers(i + 2), float(scaled()))
        for i in range(rng.integers(3, 9))
    ]

    def f(*values):
        for step, other, constant in program:
            values = (*values, step(values[-1], values[other], constant))
        return values[-1].sum() if seed % 2 else values[-1]

    return Case(f"seed {seed}", f, [scaled(2, 2), scaled(2, 2)])


def _has_a_gradient(case):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # of an unused input
        value, gradients = tg.value_and_grad(lambda *xs: case.f(*xs).sum(), (0, 1))(*case.inputs)
    return np.isfinite(value) and np.isfinite(gradients).all()


def random_graphs(number):
    """The first graphs whose value and gradient are finite. One that overflows is not correct."""
    return islice(filter(_has_a_gradient, map(random_graph, count())), number)
