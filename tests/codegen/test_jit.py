"""The generated code: it gives what the function gives, and reads as backprop by hand."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_lr as tg
from tests.random_graphs import as_function, programs
from tinygrad_lr.checks.samples import samples
from tinygrad_lr.codegen.jit import MAX_PROGRAMS
from tinygrad_lr.codegen.program import Program

pytestmark = pytest.mark.filterwarnings("error:jit runs")  # all of these must compile

RNG = np.random.default_rng(0)
X, Y, W = RNG.normal(size=(8, 3)), RNG.integers(0, 2, 8), RNG.normal(size=3)


def logistic_loss(w, b, X, y):
    z = X @ w + b
    p = tg.sigmoid(z)
    return tg.binary_cross_entropy(p, y)


def flatten(tree):
    if isinstance(tree, dict | list | tuple):
        branches = tree.values() if isinstance(tree, dict) else tree
        return [leaf for branch in branches for leaf in flatten(branch)]
    return [tree]


def pasted(fast):
    """The last function of `fast.source`, run in a namespace of its own."""
    namespace = {}
    exec(fast.source, namespace)
    return list(namespace.values())[-1]


def assert_same(results, expected):
    for result, wanted in zip(flatten(results), flatten(expected), strict=True):
        assert_array_equal(result, wanted, strict=True)


def assert_same_as_eager(f, traced_on, called_with):
    fast = tg.jit(f)
    fast(*traced_on)
    assert_same(fast(*called_with), f(*called_with))
    assert_same(pasted(fast)(*called_with), f(*called_with))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("op", tg.ops.BUILT_IN.values(), ids=tg.ops.BUILT_IN)
def test_every_op_on_other_inputs(op, dtype):
    for first in samples(op):
        argnums = tuple(range(len(first.variables)))
        f = tg.value_and_grad(lambda *xs, call=first.call: tg.sin(call(*xs)).sum(), argnums)
        others = [0.9 * np.flip(x) for x in first.variables]
        traced_on, others = ([dtype(x) for x in xs] for xs in (first.variables, others))
        assert_same(pasted(Program(f, traced_on))(*others), f(*others))


@given(programs, st.integers(0, 1000), st.sampled_from([np.float64, np.float32]))
def test_random_graphs_on_other_inputs(program, seed, dtype):
    inputs = np.random.default_rng(seed).normal(size=(2, 3, 3)).astype(dtype)
    f = tg.value_and_grad(as_function(program, np), (0, 1))
    assert_same(pasted(Program(f, tuple(np.ones_like(inputs))))(*inputs), f(*inputs))


def test_second_derivatives_compile():
    hessian = tg.hessian(lambda w, X, y: tg.binary_cross_entropy_with_logits(X @ w, y))
    assert_same_as_eager(hessian, (W, X, Y), (-W, 2 * X, 1 - Y))


def test_many_classes_with_labels_as_an_argument():
    assert_same_as_eager(tg.value_and_grad(tg.cross_entropy), (X, Y), (-X, Y + 1))


def test_a_users_op_compiles():
    leaky = tg.Op(
        "leaky",
        lambda x, slope: np.where(x > 0, np.sinh(x), slope * x),
        lambda g, out, x, slope: g * np.where(x > 0, np.cosh(x), slope),
    )
    f = tg.value_and_grad(lambda x, slope: leaky(x, slope=slope).sum())
    assert_same_as_eager(f, (W, 0.1), (-W, 0.3))


def test_containers_numbers_flags_and_keywords():
    def step(params, rows, lr, *, square=False):
        def loss(params):
            z = params["w"][rows]
            return ((z * lr + params["b"][0]) ** (2 if square else 1)).sum()

        gradients = tg.grad(loss)(params)
        return {"w": params["w"] - lr * gradients["w"], "b": gradients["b"]}

    def arguments(n):
        return {"w": np.float32(W * n), "b": (np.float32(n), 2.0)}, np.array([n, 0, 0]), 0.1 * n

    assert_same_as_eager(step, arguments(1), arguments(2))
    fast = tg.jit(step)
    for square in (True, False):
        expected = step(*arguments(1), square=square)
        assert_array_equal(fast(*arguments(1), square=square)["w"], expected["w"])


def test_a_list_of_numbers_and_constant_tensors_as_arguments():
    assert_same_as_eager(tg.grad(lambda x: x @ x), ([1.0, 2.0],), ([3.0, 4.0],))
    f = tg.grad(lambda w, rows, y: tg.mse_loss(tg.matmul(rows, w), y))
    assert_same_as_eager(f, (W, X.tolist(), Y.tolist()), (W, (-X).tolist(), (1 - Y).tolist()))
    fast = tg.jit(tg.grad(logistic_loss))
    assert_allclose(fast(W, 0.0, tg.Tensor(X), tg.Tensor(Y)), tg.grad(logistic_loss)(W, 0.0, X, Y))


def test_the_source_reads_as_backprop_by_hand(tmp_path):
    fast = tg.jit(tg.value_and_grad(logistic_loss, (0, 1)))
    fast(W, 0.5, X, Y * 1.0)
    body = [line.strip() for line in fast.source.split("def ")[-1].splitlines() if line]
    assert body == [
        "logistic_loss2(w, b, X, y):",
        "# Forward",
        "b = np.float64(b)",
        "z = X @ w + b",
        "require_0_to_1(y, 'labels')",
        "loss = logistic_loss(z, y).sum() / 8",
        "# Backward",
        "d_z = 0.125 * sigmoid_minus(z, y)",
        "d_b = d_z.sum()",
        "d_w = X.T @ d_z",
        "return loss, (d_w, d_b)",
    ]
    script = tmp_path / "pasted.py"
    call = "print(logistic_loss2(np.zeros(1), 0, np.ones((8, 1)), np.ones(8))[1][1])"
    script.write_text(f"import sys; sys.modules['tinygrad_lr'] = None\n{fast.source}\n{call}")
    assert subprocess.check_output([sys.executable, script], text=True).strip() == "-0.5"


def test_no_dead_or_repeated_work():
    def f(x):
        _ = tg.log(x)
        return (tg.exp(x) * 1 + tg.exp(x) * tg.sin(x)).sum()

    fast = tg.jit(tg.value_and_grad(f))
    fast(np.ones(3))
    assert [fast.source.count(text) for text in ("np.exp", "np.sin", "log", "* 1")] == [1, 1, 0, 0]


@pytest.mark.parametrize("name", ["np", "class", "a b", "1", "σ₁", "x\nraise", "'''", "logistic"])
def test_names_and_keys_stay_text(name):
    def f(params):
        h = params[name] * 2
        h.name = name
        return (h * tg.sigmoid(h)).sum()

    assert_same_as_eager(tg.value_and_grad(f), ({name: W},), ({name: -W},))


def test_saturated_cross_entropy_stays_right_and_labels_stay_checked():
    fast = tg.jit(tg.value_and_grad(lambda z, y: tg.binary_cross_entropy(tg.sigmoid(z), y)))
    fast(0.5, 1.0)
    assert [fast(40.0, 0.0), fast(-800.0, 1.0)] == [(40, 1), (800, -1)]
    assert_allclose(fast(40.0, 1.0), [4.24835425529e-18, -4.24835425529e-18], rtol=1e-11)
    with pytest.raises(ValueError, match=r"labels.* 2"):
        fast(0.5, 2.0)


def test_comparisons_sign_and_detach_are_recomputed():
    f = tg.value_and_grad(lambda x: (x * (x > 0) + x * x.sign() + x * x.detach()).sum())
    assert_same_as_eager(f, (W,), (-2 * W,))


def test_a_new_shape_or_dtype_is_traced_anew_in_a_bounded_cache():
    fast = tg.jit(lambda x: x.sum() / len(x))
    sources = []
    for n in range(1, MAX_PROGRAMS + 2):
        assert fast(np.ones(n)) == 1
        sources.append(fast.source)
    fast(np.zeros(2))
    assert fast.source is sources[1]
    fast(np.ones(1))  # it was dropped
    assert fast.source is not sources[0]
    assert fast(np.ones(2, np.float32)).dtype == np.float32


def test_a_single_precision_constant_keeps_its_value_beside_doubles():
    assert_same_as_eager(lambda x: np.float32(0.1) * x, (W,), (-W,))


def test_results_share_no_memory():
    fast = tg.jit(
        lambda a, b: (tg.grad(lambda a, b: ((a + b) ** 2 + a).sum(), (0, 1))(a, b), a.T, W)
    )
    for f in (fast, tg.jit(tg.grad(lambda a, b: ((a + b) ** 2).sum(), (0, 1)))):
        arrays = [*flatten(f(X, X)), *flatten(f(X, X)), X, W]
        assert all(x.flags.writeable for x in arrays)
        assert not any(np.shares_memory(x, y) for i, x in enumerate(arrays) for y in arrays[:i])


def test_a_captured_array_is_written_into_the_source_under_its_name():
    f = tg.grad(lambda w: tg.sin(X @ w).sum())
    assert_same_as_eager(f, (W,), (-W,))
    fast = tg.jit(f)
    fast(W)
    assert "d_w = X.T @ " in fast.source


def test_jit_nests_with_grad_and_with_itself():
    cube = tg.jit(lambda x: x**3)
    assert tg.grad(cube)(2.0) == 12
    assert_same_as_eager(lambda x: cube(x) + 1, (2.0,), (3.0,))


def test_a_long_chain_compiles():
    def chain(x):
        for _ in range(1500):
            x = tg.sin(x) + 0.5
        return x

    assert_same_as_eager(tg.value_and_grad(chain), (0.1,), (0.2,))


def test_a_wrong_label_in_the_first_call_does_not_stop_compiling():
    fast = tg.jit(tg.grad(logistic_loss))
    with pytest.raises(ValueError, match="labels"):
        fast(W, 0.0, X, Y + 2)
    assert_allclose(fast(W, 0.0, X, Y), X.T @ (1 / (1 + np.exp(-X @ W)) - Y) / 8)


def test_names_come_from_plain_numpy_too():
    def f(w, X):
        centred = X - X.mean(axis=0)
        return tg.tanh(centred @ w).sum()

    fast = tg.jit(tg.grad(f))
    fast(W, X)
    assert "d_w = centred.T @ " in fast.source
