"""Plots of a fitted model. Each draws on the Matplotlib axes that it is given, and returns them."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tinygrad_lr.engine.values import Array
from tinygrad_lr.files import StrPath, write_atomically
from tinygrad_lr.models import inputs
from tinygrad_lr.models.classifier import Classifier
from tinygrad_lr.views.palette import CYCLE, GREY

MARKERS = "o^sDvPX"  # seven against eight colours, so 56 classes all look different
MAX_POINTS = 500  # per class
MAX_IN_LEGEND = 12
LONGEST_NAME = 40
GRID = 300


def plot_loss_curve(model: Classifier, ax: Axes | None = None) -> Axes:
    """The training loss after each epoch."""
    _require_ours(model)
    ax = ax or _new_axes()
    curve = model.loss_curve_
    marker = "o" if len(curve) < 30 else ""
    ax.plot(range(1, len(curve) + 1), curve, color=_colour(len(ax.lines)), marker=marker)
    ax.set(xlabel="epoch", ylabel="training loss")
    # From 0, so that a flat curve looks flat. Curves drawn on these axes earlier still fit.
    top = ax.dataLim.ymax or 1
    ax.set_ylim(-0.03 * top, 1.05 * top)
    if ax.dataLim.xmax > 100:  # most of the fall comes in the first few epochs
        ax.set(xscale="log", xlabel="epoch (log scale)")
        ax.xaxis.set_major_formatter("{x:,g}")
    else:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return ax


def plot_decision_boundary(model: Classifier, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The rows, over the regions where the model predicts each class. For one or two features."""
    _require_ours(model)
    features = model.features(X)
    if features.shape[1] > 2:
        raise ValueError(
            f"a boundary can be drawn for one or two features, but the model has "
            f"{features.shape[1]}"
        )
    numbers = inputs.class_numbers(inputs.labels_for(X, y), model.classes_)
    names = list(getattr(model, "feature_names_in_", ["feature 0", "feature 1"]))

    ax = ax or _new_axes()
    ax.set_xlabel(_as_text(names[0]))
    if features.shape[1] == 2:
        ax.set_ylabel(_as_text(names[1]))
        _draw_plane(ax, model, features)
        heights = features[:, 1]
    else:
        heights = _draw_line(ax, model, features[:, 0], numbers)
    for axis, feature in zip("xy", features.T, strict=False):
        if not (feature % 1).any():
            ax.locator_params(axis=axis, integer=True)  # type: ignore[arg-type]
    _draw_rows(ax, model, features[:, 0], heights, numbers)
    return ax


def save_figure(figure: Figure, path: StrPath) -> None:
    """Write a figure in the format that the suffix names, replacing an earlier file whole."""
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:] or "png", dpi=150, bbox_inches="tight")
    write_atomically(path, picture.getvalue())


def _require_ours(model: Classifier) -> None:
    if not isinstance(model, Classifier):
        raise TypeError(f"the plots take one of tinygrad_lr's models, not a {type(model).__name__}")
    model.require_fitted()


def _draw_plane(ax: Axes, model: Classifier, features: Array) -> None:
    across, up = np.meshgrid(_span(features[:, 0]), _span(features[:, 1]))
    leads = _leads(model, np.column_stack([across.ravel(), up.ravel()]))
    for number, lead in enumerate(leads):
        lead = lead.reshape(across.shape)
        if lead.max() > 0:
            region = [0, lead.max()]
            ax.contourf(across, up, lead, region, colors=[_colour(number)], alpha=0.15)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors=[GREY], linewidths=1.2)


