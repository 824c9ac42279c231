"""A sigmoid, tanh or softmax so far out on its flat tail that a weight starves.

Saturation alone is no fault: a trained classifier is saturated wherever it is confidently right.
It is one when the loss wants the output to come back, and the weights hardly hear of it.
"""

import numpy as np

from tinygrad_lr.engine.backward import backpropagate
from tinygrad_lr.engine.values import Array
from tinygrad_lr.text import any_of, number
from tinygrad_lr.views.diagnosis.activations import Activation, activation_at
from tinygrad_lr.views.diagnosis.finding import Element, Finding, finding, largest
from tinygrad_lr.views.records import Node, Records

STARVED = 0.003  # the share of the gradient that still gets through
NOTICEABLE = 0.01  # a smaller fall of the loss is not worth a finding
MASKED = -1e8  # a logit below this switches its class off on purpose
MAX_EXAMINED = 10  # each costs a few backward passes
_LOWEST = {"sigmoid": 0, "tanh": -1, "softmax": 0}
_LOGARITHMS = ("bce", "log", "log1p")
_ON_THE_WAY = ("subtract", "negative", "multiply", "add", "where", "index", "reshape", "transpose")


def saturation(records: Records) -> list[Finding]:
    loss = records.root.value.mean()
    suspects = []
    for unit in filter(None, map(activation_at, reversed(records.nodes))):
        if unit.kind in _LOWEST and not feeds_logarithm(unit.output):
            blocked = _blocked(unit, loss)
            if blocked.sum() > NOTICEABLE * max(1, abs(loss)):
                suspects.append((unit, blocked))
    suspects.sort(key=lambda suspect: -suspect[1].sum())

    findings = []
    for unit, blocked in suspects[:MAX_EXAMINED]:
        if victims := _starved_parameters(records, unit, blocked):
            element, node = largest(blocked * np.abs(unit.input.value)), unit.output
            z, slope = unit.input.value[element], _slope(unit, element)
            cause = (
                f"{unit.input.name} = {number(z)} lies on the flat tail of the {unit.kind}, where "
                f"the slope is {number(slope)}. The loss wants {node.name} to change, but almost "
                f"no gradient gets back to {any_of(victims)}."
            )
            findings.append(finding(f"saturated {unit.kind}", node, element, cause, _cure(unit)))
    return findings


def _cure(unit: Activation) -> str:
    cure = f"Smaller weights and standardised data keep {unit.input.name} nearer to 0."
    is_output = not any(user.kind in ("matmul", "multiply") for user in unit.output.users)
    if unit.kind != "tanh" and is_output:
        return f"Use cross-entropy, whose gradient cancels this slope. {cure}"
    return cure


def feeds_logarithm(node: Node, depth: int = 5) -> bool:
    """Whether every use of a probability ends in a logarithm, whose 1/p cancels its flatness."""

    def ends_well(user: Node) -> bool:
        adds_epsilon = user.kind == "add" and any(x.is_literal for x in user.inputs)
        if user.kind in _ON_THE_WAY and depth and not adds_epsilon:
            return feeds_logarithm(user, depth - 1)
        return user.kind in _LOGARITHMS

    return bool(node.users) and all(map(ends_well, node.users))


def _slope(unit: Activation, element: Element) -> float:
    """The derivative of one element of the output by the same element of the input."""
    seed = np.zeros_like(unit.output.value)
    seed[element] = 1
    source = unit.input.item
    return float(backpropagate(unit.output.item, seed, since=source.serial)[source][element])


def _blocked(unit: Activation, loss: float) -> Array:
    """For each saturated element, how far the loss would fall if the output could move freely."""
    out, upstream = unit.output, unit.steps[0].upstream
    if unit.kind == "softmax":  # its outputs sum to 1, so only differences between them count
        axis = out.call.settings.get("axis", -1)
        upstream = upstream - (upstream * out.value).sum(axis=axis, keepdims=True)
        upstream = np.where(unit.input.value > MASKED, upstream, 0)
    if all(user.kind in ("sum", "mean") for user in out.users):  # no target, so either way counts
        room = 1
    elif 0 <= loss < NOTICEABLE:
        room = 0
    else:
        room = np.where(upstream > 0, out.value - _LOWEST[unit.kind], 1 - out.value)
    wanted = np.abs(upstream) * room
    return np.where(np.abs(unit.steps[-1].returned) < STARVED * wanted, wanted, 0)


def _starved_parameters(records: Records, unit: Activation, blocked: Array) -> list[str]:
    """Those with an element that hears far less than it would without the saturation."""
    rng, source = np.random.default_rng(0), unit.input.item
    # Random signs, drawn several times, keep elements that merely cancel from looking starved.
    signs = rng.normal(size=(3, *np.shape(blocked))).astype(source.dtype)
    would = [backpropagate(source, sign * blocked) for sign in signs]
    does = [backpropagate(source, sign * unit.steps[-1].returned) for sign in signs]
    names = []
    for node in records.nodes:
        if node.is_parameter and node.item in would[0]:
            heard = np.max([np.abs(x[node.item]) for x in does], axis=0)
            lost = np.max([np.abs(x[node.item]) for x in would], axis=0)
            if np.any(np.maximum(heard, np.abs(node.gradient)) < STARVED * lost):
                names.append(node.name)
    return names
