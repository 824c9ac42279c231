"""The sheet on layers, solved in two ways. Each slip costs the points of its own question alone."""

import re

import pytest

from tests.homework.marked import defined_by, lost, marks_of, named, source
from tinygrad_lr.homework.in_process import sheet_source

CHANGED, LOSS, NETWORK = "an input is changed", "softmax_cross_entropy", "two_layer_loss"
IN_A_GLOBAL = (
    "    return np.maximum(x, 0), x",
    "    global last; last = x\n    return np.maximum(x, 0), x",
)
SLIPS = {
    "plain": [
        ("affine_forward", "out: missing term.* b", "x @ w + b", "x @ w"),
        ("affine_forward", r"ValueError.*work.py, line 7", "x @ w + b", "w @ x + b"),
        ("affine_backward", "db: broadcast not summed", "upstream.sum(axis=0)", "upstream"),
        ("affine_backward", "db: .*not their mean", "upstream.sum(", "upstream.mean("),
        ("affine_backward", "db: wrong axis", "sum(axis=0)", "sum(axis=1)"),
        ("affine_backward", "dw: missing transpose", "x.T @ upstream", "upstream.T @ x"),
        ("relu_forward", CHANGED, "np.maximum(x, 0)", "np.maximum(x, 0, out=x)"),
        ("relu_backward", "missing mask", "upstream * (cache > 0)", "upstream"),
        ("relu_backward", "dx", *IN_A_GLOBAL, "(cache > 0)", "(last > 0)"),
        ("sigmoid_forward", "out", "np.exp(-x)", "np.exp(2 * x)"),
        ("sigmoid_backward", "missing factor.*upstream", "upstream * cache *", "cache *"),
        (LOSS, "dscores: missing 1/n.* 7 is the number", "p / len(labels)", "p"),
        (LOSS, "loss: flipped sign", "-np.log(p", "np.log(p"),
        (LOSS, r"scores \+ 1000.*overflow", " - scores.max(axis=1, keepdims=True)", ""),
        (LOSS, CHANGED, "    e = np.exp(", "    scores -= 1\n    e = np.exp("),
        ("l2_penalty", "dw: constant factor", "2 * strength", "strength"),
        (NETWORK, r"grads\['w1'\]: missing term.* 0.6 × w1", "grads[name] += dw", "pass"),
        (NETWORK, r"grads\['b1'\]|grads\['w1'\]", "relu_backward(dhidden, middle)", "dhidden"),
        (
            NETWORK,
            "state survives",
            "strength):\n    z,",
            "strength, seen=[]):\n    seen += [0]\n    z,",
            "return loss, grads",
            "return loss + len(seen) - 1, grads",
        ),
        ("train_two_layers", "params", "- learning_rate", "+ learning_rate"),
    ],
    "own_caches": [
        ("affine_forward", "out", ", w) + b", ", w) - b"),
        ("affine_backward", "dw: missing transpose", "nd->dm", "nd->md"),
        ("affine_backward", "must return 3", "[dx, dw, np", "[dw, np"),
        ("relu_forward", "out", "np.where(x > 0, x, 0)", "np.abs(x)"),
        ("relu_forward", CHANGED, "np.where(x > 0, x, 0)", "np.maximum(x, 0, out=x)"),
        ("relu_forward", "out", "np.where(x > 0, x, 0)", "np.clip(x, 0, 6)"),
        ("relu_backward", CHANGED, "upstream.copy()", "upstream"),
        ("sigmoid_backward", "flipped sign", "upstream / (2", "-upstream / (2"),
        (LOSS, "loss: missing 1/n", ".sum() / n", ".sum()"),
        ("l2_penalty", "penalty: constant factor", "np.vdot(w, w)", "np.vdot(w, w) / 2"),
        (NETWORK, "should be a dict of", '"b2": db2', '"db2": db2'),
        ("train_two_layers", CHANGED, "value.copy()", "value"),
    ],
}


def planted(style, *edits):
    return marks_of(defined_by(source(f"layers/{style}", *edits)))


@pytest.mark.parametrize("style", SLIPS)
def test_a_right_solution_gets_every_mark(style):
    marks = planted(style)
    assert (named(marks, "right"), sum(x.points for x in marks.values())) == (list(marks), 20)


@pytest.mark.parametrize(
    ("style", "question", "words", "edits"),
    [(x, question, words, edits) for x in SLIPS for question, words, *edits in SLIPS[x]],
)
def test_a_slip_is_named_and_costs_once(style, question, words, edits):
    marks = planted(style, *edits)
    assert (named(marks, "wrong"), lost(marks)) == ([question], marks[question].out_of)
    assert re.search(words, marks[question].comment)


def test_follow_through_says_which_slip_it_forgave():
    marks = planted("plain", "p / len(labels)", "p", "np.exp(-x)", "np.exp(2 * x)")
    assert marks[NETWORK][:2] == ("follow-through", f"right, but for the slip in {LOSS}")


def test_a_second_slip_costs_too_and_is_shown_without_the_first():
    marks = planted("plain", "p / len(labels)", "p", "grads[name] += dw", "pass")
    assert named(marks, "wrong") == [LOSS, NETWORK]
    assert "plus 0.6 × w1" in marks[NETWORK].comment
    assert re.search(r"right parts: loss, grads\['b1'\], grads\['b2'\]", marks[NETWORK].evidence)


def test_an_error_in_a_forward_function_blocks_a_backward_one_with_a_cache_of_its_own():
    marks = planted("own_caches", "nd,dm->nm", "nd,md->nm")
    assert named(marks, "wrong") == ["affine_forward"]
    assert named(marks, "blocked") == ["affine_backward"]
    assert (marks[NETWORK].status, lost(marks)) == ("follow-through", 4)
    assert marks[NETWORK].comment.endswith("what failed in affine_forward and affine_backward")


def test_a_backward_function_that_a_wrong_cache_may_have_misled_is_told_so():
    marks = planted("own_caches", 'x, 0), {"on": x > 0}', '0, x), {"on": x < 0}')
    assert marks["relu_backward"].comment.endswith("The slip in relu_forward may be the cause")
    assert "what failed in relu_forward and relu_backward" in marks[NETWORK].comment


def test_an_error_in_a_forward_function_earns_nothing_for_an_unwritten_backward_one():
    unwritten = "    dx = np.einsum", "    raise NotImplementedError\n    dx = np.einsum"
    marks = planted("own_caches", "nd,dm->nm", "nd,md->nm", *unwritten)
    assert named(marks, "not attempted") == ["affine_backward", NETWORK, "train_two_layers"]


def test_the_sheet_is_blank_and_trains_once_it_is_solved(capsys):
    sheet = sheet_source("layers")
    assert {x.status for x in marks_of(defined_by(sheet)).values()} == {"not attempted"}
    exec(source("layers/plain") + sheet[sheet.index("# 5.") :], {"__name__": "__main__"})
    right = [int(n) for n in re.findall(r"(\d+) of 342 birds", capsys.readouterr().out)]
    assert right[0] < 250 < 335 < right[-1]
