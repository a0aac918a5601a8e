"""Extraction of common factors from sums. Only the distributive law is used, so no scope condition is needed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from flint import fmpq_mpoly

from reptheory.analysis.simplification.term_merging import factorise_fraction
from reptheory.exact.hypergeometric_sums import (
    AtomMonomial,
    Coefficient,
    FiniteSum,
    GroupedSum,
    HypergeometricSum,
    collect_terms,
    get_atom_symbols,
    get_terms,
    sum_exact,
)
from reptheory.exact.polynomial_conversion import factor_for_display
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_ring


def extract_sum_factors(atom: FiniteSum) -> Coefficient:
    """Return the sum `atom` with the factors that do not depend on its index moved in front of it.

    Other factors that all terms of the summand share are written once, inside the sum.

    Examples
    --------
    >>> from reptheory.exact.domains import binomial, make_symbol
    >>> n, k = make_symbol("n"), make_symbol("k")
    >>> extract_sum_factors(FiniteSum(3 * binomial(2*n, n) * binomial(n, k) * k / n, "k", n * 0, n))
    3*binomial(2*n, n)*Sum(k*binomial(n, k), (k, 0, n))/n
    """
    constant_factor, summand = _split_common_factor(atom.summand, lambda symbols: atom.index not in symbols)
    return constant_factor * HypergeometricSum.from_atom(replace(atom, summand=_factor_into_bracket(summand)))


def _split_common_factor(
    value: Coefficient, can_extract: Callable[[frozenset[str]], bool]
) -> tuple[Coefficient, Coefficient]:
    """Return the common factor of the terms of `value`, and the cofactor.

    A factor is extracted only if `can_extract` is true for the set of its symbols.
    """
    terms = get_terms(value)
    common_atoms = frozenset.intersection(*terms)
    atoms = frozenset(factor for factor in common_atoms if can_extract(get_atom_symbols(factor[0])))
    ring = get_polynomial_ring(frozenset().union(*(coefficient.symbols for coefficient in terms.values())))
    numerator_gcd, denominator_gcd = (
        reduce(fmpq_mpoly.gcd, polynomials)
        for polynomials in zip(*(coefficient.convert_to_ring(ring) for coefficient in terms.values()), strict=True)
    )
    scale = RationalFunction.from_value(1)
    for polynomials, sign in zip(
        factorise_fraction(RationalFunction(numerator_gcd, denominator_gcd)), (1, -1), strict=True
    ):
        for factor, multiplicity in polynomials:
            scale *= factor ** (sign * multiplicity) if can_extract(factor.symbols) else 1
    if len(terms) == 1:
        [coefficient] = terms.values()
        remainder = coefficient / scale
        scale *= factor_for_display(remainder.numerator)[0] / factor_for_display(remainder.denominator)[0]
    return collect_terms([(atoms, scale)]), collect_terms(
        (monomial - atoms, coefficient / scale) for monomial, coefficient in terms.items()
    )


def group_terms_by_sums(value: Coefficient) -> Coefficient:
    """Return `value` with each product of sums written once, multiplied by the bracketed sum of its coefficients."""
    groups: dict[AtomMonomial, dict[AtomMonomial, RationalFunction]] = defaultdict(dict)
    for monomial, coefficient in get_terms(value).items():
        groups[frozenset(factor for factor in monomial if isinstance(factor[0], FiniteSum))][monomial] = coefficient
    return sum_exact(
        _factor_into_bracket(HypergeometricSum(terms)) if sums else HypergeometricSum(terms)
        for sums, terms in groups.items()
    )


def _factor_into_bracket(value: Coefficient) -> Coefficient:
    """Return a value with several terms as their common factor times a bracket."""
    if len(get_terms(value)) == 1:
        return value
    common_factor, cofactor = _split_common_factor(value, lambda symbols: True)
    return common_factor * (
        HypergeometricSum.from_atom(GroupedSum(cofactor)) if isinstance(cofactor, HypergeometricSum) else cofactor
    )
