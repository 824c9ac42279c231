"""One epoch of gradient descent, as all three models run it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tinygrad_lr.codegen.jit import jit
from tinygrad_lr.engine.transforms import grad
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.optim import Optimizer

Loss = Callable[[list[Operand], Array, Array], Operand]  # of the weights, rows and targets

DIVERGED = 100  # times the loss that training began with


class Descent:
    """Moves an optimiser's parameters down `loss(params, X, targets)`."""

    def __init__(
        self, loss: Loss, X: Array, targets: Array, batch_size: int | None, seed: int | None
    ) -> None:
        self.loss, self.X, self.targets = loss, X, targets
        self.gradient = jit(grad(loss))  # the same numbers as grad(loss), in less time
        self.steps_per_epoch = math.ceil(len(X) / (batch_size or len(X)))
        self.rng = np.random.default_rng(seed)

    def epoch(self, optimiser: Optimizer) -> float:
        """Take one step per batch, and return the loss on all rows afterwards."""
        params = optimiser.params
        for X, targets in self.batches():
            gradients = self.gradient([p.value for p in params], X, targets)
            for p, gradient in zip(params, gradients, strict=True):
                p.grad = gradient
            optimiser.step()
        return self.current_loss(optimiser)

    def current_loss(self, optimiser: Optimizer) -> float:
        return float(self.loss([p.value for p in optimiser.params], self.X, self.targets))

    def batches(self) -> Iterator[tuple[Array, Array]]:
        if self.steps_per_epoch == 1:
            yield self.X, self.targets
            return
        order = self.rng.permutation(len(self.X))
        # Of even size: a last batch of one or two rows would end each epoch with a wild step.
        for rows in np.array_split(order, self.steps_per_epoch):
            yield self.X[rows], self.targets[rows]


def stop_if_diverged(loss: float, first_loss: float, lr: float) -> None:
    if not loss <= DIVERGED * first_loss:  # NaN fails this too
        raise ValueError(
            f"training diverged: the loss went from {first_loss:.3g} to {loss:.3g}, because the "
            f"steps overshoot. Use a smaller learning rate than lr={lr:g}"
        )


def default_epochs(rows: int, most: int, visits: int) -> int:
    """`most`, or on a large table as many epochs as make about `visits` visits to a row."""
    return min(most, max(10, visits // rows))
