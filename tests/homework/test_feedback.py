"""What a student reads about a lost point is true, and is about their own slip."""

import numpy as np
import pytest

from tests.homework.marked import defined_by, marks_of
from tests.homework.test_promises import marked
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
