"""The names that `jit` knows: what it can trace, and what a compiled function may call."""

import builtins
import math
import operator
from functools import partial
from typing import Any

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor

NUMBERS = {int, float, *(np.dtype(code).type for code in "?efd" + np.typecodes["AllInteger"])}
FLAGS = {bool, str, type(None)}  # as arguments these are part of the code, so `if` may test them

OPERATORS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow, "@": operator.matmul,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne, "&": operator.and_, "|": operator.or_, "^": operator.xor,
}  # fmt: skip
OPERATOR_OF: dict[Any, str] = {
    np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.floor_divide: "//",
    np.remainder: "%", np.power: "**", np.matmul: "@", np.less: "<", np.less_equal: "<=",
    np.greater: ">", np.greater_equal: ">=", np.equal: "==", np.not_equal: "!=",
    np.bitwise_and: "&", np.bitwise_or: "|", np.bitwise_xor: "^",
}  # fmt: skip

_REDUCTIONS = "sum mean prod max min std var any all argmax argmin cumsum cumprod argsort trace"
_RESHAPES = "reshape transpose swapaxes squeeze ravel astype repeat round diagonal"

# Calls whose result has a predictable shape, and how many of their first arguments may be traced.
METHODS = dict.fromkeys(f"{_REDUCTIONS} {_RESHAPES} flatten".split(), 1)
METHODS |= {"dot": 2, "take": 2, "clip": 3}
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

_PURE_NUMPY = (
    "array asarray copy zeros ones full eye identity arange linspace ndarray dtype finfo isscalar"
)
_PURE_PYTHON = (
    "abs all any bool dict enumerate filter float int isinstance len list map max min pow range "
    "reversed round slice sorted str sum tuple zip"
)
_PURE = [
    *operator.attrgetter(*_PURE_NUMPY.split(), *(name[3:] for name in FUNCTIONS))(np),
    *operator.attrgetter(*_PURE_PYTHON.split())(builtins),
    *(x for x in vars(np).values() if isinstance(x, np.ufunc)),
    *(x for x in vars(builtins).values() if type(x) is type and issubclass(x, Exception)),
    *filter(callable, vars(math).values()),
    *(*SHAPE_ONLY, *NUMBERS, *OPERATORS.values(), *ops.BUILT_IN.values(), Op, Tensor, partial),
]
# What these give depends on their arguments alone. By id, since not every object has a hash.
PURE = {id(x): x for x in _PURE}


def is_numeric(x: Any) -> bool:
    """Whether it is a real number, or a plain array of them."""
    return (x.dtype.type if type(x) is np.ndarray else type(x)) in NUMBERS
