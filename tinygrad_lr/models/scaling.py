"""Features on a common scale, so that one learning rate suits grams and kilometres alike."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from tinygrad_lr.engine.values import Array
from tinygrad_lr.models.inputs import listed

# A mix of standardised columns with less spread than this is taken for rounding error.
LEAST_SPREAD = 2e-7


class Standardised:
    """`X` holds each column as (x − mean) / standard deviation, and a constant column as 0."""

    def __init__(self, features: Array) -> None:
        # Dividing by a power of 2 is exact, and afterwards no square can overflow or vanish.
        _, exponent = np.frexp(np.abs(features).max(axis=0))
        self.X = np.ldexp(features, -exponent)
        self.constant = np.ptp(self.X, axis=0) <= 2 * np.finfo(float).eps

        mean = self.X.mean(axis=0)
        self.X -= mean
        deviation = np.where(self.constant, np.inf, self.X.std(axis=0))
        self.X /= deviation
        self.factor, self.shift = np.ldexp(1 / deviation, -exponent), -mean / deviation

        # The principal axes: uncorrelated mixes of the columns, and the spread along each.
        triangle = np.linalg.qr(self.X, mode="r") / np.sqrt(len(features))
        _, spreads, axes = np.linalg.svd(triangle, full_matrices=False)
        self.axes, self.spreads = axes[spreads > LEAST_SPREAD].T, spreads[spreads > LEAST_SPREAD]
        self.is_independent = len(self.spreads) == features.shape[1]

    def in_original_units(self, w: Array, b: Array) -> tuple[Array, Array]:
        """The weights (features, outputs) and biases that give the same z from raw features."""
        return w * self.factor[:, None], b + self.shift @ w

    def notes(self, names: Sequence[Any]) -> list[str]:
        """Sentences about the columns that add nothing to the others."""
        notes = []
        if constant := list(compress(names, self.constant)):
            subject = "Column {} is" if len(constant) == 1 else "Columns {} are"
            notes.append(f"{subject.format(listed(constant))} constant, and so ignored.")

        # The axes span a column fully unless other columns can stand in for it.
        replaceable = ((self.axes**2).sum(axis=1) < 1 - 1e-9) & ~self.constant
        if len(self.X) <= np.sum(~self.constant):
            notes.append(
                f"There are only {len(self.X)} rows for {len(names)} columns, "
                "so the data cannot tell the columns' weights apart."
            )
        elif collinear := list(compress(names, replaceable)):
            notes.append(
                f"Columns {listed(collinear)} are duplicates or collinear: one can be computed "
                "from the rest, so the data cannot tell their weights apart."
            )
        return notes


def with_ones(X: Array) -> Array:
    """X with a last column of ones, whose weight is the bias."""
    return np.column_stack([X, np.ones(len(X))])
