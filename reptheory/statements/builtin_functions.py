"""The built-in functions and constants of statements, including the library's d(k), c(k) and D."""

from dataclasses import replace
from functools import partial

from flint import fmpq

from reptheory.exact import hypergeometric_sums
from reptheory.exact.domains import Argument, Surd
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import IMAGINARY
from reptheory.model.statistics import BOSONS, FERMIONS
from reptheory.parsing.function_table import list_aliases
from reptheory.parsing.syntax_tree import Node
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements import checked_arithmetic
from reptheory.statements.analytic_statements import register_analytic_functions
from reptheory.statements.context import (
    EvaluationContext,
    StatementFunction,
    StatementNamespace,
    StatementValue,
    to_rational_argument,
)
from reptheory.statements.discrete_functions import DISCRETE_FUNCTIONS
from reptheory.statements.operators.operator_functions import register_operators, resolve_statistics
from reptheory.statements.problem_functions import record_constraint
from reptheory.statements.symbolic_entries import SYMBOLIC_INTEGRATE_FUNCTION
from reptheory.statements.trace_statements import TRACE_STATEMENT_FUNCTIONS
from reptheory.statements.tree_evaluation import evaluate_tree


def build_namespace() -> StatementNamespace:
    """Return a new namespace with all built-in functions, constants and operators."""
    namespace = StatementNamespace()
    for name, function in {
        "binomial": StatementFunction(_evaluate_binomial, (2,), integer_arguments=(1,)),
        "factorial": replace(_make_factorial_function(0), integer_arguments=(0,)),
        "gamma": _make_factorial_function(-1),
        "rf": StatementFunction(_evaluate_rising_factorial, (2,), integer_arguments=(1,)),
        "ff": StatementFunction(_evaluate_falling_factorial, (2,), integer_arguments=(1,)),
        "sqrt": StatementFunction(checked_arithmetic.compute_square_root),
        "floor": StatementFunction(lambda context, x: _evaluate_floor(_to_function_argument(x), context)),
        "ceiling": StatementFunction(lambda context, x: -_evaluate_floor(-_to_function_argument(x), context)),
        "Rational": StatementFunction(
            lambda context, p, q: checked_arithmetic.multiply_values(
                p, checked_arithmetic.invert_value(q, context), context
            ),
            (2,),
        ),
        "integrate": SYMBOLIC_INTEGRATE_FUNCTION,
        **TRACE_STATEMENT_FUNCTIONS,
        **DISCRETE_FUNCTIONS,
        "d": StatementFunction(
            _evaluate_irrep_dimension,
            (1, 2),
            script_count=2,
            apply_reciprocal=_evaluate_reciprocal_dimension,
            integer_arguments=(0, 1),
        ),
        "H_": StatementFunction(_evaluate_harmonic_number, script_count=1, integer_arguments=(0,)),
        "c": StatementFunction(
            lambda context, *x: (
                _evaluate_casimir_eigenvalue(context, *x) if len(x) == 1 else _evaluate_binomial(context, *x)
            ),
            (1, 2),
            script_count=1,
            integer_arguments=(-1,),
        ),
    }.items():
        namespace.functions |= dict.fromkeys(list_aliases(name) or [name], function)
    namespace.named_values |= dict.fromkeys(("I", "i"), _evaluate_imaginary_unit)
    namespace.named_values |= dict.fromkeys(
        ("pi", "Pi"), lambda _: Surd.from_value(hypergeometric_sums.factorial(fmpq(-1, 2), 2))
    )
    namespace.named_values |= dict.fromkeys(("e", "E"), _raise_euler_unsupported)
    namespace.named_values["D"] = _evaluate_sector_dimension
    register_operators(namespace)
    register_analytic_functions(namespace)
    return namespace


def _to_function_argument(value: StatementValue) -> Argument:
    return to_rational_argument(value, "The argument of a function")


def _make_factorial_function(shift: int) -> StatementFunction:
    """Return the function x -> (x + shift)!, with its reciprocal. A `shift` of -1 gives Gamma."""

    def evaluate_power(exponent: int, context: EvaluationContext, value: StatementValue) -> Surd:
        return checked_arithmetic.compute_factorial(_to_function_argument(value) + shift, context, exponent)

    return StatementFunction(partial(evaluate_power, 1), apply_reciprocal=partial(evaluate_power, -1))


def _evaluate_imaginary_unit(context: EvaluationContext) -> Surd:
    context.log.remarks.append("i is the imaginary unit")
    return IMAGINARY


def _raise_euler_unsupported(_context: EvaluationContext) -> StatementValue:
    raise UndecidedError("e and E are Euler's number, which has no exact value")


