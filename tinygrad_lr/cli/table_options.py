"""The options on reading a table, which `fit` and `predict` share."""

import csv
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
Multiline = Annotated[
    bool,
    typer.Option(
        "--multiline",
        help="Quoted cells may hold lines that look like rows.",
        rich_help_panel=PANEL,
    ),
]


def split_names(typed: list[str] | None) -> list[str]:
    """The names in options such as a,b. One that holds a comma goes in double quotes."""
    rows = csv.reader("\n".join(typed or []).splitlines(), skipinitialspace=True)
    return [name for row in rows for name in row if name.strip()]
