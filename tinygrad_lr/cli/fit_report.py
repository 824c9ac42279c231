"""The summary of a fit as plain text, in which no name can act as markup."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from tinygrad_lr.cli.fit_training import Summary
from tinygrad_lr.data.spellings import one_line, rows_named
from tinygrad_lr.text import listed, quoted


def as_text(summary: Summary) -> str:
    sections = [
        _data(summary),
        *_weights(summary),
        *(_measures(summary, rows) for rows in ("training", "test") if summary[rows]),
        (f"Note: {note}" for note in summary["notes"]),
        ["Wrote", *(f"  {one_line(path)}" for path in summary["files"])],
    ]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _data(summary: Summary) -> Iterator[str]:
    classes = summary["classes"]
    task = f"one of {listed(classes)}"
    if len(classes) == 2:
        task = f"{quoted(classes[1])} (positive) against {quoted(classes[0])}"
    yield f"{summary['model']} for {quoted(summary['target'])}: {task}"
    state = "converged" if summary["converged"] else "not converged"
    yield f"Solver: {summary['settings']['solver']}, {state} at epoch {summary['epochs']:,}"
    left_out = summary["rows_left_out"]
    yield f"Rows: {summary['rows']:,} used, {sum(map(len, left_out.values())):,} left out"
    for reason, rows in left_out.items():
        yield f"  {len(rows):,} with {reason}: {rows_named(rows)}"
    yield f"Columns used: {listed(summary['columns'], most=30)}"
    for name, reason in summary["columns_left_out"].items():
        yield f"  not {quoted(name)}: {reason}"


def _weights(summary: Summary) -> Iterator[list[str]]:
    """One table for two classes, one for each of more, and none for a network."""
    if summary["coefficients"] is None:
        return
    classes = summary["classes"]
    for label in classes[1:] if len(classes) == 2 else classes:
        yield list(_weight_table(summary, label))
    if len(classes) > 2 and summary["odds_ratios"]:
        yield [
            "A feature's coefficients add up to 0 over the classes. An odds ratio is",
            f"exp(the coefficient minus that for {quoted(classes[0])}).",
        ]
    yield [
        f"The categories of {quoted(name)} are compared with {quoted(baseline)}."
        for name, baseline in summary["baselines"].items()
    ]


def _weight_table(summary: Summary, label: str) -> Iterator[str]:
    def shown(value: float | dict[str, float | None] | None) -> str:
        number = value[label] if isinstance(value, dict) else value
        return ">1e308" if number is None else f"{number:.6g}"

    many = summary["positive"] is None
    odds = f"odds ratio to {quoted(summary['classes'][0])}" if many else "odds ratio"
    columns = [[f"For {quoted(label)}", *summary["coefficients"], "(intercept)"]]
    for title, by_feature, intercept in (
        ("coefficient", summary["coefficients"], summary["intercept"]),
        ("standard error", summary["standard_errors"], summary["intercept_standard_error"]),
        (odds, summary["odds_ratios"], None),
    ):
        if by_feature is not None:
            last = "" if intercept is None else shown(intercept)
            columns.append([title, *map(shown, by_feature.values()), last])
    return _aligned(list(zip(*columns, strict=True)))


def _measures(summary: Summary, rows: str) -> Iterator[str]:
    measures, classes = summary[rows], summary["classes"]
    count, confusion = measures["rows"], measures["confusion_matrix"]
    right = sum(row[i] for i, row in enumerate(confusion))
    which = "test rows, which training never saw" if rows == "test" else "training rows"
    loss = "squared error" if summary["model"] == "Perceptron" else "cross-entropy"
    yield f"On the {count:,} {which}:"
    yield f"  loss {measures['loss']:.6g} (mean {loss})"
    yield f"  accuracy {measures['accuracy']:.4g} ({right:,} of {count:,})"
    cells = [[label, *map(str, row)] for label, row in zip(classes, confusion, strict=True)]
    yield from (f"  {line}" for line in _aligned([["actual \\ predicted", *classes], *cells]))


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first column to the left, and the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        others = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        yield "   ".join([row[0] + gaps[0], *others]).rstrip()
