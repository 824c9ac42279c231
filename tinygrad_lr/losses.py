"""Loss functions. Each takes `reduction="mean"`, `"sum"` or `"none"` (one loss per element)."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from tinygrad_lr import ops
from tinygrad_lr.engine.op import Call, Op
from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand, Symbolic, as_floats, as_numbers, is_float
from tinygrad_lr.ops import examples
from tinygrad_lr.ops.pure_numpy import pure_numpy

Reduction = Literal["mean", "sum", "none"]


def mse_loss(prediction: Any, target: Any, reduction: Reduction = "mean") -> Operand:
    """Squared error, (prediction − target)²."""
    prediction, target = _pair("mse_loss", prediction, target)
    return _reduce((prediction - target) ** 2, reduction)


def binary_cross_entropy_with_logits(z: Any, y: Any, reduction: Reduction = "mean") -> Operand:
    """Cross-entropy of p = σ(z) against labels y from 0 to 1. Its gradient in z is p − y."""
    z, y = _pair("binary_cross_entropy_with_logits", z, y)
    require_0_to_1(_value(y), "labels")
    return _reduce(ops.bce_with_logits(z, y), reduction)


def binary_cross_entropy(p: Any, y: Any, reduction: Reduction = "mean") -> Operand:
    """−y ln p − (1 − y) ln(1 − p), for probabilities p and labels y from 0 to 1.

    If p came from `sigmoid`, the loss and the gradients stay right however large its input is.
    """
    p, y = _pair("binary_cross_entropy", p, y)
    require_0_to_1(_value(y), "labels")
    z = _logit_of(p)
    if z is None:
        require_0_to_1(_value(p), "probabilities")
        return _reduce(ops.bce(p, y), reduction)
    if _may_be_saturated(z.value):
        return _reduce(bce_of_sigmoid(z, y), reduction)
    # Close to 1, a float holds few digits of 1 − p. 1 / (1 + eᶻ) is the same number with all its
    # digits, so the op is told the difference.
    rounding = (1 / (1 + np.exp(z.value)) - (1 - p.value)) * (z.value > 0)
    return _reduce(ops.bce(p, y, rounding=rounding), reduction)


def cross_entropy(logits: Any, labels: Any, reduction: Reduction = "mean") -> Operand:
    """−ln softmax(logits)[label], for logits of shape (rows, classes) and one class per row."""
    logits, labels = _floats(logits), as_numbers(_value(labels))
    if logits.ndim not in (1, 2) or labels.shape != logits.shape[:-1]:
        problem = (
            f"cross_entropy needs logits of shape (rows, classes) and labels of shape (rows,), "
            f"but got {logits.shape} and {labels.shape}"
        )
        if labels.shape == logits.shape:
            problem += ". For one-hot labels, pass labels.argmax(axis=-1)"
        raise ValueError(problem)
    return _reduce(ops.softmax_cross_entropy(logits, one_hot(labels, logits.shape[-1])), reduction)


@pure_numpy
def require_0_to_1(values: Array, role: str) -> None:
    """Refuse a value outside [0, 1]."""
    if values.size:
        low, high = values.item(values.argmin()), values.item(values.argmax())
        if not 0 <= low <= high <= 1:
            raise ValueError(f"{role} must lie from 0 to 1, but one is {high if low >= 0 else low}")


@pure_numpy
def one_hot(labels: Array, classes: int) -> Array:
    """For each label a row that is True at its class. Refuses a label that is no class."""
    is_label = labels[..., None] == np.arange(classes)
    if np.count_nonzero(is_label) != labels.size:
        wrong = labels[~is_label.any(axis=-1)][0]
        raise ValueError(f"labels must be classes from 0 to {classes - 1}, but one is {wrong}")
    return is_label


def _value(x: Any) -> Array:
    return x.value if isinstance(x, Tensor) else x


def _floats(x: Any) -> Operand:
    return x if isinstance(x, Tensor) or is_float(x) else as_floats(x)


def _pair(loss: str, prediction: Any, target: Any) -> tuple[Operand, Operand]:
    """Predictions and targets of one shape and dtype. A single target stands for all."""
    prediction, target = _floats(prediction), _floats(target)
    if target.shape != prediction.shape and target.ndim:
        raise ValueError(
            f"{loss} got predictions of shape {prediction.shape} and targets of shape "
            f"{target.shape}. Reshape one to match, or each prediction would meet every target"
        )
    if target.dtype != prediction.dtype:
        target = target.astype(np.result_type(prediction.dtype, np.float32))
    return prediction, target


def _reduce(losses: Operand, reduction: Reduction) -> Operand:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}')
    if reduction == "none" or not losses.shape:
        return losses
    if reduction == "sum":
        return ops.sum(losses)
    if 0 in losses.shape:
        raise ValueError("there are no rows to take the mean loss of")
    return ops.mean(losses)


# The saturated sigmoid. At z = 40, p = σ(z) rounds to exactly 1, and −ln(1 − p) would be infinite
# where the true loss is 40. So the output of each sigmoid remembers its input, the logit, even
# under no_grad(), and the loss is taken from that.

bce_of_sigmoid = Op(
    "bce_of_sigmoid",
    ops.bce_with_logits.forward,
    *ops.bce_with_logits.rules,
    doc="The sigmoid is within rounding of 0 or 1, so binary_cross_entropy takes the loss and its "
    "gradient straight from the logit.",
    examples=examples.LOGITS,
)
ops.BUILT_IN[bce_of_sigmoid.name] = bce_of_sigmoid


class _Logit(NamedTuple):
    z: Tensor
    z_value: Array  # what z and p held, to tell whether either has been edited since
    p_value: Array


def _may_be_saturated(z: Array) -> bool:
    if isinstance(z, Symbolic):  # it stands for any z
        return True
    return bool(np.abs(z).max(initial=0) > -math.log(np.finfo(z.dtype).eps))


def _logit_of(p: Any) -> Tensor | None:
    """z, if p = σ(z) and neither has been edited since."""
    logit: _Logit | None = getattr(p, "_logit", None)
    if logit is None or (p.requires_grad and not logit.z.requires_grad):  # p was made a parameter
        return None
    return logit.z if logit.z.value is logit.z_value and p.value is logit.p_value else None


def _remember_logit(p: Tensor, z: Tensor) -> None:
    vars(p)["_logit"] = _Logit(z, z.value, p.value)


def _after_sigmoid(p: Tensor, call: Call) -> None:
    _remember_logit(p, call.inputs[0] if p.requires_grad else call.inputs[0].detach())


def _after_rearranging(p: Tensor, call: Call) -> None:
    """`p[:, 0]` is the sigmoid of `z[:, 0]`, and likewise for reshaping and joining."""
    logits = [_logit_of(x) for x in call.inputs]
    if all(z is not None for z in logits):
        _remember_logit(p, call.op(*logits, **call.settings))


ops.sigmoid.hooks.append(_after_sigmoid)
for _name in ("reshape", "transpose", "index", "concatenate", "stack"):
    ops.BUILT_IN[_name].hooks.append(_after_rearranging)
