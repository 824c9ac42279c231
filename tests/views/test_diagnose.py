import numpy as np
import pytest

import tinygrad_lr as tg
from tests.views.examples import chain, leaf, network, sign_perceptron, worked_example
from tinygrad_lr.views.diagnose import findings_in
from tinygrad_lr.views.records import Records

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NaN is made on purpose


def only_finding(loss, kind, op):
    (found,) = tg.diagnose(loss)
    assert (found.kind, found.op) == (kind, op)
    return found


def test_sign():
    found = only_finding(sign_perceptron(), "zero gradient", "sign")
    assert found.line.text == "guess = z.sign()"
    assert "w or b" in found.cause
    assert "sigmoid" in found.cure


def test_a_finding_points_at_its_node_in_the_records():
    records = Records(sign_perceptron())
    (found,) = findings_in(records)
    assert found.node in records.nodes
    assert found.node.name == "guess"
    assert [found] == tg.diagnose(sign_perceptron())
    assert "Node" not in repr(found)


def test_a_dead_relu():
    w = leaf([1, 2])
    assert "reaches w" in only_finding(tg.relu(w * -1).sum(), "zero gradient", "relu").cause


def test_one_hopelessly_dead_unit():
    model, loss = network((2, 8, 1), tg.nn.ReLU)
    model[0].bias.data[5] = -50
    assert only_finding(loss(), "dead units", "relu").element[1] == 5


def test_weights_that_start_at_zero():
    model, loss = network((2, 8, 1))
    model[2].weight.data[:] = 0
    assert "all zeros" in only_finding(loss(), "zero gradient", "matmul").cause


def test_a_users_op_whose_rule_is_zero():
    step = tg.Op("step", lambda x: x > 0, lambda g, out, x: 0 * g)
    assert "gradcheck" in only_finding(step(leaf(1)), "zero gradient", "step").cure


@pytest.mark.parametrize("z", [-10, -800])
def test_a_confidently_wrong_sigmoid_under_squared_error(z):
    w = leaf(z)
    found = only_finding(tg.mse_loss(tg.sigmoid(w * 1), 1), "saturated sigmoid", "sigmoid")
    assert f"−{-z} lies" in found.cause
    assert "cross-entropy" in found.cure


def test_one_saturated_hidden_unit():
    model, loss = network((2, 4, 1), scale=1)
    model[0].bias.data[2] = 30
    assert only_finding(loss(), "saturated tanh", "tanh").element[1] == 2


def test_saturation_with_another_path_starves_nothing():
    w = leaf(20)
    assert not tg.diagnose(tg.mse_loss(w + tg.tanh(w), 20))


def test_vanishing_gradients_split_each_layers_factor():
    x = h = leaf(0)
    for _ in range(10):
        h = tg.sigmoid(0.5 * h - 0.5 * h.item())  # z = 0, where the slope is 1/4
    found = only_finding(h, "vanishing gradient", "sigmoid")
    assert found.cause.count("activation × 0.25, weights × 0.5, together × 0.125") == 9
    assert x.grad is None


@pytest.mark.parametrize(
    ("activation", "scale", "kinds"),
    [
        (tg.nn.Sigmoid, 1, ["vanishing gradient"]),
        (tg.nn.ReLU, 6, ["exploding gradient"]),
        (tg.nn.ReLU, 2**0.5, []),
    ],
)
def test_ten_layers(activation, scale, kinds):
    loss = network((2, *[32] * 10, 1), activation, scale=scale)[1]()
    assert [found.kind for found in tg.diagnose(loss)] == kinds


def test_log_of_a_rounded_sigmoid_is_traced_to_its_row():
    z = leaf([1, -2, 418])
    p, y = tg.sigmoid(z), np.array([1, 0, 0])
    loss = -(y * tg.log(p) + (1 - y) * tg.log(1 - p)).mean()
    found = only_finding(loss, "infinity in the forward pass", "log")
    assert found.element == (2,)
    assert found.cause.startswith("row 2 → z = 418 → p = sigmoid(z) = 1 → ")
    assert "binary_cross_entropy_with_logits" in found.cure


def test_the_first_nan_is_blamed_not_those_after_it():
    only_finding(tg.exp(tg.log(leaf(-3))), "NaN in the forward pass", "log")


