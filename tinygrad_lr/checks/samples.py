"""An op's examples, as functions of the inputs that have a rule."""

from typing import Any, NamedTuple

from tinygrad_lr.engine.op import Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand


class Sample(NamedTuple):
    """One call of an op."""

    op: Op
    inputs: tuple[Array, ...]
    settings: dict[str, Any]

    @property
    def positions(self) -> list[int]:
        """The inputs that have a rule."""
        return [i for i, rule in enumerate(self.op.rules[: len(self.inputs)]) if rule]

    @property
    def variables(self) -> list[Array]:
        return [self.inputs[i] for i in self.positions]

    def call(self, *variables: Operand) -> Operand:
        """The op as a function of `variables` alone."""
        inputs = list(self.inputs)
        for position, variable in zip(self.positions, variables, strict=True):
            inputs[position] = variable
        return self.op(*inputs, **self.settings)

    def run(self) -> Operand:
        """The output, as a node whose parents are the variables."""
        return self.call(*[Tensor(x, requires_grad=True) for x in self.variables])


def samples(op: Op) -> list[Sample]:
    """The op's examples, each as one call."""
    if not all(isinstance(example, tuple) for example in op.examples):
        raise TypeError(f"each example of {op.name} must be a tuple of inputs, as in [(x,)]")
    return [
        Sample(op, example[:-1], example[-1])
        if isinstance(example[-1], dict)
        else Sample(op, example, {})
        for example in op.examples
    ]
