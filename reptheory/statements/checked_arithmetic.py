"""Arithmetic on the values of a statement, with size limits and proof obligations.

Each operation charges its estimated cost to the step budget before it runs. Division records the proof
obligation `divisor != 0`.
"""

import math
from collections.abc import Iterator
from functools import partial

from flint import fmpq, fmpq_mpoly

from reptheory.errors import quote_value, validate_size
from reptheory.exact import hypergeometric_sums
from reptheory.exact.domains import Argument, Surd
from reptheory.exact.powers import power_by_squaring
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import ONE
from reptheory.limits import (
    MAX_DIVISOR_SQUARE_ROOTS,
    MAX_INPUT_RADICAND,
    MAX_NUMBER_DIGITS,
    MAX_STATEMENT_DEGREE,
    MAX_STATEMENT_EXPONENT,
    MAX_STATEMENT_TERMS,
)
from reptheory.model.digit_limit import validate_digit_count
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements.context import (
    EvaluationContext,
    OperatorValue,
    StatementValue,
    to_rational_argument,
    to_scalar,
)

_SIZE_HINT = "State it with a variable in place of the large number."


def add_values(left: StatementValue, right: StatementValue, context: EvaluationContext) -> StatementValue:
    """Return left + right."""
    if isinstance(left, OperatorValue):
        return left.add(right, context)
    if isinstance(right, OperatorValue):
        return right.add(left, context)
    if all(any(not c.denominator.is_one() for c in _iter_rational_coefficients(side)) for side in (left, right)):
        _charge_product(left, right, context)
    context.log.budget.charge(
        1 + (_count_polynomial_terms(left) + _count_polynomial_terms(right) + left.height_bits // 100) // 50
    )
    return _validate_value_size(left + right)


def multiply_values(left: StatementValue, right: StatementValue, context: EvaluationContext) -> StatementValue:
    """Return left * right."""
    if isinstance(left, OperatorValue):
        return left.multiply(right, context)
    if isinstance(right, OperatorValue):
        return right.multiply(left, context)
    _charge_product(left, right, context)
    return _validate_value_size(left * right)


def invert_value(value: StatementValue, context: EvaluationContext) -> Surd:
    """Return 1/value, and record the obligation that `value` is nonzero."""
    divisor = to_scalar(value, "A divisor")
    validate_size(
        len(divisor.coefficients),
        MAX_DIVISOR_SQUARE_ROOTS,
        "The number of square roots in a divisor",
        "Multiply by it instead.",
    )
    if divisor.rational_value is None:
        context.record_obligation("divisor", divisor)
    return ONE / divisor


def raise_to_power(base: StatementValue, exponent: Argument, context: EvaluationContext) -> StatementValue:
    """Return base^exponent, and record the obligations under which it is defined."""
    integer_exponent = hypergeometric_sums.try_get_int(exponent)
    if integer_exponent is not None:
        validate_size(abs(integer_exponent), MAX_STATEMENT_EXPONENT, "An exponent", _SIZE_HINT)
    if isinstance(base, OperatorValue):
        if integer_exponent is None or integer_exponent < 1:
            return base.raise_to_power(exponent, context)
        operator: StatementValue = base
        return power_by_squaring(operator, integer_exponent, operator, partial(multiply_values, context=context))
    if integer_exponent is not None:
        if integer_exponent == 0 and isinstance(rational_base := base.root_free_value, fmpq | RationalFunction):
            record_written_factor(
                hypergeometric_sums.SymbolicPower(
                    RationalFunction.from_value(rational_base), RationalFunction.from_value(0)
                ),
                context,
            )
        return _raise_to_integer_power(
            base if integer_exponent >= 0 else invert_value(base, context), abs(integer_exponent), context
        )
    if isinstance(exponent, fmpq) and exponent.q == 2:
        return raise_to_power(compute_square_root(context, base), int(exponent.p), context)
    base_function = RationalFunction.from_value(to_rational_argument(base, "The base of a symbolic power"))
    exponent_function = RationalFunction.from_value(exponent)
    if (
        not is_integer_polynomial(exponent_function, context.region)
        and context.region.find_constant_sign(base_function) != 1
    ):
        context.record_obligation(
            "integer",
            exponent_function,
            f"the exponent {exponent_function} of a base that may not be positive is not an integer",
        )
    context.restrict(0, ">", exponent_function).record_obligation("divisor", base_function)
    record_written_factor(hypergeometric_sums.SymbolicPower(base_function, exponent_function), context)
    return Surd.from_value(hypergeometric_sums.power(base_function, exponent_function))


def compute_square_root(context: EvaluationContext, value: StatementValue) -> Surd:
    """Return the square root of `value`, which must be a rational number or pi."""
    radicand = to_scalar(value, "The argument of a square root")
    if radicand == hypergeometric_sums.factorial(fmpq(-1, 2), 2):
        return Surd.from_value(hypergeometric_sums.factorial(fmpq(-1, 2)))
    if (constant := radicand.rational_value) is None:
        raise UndecidedError(
            f"it has the root of {quote_value(radicand)}, which is not a rational number; square both sides"
        )
    validate_size(abs(constant.p * constant.q), MAX_INPUT_RADICAND, "The number under a root", "Square both sides.")
    context.log.has_negative_radicand |= constant < 0
    return Surd.sqrt(constant)


def compute_binomial(upper_index: Argument, lower_index: Argument, context: EvaluationContext) -> Surd:
    """Return C(upper_index, lower_index), and record the obligation that `lower_index` is an integer."""
    context.record_obligation("integer", lower_index, f"the lower index {lower_index} of a binomial is not an integer")
    record_written_factor(
        hypergeometric_sums.Binomial(
            RationalFunction.from_value(upper_index), RationalFunction.from_value(lower_index)
        ),
        context,
    )
    factor_count = hypergeometric_sums.try_get_int(lower_index)
    integer_upper_index = hypergeometric_sums.try_get_int(upper_index)
    if factor_count is not None and factor_count > 0:
        if integer_upper_index is not None and integer_upper_index >= 0:
            factor_count = min(factor_count, integer_upper_index - factor_count)
        _charge_falling_product(Surd.from_value(upper_index), max(factor_count, 0), context)
    return Surd.from_value(
        hypergeometric_sums.binomial(upper_index, lower_index if factor_count is None else factor_count)
    )


def compute_factorial(value: Argument, context: EvaluationContext, exponent: int = 1) -> Surd:
    """Return value!, or for `exponent` -1 its reciprocal, which is 0 at the poles."""
    if exponent > 0:
        context.record_obligation("factorial", value)
    record_written_factor(hypergeometric_sums.Factorial(RationalFunction.from_value(value)), context, exponent)
    if (integer_value := hypergeometric_sums.try_get_int(value)) is not None and integer_value > 0:
        _charge_falling_product(Surd.from_value(integer_value), integer_value, context)
    return Surd.from_value(hypergeometric_sums.factorial(value, exponent))


def record_written_factor(
    atom: hypergeometric_sums.HypergeometricAtom, context: EvaluationContext, exponent: int = 1
) -> None:
    """Record atom^exponent as it was written, so that the verdict can list the conventions it relies on."""
    context.log.written_factors.append((hypergeometric_sums.HypergeometricSum.from_atom(atom, exponent), context))


def _raise_to_integer_power(base: Surd, exponent: int, context: EvaluationContext) -> Surd:
    """Return base^exponent for an integer `exponent` >= 0."""
    if isinstance(root_free_base := base.root_free_value, hypergeometric_sums.HypergeometricSum) and exponent:
        validate_size(exponent, MAX_STATEMENT_DEGREE, "The power of a formula", _SIZE_HINT)
        if len(root_free_base.terms) > 1:
            return Surd.from_value(root_free_base**exponent)
    return power_by_squaring(base, exponent, ONE, lambda a, b: to_scalar(multiply_values(a, b, context), "A power"))


def _charge_falling_product(first_factor: Surd, factor_count: int, context: EvaluationContext) -> None:
    """Validate the size of a product of `factor_count` factors near `first_factor`, and charge its cost."""
    digit_count = factor_count * (max(first_factor.height_bits, factor_count.bit_length()) * 3) // 10
    validate_size(digit_count, MAX_NUMBER_DIGITS, "The digits of a binomial or factorial", _SIZE_HINT)
    if first_factor.symbols:
        degree = factor_count * max(polynomial.total_degree() for polynomial in _iter_polynomials(first_factor))
        validate_size(degree, MAX_STATEMENT_DEGREE, "The degree of a binomial", _SIZE_HINT)
        validate_size(
            math.comb(degree + len(first_factor.symbols), degree),
            MAX_STATEMENT_TERMS,
            "The terms of a binomial",
            _SIZE_HINT,
        )
    context.log.budget.charge(
        1
        + digit_count // 100
        + (factor_count if hypergeometric_sums.try_get_int(first_factor.root_free_value or 0) is None else 0)
    )


def _charge_product(left: Surd, right: Surd, context: EvaluationContext) -> None:
    """Charge the estimated cost of left * right to the step budget."""
    term_pair_count = _count_polynomial_terms(left) * _count_polynomial_terms(right)
    coefficient_pair_count = sum(1 for _ in _iter_rational_coefficients(left)) * sum(
        1 for _ in _iter_rational_coefficients(right)
    )
    context.log.budget.charge(
        2 * coefficient_pair_count + term_pair_count * (64 + left.height_bits + right.height_bits) // 20_000
    )


def _validate_value_size(value: Surd) -> Surd:
    """Return `value` after validating its degree, number of terms and number of digits."""
    if value.rational_value is None:
        degree = max((polynomial.total_degree() for polynomial in _iter_polynomials(value)), default=0)
        validate_size(degree, MAX_STATEMENT_DEGREE, "The degree of a polynomial", _SIZE_HINT)
        validate_size(_count_polynomial_terms(value), MAX_STATEMENT_TERMS, "The number of terms", _SIZE_HINT)
    return validate_digit_count(value)


def _iter_rational_coefficients(value: Surd) -> Iterator[RationalFunction]:
    return (c for part in value.coefficients for c in hypergeometric_sums.get_terms(part).values())


def _iter_polynomials(value: Surd) -> Iterator[fmpq_mpoly]:
    return (polynomial for c in _iter_rational_coefficients(value) for polynomial in (c.numerator, c.denominator))


def _count_polynomial_terms(value: Surd) -> int:
    return sum(map(len, _iter_polynomials(value)))
