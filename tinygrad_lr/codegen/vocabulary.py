"""The NumPy that `jit` can trace: every ufunc, and calls whose result has a predictable shape."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_OPERATORS: list[tuple[str, Callable[[Any, Any], Any], str]] = [
    ("+", operator.add, "add"),
    ("-", operator.sub, "subtract"),
    ("*", operator.mul, "multiply"),
    ("/", operator.truediv, "divide"),
    ("//", operator.floordiv, "floor_divide"),
    ("%", operator.mod, "remainder"),
    ("**", operator.pow, "power"),
    ("@", operator.matmul, "matmul"),
    ("<", operator.lt, "less"),
    ("<=", operator.le, "less_equal"),
    (">", operator.gt, "greater"),
    (">=", operator.ge, "greater_equal"),
    ("==", operator.eq, "equal"),
    ("!=", operator.ne, "not_equal"),
    ("&", operator.and_, "bitwise_and"),
    ("|", operator.or_, "bitwise_or"),
    ("^", operator.xor, "bitwise_xor"),
]
OPERATORS = {symbol: function for symbol, function, _ in _OPERATORS}
OPERATOR_OF = {f"np.{ufunc}": symbol for symbol, _, ufunc in _OPERATORS}

_REDUCTIONS = "sum mean prod max min std var any all argmax argmin cumsum cumprod argsort trace"
_RESHAPES = "reshape transpose swapaxes squeeze ravel astype repeat round diagonal"

# For each name, how many of its first arguments may be traced arrays.
METHODS = {
    **dict.fromkeys(f"{_REDUCTIONS} {_RESHAPES} flatten".split(), 1),
    "dot": 2,
    "take": 2,
    "clip": 3,
}
_FUNCTIONS = {
    1: f"{_REDUCTIONS} {_RESHAPES} amax amin median sort diff flip roll tile pad diag tril triu "
    "moveaxis expand_dims broadcast_to atleast_1d atleast_2d concatenate stack hstack vstack "
    "column_stack nan_to_num sinc linalg.norm linalg.inv linalg.det linalg.cholesky",
    2: "dot inner outer cross kron tensordot convolve polyval take take_along_axis full_like "
    "isclose linalg.solve",
    3: "where clip interp",
    32: "einsum",
}
FUNCTIONS = {f"np.{name}": arrays for arrays, names in _FUNCTIONS.items() for name in names.split()}

# These look only at shape and dtype, which are the same on every call.
SHAPE_ONLY = {np.shape, np.ndim, np.size, np.result_type, np.zeros_like, np.ones_like}
