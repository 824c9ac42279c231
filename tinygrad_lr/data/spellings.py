"""Names and categories as people type them: which spellings are the same, and which mean "none"."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from tinygrad_lr.text import listed, quoted

# Characters that steer a terminal or reorder text, and those that take up no space.
_INVISIBLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")

NO_TEXT = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
NO_NUMBER = NO_TEXT | {"none", "missing", "n.a", "-", "--", "–", "—"}  # among text, categories
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0"), "no"),
}


def visible(text: str) -> str:
    """The text without control characters, each accented letter as one character."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def key(text: str) -> str:
    """What is left to compare once case, spacing and a closing full stop are set aside."""
    return one_line(unicodedata.normalize("NFKC", text)).casefold().rstrip(".")


def keys(cells: pd.Series[str]) -> pd.Series[str]:
    return cells.map({text: key(text) for text in cells.unique()}).astype(object)


def usual_spellings(cells: pd.Series[str], groups: pd.Series[str]) -> pd.Series[str]:
    """Each cell in the commonest spelling of its group."""
    counts = pd.DataFrame({"group": groups, "text": cells}).value_counts()
    commonest_last = counts.sort_index().sort_values(kind="stable").index
    return groups.map({group: one_line(text) for group, text in commonest_last}).astype(object)


def rows_named(rows: Sequence[int]) -> str:
    return f"row{'s' * (len(rows) != 1)} {listed(rows)}"


def suggestion(typed: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing if none is near."""
    by_key = {key(choice): choice for choice in choices}
    near = difflib.get_close_matches(key(typed), by_key, n=1)
    near = near or [choice for choice in by_key if key(typed) in choice]
    return f" Did you mean {quoted(by_key[near[0]])}?" if near else ""
