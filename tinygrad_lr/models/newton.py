"""Newton's method for logistic regression: step to the bottom of the loss's local parabola."""

from typing import NamedTuple

import numpy as np

from tinygrad_lr.engine.transforms import grad
from tinygrad_lr.engine.values import Array
from tinygrad_lr.models.base import OnEpoch
from tinygrad_lr.models.objective import Objective

MOST_WEIGHTS = 2000  # the Hessian has the square of this many entries
MOST_OUTPUTS = 100  # it takes a backward pass for each
LIMITS = f"at most {MOST_WEIGHTS:,} weights and {MOST_OUTPUTS} classes"
MOST_STEPS = 100
NO_GAIN = 1e-14  # a fall in the mean loss that is all but lost in rounding


class Run(NamedTuple):
    w: Array
    loss: float
    finished: bool  # no further step could lower the loss


def is_too_large(objective: Objective) -> bool:
    inputs, outputs = objective.shape
    return inputs * outputs > MOST_WEIGHTS or outputs > MOST_OUTPUTS


def newton(objective: Objective, steps: int, on_step: OnEpoch | None = None) -> Run:
    """From zero weights, repeat w ← w − H⁻¹g, where g is the gradient and H the Hessian."""
    if is_too_large(objective):
        raise ValueError(f"solver='newton' takes {LIMITS}. Use solver='sgd'")
    w = np.zeros(objective.shape)
    loss = objective.loss(w)
    for count in range(1, steps + 1):
        gradient = grad(objective.loss)(w)
        step = _solve(objective.hessian(w), gradient)
        expected_gain = abs(np.sum(gradient * step)) / 2

        # Far from the minimum the parabola is a poor guide, and a full step may overshoot.
        while (new_loss := objective.loss(w - step)) > loss + NO_GAIN:
            step /= 2
        w, loss = w - step, new_loss
        if on_step:
            on_step(count, steps, loss)
        if expected_gain < NO_GAIN:
            break
    return Run(w, float(loss), finished=bool(expected_gain < NO_GAIN))


def _solve(hessian: Array, gradient: Array) -> Array:
    """H⁻¹g. Where the loss is flat H has no inverse, so it gets a trace of curvature."""
    curved = hessian + 1e-15 * np.trace(hessian) * np.eye(len(hessian))
    step = np.linalg.solve(curved, gradient.ravel()).reshape(gradient.shape)
    if step.shape[1] > 1:  # softmax ignores a shift of all its scores, so leave that part out
        step -= step.mean(axis=1, keepdims=True)
    return step
