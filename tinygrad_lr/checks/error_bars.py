"""Central differences with error bars, for the slopes that a single step cannot settle.

A short step drowns in rounding and a long one in curvature, and no length suits every function. So
we try a ladder of steps from short to long, and learn each step's error from how far its neighbours
disagree. Without this, about one correct graph in a hundred would fail the check.

Everything here works on many slopes at once: one per column, with one row for each step.
"""

from typing import NamedTuple

import numpy as np

from tinygrad_lr.checks.differences import EPS, SAFETY, SAME, Change, Verdict
from tinygrad_lr.engine.values import Array

TINY = float(np.finfo(np.float64).tiny)  # below this, floats lose digits
SHARP = 1e-4  # a measurement verifies a slope only if it is good to four digits
RATIO = 4.3  # between steps. With a power of two, their rounding errors would be alike


class Slopes(NamedTuple):
    value: Array
    error: Array
    kinked: Array
    verdict: Array


def measure(change: Change, claimed: Array, rounding: Array, reach: Array) -> Slopes:
    """Judge each claim. `rounding` is the least error of a change, `reach` the largest step."""
    count = int(np.log(reach.max() / 1e-14) / np.log(RATIO)) + 1
    steps = 1e-14 * RATIO ** np.arange(count)[:, None]
    up, down = (
        np.where(steps <= reach, [change(side * np.minimum(h, reach)) for h in steps], np.nan)
        for side in (1, -1)
    )
    moved = np.maximum(np.abs(up), np.abs(down))
    largest = np.where(np.isfinite(moved), moved, 0).max(axis=0)
    slopes, errors, corners = _ladder(steps, up, down, rounding + EPS * moved + TINY)

    best = _best_step(slopes, errors)
    slope, error, corner = (x[best, np.arange(len(best))] for x in (slopes, errors, corners))
    step = steps[best, 0]
    sharp, kinked = error < SHARP * np.abs(slope), corner > 0.9 * error
    # If even the shortest step changes the function a lot, it varies too fast to measure, or jumps.
    abrupt = moved[0] > np.maximum(1e-9 * largest, 100 * rounding)
    jumps = abrupt & (moved[0] > moved[5] / 100)  # though that step is a thousand times longer

    # Rounding inside a function makes it move in small jumps, like a staircase. Where no slope
    # shows, the error bar grows by the height of one such jump.
    stair = np.where(moved > 0, moved, np.inf).min(axis=0)
    hidden = 100 * EPS * largest + np.where(stair < largest / 1000, SAFETY * stair / step, 0)
    fits = np.abs(claimed - slope) <= np.where(error < np.abs(slope), error, error + hidden)

    # Between two jumps, such a function can show a steady slope that is not its true one. So a
    # claim is called wrong only if the measurement is precise or free of this noise, and only if
    # no step of another length agrees with the claim.
    plain = (error < 1000 * (rounding + TINY) / step) & (step > 1e-6)  # only the output's rounding
    quiet = ~abrupt & (plain | kinked | (error >= np.abs(slope)))
    disputed = ((np.abs(claimed - slopes) <= errors) & (np.abs(slope - slopes) > errors)).any(0)
    level = (moved[:10] == 0).all(axis=0)
    testable = sharp | level | (quiet & np.isfinite(claimed))

    cases = {
        Verdict.UNDEFINED: ~np.isfinite(rounding),
        Verdict.EDGE: ~np.isfinite(error),
        Verdict.RIGHT: fits & sharp,
        Verdict.JUMP: jumps,
        Verdict.WRONG: ~fits & ~disputed & testable,
        Verdict.KINK: kinked,
        Verdict.FLAT: (claimed == 0) & (slope == 0),
    }  # the first that applies
    verdict = np.select(list(cases.values()), list(cases), Verdict.BLURRED)
    return Slopes(slope, error, kinked, verdict)


def _ladder(steps: Array, up: Array, down: Array, rounding: Array) -> tuple[Array, Array, Array]:
    """For each step: the slope, its error bar, and the part of that bar which a kink explains."""
    central = (up - down) / (2 * steps)  # the slope, plus a term in h²
    bend = (up + down) / (2 * steps)  # half of right slope minus left slope, plus a term in h
    # Richardson's extrapolation: two neighbouring steps cancel those terms.
    slopes = (RATIO**2 * central[:-1] - central[1:]) / (RATIO**2 - 1)
    corners = np.abs(RATIO * bend[:-2] - bend[1:-1]) / (RATIO - 1)

    # What disagreement is left is rounding or truncation. Noise that a short step met is still
    # there at a longer one, even if it happens not to show.
    wobble = np.abs(np.diff(slopes, axis=0))
    steps, slopes = steps[:-2], slopes[:-1]
    input_rounding = EPS * np.abs(slopes)
    noise = np.maximum.accumulate(wobble * steps) + rounding[:-2] + input_rounding
    errors = SAFETY * noise / steps + corners + SAME * np.abs(slopes)
    return slopes, np.where(np.isfinite(errors), errors, np.inf), corners


def _best_step(slopes: Array, errors: Array) -> Array:
    """The most precise step that agrees with all the shorter ones that can see a slope at all.

    Long steps alone would mislead: seen from far enough away, a sine is flat.
    """
    clear = errors < np.abs(slopes) / 10
    low = np.maximum.accumulate(np.where(clear, slopes - errors, -np.inf))
    high = np.minimum.accumulate(np.where(clear, slopes + errors, np.inf))
    trusted = (clear & (low <= high)) | ~clear.any(axis=0)
    return np.where(trusted, errors, np.inf).argmin(axis=0)
