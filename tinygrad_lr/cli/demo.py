"""`tinygrad-lr demo`: the whole idea, on real penguins."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the pictures.")] = Path(
        "out"
    ),
) -> None:
    """Train a neuron on the Palmer penguins, check its gradient, and draw its graph."""
    out.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made fails before the work
    from tinygrad_lr.cli.demo_story import tell

    tell(out)