def _draw_line(ax: Axes, model: Classifier, feature: Array, numbers: Array) -> Array:
    """Shade the regions along one feature, and return the height at which to draw each row."""
    across = _span(feature)
    ax.set_xlim(across[0], across[-1])
    winners = inputs.class_numbers(model.predict(across[:, None]), model.classes_)
    changes = np.flatnonzero(np.diff(winners))
    boundaries = (across[changes] + across[changes + 1]) / 2
    edges = [across[0], *boundaries, across[-1]]
    for i, winner in enumerate(winners[[*changes, -1]]):
        ax.axvspan(edges[i], edges[i + 1], color=_colour(winner), alpha=0.15, linewidth=0)
    for boundary in boundaries:
        ax.axvline(boundary, color=GREY, linewidth=1.2)

    classes = model.classes_
    if not hasattr(model, "predict_proba"):
        ax.set_yticks(range(len(classes)), [_as_text(label) for label in classes])
        ax.set_ylabel("class")
        return numbers
    p = model.predict_proba(across[:, None])
    if len(classes) == 2:
        ax.plot(across, p[:, 1], color="black")
        ax.set_ylabel(f"probability of {_as_text(classes[1])}")
        return numbers
    for number in range(len(classes)):
        ax.plot(across, p[:, number], color=_colour(number))
    ax.set(ylabel="probability", yticks=np.linspace(0, 1, 6))
    return -0.04 - 0.15 * numbers / len(classes)  # a strip of rows for each class, below 0


def _draw_rows(ax: Axes, model: Classifier, across: Array, up: Array, numbers: Array) -> None:
    dots, remarks = [], []
    is_crowded = 2 * len(np.unique(across + 1j * up)) < len(numbers)  # most rows would be hidden
    if is_crowded:
        across, up = _jittered(across, seed=0), _jittered(up, seed=1)
        remarks.append("rows spread out a little")
    size = 5 if is_crowded else 30 if len(numbers) > 50 else 70
    for number in range(len(model.classes_)):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(numbers == number))[:MAX_POINTS]
        style: dict[str, Any] = {"color": _colour(number), "marker": MARKERS[number % len(MARKERS)]}
        style |= {"edgecolors": "white", "lw": 0 if is_crowded else 0.4, "zorder": 3}
        dots.append(ax.scatter(across[rows], up[rows], size, **style))

    labels = [_as_text(label) for label in model.classes_[:MAX_IN_LEGEND]]
    if np.bincount(numbers).max() > MAX_POINTS:
        remarks.append(f"up to {MAX_POINTS} rows of each")
    if len(labels) < len(dots):
        remarks.append(f"{len(labels)} of {len(dots)} classes")
    title = "\n".join(remarks) or None
    look: dict[str, Any] = {"handlelength": 0.7, "markerscale": 2.5 if is_crowded else 1}
    legend = ax.legend(dots[: len(labels)], labels, title=title, loc="best", **look)
    if len(labels) > 4 or is_crowded:  # too large to sit among the rows
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))


def _jittered(values: Array, seed: int) -> Array:
    distinct = np.unique(values).astype(float)
    reach = min(0.3 * np.diff(distinct).min(initial=np.inf), 0.045 * np.ptp(distinct))
    return values + np.random.default_rng(seed).uniform(-reach, reach, len(values))


def _leads(model: Classifier, points: Array) -> Array:
    """For each class, how far its score is ahead of the best other one at each point."""
    z = model.decision_function(points)
    if z.ndim == 1:
        z = np.where(z == 0, 1e-9, z)  # a tie goes to the positive class
        return [-z, z]
    second, best = np.sort(z, axis=1)[:, -2:].T
    return (score - np.where(score == best, second, best) for score in z.T)


def _span(values: Array) -> Array:
    room = 0.06 * (np.ptp(values) or abs(values[0]) or 1)
    return np.linspace(values.min() - room, values.max() + room, GRID)


def _colour(number: int) -> str:
    return CYCLE[number % len(CYCLE)]


def _as_text(name: Any) -> str:
    """A name that Matplotlib prints as typed: between two $ it would read a formula."""
    text = " ".join(str(name).split())
    if len(text) > LONGEST_NAME:
        text = text[: LONGEST_NAME - 1] + "…"
    return text.replace("$", r"\$")


def _new_axes() -> Axes:
    from matplotlib import pyplot  # only here: it starts a window system if there is one

    return pyplot.subplots(layout="constrained")[1]
