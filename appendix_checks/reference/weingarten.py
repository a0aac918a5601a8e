"""Reference Haar integrals by Weingarten calculus (Collins and Sniady).

A cost is expanded as a polynomial in the entries of U and their conjugates. The integral of a monomial is
the sum of Wg(sigma^-1 tau) over the permutations sigma and tau that match its row and its column indices.
Wg is a pseudo-inverse of the Gram matrix m^cycles, found by linear algebra and without characters.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, permutations

from flint import fmpq, fmpq_mat, fmpq_mpoly

from reptheory.exact.hypergeometric_sums import to_rational_function
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import Surd
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.sector import Occupations, compute_ket_bra_normalisation
from reptheory.model.statistics import FERMIONS

type IndexPermutation = Sequence[int]


def compute_second_moment(state: FockMatrix, observable: FockMatrix) -> Surd:
    """Return the Haar mean of Tr[pi(U) rho pi(U)+ O]^2."""
    return compute_product_mean([(state, observable)] * 2)


def compute_product_mean(costs: Sequence[tuple[FockMatrix, FockMatrix]]) -> Surd:
    """Return the Haar mean of a product of costs, each given as (rho, O), from permanents or determinants."""
    m, exchange_sign = costs[0][0].sector.modes, -1 if costs[0][0].sector.statistics == FERMIONS else 1
    names = [f"{x}{i}_{j}" for x in "uv" for i in range(m) for j in range(m)]  # the entries of U, and their conjugates
    entries = RationalFunction.make_variables(*names)

    @cache
    def compute_amplitude(outcome: Occupations, source: Occupations, conjugated: int) -> Surd:
        products = (
            math.prod(entries[(conjugated * m + i) * m + j] for i, j in zip(rows, _expand_counts(source), strict=True))
            * exchange_sign ** count_inversions(rows)
            for rows in permutations(_expand_counts(outcome))
        )
        return compute_ket_bra_normalisation(outcome, source) * sum(products)

    def expand_cost(state: FockMatrix, observable: FockMatrix) -> Surd:
        return Surd.sum(
            compute_amplitude(y, s, 0) * compute_amplitude(x, t, 1) * (c * d)
            for (s, t), c in state.entries.items()
            for (x, y), d in observable.entries.items()
        )

    product = math.prod((expand_cost(*matrices) for matrices in costs), start=Surd.from_value(1))
    return product.map_coefficients(lambda part: integrate_polynomial(to_rational_function(part).numerator))


def count_inversions(indices: Sequence[int]) -> int:
    """Return the number of pairs of `indices` that are in descending order."""
    return sum(i > j for i, j in combinations(indices, 2))


def integrate_polynomial(polynomial: fmpq_mpoly) -> fmpq:
    """Return the Haar mean of a polynomial in the entries u of U and their conjugates v.

    >>> from flint import fmpq_mpoly_ctx
    >>> u, *_, v, _, _, _ = fmpq_mpoly_ctx.get([*"abcdefgh"], "lex").gens()
    >>> integrate_polynomial((u * v) ** 2)
    1/3
    """
    m, total = math.isqrt(polynomial.context().nvars() // 2), fmpq(0)
    for exponents, coefficient in polynomial.terms():
        if not (any(exponents[: m * m]) and any(exponents[m * m :])):  # a constant, or a term with a free phase
            total += 0 if any(exponents) else coefficient
            continue
        rows, columns = _get_factor_indices(exponents[: m * m], m)
        conjugate_rows, conjugate_columns = _get_factor_indices(exponents[m * m :], m)
        cycle_types = Counter(
            _compute_cycle_type(s, t)
            for s in _list_matchings(rows, conjugate_rows)
            for t in _list_matchings(columns, conjugate_columns)
        )
        total += coefficient * sum(
            count * _compute_weingarten_function(len(rows), m)[cycles] for cycles, count in cycle_types.items()
        )
    return total


def _get_factor_indices(exponents: Sequence[int], m: int) -> Iterator[tuple[int, ...]]:
    """Yield the rows, and then the columns, of the factors of a monomial in the entries of an m x m matrix."""
    return zip(*(divmod(entry, m) for entry in _expand_counts(exponents)), strict=True)


def _expand_counts(counts: Sequence[int]) -> tuple[int, ...]:
    """Return the tuple in which each index occurs counts[index] times."""
    return tuple(index for index, count in enumerate(counts) for _ in range(count))


@cache
def _list_matchings(left: tuple[int, ...], right: tuple[int, ...]) -> list[IndexPermutation]:
    """Return the permutations that carry one list of indices to the other."""
    candidates = permutations(range(len(left))) if sorted(left) == sorted(right) else ()
    return [permutation for permutation in candidates if tuple(right[x] for x in permutation) == left]


@cache
def _compute_cycle_type(first: IndexPermutation, second: IndexPermutation) -> tuple[int, ...]:
    """Return the cycle lengths of second after the inverse of first."""

    def iter_cycle_lengths(mapping: dict[int, int]) -> Iterator[int]:
        while mapping:
            start, point = mapping.popitem()
            initial_size = len(mapping)
            while point != start:
                point = mapping.pop(point)
            yield initial_size - len(mapping) + 1

    return tuple(sorted(iter_cycle_lengths(dict(zip(first, second, strict=True)))))


@cache
def _compute_weingarten_function(degree: int, m: int) -> dict[tuple[int, ...], fmpq]:
    """Return a class function W with G W G = G, for G = m^cycles. Below m = degree, G has no true inverse."""
    identity = tuple(range(degree))
    classes = {permutation: _compute_cycle_type(identity, permutation) for permutation in permutations(identity)}
    representatives = {cycles: permutation for permutation, cycles in classes.items()}
    class_indices, size = {cycles: index for index, cycles in enumerate(representatives)}, len(representatives)
    gram_action = fmpq_mat(size, size)
    for cycles, representative in representatives.items():
        for permutation, other in classes.items():
            gram_action[class_indices[cycles], class_indices[other]] += m ** len(
                _compute_cycle_type(permutation, representative)
            )
    rows = [[*row, m ** len(cycles)] for row, cycles in zip((gram_action**2).tolist(), representatives, strict=True)]
    reduced, rank = fmpq_mat(rows).rref()
    solution = {row.index(fmpq(1)): row[-1] for row in reduced.tolist()[:rank]}
    return {cycles: solution.get(index, fmpq(0)) for cycles, index in class_indices.items()}
