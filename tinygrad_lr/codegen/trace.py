"""Tracing: tracers for arrays, which note each NumPy call that is made on them.

A tracer passes through the engine as a Tensor's value. The ops' own forward functions and
rules then run on it, so `jit` needs no derivatives of its own.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np

from tinygrad_lr.codegen import vocabulary
from tinygrad_lr.codegen.nodes import JitError, Node, evaluate, map_nested
from tinygrad_lr.codegen.simplify import simplify
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Symbolic


class Trace:
    """The calls made so far, in order. The same call on the same operands is noted once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.on_record: Callable[[], None] = lambda: None
        self.is_open = True
        self._known: dict[Any, Node] = {}

    def input(self, value: Any) -> "Tracer":
        return Tracer(self, self._append(Node("input", value)))

    def record(self, call: str, function: Any, /, *args: Any, **options: Any) -> "Tracer":
        args, options = map_nested(self.operand, (args, options))
        self.on_record()
        return Tracer(self, self._add(simplify(evaluate(call, function, *args, **options))))

    def operand(self, item: Any) -> Any:
        """The node for a tracer or an array. Python's own literals stay as they are."""
        if type(item) is Tracer:
            if item.trace is not self or not self.is_open:
                raise JitError(
                    "a value escaped from a function while jit traced it. Return values from the "
                    "function; do not store them outside it"
                )
            return item.node
        if isinstance(item, np.ndarray | np.generic):
            return self._constant(item)
        return item

    def _constant(self, array: Array) -> Node:
        if array.ndim == 2 and array.flags.f_contiguous and not array.flags.c_contiguous:
            return self._add(evaluate(".T", np.transpose, self._constant(array.T)))  # X.T of X
        key = (array.shape, array.dtype, array.tobytes())
        if key not in self._known:
            self._known[key] = self._append(Node("constant", np.copy(array)[()]))
        return self._known[key]

    def _add(self, node: Node) -> Node:
        if node.serial >= 0:  # it simplified to an earlier node
            return node
        parts = map_nested(
            lambda operand: ["node", operand.serial], (node.args, node.options), Node
        )
        key = (node.call, repr(parts))
        if key not in self._known:
            self._known[key] = self._append(node)
        return self._known[key]

    def _append(self, node: Node) -> Node:
        node.serial = len(self.nodes)
        self.nodes.append(node)
        return node


def _refuse(problem: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **options: Any) -> NoReturn:
        raise JitError(problem)

    return refuse


_no_reading = _refuse(
    "jit cannot read a value while it traces: .item(), .data, .numpy(), float(), math functions "
    "and np.array() would freeze it into the code. Return the value and read it outside; inside, "
    "use .detach() for a constant, np.stack for a list, and pass an indexed array as an argument"
)
_no_editing = _refuse(
    "jit cannot edit an array in place. Write `a = a + b` for `a += b`, and "
    "`a = tg.where(mask, b, a)` for `a[mask] = b`"
)
_no_sizes = _refuse(
    "jit cannot take a size, axis, slice or loop count from an argument's value. Make it a "
    "constant of the function, for example with functools.partial"
)


