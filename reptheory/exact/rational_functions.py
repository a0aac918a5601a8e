"""Rational functions over Q in any named symbols, kept in lowest terms and built on FLINT's polynomials."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz

from reptheory.exact.expression_printing import RoundTripPrinter
from reptheory.exact.polynomial_conversion import (
    SympySubstitutions,
    build_factor_list,
    build_factored_expression,
    to_dense_polynomial,
)

type RationalNumber = int | fmpz | fmpq
type PolynomialPair = tuple[fmpq_mpoly, fmpq_mpoly]
_RATIONAL_TYPES = (int, fmpz, fmpq)


@lru_cache(maxsize=1024)
def get_polynomial_ring(names: frozenset[str]) -> fmpq_mpoly_ctx:
    """Return the polynomial ring in `names`. They are sorted, so a value has the same normal form in every ring."""
    return fmpq_mpoly_ctx.get(sorted(names), "lex")


@lru_cache(maxsize=1024)
def _get_variable_names(ring: fmpq_mpoly_ctx) -> tuple[str, ...]:
    return ring.names()  # cached, because FLINT decodes the names on each call


class RationalFunction:
    """A quotient of coprime polynomials with a monic denominator, so that `==` decides equality.

    Operands may have different symbols; arithmetic converts them to a common ring.

    Examples
    --------
    >>> m, n = make_symbol("m"), make_symbol("n")
    >>> (m**2 - n**2) / (2*m + 2*n) == (m - n) / 2
    True
    >>> ((m - n) / m).substitute({"m": 2*n})
    1/2
    """

    __slots__ = ("_hash", "_symbols", "denominator", "numerator")

    def __init__(
        self, numerator: fmpq_mpoly, denominator: fmpq_mpoly | None = None, *, is_reduced: bool = False
    ) -> None:
        if denominator is None:
            denominator = numerator.context().constant(1)
        elif not (is_reduced or denominator.is_one()):
            if denominator.is_zero():
                raise ZeroDivisionError("division by zero")
            common = numerator.gcd(denominator) * denominator.leading_coefficient()
            numerator, denominator = numerator / common, denominator / common
        self.numerator: fmpq_mpoly = numerator
        self.denominator: fmpq_mpoly = denominator
        self._hash: int | None = None
        self._symbols: frozenset[str] | None = None

    @staticmethod
    def from_value(value: RationalNumber | RationalFunction) -> RationalFunction:
        """Return a number as a constant function, and a rational function unchanged."""
        return (
            value
            if isinstance(value, RationalFunction)
            else RationalFunction(get_polynomial_ring(frozenset()).constant(value))
        )

    @staticmethod
    def make_variables(*names: str) -> list[RationalFunction]:
        """Return a symbol for each of `names`, all in one ring, so that arithmetic on them needs no conversion."""
        ring = get_polynomial_ring(frozenset(names))
        return [RationalFunction(ring.gen(ring.variable_to_index(name))) for name in names]

    def convert_to_ring(self, ring: fmpq_mpoly_ctx) -> PolynomialPair:
        """Return the numerator and the denominator in `ring`, which must contain all of `symbols`."""
        if ring is self.numerator.context():
            return self.numerator, self.denominator
        return self.numerator.project_to_context(ring), self.denominator.project_to_context(ring)

    def _convert_to_common_ring(self, other: RationalFunction) -> tuple[PolynomialPair, PolynomialPair]:
        """Return the (numerator, denominator) pairs of `self` and `other` in one ring."""
        ring, other_ring = self.numerator.context(), other.numerator.context()
        if ring is not other_ring:
            ring = get_polynomial_ring(frozenset(_get_variable_names(ring) + _get_variable_names(other_ring)))
        return self.convert_to_ring(ring), other.convert_to_ring(ring)

    def __add__(self, other: RationalNumber | RationalFunction) -> RationalFunction:
        if isinstance(other, _RATIONAL_TYPES):
            return RationalFunction(self.numerator + self.denominator * other, self.denominator, is_reduced=True)
        if not isinstance(other, RationalFunction):
            return NotImplemented
        (a, b), (c, d) = self._convert_to_common_ring(other)
        if b == d:
            return RationalFunction(a + c, b)
        denominator_gcd = b.gcd(d)
        b, d = b / denominator_gcd, d / denominator_gcd
        numerator = a * d + c * b
        common_factor = numerator.gcd(denominator_gcd)  # nothing else in the denominator can cancel
        return RationalFunction(numerator / common_factor, b * d * (denominator_gcd / common_factor), is_reduced=True)

    def __mul__(self, other: RationalNumber | RationalFunction) -> RationalFunction:
        if isinstance(other, _RATIONAL_TYPES):
            return RationalFunction(self.numerator * other, self.denominator, is_reduced=other != 0)
        if not isinstance(other, RationalFunction):
            return NotImplemented
        (a, b), (c, d) = self._convert_to_common_ring(other)
        if b.is_one() and d.is_one():
            return RationalFunction(a * c, b, is_reduced=True)
        (a, d), (c, b) = _cancel_common_factor(a, d), _cancel_common_factor(c, b)
        return RationalFunction(a * c, b * d, is_reduced=True)

    def __truediv__(self, other: RationalNumber | RationalFunction) -> RationalFunction:
        if isinstance(other, _RATIONAL_TYPES):
            return self * (1 / fmpq(other))
        return self * other**-1 if isinstance(other, RationalFunction) else NotImplemented

    def __rtruediv__(self, other: RationalNumber) -> RationalFunction:
        return self**-1 * other

    def __neg__(self) -> RationalFunction:
        return self * -1

    def __sub__(self, other: RationalNumber | RationalFunction) -> RationalFunction:
        return self + -other

    def __rsub__(self, other: RationalNumber) -> RationalFunction:
        return -self + other

    def __pow__(self, exponent: int) -> RationalFunction:
        numerator, denominator = self.numerator, self.denominator
        if exponent < 0:
            if not self:
                raise ZeroDivisionError("division by zero")
            numerator, denominator = (
                denominator / numerator.leading_coefficient(),
                numerator / numerator.leading_coefficient(),
            )
        return RationalFunction(numerator ** abs(exponent), denominator ** abs(exponent), is_reduced=True)

    __radd__ = __add__
    __rmul__ = __mul__

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _RATIONAL_TYPES):
            return self.denominator.is_one() and self.numerator == other
        if not isinstance(other, RationalFunction):
            return NotImplemented
        left, right = self._convert_to_common_ring(other)
        return left == right

    def __hash__(self) -> int:
        if self._hash is None:
            constant = self.constant
            self._hash = hash((str(self.numerator), str(self.denominator)) if constant is None else constant)
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        parts = (get_polynomial_terms(self.numerator), get_polynomial_terms(self.denominator))
        return _unpickle_rational_function, (self.numerator.context().names(), *parts)

    @property
    def constant(self) -> fmpq | None:
        """The value of a constant function, or None if it depends on a symbol."""
        if not (self.denominator.is_one() and self.numerator.is_constant()):
            return None
        return self.numerator.coefficient(0) if self else fmpq(0)

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the symbols that occur."""
        if self._symbols is None:
            degrees = zip(self.numerator.degrees(), self.denominator.degrees(), strict=True)
            self._symbols = frozenset(
                name for name, degree_pair in zip(self._variable_names, degrees, strict=True) if max(degree_pair) > 0
            )
        return self._symbols

    @property
    def _variable_names(self) -> tuple[str, ...]:
        return _get_variable_names(self.numerator.context())

    def substitute(self, values: Mapping[str, RationalNumber | RationalFunction]) -> RationalFunction:
        """Replace symbols by `values` simultaneously. Raise ZeroDivisionError at a pole."""
        relevant_values = {name: values[name] for name in self._variable_names if name in values}
        numbers: dict[str | int, RationalNumber] = {
            name: x for name, x in relevant_values.items() if isinstance(x, _RATIONAL_TYPES)
        }
        if len(numbers) == len(relevant_values):
            return (
                RationalFunction(self.numerator.subs(numbers), self.denominator.subs(numbers))
                if relevant_values
                else self
            )
        images = [
            RationalFunction.from_value(relevant_values[name]) if name in relevant_values else make_symbol(name)
            for name in self._variable_names
        ]
        return _compose_polynomial(self.numerator, images) / _compose_polynomial(self.denominator, images)

    def to_univariate(self) -> tuple[fmpq_poly, fmpq_poly]:
        """Return the numerator and the denominator as dense polynomials. The function must have at most one symbol."""
        return to_dense_polynomial(self.numerator), to_dense_polynomial(self.denominator)

    def truncate(self, names: Sequence[str], max_degree: int) -> RationalFunction:
        """Drop the terms of degree above `max_degree` in any of `names`, which the denominator must not contain."""
        numerator, degrees = self.numerator, self.numerator.degrees()
        for name in names:
            if name in self._variable_names and degrees[index := self._variable_names.index(name)] > max_degree:
                numerator %= numerator.context().gen(index) ** (max_degree + 1)
        return self if numerator is self.numerator else RationalFunction(numerator, self.denominator)

    def compute_falling_factorial_coefficients(self, name: str) -> list[RationalFunction]:
        """Return the coefficients of 1, x, x(x-1), ... in a polynomial in x = `name`, by forward differences.

        Examples
        --------
        >>> (make_symbol("x")**3).compute_falling_factorial_coefficients("x")
        [0, 1, 3, 1]
        """
        degree = self.numerator.degrees()[self._variable_names.index(name)] if name in self._variable_names else 0
        values, coefficients = [self.substitute({name: point}) for point in range(degree + 1)], list[RationalFunction]()
        while values:
            coefficients.append(values[0] / math.factorial(len(coefficients)))
            values = [current - previous for previous, current in pairwise(values)]
        return coefficients

    def collect_coefficients(self, names: Sequence[str]) -> dict[tuple[int, ...], fmpq | RationalFunction]:
        """Return the coefficient of each monomial in `names`, by exponents. The denominator must be free of `names`.

        Examples
        --------
        >>> x, a = make_symbol("x"), make_symbol("a")
        >>> ((a*x + 1)**2).collect_coefficients(["x"])
        {(2,): a**2, (1,): 2*a, (0,): 1}
        """
        other_names = sorted(self.symbols - set(names))
        ordered_ring = fmpq_mpoly_ctx.get([*names, *other_names], "lex")
        coefficient_ring = get_polynomial_ring(frozenset(other_names))
        terms = get_polynomial_terms(self.numerator.project_to_context(ordered_ring))
        if not other_names:
            return dict(terms)
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = defaultdict(dict)
        for powers, c in terms.items():
            groups[powers[: len(names)]][powers[len(names) :]] = c
        denominator = self.denominator.project_to_context(coefficient_ring)
        return {
            powers: RationalFunction(coefficient_ring.from_dict(group), denominator) for powers, group in groups.items()
        }

    def to_expression(self, substitutions: SympySubstitutions) -> sympy.Expr:
        """Return the function as a factored SymPy expression, with `substitutions` applied."""
        if substitutions:
            return sympy.Mul(*build_factor_list(self.numerator, self.denominator, substitutions))
        return build_factored_expression(self.numerator, self.denominator)

    def __repr__(self) -> str:
        return RoundTripPrinter().doprint(self.to_expression({}))


