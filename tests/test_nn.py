import copy
import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_lr as tg
from tinygrad_lr import nn

X = np.random.default_rng(0).normal(size=(5, 2))


def network(seed):
    return nn.Sequential(nn.Linear(2, 3, rng=seed), nn.Tanh(), nn.Linear(3, 1, rng=seed))


def test_layers_compute_what_numpy_does():
    model = nn.Sequential(nn.Linear(2, 3, rng=0), nn.ReLU(), nn.Sigmoid())
    z = X @ model[0].weight.data.T + model[0].bias.data
    assert_allclose(model(X).data, 1 / (1 + np.exp(-np.maximum(z, 0))))


def test_state_dict_has_pytorchs_names_and_round_trips():
    first, second = network(0), network(1)
    state = first.state_dict()
    assert list(state) == ["0.weight", "0.bias", "2.weight", "2.bias"]
    second.load_state_dict(state)
    state["0.bias"][:] = 7
    assert_array_equal(first(X).data, second(X).data)
    assert_array_equal(first(X).data, copy.deepcopy(first)(X).data)


def test_a_bad_state_dict_changes_nothing():
    model = network(0)
    with pytest.raises(ValueError, match=r"2\.bias has shape \(1,\)"):
        model.load_state_dict({**network(1).state_dict(), "2.bias": np.ones(2)})
    with pytest.raises(ValueError, match=r"missing.*0\.bias"):
        model.load_state_dict({})
    assert_array_equal(model(X).data, network(0)(X).data)


def test_parameters_are_found_in_containers_and_listed_once():
    class Tied(nn.Module):
        def __init__(self):
            self.layers = [nn.Linear(2, 2, bias=False)] * 2
            self.extra = {"scale": tg.Tensor(1, requires_grad=True), "fixed": tg.Tensor(1)}

        def forward(self, x):
            return self.layers[1](self.layers[0](x)) * self.extra["scale"]

    model = Tied()
    assert [name for name, _ in model.named_parameters()] == ["layers.0.weight", "extra.scale"]
    model(X).sum().backward()
    assert all(p.grad is not None for p in model.parameters())
    model.zero_grad()
    assert all(p.grad is None for p in model.parameters())


def test_sequential_refuses_what_is_no_layer():
    with pytest.raises(TypeError, match=r"Tanh\(\)"):
        nn.Sequential(nn.Tanh)


def test_a_weight_that_would_never_train_is_refused():
    layer = nn.Linear(2, 1)
    with pytest.raises(TypeError, match=r"weight\.data"):
        layer.weight = np.zeros((1, 2))
    layer.weight = layer.weight * 0.01
    with pytest.raises(TypeError, match=r"0\.weight is the result of multiply"):
        nn.Sequential(layer).parameters()


def test_a_module_may_keep_what_it_computed():
    layer = nn.Linear(2, 1, bias=False)
    layer.own, layer.other = layer(X).tanh(), network(0)(X)
    assert [name for name, _ in layer.named_parameters()] == ["weight"]


def test_a_frozen_layer_can_be_thawed_through_parameters():
    model = network(0)
    for p in model[0].parameters():
        p.requires_grad = False
    for frozen in (model, copy.deepcopy(model)):
        for p in frozen.parameters():
            p.requires_grad = True
        frozen(X).sum().backward()
        assert frozen[0].weight.grad.any()


def test_a_layer_that_hides_a_parameter_is_refused():
    class Dense:
        def __init__(self):
            self.parts = [nn.Linear(2, 1)]

        def __call__(self, x):
            return self.parts[0](x)

    linear = nn.Linear(2, 1)
    for layer in (Dense(), linear.forward, functools.partial(tg.matmul, linear.weight)):
        with pytest.raises(TypeError, match="holds a parameter but is no Module"):
            nn.Sequential(layer)
        with pytest.raises(TypeError, match="holds a parameter but is no Module"):
            nn.Module().layers = [layer]
    assert nn.Sequential(tg.relu, tg.softmax, np.tanh, lambda x: 2 * x)(X).shape == X.shape


def test_a_model_that_ends_in_softmax_can_be_pickled():
    model = nn.Sequential(nn.Linear(2, 3), tg.softmax)
    assert_array_equal(pickle.loads(pickle.dumps(model))(X).data, model(X).data)


def test_a_built_in_op_as_a_layer_survives_copying_and_pickling():
    model = nn.Sequential(nn.Linear(2, 1), tg.relu)
    assert copy.deepcopy(model)[1] is pickle.loads(pickle.dumps(model))[1] is tg.relu
    assert copy.deepcopy(tg.Op("mine", np.sin)).forward is np.sin


def test_a_module_may_hold_a_container_that_holds_itself():
    layer, notes = nn.Linear(2, 1), {}
    notes["all"] = notes
    layer.notes = notes
    assert list(layer.state_dict()) == ["weight", "bias"]
