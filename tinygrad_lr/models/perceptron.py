"""Rosenblatt's perceptron: the prediction is sign(w·x + b)."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.losses import mse_loss
from tinygrad_lr.models.base import LinearClassifier, OnEpoch, named
from tinygrad_lr.models.descent import Descent, default_epochs
from tinygrad_lr.models.likelihood import as_targets
from tinygrad_lr.models.scaling import Standardised, with_ones
from tinygrad_lr.optim import SGD

ON_THE_LINE = 1e-6  # a row this close to the boundary could be rounded to either side


def squared_error(params: list[Operand], X: Array, signs: Array) -> Operand:
    """The mean of (sign(z) − y)² for y = ±1, which is 4 times the share of mistakes."""
    [w] = params
    return ops.mean((ops.sign(X @ w) - signs) ** 2)


class Perceptron(LinearClassifier):
    """A neuron with a hard threshold. More than two classes get one each, against the rest.

    `solver="rule"` is the perceptron rule, which needs no gradient. `solver="sgd"` is gradient
    descent through sign, which is here to be seen failing. docs/models.md lists the settings.
    """

    choices: ClassVar[dict[str, Collection[str]]] = {"solver": ("rule", "sgd")}

    def __init__(
        self,
        *,
        solver: str = "rule",
        lr: float | None = None,
        epochs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.solver = solver
        self.lr = lr
        self.epochs = epochs
        self.random_state = random_state

    def _train(self, data: Standardised, y: Array, on_epoch: OnEpoch) -> None:
        X, signs = with_ones(data.X), self._signs(y)
        solve = self._follow_rule if self.solver == "rule" else self._descend
        epochs = self.epochs or default_epochs(len(X), most=1000, visits=1_000_000)
        w = solve(X, signs, self.lr or 1.0, epochs, on_epoch)
        self._keep(*data.in_original_units(w[:-1], w[-1]))

    def _follow_rule(
        self, X: Array, signs: Array, lr: float, epochs: int, on_epoch: OnEpoch
    ) -> Array:
        """For each row that is on the wrong side, w ← w + lr·y·x."""
        rng = np.random.default_rng(self.random_state)
        w = np.zeros((X.shape[1], signs.shape[1]))
        for epoch in range(1, epochs + 1):
            mistakes = 0
            order = rng.permutation(len(X))
            for x, y in zip(X[order], signs[order], strict=True):
                wrong = y * (x @ w) <= lr * ON_THE_LINE
                if np.count_nonzero(wrong):
                    w += np.outer(x, lr * y * wrong)
                    mistakes += 1
            on_epoch(epoch, epochs, squared_error([w], X, signs))
            if not mistakes:
                break

        self.converged_ = not mistakes
        if mistakes:
            self.notes_.append(
                f"The perceptron did not converge: in epoch {epochs} it still had to correct "
                f"itself on {mistakes} of {len(X)} rows. It settles only if a straight boundary "
                "separates each class from the rest. Try more epochs, logistic regression, or a "
                "network for a curved boundary."
            )
        return w

    def _descend(self, X: Array, signs: Array, lr: float, epochs: int, on_epoch: OnEpoch) -> Array:
        """w ← w − lr·gradient, where the gradient turns out to be exactly 0."""
        w = Tensor(np.zeros((X.shape[1], signs.shape[1])), requires_grad=True)
        optimiser = SGD([w], lr)
        descent = Descent(squared_error, X, signs, batch_size=None, seed=self.random_state)
        for epoch in range(1, epochs + 1):
            on_epoch(epoch, epochs, descent.epoch(optimiser))

        self.converged_ = False
        self.notes_.append(
            "The perceptron did not converge: sign is flat, so the gradient through it is zero "
            "and gradient descent never moves the weights. Use solver='rule', or logistic "
            "regression, which has a sigmoid in place of sign."
        )
        return w.value

    def _signs(self, y: Array) -> Array:
        return 2 * as_targets(y, self.n_outputs) - 1

    def _loss_graph(self, X: Tensor, y: Array) -> Operand:
        prediction = named("prediction", self._score_graph(X).sign())
        signs = Tensor(self._signs(y).reshape(prediction.shape), name="y")
        return mse_loss(prediction, signs)
