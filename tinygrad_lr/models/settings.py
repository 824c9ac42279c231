"""A model's settings, kept in the way that scikit-learn's tools expect."""

import inspect
import math
from collections.abc import Callable, Collection
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self, cast

import numpy as np

from tinygrad_lr.text import all_of


def _whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def _between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) < high


def _layer_sizes(value: Any) -> bool:
    sizes = value if isinstance(value, list | tuple | np.ndarray) else [value]
    return all(_whole(size, 1) for size in sizes)


_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "lr": ("a number above 0", lambda v: _between(v, 0, math.inf) and v > 0),
    "epochs": ("a whole number from 1 up", lambda v: _whole(v, 1)),
    "batch_size": ("a whole number from 1 up", lambda v: v is None or _whole(v, 1)),
    "momentum": ("at least 0 and below 1", lambda v: _between(v, 0, 1)),
    "weight_decay": ("a number from 0 up", lambda v: _between(v, 0, math.inf)),
    "tol": ("a number from 0 up", lambda v: _between(v, 0, math.inf)),
    "hidden": ("layer sizes from 1 up, such as (16, 16)", _layer_sizes),
    "random_state": ("a whole number from 0 up, or None", lambda v: v is None or _whole(v, 0)),
}


@cache
def _defaults(model: Any) -> dict[str, Any]:
    return {name: x.default for name, x in inspect.signature(model).parameters.items()}


class Settings:
    """The constructor only stores its arguments. They are checked when they are used."""

    choices: ClassVar[dict[str, Collection[str]]]  # for the settings that are one of a few words
    _estimator_type = "classifier"  # how scikit-learn knew one before version 1.6

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name."""
        return {name: getattr(self, name) for name in _defaults(cast(Any, type(self)))}

    def set_params(self, **settings: Any) -> Self:
        """Change settings for the next `fit`."""
        known = list(self.get_params())
        if unknown := [name for name in settings if name not in known]:
            raise ValueError(
                f"{type(self).__name__} has no setting {all_of(unknown)}. "
                f"It has {all_of(known, most=len(known))}"
            )
        vars(self).update(settings)
        return self

    def check_settings(self) -> None:
        """Raise ValueError if a setting is out of range."""
        for name, value in self._changed().items():
            if name not in self.choices and name not in _RULES:  # one that a subclass added
                continue
            if name in self.choices:
                words = list(self.choices[name])
                wanted, is_valid = " or ".join(map(repr, words)), value in words
            else:
                wanted, test = _RULES[name]
                is_valid = test(value)
            if not is_valid:
                raise ValueError(f"{name} must be {wanted}, not {value!r}")

    def _changed(self) -> dict[str, Any]:
        defaults = _defaults(cast(Any, type(self)))
        return {
            name: value
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        }

    def __repr__(self) -> str:
        changed = [f"{name}={value!r}" for name, value in self._changed().items()]
        return f"{type(self).__name__}({', '.join(changed)})"
