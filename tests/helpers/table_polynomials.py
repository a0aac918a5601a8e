"""An adapter that applies `pair_vectors` to polynomials given as a coefficient for each contingency table."""

from collections import defaultdict

import numpy as np

from reptheory.engines.higher_moments.contingency_tables import Margins
from reptheory.engines.higher_moments.isotypic_pairing import ScaledTableVector, build_tables, pair_vectors
from reptheory.exact.surd import Surd, split_into_rational_vectors, sum_by_key


def pair_polynomials(phi, psi):
    """Return the nonzero <phi^lambda, psi^lambda>, keyed by partition. Monomials of unequal margins are orthogonal."""
    left, right = _group_by_margins(phi), _group_by_margins(psi)
    results = []
    for margins in filter(right.__contains__, left):
        tables = build_tables(margins.drop_zeros())
        vectors = (_build_vectors(tables, side[margins]) for side in (left, right))
        results += pair_vectors(tables, *vectors).items()
    return sum_by_key(results)


def _group_by_margins(polynomial):
    """Group the terms of `polynomial` by their margins, and remove the empty rows and columns of each table."""
    groups = defaultdict(dict)
    for table, c in polynomial.items():
        margins = Margins(tuple(map(sum, table)), tuple(map(sum, zip(*table, strict=True))))
        trimmed_table = tuple(
            tuple(x for x, column_sum in zip(row, margins.columns, strict=True) if column_sum)
            for row in table
            if any(row)
        )
        groups[margins][trimmed_table or ((0,),)] = Surd.from_value(c)
    return groups


def _build_vectors(tables, terms):
    """Return `terms` as a sum of scalars times integer vectors over `tables`."""
    codes = (np.array(list(terms), tables.place_values.dtype) * tables.place_values).sum(axis=(1, 2))
    indices = np.searchsorted(tables.compute_codes(tables.place_values), codes)
    return [
        ScaledTableVector.from_rationals(scalar, len(tables), indices, numbers)
        for scalar, numbers in split_into_rational_vectors(list(terms.values()))
    ]
