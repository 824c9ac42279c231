"""The mark on an op's helper function that lets `jit` print it as it stands."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from tinygrad_lr.engine.values import Array

P = ParamSpec("P")


def pure_numpy(function: Callable[P, Array]) -> Callable[P, Array]:
    """Mark a function that needs only NumPy. `jit` copies it whole, so it may branch on values."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Array:
        for argument in args:
            if hasattr(argument, "record_call"):
                return argument.record_call(function, args, kwargs)
        return function(*args, **kwargs)

    return call
