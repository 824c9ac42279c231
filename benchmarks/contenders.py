"""The same work in each library, written the way its users write it.

A training contender takes (parameters, X, y) and returns a function that makes one step and
returns its loss. Parameters are [W, b, W, b, ...], with tanh between the layers.
"""

import warnings

import autograd
import autograd.numpy as anp
import jax
import jax.numpy as jnp
import micrograd.engine
import mygrad
import numpy as np
import torch

import tinygrad_lr as tg

jax.config.update("jax_enable_x64", True)
warnings.filterwarnings("error", "jit runs")  # its rows must time compiled code
RATE = 0.1


def logits(tanh, parameters, X):
    z = X @ parameters[0] + parameters[1]
    for i in range(2, len(parameters), 2):
        z = tanh(z) @ parameters[i] + parameters[i + 1]
    return z


def imperative(make_optimiser, loss):
    optimiser = make_optimiser()

    def step():
        optimiser.zero_grad()
        value = loss()
        value.backward()
        optimiser.step()
        return value

    return step


def functional(update, parameters, X, y, finish=lambda result: result):
    def step():
        nonlocal parameters
        value, parameters = finish(update(parameters, X, y))
        return value

    return step


def sgd_update(value_and_grad):
    def update(parameters, X, y):
        value, gradients = value_and_grad(parameters, X, y)
        return value, [p - RATE * g for p, g in zip(parameters, gradients, strict=True)]

    return update


def our_loss(parameters, X, y):
    return tg.binary_cross_entropy_with_logits(logits(tg.tanh, parameters, X), y)


def eager(parameters, X, y):
    parameters = [tg.Tensor(p, requires_grad=True) for p in parameters]
    X, y = tg.Tensor(X), tg.Tensor(y)
    return imperative(lambda: tg.optim.SGD(parameters, RATE), lambda: our_loss(parameters, X, y))


def jit(parameters, X, y):
    return functional(tg.jit(sgd_update(tg.value_and_grad(our_loss))), parameters, X, y)


def pytorch(parameters, X, y):
    parameters = [torch.tensor(p, requires_grad=True) for p in parameters]
    X, y = torch.tensor(X), torch.tensor(y)
    bce = torch.nn.functional.binary_cross_entropy_with_logits
    return imperative(
        lambda: torch.optim.SGD(parameters, RATE), lambda: bce(logits(torch.tanh, parameters, X), y)
    )


def written_out(xp):
    """The loss, for libraries that have none built in."""

    def loss(parameters, X, y):
        z = logits(xp.tanh, parameters, X)
        return xp.mean(xp.logaddexp(np.zeros((), y.dtype), z) - y * z)

    return loss


def jax_jit(parameters, X, y):
    update = jax.jit(sgd_update(jax.value_and_grad(written_out(jnp))))
    return functional(update, *jax.device_put((parameters, X, y)), jax.block_until_ready)


def hips_autograd(parameters, X, y):
    return functional(sgd_update(autograd.value_and_grad(written_out(anp))), parameters, X, y)


def my_grad(parameters, X, y):
    parameters = [mygrad.tensor(p) for p in parameters]
    X, y = mygrad.tensor(X, constant=True), mygrad.tensor(y, constant=True)

    def step():
        value = written_out(mygrad)(parameters, X, y)
        value.backward()
        for p in parameters:
            p.data -= RATE * p.grad
        return value

    return step


def by_hand(parameters, X, y):
    """Backprop in NumPy, with a loss and a sigmoid that cannot overflow, and no checks."""

    def update(parameters, X, y):
        inputs, z = [X], X @ parameters[0] + parameters[1]
        for i in range(2, len(parameters), 2):
            inputs.append(np.tanh(z))
            z = inputs[-1] @ parameters[i] + parameters[i + 1]
        tail = np.exp(-np.abs(z))
        value = np.mean(np.maximum(z, 0) - y * z + np.log1p(tail))
        d_z = (np.where(z >= 0, 1, tail) / (1 + tail) - y) / len(y)
        updated = []
        for i in range(len(parameters) - 2, -1, -2):
            h, W, b = inputs[i // 2], parameters[i], parameters[i + 1]
            updated[:0] = W - RATE * (h.T @ d_z), b - RATE * d_z.sum(axis=0)
            if i:
                d_z = d_z @ W.T * (1 - h**2)
        return value, updated

    return functional(update, parameters, X, y)


TRAINING = {
    "eager": eager,
    "jit": jit,
    "PyTorch": pytorch,
    "jax.jit": jax_jit,
    "autograd": hips_autograd,
    "MyGrad": my_grad,
    "by hand": by_hand,
}


def chain(x):
    """300 scalar operations, of kinds that micrograd also does in one node."""
    y = x
    for _ in range(100):
        y = y * 0.99 * x + 0.01
    return y


def chain_by_hand(x):
    values = [x]
    for _ in range(100):
        values.append(values[-1] * 0.99 * x + 0.01)
    d_x, d_y = 0, 1
    for y in values[-2::-1]:
        d_x, d_y = d_x + d_y * (y * 0.99), d_y * x * 0.99
    return d_x + d_y


def chains(start=0.999):
    """For each library, a function that returns the chain's derivative."""

    def backward(make_leaf):
        def run():
            x = make_leaf()
            chain(x).backward()
            return x.grad

        return run

    ours, theirs, on_device = tg.jit(tg.grad(chain)), jax.jit(jax.grad(chain)), jnp.float64(start)
    return {
        "eager": backward(lambda: tg.Tensor(start, requires_grad=True)),
        "jit": lambda: ours(start),
        "PyTorch": backward(lambda: torch.tensor(start, dtype=torch.float64, requires_grad=True)),
        "jax.jit": lambda: theirs(on_device).block_until_ready(),
        "autograd": lambda: autograd.grad(chain)(start),
        "MyGrad": backward(lambda: mygrad.tensor(start)),
        "micrograd": backward(lambda: micrograd.engine.Value(start)),
        "by hand": lambda: chain_by_hand(np.float64(start)),
    }
