"""Polynomials in a symmetric or antisymmetric matrix Z, and the inner products of their isotypic components.

The rows of an orthogonal or symplectic U act as copies of the modes, and Z_ab is the invariant product of the rows a
and b. For a circular ensemble, Z is the matrix itself. The pairing is that of the orthogonal ensemble.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from flint import fmpq, fmpz_mpoly, fmpz_mpoly_ctx

from reptheory.engines.integrals.coset_counting import Edges
from reptheory.exact.surd import ONE, Surd
from reptheory.representations.partitions import Partition

if TYPE_CHECKING:
    from reptheory.engines.orthogonal.symmetric_tables import ExchangeSign

type EntryPolynomial = Mapping[Edges, int]
"""The coefficient of each monomial, which is the sorted (row, column) of its factors."""

_STEPS_PER_TABLE_MOVE = 4


def contract_columns(
    polynomial: EntryPolynomial, row_count: int, sign: ExchangeSign, charge_steps: Callable[[int], None]
) -> dict[Edges, int]:
    """Sum over the matchings of the factors in equal columns, or if `sign` is -1 in the columns 2k and 2k + 1.

    A matched pair of factors in the rows a and b gives Z_ab, with Z_ba = `sign` Z_ab.

    Examples
    --------
    >>> contract_columns({((0, 0), (0, 0), (1, 0), (1, 0)): 1}, 2, 1, lambda steps: None)
    {((0, 0), (1, 1)): 1, ((0, 1), (0, 1)): 2}
    """
    cells = [(a, b) for a in range(row_count) for b in range(a + (sign == -1), row_count)]
    ring = fmpz_mpoly_ctx.get(("z", len(cells)), "lex")
    entries = {cell[::-1]: sign * z for cell, z in zip(cells, ring.gens(), strict=True)}
    entries |= zip(cells, ring.gens(), strict=True)

    @cache
    def sum_matchings(factors: Edges) -> fmpz_mpoly:
        """Match the first of `factors`, each of which is (parity of the column, row), with each partner."""
        if not factors:
            return ring.constant(1)
        (_, a), rest, total = factors[0], factors[1:], ring.constant(0)
        for (parity, b), count in Counter(rest).items():
            if parity == (sign == -1) and (a, b) in entries:
                index = rest.index((parity, b))
                total += count * entries[a, b] * sum_matchings(rest[:index] + rest[index + 1 :])
        charge_steps(len(factors) + len(total))
        return total

    result = ring.constant(0)
    for monomial, coefficient in polynomial.items():
        blocks: dict[int, list[tuple[int, int]]] = {}
        for row, column in monomial:
            block, parity = divmod(column, 1 if sign == 1 else 2)
            blocks.setdefault(block, []).append((parity, row))
        product = ring.constant(coefficient)
        for factors in blocks.values():
            matching_sum = sum_matchings(tuple(sorted(factors)))
            charge_steps(8 + len(product) * len(matching_sum) // 16)
            product *= matching_sum
        result += product
    return {
        tuple(chain.from_iterable([cell] * int(e) for cell, e in zip(cells, exponents, strict=True))): int(x)
        for exponents, x in result.terms()
    }


def compute_squared_norm(monomial: Edges) -> int:
    """Return the Gaussian squared norm of a monomial in Z, where a diagonal entry has the variance 2."""
    return math.prod(math.factorial(e) << e * (a == b) for (a, b), e in Counter(monomial).items())


def pair_polynomials(
    left: EntryPolynomial,
    right: EntryPolynomial,
    margins: tuple[int, ...],
    sign: ExchangeSign,
    charge_steps: Callable[[int], None],
) -> dict[Partition, Surd]:
    """Return <left^mu, right^mu> for polynomials in the upper triangle of Z, of degree margins[a] in the index a."""
    if len(margins) < (2 if sign == 1 else 4):  # only the partition with one row occurs
        total = sum(x * right.get(monomial, 0) * compute_squared_norm(monomial) for monomial, x in left.items())
        return {(sum(margins) // 2,): ONE * total}
    # Deferred imports, because they load NumPy and SciPy, which small integrals do not need.
    import numpy as np

    from reptheory.engines.higher_moments.isotypic_pairing import ScaledTableVector
    from reptheory.engines.orthogonal.zonal_pairing import build_symmetric_tables, pair_symmetric_vectors

    tables = build_symmetric_tables(margins, sign)
    charge_steps(_STEPS_PER_TABLE_MOVE * len(tables) * len(margins) ** 2)

    def build_vectors(polynomial: EntryPolynomial) -> list[ScaledTableVector]:
        if not polynomial:
            return []
        indices = tables.find_indices(np.array([list(map(monomial.count, tables.cells)) for monomial in polynomial]))
        return [ScaledTableVector.from_rationals(ONE, len(tables), indices, list(map(fmpq, polynomial.values())))]

    return pair_symmetric_vectors(tables, build_vectors(left), build_vectors(right))
