"""A forward and a backward pass as JSON, for the component that `replay` and the playground show.

    scene = scene_of(loss, live=True)
    scene.data     # JSON: the steps, and the text of every box and edge by its id
    scene.key      # equal for two scenes with the same layout; it is in data["key"] too
    scene.svg()    # the graph without its numbers; Graphviz runs only for a new key
    script()       # the JavaScript that shows them: see page/replay.js

In `data`:

    boxes      by id: name, value and gradient (as text, the gradient None for a constant)
    edges      by id: label, dies
    steps      the inputs, each op in turn, the start of the backward pass, each edge in turn
    backward   the position in `steps` at which the backward pass starts
    arrays     the elements of the arrays that boxes and steps refer to by position
    finding    the first NaN or dead edge, or None

A caller may append steps of its own, such as a weight's update. A step needs only a `title`. It
may have a `label` (for "Backward 2 of 5"), `symbols`, `numbers`, a `result`, a list of `notes`, a
source `line`, and a list of the `boxes` to point at.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from json import dumps
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.validation import require_graph
from tinygrad_lr.engine.values import Array
from tinygrad_lr.text import MAX_LISTED, number, summary
from tinygrad_lr.views.diagnose import findings_in
from tinygrad_lr.views.equations import describe, equation, gradient_name, start
from tinygrad_lr.views.folding import box_of
from tinygrad_lr.views.notation import forward_formula
from tinygrad_lr.views.picture import DIES, FOLD, Picture, Slot, edge_text, room_for, shape_text
from tinygrad_lr.views.quiz import questions
from tinygrad_lr.views.records import Node, Records, Step
from tinygrad_lr.views.render import render

MAX_ELEMENTS = 100_000  # of all arrays together
WIDE_NUMBER = -0.01234  # a live scene has room for this, and squeezes a longer one
Json = dict[str, Any]


class Scene(NamedTuple):
    data: Json
    key: str
    dot: str  # the graph's source, which holds no value or gradient

    def svg(self) -> str:
        return _laid_out(self.dot)


def scene_of(loss: Tensor, *, limit: int = 300, live: bool = False) -> Scene:
    """The passes through `loss`. It starts no process and changes no `.grad`.

    A `live` scene is one of many whose numbers change. It has no quiz, and its layout depends only
    on names, formulas and shapes. A plain number is part of a formula, so one that is to change
    should be a Tensor.
    """
    records = Records(loss)
    require_graph(loss)
    picture, arrays = Picture(records, limit), _Arrays()
    boxes = {node: _box(node, arrays, live) for node in picture.shown}
    edges = {step: _edge(step, live) for step in picture.edges}
    forward = _labelled("Forward", _forward_steps(picture, arrays))
    backward = _labelled("Backward", _backward_steps(picture, arrays, with_quiz=not live))
    dot = picture.drawing(  # the page writes the text into these slots
        {node: [Slot("?", room) for room in box["rooms"]] for node, box in boxes.items()},
        {step: Slot("?", *edge["rooms"]) for step, edge in edges.items()},
        narrow=True,
    ).source
    key = sha256(dot.encode()).hexdigest()[:16]
    data = {
        "key": key,
        "boxes": {picture.node_ids[node]: box for node, box in boxes.items()},
        "edges": {picture.edge_ids[step]: edge for step, edge in edges.items()},
        "steps": forward + backward,
        "backward": len(forward),
        "arrays": arrays.as_json(),
        "finding": _first_fault(picture, forward, backward),
    }
    return Scene(data, key, dot)


def script() -> str:
    """JavaScript that defines `mountReplay` and nothing else, with its markup and styles."""
    parts = [f"const MARKUP = {dumps(asset('replay.html'))}, STYLE = {dumps(asset('replay.css'))};"]
    parts += map(asset, ("graph.js", "heatmap.js", "quiz.js", "replay.js"))
    body = "\n".join(parts)
    return (
        f'globalThis.mountReplay = (() => {{\n"use strict";\n{body}\nreturn mountReplay;\n}})();\n'
    )


def asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def _laid_out(dot: str) -> str:
    svg = render(dot, "svg").decode()
    return svg[svg.index("<svg") :]


def _wide(like: Array) -> str:
    """A wide summary for an array of this shape."""
    if np.size(like) > MAX_LISTED:
        return summary(np.linspace(WIDE_NUMBER, -WIDE_NUMBER, MAX_LISTED + 1))
    return summary(np.full(np.shape(like), WIDE_NUMBER))


class _Arrays:
    """Holds each array once, however many boxes and steps show it."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []
        self._positions: dict[int, int] = {}

    def refer(self, caption: str, array: Array) -> Json:
        if id(array) not in self._positions:
            self._positions[id(array)] = len(self._arrays)
            self._arrays.append(array)
        return {"caption": caption, "array": self._positions[id(array)]}

    def figures(self, captioned: list[tuple[str, Array]]) -> list[Json]:
        """The figures of a step. Single numbers need none."""
        if all(np.ndim(array) == 0 for _, array in captioned):
            return []
        return [self.refer(caption, array) for caption, array in captioned]

    def as_json(self) -> list[Json]:
        """Elements as the page prints them. Small arrays are whole, and the rest share the room."""
        room, kept = MAX_ELEMENTS, {}
        for done, array in enumerate(sorted(self._arrays, key=np.size)):
            first = np.asarray(array).flat[: room // (len(self._arrays) - done)]
            kept[id(array)] = [number(x) for x in first.tolist()]
            room -= len(first)
        return [{"shape": list(np.shape(x)), "elements": kept[id(x)]} for x in self._arrays]


def _box(node: Node, arrays: _Arrays, live: bool) -> Json:
    def room(lead: str, *shown: Array) -> int:
        return room_for(lead) + room_for(
            "?", *([_wide(node.value)] if live else map(summary, shown))
        )

    figures, rooms = [arrays.refer(node.name, node.value)], [room(shape_text(node), node.value)]
    if node.gradient is not None:
        rooms.append(room("grad ", node.gradient, *(x.total for x in node.arriving[:MAX_LISTED])))
        figures.append(arrays.refer(f"grad {node.name}", node.gradient))
    return {
        "name": node.name,
        "title": _title(node),
        "isInput": not node.inputs,
        "value": shape_text(node) + summary(node.value),
        "gradient": None if node.gradient is None else summary(node.gradient),
        "figures": figures,
        "rooms": rooms,
    }


def _edge(step: Step, live: bool) -> Json:
    text = edge_text(step)
    room = room_for(f"× {_wide(step.returned)}" if live else text, DIES)
    return {"label": DIES if step.dies else text, "dies": step.dies, "rooms": [room]}


def _title(node: Node) -> str:
    return f"{node.name} = {forward_formula(node)}" if node.inputs else node.name


def _labelled(phase: str, steps: Iterable[Json]) -> list[Json]:
    first, *rest = steps
    counted = [{**x, "label": f"{phase} {i} of {len(rest)}"} for i, x in enumerate(rest, 1)]
    return [{**first, "label": f"{phase} pass"}, *counted]


def _forward_steps(picture: Picture, arrays: _Arrays) -> Iterator[Json]:
    inputs = [node for node in picture.shown if not node.inputs]
    yield {
        "title": "The forward pass",
        "symbols": ",  ".join(f"{x.name} = {summary(x.value)}" for x in inputs[:MAX_LISTED])
        + (",  …" if len(inputs) > MAX_LISTED else ""),
        "notes": [
            "From the inputs, each step computes one value.",
            "Select a box at any time to see its value and its gradient.",
        ],
        "boxes": [picture.node_ids[x] for x in inputs[:MAX_LISTED]],
    }
    ops = [node for node in picture.records.nodes if node.inputs and box_of(node) is node]
    for is_shown, run in groupby(ops, picture.node_ids.__contains__):
        if not is_shown:
            note = f"The graph is folded here. Operations left out: {len(list(run)):,}."
            yield {"title": "Through the fold", "notes": [note], "computes": FOLD, "boxes": [FOLD]}
            continue
        for node in run:
            operands = [x for x in node.inputs[:MAX_LISTED] if not x.is_literal]
            is_listed = all(np.size(x.value) <= MAX_LISTED for x in node.inputs)
            yield {
                "title": f"Compute {node.name}",
                "line": str(node.line or ""),
                "symbols": _title(node),
                "numbers": forward_formula(node, lambda x: summary(x.value)) if is_listed else "",
                "result": summary(node.value),
                "computes": picture.node_ids[node],
                "boxes": [picture.id_of(x) for x in (node, *operands)],
                "figures": arrays.figures([(x.name, x.value) for x in (*operands, node)]),
            }


def _backward_steps(picture: Picture, arrays: _Arrays, with_quiz: bool) -> Iterator[Json]:
    records, root = picture.records, picture.records.root
    yield {
        "title": "The backward pass",
        "symbols": describe(root),
        "notes": [
            start(records),
            "Each step carries the gradient back along one edge: "
            "upstream gradient × local derivative = contribution.",
        ],
        "boxes": [picture.id_of(root)],
        "totals": {picture.id_of(root): summary(root.gradient)},
    }
    for is_drawn, run in groupby(records.steps, lambda step: _as_drawn(step) in picture.edge_ids):
        if not is_drawn:
            yield _across_the_fold(picture, list(run))
            continue
        for step in run:
            quiz = questions(records, step) if with_quiz else []
            yield {**_along_an_edge(picture, step, arrays), "questions": quiz}


def _as_drawn(step: Step) -> Step:
    """The step from Wᵀ to W shares the edge by which the gradient reached Wᵀ."""
    return step if box_of(step.output) is step.output else step.output.arriving[0]


def _along_an_edge(picture: Picture, step: Step, arrays: _Arrays) -> Json:
    factors = [("local derivative", step.local)]
    if step.local is None:  # as for a matrix product, whose rule uses the other matrix
        others = [x for i, x in enumerate(step.output.inputs[:2]) if i != step.index]
        factors = [(x.name, x.value) for x in others if step.kind == "matmul"]
    worked = [("upstream gradient", step.upstream), *factors, ("contribution", step.contribution)]
    box = picture.id_of(step.input)
    return {
        **equation(picture.records, step)._asdict(),
        "edge": picture.edge_ids[_as_drawn(step)],
        "boxes": [box, picture.id_of(_as_drawn(step).output)],
        "totals": {box: summary(step.total)} if step.input in picture.node_ids else {},
        "figures": arrays.figures(worked),
    }


def _across_the_fold(picture: Picture, steps: list[Step]) -> Json:
    """One step for a run of edges that are not drawn. It brings every box up to date."""
    totals = {step.input: step.total for step in steps if step.input in picture.node_ids}
    notes = [f"The graph is folded here. Edges left out: {len(steps):,}."]
    if totals:
        notes.append("Each box that the folded part uses gets its contributions from there.")
    for node, total in list(totals.items())[:MAX_LISTED]:
        notes.append(f"{gradient_name(picture.records, node)} is now {summary(total)}.")
    return {
        "title": "Back across the fold" if totals else "Back into the fold",
        "notes": notes,
        "edge": FOLD,
        "boxes": [FOLD, *(picture.node_ids[x] for x in totals)],
        "totals": {picture.node_ids[x]: summary(total) for x, total in totals.items()},
    }


def _first_fault(picture: Picture, forward: list[Json], backward: list[Json]) -> Json | None:
    """`diagnose`'s finding on the first NaN, infinity or dead edge, and the step that shows it."""
    faulty = [x for x in picture.records.steps if x.dies or not np.isfinite(x.total).all()]
    if not faulty and all(np.isfinite(x.value).all() for x in picture.records.nodes):
        return None
    for found in findings_in(picture.records):
        box = picture.id_of(found.node)
        edge = next((x for x in faulty if x.output is found.node), None)
        if found.kind.endswith("forward pass"):
            at = (i for i, step in enumerate(forward) if step.get("computes") == box)
        elif edge and (edge.dies or found.kind.endswith("backward pass")):
            drawn = picture.edge_ids.get(edge, FOLD)
            at = (i for i, step in enumerate(backward, len(forward)) if step.get("edge") == drawn)
        else:
            continue
        return {
            "title": f"{found.kind[0].upper()}{found.kind[1:]} at {found.node.name}",
            "cause": found.cause,
            "cure": found.cure,
            "box": box,
            "position": next(at, 0),  # an input is there from the start
        }
    return None
