"""Name the slip that turned a right array into a wrong one.

    >>> w = np.array([1.0, -2.0, 4.0])
    >>> right = np.array([0.3, 0.1, 0.8])
    >>> name_slip(right - 0.2 * w, right, {"w": w})
    'missing term: the right answer is this one plus 0.2 × w'

Each slip is a relation between the two arrays. It is named only if it holds for every element, and
no other does. A wrong guess would send a learner to look in the wrong place.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from tinygrad_lr.engine.backward import unbroadcast
from tinygrad_lr.engine.values import Array
from tinygrad_lr.guards.rules import broadcasts

TOLERANCE = 1e-5  # of the largest element. Finite differences and float32 both do better
CLOSE = 4  # digits. No slip in the calculus comes this close
MOST_SEARCHED, LARGEST_WINDOW = 2000, 16  # elements
NOT_SUMMED = (
    "broadcast not summed: an element that is used many times gets the sum of the gradients"
)


class Attempt(NamedTuple):
    """A wrong array, the right one, and the named arrays that took part."""

    given: Array
    expected: Array  # NaN where it is not known
    inputs: Mapping[str, Array]


def name_slip(given: Any, expected: Any, inputs: Mapping[str, Any] = {}) -> str | None:
    """One sentence on how `given` went wrong, or None if no slip fits, or more than one."""
    return common_slip([Attempt(given, expected, inputs)])


def common_slip(attempts: Sequence[Attempt]) -> str | None:
    """The slip behind several attempts at the same thing. Together they rule out more."""
    attempts = [x for x in map(_in_floats, attempts) if x]
    if not attempts:
        return None
    given, expected, _ = attempts[0]
    comparable = given.shape == expected.shape
    if not np.isfinite(given[np.isfinite(expected)] if comparable else given).all():
        return "NaN or infinity: look for an overflow, a division by zero, log(0) or np.empty"
    if comparable and not given.any() and np.nanmax(np.abs(expected)):
        return "all zero: the result is zero here, and should not be"
    with np.errstate(all="ignore"):
        fitting = [set(_slips(x, is_repeated=len(attempts) > 1)) for x in attempts]
        if common := set.intersection(*fitting):
            return common.pop() if len(common) == 1 else None
        return _nearly_right(given, expected) if comparable else None


def matches(array: Array, expected: Array) -> bool:
    """Whether the two have one shape, and the same numbers wherever `expected` is known."""
    if np.shape(array) != expected.shape:
        return False
    known = np.isfinite(expected)
    gaps, scale = np.abs(array - expected)[known], np.abs(expected[known]).max(initial=0)
    return bool(known.any() and (gaps <= TOLERANCE * scale).all())


def _in_floats(attempt: Attempt) -> Attempt | None:
    """The attempt with arrays of floats alone, each input once. None if it shows nothing."""
    given, expected = _floats(attempt.given), _floats(attempt.expected)
    if given is None or expected is None or not np.isfinite(expected).any():
        return None
    inputs: dict[str, Array] = {}
    for name, value in attempt.inputs.items():
        x = _floats(value)
        if x is not None and not any(np.array_equal(x, seen) for seen in inputs.values()):
            inputs[name] = x
    return Attempt(given, np.where(np.isinf(expected), np.nan, expected), inputs)


def _floats(value: Any) -> Array | None:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):  # rows of different lengths, for one
        return None
    return array.astype(np.float64) if array.size and array.dtype.kind in "biuf" else None


def _slips(attempt: Attempt, is_repeated: bool) -> Iterator[str]:
    given, expected, _ = attempt
    if not np.nanmax(np.abs(expected)) or matches(given, expected):
        return
    yield from _wrong_arrangement(attempt)
    if given.shape == expected.shape:
        yield from _wrong_amount(attempt, is_repeated)
        yield from _missing_multiplier(attempt)
        yield from _overwritten(attempt)


def _wrong_arrangement(attempt: Attempt) -> Iterator[str]:
    """The right numbers, in the wrong places or added up the wrong way."""
    given, expected, inputs = attempt
    if given.size == expected.size and matches(given.reshape(expected.shape), expected):
        yield f"wrong shape: the numbers are right, but the shape must be {expected.shape}"
    elif given.ndim > 1 and matches(np.swapaxes(given, -1, -2), expected):
        yield "missing transpose: the result is the wrong way round"
    elif given.size > expected.size and _sums_to(given, expected):
        yield NOT_SUMMED
    elif given.size < expected.size and broadcasts(given.shape, expected.shape):
        if matches(np.broadcast_to(given, expected.shape), expected):
            yield "too few numbers: each element needs one, so spread it out with np.broadcast_to"
        elif matches(unbroadcast(expected, given.shape), given):
            yield f"summed too far: this is a sum of the right answer, of shape {expected.shape}"
    for name, x in inputs.items():
        if x.ndim == 2:
            for right, wrong in [(0, 1), (1, 0)]:
                if matches(x.sum(right), expected.ravel()) and matches(x.sum(wrong), given.ravel()):
                    yield f"wrong axis: {name} is summed along axis {wrong}, in place of {right}"


def _sums_to(array: Array, expected: Array) -> bool:
    array = array.squeeze()
    choices = (combinations(range(array.ndim), n + 1) for n in range(array.ndim))
    sums = (array.sum(axes).squeeze() for choice in choices for axes in choice)
    return any(matches(total, expected.squeeze()) for total in sums)


def _wrong_amount(attempt: Attempt, is_repeated: bool) -> Iterator[str]:
    """given = a × expected + b × term, for as few of the constants a and b as will do."""
    given, expected, inputs = attempt
    if fit := _fit(given, [expected], is_repeated):
        if not _is_nearly_one(fit[0]):
            yield _factor(fit[0], attempt)
        return
    terms = dict(_terms(inputs, expected.shape))
    missing = {name: _fit(expected - given, [x], is_repeated) for name, x in terms.items()}
    for name, term in terms.items():
        if fit := missing[name]:
            kind, verb = ("missing", "plus") if fit[0] > 0 else ("extra or missing", "minus")
            amount = name if _short(abs(fit[0])) == "1" else f"{_short(abs(fit[0]))} × {name}"
            yield f"{kind} term: the right answer is this one {verb} {amount}"
        # A slip in the data's part of a gradient leaves the penalty's part as it should be.
        elif not any(missing.values()) and (fit := _fit(given, [expected, term], is_repeated)):
            if _is_nearly_one(fit[0]):
                continue
            if not matches(fit[1] * term, given):
                yield _factor(fit[0], attempt, f"apart from a multiple of {name}, the result")
            elif not matches(term, given):
                yield f"missing term: the result is {_short(fit[1])} × {name}, and nothing else"


def _terms(inputs: Mapping[str, Array], shape: tuple[int, ...]) -> Iterator[tuple[str, Array]]:
    """What a bias or a penalty adds to an array of this shape, up to a constant."""
    for name, x in inputs.items():
        if x.shape == shape or (x.size > 1 and broadcasts(x.shape, shape)):
            yield name, np.broadcast_to(x, shape)
        if x.shape == shape and x.min() < 0 < x.max():
            yield f"sign({name})", np.sign(x)
        if not shape and x.size > 1:
            yield f"sum({name}²)", np.sum(x**2)


def _fit(target: Array, columns: list[Array], is_repeated: bool) -> list[float] | None:
    """The constants that mix `columns` into `target`, unless they could do so by chance."""
    table = np.column_stack([np.ravel(x) for x in (*columns, target)])
    table = table[np.isfinite(table).all(axis=1)]
    scales = np.abs(table).max(axis=0, initial=0)
    if not scales.all():
        return None
    table = table / scales
    constants, _, rank, _ = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=TOLERANCE)
    if rank < len(columns) or not matches(table[:, :-1] @ constants, table[:, -1]):
        return None
    # Rows in proportion are one equation, and two constants can meet any two, as with leaky relus.
    if columns[1:] and len(np.unique(np.arctan(table[:, 0] / table[:, 1]).round(4))) <= 2:
        return None
    constants = (constants * scales[-1] / scales[:-1]).tolist()
    # Any one number is a multiple of any other. So it takes more numbers than constants, or a
    # round constant, or the same constant in another attempt.
    numbers = np.count_nonzero(np.unique(np.abs(table[:, -1]).round(2)))
    is_round = len(columns) == 1 and (_is_round(constants[0]) or _is_round(1 / constants[0]))
    return list(constants) if numbers > len(columns) or is_round or is_repeated else None


def _is_nearly_one(factor: float) -> bool:
    """Such a factor is no slip in the calculus. It comes of an epsilon, or of rounding."""
    return abs(factor - 1) < 10 ** (0.5 - CLOSE)


def _is_round(x: float) -> bool:
    return abs(float(f"{x:.2g}") / x - 1) < 1e-7 or (abs(x) < 1000 and abs(round(x) / x - 1) < 1e-7)


def _short(x: float) -> str:
    return f"{x:.5g}"


def _factor(factor: float, attempt: Attempt, result: str = "the result") -> str:
    if _short(factor) == "-1":
        return f"flipped sign: {result} is minus what it should be"
    n = round(max(factor, 1 / factor))
    is_whole = n > 1 and _short(max(factor, 1 / factor)) == _short(n)
    if is_whole and factor < 1:
        larger = (x for x in attempt.inputs.values() if x.size == n * attempt.expected.size)
        if any(_sums_to(x, attempt.expected) for x in larger):
            return f"{NOT_SUMMED}, not their mean"
    times = f"{result} is {_short(factor)} times what it should be"
    if not is_whole or n == 2:  # a 2 is as likely to come from a square as from a count
        return f"constant factor: {times}"
    if counted := _counted(n, attempt.inputs):
        if factor > 1:
            return f"missing 1/n: {times}, and {n} is the number of {counted}"
        return (
            f"extra 1/n: {result} is 1/{n} of what it should be, and {n} is the number of {counted}"
        )
    if factor > 1:  # beside another term it may be a ratio of weights, as in a running average
        guess = f", as when a mean of {n} numbers lacks its 1/n" if result == "the result" else ""
        return f"constant factor: {times}{guess}"
    return f"constant factor: {result} is 1/{n} of what it should be"


def _counted(n: int, inputs: Mapping[str, Array]) -> str:
    """What there are n of, such as "rows of X"."""
    counts = []
    for name, x in inputs.items():
        if x.ndim > 1 and len(x) == n:
            counts.append(f"rows of {name}")
        elif x.ndim == 2 and x.shape[1] == n:
            counts.append(f"columns of {name}")
        elif x.size == n:
            counts.append(f"elements of {name}")
    return ", and of ".join(counts[:3])


def _missing_multiplier(attempt: Attempt) -> Iterator[str]:
    """A link of the chain rule that was left out, element by element."""
    given, expected, inputs = attempt
    for name, x in inputs.items():
        if x.shape != expected.shape or x.size == 1:
            continue
        if matches(given * x, expected):
            yield f"missing factor: the right answer is this one times {name}, element by element"
        elif matches(given * (x > 0), expected):
            yield f"missing mask: the result must be 0 wherever {name} is not positive, as for relu"


def _overwritten(attempt: Attempt) -> Iterator[str]:
    """A look-up or a pooling window hands out an array's elements, and must add those that meet."""
    given, expected, inputs = attempt
    for name, x in inputs.items():
        if len(np.unique(x)) < max(x.size, 4) or max(x.size, given.size) > MOST_SEARCHED:
            continue
        if _sums_to(x, expected):  # that is broadcasting, which has a slip of its own
            continue
        is_handed_out = np.isclose(expected.sum(), x.sum()) and not np.isclose(given.sum(), x.sum())
        for count in range(1, LARGEST_WINDOW + 1) if is_handed_out else ():  # a mean divides by it
            is_one, should_be_one = (
                np.isclose(y[..., None] * count, np.append(x, 0), TOLERANCE, 0).any(axis=-1)
                for y in (given, expected)
            )
            if is_one.all() and matches(given * should_be_one, expected * should_be_one):
                yield (
                    f"= for +=: where several elements of {name} meet, only one is kept. Add them "
                    "up. With a repeated index, d[ix] += g adds only once, so use np.add.at"
                )


def _nearly_right(given: Array, expected: Array) -> str | None:
    closeness = -np.log10(np.nan_to_num(np.abs((given - expected) / expected)).max())
    if not np.isfinite(closeness) or round(closeness) < CLOSE:
        return None
    return (
        f"nearly right: the two agree to about {round(closeness)} digits, so look for a small "
        "epsilon, as in log(p + 1e-8) or sqrt(var + 1e-5), or a rounded constant, that only one "
        "of them has"
    )
