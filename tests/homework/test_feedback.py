"""What a student reads about a lost point is true, and is about their own slip."""

import random
import re

import numpy as np
import pytest

from tests.homework.marked import defined_by, marks_of
from tests.homework.test_promises import answer_of, marked, random_course, warnings
from tinygrad_lr.checks.slips import name_slip

OPTIMISER = """
import numpy as np
import tinygrad_lr as tg
class SGD:
    def __init__(self, w): self.w, self.v = w, np.zeros_like(w)
    def step(self): self.w = self.w - 0.1 * self.grad
    def zero_grad(self): self.grad = 0 * self.grad
@tg.question(points=2, by_part=True)
def sgd(work, rng):
    optimiser = work.SGD(rng.normal(size=3))
    optimiser.grad = rng.normal(size=3)
    optimiser.step()
    optimiser.zero_grad()
    return {"w": optimiser.w, "zeroed": optimiser.grad}
"""


def test_what_a_constructor_makes_is_no_input():
    step, zero = "self.w = self.w - 0.1 * self.grad", "self.grad = 0 * self.grad"
    works = [("- 0.1", "+ 0.1"), (step, "pass"), (zero, "pass"), (step, "pass", zero, "pass")]
    assert [marked(OPTIMISER, *x)["sgd"].points for x in works] == [1, 1, 1, 0]


FIT = """
import numpy as np
import tinygrad_lr as tg
class Layer:
    def __init__(self, w): self.w = w
def fit(layers, x):
    x += 1
    return [x[0] * layer.w for layer in layers[1:]] + [2 * x[0]]
@tg.question
def fitting(work, rng): return work.fit([work.Layer(w) for w in range(12)], np.ones(1))
"""


def test_the_report_has_the_inputs_of_each_function_and_counts_the_right_parts():
    evidence = marked(FIT, "2 * x[0]", "3 * x[0]")["fitting"].evidence
    assert "result[7] and 3 more" in evidence
    assert "fit was given" in evidence
    assert "changes its argument" not in evidence  # as the solution's does too


def test_if_either_of_two_stand_ins_mends_it_both_are_named():
    sheet = """
import numpy as np
import tinygrad_lr as tg
def relu(z): return z * (z > 0)
def slope(z): return 1.0 * (z > 0)
@tg.question
def both(work, rng): return work.relu(z := rng.normal(size=9)), work.slope(z)
"""
    edits = "return z * (z > 0)", "z[z < 0] = 0; return z", "1.0 * (z > 0)", "1.0 * (z >= 0)"
    assert marked(sheet, *edits)["both"].comment.endswith("The slip is in relu or slope")


HANDED_OUT = """
import numpy as np
import tinygrad_lr as tg
def softmax(z): BODY
@tg.question
def rows(work, rng): assert np.allclose(work.softmax(rng.normal(size=(5, 4))).sum(1), 1)
"""


@pytest.mark.parametrize("with_sheet", [False, True])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("pass", "not attempted"),
        ("...", "not attempted"),
        ("return np.exp(z)", "wrong"),
        ("np.exp(z) / np.exp(z).sum(1)[:, None]", "wrong"),
        ("return np.exp(z) / np.exp(z).sum(1)[:, None]", "right"),
    ],
)
def test_a_gap_is_told_from_a_slip_without_a_solution(body, status, with_sheet):
    sheet = defined_by(HANDED_OUT.replace("BODY", "raise NotImplementedError"), "solution.py")
    marks = marks_of(defined_by(HANDED_OUT.replace("BODY", body)), sheet if with_sheet else None)
    assert marks["rows"].status == status


@pytest.mark.parametrize("seed", range(20))
def test_two_leaky_relus_are_not_a_factor_apart(seed):
    rng = np.random.default_rng(seed)
    z, (ours, theirs) = rng.normal(size=(5, 6)), rng.uniform(-1, 1, 2)
    given, expected = (np.where(z > 0, z, slope * z) for slope in (theirs, ours))
    assert name_slip(given, expected, {"z": z}) is None
    assert "apart from a multiple of z" in name_slip(3 * np.tanh(z) + z, np.tanh(z) + z, {"z": z})


