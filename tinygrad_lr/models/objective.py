"""What logistic regression minimises, in coordinates that make the way down short."""

from collections.abc import Callable

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.transforms import grad
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.likelihood import mean_cross_entropy
from tinygrad_lr.models.scaling import Standardised, with_ones


class Objective:
    """The loss as a function of one matrix w, with a column per output and the bias last.

    Correlated features make the loss a long, narrow valley, which gradient descent zigzags down.
    So `X` holds their principal axes, each stretched until the loss at w = 0 curves equally in
    all directions. That changes the path, and leaves the optimum where it is.
    """

    def __init__(self, data: Standardised, targets: Array, weight_decay: float) -> None:
        self.data, self.targets, self.weight_decay = data, targets, weight_decay
        curvature = data.spreads**2 / 4 + weight_decay  # σ′(0) = 1/4
        stretch = 0.5 / np.sqrt(curvature)
        self.basis = data.axes * stretch
        self.X = with_ones(data.X @ self.basis)
        self.decay = np.append(weight_decay * stretch**2, 0)[:, None]  # the bias is not penalised
        self.shape: tuple[int, int] = (self.X.shape[1], targets.shape[1])

    def loss_on(self, params: list[Operand], X: Array, targets: Array) -> Operand:
        """The loss on some of the rows."""
        [w] = params
        loss = mean_cross_entropy(X @ w, targets)
        return loss + ops.sum(self.decay / 2 * w**2) if self.weight_decay else loss

    def loss(self, w: Operand) -> Operand:
        return self.loss_on([w], self.X, self.targets)

    def hessian(self, w: Array) -> Array:
        """The second derivatives of `loss`, as a square matrix."""
        hessian = hessian_in_weights(lambda z: mean_cross_entropy(z, self.targets), self.X, w)
        return hessian + np.diag(np.repeat(self.decay, w.shape[1]))

    def in_original_units(self, w: Array) -> tuple[Array, Array]:
        """The same model as weights and biases for the caller's features."""
        return self.data.in_original_units(self.basis @ w[:-1], w[-1])


def hessian_in_weights(loss_of_scores: Callable[[Operand], Operand], X: Array, w: Array) -> Array:
    """The Hessian in w of a loss that adds up one term for each row of z = X @ w.

    It equals `tg.hessian`'s, which takes a backward pass per weight. Rows do not interact, so
    one pass per output gives every row's second derivatives D, and the Hessian is Xᵀ D X.
    """
    z, slopes = X @ w, grad(loss_of_scores)
    hessian = np.empty(w.shape + w.shape)
    for j in range(w.shape[1]):
        curvatures = grad(lambda z, j: slopes(z)[:, j].sum())(z, j)
        for k in range(j + 1):
            hessian[:, j, :, k] = hessian[:, k, :, j] = X.T @ (curvatures[:, [k]] * X)
    return hessian.reshape(w.size, w.size)
