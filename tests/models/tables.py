"""Small tables that the tests of the models share. All but the penguins are made up."""

import warnings

import numpy as np

import tinygrad_lr as tg

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR = [0, 1, 1, 0]


def penguins(features=("flipper_length_mm", "body_mass_g")):
    table = tg.load_penguins().dropna(subset=list(features))
    return table[list(features)], table["species"]


def noisy_table(rows=200, features=3, classes=2, seed=0):
    """Rows whose classes overlap, with labels drawn from a softmax model."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    scores = X @ rng.normal(size=(features, classes)) + rng.gumbel(size=(rows, classes))
    return X, scores.argmax(axis=1)


def fit_quietly(model, X, y, **options):
    with warnings.catch_warnings(action="ignore", category=tg.ConvergenceWarning):
        return model.fit(X, y, **options)


def quick_models():
    return [tg.Perceptron(epochs=5), tg.LogisticRegression(), tg.MLPClassifier(epochs=20)]
