"""The caller's features and labels as arrays, or an error that says what is wrong with them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_lr.engine.values import Array

MOST_CLASSES = 1000


def column_names(X: Any) -> list[str] | None:
    """The names of a DataFrame's columns, if they are all text."""
    names = list(getattr(X, "columns", ()))
    if not names or not all(isinstance(name, str) for name in names):
        return None
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"X has more than one column named {listed(repeated)}")
    return names


def listed(items: Sequence[Any], most: int = 8) -> str:
    """Items for a sentence: 'a', 'b' and 'c'."""
    words = [repr(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def select_columns(X: Any, wanted: list[str]) -> Any:
    """A DataFrame's columns by name, in the order of `wanted`. An array is taken as it is."""
    present = set(getattr(X, "columns", ()))
    if not any(isinstance(name, str) for name in present):
        return X
    if missing := [name for name in wanted if name not in present]:
        raise ValueError(f"X lacks {listed(missing)}, which the model was fitted on")
    return X[wanted]


def as_features(X: Any) -> Array:
    """X as finite float64 numbers, with one row per example."""
    if hasattr(X, "toarray"):
        raise ValueError("X is sparse, and the models need a dense array: pass X.toarray()")
    try:
        cells = np.asarray(np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X)
    except ValueError as error:
        raise ValueError("every row of X must have the same number of features") from error
    if cells.ndim and not len(cells):
        raise ValueError("X has no rows")
    if cells.ndim != 2:
        raise ValueError(
            f"X must have shape (rows, features), not {cells.shape}. Reshape your data: "
            "np.reshape(X, (-1, 1)) for a single feature, or [X] for a single row"
        )
    if not cells.shape[1]:
        raise ValueError("X has no feature columns")
    if cells.dtype.kind in "cmM":
        raise ValueError(f"X must hold real numbers, not {cells.dtype}")

    names: Sequence[Any] = column_names(X) or range(cells.shape[1])
    try:
        features = np.ascontiguousarray(cells, dtype=np.float64)
    except (TypeError, ValueError):
        row, column = next(at for at in np.ndindex(cells.shape) if not _is_number(cells[at]))
        raise ValueError(
            f"X must hold numbers, but row {row} of column {names[column]!r} is "
            f"{cells.item(row, column)!r}. Fill in missing values, and encode text columns, "
            "for example with pandas.get_dummies(X, drop_first=True)"
        ) from None
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        kind = "NaN (missing)" if np.isnan(features[row, column]) else "infinite"
        raise ValueError(
            f"X must be finite, but row {row} of column {names[column]!r} is {kind}. "
            "Drop such rows, or fill them in"
        )
    return features


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def as_labels(y: Any, rows: int) -> Array:
    """y as one label per row, none of them missing."""
    # As objects, because NumPy would turn the NaN in ["yes", nan] into the text "nan".
    labels = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        given = "is None" if y is None else f"has shape {labels.shape}"
        raise ValueError(f"y should be a 1d array with one label per row, but it {given}")
    if len(labels) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(labels)} labels")

    if labels.dtype == object:
        values = labels.tolist()
        for row, label in enumerate(values):
            if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT"):
                raise ValueError(f"the label of row {row} is missing ({label}). Drop such rows")
        is_text = {isinstance(label, str) for label in values}
        if len(is_text) > 1:
            raise ValueError("y mixes text with other labels. Make them all text, or all numbers")
        if is_text != {True}:
            labels = np.array(values)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = int(np.argmin(np.isfinite(labels)))
        raise ValueError(f"the label of row {row} is NaN (missing) or infinite. Drop such rows")
    return labels


def find_classes(labels: Array, order: Any = None) -> Array:
    """The distinct labels, sorted or in the given order. With two, the second is positive."""
    found = sorted(set(labels.tolist()))
    if order is not None and Counter(order) != Counter(found):
        raise ValueError(f"classes must list each label of y once: {listed(found)}")
    classes = np.array(found if order is None else list(order), dtype=labels.dtype)
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {classes.item(0)!r}. A classifier needs at least two"
        )
    if len(classes) > 2 and classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError("y holds continuous values, but a classifier needs labels of classes")
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}")
    return classes


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's position in `classes`."""
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    try:
        return np.array([numbers[label] for label in labels.tolist()])
    except KeyError as unknown:
        raise ValueError(
            f"y holds the label {unknown}, but the model's classes are {listed(list(numbers))}"
        ) from None
