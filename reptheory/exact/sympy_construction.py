"""Fast construction of SymPy expressions from operands that are known not to simplify.

SymPy's constructors spend milliseconds to establish that distinct monomials or coprime factors do not
combine, which would dominate the time to build a formula. These functions skip that evaluation, and
only sort the operands into SymPy's canonical order.
"""

from functools import cmp_to_key

import sympy

_CANONICAL_SORT_KEY = cmp_to_key(sympy.Basic.compare)


def build_unevaluated_power(base: sympy.Expr, exponent: int) -> sympy.Expr:
    """Return base^exponent, where `base` is a symbol or a sum and `exponent` is nonzero."""
    if exponent == 1:
        return base
    power = sympy.Expr.__new__(sympy.Pow, base, sympy.Integer(exponent))
    power.is_commutative = True
    return power


def build_unevaluated_operation(
    operation: type[sympy.Expr], constant: sympy.Rational, operands: list[sympy.Expr]
) -> sympy.Expr:
    """Return the sum or product of `constant` and `operands`.

    Parameters
    ----------
    operation : type
        `sympy.Add` or `sympy.Mul`.
    constant : sympy.Rational
        The numeric operand. It comes first, and is omitted if it is the identity of `operation`.
    operands : list of sympy.Expr
        The other operands, no two of which may combine.
    """
    ordered = sorted(operands, key=_CANONICAL_SORT_KEY) if len(operands) > 1 else operands
    return operation._from_args(ordered if constant is operation.identity else [constant, *ordered], True)
