"""What the benchmarks share."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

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


def measured(*command, **options):
    """A process's seconds, its peak memory in GB, and what it printed."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as notes:
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=notes, **options)
        while process.poll() is None:  # the system's own peak would start from this process's
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        out.seek(0), notes.seek(0)
        assert process.returncode == 0, notes.read().decode()
        return time.perf_counter() - start, peak / 1e9, out.read()


def show(job, ours, rival, theirs):
    print(
        f"{job:<46} {ours:7.2f} s   {rival:<34} {theirs:7.2f} s   {theirs / ours:5.1f}×", flush=True
    )
