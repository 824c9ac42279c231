"""Ops as learners write them, marked with no inputs given."""

import math

import numpy as np
import pytest

import tinygrad_lr as tg
from tinygrad_lr.checks.marking import mark


def bce(p, y):
    return -y * np.log(p) - (1 - y) * np.log(1 - p)


def pick_rule(g, out, x, labels):
    return g[:, None] * np.eye(x.shape[1])[labels]


OPS = {
    "arcsin": (np.arcsin, lambda g, out, x: g / np.sqrt(1 - x * x)),
    "arccosh": (np.arccosh, lambda g, out, x: g / np.sqrt(x * x - 1)),
    "logit": (lambda p: np.log(p / (1 - p)), lambda g, out, p: g / (p * (1 - p))),
    "scalar": (math.atan, lambda g, out, x: g / (1 + x * x)),
    "scalar relu": (lambda x: x if x > 0 else 0.0, lambda g, out, x: g if x > 0 else 0.0),
    "power": (np.power, lambda g, o, a, b: g * b * o / a, lambda g, o, a, b: g * o * np.log(a)),
    "mixed domains": (
        lambda a, b: np.arcsin(a) + np.arccosh(b),
        lambda g, out, a, b: g / np.sqrt(1 - a * a),
        lambda g, out, a, b: g / np.sqrt(b * b - 1),
    ),
    "matmul": (np.matmul, lambda g, out, a, b: g @ b.T, lambda g, out, a, b: a.T @ g),
    "dot": (np.dot, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a),
    "linear": (
        lambda x, w, b: x @ w.T + b,
        lambda g, out, x, w, b: g @ w,
        lambda g, out, x, w, b: g.T @ x,
        lambda g, out, x, w, b: g,
    ),
    "transpose": (np.transpose, lambda g, out, x: g.T),
    "inverse": (np.linalg.inv, lambda g, out, x: -out.T @ g @ out.T),
    "norm": (np.linalg.norm, lambda g, out, x: g * x / out),
    "cumsum": (np.cumsum, lambda g, out, x: np.cumsum(g[::-1])[::-1]),
    "sum over an axis": (
        lambda x, axis: x.sum(axis),
        lambda g, out, x, axis: np.expand_dims(g, axis) * np.ones_like(x),
    ),
    "reshape": (lambda x, shape: x.reshape(shape), lambda g, out, x, shape: g.reshape(x.shape)),
    "a setting": (lambda x, *, n: x**n, lambda g, out, x, *, n: g * n * x ** (n - 1)),
    "a constant input": (bce, lambda g, out, p, y: g * (p - y) / (p * (1 - p))),
    "one-hot labels": (
        lambda z, y: -(y * tg.log_softmax(z)).sum(),
        lambda g, out, z, y: g * (tg.softmax(z) - y),
    ),
    "a constant first": (np.multiply, None, lambda g, out, a, b: g * a),
    "class labels": (lambda x, labels: x[np.arange(len(x)), labels], pick_rule),
}


@pytest.mark.parametrize("name", OPS)
def test_right_is_right_and_negated_is_wrong(name):
    forward, *rules = OPS[name]
    assert mark(tg.Op(name, forward, *rules)).mark == "right"
    negated = tg.Op(name, forward, *rules[:-1], lambda *args, **kw: -rules[-1](*args, **kw))
    assert mark(negated).mark == "wrong"


@pytest.mark.parametrize(
    "definition",
    [
        (lambda x: np.clip(x, 0, 6), lambda g, out, x: g * (x > 0)),
        (lambda x: min(max(x, 0), 6), lambda g, out, x: g * (x > 0)),
        (np.abs, lambda g, out, x: g),
        (np.transpose, lambda g, out, x: g),
        (np.sum, lambda g, out, x: g),
        (lambda x: np.maximum(x, 0), lambda g, out, x: g if x > 0 else 0),
        (lambda x, slope=0.5: slope * x, lambda g, out, x, slope=0.5: 0.5 * g),
        (np.matmul, lambda g, out, a, b: g @ b, lambda g, out, a, b: a.T @ g),
        (np.exp, lambda g, out, x: print(end="" * g.size)),  # no return
        (np.exp, lambda g, x: g),
        (np.multiply, lambda g, out, a, b: np.dot(g, b), lambda g, out, a, b: np.dot(g, a)),
        (np.mean, lambda g, out, x: np.ones((2, 3)) * g / 6),
        (lambda x: np.maximum(x, 0), lambda g, out, x: g * out / x),
    ],
)
def test_partly_right_is_wrong(definition):
    assert mark(tg.Op("mine", *definition)).mark == "wrong"


def empty(g, out, x):
    """To do."""


def unwritten(g, out, x):
    raise NotImplementedError


@pytest.mark.parametrize("rules", [(), (None,), (empty,), (unwritten,), (lambda g, out, x: ...,)])
def test_not_attempted(rules):
    assert mark(tg.Op("mine", np.exp, *rules)).mark == "not attempted"


def test_half_an_answer_is_marked_as_far_as_it_goes():
    def blank(g, out, a, b):
        return ...

    assert mark(tg.Op("add", np.add, lambda g, out, a, b: g, blank)).mark == "not attempted"
    assert mark(tg.Op("add", np.add, lambda g, out, a, b: -g, blank)).mark == "wrong"


def test_an_op_that_takes_nothing_we_try_is_inconclusive():
    result = mark(tg.Op("mine", lambda x: x.reshape(7, 11), lambda g, out, x: g.ravel()))
    assert result.mark == "inconclusive"
    assert "cannot reshape" in result.comment
    assert "tg.gradcheck" in result.comment


def test_right_numbers_in_the_wrong_shape():
    def rule(g, out, x, bias):
        return g.sum(axis=1, keepdims=True)

    result = mark(
        tg.Op("mine", lambda x, bias: x.reshape(4, 3) + bias.reshape(4)[:, None], None, rule)
    )
    assert (result.mark, "the input's shape, (4,)" in result.comment) == ("wrong", True)
