"""The mark on a helper function that has to read the numbers that it is given."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from tinygrad_lr.engine.values import Array, Symbolic

P = ParamSpec("P")


def pure_numpy(function: Callable[P, Array]) -> Callable[P, Array]:
    """Mark a function that needs only NumPy. A Symbolic argument takes it as one single step."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Array:
        for argument in args:
            if isinstance(argument, Symbolic):
                return argument.apply(function, *args, **kwargs)
        return function(*args, **kwargs)

    return call
