"""From a CSV, TSV or xlsx file to a grid of text cells, within the size limits."""

import codecs
import csv
import io
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd

from tinygrad_lr.data.numerals import MARKS, TWO_READINGS, is_number
from tinygrad_lr.data.spellings import key, suggestion, visible
from tinygrad_lr.text import listed, quoted

MAX_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 150_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 25_000_000
TOP_ROWS = 100  # the separator, the sheet and the header are told from these
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_PER_CENT = re.compile(r"[0#.,]+ ?%")  # a number format


@dataclass(frozen=True)
class FileOptions:
    """What the user may say about a file. Whatever is None is told from the file itself."""

    sheet: str | None = None
    separator: str | None = None
    header_row: int | None = None  # 0: there is no header
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *MARKS):
            raise ValueError(f'--decimal must be "." or ",", not {self.decimal!r}')
        if self.separator is not None and not re.fullmatch(r"[\t !#-~]", self.separator):
            raise ValueError(f"--separator must be one ASCII character, not {self.separator!r}")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"there is no --encoding called {self.encoding!r}") from None


class Grid(NamedTuple):
    """Rows and columns are numbered from 1, as a spreadsheet shows them."""

    cells: pd.DataFrame
    widths: "pd.Series[int]"  # how many cells each row had before short ones were padded
    separator: str  # empty for a workbook
    notes: list[str]


def read_grid(path: Path, names: Sequence[str], options: FileOptions) -> Grid:
    """Read a file in which columns called `names` are expected."""
    _within(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # a pipe does not tell its size beforehand
    _within(len(data), MAX_BYTES, "bytes")
    notes = []
    if data.startswith(b"PK\x03\x04"):
        cells = _read_workbook(data, names, options.sheet)
        widths, separator = [cells.shape[1]] * len(cells), ""
    else:
        encodings = [options.encoding] if options.encoding else ENCODINGS
        # The smallest sample: judged by how wordlike it looks, UTF-8 with −1 or € in it would lose.
        decoded = charset_normalizer.from_bytes(
            data, cp_isolation=encodings, steps=1, chunk_size=1, threshold=math.inf
        ).best()
        if decoded is None or data.startswith(b"\xd0\xcf\x11\xe0"):  # the mark of old .xls files
            raise ValueError(
                f"the file is not xlsx, nor text in {options.encoding or 'Unicode or cp1252'}. "
                "Save it as xlsx or CSV (UTF-8), or name its --encoding"
            )
        if decoded.encoding == "cp1252" and not options.encoding:
            notes.append("The file was read as cp1252. If letters look wrong, give its --encoding.")
        text = visible(str(decoded)).replace("\r\n", "\n").replace("\r", "\n")
        separator = options.separator or _likeliest_separator(text, names)
        cells, widths = _read_text(text, separator)
    cells.index, cells.columns = pd.RangeIndex(len(cells)) + 1, pd.RangeIndex(cells.shape[1]) + 1
    return Grid(cells, pd.Series(widths, index=cells.index, dtype=int), separator, notes)


def names_in(row: Sequence[str], names: Sequence[str]) -> int:
    """How many of the names the row holds. A number among them could as well be data."""
    return sum(
        not is_number(name)
        for name in {key(cell.strip("'")) for cell in row} & {*map(key, names)} - {""}
    )


def usual(counts: Sequence[int]) -> int:
    """The commonest count; of several, the largest."""
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(0, 0))[0]


def _within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"the file is too large: the limit is {limit:,} {what}")


def _check_shape(rows: int, columns: int) -> None:
    _within(rows, MAX_ROWS, "rows")
    _within(columns, MAX_COLUMNS, "columns")
    _within(rows * columns, MAX_CELLS, "cells")


