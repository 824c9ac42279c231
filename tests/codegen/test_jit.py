import collections
import dataclasses
import functools
import math
import random
import subprocess
import sys
import types
from array import array as packed

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_lr as tg
from tests.random_graphs import as_function, programs
from tinygrad_lr.checks.samples import samples
from tinygrad_lr.codegen.jit import MAX_PROGRAMS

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


def assert_same_as_eager(f, traced_on, called_with):
    fast = tg.jit(f)
    fast(*traced_on)
    expected = flatten(f(*called_with))
    for results in (fast(*called_with), pasted(fast)(*called_with)):
        for result, wanted in zip(flatten(results), expected, strict=True):
            assert_array_equal(result, wanted, strict=True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("op", tg.ops.BUILT_IN.values(), ids=tg.ops.BUILT_IN)
def test_every_op_on_other_inputs(op, dtype):
    for first in samples(op):
        argnums = tuple(range(len(first.variables)))
        f = tg.value_and_grad(lambda *xs, call=first.call: tg.sin(call(*xs)).sum(), argnums)
        others = [0.9 * np.flip(x) for x in first.variables]
        assert_same_as_eager(f, *[[dtype(x) for x in xs] for xs in (first.variables, others)])


@given(programs, st.integers(0, 1000), st.sampled_from([np.float64, np.float32]))
def test_random_graphs_on_other_inputs(program, seed, dtype):
    inputs = np.random.default_rng(seed).normal(size=(2, 3, 3)).astype(dtype)
    f = tg.value_and_grad(as_function(program, np), (0, 1))
    assert_same_as_eager(f, np.ones_like(inputs), inputs)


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
    runs = []
    fast = tg.jit(lambda x: runs.append(1) or x.sum() / len(x))
    assert [fast(np.ones(n)) for n in range(1, MAX_PROGRAMS + 2)] == [1] * (MAX_PROGRAMS + 1)
    traced = len(runs)
    fast(np.zeros(2))
    assert len(runs) == traced
    fast(np.ones(1))  # it was dropped
    assert len(runs) > traced
    assert fast(np.ones(2, np.float32)).dtype == np.float32


def test_results_share_no_memory():
    fast = tg.jit(
        lambda a, b: (tg.grad(lambda a, b: ((a + b) ** 2 + a).sum(), (0, 1))(a, b), a.T, W)
    )
    for f in (fast, tg.jit(tg.grad(lambda a, b: ((a + b) ** 2).sum(), (0, 1)))):
        arrays = [*flatten(f(X, X)), *flatten(f(X, X)), X, W]
        assert all(x.flags.writeable for x in arrays)
        assert not any(np.shares_memory(x, y) for i, x in enumerate(arrays) for y in arrays[:i])


def edit(x):
    x += 1
    return x


@pytest.mark.parametrize(
    ("f", "advice"),
    [
        (tg.grad(lambda x: x.sum() if x[0] > 0 else -x.sum()), "tg.where"),
        (tg.grad(lambda x: x.sum() * x[0].item()), "read it outside"),
        (tg.grad(lambda x: (x * x.data).sum()), "detach"),
        (tg.grad(lambda x: (x * x.numpy()).sum()), "detach"),
        (tg.grad(lambda x: x[x > 0].sum()), "boolean index"),
        (lambda x: math.exp(x[0]), "math functions"),
        (lambda x: max(x), "branch"),
        (lambda x: x[: x.argmax()], "slice"),
        (lambda x: np.repeat(x, x.argmax()), "size"),
        (lambda x: np.unique(x), "shape of its result"),
        (lambda x: np.where(x > 0), "shape of its result"),
        (lambda x: X[x.argmax()], "argument"),
        (edit, r"a = a \+ b"),
        (lambda x: x * RNG.normal(), "random"),
        (lambda x: x if np.random.rand() < 2 else -x, "random"),
        (lambda x: x * random.random(), "random"),
        (lambda x: x + np.random.default_rng().normal(size=3), "random"),
        (lambda x: x if np.random.default_rng().random() < 2 else -x, "random"),
        (functools.partial(lambda state, x: x * len(state.append(1) or state), []), "state"),
    ],
)
def test_what_cannot_be_repeated_is_refused(f, advice):
    with pytest.raises(TypeError, match=advice):
        tg.jit(f)(W.copy())


def test_parameters_are_refused():
    w, layer = tg.Tensor(W, requires_grad=True), tg.nn.Sequential(tg.nn.Linear(3, 1))
    for f in (lambda x: x @ w, lambda x: x @ w.data, lambda x: layer(x), layer):
        with pytest.raises(TypeError, match=r"parameter.*as an argument"):
            tg.jit(f)(X)
    with pytest.raises(TypeError, match=r"\.data"):
        tg.jit(tg.exp)(w)


GLOBAL = np.ones(3)


class Holder:
    rate = 1.0

    def __init__(self):
        self.table = {"rows": [np.ones(3)]}

    @property
    def scale(self):
        return self.rate * self.table["rows"][0].mean()

    def scaled(self, x):
        return x * self.scale


def test_whatever_is_captured_is_seen_to_change(monkeypatch):
    array, tensor, number, holder = np.ones(3), tg.Tensor(np.ones(3)), 1.0, Holder()
    frame, space, default = pd.DataFrame({"a": np.ones(3)}), types.SimpleNamespace(k=1), np.ones(3)
    shift = tg.Op("shift", lambda x: x * space.k, lambda g, out, x: g * space.k)
    scaled = holder.scaled

    def f(x, default=default):
        product = x * (array - array.std()) * tensor * number * GLOBAL * frame["a"].to_numpy()
        return scaled(shift(product * default)).sum()

    def rebind():
        nonlocal number
        number = 2.0

    fast = tg.jit(tg.grad(f))
    for change in [
        lambda: array.fill(2),
        lambda: tensor.data.fill(2),
        lambda: tensor.data.fill(3),
        rebind,
        lambda: monkeypatch.setitem(globals(), "GLOBAL", np.full(3, 2.0)),
        lambda: frame.update({"a": [2.0] * 3}),
        lambda: setattr(space, "k", 2),
        lambda: default.fill(2),
        lambda: holder.table["rows"][0].fill(2),
        lambda: holder.table["rows"].insert(0, np.full(3, 5.0)),
        lambda: monkeypatch.setattr(Holder, "rate", 2.0),
        lambda: setattr(holder, "rate", 3.0),
    ]:
        before = fast(W)
        change()
        assert_array_equal(fast(W), tg.grad(f)(W))
        assert (fast(W) != before).all()


def test_a_module_imported_inside_the_function_is_watched(monkeypatch):
    monkeypatch.setitem(sys.modules, "course_settings", types.ModuleType("course_settings"))
    namespace = {}
    exec("def f(x):\n from course_settings import rate\n return rate * x", namespace)
    fast = tg.jit(tg.grad(namespace["f"]))
    for rate in (2, 3):
        sys.modules["course_settings"].rate = rate
        assert fast(1.0) == rate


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


@dataclasses.dataclass
class Sized:
    n: int = 1

    def __len__(self):
        return self.n


class Scaled:
    def __init__(self, x):
        self.x = x * GLOBAL


def test_what_is_reached_without_being_named_is_seen_to_change(monkeypatch):
    sized, record, numbers = Sized(), Sized(), packed("d", [1])
    table = collections.UserDict(k=1)

    def f(x):
        return (Scaled(x).x * f.rate * len(sized) * table["k"] * numbers[0]).sum()

    f.rate = 1
    for function, change in [
        (f, lambda: setattr(f, "rate", 2)),
        (f, lambda: monkeypatch.setitem(globals(), "GLOBAL", np.full(3, 2.0))),
        (f, lambda: setattr(sized, "n", 2)),
        (f, lambda: table.update(k=2)),
        (f, lambda: numbers.insert(0, 2)),
        (lambda x: x.sum() * dataclasses.astuple(record)[0], lambda: setattr(record, "n", 2)),
    ]:
        fast = tg.jit(tg.grad(function))
        before = fast(W)
        change()
        assert_array_equal(fast(W), 2 * before)


def test_a_counter_that_will_matter_later_is_refused():
    step = 0

    def warm_up(x):
        nonlocal step
        step += 1
        return x * (0.1 if step < 10 else 1)

    with pytest.raises(TypeError, match="keeps a state"):
        tg.jit(warm_up)(W)


def test_seeded_numbers_are_constants():
    assert_same_as_eager(lambda x: x * np.random.default_rng(0).normal(size=3), (W,), (-W,))
