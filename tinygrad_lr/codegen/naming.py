"""Finding out what the learner calls each traced value, and which values are gradients."""

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from types import FrameType
from typing import Any

from tinygrad_lr import ops
from tinygrad_lr.codegen.nodes import Node
from tinygrad_lr.codegen.trace import Trace, Tracer
from tinygrad_lr.engine.backward import Step
from tinygrad_lr.engine.op import Call
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.names import is_learners, running_frames, variables

# Frames called from these belong to an op, whose `g`, `out` and `x` are nobody's names.
_OP_CALLERS = (Call.forward.__code__, Call.backward.__code__)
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
        for frame in takewhile(lambda frame: frame is not self.outermost, running_frames()):
            if frame.f_code in _OP_CALLERS:
                running.clear()
            elif is_learners(frame.f_code):
                running.insert(0, frame)
        for seen in dict.fromkeys(self._frames + running):
            for name, value in variables(seen.f_locals):
                if isinstance(value, Tensor):
                    name, value = value.name or name, value.value
                if type(value) is Tracer:
                    self.chosen.setdefault(value.node, name)
        self._frames = running

    def observe(self, step: Step) -> None:
        """Hear of one edge of the backward loop."""
        node, call = step.node, step.node.call
        assert call is not None
        self._totals[call.inputs[step.position]] = step.total
        if output := _node_of(node):
            if node.name:
                self.chosen[output] = node.name
            if node not in self._totals:
                self.fallback[output] = "loss" if not node.ndim else "out"
            if call.op in _ACTIVATIONS:
                self.fallback.setdefault(output, "a")
            self._marked = max(self._marked, output.serial + 1)
        if call.op in _ACTIVATIONS and (weighted_sum := _node_of(call.inputs[0])):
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


def _node_of(item: Any) -> Node | None:
    value = item.value if isinstance(item, Tensor) else item
    return value.node if type(value) is Tracer else None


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
