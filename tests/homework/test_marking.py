"""A teacher's own questions, on assignments in three forms."""

import json
import re
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lr as tg
from tests.homework.marked import defined_by, lost, marks_of, named, source

OWN_CACHE = "+ b, (x, w)", "+ b, {0: w, 1: x}", "x, w = cache", "w, x = cache.values()"
# The wrong question, words from its comment, those that follow through, and the edits.
SLIPS = {
    "cache_pairs": [
        ("dense_output", "result: missing term.* b", ["whole_classifier"], "@ w + b", "@ w"),
        ("dense_output", "missing term", ["whole_classifier"], *OWN_CACHE, "@ w + b", "@ w"),
        (
            "dense_output",
            r"ValueError.*\(work.py, line 9, in dense_forward\)",
            ["dense_gradients", "whole_classifier"],
            "x.reshape(len(x), -1) @ w",
            "x @ w",
        ),
        (
            "dense_gradients",
            r"result\[2\]: broadcast not summed",
            ["whole_classifier"],
            "upstream.sum(0)",
            "upstream",
        ),
        (
            "dense_gradients",
            r"shape \(5, 6\), and should have shape \(5, 2, 3\)",
            [],
            ".reshape(x.shape)",
            "",
        ),
        (
            "dropout",
            "0.5 times.* The slip is in dropout_forward",
            ["whole_classifier"],
            "< keep) / keep",
            "< keep) * 1",
        ),
        (
            "hinge_loss",
            r"result\[1\]: missing 1/n",
            ["whole_classifier"],
            "0) / len(labels)",
            "0) * 1.0",
        ),
        (
            "whole_classifier",
            "a tuple of 3, and should be a tuple of 2",
            [],
            "cache)[1:]",
            "cache)",
        ),
    ],
    "columns": [
        ("the_logistic", "result", ["forward", "backward", "fitting"], "exp(-Z)", "exp(Z)"),
        ("forward", "H: ", ["backward", "fitting"], '@ X + P["c"]', "@ X"),
        ("the_cost", "flipped sign", ["fitting"], "-np.mean", "np.mean"),
        ("backward", "dU: missing 1/n.*columns of X", ["fitting"], "Y) / m", "Y)"),
        (
            "backward",
            "dc: wrong shape",
            ["fitting"],
            "below.sum(axis=1, keepdims=True)",
            "below.sum(1)",
        ),
        (
            "backward",
            "dV: (missing transpose|wrong shape)",
            ["fitting"],
            'top @ seen["H"].T',
            'seen["H"] @ top.T',
        ),
    ],
    "classes": [
        ("linear_forward", "missing term.* bias", ["network"], ".T + self.bias", ".T"),
        ("linear_forward", "ValueError", ["linear_backward", "network"], "weight.T +", "weight +"),
        ("linear_backward", "d_weight: missing transpose", [], "g.T @ self.x", "self.x.T @ g"),
        ("tanh_forward", "result", ["tanh_backward", "network"], "np.tanh(x)", "np.sinh(x)"),
        ("tanh_backward", "missing factor.* g", ["network"], "g * (1 - self", "(1 - self"),
        ("network", "missing 1/n", [], " / len(y)", ""),
    ],
}


def planted(course, *edits):
    name = f"courses/{course}"
    return marks_of(defined_by(source(name, *edits)), defined_by(source(name), "solution.py"))


def marked(question, solution, work):
    """The mark for one question on a function named f."""
    return marks_of({"f": work}, {"f": solution, "question": tg.question(question)}).popitem()[1]


@pytest.mark.parametrize("course", SLIPS)
def test_right_work_gets_every_point(course):
    assert {mark.status for mark in planted(course).values()} == {"right"}


def test_a_cache_is_the_students_own_business():
    assert lost(planted("cache_pairs", *OWN_CACHE)) == 0


@pytest.mark.parametrize(
    ("course", "question", "words", "following", "edits"),
    [(x, a, b, c, edits) for x in SLIPS for a, b, c, *edits in SLIPS[x]],
)
def test_one_slip_costs_once(course, question, words, following, edits):
    marks = planted(course, *edits)
    assert (named(marks, "wrong"), lost(marks)) == ([question], marks[question].out_of)
    assert re.search(words, f"{marks[question].comment}\n{marks[question].evidence}")
    assert named(marks, "follow-through") == following
    assert all(marks[x].comment.endswith(f"the slip in {question}") for x in following)


@pytest.mark.parametrize(
    ("course", "edits", "wrong"),
    [
        ("columns", ["exp(-Z)", "exp(Z)", "Y) / m", "Y)"], ["the_logistic", "backward"]),
        (
            "classes",
            ["np.tanh(x)", "np.sinh(x)", "g * (1 - s", "(1 - s"],
            ["tanh_forward", "tanh_backward"],
        ),
        (
            "cache_pairs",
            ["@ w + b", "@ w", "sum(0)", "mean(0)"],
            ["dense_output", "dense_gradients"],
        ),
    ],
)
def test_follow_through_hides_no_second_slip(course, edits, wrong):
    assert named(planted(course, *edits), "wrong") == wrong


