"""The options on reading a table, which `fit` and `predict` share, and their care for that file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

PANEL = "Reading the file (rarely needed: a message says when)"

File = Annotated[Path, typer.Argument(metavar="FILE", help="A table: CSV, TSV or xlsx.")]
Sheet = Annotated[
    str | None, typer.Option(help="The name of the workbook's sheet.", rich_help_panel=PANEL)
]
Separator = Annotated[
    str | None,
    typer.Option(
        help='The character between cells, or "tab".',
        callback=lambda typed: "\t" if typed in ("tab", r"\t") else typed,
        rich_help_panel=PANEL,
    ),
]
HeaderRow = Annotated[
    int | None,
    typer.Option(min=0, help="The row of column names, or 0 for none.", rich_help_panel=PANEL),
]
Decimal = Annotated[
    str | None,
    typer.Option(
        help='The decimal mark in a number like 1,234: "." or ",".', rich_help_panel=PANEL
    ),
]
Encoding = Annotated[
    str | None, typer.Option(help="The text encoding, such as cp1250.", rich_help_panel=PANEL)
]


def refuse_to_overwrite(source: Path, outputs: Iterable[Path]) -> None:
    """The same file can go by many paths: through a link, or in another letter case."""
    for output in outputs:
        if output.resolve().exists() and output.resolve().samefile(source):
            raise ValueError(f"writing {output} would overwrite the input. Choose another --out")
