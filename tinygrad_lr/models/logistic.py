"""Logistic regression: the perceptron with a sigmoid, p = σ(w·x + b), trained on cross-entropy."""

from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.base import LinearClassifier, OnEpoch
from tinygrad_lr.models.descent import Descent, stop_if_diverged
from tinygrad_lr.models.likelihood import as_targets, cross_entropy_graph, probabilities
from tinygrad_lr.models.newton import MOST_STEPS, MOST_WEIGHTS, loss_hessian, newton, penalised_loss
from tinygrad_lr.models.scaling import Standardised, with_ones
from tinygrad_lr.models.separation import separated_margins
from tinygrad_lr.optim import SGD

CLOSE_ENOUGH = 1e-4


class LogisticRegression(LinearClassifier):
    """Probabilities from a straight boundary."""

    choices: ClassVar[dict[str, Collection[str]]] = {"solver": ("sgd", "newton")}
    coef_errors_: Array
    intercept_errors_: Array

    def __init__(
        self,
        *,
        solver: str = "sgd",
        lr: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        momentum: float = 0.9,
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
        return probabilities(self.decision_function(X))

    def _train(self, data: Standardised, y: Array, on_epoch: OnEpoch) -> None:
        stretch = 1 / np.sqrt(data.spreads**2 + 4 * self.weight_decay)
        basis = data.axes * stretch
        X, targets = with_ones(data.X @ basis), as_targets(y, self.n_outputs)
        decay = np.append(self.weight_decay * stretch**2, 0)[:, None]
        if self.solver == "newton":
            best = newton(X, targets, decay, self.epochs or MOST_STEPS, on_epoch)
            w = best.w
        else:
            best = newton(X, targets, decay, MOST_STEPS, lambda *_: None)
        separable = not self.weight_decay and separated_margins(X, targets, best.w).any()
        if self.solver == "sgd":
            w = self._descend(
                X, targets, decay, best.loss + (CLOSE_ENOUGH if separable else self.tol), on_epoch
            )
        self._keep(*data.in_original_units(basis @ w[:-1], w[-1]))
        gap = self.loss_curve_[-1] - best.loss
        self.converged_ = bool(not separable and gap < CLOSE_ENOUGH)
        if separable:
            self.notes_.append(
                "The classes are (partly) separable, so no finite optimum exists. Set weight_decay."
            )
        elif not self.converged_:
            self.notes_.append(
                f"The fit did not converge: the loss is {gap:.2g} above its minimum."
            )
        self.coef_errors_ = self.intercept_errors_ = None
        if not self.notes_ and not self.weight_decay:
            c = np.linalg.pinv(
                len(X) * loss_hessian(w, X, targets, decay), rtol=1e-13, hermitian=True
            )
            c = np.einsum("ikjk->kij", c.reshape(w.shape * 2))
            eye = np.eye(len(w))
            m = np.vstack(data.in_original_units(basis @ eye[:-1], eye[-1]))
            e = np.sqrt(((m @ c) * m).sum(axis=2))
            self.coef_errors_, self.intercept_errors_ = e[:, :-1], e[:, -1]

    def _descend(
        self, X: Array, targets: Array, decay: Array, goal: float, on_epoch: OnEpoch
    ) -> Array:
        w = Tensor(np.zeros((X.shape[1], targets.shape[1])), requires_grad=True)
        optimiser = SGD([w], self.lr or 1.0, self.momentum)
        descent = Descent(
            lambda ws, X, t: penalised_loss(ws[0], X, t, decay),
            X,
            targets,
            self.batch_size,
            self.random_state,
        )
        first = loss = descent.current_loss(optimiser)
        epochs = self.epochs or 2000
        for epoch in range(1, epochs + 1):
            w_before, loss_before = w.value, loss
            loss = descent.epoch(optimiser)
            if self.lr:
                stop_if_diverged(loss, first, self.lr)
            elif loss <= loss_before:
                optimiser.lr *= 1.05
            else:
                w.data, loss = w_before, loss_before
                optimiser = SGD([w], optimiser.lr / 2, self.momentum)
            on_epoch(epoch, epochs, loss)
            if loss <= goal:
                break
        return w.value

    def _loss_graph(self, X: Tensor, y: Array) -> Tensor:
        return cross_entropy_graph(self._score_graph(X), y)
