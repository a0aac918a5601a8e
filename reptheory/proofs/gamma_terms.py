"""Hypergeometric terms as products of Gamma functions and powers, meromorphic in their symbols."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from flint import fmpq_mpoly

from reptheory.exact.gamma_normal_form import reduce_integer_shifts, sum_exponents
from reptheory.exact.hypergeometric_sums import Coefficient, factorial, power, substitute_symbols
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_ring
from reptheory.proofs.cones import LatticeVector
from reptheory.proofs.linear_forms import LinearForm, RationalNumber
from reptheory.proofs.step_budget import StepBudget, UndecidedError

ONE = RationalFunction.from_value(1)
MINUS_ONE = RationalFunction.from_value(-1)


@dataclass(frozen=True)
class GammaTerm:
    """The term coefficient * prod(Gamma(form)^exponent) * prod(base^form).

    `gammas` maps each argument of Gamma to its integer exponent, and `powers` each base to its exponent.
    """

    coefficient: RationalFunction = ONE
    gammas: Mapping[LinearForm, int] = field(default_factory=dict)
    powers: Mapping[RationalFunction, LinearForm] = field(default_factory=dict)

    def __mul__(self, other: GammaTerm | RationalFunction) -> GammaTerm:
        if not isinstance(other, GammaTerm):
            return GammaTerm(self.coefficient * other, self.gammas, self.powers)
        powers = {
            **self.powers,
            **{base: self.powers.get(base, LinearForm()) + form for base, form in other.powers.items()},
        }
        gammas = sum_exponents([*self.gammas.items(), *other.gammas.items()])
        return GammaTerm(
            self.coefficient * other.coefficient,
            gammas,
            {base: exponent for base, exponent in powers.items() if exponent != LinearForm()},
        )

    def __pow__(self, exponent: int) -> GammaTerm:
        gammas = {form: multiplicity * exponent for form, multiplicity in self.gammas.items()}
        return GammaTerm(
            self.coefficient**exponent, gammas, {base: form * exponent for base, form in self.powers.items()}
        )

    @property
    def symbols(self) -> frozenset[str]:
        """The symbols that occur."""
        forms = (*self.gammas, *self.powers.values())
        return self.coefficient.symbols.union(
            *(form.symbols for form in forms), *(base.symbols for base in self.powers)
        )

    def apply_shift(self, shift: LatticeVector, multiple: int = 1) -> GammaTerm:
        """Return T(x + multiple * shift), where T(x) is this term."""
        if not multiple:
            return self
        gammas = {
            form + multiple * form.compute_increment(shift): multiplicity for form, multiplicity in self.gammas.items()
        }
        powers = {base: form + multiple * form.compute_increment(shift) for base, form in self.powers.items()}
        return GammaTerm(shift_rational_function(self.coefficient, shift, multiple), gammas, powers)

    def with_coefficient(self, coefficient: RationalFunction) -> GammaTerm:
        """Return the term with the same Gamma functions and powers, and the rational factor `coefficient`."""
        return GammaTerm(coefficient, self.gammas, self.powers)

    def compute_relative_coefficient(self, other: GammaTerm, budget: StepBudget) -> RationalFunction | None:
        """Return the rational c with self == other.with_coefficient(c), or None if the terms are not similar."""
        quotient = self * other.with_coefficient(ONE) ** -1
        exponents, shifts = reduce_integer_shifts(quotient.gammas.items(), LinearForm.split_integer_shift)
        if exponents or any(form.coefficients or form.constant % 1 for form in quotient.powers.values()):
            return None
        factors: Counter[LinearForm] = Counter()
        for (base_argument, shift), multiplicity in shifts.items():
            min_shift = min(other_shift for argument, other_shift in shifts if argument == base_argument)
            factors.update(list_rising_factors(base_argument + min_shift, shift - min_shift, multiplicity, budget))
        powers = (raise_with_budget(base, form.constant, budget) for base, form in quotient.powers.items())
        return math.prod(powers, start=multiply_linear_factors(factors, budget)) * quotient.coefficient

    def compute_shift_ratio(self, shift: LatticeVector, multiple: int, budget: StepBudget) -> RationalFunction:
        """Return T(x + multiple * shift) / T(x). Raises UndecidedError if that is not a rational function."""
        if (
            shifted_coefficient := self.apply_shift(shift, multiple).compute_relative_coefficient(self, budget)
        ) is None:
            raise UndecidedError("a term is not hypergeometric")
        return shifted_coefficient / self.coefficient

    def to_exact(self) -> Coefficient:
        """Return the term as an exact value in factorials and powers."""
        value = substitute_symbols(self.coefficient, {})
        for form, multiplicity in self.gammas.items():
            value = value * factorial((form - 1).to_rational_function(), multiplicity)
        for base, form in self.powers.items():
            value = value * power(base, form.to_rational_function())
        return value


def shift_rational_function(function: RationalFunction, shift: LatticeVector, multiple: int = 1) -> RationalFunction:
    """Return function(x + multiple * shift)."""
    ring = function.numerator.context()
    images = [
        generator + multiple * shift.get(name, 0) for name, generator in zip(ring.names(), ring.gens(), strict=True)
    ]
    if not images:
        return function
    return RationalFunction(function.numerator.compose(*images), function.denominator.compose(*images), is_reduced=True)


def list_rising_factors(
    start: LinearForm, length: RationalNumber, exponent: int, budget: StepBudget
) -> dict[LinearForm, int]:
    """Return the linear factors of (Gamma(start + length) / Gamma(start))^exponent, with their exponents.

    `length` is an integer of either sign; any other value raises UndecidedError.
    """
    if length % 1:
        raise UndecidedError("a term is not hypergeometric")
    budget.charge(abs(factor_count := int(length)))
    return {
        start + j: exponent if factor_count > 0 else -exponent
        for j in range(min(factor_count, 0), max(factor_count, 0))
    }


def multiply_linear_factors(factors: Mapping[LinearForm, int], budget: StepBudget) -> RationalFunction:
    """Return prod(form^exponent) over the items of `factors` as a rational function."""
    ring = get_polynomial_ring(frozenset(name for form in factors for name, _ in form.coefficients))
    fraction_parts = [ring.constant(1), ring.constant(1)]
    for form, multiplicity in factors.items():
        for _ in range(abs(multiplicity)):
            fraction_parts[multiplicity < 0] = multiply_with_budget(
                fraction_parts[multiplicity < 0], form.to_polynomial(ring), budget
            )
    return RationalFunction(*fraction_parts)


def multiply_with_budget(left: fmpq_mpoly, right: fmpq_mpoly, budget: StepBudget) -> fmpq_mpoly:
    """Return left * right, after charging `budget`. The cost grows with the degree, as the coefficients do."""
    budget.charge(1 + len(left) * len(right) * (20 + max(left.total_degree(), right.total_degree())) // 20_000)
    return left * right


def raise_with_budget(base: RationalFunction, exponent: RationalNumber, budget: StepBudget) -> RationalFunction:
    """Return base^exponent, after charging `budget`. Raises UndecidedError unless `exponent` is an integer."""
    if exponent % 1:
        raise UndecidedError("an exponent is not an integer")
    extra_term_count = len(base.numerator) + len(base.denominator) - 2
    budget.charge(1 + abs(int(exponent)) // 10 + math.comb(abs(int(exponent)) + extra_term_count, extra_term_count))
    return base ** int(exponent)


def estimate_operation_cost(function: RationalFunction) -> int:
    """Return the estimated number of steps of one arithmetic operation on `function`."""
    return 5 + (len(function.numerator) + len(function.denominator)) // 2
