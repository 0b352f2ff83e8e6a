"""Measuring time and memory."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch

from catgan.device import tune_process
from catgan.errors import CatGANError

Figures = dict[str, Any]

_RSS_UNITS_PER_MEGABYTE = 1 << (20 if sys.platform == "darwin" else 10)
# A child's peak memory starts at its parent's, so the command is started from a small process.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """How long one call takes."""
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def percentiles(name: str, durations: Sequence[float]) -> Figures:
    """The median and the 95th percentile of some seconds, in milliseconds."""
    median, tail = np.percentile(durations, [50, 95]) * 1000
    return {f"{name}_median_ms": round(median), f"{name}_p95_ms": round(tail)}


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // _RSS_UNITS_PER_MEGABYTE


def time_command(*arguments: object) -> tuple[float, int]:
    """The seconds and peak megabytes of a whole `catgan` command."""
    began, command = time.perf_counter(), [sys.executable, "-m", "catgan", *map(str, arguments)]
    try:
        peak = int(subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command]))
    except subprocess.CalledProcessError:
        raise CatGANError(f"catgan {arguments[0]} failed.") from None
    return time.perf_counter() - began, peak // _RSS_UNITS_PER_MEGABYTE


def in_new_process(workload: Callable[..., Figures], threads: int, sizes: Figures) -> Figures:
    """The workload's figures, with its number of threads and its peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_conditions, workload, threads, sizes, dict(os.environ)).result()


def _with_conditions(
    workload: Callable[..., Figures], threads: int, sizes: Figures, variables: dict[str, str]
) -> Figures:
    os.environ.update(variables)  # The fork server still has the first part's variables.
    tune_process(threads)
    torch.manual_seed(0)
    return {**workload(**sizes), "threads": threads, "peak_mb": peak_megabytes()}
