"""Timing several contenders against each other within one run."""

import statistics
import time


def interleaved(contenders, rounds=41, seconds=0.01):
    """For each function, its seconds per call in each round. All take turns in every round."""
    calls = {}
    for name, run in contenders.items():
        run()
        calls[name] = max(3, round(seconds / _mean_time(run, 3)))
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            _wait_for_idle_threads()
            _mean_time(run, calls[name] // 3)  # warms the caches and wakes its own threads
            times[name].append(_mean_time(run, calls[name]))
    return times


def spread(samples):
    """Half the interquartile range, as a share of the median."""
    low, median, high = statistics.quantiles(samples, n=4)
    return (high - low) / 2 / median


def median_ratio(numerators, denominators):
    """Taken round by round, since a shared machine's speed drifts."""
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def _mean_time(run, calls):
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def _wait_for_idle_threads():
    """A library's worker threads spin on after its last call, and would slow the next library."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return
