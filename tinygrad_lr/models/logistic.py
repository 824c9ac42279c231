"""Logistic regression: the perceptron with a sigmoid, p = σ(w·x + b), trained on cross-entropy."""

from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.base import LinearClassifier, OnEpoch
from tinygrad_lr.models.descent import Descent, stop_if_diverged
from tinygrad_lr.models.likelihood import as_targets, cross_entropy_graph, probabilities
from tinygrad_lr.models.newton import MOST_STEPS, newton
from tinygrad_lr.models.objective import Objective
from tinygrad_lr.models.optimum import CLOSE_ENOUGH, Optimum
from tinygrad_lr.models.scaling import Standardised
from tinygrad_lr.optim import SGD

EPOCHS = 2000
STEPS = 20_000  # by default, small batches get fewer epochs
PATIENCE = 50  # epochs over which the loss has to fall by `tol`


class LogisticRegression(LinearClassifier):
    """Probabilities from a straight boundary. More than two classes use softmax.

    It minimises the mean cross-entropy + weight_decay × ‖w‖²/2, where w holds the weights of the
    standardised features, without the intercept. docs/models.md lists the settings.
    """

    choices: ClassVar[dict[str, Collection[str]]] = {"solver": ("sgd", "newton")}
    coef_errors_: Array  # standard errors, or None unless at a unique, unpenalised optimum
    intercept_errors_: Array

    def __init__(
        self,
        *,
        solver: str = "sgd",
        lr: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        momentum: float | None = None,
        weight_decay: float = 0.0,
        tol: float = 1e-12,
        random_state: int | None = 0,
    ) -> None:
        self.solver = solver
        self.lr = lr
        self.epochs = epochs
        self.batch_size = batch_size
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.tol = tol
        self.random_state = random_state

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return probabilities(self.decision_function(X))

    def _train(self, data: Standardised, y: Array, on_epoch: OnEpoch) -> None:
        objective = Objective(data, as_targets(y, self.n_outputs), self.weight_decay)
        # A loss that has stopped falling may still be far from its lowest, so measure that too.
        if self.solver == "sgd":
            optimum = Optimum(objective)
            w = self._descend(objective, optimum, on_epoch)
        else:
            run = newton(objective, self.epochs or MOST_STEPS, on_epoch)
            optimum, w = Optimum(objective, run), run.w
        self._keep(*objective.in_original_units(w))

        shortfalls = optimum.shortfalls(w, self.classes_, self.n_iter_, max(self.tol, CLOSE_ENOUGH))
        self.converged_ = not shortfalls
        self.notes_ += shortfalls
        self.coef_errors_, self.intercept_errors_ = optimum.standard_errors(w)

    def _descend(self, objective: Objective, optimum: Optimum, on_epoch: OnEpoch) -> Array:
        """Gradient descent from zero weights, until the loss is at its lowest or stops moving."""
        w = Tensor(np.zeros(objective.shape), requires_grad=True)
        X, targets = objective.X, objective.targets
        descent = Descent(objective.loss_on, X, targets, self.batch_size, self.random_state)
        epochs = self.epochs or min(EPOCHS, max(20, STEPS // descent.steps_per_epoch))
        by_trial = self.lr is None and descent.steps_per_epoch == 1
        train = self._rate_by_trial if by_trial else self._rate_as_set

        for epoch, loss in enumerate(train(w, descent, epochs), start=1):
            on_epoch(epoch, epochs, loss)
            has_stalled = epoch > PATIENCE and np.ptp(self.loss_curve_[-PATIENCE:]) < self.tol
            if optimum.is_within(self.tol, loss) or has_stalled:
                break
        return w.value

    def _rate_by_trial(self, w: Tensor, descent: Descent, epochs: int) -> Iterator[float]:
        """The default: keep a step only if it lowers the loss. That makes high momentum safe."""
        momentum = 0.99 if self.momentum is None else self.momentum
        optimiser = SGD([w], 1.0, momentum)
        best_w, best_loss = w.value, descent.current_loss(optimiser)
        for _ in range(epochs):
            loss = descent.epoch(optimiser)
            if loss <= best_loss:  # downhill: be a little bolder
                best_w, best_loss = w.value, loss
                optimiser.lr *= 1.05
            else:  # overshot: go back, and start from rest at half the rate
                w.data = best_w
                optimiser = SGD([w], optimiser.lr / 2, momentum)
            yield best_loss

    def _rate_as_set(self, w: Tensor, descent: Descent, epochs: int) -> Iterator[float]:
        """With `lr` or `batch_size` given: keep every step."""
        rows_per_batch = len(descent.X) / descent.steps_per_epoch
        lr = self.lr or min(1, rows_per_batch / 16)  # the fewer rows, the noisier the gradient
        optimiser = SGD([w], lr, 0.9 if self.momentum is None else self.momentum)
        first_loss = descent.current_loss(optimiser)
        for epoch in range(1, epochs + 1):
            loss = descent.epoch(optimiser)
            stop_if_diverged(loss, first_loss, lr)
            if descent.steps_per_epoch > 1:  # batches disagree, so only shrinking steps settle
                optimiser.lr = lr * (1 - epoch / epochs) ** 3
            yield loss

    def _loss_graph(self, X: Tensor, y: Array) -> Operand:
        return cross_entropy_graph(self._score_graph(X), y)
