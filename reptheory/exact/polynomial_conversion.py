"""Conversion of FLINT's polynomials and their quotients to SymPy expressions, factored for display."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_poly, fmpz, fmpz_poly, nmod_poly

from reptheory.exact.sympy_construction import build_unevaluated_operation, build_unevaluated_power

type SympySubstitutions = Mapping[str, sympy.Expr]
"""SymPy expressions to substitute, by symbol name. Any other symbol becomes the SymPy symbol of that name."""

_FULL_FACTORISATION_TERMS = 2_000
_FULL_FACTORISATION_DEGREE = 40
_ROOT_SEARCH_RADIUS = 400
_ROOT_SEARCH_PRIME = 2**61 - 1


class Convertible(Protocol):
    """An exact value that converts itself to SymPy."""

    def to_expression(self, substitutions: SympySubstitutions, /) -> sympy.Expr: ...


def convert_value(value: int | fmpz | fmpq | Convertible, substitutions: SympySubstitutions) -> sympy.Expr:
    """Return `value` as a plain SymPy expression, with `substitutions` applied."""
    if isinstance(value, int | fmpz | fmpq):
        return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))
    return value.to_expression(substitutions)


def to_dense_polynomial(polynomial: fmpq_mpoly) -> fmpq_poly:
    """Return `polynomial`, which must have at most one variable, in the dense representation."""
    terms = {sum(map(int, powers)): c for powers, c in polynomial.terms()}
    return fmpq_poly([terms.get(degree, 0) for degree in range(max(terms, default=0) + 1)])


def _factor_quotient(
    numerator: fmpq_mpoly, denominator: fmpq_mpoly, substitutions: SympySubstitutions
) -> tuple[sympy.Expr, list[tuple[sympy.Expr, int]]]:
    """Return the constant of the quotient and each factor with its exponent, as SymPy expressions."""
    numerator_content, numerator_factors = factor_for_display(numerator)
    denominator_content, denominator_factors = factor_for_display(denominator)
    powers = [*numerator_factors, *((p, -e) for p, e in denominator_factors)]
    constant = convert_value(numerator_content / denominator_content, {})
    return constant, [(convert_polynomial(p, substitutions), int(e)) for p, e in powers if not p.is_one()]


def build_factor_list(
    numerator: fmpq_mpoly, denominator: fmpq_mpoly, substitutions: SympySubstitutions
) -> list[sympy.Expr]:
    """Return SymPy expressions whose product is `numerator / denominator`."""
    constant, powers = _factor_quotient(numerator, denominator, substitutions)
    return [constant, *(base**exponent for base, exponent in powers)]


def build_factored_expression(numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> sympy.Expr:
    """Return the quotient as a factored SymPy expression. Without substitutions, no two factors can combine."""
    constant, powers = _factor_quotient(numerator, denominator, {})
    if len(powers) < 2 or any(base.is_Mul for base, _ in powers):  # SymPy distributes a number over one sum
        return sympy.Mul(constant, *(base**exponent for base, exponent in powers))
    return build_unevaluated_operation(sympy.Mul, constant, [build_unevaluated_power(*power) for power in powers])


def factor_for_display(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """Return the constant and the factors of `polynomial` for display: n - k rather than k - n for an index k."""
    content, factors = _factor_polynomial(polynomial)
    zero_indices: dict[str | int, int] = {name: 0 for name in polynomial.context().names() if name.startswith("_")}
    for position, (factor, exponent) in enumerate(factors if zero_indices else ()):
        if not (value_at_zero := factor.subs(zero_indices)).is_constant() and value_at_zero.leading_coefficient() < 0:
            content, factors[position] = content * (-1) ** exponent, (-factor, exponent)
    return content, factors


def _factor_polynomial(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """Return the constant and the factors of `polynomial`. A large polynomial is only partly factored."""
    degrees = polynomial.degrees()
    if sum(d > 0 for d in degrees) == 1 and max(degrees) > _FULL_FACTORISATION_DEGREE:
        return _factor_out_integer_roots(polynomial, polynomial.context().gen(degrees.index(max(degrees))))
    return polynomial.factor() if len(polynomial) <= _FULL_FACTORISATION_TERMS else polynomial.factor_squarefree()


def _factor_out_integer_roots(polynomial: fmpq_mpoly, x: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """Factor out x - a for small integers a. Proving the cofactor irreducible would take far longer."""
    dense = to_dense_polynomial(polynomial)
    cofactor = dense.numer() // (dense.numer().content() * (1 if dense.leading_coefficient() > 0 else -1))
    content, factors = dense.leading_coefficient() / cofactor.leading_coefficient(), []
    residues, roots = nmod_poly(cofactor, _ROOT_SEARCH_PRIME), []
    for root in range(-_ROOT_SEARCH_RADIUS, _ROOT_SEARCH_RADIUS):
        while residues(root) == 0:
            residues //= nmod_poly([-root, 1], _ROOT_SEARCH_PRIME)
            roots.append(root)
    quotient, remainder = divmod(cofactor, math.prod((fmpz_poly([-root, 1]) for root in roots), start=fmpz_poly([1])))
    if not remainder:  # otherwise a root modulo the prime is not an integer root
        cofactor, factors = quotient, [(x - root, multiplicity) for root, multiplicity in Counter(roots).items()]
    [generator_exponents] = x.monoms()
    terms = {tuple(e * degree for e in generator_exponents): c for degree, c in enumerate(cofactor.coeffs())}
    return content, [*factors, (polynomial.context().from_dict(terms), 1)]


def convert_polynomial(polynomial: fmpq_mpoly, substitutions: SympySubstitutions) -> sympy.Expr:
    """Return `polynomial` as an expanded SymPy expression, with `substitutions` applied."""
    variable_names = polynomial.context().names()
    result = _build_expanded_expression(
        variable_names, tuple((tuple(map(int, powers)), c) for powers, c in polynomial.terms())
    )
    return result.xreplace(
        {sympy.Symbol(name): substitutions[name] for name in variable_names if name in substitutions}
    )


@lru_cache(maxsize=1024)  # the formulas of one problem share most of their factors
def _build_expanded_expression(
    variable_names: tuple[str, ...], terms: tuple[tuple[tuple[int, ...], fmpq], ...]
) -> sympy.Expr:
    """Return the SymPy sum of `terms`, which are pairs of exponents and a coefficient."""
    symbols, constant, monomials = list(map(sympy.Symbol, variable_names)), sympy.S.Zero, []
    for powers, c in terms:
        if factors := [build_unevaluated_power(x, e) for x, e in zip(symbols, powers, strict=True) if e]:
            monomials.append(build_unevaluated_operation(sympy.Mul, convert_value(c, {}), factors))
        else:
            constant = convert_value(c, {})
    return build_unevaluated_operation(sympy.Add, constant, monomials)
