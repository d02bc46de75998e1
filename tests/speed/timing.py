"""What the benchmarks share."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).parents[1]
ODDROAD = [sys.executable, "-m", "oddroad.cli"]


def timed(job, repeats=1):
    """The median time of a call, and what it returned."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def show(job, ours, rival, theirs):
    print(
        f"{job:<46} {ours:7.2f} s   {rival:<34} {theirs:7.2f} s   {theirs / ours:5.1f}×", flush=True
    )
