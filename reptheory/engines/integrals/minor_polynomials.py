"""Products of permanents and determinants of a matrix g, as coefficient vectors over contingency tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np
from flint import fmpz_mpoly, fmpz_mpoly_ctx

from reptheory.engines.higher_moments.contingency_tables import ContingencyTables, Margins
from reptheory.engines.higher_moments.isotypic_pairing import ScaledTableVector, build_tables, pair_vectors
from reptheory.exact.surd import ONE, Surd
from reptheory.model.integrands import Minor
from reptheory.representations.partitions import Partition

__all__ = ["Margins", "expand_into_entries", "pair_minors"]

_CODE_RING = fmpz_mpoly_ctx.get(("x",), "lex")
"""The ring of the Kronecker substitution: the monomial g^A is x^code(A)."""


def pair_minors(margins: Margins, left: Sequence[Minor], right: Sequence[Minor]) -> dict[Partition, Surd]:
    """Return the isotypic inner products of the products of minors `left` and `right`, which both have `margins`.

    Examples
    --------
    >>> determinant = [Minor((0, 1), (0, 1), is_determinant=True)]
    >>> pair_minors(Margins((1, 1), (1, 1)), determinant, determinant)
    {(1, 1): 2}
    """
    tables = build_tables(margins)
    left_vector = _build_vector(tables, left)
    return pair_vectors(
        tables, [left_vector], [left_vector if Counter(left) == Counter(right) else _build_vector(tables, right)]
    )


def expand_into_entries(
    minors: Sequence[Minor], charge_steps: Callable[[int], None]
) -> dict[tuple[tuple[int, int], ...], int]:
    """Return the product of `minors` as a coefficient for each sorted tuple of entries (row, column).

    Examples
    --------
    >>> expand_into_entries([Minor((0, 1), (0, 2), is_determinant=True)], lambda steps: None)
    {((0, 2), (1, 0)): -1, ((0, 0), (1, 2)): 1}
    """
    cells = sorted({cell for minor in minors for cell in product(minor.rows, minor.columns)})
    degree = sum(len(minor.rows) for minor in minors)
    for minor in set(minors):
        margins = Margins(*(tuple(Counter(axis).values()) for axis in (minor.rows, minor.columns)))
        charge_steps(margins.estimate_table_count() * len(cells))
    ring = fmpz_mpoly_ctx.get(("u", len(cells)), "lex")
    entries = defaultdict[int, dict[int, fmpz_mpoly]](dict)
    for (row, column), variable in zip(cells, ring.gens(), strict=True):
        entries[row][column] = variable
    polynomial = ring.constant(1)
    for minor, count in Counter(minors).items():
        factor = _expand_minor(minor, entries, ring)
        for _ in range(count):
            charge_steps(len(polynomial) * len(factor))
            polynomial *= factor
    charge_steps(len(polynomial) * (degree + len(cells)))
    return {
        tuple(cell for cell, e in zip(cells, exponents, strict=True) for _ in range(e)): int(x)
        for exponents, x in reversed(list(polynomial.terms()))
    }


def _build_vector(tables: ContingencyTables, minors: Sequence[Minor]) -> ScaledTableVector:
    """Return the product of `minors` as a coefficient vector over `tables`."""
    entries = [[_CODE_RING.term(1, (code,)) for code in row] for row in tables.place_values.tolist()]
    powers = (_expand_minor(minor, entries, _CODE_RING) ** count for minor, count in Counter(minors).items())
    polynomial = math.prod(powers, start=_CODE_RING.constant(1))
    codes = np.array([int(code) for (code,) in polynomial.monoms()], tables.place_values.dtype)
    coefficients = np.zeros(len(tables), object)
    coefficients[np.searchsorted(tables.compute_codes(tables.place_values), codes)] = list(
        map(int, polynomial.coeffs())
    )
    return ScaledTableVector(ONE, coefficients)


def _expand_minor(
    minor: Minor, entries: Mapping[int, Mapping[int, fmpz_mpoly]] | list[list[fmpz_mpoly]], ring: fmpz_mpoly_ctx
) -> fmpz_mpoly:
    """Return `minor` by Laplace expansion along its rows, with one partial sum for each set of unused columns."""
    sums = {minor.columns: ring.constant(1)}
    for row in minor.rows:
        next_sums: dict[tuple[int, ...], fmpz_mpoly] = {}
        for columns, value in sums.items():
            for column, count in Counter(columns).items():
                index = columns.index(column)
                remaining_columns = columns[:index] + columns[index + 1 :]
                term = value * (entries[row][column] * (-count if minor.is_determinant and index % 2 else count))
                next_sums[remaining_columns] = (
                    next_sums[remaining_columns] + term if remaining_columns in next_sums else term
                )
        sums = next_sums
    return sums[()]
