"""Where a rule is tried, and what was seen there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np

from tinygrad_lr.checks.comparison import Comparison, Edge, Mismatch, signed_noise
from tinygrad_lr.checks.differences import EPS, Verdict
from tinygrad_lr.engine.values import Array, read_only

GIVEN, NEAR, FAR = "at the given point", "near the given point", "away from the given point"
Move = Callable[[Array, Array], Array]  # from a value and random fractions, to a new value
STRENGTHS = (1, -1, 1000)  # a rule must hold for upstream gradients of any sign and size


def _away_from_zero(x: Array, fraction: Array) -> Array:
    return x + np.where(x < 0, -0.05, 0.05) * fraction * np.maximum(np.abs(x), 1)


def _towards_zero(x: Array, fraction: Array) -> Array:
    return x - 0.05 * fraction * np.where(x == 0, 1, x)


MOVES: list[tuple[str, Move]] = [
    (GIVEN, lambda x, fraction: x),
    # A wrong rule can be right by luck at one point, and at a kink there is no slope to test.
    (NEAR, _away_from_zero),
    (NEAR, _towards_zero),
    # Inputs of ordinary size, for a rule that saturation or rounding has hidden so far.
    (FAR, lambda x, fraction: np.where(x < 0, -fraction, fraction)),
    (FAR, lambda x, fraction: np.where(x < 0, fraction, -fraction)),
    (FAR, lambda x, fraction: fraction),
    (FAR, lambda x, fraction: 1 + fraction),
]


def move(edge: Edge, variables: Sequence[int], how: Move, rng: np.random.Generator) -> Edge:
    inputs = list(edge.call.values)
    for i in variables:
        inputs[i] = read_only(how(inputs[i], rng.uniform(0.2, 0.95, inputs[i].shape)))
    return edge.with_values(inputs)


def _shortened(moved: Edge, edge: Edge) -> Edge:
    """Halve a move until the output changes moderately, since many losses are clipped far away."""
    out = edge.forward(edge.x)
    for _ in range(40):
        if not (np.abs(moved.forward(moved.x) - out) > np.maximum(np.abs(out), 1)).any():
            break
        halfway = [
            read_only((a + b) / 2) for a, b in zip(moved.call.values, edge.call.values, strict=True)
        ]
        moved = moved.with_values(halfway)
    return moved


def _without_huge_values(x: Array) -> Array:
    """A huge constant, as in x + 1e15, hides a slope just as a huge variable does."""
    huge = np.isfinite(x) & (np.abs(x) > 1e6)
    return read_only(np.where(huge, np.sign(x), x)) if huge.any() else x


def within_rounding(mismatch: Mismatch, slope: float = 1) -> bool:
    """Whether rounding could be to blame, in a rule whose terms are as large as `slope`."""
    scale = slope * np.abs(mismatch.upstream).max()
    return bool(abs(mismatch.analytic - mismatch.numeric) <= 100 * EPS * scale)


@dataclass
class Evidence:
    verdicts: list[Array] = field(default_factory=list)  # per point, starting with the given one
    mismatches: list[tuple[str, Mismatch]] = field(default_factory=list)  # each with its place
    steepest: float = 0  # the largest slope that was verified

    def ever(self, verdict: Verdict) -> Array:
        """For each element, whether some point gave this verdict."""
        return (np.array(self.verdicts) == verdict).any(axis=0)

    @property
    def is_complete(self) -> bool:
        """Whether every slope is confirmed, not all of them are zero, and none disagrees."""
        return bool(self.steepest) and not self.unverified.size and not self.mismatches

    @property
    def unverified(self) -> Array:
        """The elements that have a value somewhere, but whose slope no point could confirm."""
        undefined = (np.array(self.verdicts) == Verdict.UNDEFINED).all(axis=0)
        confirmed = self.ever(Verdict.RIGHT) | self.ever(Verdict.FLAT)
        return np.flatnonzero(~confirmed & (~undefined | undefined.all()))


def gather(
    edge: Edge,
    variables: Sequence[int],
    places: Sequence[str],
    rng: np.random.Generator,
    *,
    many_steps: bool = False,
) -> Evidence:
    """Try a rule at each of `places`, moving the inputs at `variables`. Stop at a clear failure."""
    evidence = Evidence()
    for (place, how), strength in zip(MOVES, cycle(STRENGTHS)):
        if place not in places:
            continue
        if place == FAR and evidence.is_complete:
            break
        moved = edge if place == GIVEN else move(edge, variables, how, rng)
        if place == NEAR and many_steps:
            moved = _shortened(moved, edge)
        if place == FAR:
            moved = moved.with_values([_without_huge_values(x) for x in moved.call.values])
        out = moved.forward(moved.x)
        if not np.isfinite(out).any():
            evidence.verdicts.append(np.full(edge.x.size, Verdict.UNDEFINED))
            continue
        upstream = signed_noise(rng, out.shape)
        upstream = upstream * strength * np.sign(upstream.flat[0])  # a scalar gets both signs too
        comparison = Comparison(moved, out, upstream, rng)
        verdicts, mismatch = comparison.run()

        if np.abs(out[np.isfinite(out)]).min() > 1e11:  # so large that any slope would look flat
            verdicts[verdicts == Verdict.FLAT] = Verdict.UNCLEAR
        evidence.verdicts.append(verdicts)
        verified = np.abs(comparison.gradient[verdicts == Verdict.RIGHT])
        evidence.steepest = max(evidence.steepest, verified.max(initial=0) / abs(strength))
        # A slope that was never seen clearly, and is off only by rounding, shows nothing.
        if mismatch and (mismatch.error < abs(mismatch.numeric) or not within_rounding(mismatch)):
            evidence.mismatches.append((place, mismatch))
            if not within_rounding(mismatch) and not mismatch.kinked:
                break
    return evidence
