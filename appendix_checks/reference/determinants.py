"""Reference moments of fermionic costs: amplitudes are minors of U, integrated by Weingarten calculus.

A Fock state is the ascending tuple of its occupied modes. Nothing here uses the library's mode polynomials.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import combinations, permutations, product
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from appendix_checks.reference.weingarten import integrate_polynomial

type OccupiedModes = tuple[int, ...]


class OperatorTerm(NamedTuple):
    """The operator coefficient * adag_i adag_j ... a_k a_l ..., with the modes of each kind in the written order."""

    coefficient: int | fmpq
    created: tuple[int, ...]
    annihilated: tuple[int, ...]


class DeterminantCost:
    """The cost of a pure fermionic state with real amplitudes, as a polynomial in U and its conjugate.

    Parameters
    ----------
    modes : int
        The number of modes.
    amplitudes : mapping
        The amplitude of each Fock state, which need not be normalised.
    terms : sequence of OperatorTerm
        The summands of the observable.
    accepts : callable
        The postselection condition, as a predicate on the occupied modes.

    Examples
    --------
    >>> DeterminantCost(4, {(0, 2): 1}, [OperatorTerm(1, (0,), (0,))], lambda outcome: True).variance
    1/20
    """

    def __init__(
        self,
        modes: int,
        amplitudes: Mapping[OccupiedModes, int],
        terms: Sequence[OperatorTerm],
        accepts: Callable[[OccupiedModes], bool],
    ) -> None:
        self._modes = modes
        self._ring = fmpq_mpoly_ctx.get(
            [f"{x}{i}_{j}" for x in "uv" for i in range(modes) for j in range(modes)], "lex"
        )
        self._polynomial = self._ring.constant(0)
        for source, term in product(combinations(range(modes), len(next(iter(amplitudes)))), terms):
            spectators = tuple(mode for mode in source if mode not in term.annihilated)
            reordered_source, image = term.annihilated[::-1] + spectators, term.created + spectators
            if sorted(reordered_source) != list(source) or len(set(image)) < len(image):
                continue
            if accepts(source) and accepts(tuple(sorted(image))):  # a minor is antisymmetric in its rows
                ket = self._compute_amplitude(reordered_source, amplitudes, is_conjugated=False)
                self._polynomial += (
                    term.coefficient * ket * self._compute_amplitude(image, amplitudes, is_conjugated=True)
                )
        self._polynomial /= sum(c * c for c in amplitudes.values())

    @cached_property
    def mean(self) -> fmpq:
        """The Haar mean of the cost."""
        return self._integrate_product(self._polynomial, self._ring.constant(1))

    @cached_property
    def variance(self) -> fmpq:
        """The Haar variance of the cost."""
        return self._integrate_product(self._polynomial, self._polynomial) - self.mean**2

    @cached_property
    def gradient_variance(self) -> fmpq:
        """The mean squared derivative along an orthonormal basis of generators, integrated by parts."""
        index_pairs, cost = product(range(self._modes), repeat=2), self._polynomial
        laplacian = sum((self._differentiate(self._differentiate(cost, i, j), j, i) for i, j in index_pairs), 0 * cost)
        return self._integrate_product(cost, laplacian) / self._modes**2

    def _get_index(self, row: int, column: int, *, is_conjugated: bool) -> int:
        return (is_conjugated * self._modes + row) * self._modes + column

    def _compute_amplitude(
        self, rows: tuple[int, ...], amplitudes: Mapping[OccupiedModes, int], *, is_conjugated: bool
    ) -> fmpq_mpoly:
        """Return the sum over the Fock states of their amplitude times the minor of U on `rows`, in that order."""
        total = self._ring.constant(0)
        for occupied_modes, amplitude in amplitudes.items():
            for columns in permutations(occupied_modes):
                sign = (-1) ** sum(a > b for a, b in combinations(columns, 2))
                indices = (
                    self._get_index(i, j, is_conjugated=is_conjugated) for i, j in zip(rows, columns, strict=True)
                )
                total += math.prod(map(self._ring.gen, indices), start=self._ring.constant(sign * amplitude))
        return total

    def _differentiate(self, polynomial: fmpq_mpoly, i: int, j: int) -> fmpq_mpoly:
        """Return the derivative of `polynomial` along U -> (1 + t E_ij) U."""
        total = self._ring.constant(0)
        for column, (is_conjugated, target, source) in product(range(self._modes), [(False, i, j), (True, j, i)]):
            variable, factor = (self._get_index(row, column, is_conjugated=is_conjugated) for row in (target, source))
            total += (-1) ** is_conjugated * self._ring.gen(factor) * polynomial.derivative(variable)
        return total

    def _integrate_product(self, left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq:
        """Return the Haar mean of `left` times `right`. Only terms of opposite charges contribute."""
        left_parts, right_parts = self._split_by_charge(left, 1), self._split_by_charge(right, -1)
        products = (left_parts[charges] * right_parts[charges] for charges in left_parts.keys() & right_parts.keys())
        return integrate_polynomial(sum(products, self._ring.constant(0)))

    def _split_by_charge(self, polynomial: fmpq_mpoly, sign: int) -> dict[tuple[int, ...], fmpq_mpoly]:
        """Group the terms by `sign` times their degree in U minus that in its conjugate, per row and per column."""
        m, parts = self._modes, defaultdict[tuple[int, ...], dict[tuple[int, ...], fmpq]](dict)
        for exponents, coefficient in polynomial.terms():
            charges = [sign * int(exponents[index] - exponents[m * m + index]) for index in range(m * m)]
            key = tuple(sum(line) for i in range(m) for line in (charges[i * m : i * m + m], charges[i::m]))
            parts[key][exponents] = coefficient
        return {key: self._ring.from_dict(terms) for key, terms in parts.items()}
