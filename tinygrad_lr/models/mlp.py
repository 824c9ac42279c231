"""A multilayer perceptron: logistic regression on features that hidden layers learn."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models.base import Classifier, OnEpoch, named, weighted_sum
from tinygrad_lr.models.descent import Descent, default_epochs, stop_if_diverged
from tinygrad_lr.models.likelihood import (
    as_targets,
    cross_entropy_graph,
    mean_cross_entropy,
    probabilities,
)
from tinygrad_lr.models.scaling import Standardised
from tinygrad_lr.optim import SGD, Adam, Optimizer

ACTIVATIONS = {"tanh": ops.tanh, "relu": ops.relu, "sigmoid": ops.sigmoid}
MOST_WEIGHTS = 10_000_000
PATIENCE = 200  # steps over which the loss has to fall, for training to go on


class MLPClassifier(Classifier):
    """A network with hidden layers, for curved boundaries. docs/models.md lists the settings."""

    choices: ClassVar[dict[str, Collection[str]]] = {
        "solver": ("adam", "sgd"),
        "activation": ACTIVATIONS,
    }
    coefs_: list[Array]  # per layer, (inputs, outputs); the first is in the caller's units
    intercepts_: list[Array]
    activation_: str  # the one that these weights were trained with

    def __init__(
        self,
        *,
        hidden: int | tuple[int, ...] = (16, 16),
        activation: str = "tanh",
        solver: str = "adam",
        lr: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = 256,
        momentum: float = 0.9,
        weight_decay: float | None = None,
        tol: float = 0.005,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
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

    def _forward(self, ws: list[Operand], bs: list[Operand], X: Array) -> Operand:
        h = X
        for w, b in zip(ws[:-1], bs[:-1], strict=True):
            h = ACTIVATIONS[self.activation_](h @ w + b)
        return h @ ws[-1] + bs[-1]

    def _train(self, data: Standardised, y: Array, on_epoch: OnEpoch) -> None:
        self.activation_ = self.activation
        # A little decay keeps the boundary smooth. The more rows, the less is needed.
        decay = min(1e-3, 0.2 / len(y)) if self.weight_decay is None else self.weight_decay

        def penalised_loss(params: list[Operand], X: Array, targets: Array) -> Operand:
            ws, bs = params[0::2], params[1::2]
            loss = mean_cross_entropy(self._forward(ws, bs, X), targets)
            return loss + decay / 2 * sum(ops.sum(w * w) for w in ws)

        params = self._random_start()
        optimiser = self._optimiser(params)
        targets = as_targets(y, self.n_outputs)
        descent = Descent(penalised_loss, data.X, targets, self.batch_size, self.random_state)
        epochs = self.epochs or default_epochs(len(y), most=2000, visits=10_000_000)
        patience = max(5, PATIENCE // descent.steps_per_epoch)  # in epochs
        shares = np.bincount(y) / len(y)
        guessing_loss = float(-shares @ np.log(shares))  # of a model that ignores the features

        first_loss = best_loss = descent.current_loss(optimiser)
        quiet_since, is_noisy = 0, descent.steps_per_epoch > 1
        for epoch in range(1, epochs + 1):
            loss = descent.epoch(optimiser)
            stop_if_diverged(loss, first_loss, optimiser.lr)
            on_epoch(epoch, epochs, loss)
            if loss < best_loss - self.tol * guessing_loss:
                best_loss, quiet_since = loss, epoch
            if is_noisy and epoch - quiet_since >= patience:
                optimiser.lr /= 10  # each batch pulls its own way, so finish with small steps
                quiet_since, is_noisy = epoch, False
            if has_settled := self.tol > 0 and epoch - quiet_since >= patience:
                break

        self._judge(has_settled, has_learnt=loss < 0.99 * min(first_loss, guessing_loss))
        values = [p.numpy() for p in params]
        values[:2] = data.in_original_units(*values[:2])
        self.coefs_, self.intercepts_ = values[0::2], values[1::2]

    def _judge(self, has_settled: bool, has_learnt: bool) -> None:
        self.converged_ = bool(has_settled and has_learnt)
        if not has_settled:
            self.notes_.append(
                f"The network did not converge: its loss had not settled by epoch {self.n_iter_}. "
                "Raise epochs to train for longer."
            )
        elif not has_learnt:
            self.notes_.append(
                "The network did not converge: it does no better than at its start, or than "
                "guessing. Try another lr, less weight_decay or larger hidden layers. It may also "
                "be that the features say nothing about the labels."
            )

    def _random_start(self) -> list[Tensor]:
        """w and b of each layer in turn. Equal neurons would get equal gradients for ever."""
        sizes = [self.n_features_in_, *np.ravel(self.hidden).tolist(), self.n_outputs]
        if (count := sum(m * n for m, n in pairwise(sizes))) > MOST_WEIGHTS:
            raise ValueError(f"the network has {count:,} weights; the limit is {MOST_WEIGHTS:,}")
        rng = np.random.default_rng(self.random_state)
        params = []
        for inputs, outputs in pairwise(sizes):
            # This spread keeps z about as large as the layer's inputs.
            w = rng.normal(0, 1 / np.sqrt(inputs), (inputs, outputs))
            b = rng.normal(0, 0.5, outputs)
            params += [Tensor(w, requires_grad=True), Tensor(b, requires_grad=True)]
        return params

    def _optimiser(self, params: list[Tensor]) -> Optimizer:
        if self.solver == "sgd":
            return SGD(params, self.lr or 0.1, self.momentum)
        return Adam(params, self.lr or 0.01, betas=(self.momentum, 0.999))

    def _scores(self, X: Array) -> Array:
        return self._forward(self.coefs_, self.intercepts_, X)

    def _loss_graph(self, X: Tensor, y: Array) -> Operand:
        *hidden, (w_out, b_out) = zip(self.coefs_, self.intercepts_, strict=True)
        h = X
        for layer, (w, b) in enumerate(hidden, start=1):
            z = named(f"z{layer}", weighted_sum(h, w, b, single=False, suffix=str(layer)))
            h = named(f"h{layer}", ACTIVATIONS[self.activation_](z))
        z = weighted_sum(h, w_out, b_out, self.n_outputs == 1, suffix=str(len(hidden) + 1))
        return cross_entropy_graph(named("z", z), y)
