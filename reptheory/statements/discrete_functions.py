"""The unit step of Iverson brackets and the double factorial, written with binomials and factorials."""

from functools import partial

from reptheory.exact.domains import Surd, make_symbol
from reptheory.exact.hypergeometric_sums import binomial, build_finite_sum, factorial, power
from reptheory.exact.rational_functions import RationalFunction
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements import checked_arithmetic
from reptheory.statements.context import EvaluationContext, StatementFunction, StatementValue, to_rational_argument


def _evaluate_step(context: EvaluationContext, value: StatementValue) -> Surd:
    """Return 1 if `value` >= 0 and 0 otherwise. For an integer, that is C(value, value)."""
    argument = RationalFunction.from_value(to_rational_argument(value, "A side of an Iverson bracket"))
    if argument.constant is not None:
        return Surd.from_value(int(argument.constant >= 0))
    if not is_integer_polynomial(argument, context.region):
        raise UndecidedError(f"an Iverson bracket compares integers, but {argument} may not be one")
    return Surd.from_value(binomial(argument, argument))


def _evaluate_double_factorial(exponent: int, context: EvaluationContext, value: StatementValue) -> Surd:
    """Return (value!!)^exponent, for `exponent` 1 or -1. It is 2^h h! C(value/2, h) with h = ceil(value/2)."""
    argument = RationalFunction.from_value(to_rational_argument(value, "The argument of a double factorial"))
    context.record_integer_obligation("the argument of a double factorial", argument, -1)
    if is_integer_polynomial(half := argument / 2, context.region):
        return (checked_arithmetic.compute_factorial(half, context) * power(2, half)) ** exponent
    if is_integer_polynomial(half := (argument + 1) / 2, context.region):
        quotient = checked_arithmetic.compute_factorial(2 * half, context)
        return (quotient / _evaluate_double_factorial(1, context, Surd.from_value(2 * half))) ** exponent
    if argument.constant is not None:
        raise ZeroDivisionError("the argument of a double factorial is not an integer")
    index = make_symbol(context.add_index("h", 0, 0)[0])
    return Surd.from_value(
        build_finite_sum(
            lambda h: (power(2, h) * factorial(h) * binomial(argument / 2, h)) ** exponent,
            index,
            argument / 2,
            (argument + 1) / 2,
        )
    )


DISCRETE_FUNCTIONS = {
    "UnitStep": StatementFunction(_evaluate_step),
    "factorial2": StatementFunction(
        partial(_evaluate_double_factorial, 1),
        apply_reciprocal=partial(_evaluate_double_factorial, -1),
        integer_arguments=(0,),
    ),
}
"""The functions by their canonical names."""
