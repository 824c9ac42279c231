"""How the time and memory of `tinygrad-lr fit` grow with the rows, on made-up tables.

    python benchmarks/fit_scaling.py [ROWS]

Fits ROWS × 20 (100,000 by default) and ten times as many rows, each in a process of its own.
Exits with status 1 if either cost grows more than twelvefold. Needs Linux or macOS.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

FEATURES = 20
MAX_GROWTH = 12
BLOCK = 10_000  # rows made at a time: a child's peak memory starts from that of this process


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


def measure(folder, rows):
    """Seconds on the clock, seconds of processor time, and peak megabytes."""
    table, report = folder / "table.csv", folder / "report.json"
    write_table(table, rows)
    command = [sys.executable, "-m", "tinygrad_lr", "fit", table, "--target", "passed"]
    start = time.perf_counter()
    with report.open("w") as output:
        process = subprocess.Popen([*command, "--out", folder, "--json"], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    summary = {} if status else json.loads(report.read_text())
    if summary.get("rows") != rows or not summary["converged"]:
        sys.exit(f"The fit of {rows:,} rows failed, or did not converge.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return np.array([seconds, usage.ru_utime + usage.ru_stime, megabytes])


def main(rows=100_000):
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder), count) for count in (rows, 10 * rows))
    print(f"{'rows':>10} {'seconds':>10} {'CPU seconds':>12} {'peak MB':>10}")
    for label, costs in ((f"{rows:,}", small), (f"{10 * rows:,}", large), ("ratio", large / small)):
        print("{:>10} {:10.1f} {:12.1f} {:10.1f}".format(label, *costs))
    if (large / small).max() > MAX_GROWTH:
        sys.exit(f"Ten times the rows cost more than {MAX_GROWTH} times as much.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
