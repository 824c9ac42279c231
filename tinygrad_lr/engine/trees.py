"""Arguments that hold several arrays, in lists, tuples and dicts."""

from collections.abc import Callable
from numbers import Real
from typing import Any


def spelled_shape(tree: Any, kinds: tuple[type, ...] = (list,)) -> tuple[int, ...]:
    """The shape of the array that plain numbers such as [[1, 2], [3, 4]] spell out, or else ()."""
    if type(tree) not in kinds or not tree:
        return ()
    if all(isinstance(x, Real) for x in tree):
        return (len(tree),)
    shape, *others = {spelled_shape(row, kinds) for row in tree}
    return (len(tree), *shape) if shape and not others else ()


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers, with `function` applied to each array or number in them."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    if isinstance(tree, list | tuple) and not spelled_shape(tree):
        rebuild = getattr(tree, "_make", type(tree))  # named tuples have _make
        return rebuild([map_leaves(function, branch) for branch in tree])
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found
