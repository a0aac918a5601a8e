"""Linear forms with rational coefficients: the arguments of factorials, exponents, and limits of sums."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from reptheory.exact.hypergeometric_sums import Argument
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_ring
from reptheory.proofs.step_budget import UndecidedError

RationalNumber = int | Fraction


def to_python_rational(value: RationalNumber | fmpq) -> RationalNumber:
    """Return `value` as a Fraction, or as an int if it is an integer, which is much faster to add and hash."""
    numerator, denominator = int(value.numerator), int(value.denominator)
    return numerator if denominator == 1 else Fraction(numerator, denominator)


def to_flint_rational(value: RationalNumber) -> fmpq:
    """Return `value` as a FLINT rational."""
    return fmpq(value.numerator, value.denominator)


@dataclass(frozen=True, order=True, slots=True)
class LinearForm:
    """The affine form `constant + sum(coefficient * symbol)`.

    `coefficients` holds (symbol, coefficient) pairs, sorted by symbol and without zero coefficients.
    """

    coefficients: tuple[tuple[str, RationalNumber], ...] = ()
    constant: RationalNumber = 0

    @staticmethod
    def from_coefficients(coefficients: Mapping[str, RationalNumber], constant: RationalNumber = 0) -> LinearForm:
        """Return the form with `coefficients`, keyed by symbol, and the term `constant`."""
        return LinearForm(tuple(sorted(item for item in coefficients.items() if item[1])), constant)

    @staticmethod
    def from_symbol(name: str) -> LinearForm:
        """Return the form that consists of the symbol `name`."""
        return LinearForm(((name, 1),))

    @staticmethod
    def from_polynomial(value: Argument | fmpq_mpoly) -> LinearForm:
        """Convert `value` to a linear form. Raises UndecidedError unless it is a polynomial of degree <= 1."""
        function = RationalFunction(value) if isinstance(value, fmpq_mpoly) else RationalFunction.from_value(value)
        if not is_linear(function):
            raise UndecidedError(f"{function} is not linear")
        names, coefficients, constant = function.numerator.context().names(), {}, to_python_rational(0)
        for exponents, c in function.numerator.terms():
            if any(exponents):
                coefficients[names[exponents.index(1)]] = to_python_rational(c)
            else:
                constant = to_python_rational(c)
        return LinearForm.from_coefficients(coefficients, constant)

    def __add__(self, other: LinearForm | RationalNumber) -> LinearForm:
        if not isinstance(other, LinearForm):
            return LinearForm(self.coefficients, self.constant + other)
        coefficients = dict(self.coefficients)
        for name, coefficient in other.coefficients:
            coefficients[name] = coefficients.get(name, 0) + coefficient
        return LinearForm.from_coefficients(coefficients, self.constant + other.constant)

    def __mul__(self, factor: RationalNumber) -> LinearForm:
        if factor == 1 or not factor:
            return self if factor else LinearForm()
        return LinearForm(
            tuple((name, to_python_rational(c * factor)) for name, c in self.coefficients),
            to_python_rational(self.constant * factor),
        )

    def __truediv__(self, divisor: RationalNumber) -> LinearForm:
        return self * (divisor if divisor in (1, -1) else 1 / Fraction(divisor))

    def __neg__(self) -> LinearForm:
        return self * -1

    def __sub__(self, other: LinearForm | RationalNumber) -> LinearForm:
        return self + -other

    @property
    def symbols(self) -> set[str]:
        """The symbols that occur."""
        return {name for name, _ in self.coefficients}

    @property
    def shift_representative(self) -> LinearForm:
        """The form with its constant reduced modulo 1. Forms that differ by an integer share it."""
        return LinearForm(self.coefficients, self.constant % 1)

    def split_integer_shift(self) -> tuple[LinearForm, int]:
        """Write the form as a form whose constant is in (0, 1], plus an integer."""
        shift = math.ceil(self.constant) - 1
        return self - shift, shift

    def get_coefficient(self, name: str) -> RationalNumber:
        """Return the coefficient of the symbol `name`, or 0 if it does not occur."""
        return next((coefficient for symbol, coefficient in self.coefficients if symbol == name), 0)

    def compute_increment(self, shift: Mapping[str, int]) -> RationalNumber:
        """Return form(x + shift) - form(x)."""
        return sum(coefficient * shift.get(name, 0) for name, coefficient in self.coefficients)

    def substitute(self, values: Mapping[str, LinearForm]) -> LinearForm:
        """Substitute the forms in `values` for their symbols simultaneously."""
        result = LinearForm(tuple(item for item in self.coefficients if item[0] not in values), self.constant)
        for name, coefficient in self.coefficients:
            if name in values:
                result += values[name] * coefficient
        return result

    def to_primitive(self) -> LinearForm:
        """Return the positive multiple whose coefficients are coprime integers. The constant may be a fraction."""
        if not self.coefficients:
            return self
        numerator_gcd = math.gcd(*(coefficient.numerator for _, coefficient in self.coefficients))
        return self / to_python_rational(
            Fraction(numerator_gcd, math.lcm(*(coefficient.denominator for _, coefficient in self.coefficients)))
        )

    def normalize_inequality(self) -> LinearForm:
        """Return the form with coprime integer coefficients that is >= 0 at the same integer points."""
        primitive = self.to_primitive()
        return LinearForm(primitive.coefficients, primitive.constant // 1)

    def to_polynomial(self, ring: fmpq_mpoly_ctx) -> fmpq_mpoly:
        """Return the form as a polynomial of `ring`, which must contain its symbols."""
        return _build_homogeneous_polynomial(self.coefficients, ring) + to_flint_rational(self.constant)

    def to_rational_function(self) -> RationalFunction:
        """Return the form as a rational function of its symbols."""
        return RationalFunction(self.to_polynomial(get_polynomial_ring(frozenset(self.symbols))))

    def __str__(self) -> str:
        return str(self.to_rational_function().numerator)


def is_linear(function: RationalFunction) -> bool:
    """Return whether `function` is a polynomial of degree at most 1."""
    return function.denominator.is_one() and function.numerator.total_degree() <= 1


@lru_cache(maxsize=4096)
def _build_homogeneous_polynomial(
    coefficients: tuple[tuple[str, RationalNumber], ...], ring: fmpq_mpoly_ctx
) -> fmpq_mpoly:
    return sum(
        (ring.gen(ring.variable_to_index(name)) * to_flint_rational(c) for name, c in coefficients), ring.constant(0)
    )
