"""Multi-modular computation of integers: the choice of primes, residues, and reconstruction.

An integer x is determined by its residues modulo distinct primes whose product exceeds 2 |x|, by the Chinese
remainder theorem. In every array of residues, the last axis indexes the primes. See von zur Gathen and Gerhard,
"Modern Computer Algebra", chapter 5.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpz
from numpy.typing import NDArray


def iter_primes_descending(max_prime: int, min_prime: int = 3) -> Iterator[int]:
    """Yield the odd primes from `max_prime` down to `min_prime`, inclusive."""
    return (p for p in range((max_prime - 1) | 1, min_prime - 1, -2) if fmpz(p).is_prime())


def take_primes(candidates: Iterator[int], bound: int) -> list[int]:
    """Return the fewest leading primes of `candidates` whose product exceeds `bound`."""
    primes, modulus = [], 1
    while modulus <= bound:
        primes.append(next(candidates))
        modulus *= primes[-1]
    return primes


def compute_residues(numbers: NDArray[Any], primes: NDArray[Any]) -> NDArray[np.int64]:
    """Return `numbers`, which may be of any size, modulo each of `primes`, along a new last axis."""
    return (numbers[..., None] % primes.astype(object)).astype(np.int64)


def reconstruct_integers(residues: NDArray[Any], primes: Sequence[int]) -> NDArray[Any]:
    """Return the integers of least absolute value that have `residues` modulo `primes`.

    Examples
    --------
    >>> reconstruct_integers(compute_residues(np.array([-17, 4]), np.array([5, 7])), [5, 7]).tolist()
    [-17, 4]
    """
    modulus = math.prod(primes)
    basis = np.array([modulus // p * pow(modulus // p, -1, p) for p in primes], object)
    return (residues.astype(object) @ basis + modulus // 2) % modulus - modulus // 2
