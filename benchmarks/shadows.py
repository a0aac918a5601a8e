"""Time tensor products of irreps and shadow estimates. Usage: python benchmarks/shadows.py

The tensor products are compared with LiE if the program `lie` is installed (Debian has a package of that name).
"""

import re
import shutil
import subprocess
import time
from itertools import pairwise

import numpy as np
from scipy import sparse
from timing import print_row, time_in_subprocess, time_once

import reptheory as rt

HIGHEST_WEIGHTS = ((6, *[0] * 10, -6), (3, 2, 1, 0, 0, -1, -2, -3), (6, 5, 4, 3, 2, 1, 0))
STATE, SAMPLE_COUNT = (1, 0) * 6, 1000
OBSERVABLES = ("n0*n2", "parity(0)*(adag1*a2 + adag2*a1)", "filter", "fidelity", "sparse", "dense")
DESCRIPTIONS = {
    "filter": "the filter function for k = 6",
    "fidelity": "the fidelity with a random state",
    "sparse": "a random matrix with 2,000,000 entries",
    "dense": "a dense real matrix, which takes 1.2 GB itself",
}


def to_dynkin_labels(irrep: rt.Irrep) -> tuple[int, ...]:
    """Return the differences of adjacent entries of the highest weight."""
    return tuple(upper - lower for upper, lower in pairwise(irrep.highest_weight))


def time_lie_square(irrep: rt.Irrep) -> float:
    """Return LiE's seconds for the square of `irrep`, less its start-up, and check that the results agree."""
    labels, seconds = list(to_dynkin_labels(irrep)), []
    for command in ("", f"tensor({labels}, {labels}, A{len(labels)})"):
        start = time.perf_counter()
        output = subprocess.check_output(["lie"], input=f"maxobjects 999999\n{command}\n", text=True)
        seconds.append(time.perf_counter() - start)
    terms = re.findall(r"(\d+)X\[(.*?)\]", output.replace(" ", ""))
    expected = {tuple(map(int, weight.split(","))): int(count) for count, weight in terms}
    if {to_dynkin_labels(summand): count for summand, count in (irrep * irrep).items()} != expected:
        raise RuntimeError(f"The square of {irrep} differs from LiE's.")
    return seconds[1] - seconds[0]


def time_shadow_estimate(name: str) -> float:
    """Return the seconds from the arrays of samples to the estimate of the observable `name`."""
    random = np.random.default_rng(0)
    unitaries = rt.haar_unitaries(random, SAMPLE_COUNT, modes=len(STATE))
    outcomes = rt.sample_outcomes(random, STATE, unitaries)
    size = rt.Sector(modes=len(STATE), photons=sum(STATE)).dimension
    vector, observable = random.standard_normal(size), name
    if name == "filter":
        return time_once(lambda: rt.ClassicalShadow(unitaries, outcomes).estimate_filter(6, STATE))
    if name == "fidelity":
        vector /= np.linalg.norm(vector)
        return time_once(lambda: rt.ClassicalShadow(unitaries, outcomes).estimate_fidelity(vector))
    if name == "sparse":
        matrix = sparse.random_array((size, size), density=1e6 / size**2, dtype=complex, rng=random)
        observable = matrix + matrix.conj().T
    elif name == "dense":
        observable = np.add.outer(vector, vector)
        np.cos(observable, out=observable)
    return time_once(lambda: rt.ClassicalShadow(unitaries, outcomes).estimate(observable))


def main() -> None:
    """Print a row for each job."""
    for irrep in map(rt.Irrep, HIGHEST_WEIGHTS):
        seconds = time_once(lambda irrep=irrep: irrep * irrep)
        lie_seconds = time_lie_square(irrep) if shutil.which("lie") else 0
        print_row(f"`Irrep`: the square of {irrep} for U({irrep.modes})", seconds, peer="LiE", peer_seconds=lie_seconds)
    for name in OBSERVABLES:
        result = time_in_subprocess("shadows", f"time_shadow_estimate({name!r})")
        description = DESCRIPTIONS.get(name, f"`{name}`")
        print_row(f"`ClassicalShadow`: 1,000 samples, 6 photons in 12 modes, {description}", *result)
    result = time_in_subprocess("shadows", "time_once(lambda: rt.shadow_variance(STATE, 'n0*n2'))")
    print_row("`shadow_variance`: `n0*n2`, 6 photons in 12 modes", *result)


if __name__ == "__main__":
    main()
