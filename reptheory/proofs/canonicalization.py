"""A canonical form for formulas that differ only in notation. No sum is evaluated."""

import math

from flint import fmpq

from reptheory.exact.hypergeometric_sums import (
    AtomMonomial,
    Binomial,
    Coefficient,
    ExactValue,
    FiniteSum,
    GroupedSum,
    HypergeometricAtom,
    HypergeometricSum,
    SymbolicPower,
    collect_terms,
    get_atom_symbols,
    get_terms,
    power,
    substitute_symbols,
    sum_exact,
)
from reptheory.exact.rational_functions import RationalFunction, make_symbol
from reptheory.proofs.linear_forms import LinearForm, is_linear
from reptheory.proofs.step_budget import StepBudget

_MAX_FACTORED_BASE_BITS = 64
_MAX_EXPONENT_COEFFICIENT = 1000


def canonicalize_formula(value: ExactValue, integer_symbols: frozenset[str], budget: StepBudget) -> Coefficient:
    """Return the canonical form of `value`, which equals it wherever it is defined.

    Parentheses are expanded, sums are split into terms and lose their constant factors, indices are named by
    their nesting depth, powers of numbers become powers of primes, and one fixed choice is made between
    C(a, j) and (-1)^j C(j - a - 1, j).

    Parameters
    ----------
    value : ExactValue
        The formula.
    integer_symbols : frozenset of str
        The symbols that are integers.
    budget : StepBudget
        Charged for each product.

    Examples
    --------
    >>> from reptheory.exact.hypergeometric_sums import build_finite_sum
    >>> n = make_symbol("n")
    >>> one = build_finite_sum(lambda j: n * power(4, j), make_symbol("j"), 0, n)
    >>> other = build_finite_sum(lambda k: power(2, 2*k), make_symbol("k"), 0, n)
    >>> canonicalize_formula(one - n * other, frozenset("n"), StepBudget())
    0
    """
    terms = []
    for monomial, c in get_terms(value).items():
        term: Coefficient = c
        for atom, exponent in monomial:
            factor = _canonicalize_atom(atom, integer_symbols, budget)
            for multiplicand in [factor] * exponent if exponent > 0 else [factor**exponent]:
                budget.charge(5 * len(get_terms(term)) * len(get_terms(multiplicand)))
                term = term * multiplicand
        terms += [(_reduce_sign_exponents(monomial), c) for monomial, c in get_terms(term).items()]
    return collect_terms(terms)


def _reduce_sign_exponents(monomial: AtomMonomial) -> AtomMonomial:
    """Reduce the exponent of each `_AlternatingSign` in `monomial` modulo 2."""
    factors = ((atom, exponent % 2 if isinstance(atom, _AlternatingSign) else exponent) for atom, exponent in monomial)
    return frozenset(factor for factor in factors if factor[1])


class _AlternatingSign(SymbolicPower):
    """(-1)^x for an integer symbol x."""


def _canonicalize_atom(atom: HypergeometricAtom, integer_symbols: frozenset[str], budget: StepBudget) -> Coefficient:
    match atom:
        case GroupedSum(contents):
            return canonicalize_formula(contents, integer_symbols, budget)
        case SymbolicPower(base, exponent) if _is_integer_linear_form(exponent, integer_symbols):
            return _canonicalize_power(base, LinearForm.from_polynomial(exponent))
        case Binomial(upper_index, lower_index) if _is_integer_linear_form(
            lower_index, integer_symbols
        ) and _has_negative_leading_coefficient(2 * upper_index + 1 - lower_index):
            return HypergeometricSum.from_atom(
                Binomial(lower_index - upper_index - 1, lower_index)
            ) * _canonicalize_power(RationalFunction.from_value(-1), LinearForm.from_polynomial(lower_index))
        case FiniteSum():
            return _canonicalize_sum(atom, integer_symbols, budget)
    return HypergeometricSum.from_atom(atom)


def _has_negative_leading_coefficient(function: RationalFunction) -> bool:
    """Return True for exactly one of a nonzero function and its negative, independently of the ring."""
    return bool(function) and function.numerator.leading_coefficient() < 0


def _is_integer_linear_form(function: RationalFunction, integer_symbols: frozenset[str]) -> bool:
    """Return whether `function` is linear in `integer_symbols`, with small integer coefficients."""
    has_small_coefficients = all(c.q == 1 and abs(c) <= _MAX_EXPONENT_COEFFICIENT for c in function.numerator.coeffs())
    return is_linear(function) and function.symbols <= integer_symbols and has_small_coefficients


def _canonicalize_power(base: RationalFunction, exponent: LinearForm) -> Coefficient:
    """Return base^exponent, with a rational `base` factored into a sign and primes."""
    constant_base = base.constant
    if not constant_base or constant_base.height_bits() > _MAX_FACTORED_BASE_BITS:
        return power(base, exponent.to_rational_function())
    primes = [*constant_base.p.factor(), *((prime, -multiplicity) for prime, multiplicity in constant_base.q.factor())]
    value: Coefficient = constant_base ** int(exponent.constant)
    for name in exponent.symbols:
        coefficient = int(exponent.get_coefficient(name))
        value = math.prod(
            (power(prime, make_symbol(name)) ** (multiplicity * coefficient) for prime, multiplicity in primes),
            start=value,
        )
        if constant_base < 0 and coefficient % 2:
            value = value * HypergeometricSum.from_atom(
                _AlternatingSign(RationalFunction.from_value(-1), make_symbol(name))
            )
    return value


def _canonicalize_sum(atom: FiniteSum, integer_symbols: frozenset[str], budget: StepBudget) -> Coefficient:
    """Return `atom` as a linear combination of sums of single terms, with the index named by nesting depth."""
    index = "#" * (1 + sum(name.startswith("#") for name in integer_symbols))
    summand = canonicalize_formula(
        substitute_symbols(atom.summand, {atom.index: make_symbol(index)}), integer_symbols | {index}, budget
    )
    terms = []
    for monomial, c in get_terms(summand).items():
        index_factors = frozenset(factor for factor in monomial if index in get_atom_symbols(factor[0]))
        budget.charge(len(c.numerator) + len(c.denominator))
        index_coefficient = extract_factors_with_symbol(c, index)
        monomial_sum = FiniteSum(collect_terms([(index_factors, index_coefficient)]), index, atom.first, atom.last)
        terms.append(collect_terms([((monomial - index_factors) | {(monomial_sum, 1)}, c / index_coefficient)]))
    return sum_exact(terms)


def extract_factors_with_symbol(function: RationalFunction, name: str) -> RationalFunction:
    """Return the product of the monic irreducible factors of `function` that contain the symbol `name`."""
    product = RationalFunction.from_value(fmpq(1))
    for polynomial, sign in ((function.numerator, 1), (function.denominator, -1)):
        for factor, multiplicity in polynomial.factor()[1]:
            if name in (monic := RationalFunction(factor / factor.leading_coefficient())).symbols:
                product *= monic ** (sign * multiplicity)
    return product
