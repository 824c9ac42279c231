"""Inputs to check the built-in ops on: every shape that their rules treat differently."""

import itertools
import math

import numpy as np

from tinygrad_lr.engine.op import Example
from tinygrad_lr.engine.values import Array, read_only

_counter = itertools.count(1)


def fraction(*shape: int) -> Array:
    """Numbers from 0.1 to 0.9, the same in every run. No two are equal or evenly spaced."""
    numbers = [math.sqrt(next(_counter) + 0.3) * 7.7 % 0.8 + 0.1 for _ in range(math.prod(shape))]
    return read_only(np.reshape(numbers, shape))


def positive(*shape: int) -> Array:
    return read_only(2 * fraction(*shape))


def real(*shape: int) -> Array:
    """Numbers of either sign, away from the kinks at 0."""
    centred = fraction(*shape) - 0.5
    return read_only(4 * centred + np.copysign(0.2, centred))


_BROADCASTS = [((), ()), ((2, 3), (2, 3)), ((2, 1), (3,)), ((), (3,)), ((2, 3), ())]
_PRODUCTS = [
    *itertools.product([(3,), (2, 3), (4, 2, 3)], [(3,), (3, 2), (4, 3, 2)]),
    ((3, 3), (3, 3)),
    ((2, 1, 2, 3), (3, 3, 2)),
]
_AXES = [None, 0, -1, (0, 2)]
_MASK = np.eye(2, 3, dtype=bool)
_INDEXES = [1, (slice(None), -1), ([1, 1, 0], [2, 2, 0]), _MASK, (..., None)]

Examples = list[Example]

REALS: Examples = [(real(),), (real(2, 3),), (np.array([[-1.3, 0.4, 1.9], [0.7, -0.2, -0.9]]),)]
POSITIVES: Examples = [(positive(),), (positive(2, 3),)]
PAIRS: Examples = [(real(*a), real(*b)) for a, b in _BROADCASTS]
BASES_AND_EXPONENTS: Examples = [(positive(*a), real(*b)) for a, b in _BROADCASTS]
POWERS: Examples = [
    *[(real(2, 3), n) for n in (0, 1, 2, 3, -1)],
    (positive(3), 0.5),
    (real(2, 1), np.arange(3.0)),
]
PROBABILITIES: Examples = [(fraction(*a), fraction(*b)) for a, b in _BROADCASTS]
LOGITS: Examples = [(real(*a), fraction(*b)) for a, b in _BROADCASTS]
SCORES: Examples = [(real(3), _MASK[1]), (real(2, 3), _MASK[::-1])]
CHOICES: Examples = [(_MASK, real(*a), real(*b)) for a, b in _BROADCASTS]
BOUNDS: Examples = [(2 * real(4, 3), -positive(*a), positive(*a)) for a in [(), (3,)]]
PRODUCTS: Examples = [(real(*a), real(*b)) for a, b in _PRODUCTS]
REDUCTIONS: Examples = [
    (real(2, 3, 2), {"axis": axis, "keepdims": keep}) for axis in _AXES for keep in (False, True)
]
ALONG_AXES: Examples = [(real(2, 3, 2), {"axis": axis}) for axis in _AXES]
RESHAPES: Examples = [(real(2, 3), {"shape": shape}) for shape in [(3, 2), (-1,)]]
TRANSPOSES: Examples = [(real(3, 3), {"axes": (1, 0)}), (real(2, 3, 4), {"axes": (1, 2, 0)})]
REPEATS: Examples = [(real(*shape), {"shape": (2, 3)}) for shape in [(), (3,), (2, 1)]]
CASTS: Examples = [(real(3), {"dtype": np.dtype(np.float64)})]
PICKS: Examples = [(real(2, 3), {"at": at}) for at in _INDEXES]
SCATTERS: Examples = [(x[where["at"]], {**where, "shape": x.shape}) for x, where in PICKS]
CONCATENATIONS: Examples = [
    (real(2, 1), real(2, 3), real(2, 2), {"axis": -1}),
    (real(3), real(3), {"axis": 0}),
]
STACKS: Examples = [(*real(3, 2, 2), {"axis": axis}) for axis in (0, 1, -1)]
