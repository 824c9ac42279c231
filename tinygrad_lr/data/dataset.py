"""From a table to features and labels, with an account of every row and column left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tinygrad_lr.data import columns
from tinygrad_lr.data.columns import Column, read_column
from tinygrad_lr.data.encoding import Encoding, Layout
from tinygrad_lr.data.grid import MAX_CELLS, FileOptions
from tinygrad_lr.data.labels import read_labels
from tinygrad_lr.data.spellings import key, rows_named
from tinygrad_lr.data.table import Table, read_table
from tinygrad_lr.engine.values import Array
from tinygrad_lr.text import listed, quoted

MAX_FEATURES = 1_000
_COUNTER = "it counts the rows; if it is a feature, name it in --features"


class Examples(NamedTuple):
    X: pd.DataFrame  # its index holds the rows' numbers in the file
    y: Array


@dataclass(frozen=True)
class Dataset:
    examples: Examples
    classes: list[str]  # of two, the second is positive
    layout: Layout
    rows_left_out: dict[str, list[int]]  # by reason
    columns_left_out: dict[str, str]  # the reason, by name
    notes: list[str]

    def split(self, share: float, seed: int) -> tuple[Examples, Examples]:
        """Training and test rows. The test gets `share` of each class, but never all of one."""
        X, y = self.examples
        if not 0 <= share < 1:
            raise ValueError(f"--test-size is a share of the rows, such as 0.2, not {share:g}")
        shuffled = np.random.default_rng(seed).permutation(len(y))
        test = np.zeros(len(y), dtype=bool)
        for label in self.classes:
            rows = shuffled[y[shuffled] == label]
            test[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
        if share and not test.any():
            raise ValueError(f"--test-size {share:g} of these {len(test)} rows leaves none to test")
        return Examples(X[~test], y[~test]), Examples(X[test], y[test])


def read_dataset(
    path: Path,
    target: str,
    features: Sequence[str] = (),
    *,
    categorical: Sequence[str] = (),
    positive: str | None = None,
    options: FileOptions | None = None,
) -> Dataset:
    """The table in a CSV, TSV or xlsx file as `examples.X`, `examples.y`, `classes` and `notes`."""
    table = read_table(path, [target, *features], options or FileOptions())
    return build_dataset(table, target, features, categorical, positive)


def build_dataset(
    table: Table,
    target: str,
    features: Sequence[str] = (),
    categorical: Sequence[str] = (),
    positive: str | None = None,
) -> Dataset:
    """Without `features`, every column that can reasonably be one is."""
    target_number = table.choose(target)
    asked = list(dict.fromkeys(map(table.choose, features)))
    forced = set(map(table.choose, categorical))
    target = table.names[target_number]
    if target_number in asked:
        raise ValueError(f"{quoted(target)} is the target, so it cannot be among --features too")
    if table.overlong_rows:
        raise ValueError(
            f"there are more cells than columns in {rows_named(table.overlong_rows)}. Remove the "
            'extra cells, or put quotes round a cell that holds the separator, as in "1,5"'
        )

    target_cells = table.column(target_number).drop(table.summary_rows)
    labels = read_labels(target_cells, positive, keep_every_text=target_number in forced)
    labelled = rows = labels.by_row.index
    rows_left_out = {
        "totals or other summaries": table.summary_rows,
        _no_value(target_cells.drop(labelled)): target_cells.index.difference(labelled).tolist(),
    }
    candidates = {
        number: read_column(table.column(number)[labelled], table.decimal, number in forced)
        for number in asked or table.names
        if number != target_number
    }
    used, columns_left_out = _choose_features(table, candidates, asked, forced)
    for column in used:
        missing = column.values[rows].isna()
        rows_left_out[_no_value(column.cells[rows[missing]])] = rows[missing].tolist()
        rows = rows[~missing]

    y = labels.by_row[rows]
    classes = [label for label in labels.classes if (y == label).any()]
    if len(classes) < 2:
        gappiest = max(used, key=lambda column: column.values.isna().sum())
        raise ValueError(
            f"fewer than two classes remain once rows with missing values are left out. Column "
            f"{quoted(gappiest.name)} lacks the most; choose others with --features"
        )
    encodings = [_encoding(column, rows) for column in used]
    positions = [] if table.header else list(table.names.values())
    layout = Layout(encodings, target, positions, "," if table.decimal.is_comma else "")
    _check_size(layout.features, len(rows))
    blocks = [e.expand(column.values[rows]) for e, column in zip(encodings, used, strict=True)]
    may_be_id = not asked and len(used) > 1
    X = pd.DataFrame(np.hstack(blocks, dtype=float), rows, layout.features, copy=False)
    return Dataset(
        Examples(X, y.to_numpy(object)),
        classes,
        layout,
        {reason: numbers for reason, numbers in rows_left_out.items() if numbers},
        columns_left_out,
        table.notes + labels.notes + [note for c in used for note in _notes(c, may_be_id)],
    )


def _choose_features(
    table: Table, candidates: dict[int, Column], asked: Sequence[int], forced: set[int]
) -> tuple[list[Column], dict[str, str]]:
    reasons = {}
    for number, column in candidates.items():
        reason = columns.why_unusable(column)
        if number not in forced:
            if columns.holds_dates(column):
                reason = "it holds dates or times; turn them into numbers, such as days or hours"
            elif not asked and not reason:
                nameless = table.header and not table.header[number]
                reason = "it has no name" if nameless else columns.why_unwise(column)
        if reason and asked:
            raise ValueError(f"column {quoted(column.name)} cannot be a feature: {reason}")
        reasons[number] = reason
    usable = [number for number, reason in reasons.items() if not reason]
    if not asked and len(usable) > 1 and len(table.cells) >= columns.LONG_COUNT:
        reasons |= {n: _COUNTER for n in usable if columns.counts_rows(candidates[n])}

    used = [candidates[number] for number, reason in reasons.items() if not reason]
    left_out = {table.names[number]: reason for number, reason in reasons.items() if reason}
    if not used:
        why = "".join(f"; not {quoted(name)}, as {reason}" for name, reason in left_out.items())
        raise ValueError(f"no column can serve as a feature{why}. Name some with --features")
    for column in used:
        table.find(column.name)  # `predict` will go by this name, so no other column may share it
        if column.fault:
            raise ValueError(
                f"{column.fault}. Correct the cell or empty it. If the column holds categories, "
                f"give --categorical {quoted(column.name)}; to leave it out, use --features"
            )
    return used, left_out


def _no_value(missing: pd.Series[str]) -> str:
    spellings = sorted(set(missing) - {""})
    written = f" (written {listed(spellings)})" if spellings else ""
    return f"no value in {quoted(str(missing.name))}{written}"


def _encoding(column: Column, rows: pd.Index) -> Encoding:
    categories = [] if column.is_numeric else sorted(column.values[rows].unique(), key=key)
    return Encoding(column.name, categories, column.unit)


def _check_size(features: Sequence[str], rows: int) -> None:
    if len(features) > MAX_FEATURES or len(features) * rows > MAX_CELLS:
        raise ValueError(
            f"the columns make {len(features):,} features over {rows:,} rows, and the limits are "
            f"{MAX_FEATURES:,} features and {MAX_CELLS:,} cells. Choose fewer with --features"
        )


def _notes(column: Column, may_be_id: bool) -> list[str]:
    """Readings of a column that the user may not have meant."""
    name, notes = quoted(column.name), []
    if column.unit == "%":
        notes.append(f"Column {name} is in per cent: 12% counts as 0.12.")
    if may_be_id and columns.counts_rows(column):
        notes.append(f"Column {name} goes in steps of 1. If it only numbers rows, use --features.")
    if not column.is_numeric:
        present = column.values.notna()
        respelt = sorted(set(column.cells[present & (column.cells != column.values)]))
        if respelt:
            notes.append(f"In column {name}, {listed(respelt)} took the usual spelling.")
        if words := sorted(set(column.cells[~present]) - {""}):
            notes.append(f"If {listed(words)} is a category, give --categorical {name}.")
    return notes
