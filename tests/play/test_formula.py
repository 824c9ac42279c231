"""The Formula tab's answers."""

import pytest

from tests.play.setups import ask


def answer_to(text, nudge=(None, 0.1), key=None, **values):
    nudge = dict(zip(("name", "by"), nudge, strict=True))
    return ask("formula", formula=text, values=values, nudge=nudge, key=key)


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("sigmoid(w*x + b) + w", ["w", "x", "b"]),
        ("z = y * pi; p = z + e^a", ["y", "a"]),
        ("x = x^2; x + sum([u, v])", ["x", "u", "v"]),
        ("sign(sign) * θ", ["sign", "θ"]),
    ],
)
def test_each_variable_gets_a_value_in_the_order_typed(text, variables):
    answer = answer_to(text, gone=5)
    assert list(answer["values"].items()) == [(name, 1) for name in variables]
    assert "mistake" not in answer


@pytest.mark.parametrize(
    ("text", "nudge", "predicted", "real"),
    [
        ("a * x^2", ("x", 0.1), "12 × 0.1 = 1.2", "19.22 − 18 = 1.22"),
        ("a * x^2", ("a", -1), "9 × (−1) = −9", "9 − 18 = −9"),
        ("[x, 2*x]", ("gone", 1), "3 × 1 = 3", "12 − 9 = 3"),
        ("t = a; x", ("a", 1), "0 × 1 = 0", "3 − 3 = 0"),
        ("sqrt(x)", ("x", -4), "0.2887 × (−4) = −1.155", "NaN − 1.7321 = NaN"),
    ],
)
def test_a_nudge_sets_the_prediction_beside_the_real_change(text, nudge, predicted, real):
    answer = answer_to(text, nudge, a=2, x=3)["nudge"]
    assert (answer["predicted"], answer["real"]) == (predicted, real)


def test_a_nudge_out_of_range_keeps_the_graph():
    answer = answer_to("bce(p, y)", ("y", 0.1), p=0.5, y=1)
    assert answer["scene"]
    assert "labels must lie from 0 to 1" in answer["nudge"]["real"]


def test_other_values_need_no_new_layout():
    key = answer_to("log(relu(x)) / x", x=2)["scene"]["key"]
    assert [answer_to("log(relu(x)) / x", key=key, x=x)["svg"] for x in (-1, 0, 1e300)] == [
        None
    ] * 3


@pytest.mark.parametrize(
    ("text", "part", "problem"),
    [
        ("  x^2 + sigmod(θ^2)", "sigmod", "Did you mean sigmoid?"),
        ("θ × 𝑥 + max(a, b)", "max(a, b)", "max takes 1 argument"),
        ("x + exp(x", "(", "never closed"),
        ("3 + 2x", "2", "as in 2*x"),
        ("3 + x²", "²", "as in 2*x^2"),
        ("w(x + 1)", "w", "write w*("),
        ("x^2 + lambda*w^2", "lambda", "lambda is reserved"),
        ("x + __import__('os').getcwd()", "__import__('os').getcwd()", "use only numbers"),
        ("import os", "import os", "not a formula"),
        ("1 + 2", "", "needs a variable"),
        ("x+" * 600, "", "1000 characters"),
        ("-" * 200 + "x", "", "100 operations deep"),
    ],
)
def test_a_mistake_is_pointed_at(text, part, problem):
    mistake = answer_to(text)["mistake"]
    assert text[slice(*mistake["span"])] == part
    assert problem in mistake["problem"]


def test_a_value_that_a_slider_can_mend_keeps_its_slider():
    answer = answer_to("bce(2*p, 1)")
    assert answer["values"] == {"p": 1}
    assert "from 0 to 1" in answer["mistake"]["problem"]
