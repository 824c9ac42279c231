"""`replay`: one self-contained page on which a reader steps through the backward pass."""

import json
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.validation import require_graph
from tinygrad_lr.engine.values import Array
from tinygrad_lr.files import StrPath, write_atomically
from tinygrad_lr.text import summary
from tinygrad_lr.views.draw import Picture
from tinygrad_lr.views.equations import describe, equation, gradient_name, start
from tinygrad_lr.views.folding import box_of
from tinygrad_lr.views.records import Node, Records, Step

HEATMAP_SIDE = 16  # a larger array shows its top left corner
INTRODUCTION = (
    "The forward pass is done. Each step carries the gradient back along one edge: "
    "upstream gradient × local derivative = contribution."
)


class Replay:
    """The page. It shows in a notebook, and `.html` holds its text."""

    def __init__(self, html: str) -> None:
        self.html = html

    def __repr__(self) -> str:
        return "<a replay page: show it in a notebook, or give tg.replay a path to write it to>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-scripts" title="Backprop replay" '
            'style="width:100%;height:680px;border:0"></iframe>'
        )


def replay(loss: Tensor, path: StrPath | None = None, *, limit: int = 300) -> Replay:
    """A page that steps through `loss.backward()`, written to `path` if one is given.

    It works offline and changes no `.grad`. A graph of more than `limit` nodes is folded.
    """
    records = Records(loss)
    require_graph(loss)
    picture = Picture(records, lambda node: [_widest_gradient(node)], limit)
    steps = [step for step in records.steps if step in picture.edge_ids]
    left_out = len(records.steps) - len(steps)
    folded = f"This graph is folded: {left_out:,} of its steps are left out."
    data = {
        "start": {
            "title": describe(records.root),
            "symbols": start(records),
            "line": str(records.root.line or ""),
            "notes": [INTRODUCTION, *[folded] * bool(left_out)],
            "node": picture.node_ids[records.root],
            "total": summary(records.root.gradient),
        },
        "learning": [name for node, name in picture.node_ids.items() if node.gradient is not None],
        "steps": [_frame(records, picture, step) for step in steps],
    }
    svg = picture.drawing.pipe("svg", encoding="utf-8")
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=_asset("graph.js") + _asset("heatmap.js") + _asset("steps.js"),
        graph=svg[svg.index("<svg") :],
        data=json.dumps(data, ensure_ascii=False).replace("<", "\\u003c"),
    )
    if path is not None:
        write_atomically(path, page)
    return Replay(page)


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _widest_gradient(node: Node) -> str:
    """The picture stays fixed, so each box is laid out for the longest text it will show."""
    totals = [summary(step.total) for step in node.arriving[-50:]]
    return f"grad {max([summary(node.gradient), *totals], key=len)}"


def _frame(records: Records, picture: Picture, step: Step) -> dict[str, Any]:
    factors = [("local derivative", step.local)]
    if step.local is None:  # as for a matrix product, whose rule uses the other matrix
        others = [x for i, x in enumerate(step.output.inputs[:2]) if i != step.index]
        factors = [(x.name, x.value) for x in others if step.kind == "matmul"]
    arrays = [("upstream gradient", step.upstream), *factors, ("contribution", step.contribution)]
    is_scalar = all(np.ndim(array) == 0 for _, array in arrays)
    # The quiz asks for one number: of an array, the largest element among those on show.
    corner = _corner(step.contribution)
    flat = np.nan_to_num(np.abs(corner)).argmax() if corner.size else 0
    row, column = divmod(int(flat), max(corner.shape[1], 1))
    shape = np.shape(step.contribution)
    element = np.unravel_index(row * shape[-1] + column, shape) if shape and corner.size else ()
    target = gradient_name(records, step.input)
    at = f"element [{', '.join(map(str, element))}] of " if shape else ""
    return {
        **equation(records, step)._asdict(),
        "edge": picture.edge_ids[step],
        "node": picture.node_ids[box_of(step.input)],
        "total": summary(step.total) if box_of(step.input) is step.input else None,
        "arrays": [] if is_scalar else [_heatmap(*captioned) for captioned in arrays],
        "question": f"What is {at}this edge's contribution to {target}?",
        "answer": _exact(corner[row, column]) if corner.size else "0",
    }


def _corner(array: Array) -> Array:
    """As a matrix, with any leading axes stacked into its rows, cut to the size of a heatmap."""
    array = np.atleast_2d(array)
    rows = array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1])
    return rows[:HEATMAP_SIDE, :HEATMAP_SIDE]


def _heatmap(caption: str, array: Array) -> dict[str, Any]:
    rows = [[_exact(x) for x in row] for row in _corner(array)]
    return {"caption": caption, "shape": np.shape(array), "rows": rows}


def _exact(x: float) -> str:
    """A number as text that JavaScript can read, since JSON has no NaN or infinity."""
    return json.dumps(float(f"{x:.6g}") + 0.0)