def test_the_solution_never_answers_a_whole_question():
    once, again = (tg.question(lambda work, rng: work.f(2.0)) for _ in range(2))
    sheet = {"f": np.exp, "a": once, "b": type(again)("again", 1, again.ask)}
    assert [mark.status for mark in marks_of({"f": np.log}, sheet).values()] == ["wrong", "wrong"]


def test_follow_through_leaves_the_work_as_it_was():
    work = defined_by(source("courses/classes", "np.tanh(x)", "np.sinh(x)"))
    before = dict(work), dict(vars(work["Tanh"]))
    marks_of(work, defined_by(source("courses/classes")))
    assert (work, dict(vars(work["Tanh"]))) == before


def test_what_is_not_written_earns_nothing_through_the_solution():
    marks = planted("columns", "return 1 / (1 + np.exp(-Z))", "raise NotImplementedError")
    assert named(marks, "not attempted") == ["the_logistic", "forward", "backward", "fitting"]


@pytest.mark.parametrize(
    ("expected", "given", "status"),
    [
        (np.ones(3), [1, 1, 1], "right"),
        ((1.0, [2.0]), [np.float32(1), (2,)], "right"),
        (np.array([1, 0, -np.inf]), np.array([1, 1e-9, -np.inf]), "right"),
        ({"a": 1, "kind": "relu", "b": None}, {"b": None, "kind": "relu", "a": 1, "c": 5}, "right"),
        (np.ones(2), tg.Tensor([1.0, 1.0]), "right"),
        (np.ones(3), np.ones((3, 1)), "wrong"),
        (np.ones(3), 1.0, "wrong"),
        (1e-9, 2e-9, "wrong"),
        (1.0, 1.0001, "wrong"),
        (1.0, np.nan, "wrong"),
        (1.0, "1.0", "wrong"),
        (1.0, object(), "wrong"),
        ([np.ones(2), np.ones(3)], [np.ones(2)], "wrong"),
        ({"a": 1}, {"A": 1}, "wrong"),
        ((1.0, 2.0), (None, None), "not attempted"),
        (1.0, None, "not attempted"),
    ],
)
def test_what_counts_as_the_same_answer(expected, given, status):
    assert marked(lambda work, rng: work.f(), lambda: expected, lambda: given).status == status


@pytest.mark.parametrize(("expected", "given"), [((4, 1), (4,)), (True, False)])
def test_a_shape_or_a_truth_is_shown_as_it_is(expected, given):
    mark = marked(lambda work, rng: work.f(), lambda: expected, lambda: given)
    assert mark.comment == f"result: it is {given}, and should be {expected}"


def test_a_slip_that_one_seed_hides_another_shows():
    first = np.random.default_rng(0).normal()
    mark = marked(lambda work, rng: work.f(rng.normal()), abs, lambda x: abs(first) + 0 * x)
    assert mark.status == "wrong"


def test_a_question_that_asserts_needs_no_solution():
    @tg.question
    def cube(work, rng):
        tg.assert_gradients(lambda x: (x**3).sum(), rng.normal(size=4), grad=work.slope)

    def blank(x):
        raise NotImplementedError

    answers = [lambda x: 3 * x**2, lambda x: -3 * x**2, blank]
    for sheet in (None, {"cube": cube, "slope": blank}):
        right, wrong, left = (marks_of({"cube": cube, "slope": x}, sheet)["cube"] for x in answers)
        assert (right.status, wrong.status, left.status) == ("right", "wrong", "not attempted")
        assert "flipped sign" in wrong.evidence


def test_a_line_of_the_question_is_not_given_as_the_students():
    mark = marked(lambda work, rng: [work.f()[i] for i in (0, 1)], lambda: (1, 2), lambda: 3)
    assert mark.comment == "it raises TypeError: 'int' object is not subscriptable"


def test_a_value_is_not_taken_on_trust_without_a_solution():
    marks = marks_of(defined_by(source("courses/columns")))
    assert {mark.status for mark in marks.values()} == {"inconclusive"}


def test_mistakes_in_writing_a_question():
    with pytest.raises(TypeError, match="points=2"):
        tg.question(2)
    with pytest.raises(TypeError, match="two arguments"):
        tg.question(lambda work: 0)
    with pytest.raises(ValueError, match="points must be a number"):
        tg.question(points=-1)


def test_the_feedback_gives_inputs_that_repeat_the_failure_under_the_students_names():
    def private(work, rng):
        secret = rng.normal(size=(2, 3))
        return work.f(secret, {"rate": 0.5})

    work = defined_by("def f(mine, options): return mine.sum(0) * options['rate']")["f"]
    mark = marked(private, lambda x, options: (x**2).sum(0), work)
    pasted = {"np": np}
    exec(textwrap.dedent(mark.evidence.split("f was given:\n")[1]), pasted)
    shown = json.loads(re.search(r"it is (\[.*?\])", mark.evidence)[1])
    assert work(pasted["mine"], pasted["options"]) == pytest.approx(shown, rel=1e-6)
    assert "secret" not in mark.evidence


