"""Finding the table in a grid of cells: its header, its rows, and its columns by name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from tinygrad_lr.data.grid import TOP_ROWS, FileOptions, names_in, read_grid, usual
from tinygrad_lr.data.numerals import DecimalMark, is_number, marks_shown, parse
from tinygrad_lr.data.spellings import NO_NUMBER, key, one_line, rows_named, suggestion
from tinygrad_lr.text import listed, quoted

_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?")
_STATISTIC = re.compile(r"(average|avg|mean|median|count|sd|std|stdev|max(imum)?|min(imum)?):?")
_SAY_WHERE = "--header-row N says which row holds the names, and --header-row 0 that none does"


@dataclass(frozen=True)
class Table:
    """Text cells, with rows and columns under their numbers in the file."""

    cells: pd.DataFrame
    header: dict[int, str]  # empty if the file has none
    overlong_rows: list[int]  # they have cells beyond the last column, so theirs may have shifted
    summary_rows: list[int]
    decimal: DecimalMark
    notes: list[str]

    @cached_property
    def names(self) -> dict[int, str]:
        return {n: self.header.get(n) or numbered(n) for n in map(int, self.cells.columns)}

    @cached_property
    def _keys(self) -> dict[int, str]:
        return {number: key(name) for number, name in self.names.items()}

    def column(self, number: int) -> pd.Series[str]:
        return self.cells[number].rename(self.names[number])

    def find(self, name: str) -> int:
        """The number of the one column that has this name."""
        wanted = key(name)
        numbers = [number for number, found in self._keys.items() if found == wanted]
        if len(numbers) > 1:
            raise ValueError(
                f"columns {listed(numbers)} are all called {quoted(name)}. Rename them"
            )
        if numbers:
            return numbers[0]
        if not self.header:
            raise ValueError(
                f"there is no column {quoted(name)}: the file seems to have no header, so its "
                f"columns are 1 to {len(self.names)}. Add a row of names, or else {_SAY_WHERE}"
            )
        names = list(self.names.values())
        raise ValueError(
            f"there is no column {quoted(name)}.{suggestion(name, names)} "
            f"The columns are {listed(names, most=30)}"
            + ("" if name.isascii() else ". If their letters look wrong, give the --encoding")
        )

    def choose(self, typed: str) -> int:
        """The column that the user means by a name or, failing that, by a number."""
        if typed.strip().isdecimal() and key(typed) not in self._keys.values():
            typed = self.names.get(int(typed), typed)
        return self.find(typed)


def numbered(number: int) -> str:
    """What a column without a name is called."""
    return f"column {number}"


def read_table(path: Path, names: Sequence[str], options: FileOptions) -> Table:
    """Read the table in a file. The `names` expected in it help to find its sheet and header."""
    cells, widths, separator, notes = read_grid(path, names, options)
    filled = cells != ""
    rows = cells.index[filled.any(axis=1)]
    if rows.empty:
        raise ValueError("the file is empty")
    first, has_header = _start(cells.loc[rows[:TOP_ROWS]], names, options.header_row)
    if first not in rows:
        raise ValueError(f"--header-row is {first}, but that row is empty")
    above, rows = rows[rows < first], rows[rows >= first + has_header]
    if rows.empty:
        raise ValueError(f"the file has no rows below its header, row {first}")

    width = widths[first] if has_header else usual(widths[rows].tolist())
    overlong = rows[filled.loc[rows, width + 1 :].any(axis=1)]
    uneven = rows[widths[rows] != usual(widths[rows].tolist())].difference(overlong)
    columns = list(range(1, width + 1))
    header = {n: _name(str(cells.at[first, n])) for n in columns} if has_header else {}
    if has_header:
        columns = [n for n in columns if header[n] or filled.loc[rows, n].any()]
    if len(columns) == 1:  # here a blank row is a missing value, and must keep its place
        rows = pd.RangeIndex(first + has_header, rows[-1] + 1)
    cells = cells.loc[rows, columns]

    if len(above):
        notes.append(f"Skipped above the table: {rows_named(above.tolist())}.")
    if not has_header:
        notes.append(f"The file has no header, so row {first} is data and columns go by number.")
    if len(uneven):
        notes.append(
            f"The number of cells is unusual in {rows_named(uneven.tolist())}. "
            "They were matched to the columns from the left."
        )
    shown = marks_shown(map(parse, cells.head(TOP_ROWS).to_numpy().flat))
    decimal = DecimalMark(options.decimal, shown, separator)
    return Table(cells, header, overlong.tolist(), _summary_rows(cells), decimal, notes)


def _name(cell: str) -> str:
    return one_line(cell[1:-1] if cell[:1] == cell[-1:] == "'" else cell)


def _start(top: pd.DataFrame, names: Sequence[str], header_row: int | None) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    if header_row:
        return header_row, True
    counts = (top != "").sum(axis=1)
    width = usual(counts.tolist())
    found = top[counts * 2 >= width].apply(lambda row: names_in(row.tolist(), names), axis=1)
    if header_row is None and found.any():
        return max(found.index, key=lambda row: (found[row], counts[row] > 1)), True
    full = top.index[counts >= width][0]
    if header_row is None and _is_header(top.loc[full:]):
        return full, True
    first = top.index[counts * 2 > width][0]  # a title fills few of the columns
    return first, header_row is None and _is_header(top.loc[first:])


def _is_header(rows: pd.DataFrame) -> bool:
    """Whether the first row differs in kind from those below it."""
    like_data = like_names = False
    for _, column in rows.items():
        first, *below = map(key, column)
        below = [cell for cell in below if cell not in NO_NUMBER]
        if is_number(first) or first in below:
            like_data = True
        elif first not in NO_NUMBER and sum(map(is_number, below)) * 2 > len(below):
            like_names = True
    cells = rows.iloc[0].tolist()
    counting = len(cells) > 2 and cells == [str(n) for n in range(len(cells))]  # as pandas writes
    if like_data and (like_names or counting):
        raise ValueError(
            f"row {rows.index[0]} ({listed(cells)}) may be the header or data. {_SAY_WHERE}"
        )
    return not like_data


def is_summary_word(text: str) -> bool:
    return bool(_TOTAL.fullmatch(key(text)) or _STATISTIC.fullmatch(key(text)))


def _summary_rows(cells: pd.DataFrame) -> list[int]:
    """Those of the last rows that begin with "Total", "Mean" or the like, unless as a category."""
    found = {}
    for row in cells.index[-10:]:
        filled = cells.loc[row][cells.loc[row] != ""]
        if filled.empty or not is_summary_word(text := filled.iloc[0]):
            continue
        is_figures = _TOTAL.fullmatch(key(text)) or all(map(is_number, filled.iloc[1:]))
        if is_figures and (cells[filled.index[0]] == text).sum() == 1:
            found[row] = key(text)
    people = [row for row, word in found.items() if word in ("max", "min")]  # unless both appear
    return [row for row in found if [row] != people]
