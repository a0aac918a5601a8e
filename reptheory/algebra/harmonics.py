"""Homogeneous polynomials, the sl2 action that the Laplacian generates on them, and spherical harmonics.

With x_i as the creation operator of mode i and d/dx_i as its annihilation operator, the polynomials of
one degree are also the states of a Fock sector.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from operator import add

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from reptheory.algebra.operator_symbols import Symbol
from reptheory.algebra.projectors import decompose_by_ladder
from reptheory.errors import InputError, quote_value, validate_size
from reptheory.exact.formula import to_sympy
from reptheory.exact.surd import Surd
from reptheory.exact.sympy_conversion import to_plain_sympy as exact_expression
from reptheory.limits import MAX_HOMOGENEOUS_DEGREE, MAX_HOMOGENEOUS_MONOMIALS, MAX_MONOMIAL_BASIS_SIZE
from reptheory.model.rounding import EXACT, RoundingRecord
from reptheory.model.sector import Sector, compute_factorial_product
from reptheory.parsing.exact_numbers import NumberParser, parse_exact_number, parse_integer, parse_scalar_with_rounding
from reptheory.parsing.input_types import NumberLike, SizeLike
from reptheory.parsing.parameter_names import parse_parameters


@dataclass(frozen=True, repr=False)
class Polynomial:
    """An immutable homogeneous polynomial with exact complex coefficients. Build one with `polynomial`.

    Parameters
    ----------
    variables : tuple of str
        The variable names.
    symbol : Symbol
        The terms, as one rational polynomial per square root.
    rounding : RoundingRecord
        Whether the coefficients derive from floats.

    Examples
    --------
    >>> p = polynomial("z^2", "x,y,z")
    >>> p.lowered(), p.harmonics()
    (1, {0: x**2/3 + y**2/3 + z**2/3, 2: -x**2/3 - y**2/3 + 2*z**2/3})
    """

    variables: tuple[str, ...]
    symbol: Symbol
    rounding: RoundingRecord = field(default=EXACT, compare=False)

    __array_ufunc__ = None  # makes NumPy scalars defer to __rmul__

    @property
    def degree(self) -> int:
        """The total degree of every term, or 0 for the zero polynomial."""
        return max((int(part.total_degree()) for part in self.symbol.coefficients), default=0)

    @property
    def status(self) -> str:
        """`approximate` if the coefficients derive from measured floats and print as decimals; otherwise `exact`."""
        return self.rounding.status

    def lowered(self) -> Polynomial:
        """Return L p, half the Laplacian of p.

        Returns
        -------
        Polynomial
            A polynomial whose degree is lower by 2, or zero.

        Examples
        --------
        >>> polynomial("x^2*y", "x,y").lowered()
        y
        """
        return self._apply_linear_map(_apply_lowering)

    def raised(self) -> Polynomial:
        """Return R p = r^2 p / 2, where r^2 is the sum of the squared variables.

        Returns
        -------
        Polynomial
            A polynomial whose degree is higher by 2.

        Examples
        --------
        >>> polynomial("2", "x,y").raised()
        x**2 + y**2
        """
        _validate_monomial_count(self.degree + 2, self.variables)
        return self._apply_linear_map(_apply_raising)

    def graded(self) -> Polynomial:
        """Return H p = (degree + d/2) p for d variables, which equals [L, R] p.

        Returns
        -------
        Polynomial
            A multiple of p.

        Examples
        --------
        >>> polynomial("x*y", "x,y").graded()
        3*x*y
        """
        return self * (self.degree + fmpq(len(self.variables), 2))

    def moved(self, *, to: str, source: str) -> Polynomial:
        """Return `to` times the derivative with respect to `source`. On Fock states, this moves one photon.

        Parameters
        ----------
        to : str
            The variable to multiply by.
        source : str
            The variable to differentiate by.

        Returns
        -------
        Polynomial
            A polynomial of the same degree, or zero.

        Examples
        --------
        >>> polynomial("x^2", "x,y").moved(to="y", source="x")
        2*x*y
        """
        variable = _get_ring(self.variables).gen(self._get_variable_index(to))
        source_index = self._get_variable_index(source)
        return self._apply_linear_map(lambda p: variable * p.derivative(source_index))

    def rotated(self, first: str, second: str) -> Polynomial:
        """Return (x d/dy - y d/dx) p, the action of the generator of rotations in the plane of two variables.

        Parameters
        ----------
        first, second : str
            The variables x and y.

        Returns
        -------
        Polynomial
            A polynomial of the same degree, or zero.

        Examples
        --------
        >>> polynomial("y", "x,y").rotated("x", "y")
        x
        """
        return self.moved(to=first, source=second) - self.moved(to=second, source=first)

    def harmonics(self) -> dict[int, Polynomial]:
        """Decompose p into a sum of terms r^(2j) h, where each h is a harmonic polynomial.

        Returns
        -------
        dict of int to Polynomial
            Each nonzero term r^(2j) h, keyed by the degree of h.

        Examples
        --------
        >>> polynomial("2*x^2", "x,y").harmonics()
        {0: x**2 + y**2, 2: x**2 - y**2}
        """
        level, min_degree = divmod(self.degree, 2)
        min_weight = min_degree + fmpq(len(self.variables), 2)
        parts = self.symbol.split_coefficients(
            lambda p: enumerate(decompose_by_ladder(p, _apply_lowering, _apply_raising, min_weight, level))
        )
        return {
            min_degree + 2 * k: Polynomial(self.variables, symbol, self.rounding)
            for k in sorted(parts)
            if (symbol := Symbol(parts[k]))
        }

    def inner(self, other: Polynomial) -> sympy.Expr:
        """Return the Fock space inner product, in which monomials are orthogonal and x^s has the squared norm s!.

        Parameters
        ----------
        other : Polynomial
            A polynomial in the same variables.

        Returns
        -------
        sympy.Expr
            The inner product, which is antilinear in `self`.

        Examples
        --------
        >>> p = polynomial("x^3", "x,y")
        >>> p.inner(p)
        6
        """

        def compute_pairing(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq:
            return sum((c * right[s] * compute_factorial_product(tuple(map(int, s))) for s, c in left.terms()), fmpq(0))

        product = Surd(self.symbol.conjugate().apply_bilinear(self._get_compatible_symbol(other), compute_pairing))
        return (self.rounding | other.rounding).convert_to_sympy(product)

    def expression(self) -> sympy.Expr:
        """Return the polynomial as a SymPy expression.

        Returns
        -------
        sympy.Expr
            The expanded polynomial.

        Examples
        --------
        >>> polynomial("x*(x + y)", "x,y").expression()
        x**2 + x*y
        """
        return self._build_expression(self.rounding.convert_to_sympy)

    def _build_expression(self, convert: Callable[[Surd], sympy.Expr] = to_sympy) -> sympy.Expr:
        """Return the polynomial in SymPy, with `convert` applied to each coefficient."""
        generators = [sympy.Symbol(name) for name in self.variables]
        terms = self.symbol.split_coefficients(lambda part: ((tuple(map(int, s)), c) for s, c in part.terms()))
        return sympy.Add(
            *(convert(Surd(c)) * math.prod(map(pow, generators, s, strict=True)) for s, c in terms.items())
        )

    def __add__(self, other: Polynomial) -> Polynomial:
        total = self.symbol + self._get_compatible_symbol(other)
        if self and other and self.degree != other.degree:
            raise InputError(
                f"The degrees {self.degree} and {other.degree} differ. Add only polynomials of equal degree."
            )
        return Polynomial(self.variables, total, self.rounding | other.rounding)

    def __radd__(self, other: int) -> Polynomial:
        return self if other == 0 else NotImplemented  # lets sum() start from 0

    def __neg__(self) -> Polynomial:
        return Polynomial(self.variables, -self.symbol, self.rounding)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | NumberLike) -> Polynomial:
        if not isinstance(other, Polynomial):
            factor, rounding = parse_scalar_with_rounding(other)
            return Polynomial(self.variables, self.symbol * factor, self.rounding | rounding)
        _validate_monomial_count(self.degree + other.degree, self.variables)
        return Polynomial(
            self.variables, self.symbol * self._get_compatible_symbol(other), self.rounding | other.rounding
        )

    __rmul__ = __mul__

    def __truediv__(self, number: NumberLike) -> Polynomial:
        divisor, rounding = parse_scalar_with_rounding(number)
        if not divisor:
            raise InputError("A polynomial cannot be divided by zero. Check the divisor.")
        return Polynomial(self.variables, self.symbol / divisor, self.rounding | rounding)

    def __bool__(self) -> bool:
        return bool(self.symbol)

    def __hash__(self) -> int:
        return hash((self.variables, self._build_expression()))

    def __reduce__(self) -> tuple[object, ...]:
        return polynomial, (self._build_expression(), ",".join(self.variables)), {"rounding": self.rounding}

    def __repr__(self) -> str:
        return str(self.expression())

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {sympy.latex(self.expression())}$"

    def _apply_linear_map(self, linear_map: Callable[[fmpq_mpoly], fmpq_mpoly]) -> Polynomial:
        return Polynomial(self.variables, self.symbol.map_coefficients(linear_map), self.rounding)

    def _get_variable_index(self, name: str) -> int:
        if name not in self.variables:
            raise InputError(f"{quote_value(name)} is not a variable. Use one of {', '.join(self.variables)}.")
        return self.variables.index(name)

    def _get_compatible_symbol(self, other: Polynomial) -> Symbol:
        """Return the symbol of `other`, or raise InputError unless it is a Polynomial in the same variables."""
        if not isinstance(other, Polynomial) or other.variables != self.variables:
            names = ",".join(self.variables)
            raise InputError(
                f"{quote_value(other)} is not a Polynomial in {names}. Build one with polynomial(..., '{names}')."
            )
        return other.symbol


def polynomial(value: Polynomial | NumberLike, variables: str) -> Polynomial:
    """Build a homogeneous polynomial from text or from a SymPy expression.

    Parameters
    ----------
    value : str, number, sympy.Expr or Polynomial
        The polynomial. All its terms must have the same degree.
    variables : str
        The comma-separated variable names, one per dimension of space.

    Returns
    -------
    Polynomial

    Examples
    --------
    >>> polynomial("(x + i*y)^2", "x,y,z").lowered()
    0
    """
    names = _parse_variables(variables)
    if isinstance(value, Polynomial):
        return Polynomial(names, Symbol({})) + value
    reader = NumberParser(parse_parameters(variables))
    parsed = reader.parse(value)
    expression = exact_expression(parsed)
    symbols_by_name = {str(x): x for x in expression.free_symbols}
    generators = [symbols_by_name.get(name, sympy.Symbol(name)) for name in names]
    if not (parsed.symbols <= set(names) and expression.is_polynomial(*generators)):
        raise InputError(
            f"{quote_value(value)} is not a polynomial in {', '.join(names)}. Use these variables and numbers."
        )
    terms = sympy.Poly(expression, *generators)
    if not terms.is_homogeneous:
        raise InputError(f"The terms of {quote_value(value)} differ in degree. Build one polynomial for each degree.")
    _validate_monomial_count(terms.total_degree(), names)
    monomial = _get_ring(names).term
    symbol = Symbol.sum(Symbol.of(monomial(exp_vec=s)) * parse_exact_number(c) for s, c in terms.terms())
    return Polynomial(names, symbol, reader.constraints.rounding)


def monomials(degree: SizeLike, variables: str) -> list[Polynomial]:
    """Return the monomials of one degree, in the order of the Fock basis.

    Parameters
    ----------
    degree : int
        The total degree.
    variables : str
        The comma-separated variable names.

    Returns
    -------
    list of Polynomial

    Examples
    --------
    >>> monomials(2, "x,y")
    [x**2, x*y, y**2]
    """
    names, total_degree = _parse_variables(variables), parse_integer(degree, "The degree")
    _validate_monomial_count(total_degree, names, MAX_MONOMIAL_BASIS_SIZE)
    ring = _get_ring(names)
    return [Polynomial(names, Symbol.of(ring.term(exp_vec=s))) for s in Sector(modes=len(names), photons=total_degree)]


def harmonic_basis(degree: SizeLike, variables: str) -> list[Polynomial]:
    """Return a basis of the harmonic polynomials of one degree. The basis is not orthogonal.

    The monomials that are not divisible by the square of the first variable span a complement of the
    multiples of r^2, so their harmonic parts are a basis.

    Parameters
    ----------
    degree : int
        The total degree.
    variables : str
        The comma-separated variable names.

    Returns
    -------
    list of Polynomial

    Examples
    --------
    >>> harmonic_basis(2, "x,y")
    [x*y, -x**2/2 + y**2/2]
    """
    complement_monomials = [p for p in monomials(degree, variables) if p.symbol.coefficients[0].degrees()[0] < 2]
    return [p.harmonics()[p.degree] for p in complement_monomials]


def _apply_lowering(p: fmpq_mpoly) -> fmpq_mpoly:
    return reduce(add, (p.derivative(i).derivative(i) for i in range(p.context().nvars()))) / 2


def _apply_raising(p: fmpq_mpoly) -> fmpq_mpoly:
    return p * reduce(add, (x * x for x in p.context().gens())) / 2


def _parse_variables(variables: str) -> tuple[str, ...]:
    if not (names := tuple(symbol.name for symbol in parse_parameters(variables))):
        raise InputError("A polynomial needs at least one variable. Name them, as in 'x,y,z'.")
    return names


def _get_ring(variables: tuple[str, ...]) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(variables, "lex")


def _validate_monomial_count(degree: int, variables: tuple[str, ...], limit: int = MAX_HOMOGENEOUS_MONOMIALS) -> None:
    """Raise TooLargeError if `degree` is too high, or has more than `limit` monomials in `variables`."""
    validate_size(degree, MAX_HOMOGENEOUS_DEGREE, "The degree of the polynomial", "Use a lower degree.")
    monomial_count = math.comb(len(variables) + degree - 1, degree)
    validate_size(
        monomial_count, limit, "The number of monomials of that degree", "Use a lower degree or fewer variables."
    )
