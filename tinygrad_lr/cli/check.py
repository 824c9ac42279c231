"""`tinygrad-lr check`: test the built-in backward rules, or those in a learner's file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

STYLES = {"pass": "blue", "right": "blue", "not attempted": "dim"}
GOOD_ENOUGH = STYLES.keys()  # the outcomes that leave the exit status at 0


def check(
    file: Annotated[
        Path | None, typer.Argument(help="A Python file that defines Ops. It will be run.")
    ] = None,
) -> None:
    """Check backward rules against finite differences: the built-in ones, or those in FILE."""
    from tinygrad_lr.checks.marking import mark_file
    from tinygrad_lr.checks.suite import run_suite

    rows: list[tuple[str, ...]]
    if file is None:
        results = list(run_suite())
        rows = [(r.name, r.report.status, r.group, str(r.cases)) for r in results]
        _print_table(("Checked", "Result", "Kind", "Cases"), rows)
        reports = [(r.name, r.report) for r in results if not r.report]
    else:
        marks = list(mark_file(file))
        rows = [(m.name, m.mark, m.comment) for m in marks]
        _print_table(("Op", "Mark", "Comment"), rows)
        reports = [(m.name, m.report) for m in marks if m.report is not None]

    for name, report in reports:
        typer.echo(f"\n{name}\n{report}")
    outcomes = Counter(row[1] for row in rows)
    typer.echo("\n" + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    if outcomes.keys() - GOOD_ENOUGH:
        raise typer.Exit(1)


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(heading, overflow="fold") for heading in headings]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for name, outcome, *rest in rows:  # as Text, an op's name cannot be read as markup
        table.add_row(
            Text(str(name)), Text(outcome, STYLES.get(outcome, "bold red")), *map(Text, rest)
        )
    Console().print(table)
