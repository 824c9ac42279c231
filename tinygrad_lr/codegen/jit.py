"""`jit`: trace a function once for each kind of arguments, then run the generated code."""

import inspect
import sys
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

import numpy as np

from tinygrad_lr.codegen.captures import Captures
from tinygrad_lr.codegen.naming import Labels
from tinygrad_lr.codegen.nodes import JitError, map_nested
from tinygrad_lr.codegen.program import Program, Writer
from tinygrad_lr.codegen.trace import Trace
from tinygrad_lr.engine.recording import mode, set_mode
from tinygrad_lr.engine.tensor import Tensor

MAX_PROGRAMS = 32  # per function; the oldest is dropped
_FLAGS = (bool, str, type(None))  # these arguments are part of the code, so `if` may test them


class Compiled:
    """A function that runs as generated NumPy. See `jit`."""

    def __init__(self, f: Callable[..., Any]) -> None:
        update_wrapper(self, f, updated=())
        self._f = f
        self._programs: dict[Any, tuple[Program, Callable[..., Any]]] = {}
        self._latest: Program | None = None
        self._captures: Captures | None = None
        self._lock = threading.Lock()

    @property
    def source(self) -> str:
        """The code of the latest call, as a file that needs only NumPy."""
        if self._latest is None:
            raise JitError("there is no source yet: call the function once, with arrays")
        return self._latest.source

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if mode.inside_grad or mode.observer:  # an outer grad or jit needs to see the ops
            return self._f(*args, **kwargs)
        key = _describe((args, kwargs) if kwargs else args), not kwargs
        entry = self._programs.get(key)
        if entry is None or self._captures is None or self._captures.changed():
            entry = self._compile(key, args, kwargs)
        self._latest, function = entry
        return function(*args, **kwargs)

    def _compile(
        self, key: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Program, Callable[..., Any]]:
        with self._lock:
            before = Captures(self._f)
            if self._captures is None or self._captures.changed():
                self._programs.clear()
            random_state = before.random_state()
            program = _trace(self._f, args, kwargs, before)
            # A second trace exposes a function that does something else each time it runs.
            between = Captures(self._f) if before.changed() else before
            if (
                not _same_code(program, _trace(self._f, args, kwargs, before))
                or before.random_state() != random_state
                or before.makes_unseeded_generator()
                or (between.changed() and between.changed_and_used())
            ):
                raise JitError(
                    "this function does not do the same on each call: it draws random numbers or "
                    "keeps a state. Do that outside it, and pass the result in as an argument"
                )
            if len(self._programs) == MAX_PROGRAMS:
                del self._programs[next(iter(self._programs))]
            self._captures = Captures(self._f) if between.changed() else between
            self._programs[key] = program, _entry_point(program, args, kwargs)
            return self._programs[key]


def jit(f: Callable[..., Any]) -> Compiled:
    """Compile `f`, usually `value_and_grad(loss)`, to straight-line NumPy.

    Arguments are arrays, numbers, and lists, tuples and dicts of them; results come back as
    arrays. After the first call, `.source` holds the code. Whatever that code could not repeat
    faithfully, such as branching on a value, raises a TypeError that says what to write instead.
    """
    return Compiled(f)


def _describe(item: Any) -> Any:
    """All that the generated code assumes about an argument."""
    kind = type(item)
    if kind is np.ndarray:
        return item.shape, item.dtype
    if kind is tuple or kind is list:
        return kind, *[(x.shape, x.dtype) if type(x) is np.ndarray else _describe(x) for x in item]
    if kind is float or kind is int or isinstance(item, np.generic):
        return kind
    if kind is dict:
        return kind, repr(list(item)), *map(_describe, item.values())
    if kind in _FLAGS:
        return item
    if kind is Tensor and not item.requires_grad:
        return kind, item.shape, item.dtype
    problem = f"{kind.__name__}. Convert it, for example with np.asarray"
    if kind is Tensor:
        problem = "Tensor that requires a gradient. Pass its .data"
    raise JitError(
        f"jit takes arrays, numbers, and lists, tuples and dicts of them, not a {problem}"
    )


def _trace(
    f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], captures: Captures
) -> Program:
    trace = Trace()
    labels = Labels(trace, sys._getframe())
    trace.on_record = labels.read_variables

    def tracer(item: Any) -> Any:
        if isinstance(item, Tensor):
            return Tensor(trace.input(item.value), name=item.name)
        return item if type(item) in _FLAGS else trace.input(item)

    def node(item: Any) -> Any:
        return trace.operand(item.value if isinstance(item, Tensor) else item)

    traced_args, traced_kwargs = map_nested(tracer, (args, kwargs))
    inputs = map_nested(node, [*traced_args, *traced_kwargs.values()])
    try:
        # The generated code gives any floating-point warning itself.
        with set_mode(recording=True, observer=labels.observe), np.errstate(all="ignore"):
            outputs = map_nested(node, f(*traced_args, **traced_kwargs))
        labels.read_variables()
        if map_nested(node, [*traced_args, *traced_kwargs.values()]) != inputs:
            raise JitError("jit cannot change an argument that was passed in. Return a new one")
    finally:
        trace.is_open = False
    names = [*_positional_names(f, len(args)), *kwargs]
    name = getattr(f, "__name__", "<lambda>").replace("<lambda>", "compiled")
    parameters = list(zip(names, inputs, strict=True))
    program = Writer(labels, outputs, captures.arrays).write(name, parameters)
    vars(trace).clear()  # frames and tracers form cycles, which would keep every array alive
    vars(labels).clear()
    trace.is_open = False
    return program


def _positional_names(f: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(f).parameters.values())
    except ValueError:  # NumPy's built-in functions have no signature
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return (names + ["x"] * count)[:count]


def _same_code(a: Program, b: Program) -> bool:
    return a.code == b.code and all(
        x.tobytes() == b.constants[name].tobytes() for name, x in a.constants.items()
    )


def _entry_point(
    program: Program, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Callable[..., Any]:
    """The generated function, behind an adapter only if these arguments need one."""
    tensors: list[Tensor] = []
    map_nested(tensors.append, args, Tensor)
    if not tensors and not kwargs:
        return program.function
    return lambda *args, **kwargs: program.function(
        *map_nested(lambda tensor: tensor.value, (*args, *kwargs.values()), Tensor)
    )
