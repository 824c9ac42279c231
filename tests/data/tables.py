"""Made-up tables for the tests of reading."""

import io

import openpyxl

from tinygrad_lr.data.dataset import read_dataset
from tinygrad_lr.data.grid import FileOptions


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def write(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def dataset(folder, content, target="passed", options=None, **choices):
    options = FileOptions(**options or {})
    return read_dataset(write(folder, content), target, options=options, **choices)


def with_labels(**columns):
    """A TSV file of these columns, and a column `passed` that alternates no and yes."""
    rows = [
        [*row, ("no", "yes")[i % 2]] for i, row in enumerate(zip(*columns.values(), strict=True))
    ]
    return "\n".join("\t".join(map(str, row)) for row in [[*columns, "passed"], *rows])
