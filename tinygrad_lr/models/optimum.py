"""The best that logistic regression can do on a table, against which each fit is judged."""

import numpy as np

from tinygrad_lr.engine.values import Array
from tinygrad_lr.models.inputs import listed
from tinygrad_lr.models.newton import LIMITS, MOST_STEPS, Run, is_too_large, newton
from tinygrad_lr.models.objective import Objective
from tinygrad_lr.models.separation import separated_margins

CLOSE_ENOUGH = 1e-4  # to the lowest mean loss, for a fit to count as converged


class Optimum:
    """The lowest loss, by Newton's method, and whether finite weights attain it."""

    def __init__(self, objective: Objective, run: Run | None = None) -> None:
        self.objective = objective
        self.separated = np.zeros(objective.targets.shape, dtype=bool)
        self.loss, self.is_known = 0.0, False  # no loss is below 0
        if not is_too_large(objective):
            if run is None or not run.finished:
                run = newton(objective, MOST_STEPS)
            if not objective.weight_decay:
                self.separated = separated_margins(objective.X, objective.targets, run.w)
            if run.finished or self.separated.any():
                self.loss, self.is_known = run.loss, True
        self.is_attained = self.is_known and not self.separated.any()

    def is_within(self, tol: float, loss: float) -> bool:
        """Whether training may stop. An optimum at infinity is not worth chasing far."""
        if tol and not self.is_attained:
            tol = max(tol, CLOSE_ENOUGH)
        return max(loss - self.loss, 0) < tol

    def shortfalls(self, w: Array, classes: Array, epochs: int, allowed: float) -> list[str]:
        """Why `w` is not the optimum, in plain words. Empty if it is."""
        loss, notes = self.objective.loss(w), []
        if separation := self._separation(loss, classes):
            notes.append(
                f"The classes are {separation}. The loss keeps falling as the weights grow, so "
                "no finite optimum exists and their size means little. Set weight_decay "
                "(try 0.01) to keep them finite."
            )
        if self.is_known and loss - self.loss > allowed:
            notes.append(
                f"The fit did not converge: after epoch {epochs} its loss is {loss:.4g}, which is "
                f"{loss - self.loss:.2g} above the lowest possible. Raise epochs, leave lr and "
                "batch_size unset, or use solver='newton'."
            )
        if not self.is_known and not separation:
            cause = (
                f"it is computed for {LIMITS}"
                if is_too_large(self.objective)
                else "rounding hides it, as when one value is billions of times the others"
            )
            notes.append(f"The fit may not have converged. Its optimum is unknown: {cause}.")
        return notes

    def _separation(self, loss: float, classes: Array) -> str | None:
        rows, lowest_seen = len(self.separated), self.loss if self.is_known else loss
        # A single row on the wrong side of a boundary would cost ln 2 = 0.69.
        if not self.objective.weight_decay and lowest_seen * rows < 0.5:
            return "separable: a straight boundary can get every row right"
        if not self.separated.any():
            return None
        is_own_class = self.objective.targets == 1
        if len(classes) > 2 and (apart := (self.separated | is_own_class).all(axis=0)).any():
            names = listed(classes[apart].tolist())
            return f"partly separable: a straight boundary sets {names} apart from the others"
        return (
            f"partly separable: for {self.separated.any(axis=1).sum():,} of the {rows:,} rows a "
            "class can be ruled out for certain, as when a category never has that class"
        )

    def standard_errors(self, w: Array) -> tuple[Array, Array]:
        """Of the coefficients and the intercepts, if `w` is the one unpenalised optimum.

        The weights' covariance is the inverse of the Hessian of the summed loss.
        """
        objective, rows = self.objective, len(self.objective.X)
        is_unique = self.is_attained and objective.data.is_independent
        errors_away = np.sqrt(2 * rows * abs(objective.loss(w) - self.loss))
        if objective.weight_decay or not is_unique or errors_away > 0.1:
            return None, None

        hessian, (size, outputs) = rows * objective.hessian(w), w.shape
        # Softmax is flat along a shift of all its scores. Curve that to invert, then take it out.
        shift = np.kron(np.eye(size), np.full((outputs, outputs), 1 / outputs)) * (outputs > 1)
        covariance = (np.linalg.inv(hessian + shift) - shift).reshape(w.shape + w.shape)
        per_output = np.einsum("ikjk->kij", covariance)

        to_original = np.vstack(objective.in_original_units(np.eye(size)))
        scale = np.abs(to_original).max(axis=1)  # taken out first, so that no square overflows
        unit = to_original / scale[:, None]
        errors = scale * np.sqrt(((unit @ per_output) * unit).sum(axis=2))
        return errors[:, :-1], errors[:, -1]
