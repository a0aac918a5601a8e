"""The Gamma normal form of a sum of hypergeometric terms.

Binomials are written as factorials, and Gamma(x + 1) = x Gamma(x) shifts every argument until its
constant term is in [0, 1). Each term is then a rational function times a `GammaProduct`, and terms with
equal products are added.

The normal form is an identity between meromorphic functions of the symbols. It therefore gives the value
of a formula at integers only where neither form has a pole: for example at all large sizes, or for generic
m. `hypergeometric_sums` keeps the form that is valid everywhere.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from flint import fmpq

from reptheory.exact.hypergeometric_sums import (
    AtomMonomial,
    Binomial,
    Coefficient,
    ExactValue,
    Factorial,
    FiniteSum,
    GroupedSum,
    HypergeometricSum,
    SymbolicPower,
    collect_terms,
    factorial,
    get_terms,
    power,
    rising_factorial,
    sum_exact,
    sum_pairwise,
    to_coefficient,
    try_get_int,
)
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms, make_symbol


class NotHypergeometricError(Exception):
    """A value contains a finite sum, a denominator of dissimilar terms, or a power with a nonlinear exponent."""


class GammaProduct(NamedTuple):
    """A product of factorials and powers. Two terms with equal products have a rational function as their ratio."""

    factorials: frozenset[tuple[RationalFunction, int]] = frozenset()
    """Pairs (argument, exponent) for argument!^exponent. The constant term of each argument is in [0, 1)."""
    bases: frozenset[tuple[str, RationalFunction]] = frozenset()
    """Pairs (symbol name, base) for base^symbol."""

    def to_coefficient(self) -> Coefficient:
        """Return the product as an exact value."""
        factors = [factorial(*item) for item in self.factorials] + [power(c, make_symbol(x)) for x, c in self.bases]
        return math.prod(factors, start=fmpq(1))


class _ShiftedTerm(NamedTuple):
    """A term whose factorial arguments still include their integer shifts."""

    coefficient: RationalFunction
    shifted_exponents: dict[tuple[RationalFunction, int], int]
    """The exponent of (base argument + shift)!, keyed by (base argument, shift)."""


def sum_exponents[Key](pairs: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """Sum the exponents of the (key, exponent) `pairs` by key, and drop the keys whose sum is 0."""
    exponents: dict[Key, int] = {}
    for key, exponent in pairs:
        exponents[key] = exponents.get(key, 0) + exponent
    return {key: exponent for key, exponent in exponents.items() if exponent}


def reduce_integer_shifts[Form](
    gammas: Iterable[tuple[Form, int]], split_shift: Callable[[Form], tuple[Form, int]]
) -> tuple[dict[Form, int], dict[tuple[Form, int], int]]:
    """Write a product of Gamma functions as one in base arguments, times a rational function.

    This step defines the normal form, both for exact values and for the terms of the prover.

    Parameters
    ----------
    gammas : iterable of (argument, exponent)
        The factors Gamma(argument)^exponent.
    split_shift : callable
        Maps an argument to (base, integer shift). Arguments that differ by an integer must get the same base.

    Returns
    -------
    exponents : dict
        The nonzero exponent of each Gamma(base).
    shifts : dict
        The nonzero exponent of each Gamma(base + shift) / Gamma(base), keyed by (base, shift).
    """
    shifts = sum_exponents((split_shift(argument), exponent) for argument, exponent in gammas)
    return sum_exponents((base, exponent) for (base, _), exponent in shifts.items()), shifts


def compute_gamma_normal_form(value: ExactValue) -> dict[GammaProduct, RationalFunction]:
    """Return the nonzero rational coefficient of each `GammaProduct` in `value`.

    Examples
    --------
    >>> from reptheory.exact.hypergeometric_sums import binomial
    >>> n, k = make_symbol("n"), make_symbol("k")
    >>> compute_gamma_normal_form(binomial(n + 1, k + 1) - binomial(n, k) - binomial(n, k + 1))
    {}
    """
    groups: dict[GammaProduct, list[_ShiftedTerm]] = defaultdict(list)
    for monomial, c in get_terms(value).items():
        gamma_product, term = _decompose_term(monomial, c)
        groups[gamma_product].append(term)
    return {gamma_product: c for gamma_product, terms in groups.items() if (c := _add_similar_terms(terms))}


def normalise_gamma_terms(value: ExactValue) -> Coefficient:
    """Return `value` with its terms in Gamma normal form. Terms that contain different finite sums are not combined."""
    terms = (
        HypergeometricSum({sums: RationalFunction.from_value(1)}) * c * gamma_product.to_coefficient()
        for sums, cofactor in group_by_finite_sums(value).items()
        for gamma_product, c in compute_gamma_normal_form(cofactor).items()
    )
    return sum_exact(terms)


def group_by_finite_sums(value: ExactValue) -> dict[AtomMonomial, Coefficient]:
    """Return the cofactor, which is free of finite sums, of each product of finite sums in `value`."""
    groups: dict[AtomMonomial, list[tuple[AtomMonomial, RationalFunction]]] = defaultdict(list)
    for monomial, c in get_terms(value).items():
        sums = frozenset(factor for factor in monomial if isinstance(factor[0], FiniteSum))
        groups[sums].append((monomial - sums, c))
    return {sums: collect_terms(terms) for sums, terms in groups.items()}


def compute_rational_ratio(value: ExactValue, divisor: ExactValue) -> RationalFunction:
    """Return value / divisor as a rational function. Raise NotHypergeometricError if its normal form is not one."""
    form = compute_gamma_normal_form(to_coefficient(value) / divisor)
    if form.keys() - {GammaProduct()}:
        raise NotHypergeometricError
    return form.get(GammaProduct(), RationalFunction.from_value(0))


def _decompose_term(monomial: AtomMonomial, coefficient: RationalFunction) -> tuple[GammaProduct, _ShiftedTerm]:
    """Return the `GammaProduct` of coefficient * monomial, and the term with its factorial shifts."""
    arguments: list[tuple[RationalFunction, int]] = []
    bases: dict[str, RationalFunction] = defaultdict(lambda: RationalFunction.from_value(1))
    for atom, exponent in monomial:
        match atom:
            case Binomial(upper, lower):
                arguments += [(upper, exponent), (lower, -exponent), (upper - lower, -exponent)]
            case Factorial(argument):
                arguments.append((argument, exponent))
            case SymbolicPower(base, symbolic_exponent):
                constant, slopes = _split_linear_form(symbolic_exponent)
                coefficient *= base ** (constant * exponent)
                for name, slope in slopes.items():
                    bases[name] *= base ** (slope * exponent)
            case GroupedSum(inner_sum) if len(form := compute_gamma_normal_form(inner_sum)) == 1:
                [(inner_product, c)] = form.items()
                coefficient *= c**exponent
                arguments += [
                    (argument, multiplicity * exponent) for argument, multiplicity in inner_product.factorials
                ]
                for name, base in inner_product.bases:
                    bases[name] *= base**exponent
            case _:
                raise NotHypergeometricError
    numeric_factorials = (factorial(*item) for item in arguments if try_get_int(item[0]) is not None)
    coefficient = math.prod(numeric_factorials, start=coefficient)  # type: ignore[assignment]
    symbolic_arguments = (item for item in arguments if try_get_int(item[0]) is None)
    exponents, shifts = reduce_integer_shifts(symbolic_arguments, _split_integer_shift)
    gamma_product = GammaProduct(
        frozenset(exponents.items()), frozenset(item for item in bases.items() if item[1] != 1)
    )
    return gamma_product, _ShiftedTerm(coefficient, shifts)


def _add_similar_terms(terms: list[_ShiftedTerm]) -> RationalFunction:
    """Return the rational coefficient of the sum of `terms`, which have the same `GammaProduct`.

    Each factorial is first moved to the shift at which the cofactor in every term is a polynomial, so that
    the sum needs one cancellation rather than one per term.
    """
    common_shifts: dict[tuple[RationalFunction, bool], int] = {}  # by (base argument, is in the numerator)
    for term in terms:
        for (base_argument, shift), exponent in term.shifted_exponents.items():
            key, select_shift = (base_argument, exponent > 0), min if exponent > 0 else max
            common_shifts[key] = select_shift(common_shifts.get(key, shift), shift)
    groups: dict[frozenset[tuple[tuple[RationalFunction, bool], int]], list[RationalFunction]] = defaultdict(list)
    for term in terms:
        cofactor, total_exponents = term.coefficient, Counter[tuple[RationalFunction, bool]]()
        for (base_argument, shift), exponent in term.shifted_exponents.items():
            key = base_argument, exponent > 0
            cofactor *= _compute_factorial_ratio(base_argument, shift, common_shifts[key], exponent)
            total_exponents[key] += exponent
        groups[frozenset(total_exponents.items())].append(cofactor)
    sums = []
    for common_exponents, cofactors in groups.items():
        factors = (
            _compute_factorial_ratio(key[0], common_shifts[key], 0, exponent) for key, exponent in common_exponents
        )
        sums.append(sum_pairwise(cofactors) * math.prod(factors, start=RationalFunction.from_value(1)))
    return sum_pairwise(sums)


@lru_cache(maxsize=1 << 14)
def _compute_factorial_ratio(
    base_argument: RationalFunction, shift: int, other_shift: int, exponent: int
) -> RationalFunction:
    """Return ((base_argument + shift)! / (base_argument + other_shift)!)^exponent."""
    return rising_factorial(base_argument + other_shift + 1, shift - other_shift) ** exponent


@lru_cache(maxsize=1 << 14)
def _split_integer_shift(argument: RationalFunction) -> tuple[RationalFunction, int]:
    """Return (argument - shift, shift), where shift is the floor of the constant term of the polynomial `argument`."""
    if not argument.denominator.is_one():
        raise NotHypergeometricError
    shift = int(argument.numerator[(0,) * argument.numerator.context().nvars()].floor())
    return argument - shift, shift


def _split_linear_form(form: RationalFunction) -> tuple[int, dict[str, int]]:
    """Return the constant and the coefficient of each symbol in `form`, which must be linear over the integers."""
    names, terms = form.numerator.context().names(), get_polynomial_terms(form.numerator)
    if not form.denominator.is_one() or any(sum(powers) > 1 or c.q != 1 for powers, c in terms.items()):
        raise NotHypergeometricError
    slopes = {names[powers.index(1)]: int(c) for powers, c in terms.items() if any(powers)}
    return int(terms.get((0,) * len(names), 0)), slopes
