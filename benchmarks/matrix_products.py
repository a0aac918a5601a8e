"""Bound what a NumPy kernel could reach, by timing only the matrix products of Glynn's and Laplace's formulas.

The modes are split in halves, with one product for each split of the photons. A gradient needs four such passes: the
target, the circuit, and two backwards.
"""

import math
from collections.abc import Callable

from timing import format_duration, time_in_subprocess, time_per_sample


def time_products(n: int, rule: str, algorithm: str) -> float:
    """Return the seconds that the products of one gradient take."""
    import numpy as np

    def count_outcomes(photons: int) -> int:
        rails = 2**photons * (2 * photons == n)
        return {"fock": math.comb(n + photons - 1, photons), "unbunched": math.comb(n, photons)}.get(rule, rails)

    batch = 64 if n < 8 else 2

    def prepare() -> Callable[[], object]:
        shapes = [
            (count_outcomes(a), 2 ** (n - 1) if algorithm == "Glynn" else math.comb(n, a), count_outcomes(n - a))
            for a in range(n + 1)
        ]
        triples = [[np.ones((batch, *shape), complex) for shape in ((i, j), (j, k), (i, k))] for i, j, k in shapes if i]
        return lambda: [np.matmul(*triple) for triple in triples]

    return 4 * time_per_sample(prepare, batch, min_seconds=1)


if __name__ == "__main__":
    print("| Subspace, N | Complete gradient | Glynn's products alone | Laplace's products alone |")
    print("| --- | --- | --- | --- |")
    for rule, n in ((rule, n) for rule in ("fock", "unbunched", "dual_rail") for n in (4, 8)):
        times = [time_in_subprocess("library_timings", f"time_gradients({n}, '{rule}')")]
        times += [
            time_in_subprocess("matrix_products", f"time_products({n}, '{rule}', '{algorithm}')")
            for algorithm in ("Glynn", "Laplace")
        ]
        print(f"| {rule}, {n} |", " | ".join(format_duration(x.seconds) for x in times), "|")
