"""Recognising an activation, also a sigmoid that the learner wrote out as 1 / (1 + exp(−z))."""

from typing import NamedTuple

from tinygrad_lr.views.records import Node, Step

_BUILT_IN = ("sigmoid", "tanh", "relu", "softplus", "softmax")


class Activation(NamedTuple):
    kind: str
    steps: list[Step]  # from its output back to its input

    @property
    def output(self) -> Node:
        return self.steps[0].output

    @property
    def input(self) -> Node:
        return self.steps[-1].input


def activation_at(node: Node) -> Activation | None:
    """The activation whose output is `node`, if there is one."""
    steps = _line_behind(node)
    if not steps:
        return None
    ops = [step.kind for step in steps]
    if ops[:3] == ["divide", "add", "exp"] and all(map(_other_input_is_1, steps[:2])):
        return Activation("sigmoid", steps if ops[3:] == ["negative"] else steps[:3])
    if node.kind == "maximum" and any(x.is_literal and x.value == 0 for x in node.inputs):
        return Activation("relu", steps[:1])
    is_users_own = len(node.inputs) == 1 and not node.kind
    if node.kind in _BUILT_IN or (is_users_own and node.value.shape == node.inputs[0].value.shape):
        return Activation(steps[0].op, steps[:1])
    return None


def _line_behind(node: Node) -> list[Step]:
    """Up to four steps back, while the gradient has only one way to go."""
    steps: list[Step] = []
    while len(node.leaving) == 1 and len(steps) < 4:
        steps += node.leaving
        node = steps[-1].input
    return steps


def _other_input_is_1(step: Step) -> bool:
    other = step.output.inputs[1 - step.index]
    return other.is_literal and other.value == 1
