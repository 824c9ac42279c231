"""What logistic regression minimises: its loss plus the penalty. Also that sum's curvature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand, read_only
from tinygrad_lr.models.classifier import probabilities
from tinygrad_lr.models.scaling import Scaled
from tinygrad_lr.models.training import Loss


@dataclass
class Objective:
    loss_on: Loss
    data: Scaled
    y: Array
    weight_decay: float

    def __call__(self, weights: list[Operand], X: Operand, y: Operand) -> Operand:
        loss = self.loss_on(weights, X, y)
        if self.weight_decay:
            squares = (weights[0] ** 2).T  # with the features along the last axis
            loss = loss + (self.decays / 2 * squares).sum()
        return loss

    @property
    def decays(self) -> Array:
        """The penalty on each weight, such that the standardised features' all have the same."""
        return self.weight_decay * self.data.stretch**2

    @cached_property
    def with_ones(self) -> Array:
        """The features with a last column of ones, whose weight is the bias."""
        return np.vstack([self.data.X.T, np.ones(len(self.y))]).T

    def at(self, table: Array) -> float:
        """The objective on all rows, at the weights in a `weight_table`."""
        return self._on_all_rows([Tensor(x) for x in split(table)]).item()

    def value_and_gradient(self, table: Array) -> tuple[float, Array]:
        w, b = weights = [Tensor(x, requires_grad=True) for x in split(table)]
        loss = self._on_all_rows(weights)
        loss.backward()
        return loss.item(), weight_table(w.grad, b.grad)

    def _on_all_rows(self, weights: list[Tensor]) -> Tensor:
        loss: Tensor = self(weights, Tensor.holding(read_only(self.data.X)), self.y)
        return loss

    def hessian(self, table: Array) -> Array:
        """The second derivatives, in the order of the flattened table. For two classes, Xᵀ D X / n.

        D holds each row's p(1 − p). `tg.hessian` gives the same, with a backward pass per weight.
        """
        X = self.with_ones
        p = probabilities(X @ table[:, 0] if table.shape[1] == 1 else X @ table)
        hessian = sum_over_class_pairs(X, lambda j, k: p[:, j] * p[:, k], p.shape[1]) / len(X)
        return hessian + np.diag(np.repeat(np.append(self.decays, 0), table.shape[1]))

    def proves_separation(self, loss: float) -> bool:
        """A single row on the wrong side of a boundary would cost ln 2 = 0.69."""
        return not self.weight_decay and loss * len(self.y) < 0.5


def sum_over_class_pairs(X: Array, weight_of: Callable[[int, int], Array], classes: int) -> Array:
    """The Hessian of Σ weight × (zⱼ − zₖ)² / 2 over rows and pairs of classes, for z = X @ table.

    `weight_of(j, k)` gives each row's weight. With two classes, zⱼ − zₖ is the only score.
    """

    def block(j: int, k: int) -> Array:
        weighted = X * np.sqrt(weight_of(j, k))[:, None]
        return weighted.T @ weighted

    if classes == 2:
        return block(0, 1)
    hessian = np.zeros((X.shape[1], classes) * 2)
    for j, k in combinations(range(classes), 2):
        pair = block(j, k)
        hessian[:, j, :, k] = hessian[:, k, :, j] = -pair
        hessian[:, j, :, j] += pair
        hessian[:, k, :, k] += pair
    return hessian.reshape(X.shape[1] * classes, -1)


def weight_table(w: Array, b: Array) -> Array:
    """w and b as one matrix, with a column for each score and the bias in the last row."""
    return np.append(w, b).reshape(len(w) + 1, np.size(b))


def split(table: Array) -> list[Array]:
    """w and b from a `weight_table`."""
    table = table[:, 0] if table.shape[1] == 1 else table
    return [table[:-1], table[-1]]
