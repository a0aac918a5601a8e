"""Substitution into exact values under a step budget, and the sign of a constant result."""

import math
from collections.abc import Mapping

from flint import arb, fmpq

from reptheory.exact.hypergeometric_sums import (
    Binomial,
    Coefficient,
    ExactValue,
    Factorial,
    FiniteSum,
    GroupedSum,
    SymbolicPower,
    SymbolValues,
    get_free_symbols,
    get_terms,
    substitute_symbols,
    to_coefficient,
)
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms
from reptheory.exact.surd import Surd
from reptheory.proofs.step_budget import StepBudget

type MagnitudeBounds = Mapping[str, int]
"""An upper bound on the absolute value of each symbol that is replaced by a number."""


def substitute_with_budget(value: ExactValue, values: SymbolValues, budget: StepBudget) -> Coefficient:
    """Substitute `values` into `value`, after charging the estimated cost to `budget`.

    Raises ZeroDivisionError at a pole, and UndecidedError if the cost exceeds the budget.
    """
    if not values:
        return to_coefficient(value)
    constants = {name: RationalFunction.from_value(x).constant for name, x in values.items()}
    budget.charge(
        _estimate_substitution_cost(value, {name: int(abs(x).ceil()) for name, x in constants.items() if x is not None})
    )
    return substitute_symbols(value, values)


def substitute_surd_with_budget(value: Surd, values: SymbolValues, budget: StepBudget) -> Surd:
    """Apply `substitute_with_budget` to the coefficient of each square root in `value`."""
    return value.map_coefficients(lambda coefficient: substitute_with_budget(coefficient, values, budget))


def compute_constant_sign(value: Surd) -> int | None:
    """Return the sign of the real constant `value`, or None if it is not one or its sign is not decided.

    Factorials of fractions are enclosed by ball arithmetic, so a returned sign is rigorous.
    """
    if not value.is_real or value.symbols:
        return None
    if all(isinstance(c, fmpq) for c in value.coefficients):
        return value.compute_sign()
    ball = arb(0)
    for radicand, coefficient in value:
        for monomial, c in get_terms(coefficient).items():
            term = arb(radicand).sqrt() * arb(c.constant or 0)
            for atom, exponent in monomial:
                if not isinstance(atom, Factorial):
                    return None
                term *= arb.gamma_fmpq((atom.argument.constant or fmpq(0)) + 1) ** exponent
            ball += term
    return 1 if ball > 0 else -1 if ball < 0 else None


def _estimate_substitution_cost(value: ExactValue, magnitudes: MagnitudeBounds) -> int:
    """Estimate the steps of a substitution. A product of j factors in g free symbols has C(j + g, g) terms."""
    total, free_symbol_count = 0, len(get_free_symbols(value) - magnitudes.keys())
    for monomial, c in get_terms(value).items():
        total += 3 + len(c.numerator) // 10
        for atom, exponent in monomial:
            match atom:
                case FiniteSum(summand, index, lower, upper):
                    max_index = _bound_magnitude(lower, magnitudes) + _bound_magnitude(upper, magnitudes)
                    if (lower.symbols | upper.symbols) <= magnitudes.keys():
                        total += (max_index + 1) * _estimate_substitution_cost(
                            summand, {**magnitudes, index: max_index}
                        )
                    else:
                        total += _estimate_substitution_cost(
                            summand, {name: magnitude for name, magnitude in magnitudes.items() if name != index}
                        )
                case GroupedSum(contents):
                    total += _estimate_substitution_cost(contents, magnitudes) * abs(exponent)
                case Binomial(_, length_form) | SymbolicPower(_, length_form) | Factorial(length_form):
                    factor_count = (
                        _bound_magnitude(length_form, magnitudes) * abs(exponent)
                        if length_form.symbols <= magnitudes.keys()
                        else 0
                    )
                    total += (
                        3 + math.comb(factor_count + free_symbol_count, free_symbol_count) * (1 + factor_count) // 50
                    )
    return total


def _bound_magnitude(function: RationalFunction, magnitudes: MagnitudeBounds) -> int:
    """Bound the absolute value of the polynomial `function`, counting each free symbol as 1."""
    bounds = [magnitudes.get(name, 1) for name in function.numerator.context().names()]
    terms = get_polynomial_terms(function.numerator).items()
    return sum(int(abs(c).ceil()) * math.prod(map(pow, bounds, exponents, strict=True)) for exponents, c in terms)