def test_nan_in_the_data():
    X = np.array([[1, 2], [3, np.nan]])
    found = only_finding((X @ leaf([1, 1])).sum(), "NaN in the forward pass", None)
    assert (found.where, found.element) == ("X", (1, 1))


def test_an_infinite_slope():
    found = only_finding(leaf([1, 0]).sqrt().sum(), "infinity in the backward pass", "sqrt")
    assert found.element == (1,)


@pytest.mark.parametrize(("value", "phase"), [(-1, "forward"), (0, "backward")])
def test_the_unchosen_branch_of_where(value, phase):
    x = leaf([4, value])
    found = only_finding(tg.where(x > 0, 2 * x.sqrt(), 0).sum(), f"NaN in the {phase} pass", "sqrt")
    assert "does not choose" in found.cause
    assert "sqrt(tg.where(" in found.cure


def test_a_column_against_a_row():
    prediction, y = leaf(np.ones((3, 1))), np.arange(3)
    found = only_finding(((prediction - y) ** 2).mean(), "accidental broadcast", "subtract")
    assert "prediction has shape (3, 1) and y has shape (3,)" in found.cause


def test_no_graph():
    only_finding(tg.Tensor(1) * 2, "no gradient", None)
    assert "comparison" in only_finding((leaf(1) > 0) * 1.0, "no gradient", None).cure


def test_a_loop_is_reported_once():
    w = leaf(1)
    loss = sum(tg.sign(w * i) for i in range(3000))
    assert "2,999 more times" in only_finding(loss, "zero gradient", "sign").cause


def test_healthy_graphs():
    x = leaf([1, 2])
    for loss in [
        worked_example(),
        chain(10_000),
        ((x - [1, 2]) ** 2).sum(),
        (x * x.sign()).sum(),
        ((x[:, None] - x) ** 2).sum(),
        tg.softmax(tg.where(x > 1, x, -np.inf))[1],
        tg.softmax(x + np.array([0, -np.inf]))[0],
        tg.clip(x, 0).sum() * 1e-9,
        tg.relu(1 - 3 * x).mean(),  # a satisfied hinge
        tg.maximum(0, 1 - 3 * x).mean(),
        (x * 9.8 * 100 * 1000 * 60).sum(),
        tg.mse_loss(tg.softmax(30 * x), [0, 1]) + 1,
        -tg.softmax(30 * x) @ np.array([4, 5]),
    ]:
        assert list(tg.diagnose(loss)) == []
    assert "healthy" in str(tg.diagnose(x.sum()))


@pytest.mark.parametrize("scale", [0, 1, 30, 1000])
@pytest.mark.parametrize("loss", [tg.binary_cross_entropy, tg.mse_loss])
def test_a_confidently_right_classifier_is_healthy(scale, loss):
    x = np.linspace(-3, 3, 50)
    assert list(tg.diagnose(loss(tg.sigmoid(leaf(scale) * x + leaf(0)), x > 0))) == []


@pytest.mark.parametrize("activation", [tg.nn.Tanh, tg.nn.ReLU, tg.nn.Sigmoid])
@pytest.mark.parametrize("seed", range(3))
def test_a_network_is_healthy_before_and_after_training(activation, seed):
    model, loss = network(activation=activation, seed=seed)
    assert list(tg.diagnose(loss())) == []
    optimiser = tg.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(300):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    assert list(tg.diagnose(loss())) == []


def test_a_relu_written_out():
    z = leaf(-1) * 2
    only_finding((np.maximum(0, z) - 1) ** 2, "zero gradient", "maximum")
    only_finding((tg.where(z > 0, z, 0) - 1) ** 2, "zero gradient", "where")


def test_a_sigmoid_written_out():
    z = leaf(-10) * 3
    found = only_finding((1 / (1 + tg.exp(-z)) - 1) ** 2, "saturated sigmoid", "divide")
    assert (
        "z = −30 lies on the flat tail of the sigmoid, where the slope is 9.358e-14" in found.cause
    )
    h = leaf(0.5)
    for _ in range(10):
        h = 1 / (1 + tg.exp(-h))
    assert "10 layers" in only_finding(h, "vanishing gradient", "divide").cause


def test_softmax_saturated_or_over_one_class():
    only_finding(tg.mse_loss(leaf([-15, 15]).softmax(), [1, 0]), "saturated softmax", "softmax")
    only_finding(tg.cross_entropy(leaf([[1], [2]]), [0, 0]), "zero gradient", "cross_entropy")
