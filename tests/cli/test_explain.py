import pytest
from typer.testing import CliRunner

from tinygrad_lr.cli.main import app


def explain(*arguments):
    return CliRunner().invoke(app, ["explain", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_worked_example_with_graph_and_page(tmp_path):
    graph, page = tmp_path / "g.svg", tmp_path / "p.html"
    formula = "z = w@x + b; p = sigmoid(z); L = -log(p)"
    text = explain(formula, "w=[1,1]", "x=[22, 2]", "b=-25", "--graph", graph, "--html", page)
    assert "−3.718 × 0.1966 = −0.7311" in text
    assert "∂L/∂w = [−16.08, −1.462]" in text
    assert ".py" not in text
    assert "grad −0.7311" in graph.read_text(encoding="utf-8")
    assert "0.1966" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("formula", "gradient"),
    [
        ("2*x^2 + 1", "12"),
        ("-x^2", "−6"),
        ("x^2^3", "17496"),
        ("2 × x − pi", "2"),
    ],
)
def test_caret_is_a_power_with_a_powers_precedence(formula, gradient):
    assert f"Gradients\n  ∂out/∂x = {gradient}\n" in explain(formula, "x=3")


def test_a_finding_follows_the_explanation():
    assert "Zero gradient at" in explain("sign(w)", "w=1")


def test_numpy_prints_a_program_and_nothing_else():
    namespace = {}
    exec(explain("sigmoid(w*x + b)", "w=2", "x=1", "b=-1", "--numpy"), namespace)
    assert namespace["formula"](2, 3, -6) == (0.5, (0.75, 0.5, 0.25))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x^2 + σ*bias", "x=1", "σ=1"], r"bias has no value.*\n  x\^2 \+ σ\*bias\n {10}\^{4}$"),
        (["sigmod(x)", "x=1"], r"Did you mean sigmoid\?\n.*\n  \^{6}$"),
        (["2x", "x=1"], r"2\*x"),
        (["x +", "x=1"], "invalid syntax"),
        (["exp(x, x)", "x=1"], "exp takes 1 argument"),
        (["max(0, x)", "x=1"], "use maximum"),
        (["1/0 + x", "x=1"], "not a finite number"),
        (["x*9^9^9", "x=1"], "not a finite number"),
        (["x", "x=1", "y=2"], "does not use y"),
        (["x", "x=1", "x=2"], "twice"),
        (["x", "x"], "name=value"),
        (["x", "x=abc"], "value of x"),
        (["x", "x=[1,[2,3]]"], "value of x"),
        (["x", "x=[[[1]]]"], "no deeper"),
        (["x+y", "x=[1,2]", "y=[1,2,3]"], r"\(2,\) and \(3,\)"),
        (["1 + 1"], "needs a variable"),
        ([""], "empty"),
        (["__import__('os').getcwd()"], "use only"),
        (["x.data", "x=1"], "use only"),
        (["(lambda: x)()", "x=1"], "use only"),
        (["import os"], "not a formula"),
        (["x+" * 500 + "x", "x=1"], "1000 characters"),
        (["-" * 999 + "x", "x=1"], "100 operations"),
        (["(" * 400 + "x" + ")" * 400, "x=1"], "100 operations"),
    ],
)
def test_bad_input_gets_a_message_that_points_at_it(arguments, message):
    with pytest.raises(ValueError, match=message):
        explain("--", *arguments)
