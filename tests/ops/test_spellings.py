"""The functions that are built from other ops: values against NumPy, gradients against autograd."""

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import tinygrad_lr as tg

X = np.random.default_rng(0).normal(size=(3, 4))

# As text, so that np can be NumPy or autograd's copy of it.
FORMULAS = [
    "x.var()",
    "x.var(0, ddof=1, keepdims=True)",
    "np.var(x, axis=(0, 1), ddof=2)",
    "x.std()",
    "np.std(x, axis=-1, ddof=1)",
    "x.T.flatten()",
    "x.ravel()",
    "np.dot(x, x[0])",
    "np.dot(x, x[0, 0])",
    "np.hstack([x, x[:, :1] ** 2, np.ones((3, 1))])",
    "np.hstack([x[0, 0], x[1], 1.0])",
    "np.vstack([x, x[0] ** 2, np.ones(4)])",
    "np.linalg.norm(x)",
    "np.linalg.norm(x, 'fro')",
    "np.linalg.norm(x[0], 2)",
    "np.linalg.norm(x, axis=1)",
    "np.logaddexp(x, x[0])",  # the first row is all ties
    "np.logaddexp(0, x)",
    "np.log2(x**2)",
]
every_formula = pytest.mark.parametrize("formula", FORMULAS)


def leaf(data):
    return tg.Tensor(data, requires_grad=True)


def function(formula, numpy=np):
    return eval(f"lambda x: {formula}", {"np": numpy})


def scalar(formula, numpy=np):
    f = function(formula, numpy)
    weights = np.random.default_rng(1).normal(size=np.shape(f(X)))
    return lambda x: (f(x) ** 3 * weights).sum()


@every_formula
def test_the_value_and_two_derivatives(formula):
    f = function(formula)
    assert_allclose(f(leaf(X)).numpy(), f(X), rtol=1e-14, strict=True)
    ours, theirs = scalar(formula), scalar(formula, anp)
    assert_allclose(tg.grad(ours)(X), autograd.grad(theirs)(X), atol=1e-13)
    assert_allclose(tg.hessian(ours)(X), autograd.hessian(theirs)(X), atol=1e-10)


@every_formula
def test_the_dtype_is_numpys(formula):
    f, single = function(formula), X.astype(np.float32)
    assert f(leaf(single)).dtype == f(single).dtype


@every_formula
@pytest.mark.filterwarnings("error")  # jit warns if it does not compile
def test_compiled_code_gives_the_same_on_other_numbers(formula):
    gradient = tg.grad(scalar(formula))
    compiled = tg.jit(gradient)
    compiled(X)
    assert_allclose(compiled(1 - X), gradient(1 - X), atol=1e-13)


def test_dot_as_a_method():
    assert_allclose(leaf(X).dot(X[0]).numpy(), X @ X[0])


@pytest.mark.parametrize(("order", "slope"), [(1, [1, -1]), (np.inf, [0, -1]), (2, [0.6, -0.8])])
def test_the_norms_of_a_vector(order, slope):
    value, gradient = tg.value_and_grad(lambda x: np.linalg.norm(x, order))([3, -4])
    assert value == np.linalg.norm([3, -4], order)
    assert_allclose(gradient, slope)


def test_another_norm_is_left_to_numpy_unless_that_would_cut_the_graph():
    assert np.linalg.norm(tg.Tensor(X), 2) == np.linalg.norm(X, 2)
    with pytest.raises(TypeError, match="norm with these arguments"):
        np.linalg.norm(leaf(X), 2)


@pytest.mark.parametrize(("f", "flat"), [(np.std, [5, 5]), (np.linalg.norm, [0, 0])])
def test_a_root_has_gradient_0_at_0_and_leaves_other_rows_alone(f, flat):
    x = leaf([flat, [3, 4]])
    roots = f(x, axis=1)
    roots.sum().backward()
    assert_array_equal(roots.numpy(), f(x.numpy(), axis=1))
    assert_allclose(x.grad, [[0, 0], [-0.5, 0.5] if f is np.std else [0.6, 0.8]])


def test_var_keeps_its_digits_far_from_0():
    assert leaf([1e9, 1e9 + 1, 1e9 + 2]).var(ddof=1).item() == 1


