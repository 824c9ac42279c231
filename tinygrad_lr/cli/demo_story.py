"""What the demo does and says. Every number in it is computed as it runs."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from typer import echo, secho

from tinygrad_lr.cli.progress import training_progress
from tinygrad_lr.data.penguins import load_penguins
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array
from tinygrad_lr.losses import binary_cross_entropy
from tinygrad_lr.models.classifier import ConvergenceWarning, LinearClassifier
from tinygrad_lr.models.logistic import LogisticRegression
from tinygrad_lr.models.perceptron import Perceptron
from tinygrad_lr.views.draw import draw
from tinygrad_lr.views.plots import plot_decision_boundary, plot_loss_curve, save_figure
from tinygrad_lr.views.replay import replay

FEATURES = ["flipper_length_mm", "body_mass_g"]
EARLY = 3  # epochs: the weights have moved, and the gradient is still far from 0


def tell(out: Path) -> None:
    penguins = load_penguins().dropna(subset=FEATURES)
    table, is_gentoo = penguins[FEATURES], (penguins["species"] == "Gentoo").to_numpy()
    secho("Is this penguin a Gentoo?", bold=True)
    echo(
        f"{len(table)} Palmer penguins (Gorman, Horst and Hill), {is_gentoo.sum()} of them Gentoo."
    )
    echo("One neuron decides, from z = w1 * flipper length + w2 * body mass + b.")

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        _try_sign(table, is_gentoo)  # it fails on purpose, and says so itself
        early = LogisticRegression(epochs=EARLY).fit(table, is_gentoo)
    species = np.where(is_gentoo, "Gentoo", "Adelie, Chinstrap")
    model = _train_sigmoid(table, species)
    loss = _check_gradient(early, table, is_gentoo)

    _heading("4. See it")
    _plot(model, table, species, out / "training.png")
    echo(f"   {out / 'training.png'}  the boundary and the loss curve")
    draw(loss, out / "graph.svg")
    echo(f"   {out / 'graph.svg'}     the graph of step 3, with its values and gradients")
    replay(loss, out / "steps.html")
    echo(f"   {out / 'steps.html'}    open it in a browser, and step through backprop")


def _try_sign(table: pd.DataFrame, is_gentoo: Array) -> None:
    _heading("1. A hard threshold, sign(z), cannot learn by gradient descent")
    model = Perceptron(solver="sgd", epochs=100).fit(table, is_gentoo)
    _show_weights(model)
    echo("   The weights are unchanged. sign is flat, so the gradient through it is zero.")


def _train_sigmoid(table: pd.DataFrame, species: Array) -> LogisticRegression:
    _heading("2. A smooth one, p = sigmoid(z), can. This is logistic regression")
    with training_progress("   training") as on_epoch:
        model = LogisticRegression().fit(table, species, on_epoch)
    right = np.sum(model.predict(table) == species)
    _show_weights(model)
    echo(
        f"   loss {model.loss_curve_[-1]:.4f} (mean cross-entropy; a coin toss has {np.log(2):.4f})"
    )
    echo(f"   accuracy {right / len(table):.1%} ({right} of these {len(table)} penguins)")
    return model


def _check_gradient(model: LogisticRegression, table: pd.DataFrame, is_gentoo: Array) -> Tensor:
    _heading("3. Autodiff supplied the gradients for that, and calculus agrees")
    X, y = Tensor(table, name="X"), Tensor(is_gentoo, name="y")
    w = Tensor(model.coef_[0], requires_grad=True, name="w")
    b = Tensor(model.intercept_[0], requires_grad=True, name="b")
    z = X @ w + b
    p = z.sigmoid()
    loss: Tensor = binary_cross_entropy(p, y)
    loss.backward()
    z.name, p.name, loss.name = "z", "p", "loss"

    by_hand = X.numpy().T @ (p.numpy() - y.numpy()) / len(y)
    echo(f"   {f'after {model.n_iter_} epochs':<22}{'dloss/dw1':>16}{'dloss/dw2':>16}")
    for method, (first, second) in {
        "loss.backward()": w.grad,
        "X.T @ (p - y) / n": by_hand,
    }.items():
        echo(f"   {method:<22}{first:>16.9f}{second:>16.9f}")
    echo(f"   The largest difference is {np.abs(w.grad - by_hand).max():.1e}.")
    return loss


def _plot(model: LogisticRegression, table: pd.DataFrame, species: Array, path: Path) -> None:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot_decision_boundary(model, table, species, left).set(
        title="The boundary, where p = 0.5", xlabel="flipper length (mm)", ylabel="body mass (g)"
    )
    plot_loss_curve(model, right).set(title="Training through the sigmoid")
    save_figure(figure, path)


def _heading(text: str) -> None:
    secho(f"\n{text}", bold=True)


def _show_weights(model: LinearClassifier) -> None:
    learnt = [*model.coef_[0], *model.intercept_]
    for when, (w1, w2, b) in {
        "at the start": [0, 0, 0],
        f"after {model.n_iter_} epochs": learnt,
    }.items():
        echo(f"   {when:<18}w1 = {w1:.4g}, w2 = {w2:.4g}, b = {b:.4g}")
