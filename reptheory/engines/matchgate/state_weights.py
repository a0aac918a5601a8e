"""The weights of a fermionic state in each Majorana degree, from the entries of its density matrix.

|s><t| has a or a+ on the d modes where s and t differ, and a projector (1 + Z)/2 or (1 - Z)/2 on each other mode. Two
such operators are orthogonal unless their a and a+ agree. If their projectors then differ on h modes, 2^m times their
inner product in degree q is the coefficient of z^q in (2z)^d (1 - z^2)^h (1 + z^2)^(m - d - h), up to a sign.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from reptheory.errors import validate_size
from reptheory.exact.domains import Argument, binomial
from reptheory.exact.surd import ONE, Surd, sum_by_key
from reptheory.limits import MAX_MATCHGATE_STEPS
from reptheory.model.fermion_polynomials import FermionPolynomial
from reptheory.model.fock_matrix import MatrixEntries
from reptheory.model.sector import Occupations


class StateWeight(NamedTuple):
    """The two invariants of a state in one degree q."""

    squared_norm: Surd
    """2^m |rho_q|^2, the sum of the squared expectation values of the Majorana monomials of degree q."""
    parity_overlap: Surd
    """2^m <rho_q, P rho_(2m-q)>. It is real for an even q, and imaginary for an odd q."""


class StateWeights:
    """The weights of the density matrix with these `entries`, extended with empty modes to `m` modes."""

    def __init__(self, entries: MatrixEntries, m: Argument) -> None:
        self._entries, self._m = entries, m
        self._get_overlaps = cache(self._compute_overlaps)
        self.get_weight = cache(self._compute_weight)

    @cached_property
    def parity(self) -> Surd:
        """The expectation value of the parity P."""
        return Surd.sum(-c if sum(s) % 2 else c for (s, t), c in self._entries.items() if s == t)

    @cached_property
    def _groups(self) -> dict[int, dict[tuple[int, int], list[tuple[int, Surd]]]]:
        """The entries as (bit mask of s, coefficient of the word), by d and then by the bit masks of the a+ and a."""
        groups: dict[int, dict[tuple[int, int], list[tuple[int, Surd]]]] = defaultdict(lambda: defaultdict(list))
        get_mask = cache(_convert_to_mask)
        for (s, t), c in self._entries.items():
            ket, bra = get_mask(s), get_mask(t)
            coefficient = c if FermionPolynomial.compute_transition_sign(s, t) == 1 else -c
            groups[(ket ^ bra).bit_count()][ket & ~bra, bra & ~ket].append((ket, coefficient))
        return dict(groups)

    def _compute_overlaps(self, odd_count: int) -> dict[tuple[int, int], Surd]:
        """Return the sums over the pairs of entries with d = `odd_count`, by h and by the parity of the second ket."""
        groups = self._groups[odd_count].values()
        validate_size(
            sum(len(group) ** 2 for group in groups),
            MAX_MATCHGATE_STEPS,
            "The steps to split the state by Majorana degree",
            "Use fewer kets.",
        )

        def iterate_summands() -> Iterator[tuple[tuple[int, int], Surd]]:
            for group in groups:
                for left_ket, c in group:
                    row = sum_by_key((((left_ket ^ ket).bit_count(), ket.bit_count() % 2), d) for ket, d in group)
                    yield from ((key, c.conjugate() * d) for key, d in row.items())

        return sum_by_key(iterate_summands())

    def _compute_weight(self, degree: int) -> StateWeight:
        summands: tuple[list[Surd], list[Surd]] = ([], [])  # by the parity of the second ket
        for d in self._groups.keys() & range(degree % 2, degree + 1, 2):
            half_degree = (degree - d) // 2
            for (h, parity), overlap in self._get_overlaps(d).items():
                krawtchouk_value = Surd.sum(
                    ONE * binomial(self._m - d - h, half_degree - j) * ((-1) ** j * math.comb(h, j))
                    for j in range(min(h, half_degree) + 1)
                )
                summands[parity].append(overlap * krawtchouk_value * 2**d)
        even_sum, odd_sum = map(Surd.sum, summands)
        return StateWeight(even_sum + odd_sum, even_sum - odd_sum)


def _convert_to_mask(pattern: Occupations) -> int:
    return sum(count << mode for mode, count in enumerate(pattern))
