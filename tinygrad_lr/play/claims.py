"""The course's claims. Each is two runs that differ in one setting, which the tests compare."""

from tinygrad_lr.play.protocol import Json

CLAIMS: dict[str, Json] = {
    "sign": {
        "title": "Sign never moves",
        "text": "Sign is flat, so every gradient through it is 0 and descent leaves the weights "
        "where they began. A sigmoid has a slope to follow.",
        "setup": {"data": "and", "loss": "squared", "rate": 3, "start": [-2, 2.5, -1]},
        "sides": [["sign", {"neuron": "sign"}], ["sigmoid", {"neuron": "sigmoid"}]],
        "steps": 100,
    },
    "stall": {
        "title": "Squared error stalls",
        "text": "The neuron starts confidently wrong, where the sigmoid is almost flat. Squared "
        "error's gradient is multiplied by that slope. Cross-entropy cancels it.",
        "setup": {"data": "and", "rate": 2, "start": [-16, -16, 24]},
        "sides": [["squared error", {"loss": "squared"}], ["cross-entropy", {}]],
        "steps": 150,
    },
    "diverge": {
        "title": "Too large a rate diverges",
        "text": "Each step overshoots the bottom of the bowl and lands higher up the other side. "
        "Without weight decay the slope is bounded, and the loss only bounces.",
        "setup": {"data": "exam", "decay": 0.1},
        "sides": [["rate 30", {"rate": 30}], ["rate 1", {"rate": 1}]],
        "steps": 60,
    },
    "decay": {
        "title": "Weight decay lowers confidence",
        "text": "Decay keeps the weights small. The boundary lies in much the same place, but the "
        "band of doubt around it stays wide.",
        "setup": {"data": "penguins", "rate": 1},
        "sides": [["decay 0.3", {"decay": 0.3}], ["no decay", {"decay": 0}]],
        "steps": 200,
    },
    "xor": {
        "title": "XOR needs a hidden layer",
        "text": "One neuron draws a straight line, and no line separates XOR: it ends up saying "
        "0.5 everywhere, with a loss of ln 2. A hidden layer bends the boundary.",
        "setup": {"data": "xor", "rate": 1},
        "sides": [["one neuron", {"neuron": "sigmoid"}], ["a hidden layer", {"neuron": "hidden"}]],
        "steps": 300,
    },
}
