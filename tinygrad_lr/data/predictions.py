"""A model's answer for every row of a table, as CSV."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from tinygrad_lr.data.encoding import Encoding, Layout
from tinygrad_lr.data.spellings import key, one_line
from tinygrad_lr.data.table import Table, is_summary_word, numbered
from tinygrad_lr.text import listed

# Where ; or a tab is the separator, a spreadsheet starts a new cell after one, quotes or not.
_FORMULA_START = re.compile(r"(^|[;\t\n])(?=[ \"]*[=+\-@＝＋－＠])")
_SIGNED_NUMBER = re.compile(r"[+-][\d., ]*(?:[eE][+-]?\d+)?%?")


def layout_of(model: Any) -> Layout:
    """A model fitted in Python knows only its features' names, or only how many there are."""
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    if getattr(model, "table_", None) is not None:
        return Layout.from_json(model.table_, names)
    positions = [] if names else [numbered(n + 1) for n in range(model.n_features_in_)]
    return Layout([Encoding(name, []) for name in names or positions], "", positions)


def predict_table(model: Any, layout: Layout, table: Table) -> pd.DataFrame:
    """For each row, the `prediction` and probabilities, or else the `reason` why there are none."""
    reasons = pd.Series("", table.cells.index, dtype=object)
    # The mark of the file that was fitted counts as one more clue to what 1.500 means.
    decimal = table.decimal._replace(in_table=table.decimal.in_table | {*layout.decimal})
    blocks, summaries = [], table.summary_rows
    for encoding, number in zip(layout.encodings, _column_numbers(layout, table), strict=True):
        values, faults = encoding.read(table.column(number), decimal)
        if encoding.categories:  # "Average" may be a rating
            known = table.column(number)[values.notna()]
            summaries = [row for row in summaries if not is_summary_word(known.get(row, ""))]
        reasons[faults.index] += "; " + faults
        blocks.append(encoding.expand(values))
    reasons = reasons.str.removeprefix("; ")
    reasons[summaries] = "the row is a total or another summary"
    reasons[table.overlong_rows] = "the row has more cells than the table has columns"

    sound = (reasons == "").to_numpy()
    X = pd.DataFrame(np.hstack(blocks, dtype=float), reasons.index, layout.features)[sound]
    return _answers(model, X).reindex(reasons.index).assign(reason=reasons)


def position_notes(layout: Layout, table: Table) -> list[str]:
    """A header suggests that names count, so say when they did not."""
    if not layout.positions or not table.header:
        return []
    used = listed([table.names[number] for number in _column_numbers(layout, table)], most=30)
    return [f"The model has no column names. It took {used} as its features, in this order."]


def _column_numbers(layout: Layout, table: Table) -> list[int]:
    names = layout.columns
    if not layout.positions:
        return [table.find(name) for name in names]
    arrangements = (
        layout.positions,
        [name for name in layout.positions if name != layout.target],
        [name for name in layout.positions if name in names],
    )
    for arrangement in arrangements:
        if len(arrangement) == len(table.names):
            return [list(table.names)[arrangement.index(name)] for name in names]
    counts = " or ".join(map(str, sorted({len(arrangement) for arrangement in arrangements})))
    raise ValueError(
        f"the model was fitted without column names, so it takes {counts} columns by position, "
        f"but the file has {len(table.names)}"
    )


def _answers(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Of two classes only the positive one gets a column. A perceptron has scores instead."""
    has_probabilities = hasattr(model, "predict_proba")
    labels = model.classes_[1:] if len(model.classes_) == 2 else model.classes_
    names = [f"{'probability' if has_probabilities else 'score'}_{label}" for label in labels]
    if X.empty:
        return pd.DataFrame(columns=["prediction", *names])
    features = X if hasattr(model, "feature_names_in_") else X.to_numpy()
    numbers = (model.predict_proba if has_probabilities else model.decision_function)(features)
    answers = pd.DataFrame(numbers.reshape(len(X), -1)[:, -len(names) :], X.index, names)
    answers.insert(0, "prediction", [one_line(str(label)) for label in model.predict(features)])
    return answers


def as_csv(table: Table, answers: pd.DataFrame) -> str:
    """The table's own columns, then the answers. No cell can run as a spreadsheet formula."""
    taken = set(map(key, answers.columns))
    names = [f"input {name}" if key(name) in taken else name for name in table.names.values()]
    texts = answers.select_dtypes(exclude=float).columns
    output = pd.concat([table.cells.map(_inert), answers], axis=1)
    output[texts] = answers[texts].fillna("").map(_inert)
    header = [_inert(one_line(name)) for name in (*names, *answers.columns)]
    return output.to_csv(index=False, header=header, lineterminator="\n")


def _inert(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text. −1 must stay a number."""
    return text if _SIGNED_NUMBER.fullmatch(text) else _FORMULA_START.sub(r"\1'", text)