def test_a_running_average_with_its_weights_swapped_is_not_taken_for_a_sum():
    old, new = np.random.default_rng(0).normal(size=(2, 5))
    slip = name_slip(0.1 * old + 0.9 * new, 0.9 * old + 0.1 * new, {"old": old})
    assert slip.endswith("is 9 times what it should be")


@pytest.mark.parametrize("seed", range(20))
def test_on_random_courses_a_quoted_number_is_the_students_unless_the_report_says_so(seed):
    rng = random.Random(seed)
    work = random_course(rng)
    sheet = defined_by(re.sub(r"SLIP..", "0", work), "solution.py")
    for slip in rng.sample(re.findall(r"SLIP..", work), 8):
        work = work.replace(slip, str(rng.randrange(1, 9)))
    names = defined_by(re.sub(r"SLIP..", "0", work))
    quoted = 0
    for question, mark in marks_of(names, sheet).items():
        for report in mark.evidence.split("without that slip:"):
            for part, number in re.findall(r"result\[(\d)\]:? +it is (\d+)", report):
                is_own = answer_of(sheet[question], names)[int(part)] == int(number)
                assert is_own or "worked out with the solution's" in report
                quoted += 1
    assert quoted


def test_the_warning_names_every_function_whose_slip_can_cost_twice():
    sheet = """
import tinygrad_lr as tg
def square(x): return x * x
def total(xs, loss): return sum(map(loss, xs))
@tg.question
def first(work, rng): return work.square(3)
@tg.question
def second(work, rng): return work.total([1, 2], abs)
@tg.question
def third(work, rng): return work.total([1, 2], work.square)
"""
    assert [x.partition(" can")[0] for x in warnings(sheet)] == [
        "third overlaps with first: one slip in square",
        "third overlaps with second: one slip in total",
    ]


SEQUENCE = """
import tinygrad_lr as tg
def step(x): return 2 * x, (x,)
def step_back(g, cache): (x,) = cache; return g * x
def run(x): return step(x)[0] + 1, [step(x)[1]]
def run_back(g, caches): return step_back(g, caches[0])
def loss(x): out, caches = run(x); return {"loss": out - 5, "dx": -run_back(1, caches)}
@tg.question
def a(work, rng): return work.step(3)[0], work.step_back(2, work.step(3)[1])
@tg.question(points=2)
def b(work, rng): return work.run(3)[0]
@tg.question(points=5)
def c(work, rng): return (pair := work.run(3))[0], work.run_back(2, pair[1])
@tg.question(points=4, by_part=True)
def d(work, rng): return work.loss(3)
"""


@pytest.mark.parametrize("slip", ["+ 2", "+ y"])
def test_a_right_function_is_not_charged_for_failing_to_read_the_solutions_cache(slip):
    own = "(x,) = cache", "x, _ = cache", "2 * x, (x,)", "2 * x, (x, 0)"
    marks = marked(SEQUENCE, *own, "+ 1", slip)
    assert [x.points for x in marks.values()] == [1, 0, 5, 4]
    assert not any("unpack" in x.message for x in marks.values())


def test_a_slip_in_the_caller_of_a_gap_is_shown():
    half_done = "return step_back(g, caches[0])", "pass", "-run_back(1, caches)", "None"
    mark = marked(SEQUENCE, *half_done, "out - 5", "out + 5")["d"]
    assert (mark.status, mark.points) == ("not attempted", 0)
    assert "it is 12, and should be 2" in mark.evidence


def test_without_a_solution_a_helper_that_is_meant_to_be_empty_is_no_gap():
    work = HANDED_OUT.replace("BODY", "log(z); return np.exp(z)") + "def log(z): pass"
    assert marks_of(defined_by(work))["rows"].status == "wrong"
