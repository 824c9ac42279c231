import numpy as np
import pytest

import tinygrad_lr as tg
from tests.models.tables import CORNERS, XOR, fit_quietly, penguins

pytestmark = pytest.mark.filterwarnings("error::tinygrad_lr.ConvergenceWarning")


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0]], ids=["and", "or", "nand"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.1, 2024), (1e-9, 0), (1e9, 0)])
def test_the_rule_learns_a_gate_from_any_seed(y, scale, offset):
    X = CORNERS * scale + offset
    for seed in range(25):
        model = tg.Perceptron(random_state=seed).fit(X, y)
        assert model.score(X, y) == 1
        assert model.converged_
        assert model.loss_curve_[-1] == 0
        assert model.n_iter_ < 10


def test_the_rule_by_hand():
    # Either row is a mistake at w = 0, and then so is the other: w = 2·lr and b = 0.
    model = tg.Perceptron(lr=0.25).fit([[-1], [1]], [0, 1])
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[0.5]], [0])
    assert model.n_iter_ == 2  # the second pass makes no mistake


def test_xor_does_not_converge():
    with pytest.warns(tg.ConvergenceWarning, match="did not converge"):
        model = tg.Perceptron(epochs=50).fit(CORNERS, XOR)
    assert not model.converged_
    assert model.n_iter_ == 50


def test_gradient_descent_through_sign_never_moves():
    X, species = penguins()
    with pytest.warns(tg.ConvergenceWarning, match="gradient through it is zero"):
        model = tg.Perceptron(solver="sgd", epochs=20, lr=100).fit(X, species == "Gentoo")
    assert not model.coef_.any()
    assert not model.intercept_.any()
    assert model.loss_curve_ == [1] * 20


def test_a_score_of_exactly_zero_is_the_positive_class():
    model = tg.Perceptron().fit([[-1], [1]], ["no", "yes"])
    assert model.decision_function([[0]]) == 0
    assert model.predict([[0]]) == "yes"


def test_three_classes_get_a_neuron_each():
    X = np.repeat([[0, 0], [5, 0], [0, 5]], 4, axis=0) + np.tile(CORNERS, (3, 1))
    y = np.repeat(["a", "b", "c"], 4)
    model = tg.Perceptron().fit(X, y)
    assert model.coef_.shape == (3, 2)
    assert model.score(X, y) == 1


def test_the_loss_is_four_times_the_share_of_mistakes():
    X, species = penguins()
    y = species == "Adelie"
    model = fit_quietly(tg.Perceptron(epochs=3), X, y)
    expected = pytest.approx(4 * (1 - model.score(X, y)))
    assert model.loss(X, y).item() == expected
    assert model.loss_curve_[-1] == expected
