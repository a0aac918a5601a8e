"""Reference moments over SO(2m), by exact integration over Hurwitz's angles, with no representation theory.

A Haar-random rotation is a product of independent rotations of the neighbouring axes j and j + 1. For j = 0, 1, ...,
the angle has the density |sin|^j on the circle, so cos^2 has the mean 1/(j + 2), and cos, sin and cos sin have the mean
0. The matrices have small Gaussian integers as entries, which floats hold exactly.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

type Matrix = NDArray[np.complex128]


class MatchgateMoments(NamedTuple):
    """The moments of one cost. The gradient variance is averaged over the generators (i/2) gamma_j gamma_k."""

    mean: fmpq
    second_moment: fmpq
    variance: fmpq
    gradient_variance: fmpq


@cache
def build_majoranas(modes: int) -> list[Matrix]:
    """Return the Jordan-Wigner matrices of the Majorana operators. Mode 0 is the most significant bit of an index."""
    x, y, z = np.array([[0, 1], [1, 0]], complex), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
    strings: Iterator[list[NDArray[Any]]] = (
        [z] * j + [pauli, np.eye(2 ** (modes - j - 1))] for j in range(modes) for pauli in (x, y)
    )
    return [np.asarray(reduce(np.kron, factors), complex) for factors in strings]


@cache
def _build_monomials(modes: int) -> Matrix:
    """Return the Hermitian product of each subset of the Majorana operators, indexed by its bit mask."""
    products = [np.eye(2**modes, dtype=complex)]
    for gamma in build_majoranas(modes):
        products += [product @ gamma for product in products]
    return np.array([1j * x if mask.bit_count() % 4 > 1 else x for mask, x in enumerate(products)])


def _compute_traces(matrix: Matrix, modes: int) -> list[int]:
    return [int(trace.real) for trace in np.einsum("kij,ji->k", _build_monomials(modes), matrix)]


def _average_two_copies(values: dict[tuple[int, int], fmpq], modes: int) -> dict[tuple[int, int], fmpq]:
    """Return the mean of the rotated coefficients `values` of pairs of monomials."""
    for plane in (j for axis in range(1, 2 * modes) for j in reversed(range(axis))):
        averaged: dict[tuple[int, int], fmpq] = defaultdict(fmpq)
        mask, squared_cosine = 3 << plane, fmpq(1, plane + 2)
        for (s, t), value in values.items():
            moving_count = sum((subset & mask).bit_count() == 1 for subset in (s, t))
            if moving_count == 0:
                averaged[s, t] += value
            elif moving_count == 2:
                averaged[s, t] += squared_cosine * value
                averaged[s ^ mask, t ^ mask] += (1 - squared_cosine) * (-value if (s ^ t) & mask else value)
        values = averaged
    return values


def compute_moments(state: Matrix, observable: Matrix) -> MatchgateMoments:
    """Return the moments of `observable` in the unnormalised density matrix `state`."""
    modes = len(state).bit_length() - 1
    traces = _compute_traces(state, modes)
    expectations = {subset: fmpq(trace, traces[0]) for subset, trace in enumerate(traces) if trace}
    pairs = _average_two_copies(
        {(s, t): x * y for s, x in expectations.items() for t, y in expectations.items()}, modes
    )

    def compute_product_mean(left: Matrix, right: Matrix) -> fmpq:
        x, y = _compute_traces(left, modes), _compute_traces(right, modes)
        return sum((value * (x[s] * y[t]) for (s, t), value in pairs.items()), fmpq(0)) / 4**modes

    mean = compute_product_mean(observable, np.eye(2**modes, dtype=complex))
    second_moment = compute_product_mean(observable, observable)
    commutators = [x @ y @ observable - observable @ x @ y for x, y in combinations(build_majoranas(modes), 2)]
    gradient_variance = sum((compute_product_mean(x, x) for x in commutators), fmpq(0)) / (4 * len(commutators))
    return MatchgateMoments(mean, second_moment, second_moment - mean**2, gradient_variance)
