"""Whether operations are being recorded, and which line of the user's program asked for one."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from types import CodeType
from typing import Any

Origin = tuple[CodeType, int]  # a function's code, and the offset of one instruction in it

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_LIBRARY = tuple(os.path.join(_PACKAGE, part) for part in ("engine", "ops", "losses", "nn"))


class _Mode(threading.local):
    recording = True
    inside_transform = False  # true while `grad` or one of its kin runs the user's function
    observer: Callable[..., None] | None = None  # hears of each edge of every backward pass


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
    return set_mode(recording=False, inside_transform=False)


@cache
def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARY)


def caller(skip: int) -> Origin:
    """The instruction that the nearest caller outside the library is running.

    The first `skip` frames are known to be the library's, and looking at a frame takes time.
    """
    frame = sys._getframe(skip)
    while is_library(frame.f_code.co_filename) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti
