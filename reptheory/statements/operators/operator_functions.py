"""The names and functions of statements that denote operators: X, Y, the sl2 maps and the mode operators."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.exact.domains import Argument, Surd, binomial
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import IMAGINARY, ONE
from reptheory.limits import MAX_OPERATOR_POWER
from reptheory.model.scope import SizeBound
from reptheory.model.statistics import FERMIONS, Statistics
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.step_budget import UndecidedError
from reptheory.proofs.verdicts import Comparison, Verdict
from reptheory.statements import checked_arithmetic
from reptheory.statements.context import (
    EvaluationContext,
    OperatorValue,
    StatementFunction,
    StatementNamespace,
    StatementValue,
    to_rational_argument,
    to_scalar,
)
from reptheory.statements.operators.mode_expressions import MODE_OPERATOR_NAMES, ModeExpression, decide_mode_identity
from reptheory.statements.operators.sector_expressions import SectorExpression
from reptheory.statements.operators.sector_prover import decide_sector_relation

_ASSUMED_EIGENVALUES = (
    "Eq. (2) and the library's values of RL, H and the Casimir on a component, which the full report proves"
)
_OPERATOR_LIKE_NAMES = ("a", "rho", "sigma")
_MIXED_OPERATORS_MESSAGE = (
    "it mixes mode operators such as a0 with X, Y or the maps on a sector; state the two kinds separately"
)


@dataclass(frozen=True)
class SectorOperatorValue(OperatorValue):
    """An operator on one photon-number sector, or a scalar that depends on the arbitrary operators X and Y."""

    expression: SectorExpression

    def add(self, other: StatementValue, context: EvaluationContext) -> StatementValue:
        """Return self + other."""
        return _charge_and_wrap(self.expression + _to_sector_expression(other, context), context)

    def multiply(self, other: StatementValue, context: EvaluationContext) -> StatementValue:
        """Return self * other."""
        return _charge_and_wrap(self.expression * _to_sector_expression(other, context), context)

    def sum_over_index(
        self, index: str, lower: Argument, upper: Argument, context: EvaluationContext
    ) -> StatementValue:
        """Return the sum over an index."""
        if not all(
            RationalFunction.from_value(limit).symbols <= context.region.integer_symbols for limit in (lower, upper)
        ):
            raise UndecidedError("the limits of a sum of operators contain a real parameter")
        return _charge_and_wrap(self.expression.sum_over_index(index, lower, upper), context)

    def decide_relation(self, relation: Comparison, other: StatementValue, context: EvaluationContext) -> Verdict:
        """Decide the relation for all operators X and Y."""
        _reject_operator_like_names(context)
        return decide_sector_relation(
            self.expression, relation, _to_sector_expression(other, context), context.region, context.obligations
        )


@dataclass(frozen=True)
class ModeOperatorValue(OperatorValue):
    """A polynomial in the mode operators."""

    expression: ModeExpression

    def add(self, other: StatementValue, context: EvaluationContext) -> StatementValue:
        """Return self + other."""
        return ModeOperatorValue(self.expression + _to_mode_expression(other, context))

    def multiply(self, other: StatementValue, context: EvaluationContext) -> StatementValue:
        """Return self * other."""
        return ModeOperatorValue(self.expression * _to_mode_expression(other, context))

    def raise_to_power(self, exponent: Argument, context: EvaluationContext) -> StatementValue:
        """Return the identity for `exponent` 0. Other exponents that reach this method are unsupported."""
        return (
            ModeOperatorValue(ModeExpression.from_value(1))
            if exponent == 0
            else super().raise_to_power(exponent, context)
        )

    def decide_relation(self, relation: Comparison, other: StatementValue, context: EvaluationContext) -> Verdict:
        """Decide the relation on all of Fock space, wherever no index is negative."""
        _reject_operator_like_names(context)
        right = _to_mode_expression(other, context)
        for index in sorted(self.expression.indices | right.indices, key=str):
            if not context.region.is_non_negative(index):
                context.log.bounds.append(SizeBound(index, ">=", 0))
        _append_once(context.log.remarks, "on all of Fock space")
        return decide_mode_identity(
            self.expression,
            relation,
            right,
            context.region,
            context.obligations,
            statistics=context.assumptions.statistics,
        )


def register_operators(namespace: StatementNamespace) -> None:
    """Add X, Y, the maps on a sector, and the mode operators to `namespace`."""
    namespace.named_values |= {name: partial(_evaluate_arbitrary_operator, name) for name in "XY"} | {
        "Id": lambda _: ONE
    }
    for name, apply in (("L", SectorExpression.apply_lowering), ("R", SectorExpression.apply_raising)):
        namespace.functions[name] = StatementFunction(
            _wrap_sector_map(apply), apply_repeatedly=partial(_apply_ladder_power, name, apply)
        )
    for name, apply_once in (("H", SectorExpression.apply_grading), ("casimir", SectorExpression.apply_casimir)):
        namespace.functions[name] = StatementFunction(
            _wrap_sector_map(apply_once), apply_repeatedly=partial(_apply_constant_power, _wrap_sector_map(apply_once))
        )
    namespace.functions |= {
        f"{name}_": StatementFunction(partial(_evaluate_mode_operator, name), integer_arguments=(0,))
        for name in MODE_OPERATOR_NAMES
    }
    for names, function in {
        "P": StatementFunction(
            _evaluate_projection,
            (2, 3),
            apply_repeatedly=partial(_apply_constant_power, _evaluate_projection),
            script_count=1,
            integer_arguments=(0,),
        ),
        "trace Tr tr": StatementFunction(_wrap_sector_map(SectorExpression.compute_trace)),
        "inner": StatementFunction(_evaluate_inner_product, (2,)),
        "weight": StatementFunction(_evaluate_component_norm, (2,), integer_arguments=(0,)),
        "conj conjugate Conjugate": StatementFunction(_evaluate_conjugate),
        "dagger Dagger": StatementFunction(_evaluate_adjoint, takes_operators=True),
        "commutator Commutator": StatementFunction(partial(_evaluate_bracket, -ONE), (2,), takes_operators=True),
        "anticommutator": StatementFunction(partial(_evaluate_bracket, ONE), (2,), takes_operators=True),
        "parity": namespace.functions["parity_"],
        "click": namespace.functions["click_"],
        "delta KroneckerDelta": StatementFunction(_evaluate_kronecker_delta, (2,), integer_arguments=(0, 1)),
    }.items():
        namespace.functions |= dict.fromkeys(names.split(), function)


def _evaluate_component_norm(context: EvaluationContext, k: StatementValue, operand: StatementValue) -> StatementValue:
    """Return the squared Hilbert-Schmidt norm of component `k` of `operand`."""
    projection = _evaluate_projection(context, k, operand)
    return _evaluate_inner_product(context, projection, projection)


def _reject_operator_like_names(context: EvaluationContext) -> None:
    """Reject an undeclared name that looks like an operator. As a scalar it would commute and give false proofs."""
    for name in sorted(context.log.variables - context.assumptions.declared_names):
        if name[0].isupper() or name in _OPERATOR_LIKE_NAMES:
            raise InputError(
                f"{name} occurs with operators, but it is not one. The arbitrary operators are X and Y, a map needs"
                f" brackets, as in L(R(X)), and a mode operator an index, as in a0. If {name} is a number, declare it"
                " with `assume` or `parameters`."
            )


def resolve_statistics(context: EvaluationContext) -> Statistics:
    """Return the statistics of the statement, and record it in the scope unless it is the default."""
    if context.assumptions.statistics == FERMIONS:
        _append_once(context.log.remarks, "fermionic statistics")
    return context.assumptions.statistics


def _append_once(entries: list[str], entry: str) -> None:
    if entry not in entries:
        entries.append(entry)


def _charge_and_wrap(expression: SectorExpression, context: EvaluationContext) -> SectorOperatorValue:
    """Charge the cost of the coefficients of `expression`, validate their size, and wrap it as a value."""
    for c in expression.terms.values():
        checked_arithmetic.add_values(c, c, context)  # charges the budget, and raises if c is too large
    return SectorOperatorValue(expression)


def _evaluate_arbitrary_operator(name: str, context: EvaluationContext) -> StatementValue:
    statistics = context.assumptions.statistics
    _append_once(context.log.remarks, f"every operator {name} on n {statistics.particle_name}s in m modes")
    return SectorOperatorValue(SectorExpression.from_variable(name, statistics) * _to_sector_expression(ONE, context))


def _to_sector_expression(value: StatementValue, context: EvaluationContext) -> SectorExpression:
    """Convert `value` to a sector expression, and record m and n as variables of the statement."""
    if unavailable_sizes := sorted(
        {"m", "n"} & (context.bindings.keys() | dict(context.assumptions.fixed_sizes).keys())
    ):
        raise InputError(
            f"Operators act on n photons in m modes, but here {unavailable_sizes[0]} is an index, or an option"
            " fixes it. Rename the index or remove the option, and"
            f" fix the size with an assumption such as {unavailable_sizes[0]} == 3."
        )
    for size in "mn":
        context.use_variable(size)
    _append_once(context.log.assumed_results, _ASSUMED_EIGENVALUES)
    statistics = resolve_statistics(context)
    if isinstance(value, SectorOperatorValue):
        return value.expression
    if isinstance(value, OperatorValue):
        raise UndecidedError(_MIXED_OPERATORS_MESSAGE)
    return SectorExpression.from_value(value, statistics)


def _to_mode_expression(value: StatementValue, context: EvaluationContext) -> ModeExpression:
    """Convert `value` to a mode expression. A coefficient may not contain n, which is not fixed on Fock space."""
    if isinstance(value, ModeOperatorValue):
        context.log.budget.charge(value.expression.cost)
        return value.expression
    if isinstance(value, OperatorValue):
        raise UndecidedError(_MIXED_OPERATORS_MESSAGE)
    if "n" in value.symbols:
        raise InputError(
            "An identity among mode operators holds on all of Fock space, where n is not a number. Write the photon"
            " number as n0 + n1 + ..., or give the coefficient another name."
        )
    return ModeExpression.from_value(value)


def _to_integer_argument(value: StatementValue | Argument, description: str, context: EvaluationContext) -> Argument:
    """Return `value` as an integer polynomial, or raise InputError. `description` names it in the message."""
    number = to_rational_argument(value, description) if isinstance(value, Surd | OperatorValue) else value
    if not is_integer_polynomial(RationalFunction.from_value(number), context.region):
        raise InputError(f"{description} is {number}, but it must be an integer for all values of the variables.")
    return number


def _wrap_sector_map(
    apply: Callable[[SectorExpression], SectorExpression],
) -> Callable[[EvaluationContext, StatementValue], StatementValue]:
    """Return a statement function that calls `apply` on its argument as a sector expression."""
    return lambda context, operand: _charge_and_wrap(apply(_to_sector_expression(operand, context)), context)


def _apply_ladder_power(
    name: str,
    apply: Callable[[SectorExpression, Argument], SectorExpression],
    context: EvaluationContext,
    exponent: Argument,
    operand: StatementValue,
) -> StatementValue:
    """Apply the ladder map `name`, L or R, `exponent` times. The exponent may be symbolic."""
    exponent = _to_integer_argument(exponent, f"The power of {name}", context)
    if isinstance(exponent, int):
        validate_size(abs(exponent), MAX_OPERATOR_POWER, f"The power of {name}", "Use a variable as the power.")
    context.record_obligation("non-negative", exponent, f"the power {exponent} of {name} is negative")
    return _charge_and_wrap(apply(_to_sector_expression(operand, context), exponent), context)


def _apply_constant_power(
    apply: Callable[..., StatementValue], context: EvaluationContext, exponent: Argument, *arguments: StatementValue
) -> StatementValue:
    """Call `apply` on the last of `arguments` `exponent` times. The exponent must be a constant."""
    if not isinstance(exponent, int) or not 0 <= exponent <= MAX_OPERATOR_POWER:
        raise UndecidedError(f"a power of H, P or the Casimir must be an integer from 0 to {MAX_OPERATOR_POWER}")
    *leading_arguments, operand = arguments
    for _ in range(exponent):
        operand = apply(context, *leading_arguments, operand)
    return operand


def _evaluate_projection(context: EvaluationContext, k: StatementValue, *arguments: StatementValue) -> StatementValue:
    """Return component `k` of the last of `arguments`. One before it is the photon number that its sector must have."""
    expression = _to_sector_expression(arguments[-1], context)
    if len(arguments) > 1:
        photons = _to_integer_argument(arguments[0], "The photon number of a projector", context)
        expression = expression.to_operator(RationalFunction.from_value(photons))
    return _charge_and_wrap(
        expression.project_onto_component(_to_integer_argument(k, "The component", context)), context
    )


def _evaluate_inner_product(context: EvaluationContext, left: StatementValue, right: StatementValue) -> StatementValue:
    return _charge_and_wrap(
        _to_sector_expression(left, context).compute_inner_product(_to_sector_expression(right, context)), context
    )


def _evaluate_conjugate(context: EvaluationContext, operand: StatementValue) -> StatementValue:
    if isinstance(operand, SectorOperatorValue):
        return SectorOperatorValue(operand.expression.conjugate())
    return to_scalar(operand, "The argument of conj").conjugate()


def _validate_operator_operand(operand: StatementValue, position: str) -> None:
    """Reject a scalar formula in the position of an operator, since it would commute with everything."""
    if isinstance(operand, Surd) and operand.symbols:
        raise InputError(
            f"{quote_value(operand)} is {position}, but it is a number and not an operator. Write mode operators"
            " with an index, as in a0, and the conjugate of a number as conj(x)."
        )


def _evaluate_adjoint(context: EvaluationContext, operand: StatementValue) -> StatementValue:
    _reject_operator_like_names(context)
    _validate_operator_operand(operand, "under a dagger")
    return (
        ModeOperatorValue(operand.expression.adjoint())
        if isinstance(operand, ModeOperatorValue)
        else _evaluate_conjugate(context, operand)
    )


def _evaluate_bracket(
    sign: Surd, context: EvaluationContext, left: StatementValue, right: StatementValue
) -> StatementValue:
    """Return left right + `sign` right left."""
    _reject_operator_like_names(context)
    for operand in (left, right):
        _validate_operator_operand(operand, "in a commutator")
    signed_reverse_product = checked_arithmetic.multiply_values(
        sign, checked_arithmetic.multiply_values(right, left, context), context
    )
    return checked_arithmetic.add_values(
        checked_arithmetic.multiply_values(left, right, context), signed_reverse_product, context
    )


def _to_mode_index(value: StatementValue, context: EvaluationContext) -> Argument:
    """Return `value` as a mode index. In an index, i is a variable instead of the imaginary unit."""
    index = to_scalar(value, "An index")
    if not index.is_real:
        real_part = (index + index.conjugate()) / 2
        index = real_part + (index - real_part) / IMAGINARY * context.use_variable("i")
    return _to_integer_argument(index, "An index", context)


def _evaluate_mode_operator(name: str, context: EvaluationContext, index: StatementValue) -> StatementValue:
    mode = _to_mode_index(index, context)
    if isinstance(mode, int) and mode < 0:
        raise InputError(f"There is no mode {mode}. Modes count from 0.")
    return ModeOperatorValue(ModeExpression.from_name(name, mode, resolve_statistics(context)))


def _evaluate_kronecker_delta(
    context: EvaluationContext, left: StatementValue, right: StatementValue
) -> StatementValue:
    return Surd.from_value(binomial(0, _to_mode_index(left, context) - _to_mode_index(right, context)))
