import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_lr as tg


def gradient(f, x):
    leaf = tg.Tensor(x, requires_grad=True)
    f(leaf).sum().backward()
    return leaf.grad


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: x[[1, 1, 1, 0]], [5, 6], [1, 3]),
        (lambda x: x[x > 0], [-5, 6], [0, 1]),
        (lambda x: x.max(), [4, 4, 1], [0.5, 0.5, 0]),
        (lambda x: x.min(axis=1), [[1, 1], [2, 3]], [[0.5, 0.5], [1, 0]]),
        (lambda x: tg.maximum(x, x), 3, 1),
        (lambda x: tg.minimum(x, x), 3, 1),
        (tg.relu, 0, 0),
        (abs, 0, 0),
        (lambda x: x**0 + 3 * x, 0, 3),
        (lambda x: x**0.0 + 3 * x, 0, 3),
        (lambda x: x ** np.arange(3), 0, 1),
        (lambda x: x ** tg.Tensor(2), [3, 0, -3], [6, 0, -6]),
        (lambda x: x**2, [3, 0, -3], [6, 0, -6]),
        (lambda x: 0**x, 2, 0),
        (lambda x: x[0] ** x[1], [0, 2], [0, 0]),
        (lambda x: tg.clip(x, 0, 1), [-1, 0, 0.5, 1, 2], [0, 1, 1, 1, 0]),
        (lambda x: tg.clip(x, 0, 0), 0, 0),
        (lambda x: np.clip(x, None, 1), [-1, 2], [1, 0]),
        (lambda x: tg.where(x, x, 5), [0, 2], [0, 1]),
        (tg.sign, [-2, 0, 3], [0, 0, 0]),
        (tg.softplus, [-800, 0, 800], [0, 0.5, 1]),
        (tg.logsumexp, [1000, 1000, -np.inf], [0.5, 0.5, 0]),
        (lambda x: tg.stack(list(x)) * np.arange(1100), np.ones(1100), list(range(1100))),
    ],
)
def test_known_gradients(f, x, expected):
    assert gradient(f, x).tolist() == expected


def test_a_large_matrix_times_a_column():
    column, upstream = np.random.default_rng(0).normal(size=(2, 70, 1))
    found = gradient(lambda a: a @ column * upstream, np.ones((3, 70, 70)))
    assert_allclose(found, [np.outer(upstream, column)] * 3, rtol=1e-15)


def test_a_blocked_gradient_is_zero_even_if_infinite():
    with np.errstate(divide="ignore"):
        assert gradient(lambda x: x.relu().sqrt(), [-1, 4]).tolist() == [0, 0.25]


@pytest.mark.parametrize("sigmoid", [tg.sigmoid, lambda z: 1 / (1 + tg.exp(-z))])
def test_the_sigmoids_derivative_is_s_times_1_minus_s(sigmoid):
    z = np.linspace(-8, 8, 33)
    s = 1 / (1 + np.exp(-z))
    assert_allclose(gradient(sigmoid, z), s * (1 - s), rtol=1e-12)


def test_the_sigmoids_tails():
    assert_allclose(
        gradient(tg.sigmoid, [-800, 0, 40, 800]), [0, 0.25, 4.24835425529e-18, 0], 1e-11
    )


@pytest.mark.parametrize("z", [-700, -40, -3, 0.5, 20, 40, 700])
def test_the_sigmoid_keeps_every_digit(z):
    with mpmath.workdps(50):
        value, slope = 1 / (1 + mpmath.exp(-z)), mpmath.exp(-z) / (1 + mpmath.exp(-z)) ** 2
    assert_allclose(tg.value_and_grad(tg.sigmoid)(z), (float(value), float(slope)), rtol=1e-15)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.dot(np.arange(2.0), x),
        lambda x: np.dot(2, x),
        lambda x: np.square(x).T,
        lambda x: np.mean(np.exp(x), axis=0, keepdims=True),
        lambda x: np.amax(x, 1),
        lambda x: np.outer(x[0], x[1]),
        lambda x: np.squeeze(np.expand_dims(x, 1)),
        lambda x: np.swapaxes(x, 0, 1).transpose(1, 0).reshape((3, 2)),
        lambda x: np.concatenate([x, np.ones((1, 3))], axis=None),
        lambda x: np.stack([x] * 40, axis=-1),
        lambda x: np.where(x > 2, np.sqrt(x), np.clip(x, 0, 1.5)),
        lambda x: np.broadcast_to(x, (2, 2, 3)),
    ],
)
def test_numpys_names_give_numpys_values_and_stay_in_the_graph(f):
    x = np.arange(1.0, 7).reshape(2, 3)
    result = f(tg.Tensor(x, requires_grad=True))
    assert result.requires_grad
    assert_allclose(result.data, f(x), rtol=1e-15, strict=True)


def test_softmax_and_its_logarithms_match_their_definitions():
    x = np.array([[1.0, 2, 2], [0, -1, 5]])
    total = np.exp(x).sum(axis=1, keepdims=True)
    assert_allclose(tg.softmax(x), np.exp(x) / total, rtol=1e-14)
    assert_allclose(tg.log_softmax(x + 1000), x - np.log(total), rtol=1e-12)
    assert_allclose(tg.logsumexp(x, 1, keepdims=True), np.log(total), rtol=1e-14)


def test_logsumexp_keeps_its_digits_over_many_float32_terms():
    total = tg.logsumexp(np.zeros(1_000_000, np.float32))
    assert (total.dtype, total) == (np.float32, pytest.approx(np.log(1e6), rel=1e-7))
