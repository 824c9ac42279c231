"""What an op's origin tells about the learner's program: the line, and the variable assigned."""

import bisect
import dis
import linecache
import os
import re
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from tinygrad_lr.engine.recording import Origin

_STRING_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|#.*""")
_FOLDERS = re.compile(r"""(?<![\w.)])(?:[A-Za-z]:|~)?[\\/]+(?:[^\s\\/'"][^\\/'"]*[\\/]+)+""")
_VIEWS = os.path.dirname(__file__)
_OUR_FOLDERS = (_VIEWS, os.path.join(os.path.dirname(_VIEWS), "models"))
_STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")


class SourceLine(NamedTuple):
    file: str
    number: int
    text: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.number}" if self.file else f"line {self.number}"
        return f"{place}: {self.text}" if self.text else place


def is_ours(code: CodeType) -> bool:
    """Whether it is a view's or a model's, whose lines and variables mean nothing to a learner."""
    return os.path.dirname(code.co_filename) in _OUR_FOLDERS


def source_line(origin: Origin) -> SourceLine | None:
    """The line that made a tensor. People share what the views show, so folders are left out."""
    code, offset = origin
    if is_ours(code):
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
    instructions, offsets = _instructions(origin[0])
    after = bisect.bisect_right(offsets, origin[1])
    if instructions[after - 1].opname == "PRECALL":  # Python 3.11 calls in two instructions
        after += 1
    if after == len(instructions) or not instructions[after].opname.startswith(_STORES):
        return None
    name = instructions[after].argval
    return str(name[0] if isinstance(name, tuple) else name)


@lru_cache(maxsize=256)
def _instructions(code: CodeType) -> tuple[list[dis.Instruction], list[int]]:
    kept = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    return kept, [x.offset for x in kept]
