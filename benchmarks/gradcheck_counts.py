"""How often tg.gradcheck and torch.autograd.gradcheck are fooled, on the same cases.

    python -m benchmarks.gradcheck_counts

PyTorch's checker runs at its defaults, in float64. It gets each function wrapped as one custom
autograd.Function, so both checkers judge exactly the same values and gradients.
"""

import time
from collections import Counter

import numpy as np
import torch

import tinygrad_lr as tg
from tests.checks.cases import MUTATIONS, Case, mutants, random_graphs


def passes_in_pytorch(case: Case) -> bool:
    class Wrapped(torch.autograd.Function):
        @staticmethod
        def forward(context, *inputs):
            context.leaves = [tg.Tensor(x.detach().numpy(), requires_grad=True) for x in inputs]
            context.out = case.f(*context.leaves)
            return torch.from_numpy(context.out.numpy())

        @staticmethod
        def backward(context, upstream):
            for leaf in context.leaves:
                leaf.grad = np.zeros(leaf.shape)
            context.out.backward(upstream.numpy())
            return tuple(torch.tensor(leaf.grad) for leaf in context.leaves)

    inputs = [torch.tensor(np.asarray(x, float), requires_grad=True) for x in case.inputs]
    try:
        with np.errstate(all="ignore"):
            return torch.autograd.gradcheck(Wrapped.apply, inputs, raise_exception=False)
    except (ValueError, TypeError, IndexError):  # a rule that raises is caught, too
        return False


def count_mutants() -> None:
    print("| Mutation | Mutants | Caught | Right op named | Caught by PyTorch |")
    print("|---|---|---|---|---|")
    total = np.zeros(4, int)
    for kind in MUTATIONS:
        row = np.zeros(4, int)
        for case in [case for op in tg.ops.BUILT_IN.values() for case in mutants(op, kind)]:
            report = tg.gradcheck(case.f, *case.inputs)
            row += [1, report.status == "fail", report.op == case.name, not passes_in_pytorch(case)]
        print(f"| {kind} | {' | '.join(map(str, row))} |")
        total += row
    print(f"| all | {' | '.join(map(str, total))} |")


def count_correct_graphs() -> None:
    cases = list(random_graphs(1000))
    ours = Counter(tg.gradcheck(case.f, *case.inputs).status for case in cases)
    theirs = Counter("pass" if passes_in_pytorch(case) else "fail" for case in cases)
    print("\n| 1,000 correct graphs | Pass | Inconclusive | False failure |\n|---|---|---|---|")
    for name, counts in {"tinygrad_lr": ours, "PyTorch": theirs}.items():
        print(f"| {name} | {counts['pass']} | {counts['inconclusive']} | {counts['fail']} |")


def time_a_large_model() -> None:
    rng = np.random.default_rng(0)
    layers = tg.nn.Linear(784, 128, rng=rng), tg.nn.ReLU(), tg.nn.Linear(128, 10, rng=rng)
    model, x, labels = tg.nn.Sequential(*layers), rng.normal(size=(32, 784)), np.arange(32) % 10
    start = time.perf_counter()
    report = tg.gradcheck(lambda: tg.cross_entropy(model(x), labels))
    size = sum(parameter.size for parameter in model.parameters())
    print(f"\n{size:,} parameters: {report.status} in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    print(f"PyTorch {torch.__version__}, NumPy {np.__version__}\n")
    count_mutants()
    count_correct_graphs()
    time_a_large_model()
