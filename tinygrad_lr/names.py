"""Finding what the learner calls things: the variables that hold a tensor, and its source line.

Running frames show the variables that hold it now. The bytecode after the instruction that made it
shows the one that it was assigned to, even if that function has returned since.
"""

import bisect
import dis
import linecache
import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lr.engine.recording import Origin
from tinygrad_lr.engine.trees import branches

_STRING_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|#.*""")
_FOLDERS = re.compile(r"""(?<![\w.)])(?:[A-Za-z]:|~)?[\\/]+(?:[^\s\\/'"][^\\/'"]*[\\/]+)+""")
_PACKAGE = os.path.dirname(__file__) + os.sep
_NUMPY = os.path.dirname(np.__file__) + os.sep
_MODELS = os.path.join(_PACKAGE, "models")
MAX_VARIABLES = 1000  # that are searched for tensors in lists and dicts
_STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")


class SourceLine(NamedTuple):
    file: str
    number: int
    text: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.number}" if self.file else f"line {self.number}"
        return f"{place}: {self.text}" if self.text else place


def is_learners(code: CodeType) -> bool:
    """Whether it is outside this library and NumPy, whose lines mean nothing to a learner."""
    return not code.co_filename.startswith((_PACKAGE, _NUMPY))


def running_frames() -> Iterator[FrameType]:
    """The frames of all callers, nearest first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def variables(namespace: Mapping[str, Any], depth: int = 1) -> Iterator[tuple[str, Any]]:
    """Each variable with what it holds and, to `depth` levels, elements such as `x[0][1]`."""
    # A notebook keeps earlier results in _, _7 and Out, and pytest its own in @py_assert1.
    found = [(k, v) for k, v in namespace.items() if k[:1].isalpha() and k != "Out"]
    yield from found
    for _ in range(depth - 1):
        found = [
            (f"{name}[{key!r}]" if isinstance(key, str | int) else name, part)
            for name, item in found[:MAX_VARIABLES]
            if type(item) in (list, tuple, dict) and len(item) <= 100
            for key, part in branches(item)
        ]
        yield from found


def source_line(origin: Origin) -> SourceLine | None:
    """The line that made a tensor. People share what the views show, so folders are left out."""
    code, offset = origin
    if not is_learners(code):
        return None
    instructions, offsets = _instructions(code)
    positions = instructions[bisect.bisect_right(offsets, offset) - 1].positions
    number = (positions and positions.lineno) or code.co_firstlineno
    text = linecache.getline(code.co_filename, number).strip()[:200]
    text = _STRING_OR_COMMENT.sub(lambda match: _FOLDERS.sub("…/", match[0]), text)
    is_cell = "ipykernel" in code.co_filename or code.co_filename.startswith("<")
    return SourceLine("" if is_cell else os.path.basename(code.co_filename), number, text)


def assigned_name(origin: Origin) -> str | None:
    """`z` for the last op of `z = w * x + b`, even if that function has returned since."""
    if not is_learners(origin[0]) and not origin[0].co_filename.startswith(_MODELS):
        return None  # the models' formulas are written to be read, so their names count too
    instructions, offsets = _instructions(origin[0])
    after = bisect.bisect_right(offsets, origin[1])
    if instructions[after - 1].opname == "PRECALL":  # Python 3.11 calls in two instructions
        after += 1
    if after == len(instructions) or not instructions[after].opname.startswith(_STORES):
        return None
    stored = instructions[after].argval
    name = str(stored[0] if isinstance(stored, tuple) else stored)
    return None if name.startswith("_") else name


@lru_cache(maxsize=256)
def _instructions(code: CodeType) -> tuple[list[dis.Instruction], list[int]]:
    kept = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    return kept, [x.offset for x in kept]
