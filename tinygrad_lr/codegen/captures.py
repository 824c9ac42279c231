"""What a function reads from outside itself. A trace bakes that in, so `jit` watches it."""

import array
import dis
import pickle
import random
import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import pairwise
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from tinygrad_lr.codegen.nodes import JitError
from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array
from tinygrad_lr.nn import Module
from tinygrad_lr.ops import BUILT_IN

_PLAIN = (int, float, str, bytes, bool)
_TRUSTED = {*sys.stdlib_module_names, "numpy", "tinygrad_lr"} - {"__main__"}
_WRAPPED = ("__func__", "__self__", "__wrapped__", "fget", "func", "args", "keywords")
_GENERATORS = ("Generator", "RandomState", "Random")
_READ_ANY_ATTRIBUTE = ("getattr", "vars", "__dict__", "asdict", "astuple", "attrgetter")
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")


class Captures:
    """Everything that `f` can reach: closures, globals, defaults, and what those hold in turn.

    Of an object, class or module it follows only the attributes that some reachable code names.
    """

    def __init__(self, f: Callable[..., Any]) -> None:
        self.arrays: list[tuple[str, Array]] = []
        self._generators: list[Any] = []
        self._probes: list[tuple[str, Callable[[], Any], Any]] = []
        self._code: list[CodeType] = []
        self._mentioned = {"forward"}
        self._owners: list[tuple[Any, dict[str, Callable[[], Any]]]] = []
        self._waiting: deque[tuple[str, Any]] = deque([("f", f)])
        seen: dict[int, Any] = {}
        while self._waiting:
            name, item = self._waiting.popleft()
            if id(item) not in seen and type(item) not in _PLAIN:
                seen[id(item)] = item
                self._visit(name, item)
            if not self._waiting:
                self._follow_attributes()

    def changed(self) -> bool:
        for _, read, seen in self._probes:
            now = read()
            if now is not seen and not _same(now, seen):
                return True
        return False

    def changed_and_used(self) -> bool:
        """Whether something has changed that the code reads twice. A mere tally is read once."""
        loads = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
        reads = Counter(x.argval for x in self._instructions() if x.opname in loads)
        return any(reads[name] > 1 and not _same(read(), seen) for name, read, seen in self._probes)

    def makes_unseeded_generator(self) -> bool:
        makers = {"default_rng", *_GENERATORS} & self._mentioned
        return bool(makers) and any(
            a.opname.startswith("LOAD") and a.argval in makers and (b.opname, b.arg) == ("CALL", 0)
            for a, b in pairwise(self._instructions())
        )

    def _instructions(self) -> Iterator[dis.Instruction]:
        every = (x for code in self._code for x in dis.get_instructions(code))
        return (x for x in every if x.opname not in ("PRECALL", "PUSH_NULL"))

    def random_state(self) -> bytes:
        """Differs after any draw from a captured or a global random generator."""
        shared = (random.getstate(), np.random.get_state()) if "random" in self._mentioned else ()
        return pickle.dumps((self._generators, shared))

    def _watch(self, name: str, read: Callable[[], Any]) -> None:
        self._probes.append((name, read, read()))
        self._waiting.append((name, read()))

    def _visit(self, name: str, item: Any) -> None:
        if isinstance(item, Tensor):
            if item.requires_grad:
                raise JitError(
                    f"jit cannot capture the parameter {item.name or name!r}: the code would "
                    "neither see it change nor give it a gradient. Pass its .data as an argument"
                )
            self._probes.append((name, partial(getattr, item, "value"), item.value))
            self.arrays.append((name, item.value))
        elif type(item).__name__ == "Tracer" or isinstance(item, np.generic):
            pass  # neither can change
        elif isinstance(item, np.ndarray):
            self._probes.append((name, lambda: item, item.copy()))
            self.arrays.append((name, item))
        elif hasattr(type(item), "__array__"):  # a DataFrame, say
            self._probes.append((name, partial(pickle.dumps, item), pickle.dumps(item)))
        elif type(item).__name__ in _GENERATORS:
            self._generators.append(item)
        elif isinstance(item, tuple):
            self._waiting.extend((name, part) for part in item)
        elif isinstance(item, dict):
            self._probes.append((name, lambda: (*item, *item.values()), (*item, *item.values())))
            self._waiting.extend((str(key), part) for key, part in item.items())
        elif isinstance(item, list | set | deque | bytearray | array.array):
            self._watch(name, partial(tuple, item))
        elif isinstance(item, FunctionType):
            self._visit_function(item)
        elif not (isinstance(item, Op) and BUILT_IN.get(item.name) is item):
            self._visit_object(name, item)

    def _visit_function(self, function: FunctionType) -> None:
        code, home = function.__code__, _home(function)
        nested, trusted = _with_inner_code(code), _is_trusted(home)
        names = {name for part in nested for name in part.co_names}
        if not trusted or home.startswith("tinygrad_lr.models"):
            self._mentioned |= names
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if trusted:  # the library's wrappers never rebind what they wrap
                self._waiting.append((name, _contents(cell)))
            else:
                self._watch(name, partial(_contents, cell))
        if not trusted:
            self._code += nested
            self._owners.append((function, _readers(vars(function))))
            self._waiting.append(("default", (function.__defaults__, function.__kwdefaults__)))
            for name in sorted(names & function.__globals__.keys()):
                self._watch(name, partial(function.__globals__.get, name))
            imported = (x.argval for x in dis.get_instructions(code) if x.opname == "IMPORT_NAME")
            self._waiting.extend((name, sys.modules.get(name)) for name in imported)

    def _visit_object(self, name: str, item: Any) -> None:
        if isinstance(item, ModuleType) and _is_trusted(item.__name__):
            return
        if _is_trusted(type(item).__module__) and not isinstance(item, ModuleType | type):
            # Methods, properties and partials: what they wrap is fixed, but may itself change.
            self._waiting.extend((name, getattr(item, part, None)) for part in _WRAPPED)
        classes = item.__mro__ if isinstance(item, type) else type(item).__mro__
        readers: dict[str, Callable[[], Any]] = {}
        for owner in reversed(classes):
            for key, member in vars(owner).items():
                if isinstance(member, MemberDescriptorType) and not key.startswith("__"):
                    readers[key] = partial(getattr, item, key, None)
                elif owner.__module__.split(".")[0] not in _TRUSTED - {"tinygrad_lr"}:
                    readers[key] = partial(_first, key, getattr(item, "__dict__", {}), vars(owner))
        if not isinstance(item, type):
            readers.update(_readers(getattr(item, "__dict__", {})))
        for key in [key for key in readers if key.startswith("__")]:  # called without being named
            is_due, method = isinstance(item, type) or key not in _CONSTRUCTORS, readers[key]()
            if is_due and isinstance(method, FunctionType) and not _is_trusted(_home(method)):
                self._watch(key, readers.pop(key))
        self._owners.append((item, readers))

    def _follow_attributes(self) -> None:
        is_dynamic = not self._mentioned.isdisjoint(_READ_ANY_ATTRIBUTE)
        for owner, readers in self._owners:
            whole = is_dynamic or isinstance(owner, Module | Op | Collection)
            for key in list(readers):
                if key in self._mentioned or (whole and key in getattr(owner, "__dict__", ())):
                    self._watch(key, readers.pop(key))


def _is_trusted(module: str) -> bool:
    """Libraries whose globals do not change while a program runs."""
    return module.split(".")[0] in _TRUSTED


def _home(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__"))


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _first(key: str, own: Any, inherited: Any) -> Any:
    return own[key] if key in own else inherited.get(key)


def _readers(attributes: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    return {key: partial(attributes.get, key) for key in attributes}


def _with_inner_code(code: CodeType) -> list[CodeType]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [code, *(part for x in inner for part in _with_inner_code(x))]


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, np.ndarray | np.generic):
        return bool(a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes())
    if type(a) is tuple:
        return len(a) == len(b) and all(map(_same, a, b))
    return type(a) in _PLAIN and bool(a == b)
