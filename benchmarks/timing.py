"""Timing helpers. Each benchmark runs in a new process, so that no cache of reptheory or of a peer is warm."""

import gc
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

CORE_COUNT = 2
_ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(__file__).parent),
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": str(CORE_COUNT),
}


class TimingResult(NamedTuple):
    """The time of one operation or one sample, and the peak memory of the largest process."""

    seconds: float
    megabytes: float


def time_command(
    arguments: list[str], prints_time: bool = False, exit_codes: tuple[int, ...] = (0, 3), **environment: str
) -> TimingResult:
    """Return the median of three runs, or one run if it is long. If `prints_time`, the command prints its own time."""
    results: list[TimingResult] = []
    start = time.perf_counter()
    while len(results) < 3 and time.perf_counter() - start < 6:
        with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile("w+") as output:
            run_start = time.perf_counter()
            process = subprocess.Popen(
                arguments, cwd=directory, stdout=output, stderr=output, env=_ENVIRONMENT | environment
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - run_start
            output.seek(0)
            text = output.read()
        if os.waitstatus_to_exitcode(status) not in exit_codes:
            raise RuntimeError(f"{arguments} failed:\n{text[-2000:]}")
        results.append(TimingResult(float(text.split()[-1]) if prints_time else seconds, usage.ru_maxrss / 1024))
    return TimingResult(statistics.median(x.seconds for x in results), max(x.megabytes for x in results))


def time_in_subprocess(module: str, expression: str, python: str = sys.executable, **environment: str) -> TimingResult:
    """Evaluate `expression`, which returns seconds, in a new `python` process that has imported all of `module`."""
    return time_command([python, "-c", f"from {module} import *; print('', {expression})"], True, **environment)


def time_once(operation: Callable[[], object]) -> float:
    """Return the seconds that one call of `operation` takes."""
    gc.freeze()  # or the time may include a garbage collection pass over all imported objects
    start = time.perf_counter()
    operation()
    return time.perf_counter() - start


def time_per_sample(prepare: Callable[[], Callable[[], object]], batch_size: int, min_seconds: float = 3) -> float:
    """Return the seconds per sample when the warm operation from `prepare()` repeats in one process per core."""
    context = multiprocessing.get_context("fork")
    rates, ready = context.SimpleQueue(), context.Barrier(CORE_COUNT)

    def run_worker() -> None:
        operation, times = prepare(), []
        operation()
        ready.wait()
        while sum(times) < min_seconds:
            times.append(time_once(operation))
        rates.put(batch_size / statistics.median(times))

    workers = [context.Process(target=run_worker) for _ in range(CORE_COUNT)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode:
            raise RuntimeError(f"A benchmark worker exited with status {worker.exitcode}.")
    return 1 / sum(rates.get() for _ in workers)


def format_duration(seconds: float) -> str:
    """Return a time with two or three digits."""
    scale, unit = next((pair for pair in ((1, "s"), (1e-3, "ms")) if seconds >= pair[0]), (1e-6, "µs"))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def format_speedup(peer_seconds: float, own_seconds: float) -> str:
    """Return peer_seconds / own_seconds as text, such as "3.5x"."""
    speedup = peer_seconds / own_seconds
    return f"{speedup:,.{int(speedup < 20)}f}x" if speedup >= 0.1 else f"1/{1 / speedup:,.0f}"


def print_row(
    name: str, own_seconds: float, megabytes: float = 0, peer: str = "", peer_seconds: float = 0, suffix: str = ""
) -> None:
    """Print one row of the benchmark table."""
    peer_cells = (
        [peer, format_duration(peer_seconds), format_speedup(peer_seconds, own_seconds) + suffix]
        if peer_seconds
        else ["", "", ""]
    )
    cells = [
        name.replace("|", r"\|"),
        format_duration(own_seconds),
        f"{megabytes:.0f} MB" if megabytes else "",
        *peer_cells,
    ]
    print("|", " | ".join(cells), "|", flush=True)