@lru_cache(maxsize=1024)
def make_symbol(name: str) -> RationalFunction:
    """Return the symbol `name` as a rational function."""
    return RationalFunction.make_variables(name)[0]


def get_polynomial_terms(polynomial: fmpq_mpoly) -> dict[tuple[int, ...], fmpq]:
    """Return the coefficient of each monomial of `polynomial`, keyed by a tuple of Python ints."""
    return {tuple(map(int, powers)): c for powers, c in polynomial.terms()}


def _cancel_common_factor(numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> PolynomialPair:
    if denominator.is_one():
        return numerator, denominator
    common = numerator.gcd(denominator)
    return (numerator, denominator) if common.is_one() else (numerator / common, denominator / common)


def _compose_polynomial(polynomial: fmpq_mpoly, images: list[RationalFunction]) -> RationalFunction:
    """Return `polynomial` with the variable i of its ring replaced by `images[i]`."""
    if all(image.denominator.is_one() for image in images):
        ring = get_polynomial_ring(frozenset(name for image in images for name in image._variable_names))
        return RationalFunction(polynomial.compose(*(image.convert_to_ring(ring)[0] for image in images), ctx=ring))
    value = RationalFunction.from_value(0)
    for powers, c in get_polynomial_terms(polynomial).items():
        term = RationalFunction.from_value(c)
        for image, exponent in zip(images, powers, strict=True):
            term *= image**exponent
        value += term
    return value


def _unpickle_rational_function(names: tuple[str, ...], *parts: dict[tuple[int, ...], fmpq]) -> RationalFunction:
    numerator, denominator = map(get_polynomial_ring(frozenset(names)).from_dict, parts)
    return RationalFunction(numerator, denominator, is_reduced=True)
