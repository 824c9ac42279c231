"""How a table's columns become a model's features. A model file keeps this as `table_`."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from tinygrad_lr.data.columns import number_faults
from tinygrad_lr.data.numerals import DecimalMark, read_numbers
from tinygrad_lr.data.spellings import NO_TEXT, YES_OR_NO, key, keys
from tinygrad_lr.engine.values import Array
from tinygrad_lr.text import listed, quoted

# How a column that was boolean in a DataFrame, and so a number to the model, arrives in a file.
_BOOLEANS = {"True": "1", "TRUE": "1", "true": "1", "False": "0", "FALSE": "0", "false": "0"}


@dataclass(frozen=True)
class Encoding:
    """A number is one feature. Each category but the first is a feature that is 1 or 0.

    The first is the baseline: a feature for it too would only repeat the intercept.
    """

    name: str
    categories: list[str]  # empty for numbers
    unit: str = ""

    @property
    def features(self) -> list[str]:
        if not self.categories:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories[1:]]

    def read(self, cells: pd.Series[str], decimal: DecimalMark) -> tuple[pd.Series, pd.Series[str]]:
        """The values in a new table's column, and by row the reason for each that is unusable."""
        name = quoted(self.name)
        values: pd.Series
        if self.categories:
            groups = keys(cells)
            values = groups.map(self._by_spelling())
            known = listed(self.categories)
            faults = cells[values.isna() & ~groups.isin(NO_TEXT)].map(
                lambda text: f"column {name}: {quoted(text)} is none of {known}"
            )
        else:
            numbers = read_numbers(cells.replace(_BOOLEANS), decimal)
            values, faults = numbers["value"], number_faults(cells, numbers, self.unit)
        reasons = pd.Series(f"column {name} has no value", cells.index[values.isna()], dtype=object)
        return values, faults.astype(object).combine_first(reasons)

    def _by_spelling(self) -> dict[str, str]:
        known = {key(category): category for category in self.categories}
        if not known.keys() <= YES_OR_NO.keys():
            return known
        by_meaning = {YES_OR_NO[word]: category for word, category in known.items()}
        return {word: by_meaning[m] for word, m in YES_OR_NO.items() if m in by_meaning}

    def expand(self, values: pd.Series) -> Array:
        """One row of features for each value."""
        if not self.categories:
            return values.to_numpy(float)[:, None]
        codes = pd.Index(self.categories).get_indexer(pd.Index(values))
        return codes[:, None] == np.arange(1, len(self.categories))


@dataclass(frozen=True)
class Layout:
    """All that `predict` needs to know of the table that a model was fitted on."""

    encodings: list[Encoding]
    target: str
    positions: list[str]  # if columns go by position, the names of all of them; otherwise empty
    decimal: str = ""  # "," if the file had decimal commas

    @property
    def columns(self) -> list[str]:
        return [encoding.name for encoding in self.encodings]

    @property
    def features(self) -> list[str]:
        return [feature for encoding in self.encodings for feature in encoding.features]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(stored: Any, features: list[str]) -> Layout:
        """Refuse a stored layout that is malformed, or would not give the model's `features`."""
        try:
            layout = Layout(**stored | {"encodings": [Encoding(**e) for e in stored["encodings"]]})
            lists = [layout.positions, *(encoding.categories for encoding in layout.encodings)]
            texts = [layout.target, *(text for e in layout.encodings for text in (e.name, e.unit))]
            sound = (
                all(
                    isinstance(items, list) and len({*map(key, items)}) == len(items)
                    for items in lists
                )
                and all(isinstance(text, str) for text in texts)
                and layout.decimal in ("", ",")
                and layout.features == features
                and set(layout.columns) <= set(layout.positions or layout.columns)
            )
        except (TypeError, KeyError):
            sound = False
        if not sound:
            raise ValueError("the model file is damaged: its table does not describe its features")
        return layout
