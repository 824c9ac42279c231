"""Finding out what the learner calls each traced value, and which values are gradients."""

import keyword
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable
from types import FrameType
from typing import Any

from tinygrad_lr import ops
from tinygrad_lr.codegen.nodes import Node
from tinygrad_lr.codegen.trace import StandIn, Trace
from tinygrad_lr.engine.backward import backpropagate
from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.recording import is_library
from tinygrad_lr.engine.tensor import Tensor

# Frames called from these belong to an op, whose `g`, `out` and `x` are nobody's names.
_OP_CALLERS = (Op.__call__.__code__, Op.apply.__code__, backpropagate.__code__)
_ACTIVATIONS = (ops.sigmoid, ops.tanh, ops.relu, ops.softplus, ops.sign)


class Labels:
    """Watches a traced run: the variables of the learner's frames, and the backward loop."""

    def __init__(self, trace: Trace, outermost: FrameType) -> None:
        self.trace, self.outermost = trace, outermost
        self.chosen: dict[Node, str] = {}  # the learner's names
        self.fallback: dict[Node, str] = {}  # customary ones, should a value need a variable
        self.backward: set[Node] = set()
        self._totals: dict[Tensor, Any] = {}
        self._frames: list[FrameType] = []
        self._marked = 0

    def read_variables(self) -> None:
        """Look at the frames that are running, and one last time at those that have returned."""
        running: list[FrameType] = []
        frame: FrameType | None = sys._getframe(1)
        while frame and frame is not self.outermost:
            if frame.f_code in _OP_CALLERS:
                running.clear()
            elif _is_learners(frame):
                running.insert(0, frame)
            frame = frame.f_back
        for seen in dict.fromkeys(self._frames + running):
            for name, value in seen.f_locals.items():
                if isinstance(value, Tensor):
                    name, value = value.name or name, value.value
                if type(value) is StandIn and name.strip("_"):
                    self.chosen.setdefault(value.node, name)
        self._frames = running

    def observe(self, node: Tensor, index: int, *gradients: Any) -> None:
        """Hear of one edge of the backward loop."""
        self._totals[node.inputs[index]] = gradients[-1]
        if output := _node_of(node):
            if node.name:
                self.chosen[output] = node.name
            if node not in self._totals:
                self.fallback[output] = "loss" if not node.ndim else "out"
            if node.op in _ACTIVATIONS:
                self.fallback.setdefault(output, "a")
            self._marked = max(self._marked, output.serial + 1)
        if node.op in _ACTIVATIONS and (weighted_sum := _node_of(node.inputs[0])):
            self.fallback.setdefault(weighted_sum, "z")
        self.backward.update(self.trace.nodes[self._marked :])
        self._marked = len(self.trace.nodes)

    def gradients(self) -> dict[Node, list[Node]]:
        """For each finished gradient, the values that it belongs to: a sum hands one to several."""
        found: dict[Node, list[Node]] = {}
        for tensor, total in self._totals.items():
            gradient, value = _node_of(total), _node_of(tensor)
            if gradient and value and gradient in self.backward:
                found.setdefault(gradient, []).append(value)
        return found


def _is_learners(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__", "")
    in_library = is_library(frame.f_code.co_filename)
    return not in_library and not module.startswith(
        ("tinygrad_lr.codegen", "tinygrad_lr.views", "numpy.")
    )


def _node_of(item: Any) -> Node | None:
    value = item.value if isinstance(item, Tensor) else item
    return value.node if type(value) is StandIn else None


class Identifiers:
    """Turns any text into a Python name that is not yet in use."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = {*reserved, *keyword.kwlist, "__debug__"}
        self._uses: Counter[str] = Counter()

    def new(self, text: str) -> str:
        # Python compares names in this normal form, so σ₁ and σ1 are one variable.
        letters = [
            c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", text)
        ]
        stem = re.sub("_+", "_", "".join(letters)).strip("_")[:40] or "value"
        name = stem = stem if stem.isidentifier() else f"v{stem}"
        while name in self._taken:
            self._uses[stem] += 1
            name = f"{stem}{'_' * stem[-1].isdigit()}{self._uses[stem] + 1}"
        self._taken.add(name)
        return name
