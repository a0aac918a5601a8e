"""The reptheory side of the benchmarks. Importing this module loads the library, so that imports are not timed."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

from timing import time_once, time_per_sample

import reptheory as rt
import simulators

__all__ = [
    "rt",
    "simulators",
    "time_dense_decomposition",
    "time_distributions",
    "time_gradients",
    "time_once",
    "time_random_diagonal",
]

for name in rt.__all__:
    getattr(rt, name)
rt.moments("1,0", "n0", modes="m").render()  # SymPy imports more on its first sum


def time_dense_decomposition(m: int, n: int) -> float:
    """Time the decomposition of a random dense matrix, from its entries."""
    random_integer, size = random.Random(0).randint, rt.Sector(modes=m, photons=n).dimension
    matrix = [[random_integer(-9, 9) for _ in range(size)] for _ in range(size)]
    return time_once(lambda: rt.decompose(rt.operator(matrix, modes=m, photons=n)))


def time_random_diagonal(m: int, n: int) -> float:
    """Time the variance of an observable with an independent random value on every outcome."""
    random_integer = random.Random(0).randint
    return time_once(lambda: rt.moments(photons=n, modes=m, observable=lambda s: random_integer(-999, 999)).variance)


def time_distributions(n: int, batch_size: int) -> float:
    """Time Haar output distributions on 2n modes, with the drawing of the unitaries."""
    import numpy as np

    def prepare() -> Callable[[], Any]:
        kernel, rng = simulators.Amplitudes(modes=2 * n, photons=n), np.random.default_rng()
        return lambda: kernel.probabilities(simulators.haar_unitaries(rng, batch_size, modes=2 * n, columns=n), [1] * n)

    return time_per_sample(prepare, batch_size)


def time_gradients(n: int, rule: str) -> float:
    """Return the seconds per sample of one scan row, including a new target for each sample and the estimator."""
    samples = 32
    scan = partial(simulators.scan, photons=n, postselect=rule)
    while (seconds := time_once(partial(scan, samples=samples))) < 2 or samples < 100:
        samples *= 3
    return seconds / samples
