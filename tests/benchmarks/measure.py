"""Runs a command as a user would, and measures it."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def run_command(*arguments):
    """Wall time with start-up, and the peak memory of the command and its workers together."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "lexfusion", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                if status := process.wait(0.25):
                    raise subprocess.CalledProcessError(status, command)
                return Cost(time.perf_counter() - start, peak / 1e9)


def report(what, figure, target, met):
    print(f"{what}: {figure} (target {target}: {'met' if met else 'MISSED'})", flush=True)
