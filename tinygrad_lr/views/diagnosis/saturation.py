"""A sigmoid or tanh so far out on its flat tail that a weight starves.

Saturation alone is no fault: a trained classifier is saturated wherever it is confidently right.
It is one when the loss wants the output to come back, and the weights hardly hear of it.
"""

import numpy as np

from tinygrad_lr.engine.backward import backpropagate
from tinygrad_lr.engine.values import Array
from tinygrad_lr.views.diagnosis.finding import Finding, finding, largest, listed
from tinygrad_lr.views.numbers import number
from tinygrad_lr.views.records import Node, Records, Step

STARVED = 0.003  # the share of the gradient that still gets through
MOST_EXAMINED = 10  # each costs a few backward passes
_LOWEST = {"sigmoid": 0, "tanh": -1}
_LOGARITHMS = ("bce", "log", "log1p")
_ON_THE_WAY = ("subtract", "negative", "multiply", "add", "where", "index", "reshape", "transpose")


def saturation(records: Records) -> list[Finding]:
    steps = [x for x in records.steps if x.op in _LOWEST and not feeds_logarithm(x.output)]
    blocked = {step: _blocked(step) for step in steps}
    # What the loss could not notice even if it all got through is not worth a finding.
    worth = 0.01 * max(1, np.abs(records.root.value).mean())
    suspects = [step for step in steps if blocked[step].sum() > worth]
    suspects.sort(key=lambda step: -blocked[step].sum())

    findings = []
    for step in suspects[:MOST_EXAMINED]:
        if victims := _starved_parameters(records, step, blocked[step]):
            element, node = largest(blocked[step] * np.abs(step.input.value)), step.output
            z, slope = (np.asarray(x)[element] for x in (step.input.value, step.local))
            cause = (
                f"{step.input.name} = {number(z)} lies on the flat tail of the {step.op}, where "
                f"the slope is {number(slope)}. The loss wants {node.name} to change, but almost "
                f"no gradient gets back to {listed(victims)}."
            )
            findings.append(finding(f"saturated {step.op}", node, element, cause, _cure(step)))
    return findings


def _cure(step: Step) -> str:
    cure = f"Smaller weights and standardised data keep {step.input.name} nearer to 0."
    is_output = not any(user.op in ("matmul", "multiply") for user in step.output.users)
    if step.op == "sigmoid" and is_output:
        return f"Use cross-entropy, whose gradient cancels this slope. {cure}"
    return cure


def feeds_logarithm(node: Node, depth: int = 5) -> bool:
    """Whether every use of a probability ends in a logarithm, whose 1/p cancels its flatness."""

    def ends_well(user: Node) -> bool:
        adds_epsilon = user.op == "add" and any(x.is_literal for x in user.inputs)
        if user.op in _ON_THE_WAY and depth and not adds_epsilon:
            return feeds_logarithm(user, depth - 1)
        return user.op in _LOGARITHMS

    return bool(node.users) and all(map(ends_well, node.users))


def _blocked(step: Step) -> Array:
    """For each saturated element, how far the loss would fall if the output could move freely."""
    out = step.output
    room = np.where(step.upstream > 0, out.value - _LOWEST[step.op], 1 - out.value)
    if all(user.op in ("sum", "mean") for user in out.users):  # no target, so either way counts
        room = np.ones_like(room)
    wanted = np.abs(step.upstream) * room
    return np.where(np.abs(step.returned) < STARVED * wanted, wanted, 0)


def _starved_parameters(records: Records, step: Step, blocked: Array) -> list[str]:
    """Those with an element that hears far less than it would without the saturation."""
    rng, source = np.random.default_rng(0), step.input.item
    # Random signs, drawn several times, keep elements that merely cancel from looking starved.
    signs = rng.normal(size=(3, *np.shape(blocked))).astype(source.dtype)
    would = [backpropagate(source, sign * blocked) for sign in signs]
    does = [backpropagate(source, sign * step.returned) for sign in signs]
    names = []
    for node in records.nodes:
        if node.is_parameter and node.item in would[0]:
            heard = np.max([np.abs(x[node.item]) for x in does], axis=0)
            lost = np.max([np.abs(x[node.item]) for x in would], axis=0)
            if np.any(np.maximum(heard, np.abs(node.gradient)) < STARVED * lost):
                names.append(node.name)
    return names