def _evaluate_harmonic_number(context: EvaluationContext, value: StatementValue) -> StatementValue:
    """Return H_n, the sum of 1/j for j from 1 to n."""
    context.record_integer_obligation("the index of a harmonic number", _to_function_argument(value), 0)
    index, limit = Node("name", "j"), Node("name", "n")
    tree = Node("range", "Sum", (Node("inverse", "", (index,)), index, Node("number", number=fmpq(1)), limit))
    return evaluate_tree(tree, replace(context, bindings={"n": value}))


def _evaluate_binomial(context: EvaluationContext, upper_index: StatementValue, lower_index: StatementValue) -> Surd:
    return checked_arithmetic.compute_binomial(
        _to_function_argument(upper_index), _to_function_argument(lower_index), context
    )


def _evaluate_falling_factorial(context: EvaluationContext, start: StatementValue, length: StatementValue) -> Surd:
    return _evaluate_binomial(context, start, length) * checked_arithmetic.compute_factorial(
        _to_function_argument(length), context
    )


def _evaluate_rising_factorial(context: EvaluationContext, start: StatementValue, length: StatementValue) -> Surd:
    return _evaluate_falling_factorial(
        context, Surd.from_value(_to_function_argument(start) + _to_function_argument(length) - 1), length
    )


def _evaluate_floor(value: Argument, context: EvaluationContext) -> Surd:
    """Return the floor of a constant or of an integer polynomial, or raise UndecidedError."""
    function = RationalFunction.from_value(value)
    if function.constant is not None:
        return Surd.from_value(function.constant.floor())
    if is_integer_polynomial(function, context.region):
        return Surd.from_value(function)
    raise UndecidedError(
        "a floor or ceiling is supported only as the limit of a sum; state the even and odd cases separately"
    )


def _resolve_modes(context: EvaluationContext) -> Argument:
    """Return the value of m, and record that it must be an integer >= 1."""
    context.record_integer_obligation("m", modes := context.resolve_name("m"), 1)
    return modes


def _resolve_component_index(context: EvaluationContext, value: StatementValue, function_name: str) -> Argument:
    """Return `value` as the component k of d(k) or c(k), and record that it must be an integer >= 0."""
    context.record_integer_obligation(f"the argument of {function_name}", index := _to_function_argument(value), 0)
    if resolve_statistics(context) == FERMIONS:
        record_constraint(Surd.from_value(2 * index), "<=", Surd.from_value(_resolve_modes(context)), context)
    context.log.assumed_results.append(f"the library's {function_name}(k), which the full report proves")
    return index


def _evaluate_irrep_dimension(
    context: EvaluationContext, value: StatementValue, photons: StatementValue | None = None
) -> Surd:
    """Return d(k) for k = `value`. It does not depend on `photons`, which only adds the obligation k <= photons."""
    index, modes = _resolve_component_index(context, value, "d"), _resolve_modes(context)
    if photons is not None:
        context.record_integer_obligation("the photon number of d", _to_function_argument(photons), index)
        if context.assumptions.statistics == FERMIONS:
            context.record_integer_obligation("the hole number of d", modes - _to_function_argument(photons), index)
    upper_index = modes + (index - 1 if context.assumptions.statistics == BOSONS else 0)
    checked_arithmetic.compute_binomial(upper_index, index, context)  # raises if the index is too large
    return Surd.from_value(context.assumptions.statistics.dual_pair.compute_irrep_dimension(index, modes))


def _evaluate_reciprocal_dimension(
    context: EvaluationContext, value: StatementValue, photons: StatementValue | None = None
) -> Surd:
    """Return 1/d(k). For m >= 2, Weyl's formula makes it a single term, as in the library's moments."""
    dimension, modes = _evaluate_irrep_dimension(context, value, photons), _resolve_modes(context)
    if dimension.symbols and context.region.is_non_negative(modes - 2):
        dimension = Surd.from_value(
            context.assumptions.statistics.dual_pair.compute_weyl_dimension(_to_function_argument(value), modes)
        )
    return checked_arithmetic.invert_value(dimension, context)


def _evaluate_casimir_eigenvalue(context: EvaluationContext, value: StatementValue) -> Surd:
    return Surd.from_value(
        context.assumptions.statistics.dual_pair.compute_casimir_value(
            _resolve_component_index(context, value, "c"), _resolve_modes(context)
        )
    )


def _evaluate_sector_dimension(context: EvaluationContext) -> Surd:
    context.record_integer_obligation("n", photons := context.resolve_name("n"), 0)
    upper_index = _resolve_modes(context) + (photons - 1 if resolve_statistics(context) == BOSONS else 0)
    return checked_arithmetic.compute_binomial(upper_index, photons, context)
