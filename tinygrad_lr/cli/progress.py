"""A progress bar for training."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def training_progress(description: str) -> Iterator[Callable[[int, int, float], None] | None]:
    """Yield an `on_epoch` for `fit` that draws a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TextColumn("{task.fields[status]}"),
    )
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(description, total=None, status="")

        def on_epoch(epoch: int, epochs: int, loss: float) -> None:
            status = f"epoch {epoch}, loss {loss:.4g}"
            progress.update(task, completed=epoch, total=epochs, status=status)

        try:
            yield on_epoch
        except BaseException:
            progress.update(task, visible=False)
            raise
        progress.update(task, completed=1, total=1)  # most fits need fewer epochs than they may
