"""Marks for the ops that a learner's file defines."""

import dis
import runpy
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.checks.gradcheck import gradcheck
from tinygrad_lr.checks.guessing import guess_samples
from tinygrad_lr.checks.program import named_leaves
from tinygrad_lr.checks.report import Report
from tinygrad_lr.checks.samples import Sample
from tinygrad_lr.engine.op import Op, Rule
from tinygrad_lr.engine.transforms import grad


class Mark(NamedTuple):
    name: str
    mark: Literal["right", "wrong", "not attempted", "inconclusive"]
    comment: str = ""
    report: Report | None = None  # behind a mark of wrong or inconclusive


def mark_file(path: Path) -> Iterator[Mark]:
    """Run the file, and mark each Op in it."""
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # as `python FILE` does, so that it can import its neighbours
    try:
        yield from map(mark, _ops_in(path))
    finally:
        sys.path.remove(folder)


def _ops_in(path: Path) -> list[Op]:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    try:
        names = runpy.run_path(str(path), run_name="checked_file")
    except SyntaxError as error:
        place = f"{error.filename or path}, line {error.lineno}"
        raise ValueError(f"{place}: syntax error: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"{path}{''.join(lines[-1:])}: running the file raised {cause}") from error

    values = [x for name, x in names.items() if not name.startswith("__")]
    found = dict.fromkeys(x for x in named_leaves(values, "").values() if isinstance(x, Op))
    own = [op for op in found if op not in ops.BUILT_IN.values()]
    if not own:
        example = 'cube = tg.Op("cube", lambda x: x**3, lambda g, out, x: g * 3 * x**2)'
        raise ValueError(f"{path} defines no Op at its top level. Add one such as {example}")
    return own


@np.errstate(all="ignore")
def mark(op: Op) -> Mark:
    if not any(op.rules):
        return Mark(op.name, "not attempted")
    calls = guess_samples(op)
    if not calls:
        comment = f"no input tried suits its forward function{_complaint(op)}"
        return Mark(op.name, "inconclusive", f"{comment}; give tg.gradcheck your own")
    blank = [i for i, rule in enumerate(op.rules) if rule and _is_blank(rule, calls[0])]
    written = Op(op.name, op.forward, *[None if i in blank else r for i, r in enumerate(op.rules)])
    if not any(written.rules):
        return Mark(op.name, "not attempted")

    result = _judge([call._replace(op=written) for call in calls])
    if blank and result.mark == "right":
        return Mark(
            op.name, "not attempted", f"right so far; input {blank[0]} still needs its rule"
        )
    return result


def _complaint(op: Op) -> str:
    try:
        op.forward(*[np.full((2, 3), 0.5) for _ in op.rules])
    except Exception as error:
        return f" ({type(error).__name__}: {error})"
    return ""


def _judge(calls: list[Sample]) -> Mark:
    """A wrong number is always wrong. An error is excused if the rule is for other shapes."""
    name = calls[0].op.name
    passed, refused, doubts = [], [], []
    for call in calls:
        report = gradcheck(call.call, *call.variables)
        report = replace(report, notes=(f"tried on {_describe(call)}",))
        if report:
            passed.append(call)
        elif report.status == "inconclusive" and _gives_nan(call):
            return Mark(name, "wrong", "the rule gives NaN where the op has a value: try 0", report)
        elif report.status == "inconclusive":
            doubts.append(report)
        elif report.analytic is None:
            refused.append((call, report))
        else:
            return Mark(name, "wrong", report.hint or report.reason, report)

    telling = [call for call in passed if _is_telling(call)]
    for call, report in refused:
        if not telling or _is_elementwise(call) or any(_alike(call, other) for other in passed):
            return Mark(name, "wrong", report.hint or report.reason, report)
    if not passed:
        return Mark(name, "inconclusive", doubts[0].reason, doubts[0])
    comments = []
    if refused:
        comments.append(f"for {_describe(telling[0])}; an error on {_describe(refused[0][0])}")
    first = calls[0]
    held = [f"input {i}" for i in range(len(first.inputs)) if i not in first.positions]
    if held := [*held, *first.settings]:
        comments.append(f"held constant, with no rule: {', '.join(held)}")
    return Mark(name, "right", "; ".join(comments))


def _is_telling(call: Sample) -> bool:
    """Whether a pass says anything about arrays. Transposing a vector, for one, does nothing."""
    unchanged = np.array_equal(call.call(*call.variables), call.variables[0])
    return not unchanged and any(np.ndim(x) for x in call.variables)


def _gives_nan(call: Sample) -> bool:
    gradient = grad(lambda variables: call.call(*variables).sum())(tuple(call.variables))
    return any(np.isnan(part).any() for part in gradient)


def _is_elementwise(call: Sample) -> bool:
    """Such an op has one rule for every shape, so no error of that rule is excused."""
    try:
        one_by_one, out = np.vectorize(call.call)(*call.variables), call.call(*call.variables)
        return out.size > 1 and one_by_one.shape == out.shape and np.allclose(one_by_one, out)
    except Exception:
        return False


def _alike(a: Sample, b: Sample) -> bool:
    """Whether a rule that suits one call must suit the other."""
    if len(a.inputs) == 1:
        return bool(np.ndim(a.inputs[0]) == np.ndim(b.inputs[0]))
    return _shapes(a) == _shapes(b)


def _shapes(call: Sample) -> list[tuple[int, ...]]:
    return [np.shape(x) for x in call.inputs]


def _describe(call: Sample) -> str:
    settings = [f", {key}={x!r}" for key, x in call.settings.items() if not np.ndim(x)]
    return f"shape {' and '.join(map(str, _shapes(call)))}{''.join(settings)}"


def _is_blank(rule: Rule, call: Sample) -> bool:
    """Whether a rule gives `...`, raises NotImplementedError or has an empty body."""
    out = call.call(*call.variables)
    try:
        returned = rule(np.ones(np.shape(out)), out, *call.inputs, **call.settings)
    except Exception as error:
        return isinstance(error, NotImplementedError)
    if returned is None and hasattr(rule, "__code__"):  # empty, or only missing its `return`?
        return not any("LOAD_FAST" in step.opname for step in dis.get_instructions(rule))
    return returned is ...
