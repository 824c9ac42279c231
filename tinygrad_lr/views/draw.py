"""`draw`: the computation as a Graphviz graph."""

from collections import Counter
from collections.abc import Callable
from html import escape
from itertools import groupby

import graphviz
import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.files import StrPath
from tinygrad_lr.nn import Sequential
from tinygrad_lr.text import summary
from tinygrad_lr.views import folding
from tinygrad_lr.views.folding import box_of
from tinygrad_lr.views.notation import forward_formula, rule_formula
from tinygrad_lr.views.palette import BLUE, GREY, VERMILION
from tinygrad_lr.views.records import Node, Records, Step
from tinygrad_lr.views.render import Drawing

FONT = {"fontname": "DejaVu Sans,Helvetica,Arial,sans-serif", "fontsize": "12"}
PARAMETER_FILL, CONSTANT_FILL, OP_FILL = "#FCE3B0", "#ECECEC", "#D5EAF8"
FOLD = "fold"
LONGEST_ROW = 6  # a longer chain of ops runs down the page


def draw(tensor: Tensor, path: StrPath | None = None, *, limit: int = 80) -> Drawing:
    """The graph behind `tensor`, with values, gradients and each edge's local derivative.

    With a `path` ending in .svg, .png, .pdf or .dot, it is also written there. A graph of more
    than `limit` nodes is folded in the middle.
    """
    seed = tensor.grad if isinstance(tensor, Tensor) else None

    def gradient_text(node: Node) -> list[str]:
        if seed is None:
            return ["grad not computed"]
        lines, stored = [f"grad {summary(node.gradient)}"], node.item.grad
        if stored is not None and summary(stored) != summary(node.gradient):
            lines.append(f"but .grad holds {summary(stored)}")  # other passes have added to it
        return lines

    drawing = Picture(Records(tensor, seed), gradient_text, limit).drawing
    if path is not None:
        drawing.write(path)
    return drawing


