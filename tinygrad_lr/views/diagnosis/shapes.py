"""A column against a row: the broadcast that nobody meant."""

import numpy as np

from tinygrad_lr.views.diagnosis.finding import Finding, finding
from tinygrad_lr.views.records import Records


def accidental_broadcasts(records: Records) -> list[Finding]:
    findings = []
    for node in records.nodes:
        shape = np.shape(node.value)
        if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2 or node.kind == "matmul":
            continue
        n, inputs = shape[0], {np.shape(x.value): x for x in node.inputs}
        column, row = inputs.get((n, 1)), inputs.get((n,))
        # `x[:, None] - x` asks for all pairs on purpose.
        if column and row and not (column.kind in ("index", "reshape") and column.inputs[0] is row):
            cause = (
                f"{column.name} has shape ({n}, 1) and {row.name} has shape ({n},), so they "
                f"broadcast to ({n}, {n}): each row meets every other row, not just its own."
            )
            cure = (
                f"Give them one shape, with {column.name}.reshape(-1) or {row.name}.reshape(-1, 1)."
                f" If all pairs are meant, say so with {row.name}[None, :]."
            )
            findings.append(finding("accidental broadcast", node, (), cause, cure))
    return findings
