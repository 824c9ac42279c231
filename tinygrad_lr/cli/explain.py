"""`tinygrad-lr explain`: backprop through a typed formula."""

from pathlib import Path
from typing import Annotated

import typer


def explain(
    formula: Annotated[str, typer.Argument(help='Such as "sigmoid(w*x + b)". ^ is a power.')],
    values: Annotated[
        list[str] | None, typer.Argument(help="One per variable: w=2, or a vector x=[1,1].")
    ] = None,
    graph: Annotated[
        Path | None, typer.Option(help="Draw the graph to this .svg, .png, .pdf or .dot file.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write the step-by-step page here.")] = None,
    numpy: Annotated[
        bool, typer.Option("--numpy", help="Print the passes as a NumPy program instead.")
    ] = False,
) -> None:
    """Show every step of backprop through a formula."""
    import numpy as np

    import tinygrad_lr as tg
    from tinygrad_lr.views.formula import Formula, read_values

    parsed, arrays = Formula(formula), read_values(values or [])
    out = parsed.evaluate({k: tg.Tensor(x, requires_grad=True, name=k) for k, x in arrays.items()})
    if not isinstance(out, tg.Tensor):
        raise ValueError('the formula needs a variable to differentiate by, as in "x^2" x=3')
    out.name = out.name or "out"

    with np.errstate(all="ignore"):
        out.backward(np.ones(out.shape))
        if graph:
            tg.draw(out, graph)
        if html:
            tg.replay(out, html)
        if numpy:
            every_argument = tuple(range(len(arrays)))
            compiled = tg.jit(tg.value_and_grad(parsed.function(list(arrays)), every_argument))
            compiled(*arrays.values())
            print(compiled.source, end="")
        else:
            print(tg.explain(out, limit=None))
            if findings := tg.diagnose(out):
                print(f"\n{findings}")
    for path in filter(None, (graph, html)):
        typer.echo(f"Wrote {path}", err=True)
