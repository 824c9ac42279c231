"""Everything that the page can ask for. Each function takes JSON and returns JSON."""

from collections.abc import Callable
from dataclasses import asdict

from tinygrad_lr.play import formula, program, train
from tinygrad_lr.play.claims import CLAIMS
from tinygrad_lr.play.points import MAX_POINTS, PointSet, built_in
from tinygrad_lr.play.protocol import Json
from tinygrad_lr.play.setup import DEFAULTS, FIXED, LOSSES, MAX_STEPS, NEURONS

FUNCTIONS: dict[str, Callable[[Json], Json]] = {
    "run": train.run,
    "view": train.view,
    "point": train.point,
    "program": program.program,
    "formula": formula.formula,
}


def catalogue(table: PointSet | None = None) -> Json:
    """What there is to choose from. The user's own `table`, if there is one, comes first."""
    sets = {"table": table, **built_in()} if table else built_in()
    return {
        "sets": {name: asdict(points) for name, points in sets.items()},
        "neurons": NEURONS,
        "losses": LOSSES,
        "defaults": DEFAULTS,
        "fixed": FIXED,
        "claims": CLAIMS,
        "maxSteps": MAX_STEPS,
        "maxPoints": MAX_POINTS,
    }
