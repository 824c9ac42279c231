"""The files that `tinygrad-lr fit` leaves in its folder."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from matplotlib.figure import Figure

from tinygrad_lr.cli.table_options import refuse_to_overwrite
from tinygrad_lr.data.dataset import Examples
from tinygrad_lr.data.model_file import load, save
from tinygrad_lr.files import write_atomically
from tinygrad_lr.models.classifier import Classifier
from tinygrad_lr.views.draw import draw
from tinygrad_lr.views.plots import plot_decision_boundary, plot_loss_curve, save_figure
from tinygrad_lr.views.render import NoRenderer
from tinygrad_lr.views.replay import replay

NAMES = MODEL, LOSS, BOUNDARY, GRAPH, DOT, REPLAY = (
    "model.json",
    "loss.png",
    "boundary.png",
    "graph.svg",
    "graph.dot",
    "steps.html",
)
ROWS_IN_STEP = 8  # few enough to read every number in the graph


def check_folder(folder: Path, source: Path) -> None:
    """Refuse before training what would otherwise fail after it."""
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise ValueError(f"--out must be a folder, but {path} is a file")
    refuse_to_overwrite(source, [folder / name for name in NAMES])


def write(folder: Path, model: Classifier, training: Examples) -> list[str]:
    """All is drawn elsewhere first, so that an interruption leaves an earlier fit's files alone."""
    with TemporaryDirectory() as drafts:
        _draft(Path(drafts), model, training)
        contents = {path.name: path.read_bytes() for path in Path(drafts).iterdir()}
    for name in _drawn_by_earlier_fit(folder) - contents.keys():
        if (folder / name).exists():
            (folder / name).unlink()
            typer.echo(f"Note: removed {name}, which showed the earlier model.", err=True)
    written = [folder / name for name in NAMES if name in contents]
    for path in written:
        write_atomically(path, contents[path.name])
    return [str(path) for path in written]


def _drawn_by_earlier_fit(folder: Path) -> set[str]:
    try:
        earlier = load(folder / MODEL)
    except (OSError, ValueError):
        return set()
    if not hasattr(earlier, "table_"):  # it came from tg.save
        return set()
    return {GRAPH, REPLAY, BOUNDARY} if earlier.n_features_in_ <= 2 else {GRAPH, REPLAY}


def _draft(folder: Path, model: Classifier, training: Examples) -> None:
    X, y = training
    save(model, folder / MODEL)

    figure = Figure(layout="constrained")
    plot_loss_curve(model, figure.subplots())
    save_figure(figure, folder / LOSS)
    if X.shape[1] <= 2:
        figure = Figure(layout="constrained")
        plot_decision_boundary(model, X, y, figure.subplots())
        with warnings.catch_warnings(record=True) as caught:
            save_figure(figure, folder / BOUNDARY)
        if any("Glyph" in str(warning.message) for warning in caught):
            note = f"Note: Matplotlib's font lacks some letters, so {BOUNDARY} shows them as boxes."
            typer.echo(note, err=True)

    batch = np.linspace(0, len(y) - 1, min(ROWS_IN_STEP, len(y))).astype(int)
    loss = model.loss(X.iloc[batch], y[batch])
    loss.backward()
    try:
        draw(loss, folder / GRAPH)
        replay(loss, folder / REPLAY)
    except NoRenderer as error:  # no reason to lose the model
        typer.echo(f"Note: {error}.", err=True)
        draw(loss, folder / DOT)
