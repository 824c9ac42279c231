"""Every built-in op against plain central differences, independently of `gradcheck`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_lr as tg
from tinygrad_lr.checks.samples import samples

every_op = pytest.mark.parametrize("op", tg.ops.BUILT_IN.values(), ids=tg.ops.BUILT_IN)


def central_differences(f, inputs, position, step=1e-5):
    slopes = np.zeros(np.shape(inputs[position]))
    for element in np.ndindex(slopes.shape):
        for direction in (1, -1):
            moved = [np.array(x) for x in inputs]
            moved[position][element] += direction * step
            slopes[element] += direction * f(*moved) / (2 * step)
    return slopes


def weighted_sum(f, inputs, rng):
    """f made scalar by a random upstream gradient."""
    upstream = rng.normal(size=np.shape(f(*inputs)))
    return lambda *xs: (f(*xs) * upstream).sum()


def assert_derivatives(f, inputs, rng, order):
    scalar = weighted_sum(f, inputs, rng)
    for position in range(len(inputs)):
        gradient = tg.grad(scalar, position)
        expected = central_differences(scalar, inputs, position)
        assert_allclose(gradient(*inputs), expected, rtol=1e-6, atol=1e-8)
        if order > 1:
            assert_derivatives(gradient, inputs, rng, order - 1)


@every_op
def test_first_and_second_derivatives(op):
    for sample in samples(op):
        assert_derivatives(sample.call, sample.variables, np.random.default_rng(1), order=2)


@every_op
def test_float32_stays_float32(op):
    for sample in samples(op):
        if op.name == "astype" or (op.name == "power" and np.ndim(sample.inputs[1])):
            continue  # these two ask for float64
        leaves = [tg.Tensor(np.float32(x), requires_grad=True) for x in sample.variables]
        out = sample.call(*leaves)
        out.sum().backward()
        assert {out.dtype, *(leaf.grad.dtype for leaf in leaves)} == {np.dtype(np.float32)}
