"""Each record in words, symbols and numbers: the text that `explain` and `replay` share."""

from typing import NamedTuple

import numpy as np

from tinygrad_lr.codegen.syntax import PRODUCT, Text
from tinygrad_lr.text import MAX_LISTED, summary
from tinygrad_lr.views.notation import forward_formula, rule_formula
from tinygrad_lr.views.records import Node, Records, Step

MAX_TERMS = 6  # of a fork's sum


class Equation(NamedTuple):
    """`symbols`, then `numbers` = `result`."""

    title: str
    symbols: str
    numbers: str
    result: str
    notes: list[str]
    line: str


def gradient_name(records: Records, node: Node) -> str:
    return f"∂{records.root.name}/∂{f'({node.name})' if node.name[-1] == 'ᵀ' else node.name}"


def describe(node: Node) -> str:
    """A forward step, such as `z = t₁ + b = −1`."""
    formula = f" = {forward_formula(node)}" if node.inputs else ""
    text = f"{node.name}{formula} = {summary(node.value)}"
    if node.kind == "matmul":
        return f"{text}, shapes {forward_formula(node, _shape)} → {_shape(node)}"
    return f"{text}, shape {_shape(node)}" if np.size(node.value) > MAX_LISTED else text


def start(records: Records) -> str:
    root = records.root
    text = f"Start from {gradient_name(records, root)} = 1."
    if root.value.size != 1:
        text = f"{root.name} is an array, so this differentiates its sum: start from all 1s."
    if any(np.size(node.value) > MAX_LISTED for node in records.nodes):
        text += " [a … b] gives an array's lowest and highest element."
    return text


def equation(records: Records, step: Step) -> Equation:
    upstream, notes = gradient_name(records, step.output), _notes(records, step)
    if step.local is None:
        rule = rule_formula(step, upstream)
        symbols = rule.text if rule else f"{step.op}'s rule applied to {upstream}"
        shapes = rule_formula(step, str(step.upstream.shape), _shape)
        numbers = ""
        if shapes and step.kind == "matmul":
            notes.insert(0, f"Shapes: {shapes.text} → {np.shape(step.returned)}.")
    else:
        local = rule_formula(step) or Text(f"∂{step.output.name}/∂{step.input.name}")
        symbols = f"{upstream} × {local.at_least(PRODUCT)}"
        numbers = f"{summary(step.upstream)} × {summary(step.local)}"
    sign = "+=" if len(step.input.arriving) > 1 else "="
    if step.summed_axes:
        symbols = f"sum({symbols})"
        numbers = numbers and f"sum({numbers})"
    return Equation(
        title=f"{step.output.name} = {forward_formula(step.output)}, back to {step.input.name}",
        symbols=f"{gradient_name(records, step.input)} {sign} {symbols}",
        numbers=numbers,
        result=summary(step.contribution),
        notes=notes,
        line=str(step.output.line or ""),
    )


def _notes(records: Records, step: Step) -> list[str]:
    notes, node = [], step.input
    if step.detour and step is step.output.leaving[0]:
        notes.append(step.detour)
    if step.dies:
        notes.append(f"The gradient dies here: × 0. Nothing reaches {node.name} along this edge.")
    if step.summed_axes:
        axes = ", ".join(map(str, step.summed_axes))
        notes.append(
            f"{node.name} was broadcast from {_shape(node)} to {np.shape(step.returned)}, so "
            f"{summary(step.returned)} is summed over {'axes' if ',' in axes else 'axis'} {axes}."
        )
    uses = len(node.arriving)
    if uses > 1 and step is node.arriving[-1]:
        terms = [summary(x.contribution) for x in node.arriving[:MAX_TERMS]]
        total = " + ".join(terms + ["…"] * (uses > MAX_TERMS))
        notes.append(
            f"The {uses} contributions add up: {gradient_name(records, node)} = {total} = "
            f"{summary(step.total)}."
            + (f" Only now can {node.name} pass its gradient on." if node.leaving else "")
        )
    elif uses > 1:
        waits = (
            ", so it must wait for the rest before it passes anything on" if node.leaving else ""
        )
        times = "twice" if uses == 2 else f"{uses} times"
        notes.append(f"A fork: {node.name} is used {times}{waits}. So far {summary(step.total)}.")
    return notes


def _shape(node: Node) -> str:
    return str(np.shape(node.value))
