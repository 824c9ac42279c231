"""Gradients that are exactly zero, because an op on the way is flat."""

import numpy as np

from tinygrad_lr.text import any_of, number, summary
from tinygrad_lr.views.diagnosis.finding import Finding, finding, largest
from tinygrad_lr.views.records import Node, Records, Step

FEWEST_ROWS = 4  # with fewer, a relu that is off for all of them may just be unlucky
MAX_DEAD = 0.75  # a healthy random start leaves up to about half of a layer's units off
_REVIVE = (
    "Start with smaller weights and biases of 0, scale the inputs and lower the learning rate, "
    "or use an activation that is never flat, such as tg.softplus."
)


def zero_gradients(records: Records) -> list[Finding]:
    # For each node, some parameters behind it that get no gradient at all.
    starved: dict[Node, list[str]] = {}
    for node in records.nodes:
        names = [name for x in node.inputs for name in starved[x]]
        own = [node.name] if node.is_parameter and not np.any(node.gradient) else []
        starved[node] = list(dict.fromkeys(own + names))[:4]

    findings = []
    for step in records.steps:
        is_cut_off = starved[step.input] or (
            step.kind == "sign" and not np.any(step.input.gradient)
        )
        if is_cut_off and not np.any(step.returned) and step.dies and (why := _why_flat(step)):
            victims = any_of(starved[step.input] or [step.input.name])
            cause = f"{why[0]} Every gradient is multiplied by 0 here, so none reaches {victims}."
            element = largest(np.abs(step.upstream)) if step.upstream.size else ()
            findings.append(finding("zero gradient", step.output, element, cause, why[1]))
        elif step.kind == "relu" and np.any(step.upstream):
            findings += _dead_units(step.output)
    return findings


def _why_flat(step: Step) -> tuple[str, str] | None:
    """The cause and the cure, or None where a zero is no fault, as at the bottom of x²."""
    node, x = step.output, f"{step.input.name} = {summary(step.input.value)}"
    if step.kind == "sign":
        cure = "Train through tg.sigmoid or tg.tanh, or use the perceptron rule (tg.Perceptron)."
        return "sign is flat on both sides of its jump.", cure
    if not np.any(step.upstream) or _is_satisfied_hinge(step):
        return None
    if step.kind == "relu":
        return f"The relu is dead: its input {x} is nowhere above 0.", _REVIVE
    is_main_input = step.index == 0 or len(node.leaving) == 1
    if step.kind in ("clip", "maximum", "minimum", "where") and is_main_input:
        cure = "Bring the input into range, or bound it with tg.sigmoid or tg.softplus."
        return f"{step.op} never chooses its input {x}.", cure
    if step.kind in ("softmax", "log_softmax", "cross_entropy") and node.kind:
        axis = node.call.settings.get("axis", -1)
        if np.all(np.ones_like(step.input.value).sum(axis=axis) == 1):
            cure = "Give it one logit per class, or use a sigmoid for yes or no."
            return "A softmax over a single class is always 1.", cure
    if step.kind in ("matmul", "multiply") and step.input.op:
        other = node.inputs[1 - step.index]
        if other.gradient is not None and not np.any(other.value):
            cure = "Start a network's weights at small random values, not at 0."
            return f"{other.name} is all zeros.", cure
    if not node.kind:
        cure = "If the op is not meant to be flat there, check its rule with tg.gradcheck."
        return f"The rule of {step.op} returns 0 at {x}.", cure
    return None


def _is_satisfied_hinge(step: Step) -> bool:
    """max(0, 1 − y·z) is flat where the margin is met, and that is its aim."""
    margin = step.input
    is_hinge = step.kind in ("relu", "maximum") and margin.kind == "subtract"
    return is_hinge and margin.inputs[0].is_literal and bool(np.all(step.upstream >= 0))


def _dead_units(relu: Node) -> list[Finding]:
    """Columns that are off for every row: most of a layer, or any that is far from waking."""
    z = relu.inputs[0].value
    if z.ndim != 2 or len(z) < FEWEST_ROWS:
        return []
    highest, dead = z.max(axis=0), z.max(axis=0) <= 0
    if dead.all() or not dead.any():
        return []
    hopeless = highest < -3 * np.abs(z[:, ~dead]).max(axis=0).mean()
    if not hopeless.any() and (dead.mean() < MAX_DEAD or dead.sum() < 8):
        return []
    unit = int(highest.argmin())
    cause = (
        f"{dead.sum()} of {len(dead)} relu units are dead: they are off for all {len(z)} rows, so "
        f"their weights get no gradient. "
        f"The input of unit {unit} is at most {number(highest[unit])}."
    )
    return [finding("dead units", relu, (int(z[:, unit].argmax()), unit), cause, _REVIVE)]
