"""Rigorous evaluation of an expression at a point, in FLINT's ball arithmetic.

A value is an exact rational number as long as possible, and otherwise a ball that contains the true value. Roots,
logarithms and non-integer powers are evaluated only for positive arguments, so no branch is chosen.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from flint import acb, arb, ctx, fmpq

from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms, make_symbol
from reptheory.model.scope import Scope
from reptheory.proofs.analysis.closed_forms import substitute_closed_forms
from reptheory.proofs.analysis.domains import AnalyticDomain
from reptheory.proofs.analysis.expressions import INFINITY, Expression
from reptheory.proofs.analysis.normalization import compute_shift_ratio, normalize
from reptheory.proofs.analysis.signs import PRECISION_BITS, enclose_constant, to_rational_endpoint
from reptheory.proofs.analysis.terms import ONE, Term
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import StepBudget, UndecidedError

type Enclosure = fmpq | acb
MEROMORPHIC_FUNCTIONS = ("exp", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth", "erf", "gamma", "rgamma")
_MAX_EXACT_BITS = 4000
_MAX_EXACT_FACTORIAL = 400
_SERIES_LENGTHS = (80, 600)
_QUADRATURE_TOLERANCE = 2.0**-40
_QUADRATURE_EVALUATIONS = 1500


class NoEnclosureError(UndecidedError):
    """The expression is undefined at the point, or no finite ball was found for it."""


def enclose_value(expression: Expression, point: Mapping[str, int | fmpq], budget: StepBudget) -> Enclosure:
    """Return the exact value of `expression` at `point`, or a ball that contains it.

    Raises NoEnclosureError unless the expression is certainly defined there, and UndecidedError past the budget.

    Examples
    --------
    >>> from reptheory.proofs.analysis.expressions import apply_function
    >>> enclose_value(apply_function("log", make_symbol("x")), {"x": 2}, StepBudget()).real.str(10, radius=False)
    '0.6931471806'
    """
    with ctx.workprec(PRECISION_BITS):
        return _BallEvaluator({name: fmpq(x) for name, x in point.items()}, budget).evaluate(expression)


@dataclass(frozen=True)
class _BallEvaluator:
    """Evaluates at `values`. If `needs_analytic` is True, a function must be analytic on the ball of its argument."""

    values: Mapping[str, Enclosure]
    budget: StepBudget
    needs_analytic: bool = False

    def evaluate(self, expression: Expression) -> Enclosure:
        self.budget.charge()
        try:
            value = self.evaluate_node(expression)
        except ZeroDivisionError:
            raise NoEnclosureError("a divisor is 0") from None
        if isinstance(value, fmpq):
            return value if value.height_bits() <= _MAX_EXACT_BITS else acb(value)
        if not value.is_finite():
            raise NoEnclosureError(f"{expression.kind} has no finite value")
        return value

    def evaluate_node(self, expression: Expression) -> Enclosure:
        kind = expression.kind
        match kind:
            case "rational":
                return self.evaluate_rational(expression.value)
            case "pi" | "I":
                return acb.pi() if kind == "pi" else acb(0, 1)
            case "Sum" | "Product" if expression.children[2] != INFINITY:
                first, last = (self.evaluate(limit) for limit in expression.children[1:])
                return self.reduce_range(expression, -_compute_floor(-first), _compute_floor(last))
            case "Sum" | "Integral" | "Limit":
                return self.evaluate_improper(expression)
        arguments = [self.evaluate(child) for child in expression.children]
        is_real = bool(arguments) and "I" not in expression.children[0].kinds
        match kind, arguments:
            case "add", _:
                return sum(arguments, fmpq(0))
            case "multiply", _:
                return math.prod(arguments, start=fmpq(1))
            case "power", [base, exponent]:
                return self.evaluate_power(base, exponent, is_real=is_real)
            case "binomial", [upper, fmpq() as lower] if lower.q == 1:
                factor_count = max(int(lower.p), 0)
                self.budget.charge(
                    factor_count // 8 + factor_count**2 // 4000
                )  # the exact product grows with each factor
                return math.prod(((upper - i) / (i + 1) for i in range(int(lower.p))), start=fmpq(int(lower >= 0)))
            case "log", [argument] if is_real and acb(argument).real > 0:
                return fmpq(0) if isinstance(argument, fmpq) and argument == 1 else acb(argument).log()
            case "abs", [fmpq() as argument]:
                return abs(argument)
            case "abs", [acb() as argument] if is_real and (argument.real > 0 or argument.real < 0):
                return argument if argument.real > 0 else -argument
            case "abs", [acb() as argument] if not self.needs_analytic:
                return acb(abs(argument))
            case "floor", [argument] if is_real:
                return fmpq(_compute_floor(argument))
            case "gamma" | "rgamma", [fmpq() as x] if x.q == 1 and x <= _MAX_EXACT_FACTORIAL:
                reciprocal = fmpq(1, math.factorial(int(x.p) - 1)) if x > 0 else fmpq(0)
                return reciprocal if kind == "rgamma" else 1 / reciprocal
            case _, [argument] if kind in MEROMORPHIC_FUNCTIONS:
                value: acb = getattr(acb(argument), kind)()
                return value
        raise NoEnclosureError(f"{kind} has no value at this point")

    def evaluate_rational(self, function: RationalFunction) -> Enclosure:
        if (constant := function.constant) is not None:
            return constant
        parts: list[Enclosure] = []
        for polynomial in (function.numerator, function.denominator):
            self.budget.charge(len(polynomial))
            names, total = polynomial.context().names(), list[Enclosure]()
            for powers, c in get_polynomial_terms(polynomial).items():
                total.append(math.prod((self.values[x] ** p for x, p in zip(names, powers, strict=True) if p), start=c))
            parts.append(sum(total, fmpq(0)))
        return parts[0] / parts[1]

    def evaluate_power(self, base: Enclosure, exponent: Enclosure, *, is_real: bool) -> Enclosure:
        if isinstance(exponent, fmpq) and exponent.q == 1:
            if isinstance(base, fmpq) and base.height_bits() * abs(exponent.p) <= _MAX_EXACT_BITS:
                return base ** int(exponent.p)
            self.budget.charge(exponent.height_bits())
            return acb(base) ** exponent.p
        base_ball, exponent_ball = acb(base), acb(exponent)
        if is_real and base_ball.real > 0:
            return base_ball**exponent_ball
        if is_real and isinstance(base, fmpq) and base == 0 and exponent_ball.real > 0:
            return base
        is_near_zero = abs(base_ball) < _QUADRATURE_TOLERANCE**0.5 and base_ball.contains(0)
        is_integrand = self.is_integrating and not self.needs_analytic
        if is_real and is_near_zero and is_integrand and isinstance(exponent, fmpq) and exponent > 0:
            # Near a zero of the base, such as an endpoint, a small disc contains the values of every branch.
            radius = (base_ball.abs_upper() ** arb(exponent)).upper() if not base_ball.is_zero() else arb(0)
            return acb(arb(0, radius), arb(0, radius))
        raise NoEnclosureError("the base of a non-integer power is not positive")

    @property
    def is_integrating(self) -> bool:
        """Whether a symbol is the variable of a quadrature."""
        return any(isinstance(value, acb) for value in self.values.values())

    def bind(self, name: str, value: Enclosure) -> _BallEvaluator:
        return replace(self, values={**self.values, name: value})

    def reduce_range(self, expression: Expression, first: int, last: int) -> Enclosure:
        self.budget.charge(max(last - first, 0))
        body, name = expression.children[0], expression.name
        terms = (self.bind(name, fmpq(i)).evaluate(body) for i in range(first, last + 1))
        return sum(terms, fmpq(0)) if expression.kind == "Sum" else math.prod(terms, start=fmpq(1))

    def evaluate_improper(self, expression: Expression) -> Enclosure:
        """Evaluate an integral, a series or a limit: by its closed form, by quadrature, or with a bound on its tail."""
        exact_values = {name: value for name, value in self.values.items() if isinstance(value, fmpq)}
        if self.is_integrating:
            raise NoEnclosureError("an integral, a series or a limit is inside an integral")
        expression = expression.substitute(exact_values)
        domain = AnalyticDomain(Region(Scope(), ()), self.budget)
        with suppress(UndecidedError, ZeroDivisionError):
            return self.evaluate(substitute_closed_forms(expression, domain, []))
        if expression.kind == "Limit":
            raise NoEnclosureError("the limit was not found")
        if expression.kind == "Integral":
            return self.integrate(expression)
        first = -_compute_floor(-self.evaluate(expression.children[1]))
        for length in _SERIES_LENGTHS:
            with suppress(UndecidedError):
                radius = self.bound_tail(expression, max(first, 0) + length, domain)
                return self.reduce_range(expression, first, max(first, 0) + length - 1) + acb(arb(0, radius))
        raise NoEnclosureError("no bound on the tail of a series was found")

    def integrate(self, expression: Expression) -> acb:
        body, *limits = expression.children
        if any("I" in limit.kinds for limit in limits):
            raise NoEnclosureError("a limit of an integral may be complex")
        lower, upper = (acb(self.evaluate(limit)) for limit in limits)

        def evaluate_integrand(x: acb, needs_analytic: bool) -> acb:
            try:
                return acb(replace(self.bind(expression.name, x), needs_analytic=needs_analytic).evaluate(body))
            except UndecidedError:
                return acb(arb.nan(), arb.nan())

        tolerance = _QUADRATURE_TOLERANCE
        value = acb.integral(
            evaluate_integrand, lower, upper, rel_tol=tolerance, abs_tol=tolerance, eval_limit=_QUADRATURE_EVALUATIONS
        )
        return value if "I" in body.kinds or not value.is_finite() else acb(value.real)

    def bound_tail(self, expression: Expression, start: int, domain: AnalyticDomain) -> arb:
        """Bound the sum of |t(j)| over j >= `start` by Kummer's test.

        If w >= 0 and w(j) - w(j + 1) |t(j + 1) / t(j)| >= 1, the sum telescopes to at most w(start) |t(start)|.
        """
        name = expression.name
        j, bound = make_symbol(name), arb(0)
        domain = domain.add_integer(name).restrict(j, ">=", start)
        for term in normalize(expression.children[0], domain):
            ratio = compute_shift_ratio(term, name, domain)
            if (factor := enclose_constant([Term(ONE, ratio.powers)])) is None or not domain.has_sign(
                term.coefficient, "!="
            ):
                raise NoEnclosureError("the terms of a series have no rational ratio")
            function = ratio.coefficient * term.coefficient.substitute({name: j + 1}) / term.coefficient
            function *= (1 if domain.decide(function, ">=") else -1) * to_rational_endpoint(abs(factor), -1)
            for weight in (ONE * 2, ONE * 16, ONE * 1024, j * 2, j * 16):
                if domain.has_sign(weight - weight.substitute({name: j + 1}) * function - 1, ">="):
                    bound += abs(acb(self.bind(name, fmpq(start)).evaluate(term.to_expression() * weight)))
                    break
            else:
                raise NoEnclosureError("the series was not shown to converge")
        return bound.upper()


def _compute_floor(value: Enclosure) -> int:
    floor = (
        value.floor() if isinstance(value, fmpq) else value.real.floor().unique_fmpz() if abs(value) < 2**64 else None
    )
    if floor is None:
        raise NoEnclosureError("the ball under a floor contains an integer")
    return int(floor)
