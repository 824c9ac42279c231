"""One run of the real backward loop, written down. Every view shows these same records."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tinygrad_lr.engine import backward
from tinygrad_lr.engine.backward import backpropagate, broadcast_axes, topological_order
from tinygrad_lr.engine.op import Call
from tinygrad_lr.engine.recording import set_mode
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, read_only
from tinygrad_lr.losses import bce_of_sigmoid
from tinygrad_lr.names import SourceLine, source_line
from tinygrad_lr.ops import BUILT_IN
from tinygrad_lr.views.labels import name_nodes


@dataclass(eq=False, repr=False)
class Node:
    """A tensor or a constant of the graph, with the value that the forward pass saw."""

    item: Any  # the Tensor, or the array or number that an op was given
    value: Array
    name: str = ""
    is_literal: bool = False  # a number without a name, written into the formulas that use it
    inputs: list[Node] = field(default_factory=list)
    users: list[Node] = field(default_factory=list)
    gradient: Array = None
    arriving: list[Step] = field(default_factory=list)  # the steps that add to its gradient
    leaving: list[Step] = field(default_factory=list)  # the steps that pass it on

    @property
    def call(self) -> Call:
        """The call that made it. Only a node with inputs has one."""
        call: Call = self.item.call
        return call

    @property
    def op(self) -> str | None:
        """The op's name, for showing. To ask which op it is, use `kind`."""
        return self.call.op.name if self.inputs else None

    @property
    def kind(self) -> str | None:
        """Which of the library's ops made it. None for a learner's op, even of the same name."""
        return self.op if self.inputs and BUILT_IN.get(self.call.op.name) is self.call.op else None

    @property
    def is_parameter(self) -> bool:
        return not self.inputs and self.gradient is not None

    @property
    def line(self) -> SourceLine | None:
        return source_line(self.item.origin) if isinstance(self.item, Tensor) else None

    def __repr__(self) -> str:
        return f"Node({self.name!r})"


@dataclass(eq=False, repr=False)
class Step:
    """One edge of the backward pass, from an op's output to one of its inputs."""

    output: Node
    index: int
    upstream: Array  # the gradient that had reached the output
    returned: Array  # what the rule made of it
    contribution: Array  # that, summed over any axes along which the input was broadcast
    total: Array  # the input's gradient so far

    @property
    def op(self) -> str:
        return self.output.op or ""

    @property
    def kind(self) -> str | None:
        return self.output.kind

    @property
    def input(self) -> Node:
        return self.output.inputs[self.index]

    @property
    def summed_axes(self) -> tuple[int, ...]:
        return broadcast_axes(np.shape(self.contribution), np.shape(self.returned))

    @cached_property
    def local(self) -> Array:
        """The local derivative, or None if the rule does more than multiply by one, as @ does."""
        like = self.upstream
        if like.ndim and (self.kind == "matmul" or np.shape(self.returned) != like.shape):
            return None
        # Ask the rule itself: with g = 1, and then whether another g only scales that answer.
        probe = (1 + np.cos(np.arange(like.size)) / 2).reshape(like.shape).astype(like.dtype)
        with np.errstate(all="ignore"):
            local = self._rule(np.ones_like(probe))
            tiny = np.finfo(like.dtype).tiny
            is_factor = np.allclose(self._rule(probe), local * probe, 1e-4, tiny, equal_nan=True)
        return local if is_factor else None

    @property
    def detour(self) -> str | None:
        """Why this edge skips a node that the learner wrote, if it does."""
        return bce_of_sigmoid.__doc__ if self.output.call.op is bce_of_sigmoid else None

    @property
    def dies(self) -> bool:
        """Whether this edge lets nothing through, whatever reaches it."""
        if np.any(self.returned):
            return False
        return bool(np.any(self.upstream) if self.local is None else not np.any(self.local))

    def _rule(self, upstream: Array) -> Array:
        return np.asarray(self.output.call.backward(self.index, upstream))

    def __repr__(self) -> str:
        return f"Step({self.op}: {self.output.name} -> {self.input.name})"


class Records:
    """The graph behind `root`: `nodes` in forward order, and `steps` in backward order."""

    def __init__(self, root: Tensor, seed: Array = None) -> None:
        if not isinstance(root, Tensor):
            raise TypeError(f"expected a Tensor, such as a loss, but got {type(root).__name__}")
        self._nodes = _collect(root)
        self.nodes = list(self._nodes.values())
        self.root = self.nodes[-1]
        self.steps: list[Step] = []
        name_nodes(self.nodes)
        if root.requires_grad:  # an array starts from ones, which differentiates its sum
            seed = np.ones(root.shape, root.dtype) if seed is None else seed
            with set_mode(observer=self._observe), np.errstate(all="ignore"):
                for tensor, gradient in backpropagate(root, read_only(seed)).items():
                    self._nodes[id(tensor)].gradient = gradient

    def _observe(self, edge: backward.Step) -> None:
        if id(edge.node) in self._nodes:  # a rule may run a backward pass of its own
            step = Step(self._nodes[id(edge.node)], *edge[1:])
            step.output.leaving.append(step)
            step.input.arriving.append(step)
            self.steps.append(step)


def _collect(root: Tensor) -> dict[Any, Node]:
    """A node for everything behind `root`, with each one after its inputs."""
    nodes: dict[Any, Node] = {}
    for tensor in topological_order(root):
        if tensor.call is None:
            continue
        node = Node(tensor, tensor.call.output)
        for item, value in zip(tensor.call.inputs, tensor.call.values, strict=True):
            key: Any = id(item)
            if key in nodes and _was_edited(nodes[key], value):
                key = (key, tensor.serial)
            if key not in nodes:
                nodes[key] = Node(item, value)
            node.inputs.append(nodes[key])
            nodes[key].users.append(node)
        nodes[id(node.item)] = node
    return nodes or {id(root): Node(root, root.value)}


def _was_edited(constant: Node, value: Array) -> bool:
    """Whether a constant held something else at an earlier use, as a reused buffer does."""
    if constant.value is value or getattr(constant.item, "requires_grad", False):
        return False
    return not constant.inputs and not np.array_equal(constant.value, value, equal_nan=True)
