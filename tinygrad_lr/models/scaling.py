"""Features on a common scale, so that one learning rate suits grams and kilometres alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from tinygrad_lr.engine.values import Array
from tinygrad_lr.text import all_of

# A mix of standardised columns with less spread than this is taken for rounding error.
MIN_SPREAD = 2e-7


@dataclass
class Scaled:
    """Features to train on, and the way back from their weights to the caller's units."""

    X: Array
    factor: Array  # a standardised column is the caller's × factor + shift; a constant one is 0
    shift: Array
    axes: Array  # the principal axes: uncorrelated mixes of the standardised columns
    spreads: Array  # the standard deviation along each
    stretch: Array  # for each column of X. All ones, unless it is decorrelated
    is_decorrelated: bool = False

    @property
    def is_independent(self) -> bool:
        return len(self.spreads) == len(self.factor)

    def in_original_units(self, w: Array, b: Array) -> tuple[Array, Array]:
        """The weights and biases that give the same z from the caller's features."""
        if self.is_decorrelated:
            w = (self.axes * self.stretch) @ w
        return (w.T * self.factor).T, b + self.shift @ w


def standardise(features: Array) -> Scaled:
    """Each column as (x − mean) / standard deviation."""
    X = np.array(features, order="F")  # stored by column, as all the work here is
    low, high = X.min(axis=0), X.max(axis=0)
    # Dividing by a power of 2 is exact, and afterwards no square can overflow or vanish.
    size = np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1])
    X /= size
    is_constant = high / size - low / size <= 4 * np.finfo(float).eps

    mean = X.mean(axis=0)
    X -= mean
    deviation = np.where(is_constant, np.inf, _root_mean_squares(X))
    X /= deviation
    axes, spreads = _principal_axes(X)
    return Scaled(X, 1 / deviation / size, -mean / deviation, axes, spreads, np.ones(len(mean)))


def decorrelate(data: Scaled, weight_decay: float) -> Scaled:
    """The principal axes, each stretched until the loss at w = 0 curves equally in all directions.

    Correlated features make the loss a long, narrow valley, which gradient descent zigzags down.
    This shortens the path, and leaves the optimum where it is.
    """
    curvature = data.spreads**2 / 4 + weight_decay  # σ′(0) = 1/4
    stretch = 0.5 / np.sqrt(curvature)
    X = np.matmul(data.X, data.axes * stretch, order="F")
    return replace(data, X=X, stretch=stretch, is_decorrelated=True)


def _principal_axes(X: Array) -> tuple[Array, Array]:
    rows, columns = X.shape
    if rows < columns:
        axes = np.linalg.svd(X, full_matrices=False).Vh.T
    else:
        axes = np.linalg.eigh(X.T @ X).eigenvectors
    # The spreads are measured, since an eigenvalue has only half the digits.
    spreads = _root_mean_squares(np.matmul(X, axes, order="F"))
    return axes[:, spreads > MIN_SPREAD], spreads[spreads > MIN_SPREAD]


def _root_mean_squares(X: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))


def redundancy_notes(data: Scaled, names: Sequence[Any]) -> list[str]:
    """Sentences about the columns that add nothing to the others."""
    notes, is_constant = [], data.factor == 0
    if constant := list(compress(names, is_constant)):
        subject = "Column {} is" if len(constant) == 1 else "Columns {} are"
        notes.append(f"{subject.format(all_of(constant))} constant, and so ignored.")

    # The axes span a column fully unless other columns can stand in for it.
    replaceable = ((data.axes**2).sum(axis=1) < 1 - 1e-9) & ~is_constant
    if len(data.X) <= np.sum(~is_constant):
        notes.append(
            f"There are only {len(data.X)} rows for {len(names)} columns, "
            "so the data cannot tell the columns' weights apart."
        )
    elif collinear := list(compress(names, replaceable)):
        notes.append(
            f"Columns {all_of(collinear)} are duplicates or collinear: one can be computed "
            "from the rest, so the data cannot tell their weights apart."
        )
    return notes
