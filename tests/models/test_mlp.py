import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_moons

import tinygrad_lr as tg
from tests.models.tables import CORNERS, XOR, fit_quietly, noisy_table, penguins

pytestmark = pytest.mark.filterwarnings("error::tinygrad_lr.ConvergenceWarning")


@pytest.mark.parametrize("seed", range(10))
def test_the_defaults_solve_xor_and_two_moons(seed):
    assert tg.MLPClassifier(random_state=seed).fit(CORNERS, XOR).score(CORNERS, XOR) == 1
    model = tg.MLPClassifier(random_state=seed).fit(*make_moons(200, noise=0.1, random_state=seed))
    assert model.score(*make_moons(500, noise=0.1, random_state=99)) > 0.98


@pytest.mark.parametrize(
    "settings",
    [{"activation": "relu"}, {"activation": "sigmoid"}, {"solver": "sgd"}, {"hidden": 8}],
)
def test_other_settings_solve_xor_in_any_units(settings):
    X = CORNERS * [1e-9, 1e9] + [0, 2024]
    assert tg.MLPClassifier(**settings).fit(X, XOR).score(X, XOR) == 1


def test_a_small_class_is_not_smoothed_away():
    X = np.random.default_rng(0).normal(size=(5000, 2))
    y = ((X - 1) ** 2).sum(axis=1) < 0.08
    assert tg.MLPClassifier().fit(X, y).predict(X[y]).mean() > 0.8


def test_the_weights_are_in_the_callers_units():
    X, species = penguins(["bill_length_mm", "flipper_length_mm"])
    model = tg.MLPClassifier(hidden=(5,)).fit(X, species)
    (w1, w2), (b1, b2) = model.coefs_, model.intercepts_
    odds = np.exp(np.tanh(X.to_numpy() @ w1 + b1) @ w2 + b2)
    assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1, keepdims=True))
    assert model.score(X, species) > 0.95


def test_without_hidden_layers_it_is_logistic_regression():
    X, y = noisy_table()
    model = tg.MLPClassifier(hidden=(), solver="sgd", weight_decay=0.1).fit(X, y)
    expected = tg.LogisticRegression(solver="newton", weight_decay=0.1).fit(X, y)
    assert_allclose(model.coefs_[0].T, expected.coef_, atol=1e-4)


def test_the_seed_decides_the_fit():
    a, b, c = (
        fit_quietly(tg.MLPClassifier(epochs=3, batch_size=16, random_state=seed), *noisy_table())
        for seed in (1, 1, 2)
    )
    assert a.loss_curve_ == b.loss_curve_ != c.loss_curve_


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"epochs": 5}, "not settled"), ({"lr": 1e-9}, "no better"), ({"hidden": ()}, "no better")],
)
def test_a_fit_that_falls_short_says_so(settings, words):
    with pytest.warns(tg.ConvergenceWarning, match=words):
        assert not tg.MLPClassifier(**settings).fit(CORNERS, XOR).converged_


def test_divergence_stops_the_fit():
    with pytest.raises(ValueError, match="diverged"):
        tg.MLPClassifier(solver="sgd", lr=1e4).fit(CORNERS, XOR)


def test_a_huge_network_is_refused():
    with pytest.raises(ValueError, match="the limit is"):
        tg.MLPClassifier(hidden=(10**6, 10**6)).fit(CORNERS, XOR)
