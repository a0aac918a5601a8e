"""Results as SymPy expressions that evaluate exactly, however they are asked."""

from typing import cast

import mpmath
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.pycode import AbstractPythonCodePrinter

from reptheory.errors import InputError
from reptheory.exact.decimals import FLOAT_DIGITS, ROUNDED_DIGITS, Inexact, convert_to_decimals
from reptheory.exact.domains import Scalar, holds_sums
from reptheory.exact.printing import expression, portable, rational_function
from reptheory.exact.sums import Binomial, Bracket, Exact, Factorial, HyperSum, Power, Sum
from reptheory.exact.surd import Surd

_LAMBDIFIED: dict[sympy.Lambda, int] = {}
"""The formulas that the code from `lambdify` refers to, each with its number."""


def to_sympy(value: Scalar | sympy.Expr) -> sympy.Expr:
    """Return any exact value as users get it: a plain SymPy expression, or a `Formula` if it is not rational."""
    if isinstance(value, sympy.Basic):
        return value
    if isinstance(value, Inexact):
        return convert_to_decimals(expression(value), FLOAT_DIGITS)
    if not Surd.of(value).has_atoms:
        return expression(value)
    body = _Body(Surd.of(value))
    return Formula(body, *map(sympy.Symbol, body.names))


def to_decimal(value: sympy.Expr, digits: int = ROUNDED_DIGITS) -> sympy.Expr:
    """Return a result that follows from rounded input, in decimals. A `Formula` rounds after it has evaluated."""
    if isinstance(value, Formula):
        return RoundedFormula(*value.args)
    return convert_to_decimals(value, digits)


class _Body(sympy.Atom):
    """A formula's exact value, which SymPy cannot look into or change."""

    value: Surd
    names: tuple[str, ...]

    def __new__(cls, value: Surd) -> _Body:
        body = super().__new__(cls)
        body.value, body.names = value, tuple(sorted(value.symbols))
        return body

    def __getnewargs__(self) -> tuple[Surd]:
        return (self.value,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Body) and (self is other or self.value == other.value)

    def __hash__(self) -> int:
        if self._mhash is None:
            self._mhash: int | None = hash(self.value)
        return self._mhash

    def _hashable_content(self) -> tuple[str]:
        """Text by which SymPy sorts formulas."""
        if "text" not in vars(self):
            self.text = sympy.srepr(expression(self.value))
        return (self.text,)

    def _sympystr(self, printer: Printer) -> str:
        return repr(self.value)


class _ExactCode:
    """Makes the code from `lambdify` evaluate an expression exactly, with any backend."""

    def _pythoncode(self, printer: AbstractPythonCodePrinter, function: str = "formula_as_float") -> str:
        symbols = tuple(sorted(cast(sympy.Expr, self).free_symbols, key=str))
        number = _LAMBDIFIED.setdefault(sympy.Lambda(symbols, self), len(_LAMBDIFIED))
        arguments = ", ".join([str(number), *map(printer._print, symbols)])
        return f"{printer._module_format(f'{__name__}.{function}')}({arguments})"

    _numpycode = _lambdacode = _pythoncode

    def _mpmathcode(self, printer: AbstractPythonCodePrinter) -> str:
        return self._pythoncode(printer, "formula_as_mpf")


class Product(_ExactCode, sympy.Product):
    """SymPy's `Product`, for which SymPy has no code printer. It keeps the name, so that it prints as SymPy's does."""


