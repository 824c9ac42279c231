"""The checker's own test: it catches every broken rule, and accuses no right one."""

from collections import Counter

import pytest

import tinygrad_lr as tg
from tests.checks.cases import MUTATIONS, mutants, random_graphs


@pytest.mark.parametrize("op", tg.ops.BUILT_IN.values(), ids=tg.ops.BUILT_IN)
def test_every_mutant_is_caught_and_blamed(op):
    cases = [case for kind in MUTATIONS for case in mutants(op, kind)]
    assert len(cases) >= 4 or op is tg.sign  # no mutation changes a rule that returns zero
    for case in cases:
        report = tg.gradcheck(case.f, *case.inputs)
        assert (report.status, report.op) == ("fail", case.name)


def test_no_false_failure_on_random_graphs():
    reports = {case.name: tg.gradcheck(case.f, *case.inputs) for case in random_graphs(1000)}
    assert {name: report for name, report in reports.items() if report.status == "fail"} == {}
    assert Counter(report.status for report in reports.values())["pass"] >= 980
