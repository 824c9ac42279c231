"""The whole `tinygrad-lr fit` command on made-up tables: against a script, and as the rows grow.

    python benchmarks/fit_scaling.py [ROWS]

On ROWS × 20 (100,000 by default) it takes turns with a pandas and statsmodels script that reads,
fits, prints a summary and saves one picture. Then it fits ten times as many rows. Exits with
status 1 if it is slower than the script, or a cost grows over twelvefold. Needs Linux or macOS.
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tinygrad_lr

FEATURES = 20
MAX_GROWTH = 12
BLOCK = 10_000  # rows made at a time: a child's peak memory starts from that of this process
ROUNDS = 9
SCRIPT = """
import sys
import matplotlib.pyplot as plt
import pandas as pd
import statsmodels.api as sm

table = pd.read_csv(sys.argv[1])
result = sm.Logit(table.pop("passed"), sm.add_constant(table)).fit(disp=0)
print(result.summary(), file=open(sys.argv[2] + "/summary.txt", "w"))
plt.hist(result.predict())
plt.savefig(sys.argv[2] + "/probabilities.png", dpi=150)
print(result.params[1:].to_json(double_precision=15))
"""


def write_table(path, rows):
    """Columns of unlike scale, and labels drawn from a logistic model of them."""
    rng = np.random.default_rng(0)
    weights, scales = rng.normal(0, 0.5, FEATURES), 10.0 ** rng.integers(0, 4, FEATURES)
    with path.open("w") as file:
        print(*(f"x{i}" for i in range(FEATURES)), "passed", sep=",", file=file)
        for start in range(0, rows, BLOCK):
            X = rng.normal(size=(min(BLOCK, rows - start), FEATURES))
            y = rng.logistic(size=len(X)) < X @ weights
            np.savetxt(file, np.column_stack([X * scales, y]), fmt="%.6g", delimiter=",")


def measure(*arguments):
    """The JSON that Python prints, and its seconds on the clock, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit("A fit failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return json.loads(printed), np.array([seconds, usage.ru_utime + usage.ru_stime, megabytes])


def fit(table, rows):
    options = ["--target", "passed", "--out", table.parent, "--json"]
    summary, costs = measure("-m", "tinygrad_lr", "fit", table, *options)
    if summary["rows"] != rows or not summary["converged"]:
        sys.exit(f"The fit of {rows:,} rows lost rows, or did not converge.")
    return summary["coefficients"], costs


def main(rows=100_000):
    compileall.compile_dir(tinygrad_lr.__path__[0], quiet=1)  # as pip did for the script's packages
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        write_table(table, rows)
        rounds = []
        for _ in range(ROUNDS):
            weights, ours = fit(table, rows)
            expected, theirs = measure("-c", SCRIPT, table, folder)
            np.testing.assert_allclose([*weights.values()], [*expected.values()], rtol=1e-3)
            rounds.append([ours, theirs, ours / theirs])
        small, script, ratio = np.median(rounds, axis=0)
        write_table(table, 10 * rows)
        _, large = fit(table, 10 * rows)
    print(f"{'':24} {'seconds':>10} {'CPU seconds':>12} {'peak MB':>10}")
    for label, costs in {
        f"fit, {rows:,} rows": small,
        f"script, {rows:,} rows": script,
        "fit ÷ script": ratio,
        f"fit, {10 * rows:,} rows": large,
        "growth": large / small,
    }.items():
        print("{:24} {:10.2f} {:12.2f} {:10.2f}".format(label, *costs))
    if ratio[0] > 1:
        sys.exit("The command took longer than the script.")
    if (large / small).max() > MAX_GROWTH:
        sys.exit(f"Ten times the rows cost more than {MAX_GROWTH} times as much.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
