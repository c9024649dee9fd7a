"""How every benchmark measures and prints."""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).parent / "data"
SHORT_SECONDS = 8.0


class Timing(NamedTuple):
    """Seconds of CPU over all threads, seconds on the clock, and what the work returned."""

    cpu: float
    wall: float
    result: Any


def timed(work: Callable[[], Any], *, runs: int = 3) -> Timing:
    """Time some work: the median of `runs` where it is short, else once. Warm kernels up first."""
    timings: list[Timing] = []
    while len(timings) < runs and not (timings and timings[0].wall > SHORT_SECONDS):
        result = None
        cpu, wall = time.process_time(), time.perf_counter()
        result = work()
        timings.append(Timing(time.process_time() - cpu, time.perf_counter() - wall, None))
    cpus, walls, _ = zip(*timings, strict=True)
    return Timing(statistics.median(cpus), statistics.median(walls), result)


def peak_bytes() -> int:
    """Return the most memory that this process has held."""
    if sys.platform == "linux":
        # ru_maxrss starts at the parent's size.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _with_peak(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[Any, int]:
    return function(*arguments), peak_bytes()


def isolated(function: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
    """Call a module-level function in a new process. Return its result and its peak bytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


class Usage(NamedTuple):
    """Seconds of CPU, seconds on the clock, and the most bytes that a process held."""

    cpu: float
    wall: float
    peak: int


def run_offchart(arguments: Sequence[Any], folder: Path, **environment: str) -> Usage:
    """Run a command in a folder, and keep what it prints in printed.txt there."""
    command, started = [sys.executable, "-m", "offchart", *arguments], time.perf_counter()
    with (folder / "printed.txt").open("w") as printed:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=printed, stderr=printed
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed:\n{(folder / 'printed.txt').read_text()}")
    peak = usage.ru_maxrss * (1024 if sys.platform == "linux" else 1)
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, peak)


def print_heading(*columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def print_row(*cells: object) -> None:
    """Add a row to it."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
