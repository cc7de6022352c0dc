"""Measuring that the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping

import torch

from tinyreasoner.paths import ROOT


def side_by_side(contestants: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median seconds of each, after a warm-up. They take turns, so that drift touches all alike."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(1 + rounds):
        for name, work in contestants.items():
            start = time.perf_counter()
            work()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def run_python(*arguments: object) -> float:
    """Run Python from the checkout's top, and return its peak memory in MB. Linux only."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr
    errors = process.stderr.read().decode()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(errors)
    return usage.ru_maxrss / 1024
