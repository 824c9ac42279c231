"""Rosenblatt's perceptron: the prediction is sign(w·x + b)."""

from collections.abc import Collection, Iterator
from typing import ClassVar

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.losses import mse_loss
from tinygrad_lr.models.classifier import Epoch, LinearClassifier
from tinygrad_lr.models.scaling import Scaled
from tinygrad_lr.models.training import default_epochs, train
from tinygrad_lr.ops import sign
from tinygrad_lr.optim import SGD

ON_THE_LINE = 1e-6  # a row this close to the boundary could be rounded to either side


class Perceptron(LinearClassifier):
    """A neuron with a hard threshold. More than two classes get one each, against the rest.

    `solver="rule"` is the perceptron rule, which needs no gradient. `solver="sgd"` is gradient
    descent through sign, which is here to be seen failing. docs/models.md lists the settings.
    """

    def forward(self, weights: list[Operand], X: Operand) -> Operand:
        w, b = weights
        z = X @ w + b
        return z

    def loss_on(self, weights: list[Operand], X: Operand, y: Operand) -> Operand:
        """The mean of (sign(z) − y)² for y = ±1, which is 4 times the share of mistakes."""
        prediction = sign(self.forward(weights, X))
        return mse_loss(prediction, Tensor(self._signs(y), name="y"))

    def _signs(self, y: Operand) -> Array:
        """For each neuron, +1 on the rows of its own class and −1 on the others."""
        y = np.asarray(y)
        is_own_class = y == 1 if self.n_outputs == 1 else y[:, None] == np.arange(self.n_outputs)
        return np.where(is_own_class, 1.0, -1.0)

    def _learn(self, data: Scaled, y: Array) -> Iterator[Epoch]:
        solve = self._follow_rule if self.solver == "rule" else self._descend
        epochs = self.epochs or default_epochs(len(y), most=1000, visits=1_000_000)
        weights = self._first_weights(data)
        for loss in solve(weights, data.X, y, self.lr or 1.0, epochs):
            yield Epoch(loss, epochs, weights, data)

    def _follow_rule(
        self, weights: list[Tensor], X: Array, y: Array, lr: float, epochs: int
    ) -> Iterator[float]:
        """For each row that is on the wrong side, w ← w + lr·y·x and b ← b + lr·y."""
        rng, signs = np.random.default_rng(self.random_state), self._signs(y)
        w, b = (p.numpy()[()] for p in weights)
        for _ in range(epochs):
            mistakes = 0
            order = rng.permutation(len(X))
            for x, wanted in zip(X[order], signs[order], strict=True):
                wrong = wanted * self.forward([w, b], x) <= lr * ON_THE_LINE
                if np.count_nonzero(wrong):
                    change = lr * wanted * wrong
                    w, b = w + np.multiply.outer(x, change), b + change
                    mistakes += 1
            weights[0].data, weights[1].data = w, b
            yield self.loss_on([w, b], X, y).item()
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

    def _descend(
        self, weights: list[Tensor], X: Array, y: Array, lr: float, epochs: int
    ) -> Iterator[float]:
        """w ← w − lr·gradient, where the gradient turns out to be exactly 0."""
        yield from train(self.loss_on, SGD(weights, lr), X, y, epochs)
        self.converged_ = False
        self.notes_.append(
            "The perceptron did not converge: sign is flat, so the gradient through it is zero "
            "and gradient descent never moves the weights. Use solver='rule', or logistic "
            "regression, which has a sigmoid in place of sign."
        )

    # The settings, as scikit-learn wants them.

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
