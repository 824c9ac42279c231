"""`explain`: a backward pass written out, one multiplication at a time."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import TypeVar

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.validation import require_graph
from tinygrad_lr.text import for_terminal, summary
from tinygrad_lr.views.equations import Equation, describe, equation, gradient_name, start
from tinygrad_lr.views.palette import BLUE
from tinygrad_lr.views.records import Records

T = TypeVar("T")
BACKWARD = "Backward: upstream gradient × local derivative = contribution"


class Explanation:
    """Prints as text, shows as a table in a notebook, and gives `.markdown()` for a handout.

    `.steps` holds the record of every edge, however much of the text is abridged.
    """

    def __init__(self, records: Records, limit: int | None) -> None:
        self.steps = records.steps
        self._start = start(records)
        nodes = [node for node in records.nodes if not node.is_literal]
        parameters = [node for node in nodes if node.is_parameter]
        # In each list, a string says what has been left out.
        self._forward: list[str | tuple[str, str]] = []
        previous = None
        leaves, ops = [x for x in nodes if not x.inputs], [x for x in nodes if x.inputs]
        for x in _abridged(leaves, limit, "inputs") + _abridged(ops, limit, "operations"):
            if isinstance(x, str):
                self._forward.append(x)
            else:
                line = x.line if x.inputs else None
                self._forward.append((describe(x), str(line) if line and line != previous else ""))
                previous = line
        self._backward = [
            x if isinstance(x, str) else (x[0], equation(records, x[1]))
            for x in _abridged(list(enumerate(self.steps, 1)), limit, "steps")
        ]
        self._gradients = [
            x if isinstance(x, str) else f"{gradient_name(records, x)} = {summary(x.gradient)}"
            for x in _abridged(parameters, limit, "gradients")
        ]

    def __repr__(self) -> str:
        return for_terminal("\n".join(self._lines()))

    def _lines(self) -> Iterator[str]:
        yield "Forward"
        width = min(48, max(len(row[0]) for row in self._forward))
        for row in self._forward:
            yield f"  {row}" if isinstance(row, str) else f"  {row[0]:{width}}   {row[1]}".rstrip()
        yield from ("", BACKWARD, f"  {self._start}")
        for entry in self._backward:
            yield ""
            if isinstance(entry, str):
                yield f"  {entry}"
                continue
            position, step = entry
            yield f"{position:3}. {step.title}" + (f"   [{step.line}]" if step.line else "")
            yield from (f"     {text}" for text in (step.symbols, _worked(step), *step.notes))
        yield from ("", "Gradients", *(f"  {text}" for text in self._gradients))

    def markdown(self) -> str:
        """The explanation as Markdown."""
        lines = ["### Forward", ""]
        for row in self._forward:
            cells = [row] if isinstance(row, str) else row
            lines.append("- " + ", from ".join(_code(cell) for cell in cells if cell))
        lines += ["", f"### {BACKWARD}", "", _code(self._start), ""]
        for entry in self._backward:
            if isinstance(entry, str):
                lines += ["", entry, ""]
                continue
            position, step = entry
            lines.append(f"{position}. {_code(step.title)}")
            parts = (step.symbols, _worked(step), *step.notes, step.line)
            lines += [f"{'':{len(str(position)) + 2}}- {_code(text)}" for text in parts if text]
        lines += ["", "### Gradients", "", *(f"- {_code(text)}" for text in self._gradients)]
        return "\n".join(lines) + "\n"

    def _repr_html_(self) -> str:
        rows = [_heading("Forward")]
        for row in self._forward:
            rows.append(_row(*map(escape, (row, "") if isinstance(row, str) else row)))
        rows += [_heading(BACKWARD), _row(escape(self._start))]
        for entry in self._backward:
            if isinstance(entry, str):
                rows.append(_row(escape(entry)))
                continue
            position, step = entry
            worked = f'<b style="color:{BLUE}">{escape(_worked(step))}</b>'
            notes = [f"<i>{escape(note)}</i>" for note in step.notes]
            parts = [escape(f"{position}. {step.title}"), escape(step.symbols), worked, *notes]
            rows.append(_row("<br>&emsp;".join(parts), escape(step.line)))
        rows += [_heading("Gradients"), *(_row(escape(text)) for text in self._gradients)]
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def explain(loss: Tensor, limit: int | None = 40) -> Explanation:
    """Every step of `loss.backward()`, in symbols and numbers. Changes no `.grad`.

    Past `limit` steps the middle is left out; `limit=None` shows all.
    """
    records = Records(loss)
    require_graph(loss)
    if limit is not None and limit < 1:
        raise ValueError(f"limit must be at least 1, or None, not {limit}")
    return Explanation(records, limit)


def _abridged(items: Sequence[T], limit: int | None, noun: str) -> list[T | str]:
    if limit is None or len(items) <= limit:
        return list(items)
    gap = f"… abridged: {len(items) - limit:,} of {len(items):,} {noun} are left out (see limit=) …"
    return [*items[: limit - limit // 2], gap, *items[len(items) - limit // 2 :]]


def _worked(step: Equation) -> str:
    return f"= {step.numbers} = {step.result}" if step.numbers else f"= {step.result}"


def _code(text: str) -> str:
    """A Markdown code span that no name can break out of."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _heading(text: str) -> str:
    return f'<tr><th colspan="2" style="text-align:left;padding-top:1em">{text}</th></tr>'


def _row(main: str, source: str = "") -> str:
    cell = '<td style="text-align:left;vertical-align:top'
    return f'<tr>{cell}">{main}</td>{cell};opacity:.7;font-family:monospace">{source}</td></tr>'