def test_logaddexp_at_the_extremes():
    extremes = [-np.inf, -1e300, -1000, -40, 0, 40, 1000, 1e300, np.inf]
    a, b = map(leaf, np.meshgrid(extremes, extremes))
    total = np.logaddexp(a, b)
    total.backward(np.ones(a.shape))
    assert_allclose(total.numpy(), np.logaddexp(a.data, b.data), rtol=1e-15)
    assert_allclose(a.grad + b.grad, 1)
    has_slope = np.isfinite(a.data) | (a.data != b.data)
    gap = a.data[has_slope] - b.data[has_slope]
    assert_allclose([a.grad[has_slope], b.grad[has_slope]], [expit(gap), expit(-gap)], rtol=1e-14)


def test_sum_mean_and_abs_as_functions():
    x = leaf([[1, -2], [-3, 4]])
    total = tg.sum(tg.mean(tg.abs(x), axis=0))
    total.backward()
    assert (total.item(), x.grad.tolist()) == (5, [[0.5, -0.5], [-0.5, 0.5]])
    assert tg.sum(3) == tg.mean(3.0) == tg.abs(-3) == 3


def test_nested_lists_are_stacked():
    angle = leaf(0.3)
    c, s = angle.cos(), angle.sin()
    rotation = tg.stack([[c, -s, 0], [s, c, 0], [0, 0, 1]])
    (rotation @ [1, 2, 3])[0].backward()
    assert_allclose(rotation.numpy() @ rotation.numpy().T, np.eye(3), atol=1e-15)
    assert angle.grad == pytest.approx(-np.sin(0.3) - 2 * np.cos(0.3))
    assert tg.stack([[[c], [s]]]).shape == (1, 2, 1)
    assert np.vstack([rotation[0, :2], [s, c]]).shape == (2, 2)


def test_tolist_round_and_where_leave_the_graph():
    x = leaf([[1.26, -0.5]])
    assert x.tolist() == [[1.26, -0.5]]
    assert round(x, 1).tolist() == np.round(x, 1).tolist() == [[1.3, -0.5]]
    assert round(x).tolist() == x.round().tolist() == [[1, 0]]
    assert not round(x).requires_grad
    assert_array_equal(np.where(x > 0), ([0], [0]))
    assert_array_equal(np.where(x), ([0, 0], [0, 1]))


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, index: x[index([2, 0, 2])],
        lambda x, index: x[index([[2, -1], [0, 0]])],
        lambda x, index: x[index(1)],
        lambda x, index: x[:, index([1, 0])],
        lambda x, index: x[np.arange(3), index([1, 0, 1])],
    ],
)
def test_a_tensor_of_whole_numbers_is_an_index(pick):
    assert_array_equal(pick(leaf(X), tg.Tensor).numpy(), pick(X, np.array), strict=True)
    ours = tg.grad(lambda x: (pick(x, tg.Tensor) ** 2).sum())(X)
    assert_allclose(ours, autograd.grad(lambda x: (pick(x, np.array) ** 2).sum())(X))


@pytest.mark.parametrize("wrong", [0.5, np.nan, np.inf])
def test_an_index_that_is_not_whole_is_refused_with_jit_too(wrong):
    def pick(x, rows):
        return x[tg.Tensor(rows)].sum()

    compiled = tg.jit(tg.grad(pick))
    assert compiled(X, np.array([0.0, 0.0]))[:, 0].tolist() == [2, 0, 0]
    assert compiled(X, np.array([2.0, 1.0]))[:, 0].tolist() == [0, 1, 1]
    for f in (compiled, tg.grad(pick)):
        with pytest.raises(IndexError, match=f"whole numbers, but one is {wrong}"):
            f(X, np.array([0, wrong]))


def test_a_tensor_made_from_booleans_is_not_taken_for_positions():
    x, index = leaf(X), tg.Tensor([True, False, True])
    for at in (index, (index, 0)):
        with pytest.raises(IndexError, match=r"t\[index == 1\] for a mask"):
            x[at]
    assert_array_equal(x[index == 1].numpy(), X[[0, 2]])
    assert_array_equal(x[index.numpy().astype(int)].numpy(), X[[1, 0, 1]])


def test_the_sum_and_mean_of_a_list_of_losses():
    a, b = leaf(2), leaf(3)
    (tg.sum([a * b, a]) + tg.mean([a, b, 1, 1])).backward()
    assert (a.grad, b.grad) == (4.25, 2.25)


def test_around_is_round():
    assert np.around(leaf([1.26]), 1).tolist() == [1.3]
