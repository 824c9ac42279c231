"""Giving each node the name that the learner knows it by."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.names import assigned_name, is_learners, running_frames, variables
from tinygrad_lr.text import number, printable, subscript

if TYPE_CHECKING:
    from tinygrad_lr.views.records import Node

# Inputs that these ops copy or compute, so that no variable of the learner's holds them.
_ROLES = {
    **dict.fromkeys(["bce", "bce_with_logits", "bce_of_sigmoid"], (1, "y")),
    "cross_entropy": (1, "one_hot(labels)"),
    "where": (0, "condition"),
}


def name_nodes(nodes: list[Node]) -> None:
    """Use a tensor's own name, else a variable that holds or held it, else make one up."""
    nearest, *outer = _scopes() or [{}]
    for node in nodes:
        held: list[Any] = list(nearest.get(id(node.item), []))
        if isinstance(node.item, Tensor):
            assigned = _assigned(node)
            held = [node.item.name, *(x for x in held if x == assigned), *held, assigned]
        held += [name for scope in outer for name in scope.get(id(node.item), [])]
        node.name = printable(str(next((name for name in held if name), "")))
    for node in nodes:
        position, role = _ROLES.get(node.kind or "", (0, ""))
        if role and not node.inputs[position].name:
            node.inputs[position].name = role

    chosen = {node.name for node in nodes}
    for node in nodes:
        if not node.name and not isinstance(node.item, Tensor) and np.ndim(node.value) == 0:
            node.name, node.is_literal = number(node.value), True
    root = nodes[-1]
    if not root.name:
        root.name = "loss" if root.value.size == 1 and "loss" not in chosen else "out"
    _tell_apart([node for node in nodes if not node.is_literal], chosen)


def _tell_apart(nodes: list[Node], taken: set[str]) -> None:
    """Number the names that repeat, as `h` does in a loop, and the nodes that have none."""
    repeats = Counter(node.name for node in nodes)
    counts: Counter[str] = Counter()
    for node in nodes:
        if not node.name and node.kind == "transpose" and node.value.ndim == 2:
            node.name = f"{node.inputs[0].name}ᵀ"
        elif not node.name or repeats[node.name] > 1:
            is_learnt = getattr(node.item, "requires_grad", False)
            stem = node.name or ("t" if node.inputs else "w" if is_learnt else "c")
            while not node.name or node.name in taken:
                counts[stem] += 1
                node.name = stem + subscript(counts[stem])
            taken.add(node.name)


def _assigned(node: Node) -> str | None:
    """`z = model(x)` makes many nodes from one instruction, and only the last is z."""
    origin = node.item.origin
    if any(user.item.origin == origin and user.op != node.op for user in node.users):
        return None
    return assigned_name(origin)


def _scopes() -> list[dict[int, list[str]]]:
    """For each caller, nearest first: the variables that hold each tensor or array, by its id."""
    scopes = []
    for frame in running_frames():
        if is_learners(frame.f_code):
            scope: dict[int, list[str]] = {}
            for name, item in variables({**frame.f_globals, **frame.f_locals}, depth=3):
                if isinstance(item, Tensor | np.ndarray):
                    scope.setdefault(id(item), []).append(name)
            scopes.append(scope)
    return scopes
