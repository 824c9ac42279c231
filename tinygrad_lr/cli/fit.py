"""`tinygrad-lr fit`: from a table to a model, a report and pictures."""

import csv
import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tinygrad_lr.cli.table_options import Decimal, Encoding, File, HeaderRow, Separator, Sheet


class Model(StrEnum):
    logistic = "logistic"
    perceptron = "perceptron"
    mlp = "mlp"


def _setting(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Training (each model has its own defaults)")


def fit(
    file: File,
    target: Annotated[str, typer.Option(help="The column to predict, by name or number.")],
    features: Annotated[
        list[str] | None,
        typer.Option(help="Columns to learn from, as a,b. By default, all that suit."),
    ] = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(help="Columns in which every cell is a category, even 3 or NA."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(help="The label whose probability is wanted.")
    ] = None,
    model: Annotated[Model, typer.Option(help="The kind of model.")] = Model.logistic,
    test_size: Annotated[float, typer.Option(help="The share of rows kept for testing.")] = 0,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("out/fit"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    solver: Annotated[
        str | None, _setting("logistic: sgd or newton. perceptron: rule or sgd. mlp: adam or sgd.")
    ] = None,
    lr: Annotated[float | None, _setting("The learning rate.")] = None,
    epochs: Annotated[int | None, _setting("The most passes over the rows.")] = None,
    batch_size: Annotated[int | None, _setting("Rows for each step.")] = None,
    momentum: Annotated[
        float | None, _setting("How much of a step carries on to the next.")
    ] = None,
    weight_decay: Annotated[float | None, _setting("The penalty on large weights.")] = None,
    tol: Annotated[float | None, _setting("The gain in loss that is too small to go on.")] = None,
    hidden: Annotated[str | None, _setting("The mlp's layer sizes, as 16,16.")] = None,
    activation: Annotated[str | None, _setting("The mlp's: tanh, relu or sigmoid.")] = None,
    seed: Annotated[int, _setting("For the test rows, the shuffling and the first weights.")] = 0,
    sheet: Sheet = None,
    separator: Separator = None,
    header_row: HeaderRow = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Fit a model to your own table, report on it and save it."""
    from tinygrad_lr.cli import fit_files, fit_report, fit_training
    from tinygrad_lr.data.dataset import build_dataset
    from tinygrad_lr.data.grid import FileOptions
    from tinygrad_lr.data.table import read_table

    classifier = fit_training.new_model(
        model,
        solver=solver,
        lr=lr,
        epochs=epochs,
        batch_size=batch_size,
        momentum=momentum,
        weight_decay=weight_decay,
        tol=tol,
        hidden=None if hidden is None else _layer_sizes(hidden),
        activation=activation,
        random_state=seed,
    )
    fit_files.check_folder(out, file)
    options = FileOptions(sheet, separator, header_row, decimal, encoding)
    names = _names(features or [])
    table = read_table(file, [target, *names], options)
    data = build_dataset(table, target, names, _names(categorical or []), positive)
    del table  # its text takes more memory than training does
    training, test = data.split(test_size, seed)
    fit_training.train(classifier, data, training)
    summary = fit_training.summarise(classifier, data, training, test)
    summary["files"] = fit_files.write(out, classifier, training)
    typer.echo(json.dumps(summary, indent=2) if as_json else fit_report.as_text(summary))


def _names(typed: list[str]) -> list[str]:
    """A name that holds a comma goes in double quotes."""
    rows = csv.reader("\n".join(typed).splitlines(), skipinitialspace=True)
    return [name for row in rows for name in row if name.strip()]


def _layer_sizes(typed: str) -> tuple[int, ...]:
    sizes = _names([typed])
    if not all(size.strip().isdecimal() for size in sizes):
        raise ValueError(f"--hidden must be layer sizes such as 16,16, not {typed!r}")
    return tuple(map(int, sizes))
