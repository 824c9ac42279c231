"""What the three classifiers share: all but their formula and their training loop."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tinygrad_lr.engine.tensor import Tensor
from tinygrad_lr.engine.values import Array, Operand
from tinygrad_lr.models import inputs
from tinygrad_lr.models.scaling import Standardised
from tinygrad_lr.models.settings import Settings

OnEpoch = Callable[[int, int, float], object]  # epochs done, the most there will be, the loss
_TWO_CODINGS = {frozenset({0, 1}), frozenset({-1, 1})}


class ConvergenceWarning(UserWarning):
    """The fit ended, but its weights are not the one best answer. Also kept in `notes_`."""


class NotFittedError(ValueError, AttributeError):
    """The model was used before `fit`."""


class Classifier(Settings, ABC):
    """What `fit` learns is kept in attributes that end in an underscore, as in scikit-learn."""

    classes_: Array
    n_features_in_: int
    feature_names_in_: Array  # only after fitting a DataFrame
    loss_curve_: list[float]  # the training loss after each epoch
    converged_: bool
    notes_: list[str]
    table_: dict[str, Any]  # only from `tinygrad-lr fit`: how a file's columns become features

    @abstractmethod
    def _train(self, data: Standardised, y: Array, on_epoch: OnEpoch) -> None:
        """Learn the weights from class numbers `y`, and set `converged_`."""

    @abstractmethod
    def _scores(self, X: Array) -> Array:
        """z for rows in the caller's units, with shape (rows, outputs)."""

    @abstractmethod
    def _loss_graph(self, X: Tensor, y: Array) -> Operand:
        """The mean loss, with a name on each step."""

    def fit(self, X: Any, y: Any, on_epoch: OnEpoch | None = None, *, classes: Any = None) -> Self:
        """Learn from scratch to predict labels `y` from the rows of `X`.

        `on_epoch(epoch, epochs, loss)` is called after each pass over the rows. `classes` lists
        the labels in an order other than the sorted one; of two, the second is positive.
        """
        self.check_settings()
        features, names = inputs.as_features(X), inputs.column_names(X)
        labels = inputs.as_labels(y, len(features))

        draft = copy.copy(self)  # so that a fit that fails leaves this model as it was
        draft._forget()
        draft.classes_ = inputs.find_classes(labels, classes)
        draft.n_features_in_ = features.shape[1]
        if names:
            draft.feature_names_in_ = np.array(names, dtype=object)
        draft.loss_curve_ = []

        def record(epoch: int, epochs: int, loss: float) -> None:
            draft.loss_curve_.append(float(loss))
            if on_epoch:
                on_epoch(epoch, epochs, float(loss))

        with np.errstate(over="ignore", invalid="ignore"):  # these get errors of their own
            data = Standardised(features)
            draft.notes_ = data.notes(names or range(features.shape[1]))
            draft._train(data, inputs.class_numbers(labels, draft.classes_), record)
            if not np.isfinite(draft._scores(features)).all():
                raise ValueError("the weights overflowed. Use a smaller lr, or rescale X")
        for note in draft.notes_:
            warnings.warn(note, ConvergenceWarning, stacklevel=2)
        self._forget()
        vars(self).update(vars(draft))
        return self

    def decision_function(self, X: Any) -> Array:
        """The score z: one per row for two classes, and otherwise one per row and class."""
        z = self._scores(self.features(X))
        return z[:, 0] if self.n_outputs == 1 else z

    def predict(self, X: Any) -> Array:
        """The label of each row: `classes_[1]` where z ≥ 0, or the class with the highest z."""
        z = self.decision_function(X)
        return self.classes_[(z >= 0).astype(int) if z.ndim == 1 else z.argmax(axis=1)]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy: the share of rows whose label is predicted."""
        predicted = self.predict(X)
        labels = inputs.as_labels(y, len(predicted))
        given, classes = set(labels.tolist()), self.classes_.tolist()
        # A class that training never saw just counts as missed. Another coding is a mistake.
        other_kind = isinstance(labels[0], str) != isinstance(predicted[0], str)
        if other_kind or {frozenset(given), frozenset(classes)} == _TWO_CODINGS:
            raise ValueError(
                f"y holds labels such as {min(given - set(classes))!r}, "
                f"but the model's classes are {inputs.listed(classes)}"
            )
        return float(np.mean(predicted == labels))

    def loss(self, X: Any, y: Any) -> Tensor:
        """The mean loss on these rows, without any penalty, as a graph to draw or explain."""
        features = self.features(X)
        numbers = inputs.class_numbers(inputs.as_labels(y, len(features)), self.classes_)
        return named("loss", self._loss_graph(Tensor(features, name="X"), numbers))

    def features(self, X: Any) -> Array:
        """X as the array that the model reads. A DataFrame's columns are matched by name."""
        self.require_fitted()
        if hasattr(self, "feature_names_in_"):
            X = inputs.select_columns(X, list(self.feature_names_in_))
        features = inputs.as_features(X)
        if features.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {features.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input"
            )
        return features

    def require_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit(X, y)")

    @property
    def n_iter_(self) -> int:
        """How many epochs the fit took."""
        return len(self.loss_curve_)

    @property
    def n_outputs(self) -> int:
        """Two classes need only one score between them."""
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())


class LinearClassifier(Classifier):
    """A classifier whose score is z = Xw + b."""

    coef_: Array  # (outputs, features), in the caller's units
    intercept_: Array  # (outputs,)

    def _keep(self, w: Array, b: Array) -> None:
        self.coef_, self.intercept_ = np.ascontiguousarray(w.T), b

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_

    def _score_graph(self, X: Tensor) -> Tensor:
        return named("z", weighted_sum(X, self.coef_.T, self.intercept_, self.n_outputs == 1))


def weighted_sum(x: Tensor, w: Operand, b: Operand, single: bool, suffix: str = "") -> Operand:
    """x @ w + b, with w and b as named leaves. A `single` neuron gets a vector and a number."""
    if single:
        w, b = w[:, 0], b[0]
    w = Tensor(w, requires_grad=True, name=f"w{suffix}")
    b = Tensor(b, requires_grad=True, name=f"b{suffix}")
    return x @ w + b


def named(name: str, tensor: Tensor) -> Tensor:
    tensor.name = name
    return tensor
