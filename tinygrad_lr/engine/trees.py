"""Arguments that hold several arrays, in lists, tuples and dicts."""

from collections.abc import Callable
from numbers import Real
from typing import Any


def is_vector(tree: Any) -> bool:
    """A list of plain numbers, such as [1, 2], is one vector, as it is to NumPy."""
    return isinstance(tree, list) and bool(tree) and all(isinstance(x, Real) for x in tree)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers, with `function` applied to each array or number in them."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    if isinstance(tree, list | tuple) and not is_vector(tree):
        rebuild = getattr(tree, "_make", type(tree))  # named tuples have _make
        return rebuild([map_leaves(function, branch) for branch in tree])
    return function(tree)