class Tracer(Symbolic):
    """Behaves like the array or number that it stands for, but never reveals the value."""

    def __init__(self, trace: Trace, node: Node) -> None:
        self.trace, self.node = trace, node

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # so that isinstance answers as it does without jit
        return type(self.node.value)

    def __repr__(self) -> str:
        return f"<traced value of shape {np.shape(self.node.value)}>"

    def apply(self, function: Any, /, *args: Any, **options: Any) -> Any:
        """A `pure_numpy` function is noted as one call."""
        return self.trace.record(function.__name__, function, *args, **options)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(x, Tensor) for x in inputs):
            return NotImplemented
        if "out" in options or method == "at":
            _no_editing()
        name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
        if ufunc.nout > 1 or method == "reduceat" or getattr(np, ufunc.__name__, 0) is not ufunc:
            raise JitError(f"jit cannot trace {ufunc.__name__}. Build it from NumPy's functions")
        if name in vocabulary.OPERATOR_OF and not options and any(map(_is_numpy, inputs)):
            symbol = vocabulary.OPERATOR_OF[name]
            return self.trace.record(symbol, vocabulary.OPERATORS[symbol], *inputs)
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self._call(name, function, len(inputs), *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if any(issubclass(kind, Tensor) for kind in types):
            return NotImplemented
        if function in vocabulary.SHAPE_ONLY:
            return function(*map_nested(_reveal, args), **options)
        if function is np.copy:
            return args[0].copy()
        name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
        if name not in vocabulary.FUNCTIONS or (function is np.where and len(args) == 1):
            raise JitError(
                f"jit cannot trace {name}: the shape of its result could depend on the values. "
                "Call it outside the function, and pass the result in"
            )
        return self._call(name, function, vocabulary.FUNCTIONS[name], *args, **options)

    def _call(self, name: str, function: Any, arrays: int, /, *args: Any, **options: Any) -> Any:
        """Only the first few arguments are arrays. The others decide the result's shape."""
        map_nested(lambda x: type(x) is Tracer and _no_sizes(), (args[arrays:], options))
        if options.get("out") is not None:
            _no_editing()
        return self.trace.record(name, function, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        attribute = getattr(self.node.value, name)
        if name in ("shape", "ndim", "size", "dtype"):
            return attribute
        if name in ("T", "mT"):
            return self.trace.record(f".{name}", operator.attrgetter(name), self)
        if name not in vocabulary.METHODS:
            _no_reading()

        def method(x: Array, *args: Any, **options: Any) -> Array:
            return getattr(x, name)(*args, **options)

        method.__module__ = "numpy"
        return partial(self._call, f".{name}", method, vocabulary.METHODS[name], self)

    def copy(self) -> "Tracer":
        if _is_numpy(self):
            return self  # nothing can edit it
        kind = np.asarray(self.node.value).dtype.type
        return self.trace.record(f"np.{kind.__name__}", kind, self)

    def __getitem__(self, at: Any) -> "Tracer":
        for part in np.index_exp[at]:
            if isinstance(part, slice) and Tracer in map(type, (part.start, part.stop, part.step)):
                _no_sizes()
        map_nested(_refuse_mask, at)
        return self.trace.record("[]", operator.getitem, self, at)

    def __len__(self) -> int:
        return len(self.node.value)

    def __iter__(self) -> Iterator["Tracer"]:
        return (self[i] for i in range(len(self)))

    def __neg__(self) -> "Tracer":
        return self.trace.record("negate", operator.neg, self)

    def __invert__(self) -> "Tracer":
        return self.trace.record("invert", operator.invert, self)

    def __abs__(self) -> "Tracer":
        return self.trace.record("abs", abs, self)

    def __pos__(self) -> "Tracer":
        return self

    def __format__(self, spec: str) -> str:
        return _no_reading() if spec else repr(self)

    __bool__ = _refuse(
        "jit cannot branch on a value: the code would keep one branch for all later calls. "
        "Use tg.where(condition, a, b), tg.maximum or tg.minimum"
    )
    __array__ = __float__ = __int__ = __round__ = __contains__ = _no_reading
    __hash__: Any = _no_reading
    __index__ = _no_sizes
    __setitem__ = _no_editing


def _is_numpy(x: Any) -> bool:
    return isinstance(x, np.ndarray | np.generic)


def _reveal(x: Any) -> Any:
    return x.node.value if type(x) is Tracer else x


def _refuse_mask(x: Any) -> None:
    if type(x) is Tracer and np.result_type(x.node.value) == np.bool_:
        raise JitError(
            "jit cannot use a boolean index: the result's shape would depend on the values. "
            "Write tg.where(mask, x, 0) for x[mask]"
        )


def _add_operator(name: str, symbol: str) -> None:
    def apply(self: Tracer, a: Any, b: Any) -> Any:
        if isinstance(b, Tensor):
            return NotImplemented
        return self.trace.record(symbol, vocabulary.OPERATORS[symbol], a, b)

    def in_place(self: Tracer, other: Any) -> Any:
        return _no_editing() if isinstance(self, np.ndarray) else NotImplemented

    setattr(Tracer, f"__{name}__", lambda self, other: apply(self, self, other))
    setattr(Tracer, f"__r{name}__", lambda self, other: apply(self, other, self))
    setattr(Tracer, f"__i{name}__", in_place)


for _symbol, _function in vocabulary.OPERATORS.items():
    _add_operator(_function.__name__.strip("_"), _symbol)
