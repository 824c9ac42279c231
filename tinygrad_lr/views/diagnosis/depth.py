"""Gradients that shrink or grow, layer after layer, on their way back."""

from dataclasses import dataclass

import numpy as np

from tinygrad_lr.engine.values import Array
from tinygrad_lr.text import number
from tinygrad_lr.views.diagnosis.activations import activation_at
from tinygrad_lr.views.diagnosis.finding import Finding, finding
from tinygrad_lr.views.diagnosis.saturation import feeds_logarithm
from tinygrad_lr.views.records import Node, Records

FEWEST_LAYERS = 3
FEWEST_PLAIN_PRODUCTS = 8  # fewer, with no activation or matrix, are just a formula
TOO_MUCH = 1000  # the change in size, over all layers, that counts as a fault
STEADY = 1.25  # a typical layer must take part, or one odd scale would count too
MAX_LISTED = 12
_GOOD_START = (
    "Start the weights at a standard deviation of √(2 / inputs) for relu, √(1 / inputs) for tanh."
)
_WEIGHTS = ("matmul", "multiply")


@dataclass
class Layer:
    """By what factors a layer changes the size (the Euclidean norm) of the gradient."""

    output: Node
    activation: float | None = None
    weights: float | None = None

    @property
    def factor(self) -> float:
        return (self.activation or 1) * (self.weights or 1)

    def __str__(self) -> str:
        parts = {"activation": self.activation, "weights": self.weights}
        parts["together"] = self.activation and self.weights and self.factor
        return ", ".join(f"{part} × {number(x, 3)}" for part, x in parts.items() if x)


def vanishing_or_exploding(records: Records) -> list[Finding]:
    layers = _layers(records)
    factors = [layer.factor for layer in layers]
    is_network = any(layer.activation or layer.output.kind == "matmul" for layer in layers)
    if len(layers) < (FEWEST_LAYERS if is_network else FEWEST_PLAIN_PRODUCTS):
        return []
    total, typical = np.prod(factors), np.median(factors)
    cure = _GOOD_START
    if total < 1 / TOO_MUCH and typical < 1 / STEADY:
        kind = "vanishing gradient"
        if np.median([layer.activation or 1 for layer in layers]) < 0.5:
            cure = f"The activations lose over half at each layer, so use relu. {cure}"
    elif total > TOO_MUCH and typical > STEADY:
        kind = "exploding gradient"
    else:
        return []
    rows = [f"layer {len(layers) - i} ({x.output.name}): {x}" for i, x in enumerate(layers)]
    if len(rows) > MAX_LISTED:
        half = MAX_LISTED // 2
        rows[half:-half] = [f"… {len(rows) - MAX_LISTED:,} more layers …"]
    cause = f"Going back through {len(layers):,} layers multiplies its size by {number(total, 3)}:"
    return [finding(kind, layers[-1].output, (), "\n".join([cause, *rows]), cure)]


def _layers(records: Records) -> list[Layer]:
    """The layers along the graph's deepest path, last first."""
    depth: dict[Node, tuple[int, int]] = {}
    for node in records.nodes:
        counted, length = max((depth[step.input] for step in node.leaving), default=(0, 0))
        depth[node] = counted + bool(activation_at(node) or node.kind in _WEIGHTS), length + 1

    layers: list[Layer] = []
    node = records.root
    while node.leaving:
        source = max((step.input for step in node.leaving), key=depth.__getitem__)
        if activation := activation_at(node):
            source = activation.input
        sizes = _norm(source.gradient), _norm(node.gradient)
        if not all(np.finfo(node.value.dtype).tiny < size < np.inf for size in sizes):
            break
        is_probability = activation and activation.kind in ("sigmoid", "softmax")
        if activation and not (is_probability and feeds_logarithm(node)):
            layers.append(Layer(node, activation=sizes[0] / sizes[1]))
        elif node.kind in _WEIGHTS and depth[source][0]:  # the first layer's factor is the data's
            if not layers or layers[-1].weights:
                layers.append(Layer(node))
            layers[-1].weights = sizes[0] / sizes[1]
        elif layers and layers[-1].weights:  # a skip connection may rejoin between two layers
            layers[-1].weights *= sizes[0] / sizes[1]
        node = source
    return layers


def _norm(array: Array) -> float:
    return float(np.hypot.reduce(np.ravel(array).astype(np.float64), initial=0))  # no overflow
