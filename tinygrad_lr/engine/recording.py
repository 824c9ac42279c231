"""Whether operations are being recorded, and which line of the user's program asked for one."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from types import CodeType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinygrad_lr.engine.backward import Step

Origin = tuple[CodeType, int]  # a function's code, and the offset of one instruction in it
Scope = tuple[object, ...]  # what is running around an op, such as layers, outermost first

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_FRAMEWORK = tuple(os.path.join(_PACKAGE, part) for part in ("engine", "ops", "losses", "nn"))


class _Mode(threading.local):
    recording = True
    inside_grad = False  # true while a function runs in order to be differentiated
    derivatives_taken = 0  # by `grad` and its kin
    scope: Scope = ()
    observer: Callable[[Step], None] | None = None  # hears of each edge of every backward pass


mode = _Mode()


@contextmanager
def set_mode(**changes: Any) -> Iterator[None]:
    before = {name: getattr(mode, name) for name in changes}
    vars(mode).update(changes)
    try:
        yield
    finally:
        vars(mode).update(before)


def no_grad() -> AbstractContextManager[None]:
    """Inside `with no_grad():`, this thread computes values and records no graph."""
    return set_mode(recording=False, inside_grad=False)


def caller(skip: int) -> Origin:
    """The instruction that the nearest caller outside the framework is running.

    The search starts `skip` frames above the function that asks.
    """
    frame = sys._getframe(skip + 1)
    while _is_framework(frame.f_code.co_filename) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


@cache
def _is_framework(filename: str) -> bool:
    return filename.startswith(_FRAMEWORK)
