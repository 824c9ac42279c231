"""Training a model for `tinygrad-lr fit`, and the facts about it that the report states."""

import warnings
from typing import Any

import numpy as np

from tinygrad_lr.cli.progress import training_progress
from tinygrad_lr.data.dataset import Dataset, Examples
from tinygrad_lr.engine.values import Array
from tinygrad_lr.models.classifier import Classifier, ConvergenceWarning
from tinygrad_lr.models.inputs import class_numbers
from tinygrad_lr.models.logistic import LogisticRegression
from tinygrad_lr.models.mlp import MLPClassifier
from tinygrad_lr.models.perceptron import Perceptron

Summary = dict[str, Any]

MODELS: dict[str, type[Classifier]] = {
    "logistic": LogisticRegression,
    "perceptron": Perceptron,
    "mlp": MLPClassifier,
}


def new_model(kind: str, **settings: Any) -> Classifier:
    """A setting that is None keeps the model's default."""
    model = MODELS[kind]()
    given = {name: value for name, value in settings.items() if value is not None}
    if foreign := [name for name in given if name not in model.get_params()]:
        raise ValueError(f"--{foreign[0].replace('_', '-')} does not apply to --model {kind}")
    model.set_params(**given).check_settings()
    return model


def train(model: Classifier, data: Dataset, training: Examples) -> None:
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # see notes_
        training_progress("Training") as on_epoch,
    ):
        model.fit(training.X, training.y, on_epoch, classes=data.classes)
    model.table_ = data.layout.as_json()


def summarise(model: Classifier, data: Dataset, training: Examples, test: Examples) -> Summary:
    """What `--json` prints."""
    on_training = _measure(model, training)
    on_test = _measure(model, test) if len(test.y) else None
    headline = on_test or on_training
    return {
        "model": type(model).__name__,
        "settings": model.get_params(),
        "target": data.layout.target,
        "classes": data.classes,
        "positive": data.classes[1] if model.n_outputs == 1 else None,
        "rows": len(data.examples.y),
        "rows_left_out": data.rows_left_out,
        "columns": data.layout.columns,
        "columns_left_out": data.columns_left_out,
        "baselines": {e.name: e.categories[0] for e in data.layout.encodings if e.categories},
        **_weights(model),
        "loss": headline["loss"],
        "accuracy": headline["accuracy"],
        "measured_on": "test" if on_test else "training",
        "training": on_training,
        "test": on_test,
        "epochs": model.n_iter_,
        "converged": model.converged_,
        "notes": data.notes + model.notes_,
    }


def _weights(model: Classifier) -> Summary:
    """With more than two classes each number becomes one per class. What a model lacks is None."""

    def by_class(values: Array) -> Any:
        if values is None:
            return None
        numbers = [value if np.isfinite(value) else None for value in values.tolist()]
        return numbers[0] if len(numbers) == 1 else dict(zip(model.classes_, numbers, strict=True))

    def by_feature(values: Array) -> Any:
        if values is None:
            return None
        return dict(zip(model.feature_names_in_, map(by_class, values.T), strict=True))

    odds_ratios = None
    if isinstance(model, LogisticRegression):
        with np.errstate(over="ignore"):  # many classes have odds only against one: the first
            odds_ratios = np.exp(model.coef_ - (model.coef_[0] if model.n_outputs > 1 else 0))
    return {
        "coefficients": by_feature(getattr(model, "coef_", None)),
        "intercept": by_class(getattr(model, "intercept_", None)),
        "odds_ratios": by_feature(odds_ratios),
        "standard_errors": by_feature(getattr(model, "coef_errors_", None)),
        "intercept_standard_error": by_class(getattr(model, "intercept_errors_", None)),
    }


def _measure(model: Classifier, examples: Examples) -> Summary:
    X, y = examples
    confusion = np.zeros((len(model.classes_),) * 2, dtype=int)
    actual, predicted = (class_numbers(labels, model.classes_) for labels in (y, model.predict(X)))
    np.add.at(confusion, (actual, predicted), 1)
    return {
        "rows": len(y),
        "loss": model.loss(X, y).item(),
        "accuracy": int(confusion.trace()) / len(y),
        "confusion_matrix": confusion.tolist(),
    }
