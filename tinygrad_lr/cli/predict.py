"""`tinygrad-lr predict`: a saved model's answer for every row of a table."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lr.cli.table_options import (
    Decimal,
    Encoding,
    File,
    HeaderRow,
    Separator,
    Sheet,
    refuse_to_overwrite,
)
from tinygrad_lr.files import write_atomically


def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model.json from fit or tg.save.")
    ],
    file: File,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write, in place of standard output.")
    ] = None,
    sheet: Sheet = None,
    separator: Separator = None,
    header_row: HeaderRow = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Write each row of a table as CSV, with its predicted label and probability."""
    from tinygrad_lr.data.grid import FileOptions
    from tinygrad_lr.data.model_file import load
    from tinygrad_lr.data.predictions import as_csv, layout_of, position_notes, predict_table
    from tinygrad_lr.data.table import read_table

    if out:
        refuse_to_overwrite(model, [out])
        refuse_to_overwrite(file, [out])
        if out.suffix.lower() in (".xlsx", ".xls", ".json"):
            raise ValueError(f"predictions are written as CSV, so --out cannot end in {out.suffix}")
    classifier = load(model)
    layout = layout_of(classifier)
    names = [] if layout.positions else layout.columns
    table = read_table(file, names, FileOptions(sheet, separator, header_row, decimal, encoding))
    answers = predict_table(classifier, layout, table)
    if out:
        write_atomically(out, as_csv(table, answers))
    else:
        typer.echo(as_csv(table, answers).encode(), nl=False)  # UTF-8, whatever the terminal's

    for note in table.notes + position_notes(layout, table):
        typer.echo(f"Note: {note}", err=True)
    reasons = answers["reason"][answers["reason"] != ""]
    typer.echo(f"Scored {len(answers) - len(reasons):,} of {len(answers):,} rows.", err=True)
    if len(reasons):
        typer.echo(f"The first left out is row {reasons.index[0]}: {reasons.iloc[0]}.", err=True)
