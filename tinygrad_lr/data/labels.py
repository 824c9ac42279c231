"""The target column: which classes it holds, and which of two is the positive one."""

from __future__ import annotations

import math
from typing import NamedTuple

import pandas as pd

from tinygrad_lr.data.numerals import is_number, parse
from tinygrad_lr.data.spellings import (
    NO_NUMBER,
    NO_TEXT,
    YES_OR_NO,
    key,
    suggestion,
    usual_spellings,
)
from tinygrad_lr.text import listed, quoted

MAX_CLASSES = 50

_POSITIVE = {"yes", "y", "true", "t", "+", "pass", "passed", "positive", "pos", "success", "win"}
_POSITIVE |= {"won", "accepted", "admitted", "approved", "good", "high", "ja", "oui", "sim", "да"}
_NEGATIONS = ("no ", "not ", "non", "un", "nicht ")
_ON_BLANKS = (
    ". An empty cell counts as missing: write no in those that mean no. If the cells hold "
    "formulas, open the workbook and save it, so that it stores their values"
)


class Labels(NamedTuple):
    by_row: pd.Series[str]  # rows without a label are left out
    classes: list[str]  # of two, the second is positive
    notes: list[str]


def read_labels(cells: pd.Series[str], positive: str | None, keep_every_text: bool) -> Labels:
    """With a `positive` label and more than two classes, all the others become one class."""
    name = quoted(str(cells.name))
    group_of = _groups(cells.unique().tolist(), keep_every_text)
    groups = cells.map(group_of).dropna().astype(object)
    labels = groups if all(map(is_number, groups.unique())) else usual_spellings(cells, groups)
    labels = labels.dropna()
    counts = labels.value_counts()
    classes = sorted(counts.index, key=_order)
    if len(classes) < 2:
        holds = f"only {quoted(classes[0])}" if classes else "no labels"
        raise ValueError(
            f"column {name} holds {holds}, and a model needs two classes to tell apart"
            + _ON_BLANKS * bool((cells == "").any())
        )
    if len(classes) > MAX_CLASSES or _are_measurements(counts):
        raise ValueError(
            f"column {name} has {len(classes):,} different values ({listed(classes, most=4)}), so "
            f"it holds amounts or names. The target must hold 2 to {MAX_CLASSES} classes, such as "
            "pass and fail: add such a column, or choose another --target"
        )
    if positive is None:
        _refuse_stray(labels, counts, name)
        if len(classes) == 2 and _comes_first_but_is_positive(*map(key, classes)):
            classes.reverse()
        lone = counts.index[counts == 1].tolist() if len(classes) > 2 else []
        return Labels(labels, classes, [f"Only one row has the label {quoted(x)}." for x in lone])

    wanted = _groups([*group_of, positive], keep_every_text=True)
    matches = [label for label in classes if wanted.get(label, label) == wanted.get(positive)]
    if not matches:
        raise ValueError(
            f"column {name} has no label {quoted(positive)}.{suggestion(positive, classes)} "
            f"Its labels are {listed(classes)}"
        )
    chosen = matches[0]
    classes.remove(chosen)
    if len(classes) == 1:
        return Labels(labels, [classes[0], chosen], [])
    rest = f"not {chosen}"
    note = f"The class {quoted(rest)} stands for {listed(classes, most=MAX_CLASSES)}."
    return Labels(labels.where(labels == chosen, rest), [rest, chosen], [note])


def _groups(texts: list[str], keep_every_text: bool) -> dict[str, str]:
    """For each spelling that is a label, a form shared by all spellings of that label."""
    groups = {text: _canonical(text) for text in texts}
    numeric = all(group in NO_NUMBER or is_number(group) for group in groups.values())
    missing = {""} if keep_every_text else NO_NUMBER if numeric else NO_TEXT
    groups = {text: group for text, group in groups.items() if group not in missing}
    if set(groups.values()) <= YES_OR_NO.keys() and not numeric:
        return {text: YES_OR_NO[group] for text, group in groups.items()}
    return groups


def _canonical(text: str) -> str:
    """+1, 1.0 and 1 are one label."""
    values, unit = parse(text)
    if not values or unit or not math.isfinite(value := next(iter(values.values()))):
        return key(text)
    return f"{value + 0:.15g}"


def _order(label: str) -> tuple[float, str]:
    return min(parse(label).values.values(), default=math.inf), key(label)


def _are_measurements(counts: pd.Series[int]) -> bool:
    mostly_once = (counts == 1).sum() * 2 > len(counts) > 3
    numbers = [label for label in counts.index if is_number(label)]
    fractions = len(numbers) > 10 and any("." in label for label in numbers)
    return bool(mostly_once or fractions)


def _refuse_stray(labels: pd.Series[str], counts: pd.Series[int], name: str) -> None:
    """One slip, such as "yse", must not turn a two-class problem into a three-class one."""
    usual, others = counts.index[:2], counts.index[2:]
    is_yes_or_no = all(key(label) in YES_OR_NO and not is_number(label) for label in usual)

    def is_slip(label: str) -> bool:
        is_odd = not key(label).strip("-–—") or (is_yes_or_no and suggestion(label, usual))
        return bool(counts[label] == 1 or (is_odd and counts[label] * 3 <= counts.iloc[1]))

    if len(others) and all(map(is_slip, others)):
        stray = others[-1]
        rows = "no other row has" if counts[stray] == 1 else f"only {counts[stray]} rows have"
        raise ValueError(
            f"row {(labels == stray).idxmax()}, column {name}: {rows} the label "
            f"{quoted(stray)}.{suggestion(stray, usual)} Correct the cell or empty it, or name "
            "the class to tell from all the others with --positive"
        )


def _comes_first_but_is_positive(first: str, second: str) -> bool:
    if second in _POSITIVE:
        return False
    return first in _POSITIVE or (second.startswith(_NEGATIONS) and second.endswith(first))
