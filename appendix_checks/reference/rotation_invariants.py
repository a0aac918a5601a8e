"""Moments over O(m) from the kernel of the Casimir operator of so(m), on explicit matrices of a small sector.

The basis is the monomials in the creation operators, in which every adag_i*a_j is an integer matrix.
"""

import math
from collections.abc import Callable, Mapping
from itertools import combinations, product
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from appendix_checks.reference.fock_space import FockPattern, add_photons, iter_patterns, multiply_factorials


class OrthogonalMoments(NamedTuple):
    """The reference values of one cost."""

    mean: fmpq
    second_moment: fmpq
    gradient_variance: fmpq
    shot_variance: fmpq


class MonomialSector:
    """The operators on `particles` bosons, or fermions if `is_fermionic` is set, in `modes` modes."""

    def __init__(self, *, modes: int, particles: int, is_fermionic: bool) -> None:
        self._modes, self._particles, self._is_fermionic = modes, particles, is_fermionic
        self._basis = [s for s in iter_patterns(modes, particles) if not is_fermionic or max(s) <= 1]

    def build_hopping(self, i: int, j: int) -> fmpq_mat:
        """Return the matrix of adag_i*a_j."""

        def compute_entry(s: FockPattern, t: FockPattern) -> int:
            if not t[j] or add_photons(add_photons(t, j, -1), i, 1) != s:
                return 0
            return t[j] * (-1 if self._is_fermionic and sum(t[min(i, j) + 1 : max(i, j)]) % 2 else 1)

        return self._build_matrix(compute_entry)

    def build_diagonal(self, eigenvalue: Callable[[FockPattern], int]) -> fmpq_mat:
        """Return the matrix of a function of the outcome."""
        return self._build_matrix(lambda s, t: int(eigenvalue(s)) * (s == t))

    def build_density(self, coefficients: Mapping[FockPattern, int]) -> fmpq_mat:
        """Return the projector on the sum of monomials with `coefficients`."""
        squared_norm = sum(c * c * multiply_factorials(s) for s, c in coefficients.items())
        outer_product = self._build_matrix(
            lambda s, t: coefficients.get(s, 0) * coefficients.get(t, 0) * multiply_factorials(t)
        )
        return outer_product / squared_norm

    def compute_moments(self, density: fmpq_mat, observable: fmpq_mat) -> OrthogonalMoments:
        """Return the moments of f = Tr[Gamma(O) `density` Gamma(O)^-1 `observable`] over O(m).

        An operator is a column vector, and a tensor product of two is a matrix. The mean of the product of the
        states is its projection on the kernel of the Casimir operator, averaged with its image under a reflection.
        """
        generators = [
            self._build_commutator(self.build_hopping(i, j) - self.build_hopping(j, i))
            for i, j in combinations(range(self._modes), 2)
        ]
        squares = sum((x * x for x in generators[1:]), generators[0] * generators[0])
        state = _to_column(density)
        states = state * state.transpose()
        degree = 4 * self._particles
        for eigenvalue in range(1, degree * (degree + self._modes - 2) + 1):  # the eigenvalues are such integers
            half_image = sum((x * states * x.transpose() for x in generators), squares * states)
            states += (half_image + half_image.transpose()) / eigenvalue
        signs = [(-1) ** (s[0] + t[0]) for s, t in product(self._basis, repeat=2)]
        states = fmpq_mat(
            [
                [x if a == b else 0 for x, b in zip(row, signs, strict=True)]
                for row, a in zip(states.tolist(), signs, strict=True)
            ]
        )

        def compute_product_mean(x: fmpq_mat, y: fmpq_mat, operators: fmpq_mat = states) -> fmpq:
            return (_to_column(x.transpose()).transpose() * operators * _to_column(y.transpose()))[0, 0]

        identity = self.build_diagonal(lambda s: 1)
        second_moment = compute_product_mean(observable, observable)
        squared_derivatives = (
            compute_product_mean(observable, observable, x * states * x.transpose()) for x in generators
        )
        return OrthogonalMoments(
            compute_product_mean(observable, identity),
            second_moment,
            sum(squared_derivatives, fmpq(0)) / (2 * math.comb(self._modes, 2)),  # each generator has Tr G^2 = 2
            compute_product_mean(observable * observable, identity) - second_moment,
        )

    def _build_matrix(self, compute_entry: Callable[[FockPattern, FockPattern], int]) -> fmpq_mat:
        return fmpq_mat([[compute_entry(s, t) for t in self._basis] for s in self._basis])

    def _build_commutator(self, generator: fmpq_mat) -> fmpq_mat:
        """Return the matrix of X -> [`generator`, X] on operators as column vectors."""
        pairs = list(product(range(len(self._basis)), repeat=2))
        return fmpq_mat(
            [[generator[i, k] * int(j == n) - generator[n, j] * int(i == k) for k, n in pairs] for i, j in pairs]
        )


def _to_column(matrix: fmpq_mat) -> fmpq_mat:
    return fmpq_mat([[x] for x in matrix.entries()])
