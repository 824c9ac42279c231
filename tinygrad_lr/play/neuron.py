"""The model being trained: its weights, its formula, its loss, and one step of learning."""

import math

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.losses import binary_cross_entropy, mse_loss
from tinygrad_lr.ops import sigmoid, sign, tanh
from tinygrad_lr.optim import SGD
from tinygrad_lr.play.setup import Setup
from tinygrad_lr.text import number, subscript

Weights = dict[str, Tensor]

HIDDEN_UNITS = 4
SEED = 0  # of a hidden layer's first weights


def shapes(setup: Setup) -> dict[str, tuple[int, ...]]:
    if setup.neuron == "hidden":
        return {"W": (2, HIDDEN_UNITS), "c": (HIDDEN_UNITS,), "w": (HIDDEN_UNITS,), "b": ()}
    return {"w": (2,), "b": ()}


def weight_names(setup: Setup) -> list[str]:
    """w₁, w₂, b: one for each number of the flat list in which the page keeps the weights."""
    return [
        name + "".join(subscript(i + 1) for i in index)
        for name, shape in shapes(setup).items()
        for index in np.ndindex(shape)
    ]


def first_weights(setup: Setup) -> Array:
    """Hidden units that started equal would stay equal, so theirs are random."""
    if setup.neuron == "hidden":
        return np.random.default_rng(SEED).normal(size=len(weight_names(setup))).round(2)
    return setup.start


def as_tensors(setup: Setup, flat: Array) -> Weights:
    weights = {}
    for name, shape in shapes(setup).items():
        own, flat = np.split(flat, [math.prod(shape)])
        weights[name] = Tensor(own.reshape(shape), requires_grad=True, name=name)
    return weights


def flattened(arrays: list[Array]) -> Array:
    return np.concatenate([np.ravel(array) for array in arrays])


def score(setup: Setup, weights: Weights, x: Operand) -> Tensor:
    """z, for one point or for a row per point."""
    if setup.neuron == "hidden":
        x = _named("h", tanh(x @ weights["W"] + weights["c"]))
    return _named("z", x @ weights["w"] + weights["b"])


def prediction(setup: Setup, z: Tensor) -> Tensor:
    return _named("p", sign(z) if setup.has_sign else sigmoid(z))


def loss_on(setup: Setup, weights: Weights, x: Array, y: Array) -> Tensor:
    """The mean error of these points, plus weight decay's penalty, which spares the biases."""
    p = prediction(setup, score(setup, weights, Tensor(x, name="x")))
    measure = mse_loss if setup.loss == "squared" else binary_cross_entropy
    error = measure(p, Tensor(y, name="y"))
    if not setup.decay:
        return _named("loss", error)
    squares = (weights["w"] ** 2).sum()
    if setup.neuron == "hidden":
        squares = squares + (weights["W"] ** 2).sum()
    return _named("loss", _named("error", error) + _named("penalty", setup.decay / 2 * squares))


def formulas(setup: Setup) -> list[str]:
    """`score`, `prediction` and `loss_on`, as a lecturer would write them."""
    z = "h = tanh(x W + c),  z = h · w + b" if setup.neuron == "hidden" else "z = w₁x₁ + w₂x₂ + b"
    p = "p = sign(z),  y = ±1" if setup.has_sign else "p = sigmoid(z) = 1 / (1 + e⁻ᶻ)"
    error = "(p − y)²" if setup.loss == "squared" else "−y ln p − (1 − y) ln(1 − p)"
    squares = "(‖w‖² + ‖W‖²)" if setup.neuron == "hidden" else "‖w‖²"
    penalty = f" + {number(setup.decay)} / 2 × {squares}" if setup.decay else ""
    return [f"{z},  {p}", f"loss = mean({error}){penalty}"]


def batches_per_epoch(setup: Setup) -> int:
    return math.ceil(len(setup.points) / setup.batch)


def batch_at(setup: Setup, step: int) -> Array:
    """The rows of a step. Each epoch has a seeded order, so any step can be taken again."""
    count = len(setup.points)
    if setup.batch == count:
        return np.arange(count)
    epoch, batch = divmod(step, batches_per_epoch(setup))
    order = np.random.default_rng(epoch).permutation(count)
    return order[batch * setup.batch : (batch + 1) * setup.batch]


def learn(setup: Setup, weights: Weights, x: Array, y: Array) -> None:
    """Move the weights one step, and leave the gradient of these points' loss in `.grad`."""
    optimiser = SGD(weights.values(), setup.rate)
    optimiser.zero_grad()
    loss_on(setup, weights, x, y).backward()
    if setup.neuron != "rule":
        optimiser.step()
    elif y.item() * score(setup, weights, x).item() <= 0:  # the perceptron rule, on a mistake
        weights["w"].data += setup.rate * y.item() * x.ravel()
        weights["b"].data += setup.rate * y.item()


def _named(name: str, tensor: Tensor) -> Tensor:
    tensor.name = name
    return tensor
