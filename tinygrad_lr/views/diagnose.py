"""`diagnose`: why a gradient is zero, tiny, huge or not a number."""

from collections import defaultdict
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.validation import HOW_TO_RECORD
from tinygrad_lr.views.diagnosis.depth import vanishing_or_exploding
from tinygrad_lr.views.diagnosis.finding import Finding, finding
from tinygrad_lr.views.diagnosis.non_finite import non_finite
from tinygrad_lr.views.diagnosis.saturation import saturation
from tinygrad_lr.views.diagnosis.shapes import accidental_broadcasts
from tinygrad_lr.views.diagnosis.zeros import zero_gradients
from tinygrad_lr.views.records import Records


class Diagnosis(list[Finding]):
    """A list of findings that prints as text. It is empty for a healthy graph."""

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self)) or "No findings: the gradients look healthy."

    def _repr_html_(self) -> str:
        return f'<pre style="white-space:pre-wrap">{escape(repr(self))}</pre>'


def diagnose(loss: Tensor) -> Diagnosis:
    """Look for the usual reasons why training does not work. Changes no `.grad`."""
    return findings_in(Records(loss))


def findings_in(records: Records) -> Diagnosis:
    """`diagnose`, for a view that has the records already. Each finding's `node` is among them."""
    if records.root.gradient is None:
        cause = "Nothing behind it requires a gradient, so no graph was recorded."
        return Diagnosis([finding("no gradient", records.root, (), cause, HOW_TO_RECORD)])
    with np.errstate(all="ignore"):
        findings = accidental_broadcasts(records) + (
            non_finite(records)  # once there is a NaN, the sizes of gradients say nothing
            or zero_gradients(records) + vanishing_or_exploding(records) + saturation(records)
        )
    return Diagnosis(_one_per_line(findings))


def _one_per_line(findings: list[Finding]) -> list[Finding]:
    """A line inside a loop is reported once."""
    alike: dict[Any, list[Finding]] = defaultdict(list)
    for found in findings:
        alike[found.kind, found.op, found.line].append(found)
    return [
        replace(first, cause=f"{first.cause} This line does the same {len(rest):,} more times.")
        if rest
        else first
        for first, *rest in alike.values()
    ]
