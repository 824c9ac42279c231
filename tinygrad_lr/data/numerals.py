"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, $12 and 12%."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tinygrad_lr.text import quoted

MARKS = (".", ",")
TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about one, or over a thousand

_OTHER = {".": ",", ",": "."}
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_DOUBTFUL_LINE = re.compile(f"^{TWO_READINGS.pattern}$", re.MULTILINE)
_WHOLE_LINE = re.compile(r"^[+-]?[1-9]\d\d?$", re.MULTILINE)
_BARE = re.compile(rf"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+){_EXPONENT}")
_LETTER = re.compile(r"[^\W\deE]")
_UNIT = re.compile(r" ?([%$€£¥₹]) ?")
_TYPOGRAPHY = str.maketrans("−–－．\xa0\u202f\u2009'’", "---.     ")
_GRAMMAR = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{other} ]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?{_EXPONENT}"
    )
    for mark, other in _OTHER.items()
}


class Numeral(NamedTuple):
    """A cell's value under each decimal mark that makes sense of it, and its % or currency sign."""

    values: dict[str, float]
    unit: str


def parse(text: str) -> Numeral:
    if _LETTER.search(text):
        return Numeral({}, "")
    text = text.translate(_TYPOGRAPHY)
    unit = _UNIT.search(text)
    if unit and not (text[: unit.start()].strip("+-") and text[unit.end() :]):
        text = text[: unit.start()] + text[unit.end() :]
    values = {
        mark: float(text.replace(" ", "").replace(other, "").replace(mark, "."))
        for mark, other in _OTHER.items()
        if _GRAMMAR[mark].fullmatch(text)
    }
    return Numeral(values, unit[1] if unit and values else "")


def is_number(text: str) -> bool:
    return bool(parse(text).values)


def marks_shown(numerals: Iterable[Numeral]) -> set[str]:
    """The decimal marks that some number proves: 2.5 proves the point, and 1.234 nothing."""
    return {mark for values, _ in numerals if len(values) == 1 for mark in values}


class DecimalMark(NamedTuple):
    """What is known about a table's decimal mark. It matters only for numbers such as 1,234."""

    chosen: str | None  # by the user
    in_table: set[str]
    separator: str

    @property
    def is_comma(self) -> bool:
        return self.settle(set(), suspect=True) == ","

    def settle(self, in_column: set[str], suspect: bool) -> str | None:
        """None where it takes the user to say. `suspect` numbers look like thousands."""
        if self.chosen or len(in_column) == 1:
            return self.chosen or min(in_column)
        shown = in_column | self.in_table
        if shown:
            # Between commas, a quoted "1,2" in some other column may as well be a list.
            return min(shown) if len(shown) == 1 and self.separator not in shown else None
        # Semicolons are what spreadsheets write where 1.234 means a thousand and more.
        return None if self.separator == ";" or suspect else "."


def read_numbers(cells: pd.Series[str], decimal: DecimalMark) -> pd.DataFrame:
    """Each cell's `value` (NaN where it is no finite number) and `unit`. 12% is 0.12."""
    # Nearly all cells are bare digits round one mark, and are converted in bulk.
    bare = np.fromiter(map(_BARE.fullmatch, cells.tolist()), bool, len(cells))
    codes, texts = pd.factorize(cells[~bare])
    others = {text: parse(text) for text in texts}
    lines = "\n".join(cells[bare].tolist())
    mark = _decimal_mark(cells, lines, others, decimal)
    if (thousands := _OTHER[mark]) in lines:
        lines = _DOUBTFUL_LINE.sub(lambda found: found[0].replace(thousands, ""), lines)

    values, units = np.empty(len(cells)), np.full(len(cells), "")
    values[bare] = np.array(lines.replace(",", ".").split(), dtype=float)
    readings = [by.get(mark, by.get(thousands, math.nan)) for by, _ in others.values()]
    values[~bare] = np.array(readings)[codes]
    units[~bare] = np.array([unit for _, unit in others.values()], dtype=str)[codes]
    values[units == "%"] /= 100
    values[np.isinf(values)] = math.nan
    return pd.DataFrame({"value": values, "unit": units}, index=cells.index)


def _decimal_mark(
    cells: pd.Series[str], lines: str, others: dict[str, Numeral], decimal: DecimalMark
) -> str:
    """The mark for a column whose bare numbers are `lines`. Where no cell is in doubt, any."""
    doubtful = _DOUBTFUL_LINE.findall(lines)
    doubtful += [text for text, (values, _) in others.items() if len(set(values.values())) > 1]
    if not doubtful:
        return "."
    certain = _DOUBTFUL_LINE.sub("", lines)
    in_column = marks_shown(others.values()) | {mark for mark in MARKS if mark in certain}
    # No format writes both 500 and 1.500 if the point starts the decimals.
    padded = any(text.endswith("0") for text in doubtful) and _WHOLE_LINE.search(certain)
    if mark := decimal.settle(in_column, bool(padded) or any("," in text for text in doubtful)):
        return mark
    text = doubtful[0]
    point, comma = (parse(text).values[mark] for mark in MARKS)
    raise ValueError(
        f"row {(cells == text).idxmax()}, column {quoted(str(cells.name))}: {quoted(text)} may be "
        f'{point:g} or {comma:g}. Give --decimal "." for the first, or --decimal "," for the second'
    )
