"""A polynomial divided by a product of known linear factors, and its conversion to SymPy."""

from collections.abc import Mapping
from typing import NamedTuple

import sympy
from flint import fmpq_poly, fmpz_poly

from reptheory.exact.sympy_construction import build_unevaluated_operation, build_unevaluated_power


class LinearFactorQuotient(NamedTuple):
    """numerator(x) divided by the product of (x + shift)^multiplicity over `shift_multiplicities`."""

    numerator: fmpq_poly
    shift_multiplicities: Mapping[int, int]

    def to_expression(self, x: sympy.Symbol) -> sympy.Expr:
        """Return the quotient as a SymPy expression in `x`, factored and in lowest terms.

        Examples
        --------
        >>> LinearFactorQuotient(fmpq_poly([2, 2]), {0: 2, 1: 1, 3: 1}).to_expression(sympy.Symbol("m"))
        2/(m**2*(m + 3))
        """
        numerator = self.numerator.numer()
        powers = {(shift, 1): -exponent for shift, exponent in sorted(self.shift_multiplicities.items())}
        for shift in self.shift_multiplicities:  # trial division is cheaper than factoring
            while numerator.degree() > 0 and numerator(-shift) == 0:
                numerator //= fmpz_poly([shift, 1])
                powers[shift, 1] += 1
        content, irreducible_factors = numerator.factor()
        numerator_factors = [(tuple(map(int, factor.coeffs())), exponent) for factor, exponent in irreducible_factors]
        factors = [
            build_unevaluated_power(_build_polynomial_expression(terms, x), exponent)
            for terms, exponent in (*numerator_factors, *powers.items())
            if exponent
        ]
        constant = sympy.Rational(int(content), int(self.numerator.denom()))
        if len(factors) < 2 or not content:
            return sympy.Mul(constant, *factors)
        return build_unevaluated_operation(sympy.Mul, constant, factors)


def _build_polynomial_expression(coefficients: tuple[int, ...], x: sympy.Symbol) -> sympy.Expr:
    """Return the polynomial in `x` with `coefficients`, which start at the constant term."""
    if coefficients[1:] == (1,):  # most factors are x + shift
        return build_unevaluated_operation(sympy.Add, sympy.Integer(coefficients[0]), [x])
    terms = [
        build_unevaluated_operation(sympy.Mul, sympy.Integer(c), [build_unevaluated_power(x, e)])
        for e, c in enumerate(coefficients)
        if c and e
    ]
    return build_unevaluated_operation(sympy.Add, sympy.Integer(coefficients[0]), terms)