class Formula(_ExactCode, sympy.Expr):
    """A formula with binomials or finite sums. It becomes a plain, exact expression once its sizes are whole numbers.

    SymPy's own `Sum` is added up in floats by `float`, `N` and `lambdify`, where these sums cancel or overflow, and its
    binomials can become infinite when symbols are replaced one at a time. So a formula only notes each substitution
    until it has the sizes, and then evaluates exactly. `expression` is the same formula in plain SymPy.

    >>> from reptheory.exact.domains import binomial, summation, symbol
    >>> n = symbol("n")
    >>> total = to_sympy(summation(lambda k: binomial(n, k) ** 2, "k", 0, n))
    >>> total, total.subs("n", 3), float(sympy.lambdify("n", total)(3))
    (Sum(binomial(n, k)**2, (k, 0, n)), 20, 20.0)
    """

    is_commutative = True

    def __new__(cls, body: _Body, *arguments: sympy.Expr) -> sympy.Expr:
        values = dict(zip(body.names, map(sympy.S, arguments), strict=True))
        sizes = frozenset().union(*map(_sizes, body.value.coefficients)) & values.keys()
        if not all(values[name].is_number for name in sizes):
            return super().__new__(cls, body, *values.values())
        for name in sizes:
            if not (values[name].is_real and (values[name] - int(values[name])).is_zero):
                raise InputError(f"This formula needs a whole number for {name}, and got {values[name]}.")
        return _evaluated(body.value, {name: int(values[name]) for name in sizes}, values)

    @property
    def expression(self) -> sympy.Expr:
        """The formula in SymPy's own sums and binomials, written so that SymPy evaluates it rightly."""
        return _make_portable(self.written)

    @property
    def written(self) -> sympy.Expr:
        """The formula as it is printed. SymPy may evaluate this form wrongly, so it is only for display."""
        body, *arguments = self.args
        plain = expression(body.value, dict(zip(body.names, arguments, strict=True)))
        if plain.has(sympy.nan, sympy.zoo):  # a pole that cancels once the sizes are known
            return sympy.Subs(expression(body.value), tuple(map(sympy.Symbol, body.names)), tuple(arguments))
        return plain

    def doit(self, **hints: object) -> sympy.Expr:
        """Return a formula without sums in plain SymPy, so that `simplify` and `expand` can work on it."""
        return self if holds_sums(self.args[0].value) else self.expression

    normal = _eval_simplify = _eval_expand_basic = _eval_expand_func = doit

    def _eval_evalf(self, precision: int) -> sympy.Expr:
        return self

    def _eval_derivative(self, variable: sympy.Symbol) -> sympy.Expr:
        return _make_portable(self.written.diff(variable))

    def _sympystr(self, printer: Printer) -> str:
        return printer._print(self.written)

    _pretty = _mathml = _mathml_content = _mathml_presentation = _mcode = _sympystr

    def _sympyrepr(self, printer: Printer) -> str:
        return printer._print(self.expression)

    _ccode = _cxxcode = _fcode = _octave = _julia = _maple = _sympyrepr

    def _latex(self, printer: LatexPrinter) -> str:
        settings = {name: printer._settings[name] for name in LatexPrinter._default_settings}
        return _Typesetter(settings)._print(self.written)

    @property
    def precedence(self) -> int:
        """How tightly the printed formula binds, so that printers put brackets around it."""
        return sympy.printing.precedence.PRECEDENCE["Add"]


class RoundedFormula(Formula):
    """A formula that follows from floats. It prints with decimals, evaluates exactly, and then rounds once."""

    def __new__(cls, body: _Body, *arguments: sympy.Expr) -> sympy.Expr:
        result = super().__new__(cls, body, *arguments)
        return result if isinstance(result, Formula) else convert_to_decimals(result)

    @property
    def written(self) -> sympy.Expr:
        """The formula as it is printed, with decimals."""
        return convert_to_decimals(super().written)


def _make_portable(formula: sympy.Expr) -> sympy.Expr:
    result = portable(formula)
    return Product(*result.args) if isinstance(result, sympy.Product) else result


class _Typesetter(LatexPrinter):
    """Writes sums as papers do: after their fraction and not on top of it, and with n - k for -k + n."""

    def _as_ordered_terms(self, total: sympy.Add, order: str | None = None) -> list[sympy.Expr]:
        terms = super()._as_ordered_terms(total, order)
        return sorted(terms, key=lambda term: (term.is_number, term.could_extract_minus_sign()))

    def _print_Mul(self, product: sympy.Mul) -> str:
        sums = [factor for factor in product.as_ordered_factors() if isinstance(factor, sympy.Sum)]
        if not sums:
            return super()._print_Mul(product)
        rest = sympy.Mul(*(factor for factor in product.args if factor not in sums), evaluate=False)
        written = rf"\left({self._print(rest)}\right)" if rest.is_Add else self._print(rest)
        scale = {"1": "", "-1": "-"}.get(written, written)
        closed = [rf"\left[{self._print(x)}\right]" for x in sums]
        return " ".join([scale, *(closed if len(sums) > 1 else map(self._print, sums))]).strip()


def formula_as_mpf(number: int, *arguments: float) -> mpmath.mpf:
    """Evaluate a formula exactly, and round once. The code that `lambdify` writes calls this."""
    function, exact = list(_LAMBDIFIED)[number], [sympy.Rational(sympy.S(x)) for x in arguments]
    return mpmath.mpmathify(function(*exact).doit().evalf(mpmath.mp.dps + 5))


def formula_as_float(number: int, *arguments: float) -> float:
    """Do the same for floats, or for arrays of them."""
    import numpy as np

    return np.vectorize(lambda *point: float(formula_as_mpf(number, *point)), otypes=[float])(*arguments)[()]


def _sizes(value: Exact) -> frozenset[str]:
    """Return the symbols that must be whole numbers before a value is a rational function."""
    found: set[str] = set()
    for atom in value.atoms if isinstance(value, HyperSum) else ():
        match atom:
            case Binomial(count=size) | Factorial(argument=size) | Power(exponent=size):
                found |= size.symbols
            case Bracket(inside):
                found |= _sizes(inside)
            case Sum(summand, index, first, last):
                found |= _sizes(summand) - {index} | first.symbols | last.symbols
    return frozenset(found)


def _evaluated(value: Surd, sizes: dict[str, int], values: dict[str, sympy.Expr]) -> sympy.Expr:
    """Return the value at these sizes, or nan where it has none, as for a ratio to an acceptance of zero."""
    numbers = {name: rational_function(x) for name, x in values.items() if x.is_Rational}
    try:
        return expression(value.substitute({**numbers, **sizes}), values)
    except ZeroDivisionError:
        return sympy.nan
