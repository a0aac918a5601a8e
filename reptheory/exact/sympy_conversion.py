"""Conversion between exact values and plain SymPy expressions."""

import itertools
import math

import sympy
from flint import fmpq

from reptheory.exact.domains import Scalar
from reptheory.exact.polynomial_conversion import SympySubstitutions, convert_value
from reptheory.exact.rational_functions import RationalFunction, make_symbol


def to_plain_sympy(value: Scalar, substitutions: SympySubstitutions | None = None) -> sympy.Expr:
    """Return `value` as a plain SymPy expression, with rational functions factored and `substitutions` applied."""
    return convert_value(value, substitutions or {})


def from_sympy_rational(value: sympy.Expr | int) -> int | fmpq | RationalFunction:
    """Return the SymPy expression `value` as an int, an fmpq or a RationalFunction.

    Raise TypeError unless it consists of rationals, symbols, sums, products and integer powers.
    """
    if isinstance(value, int) or value.is_Integer:
        return int(value)
    if value.is_Rational:
        return fmpq(value.p, value.q)
    if value.is_Symbol:
        return make_symbol(value.name)
    if value.is_Pow and value.exp.is_Integer:
        return RationalFunction.from_value(from_sympy_rational(value.base)) ** int(value.exp)
    if not (value.is_Add or value.is_Mul):
        raise TypeError(f"{value} is not a rational function")
    parts = [RationalFunction.from_value(from_sympy_rational(part)) for part in value.args]
    return sum(parts[1:], parts[0]) if value.is_Add else math.prod(parts[1:], start=parts[0])


def rewrite_for_safe_evaluation(formula: sympy.Expr) -> sympy.Expr:
    """Return an expression equal to `formula` that SymPy's `subs`, `doit`, `N` and `float` evaluate correctly.

    SymPy makes C(a, j) infinite if a becomes a negative number while j is a symbol, so such a binomial is
    rewritten as (-1)^j C(j-a-1, j). `N` truncates a `Sum` at its first tiny term but expands a `Product`
    exactly, so a formula with sums is wrapped in a product of one factor.

    Examples
    --------
    >>> m, n, k = sympy.symbols("m n k")
    >>> rewrite_for_safe_evaluation(sympy.Sum(sympy.binomial(m - 3, k), (k, 0, n)))
    Product(Sum((-1)**k*binomial(k - m + 2, k), (k, 0, n)), (once, 1, 1))
    """
    rewritten = _apply_upper_negation(formula, ())
    if not rewritten.has(sympy.Sum):
        return rewritten
    index_names = ("once" + "_" * extra for extra in itertools.count())
    return sympy.Product(rewritten, (next(x for x in map(sympy.Symbol, index_names) if not rewritten.has(x)), 1, 1))


def _apply_upper_negation(value: sympy.Expr, indices: tuple[sympy.Symbol, ...]) -> sympy.Expr:
    """Rewrite C(a, j) as (-1)^j C(j-a-1, j) wherever a could become negative while j is still a symbol.

    `indices` are those of the sums that enclose `value`, starting with the outermost, which SymPy
    substitutes last.
    """
    if not value.has(sympy.binomial):
        return value
    if isinstance(value, sympy.Sum):
        inner_indices = (*indices, *reversed(value.variables))
        return sympy.Sum(_apply_upper_negation(value.function, inner_indices), *value.limits)
    if not isinstance(value, sympy.binomial):
        return value.func(*(_apply_upper_negation(argument, indices) for argument in value.args))
    upper, lower = value.args
    outermost_index = next((index for index in indices if value.has(index)), None)
    is_upper_substituted_last = (
        lower.free_symbols <= upper.free_symbols if outermost_index is None else upper.has(outermost_index)
    )
    if is_upper_substituted_last or all(c > 0 for c in upper.as_coefficients_dict().values()):
        return value
    return (-1) ** lower * sympy.binomial(lower - upper - 1, lower)