@pytest.mark.parametrize(("rtol", "status"), [(1e-2, "right"), (1e-4, "wrong")])
def test_the_teacher_sets_the_tolerance(rtol, status):
    question = tg.question(rtol=rtol)(lambda work, rng: work.f())
    marks = marks_of({"f": lambda: 1.001}, {"f": lambda: 1.0, "question": question})
    assert named(marks, status)


@pytest.mark.parametrize(
    ("edits", "points"),
    [
        ([], 4),
        (["below.sum(axis=1, keepdims=True)", "below.sum(1)"], 3),
        (["1 - seen", "1 + seen"], 2),
        (['"dd": dd', '"dd": None'], 3),
        ([', "dd": dd', ""], 3),
        (["exp(-Z)", "exp(Z)", "1 - seen", "1 + seen"], 2),  # the first is forgiven
        (["Y) / m", "Y) / n"], 0),
    ],
)
def test_by_part_shares_the_points(edits, points):
    sheet = defined_by(source("courses/columns", "points=4", "points=4, by_part=True"))
    marks = marks_of(defined_by(source("courses/columns", *edits)), sheet)
    assert marks["backward"].points == points


def test_the_feedback_on_parts_is_that_of_the_try_that_was_scored():
    text = """
import tinygrad_lr as tg
def forward(x): return 2 * x + 1
def backward(out): return {"a": out, "b": 3 * out}
@tg.question
def first(work, rng): return work.forward(1.0)
@tg.question(by_part=True)
def second(work, rng): return work.backward(work.forward(1.0))
"""
    work = defined_by(text.replace(" + 1", "").replace("3 *", "6 *"))
    mark = marks_of(work, defined_by(text, "solution.py"))["second"]
    assert (mark.points, mark.comment[:2], "2 times" in mark.comment) == (0.5, "b:", True)
    assert re.search(r"without the slip in first:.*right parts: a\n", mark.evidence, re.S)


@pytest.mark.parametrize("gap", ["raise NotImplementedError", "pass", "return None, None", None])
def test_a_gap_is_not_attempted_however_it_is_left(gap):
    text = """
import tinygrad_lr as tg
def step(x): return [2 * x], x
def run(x): return step(x)[0][0] + 1
@tg.question
def one(work, rng): return work.step(1.0)[0][0]
@tg.question
def all(work, rng): return work.run(1.0)
"""
    edit = ("return [2 * x], x", gap) if gap else ("def step", "def other")
    marks = marks_of(defined_by(text.replace(*edit)), defined_by(text, "solution.py"))
    assert named(marks, "not attempted") == ["one", "all"]
    assert all("step" in mark.comment for mark in marks.values())


def test_a_name_that_is_spelt_another_way_is_pointed_out():
    sheet = {"layernorm": abs, "q": tg.question(lambda work, rng: work.layernorm(1))}
    assert marks_of({"layer_norm": abs}, sheet).popitem()[1].comment.endswith("has layer_norm")


def test_a_question_can_be_lenient_about_a_shape():
    blank = marked(lambda work, rng: np.ravel(work.f()), lambda: [1, 2], lambda: None)
    assert blank.status == "not attempted"
    lenient = marked(lambda work, rng: np.ravel(work.f()), lambda: [[1], [2]], lambda: [1, 2])
    assert lenient.status == "right"


def test_a_pytorch_tensor_with_a_gradient_is_read_as_its_numbers():
    class Recorded:  # as PyTorch's, which takes seconds to import
        def __array__(self, *args, **options):
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")

        def detach(self):
            return SimpleNamespace(numpy=lambda: np.ones(2))

    assert marked(lambda work, rng: [work.f()], lambda: [1, 1], Recorded).status == "right"


def test_a_solution_that_returns_no_numbers_is_refused():
    with pytest.raises(ValueError, match="must return numbers and arrays"):
        marked(lambda work, rng: work.f(), object, lambda: 1.0)
    with pytest.raises(ValueError, match="must return a dict or a tuple"):
        marks_of({}, {"f": abs, "q": tg.question(by_part=True)(lambda work, rng: work.f(1))})


@pytest.mark.parametrize("overflow", [np.nan, np.inf])
def test_a_solution_that_overflows_is_refused(overflow):
    with pytest.raises(ValueError, match="the solution gives NaN or infinity"):
        marked(lambda work, rng: work.f(), lambda: {"p": [0.5, overflow]}, lambda: 1.0)


@pytest.mark.parametrize("later", ["@tg.question\ndef one(work, rng): return 2", "def one(): pass"])
def test_a_question_whose_name_is_used_again_is_not_lost_in_silence(later):
    text = "import tinygrad_lr as tg\n@tg.question\ndef one(work, rng): return 1\n" + later
    with pytest.raises(ValueError, match="the question one is lost"):
        marks_of({}, defined_by(text, "solution.py"))
