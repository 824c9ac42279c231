import io
import math
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_lr as tg
from tests.views.examples import chain, leaf, sign_perceptron, worked_example
from tinygrad_lr.text import number, summary


def test_the_worked_example_in_symbols_and_numbers():
    text = str(tg.explain(worked_example()))
    assert "∂loss/∂z = ∂loss/∂p × p·(1 − p)\n     = −3.718 × 0.1966 = −0.7311" in text
    assert "× ((1 − y)/(1 − p) − y/p)" in text
    assert "examples.py:" in text
    assert "p = tg.sigmoid(z)" in text


def test_the_records_hold_the_engines_numbers():
    step = tg.explain(worked_example()).steps[1]
    assert (step.op, step.output.name, step.input.name) == ("sigmoid", "p", "z")
    numbers = [step.upstream, step.local, step.contribution, step.total]
    assert_allclose(numbers, [-3.718282, 0.196612, -0.731059, -0.731059], atol=5e-7)


def test_sign_shows_the_zero_that_ends_learning():
    assert "= −4 × 0 = 0\n     The gradient dies here" in str(tg.explain(sign_perceptron()))


def test_a_fork_adds_up_and_says_why_order_matters():
    x = leaf(3)
    h = x * x
    text = str(tg.explain(2 * h + 5 * h))
    assert "must wait" in text
    assert "∂loss/∂h = 5 + 2 = 7. Only now" in text


def test_broadcasting_shows_its_sum_and_matmul_its_shapes():
    X, W, b = np.ones((5, 3)), leaf(np.ones((3, 2))), leaf([1, 1])
    z = X @ W
    text = str(tg.explain((z + b).sum()))
    assert "b was broadcast from (2,) to (5, 2)" in text
    assert "∂loss/∂W = Xᵀ @ ∂loss/∂z" in text
    assert "(5, 3)ᵀ @ (5, 2) → (3, 2)" in text


def test_a_users_op_gets_its_formula_from_its_rule():
    cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)
    branchy = tg.Op("branchy", math.exp, lambda g, out, x: g * math.exp(x) if x < 99 else g)
    x = leaf(2)
    assert "× 3·x²\n     = 1 × 12 = 12" in str(tg.explain(cube(x)))
    assert "1 × 7.389 = 7.389" in str(tg.explain(branchy(x)))


@pytest.mark.parametrize("view", [tg.explain, tg.diagnose, tg.replay, tg.draw])
def test_no_view_changes_a_gradient(view):
    x = leaf(2)
    y = x * x
    view(y)
    assert (x.grad, y.grad) == (None, None)
    y.backward()
    view(y)
    assert (x.grad, y.grad) == (4, 1)


def test_a_long_graph_is_abridged_and_says_so():
    explanation = tg.explain(chain(10_000))
    assert len(explanation.steps) == 10_000
    assert len(str(explanation).splitlines()) < 300
    for text in (str(explanation), explanation.markdown(), explanation._repr_html_()):
        assert "9,960 of 10,000 steps are left out" in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_a_terminal_that_is_not_utf8(monkeypatch, encoding):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    monkeypatch.setattr(sys, "stdout", terminal)
    print(tg.explain(worked_example() * leaf(1, "名")), tg.diagnose(leaf(-1.0).relu()), flush=True)
    assert b"-3.718 * 0.1966 = -0.7311" in terminal.buffer.getvalue()


def test_names_stay_text_in_html_markdown_and_terminals():
    explanation = tg.explain(leaf(1, "`<img>\n\x1b") + 1)
    assert "<img>" not in explanation._repr_html_()
    assert "- `` `<img>\\n\\x1b = 1 ``" in explanation.markdown()
    assert "\x1b" not in str(explanation)


def test_without_a_graph_it_says_what_to_do():
    with pytest.raises(RuntimeError, match="requires_grad=True"):
        tg.explain(tg.Tensor(1) * 2)


def test_numbers_are_never_rounded_into_a_lie():
    shown = [number(x) for x in (3e-7, -0.0, 0.99995, 123456.0, -np.inf, np.nan)]
    assert shown == ["3e-07", "0", "0.99995", "123456", "−∞", "NaN"]
    assert summary([1, 2, 3, 4, np.nan]) == "[1 … 4, 1 NaN]"


def test_a_reduction_along_an_axis_shows_how_the_gradient_lines_up():
    A = leaf([[1, 2], [3, 5]])
    s = A.sum(axis=1)
    assert "broadcast_to((∂loss/∂s)[:, None], (2, 2))" in str(tg.explain(s @ np.array([1, 10])))
    assert "softmax(A, axis=0)" in str(tg.explain(A.logsumexp(axis=0).sum()))


def test_saturated_cross_entropy_explains_its_detour():
    text = str(tg.explain(tg.binary_cross_entropy(leaf(40).sigmoid(), 0)))
    assert text.count("straight from the logit") == 1
    assert "loss = bce(sigmoid(w₁), y) = 40" in text
    assert "where" not in text
    assert "fork" not in text
    assert "dies" not in text
