"""Arguments that hold several arrays, in lists, tuples and dicts."""

from collections.abc import Callable
from numbers import Real
from typing import Any


def spells_array(tree: Any) -> bool:
    """A list of plain numbers, such as [1, 2] or [[1, 2], [3, 4]], is one array, as in NumPy."""
    if not isinstance(tree, list) or not tree:
        return False
    if all(isinstance(x, Real) for x in tree):
        return True
    return all(spells_array(row) and len(row) == len(tree[0]) for row in tree)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers, with `function` applied to each array or number in them."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    if isinstance(tree, list | tuple) and not spells_array(tree):
        rebuild = getattr(tree, "_make", type(tree))  # named tuples have _make
        return rebuild([map_leaves(function, branch) for branch in tree])
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found
