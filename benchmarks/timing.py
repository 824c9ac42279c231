"""Timing several contenders against each other within one run."""

import statistics
import time
from typing import NamedTuple


class Timing(NamedTuple):
    median: float  # seconds per call
    spread: float  # half the interquartile range, as a share of the median


def interleaved(contenders, rounds=15, seconds=0.05):
    """Time each function in turn, round after round, so that drift hits all alike."""
    calls = {}
    for name, run in contenders.items():
        run()
        calls[name] = max(1, round(seconds / _mean_time(run, 3)))
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            time.sleep(
                0.1
            )  # the threads of the one before spin for a while, and would slow this one
            run()
            times[name].append(_mean_time(run, calls[name]))
    return {name: _summary(samples) for name, samples in times.items()}


def _mean_time(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def _summary(samples):
    low, median, high = statistics.quantiles(samples, n=4)
    return Timing(median, (high - low) / 2 / median)