class Picture:
    """Builds the drawing. `node_ids` and `edge_ids` say what its parts are called in SVG."""

    def __init__(
        self, records: Records, gradient_text: Callable[[Node], list[str]], limit: int
    ) -> None:
        self._gradient_text = gradient_text
        self._selection = selection = folding.select(records.nodes, limit)
        self._calls = folding.module_calls(records.nodes, selection.shown)
        levels = folding.levels(records.nodes, selection.shown)
        has_arrays = any(np.size(node.value) > 2 for node in selection.shown)  # wider boxes
        is_tall = len(levels) + has_arrays > LONGEST_ROW
        # A tall graph with few branches reads like a program: a line per op, its leaf beside it.
        self._is_listing = is_tall and sum(map(len, levels)) < 1.3 * len(levels)
        self._lone_ops = {ops[0] for ops in levels if len(ops) == 1 and self._is_listing}
        self.node_ids = {node: f"n{i}" for i, node in enumerate(selection.shown)}
        self.edge_ids: dict[Step, str] = {}

        spacing = {"nodesep": "0.2", "ranksep": "0.1" if is_tall else "0.2", "pad": "0.15"}
        self.drawing = Drawing(
            "computation",
            format="svg",
            graph_attr={"rankdir": "TB" if is_tall else "LR", **spacing, **FONT},
            node_attr={"shape": "plain", **FONT},
            edge_attr={"color": GREY, "arrowsize": "0.7", **FONT},
        )
        self._add_nodes(self.drawing, selection.shown, 0)
        for node in selection.shown:
            self._add_edges(node)
        if selection.folded:
            self._add_fold(len(selection.shown))
        if not records.root.item.requires_grad:
            self.drawing.attr(label="No graph is recorded, since nothing requires a gradient.")

    def _add_nodes(self, graph: graphviz.Digraph, nodes: list[Node], level: int) -> None:
        """Nodes, inside one cluster for each module call around them."""

        def call_of(node: Node) -> int:
            calls = self._calls[node]
            return calls[level].start if level < len(calls) else -1

        for start, group in groupby(sorted(nodes, key=call_of), call_of):
            members = list(group)
            if start < 0:
                for node in members:
                    self._add_node(graph, node, members)
                continue
            module = self._calls[members[0]][level].module
            label = "Sequential" if type(module) is Sequential else repr(module)[:60]
            with graph.subgraph(name=f"cluster_{self.node_ids[members[0]]}_{level}") as cluster:
                cluster.attr(label=f"<{_text(label)}>", labeljust="l", fontcolor=GREY)
                cluster.attr(style="rounded", color="#B5B5B5", margin="6", fontsize="11")
                self._add_nodes(cluster, members, level + 1)

    def _add_node(self, graph: graphviz.Digraph, node: Node, neighbours: list[Node]) -> None:
        name = self.node_ids[node]
        column = {"group": "ops"} if node in self._lone_ops else {}
        graph.node(name, self._box(node), id=name, **column)
        leaves = [x for x in map(box_of, node.inputs) if not x.inputs and len(x.users) == 1]
        beside = sorted((x for x in leaves if x in neighbours), key=lambda x: x.is_parameter)
        if node in self._lone_ops and beside:
            graph.body.append(f"\t{{rank=same {self.node_ids[beside[-1]]} {name}}}\n")

    def _box(self, node: Node) -> str:
        title = f"<B>{_text(node.name)}</B>"
        if node.inputs:
            title += f" = {_text(forward_formula(node))}"
        shape = f"{np.shape(node.value)}  " if np.ndim(node.value) else ""
        fill = OP_FILL if node.inputs else PARAMETER_FILL if node.is_parameter else CONSTANT_FILL
        cells = [_cell(title, fill), _cell(shape + summary(node.value))]
        if node.gradient is not None:
            cells += [_cell(text, ink=BLUE) for text in self._gradient_text(node)]
        table = f'BORDER="1" CELLBORDER="0" CELLSPACING="0" CELLPADDING="3" COLOR="{GREY}"'
        rows = ("<VR/>" if self._is_listing else "</TR><TR>").join(cells)
        return f'<<TABLE {table} BGCOLOR="white"><TR>{rows}</TR></TABLE>>'

    def _add_edges(self, node: Node) -> None:
        steps = {step.index: step for step in node.leaving}
        for index, source in enumerate(node.inputs):
            if box_of(source) not in self.node_ids:
                continue
            style = {}
            if step := steps.get(index):
                style = {"id": f"e{len(self.edge_ids)}", **_edge_style(step)}
                merged = source.leaving if box_of(source) is not source else []
                self.edge_ids.update(dict.fromkeys([step, *merged], style["id"]))
            self.drawing.edge(self.node_ids[box_of(source)], self.node_ids[node], **style)

    def _add_fold(self, shown: int) -> None:
        folded = self._selection.folded
        counts = Counter(node.op or "leaf" for node in folded).most_common(4)
        lines = [f"<B>{len(folded):,} of {len(folded) + shown:,} nodes folded</B>"]
        lines += [f"{count:,} × {_text(op)}" for op, count in counts]
        self.drawing.node(
            FOLD, f"<{'<BR/>'.join(lines)}>", shape="box3d", margin="0.15", group="ops"
        )
        sources = {box_of(x) for node in folded for x in node.inputs}
        for node, name in self.node_ids.items():
            if node in sources:
                self.drawing.edge(name, FOLD, style="dotted")
            if any(box_of(x) not in self.node_ids and not x.is_literal for x in node.inputs):
                self.drawing.edge(FOLD, name, style="dotted")


def _edge_style(step: Step) -> dict[str, str]:
    if step.dies:  # told apart by dashes, width and words, not by colour alone
        label = _padded("<B>× 0</B><BR/>gradient dies<BR/><FONT POINT-SIZE='3'> </FONT>")
        colours = {"color": VERMILION, "fontcolor": VERMILION, "class": "dead"}
        return {"label": label, "style": "dashed", "penwidth": "2.5", **colours}
    if step.local is None:
        rule = rule_formula(step, "g")
        text = rule.text if rule and len(rule.text) <= 24 else ""
        if text and box_of(step.input) is not step.input:
            text = f"({text})ᵀ"
    else:
        is_even = step.local.size and np.all(step.local == step.local.flat[0])
        text = f"× {summary(step.local.flat[0] if is_even else step.local)}"
    if text and step.summed_axes:
        text += ", summed"
    return {"label": _padded(_text(text)) if text else ""}


def _cell(content: str, fill: str = "white", ink: str = "black") -> str:
    # The space at the end leaves room for a viewer whose font runs wider.
    return f'<TD ALIGN="LEFT" BGCOLOR="{fill}"><FONT COLOR="{ink}">{content} </FONT></TD>'


def _padded(content: str) -> str:
    return (
        f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="3"><TR><TD>{content}</TD></TR></TABLE>>'
    )


def _text(text: str) -> str:
    """Text inside a Graphviz HTML label, where a backslash starts an escape too."""
    return escape(text, quote=False).replace("\\", "\\\\")