def _likeliest_separator(text: str, names: Sequence[str]) -> str:
    """The one that reveals the names, and gives most rows the same number of cells."""
    lines = [line for line in text[:2_000_000].split("\n", TOP_ROWS)[:TOP_ROWS] if line.strip()]

    def merit(separator: str) -> tuple[int, bool, int]:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return 0, False, 0
        widths = [len(row) for row in rows]
        if headers := [(n, len(row)) for row in rows if (n := names_in(row[:MAX_COLUMNS], names))]:
            return max((found, width > 1, widths.count(width)) for found, width in headers)
        return 0, False, widths.count(usual(widths)) if usual(widths) > 1 else 0

    separators = "\t;|,"  # a tie goes to the first: 1,5;2,5 holds two numbers
    if sum(any(s in line for s in separators) for line in lines) * 2 < len(lines):
        separators += " "
    return max(separators, key=merit)


def _read_text(text: str, separator: str) -> tuple[pd.DataFrame, list[int]]:
    _within(text.count("\n"), MAX_ROWS, "rows")
    _within(text.count(separator) if separator != " " else 0, MAX_CELLS, "cells")
    data = text.encode()
    # pandas pads short rows and forgives stray quotes without a word, so count the cells first.
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    widths: list[int] = []
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            widths.append(len(row))
    except csv.Error as error:
        raise ValueError(
            f'row {len(widths) + 1} has a stray " or an overlong cell ({error}). A cell that '
            f'starts with " must end with ", and any " inside it is written twice'
        ) from None
    if not any(widths):
        return pd.DataFrame(), []
    _check_shape(len(widths), max(widths))
    cells = pd.read_csv(
        io.BytesIO(separator.join(map(str, range(max(widths)))).encode() + b"\n" + data),
        sep=separator,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return pd.DataFrame(np.frompyfunc(str.strip, 1, 1)(cells.to_numpy()), dtype=object), widths


def _read_workbook(data: bytes, names: Sequence[str], sheet: str | None) -> pd.DataFrame:
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        _within(unpacked, MAX_UNPACKED_BYTES, "bytes for an xlsx file once unpacked")
        # openpyxl warns of styles and extensions that it skips, none of which holds a value.
        with (
            warnings.catch_warnings(action="ignore"),
            pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as file,
        ):
            book: Any = file.book
            rows = list(_rows(_choose_sheet(book.worksheets, names, sheet)))
    except ValueError:
        raise
    except Exception as error:  # a damaged archive fails in many ways, each of its own type
        raise ValueError(f"the file is damaged, or is no xlsx workbook ({error!r})") from None
    width = max(map(len, rows), default=0)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], dtype=object)


def _choose_sheet(sheets: Sequence[Any], names: Sequence[str], chosen: str | None) -> Any:
    titles = [sheet.title for sheet in sheets]
    if chosen is not None:
        for sheet in sheets:
            if key(sheet.title) == key(chosen):
                return sheet
        raise ValueError(
            f"there is no sheet {quoted(chosen)}.{suggestion(chosen, titles)} "
            f"The sheets are {listed(titles)}"
        )
    merits = {
        sheet: max(
            (names_in(row, names) for row in islice(_rows(sheet), TOP_ROWS) if row), default=-1
        )
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    best = [sheet for sheet, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 and merits[best[0]] >= 0:
        found = "each" if merits[best[0]] else "none"
        raise ValueError(
            f"of the sheets {listed([sheet.title for sheet in best])}, {found} has a column "
            f"called {listed(names)}. Choose one with --sheet"
        )
    return best[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    """Row by row, so that one far-off cell is refused before the grid up to it is built."""
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    widest = 0
    for count, cells in enumerate(sheet.iter_rows(), start=1):
        width = len(cells)
        while width and cells[width - 1].value is None:
            width -= 1
        widest = max(widest, width)
        _check_shape(count, widest)
        yield [_as_text(cell) for cell in cells[:width]]


def _as_text(cell: Any) -> str:
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else visible(str(value)).strip()
    unit = "%" if _PER_CENT.match(cell.number_format) else ""
    text = f"{100 * value:.15g}" if unit else str(value)
    # A fourth decimal keeps 1.234 from passing for a thousand.
    return text + "0" * bool(TWO_READINGS.fullmatch(text)) + unit
