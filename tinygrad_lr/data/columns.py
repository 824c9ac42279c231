"""What a column holds: numbers, categories, or something that a model should not learn from."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from tinygrad_lr.data.numerals import DecimalMark, read_numbers
from tinygrad_lr.data.spellings import NO_NUMBER, NO_TEXT, YES_OR_NO, key, keys, usual_spellings
from tinygrad_lr.text import quoted

MAX_CATEGORIES = 100
LONG_COUNT = 30  # fewer rows that count 1, 2, 3... may well be hours or ages

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}})([ t]\d.*)?"
    r"|\d\d?:\d\d(:\d\d)?( ?[ap]m)?",
    re.IGNORECASE,
)
_NUMBER_AND_UNIT = r"^[+-]?[\d.,]+ ?([^\d.,]+)$"
_ID_WORDS = {"id", "uuid", "identifier"}
_SERIAL_WORDS = {"no", "nr", "num", "number", "#", "code", "key"}
_SERIAL_NAMES = re.compile(
    r"(row|line|record|case|obs|observation|sample|serial|roll|student|pupil|patient|person"
    r"|subject|participant|respondent|customer|user)(s?|id|no|num|names?)|index|idx|unnamed0"
)


class Column(NamedTuple):
    """A column's cells as typed, and their values: floats or categories, NaN where missing."""

    cells: pd.Series[str]
    values: pd.Series
    unit: str = ""
    fault: str = ""  # the first cell that is neither a number nor missing, among numbers

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"


def read_column(cells: pd.Series[str], decimal: DecimalMark, as_categories: bool) -> Column:
    if as_categories:
        return _categories(cells, missing=frozenset({""}))
    numbers = read_numbers(cells, decimal)
    values = numbers["value"]
    words = cells[values.isna()]
    words = words[~keys(words).isin(NO_NUMBER)]
    # Counting distinct values too keeps a column of marks and many "absent" a column of numbers.
    if len(words) > values.count() and words.nunique() > values.nunique():
        country_codes = words.str.fullmatch("[A-Z]{2}").all()  # among which NA is Namibia
        return _categories(cells, missing=NO_TEXT - {"na"} if country_codes else NO_TEXT)
    units = numbers["unit"][numbers["unit"] != ""]
    unit = "" if units.empty else units.mode()[0]
    faults = number_faults(cells, numbers, unit)
    if faults.empty:
        return Column(cells, values, unit)
    others = f" (and {len(faults) - 1:,} more like it)" if len(faults) > 1 else ""
    return Column(cells, values, unit, f"row {faults.index[0]}, {faults.iloc[0]}{others}")


def number_faults(cells: pd.Series[str], numbers: pd.DataFrame, unit: str) -> pd.Series[str]:
    """By row, what is wrong with each cell that is neither missing nor a number in `unit`."""
    # A currency sign may be left off. A % may not, since 12 could then mean 12% or 1200%.
    fits = numbers["unit"] == unit
    if unit != "%":
        fits |= numbers["unit"] == "" if unit else numbers["unit"] != "%"
    wrong = cells[numbers["value"].isna() | ~fits]
    wrong = wrong[~keys(wrong).isin(NO_NUMBER)]
    kind = f"a number in {unit}" if unit else "a plain number"
    return wrong.map(lambda text: f"column {quoted(str(cells.name))}: {quoted(text)} is not {kind}")


def _categories(cells: pd.Series[str], missing: frozenset[str]) -> Column:
    groups = keys(cells)
    if set(groups.unique()) - missing <= YES_OR_NO.keys():
        groups = groups.replace(YES_OR_NO)
    return Column(cells, usual_spellings(cells, groups).mask(groups.isin(missing)))


def why_unusable(column: Column) -> str:
    """Why the column cannot be a feature even on request; empty if it can."""
    distinct = column.values.nunique()
    if not distinct:
        return "it is empty"
    if column.is_numeric or 1 < distinct <= MAX_CATEGORIES:
        return ""
    if distinct == 1:
        return "it is constant"
    return f"it has {distinct:,} different texts, and the limit is {MAX_CATEGORIES} categories"


def holds_dates(column: Column) -> bool:
    sample = column.cells[column.values.notna()].head(1000)
    return bool(sample.str.fullmatch(_DATE).sum() * 2 > len(sample))


def why_unwise(column: Column) -> str:
    """Why the column is no feature unless the user asks for it; empty if it is one."""
    values = column.values.dropna()
    words = re.findall(r"[^\W_]+|#", key(re.sub("(?<=[a-z])(?=[A-Z])", " ", column.name))) or [""]
    empty = column.cells == "" if column.fault else column.values.isna()
    if empty.mean() > 0.5:
        return "most of its cells are empty"
    if values.nunique() == 1 and not column.fault:
        return "it is constant"
    if words[-1] in _ID_WORDS and values.nunique() > 2:
        return "it is named like an identifier"
    if not column.is_numeric:
        return _why_not_categories(values)
    if (values % 1 != 0).any():
        return ""
    if "date" in words and values.min() > 20_000:  # days since 1900, as spreadsheets count them
        return "it holds dates"
    serial_name = words[-1] in _SERIAL_WORDS or _SERIAL_NAMES.fullmatch("".join(words))
    if serial_name and values.nunique() >= 0.9 * len(values):
        return "it is named like an identifier, and its numbers hardly repeat"
    return ""


def _why_not_categories(texts: pd.Series[str]) -> str:
    units = texts.drop_duplicates().str.extract(_NUMBER_AND_UNIT, expand=False)
    if len(units) > 5 and units.notna().all() and units.nunique() == 1:
        return f"its numbers carry a unit, as in {quoted(texts.iloc[0])}; remove the unit"
    unrepeated = ~texts.duplicated(keep=False)
    return "its texts hardly repeat, like names or identifiers" if unrepeated.mean() > 0.5 else ""


def counts_rows(column: Column) -> bool:
    """Whether it runs 1, 2, 3... or 1001, 1002, 1003..., up or down, with few gaps."""
    if not column.is_numeric:
        return False
    steps = np.diff(column.values.dropna())
    return any(
        (steps * way >= 1).all() and (steps * way == 1).sum() > 0.8 * len(steps) for way in (1, -1)
    )
