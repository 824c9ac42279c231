"""How a function is reached changes no mark: by its name, or through a place where it is kept."""

import random
import re

import pytest

from tests.homework.marked import defined_by, lost, marks_of
from tests.homework.test_promises import random_course
from tinygrad_lr.homework.asking import make_keys
from tinygrad_lr.homework.assignments import set_by_teacher

# Each keeps the function when the file runs, so that no later call looks up its name.
WAYS = [
    ("KEPT = {'pair': (CALLED, None)}", "KEPT['pair'][0]"),
    ("KEPT = functools.partial(CALLED)", "KEPT"),
    ("KEPT = (lambda f: lambda *args: f(*args))(CALLED)", "KEPT"),
    ("def KEPT(*args, f=CALLED): return f(*args)", "KEPT"),
]


def respelt(text, rng, stem):
    """The functions call each other in random ways. The questions stay as they are."""
    blocks = re.split(r"(?m)^(?=def f|class C)", text)
    for i, block in enumerate(blocks):
        for j, called in enumerate(re.findall(r" \+ (f\d|C\d\(\)\.f)\(x\)", block)):
            line, call = (x.replace("KEPT", f"{stem}{i}{j}") for x in rng.choice(WAYS))
            arguments = f"{called[:-2]}, x" if "." in called else "x"
            block = block.replace(f" + {called}(x)", f" + {call}({arguments})")
            block = f"{line.replace('CALLED', called.replace('()', ''))}\n{block}"
        blocks[i] = block
    return "import functools\n" + "".join(blocks)


def as_slips_are_added(rng):
    work = solution = random_course(rng)
    for slip in rng.sample(re.findall(r"SLIP..", work), 5):
        work = work.replace(slip, rng.choice(["1", "0.5", "1 / 0", "gap()"]))
        yield work, solution


def points(work, solution):
    work, solution = (re.sub(r"SLIP..", "0", x) for x in (work, solution))
    marks = marks_of(defined_by(work), defined_by(solution, "solution.py"))
    return [(x.status, x.points) for x in marks.values()]


@pytest.mark.parametrize("seed", range(12))
def test_on_random_courses_a_function_that_is_kept_gets_the_marks_of_one_that_is_named(seed):
    rng = random.Random(seed)
    for work, solution in as_slips_are_added(rng):
        plain = points(work, solution)
        assert points(respelt(work, rng, "kept"), solution) == plain
        assert points(respelt(work, rng, "kept"), respelt(solution, rng, "held")) == plain


def asked_through_a_table(text):
    """The questions take each function from a table."""
    table = "TABLE = {" + ", ".join(f"{x!r}: [{x}]" for x in re.findall(r"def (f\d)", text)) + "}\n"
    return re.sub(r"work\.(f\d)", r"work.TABLE['\1'][0]", text) + table


@pytest.mark.parametrize("seed", range(12))
def test_on_random_courses_a_question_may_take_its_functions_from_a_table(seed):
    rng = random.Random(seed)
    for work, solution in as_slips_are_added(rng):
        tabled = map(asked_through_a_table, (work, solution))
        assert points(*tabled) == points(work, solution)


TABLES = """
import tinygrad_lr as tg
def slope(x): return 2 * x
RULES = {"square": slope}
def net(x): return RULES["square"](x) + 1
def inputs(): return 3.0
def twice(f): return f() + f()
@tg.question
def small(work, rng): return work.RULES["square"](twice(inputs))
@tg.question(points=8)
def whole(work, rng): return work.net(inputs())
"""


def test_the_sheets_own_helpers_are_not_asked_of_the_work():
    keys = make_keys(set_by_teacher([defined_by(TABLES, "solution.py")]))
    assert [x.uses for x in keys.values()] == [["slope"], ["net", "slope"]]


def test_a_function_in_a_table_may_have_any_name():
    work = defined_by(TABLES.replace("slope", "own").replace("2 * x", "3 * x"))
    assert marks_of(work, defined_by(TABLES, "solution.py"))["small"].status == "wrong"


DECORATED = """
import functools
import tinygrad_lr as tg
def logged(f): return functools.wraps(f)(lambda *args: f(*args))
@logged
def halve(x): return x / 2
class Base:
    def forward(self, x): return x + 1
class Scale(Base):
    def forward(self, x): return 3 * super().forward(x)
    @classmethod
    def twice(cls, x): return 2 * x
def batches(x): yield x - 4
STEPS = halve, Scale().forward, Scale.twice
def net(x): return [step(x) for step in STEPS], list(batches(x))
@tg.question
def small(work, rng):
    return work.halve(1), work.Scale().forward(1), work.Scale.twice(1), list(work.batches(1))
@tg.question(points=8)
def whole(work, rng): return work.net(1)
"""


@pytest.mark.parametrize("slip", ["x / 2", "x + 1", "3 * super", "2 * x", "x - 4"])
def test_each_kind_of_function_is_replaced_and_then_is_the_students_own_again(slip):
    work = defined_by(DECORATED.replace(slip, f"9 + {slip}"))
    before = work["net"](1)
    assert lost(marks_of(work, defined_by(DECORATED, "solution.py"))) == 1
    assert work["net"](1) == before != defined_by(DECORATED)["net"](1)


def test_a_library_function_under_the_asked_name_is_left_as_it_is():
    sheet = """
import statistics
import tinygrad_lr as tg
def middle(xs): return statistics.mean([statistics.median(xs), xs[0]])
def spread(xs): return max(xs) - middle(xs)
@tg.question
def small(work, rng): return work.middle([1, 2, 9])
@tg.question(points=8)
def whole(work, rng): return work.spread([1, 2, 9])
"""
    work = defined_by(f"{sheet}middle = statistics.mean")
    assert lost(marks_of(work, defined_by(sheet, "solution.py"))) == 1
