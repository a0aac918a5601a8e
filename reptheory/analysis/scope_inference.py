"""Inference of a problem's scope: the sizes and parameter values at which its formulas hold."""

from typing import NamedTuple

import sympy

from reptheory.errors import PostselectionError, format_count, quote_value
from reptheory.exact.domains import Surd, make_symbol, try_get_int
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.sympy_conversion import from_sympy_rational
from reptheory.model.observables import OperatorExpression, SymbolicFockProjector
from reptheory.model.postselection_conditions import iter_comparisons
from reptheory.model.problem import Problem
from reptheory.model.scope import Scope, SignCondition, SizeBound
from reptheory.model.states import SymbolicFockState
from reptheory.model.symbolic_sizes import (
    MODES_SYMBOL,
    Size,
    collect_size_symbols,
    is_growing_polynomial,
    normalise_size,
    substitute_size,
    try_get_numeric_size,
)


def validate_acceptance(problem: Problem, acceptance: Surd) -> None:
    """Raise an error that names the cause if `acceptance`, the mean acceptance of `problem`, is 0."""
    if not acceptance:
        raise _make_zero_acceptance_error(problem)


def compute_min_sizes(problem: Problem, acceptance: Surd) -> dict[str, int]:
    """Return the minimum of each symbolic size at which `problem` is defined and its `acceptance` is not zero."""
    validate_acceptance(problem, acceptance)
    min_sizes = {"m": 2} if problem.modes == MODES_SYMBOL else {}
    if isinstance(problem.state, SymbolicFockState):
        min_sizes |= dict.fromkeys(sorted(problem.state.symbols), 1)
    for constraint in _collect_size_constraints(problem):
        if name := _find_increasing_symbol(constraint):
            min_sizes[name] = _find_threshold(constraint, min_sizes[name])
    if not collect_size_symbols(problem.photons):
        while min_sizes and not acceptance.substitute(min_sizes):  # a nonzero rational function has finitely many roots
            min_sizes["m"] += 1
    elif len(names := collect_size_symbols(problem.photons)) == 1:
        [name] = names
        min_sizes[name] = _find_first_accepted_size(problem, acceptance, name, min_sizes[name])
    return min_sizes


def build_scope(problem: Problem, min_sizes: dict[str, int], acceptance: Surd) -> Scope:
    """Return the scope of `problem`: the minimum sizes, the inequalities between sizes, and the parameter conditions.

    Parameters
    ----------
    problem : Problem
        The problem that the formulas describe.
    min_sizes : dict of str to int
        The result of `compute_min_sizes`.
    acceptance : Surd
        The mean acceptance. With several symbolic photon numbers, the scope requires it to be nonzero.
    """
    bounds = [SizeBound(make_symbol(name), ">=", size) for name, size in min_sizes.items()]
    bounds += [
        _to_bound(constraint)
        for constraint in _collect_size_constraints(problem)
        if not _is_implied(constraint, min_sizes)
    ]
    conditions = problem.constraints.conditions
    if len(collect_size_symbols(problem.photons)) > 1 and problem.requested_rule.condition is not True:
        conditions += (SignCondition(acceptance, "!="),)
    return Scope(tuple(dict.fromkeys(bounds)), conditions)


def intersect_scopes(first_scope: Scope, second_scope: Scope) -> Scope:
    """Return the scope in which `first_scope` and `second_scope` both hold, with one constant lower bound per size."""
    bounds: dict[object, SizeBound] = {}
    for bound in (*first_scope.bounds, *second_scope.bounds):
        key = bound.left if bound.relation == ">=" and isinstance(bound.right, int) else bound
        if key not in bounds or (try_get_int(bound.right) or 0) > (try_get_int(bounds[key].right) or 0):
            bounds[key] = bound
    return Scope(tuple(bounds.values()), tuple(dict.fromkeys((*first_scope.conditions, *second_scope.conditions))))


class _SizeConstraint(NamedTuple):
    """The inequality `smaller <= larger` between two sizes."""

    smaller: Size
    larger: Size

    @property
    def slack(self) -> Size:
        """`larger - smaller`, which is non-negative where the constraint holds."""
        return normalise_size(self.larger - self.smaller)


def _collect_size_constraints(problem: Problem) -> list[_SizeConstraint]:
    """Return the symbolic constraints under which the state, observable and postselection condition fit the modes."""
    modes, state, observable = problem.modes, problem.state, problem.observable
    constraints = [] if isinstance(modes, int) else [_SizeConstraint(max(2, problem.rule.support_width), modes)]
    if isinstance(observable, OperatorExpression):
        constraints.append(_SizeConstraint(observable.support_width, modes))
    for required_state in (state, *([observable.state] if isinstance(observable, SymbolicFockProjector) else [])):
        if isinstance(required_state, SymbolicFockState):
            constraints += [
                _SizeConstraint(required_state.listed_mode_count, modes),
                _SizeConstraint(1, required_state.photons),
                *(_SizeConstraint(0, run_size) for run_size in required_state.run_sizes),
            ]
        else:
            constraints.append(_SizeConstraint(required_state.support_width, modes))
    if (
        isinstance(observable, OperatorExpression)
        and not problem.conserves_particle_number
        and not isinstance(modes, int)
    ):
        # Under matchgates, an operator on all the modes has a further term, from the parity.
        constraints.append(_SizeConstraint(max(observable.support_width, problem.rule.support_width) + 1, modes))
    if problem.rule.unbunched and problem.photons != sympy.oo:
        constraints.append(_SizeConstraint(problem.photons, modes))
    return [constraint for constraint in constraints if collect_size_symbols(constraint.slack)]


def _to_bound(constraint: _SizeConstraint) -> SizeBound:
    smaller, larger = map(from_sympy_rational, constraint)
    return SizeBound(larger, ">=", smaller) if isinstance(smaller, int) else SizeBound(smaller, "<=", larger)


def _find_increasing_symbol(constraint: _SizeConstraint) -> str | None:
    """Return the only symbol of `constraint` if the constraint holds for all its large values, and otherwise None."""
    names = collect_size_symbols(constraint.slack)
    return min(names) if len(names) == 1 and is_growing_polynomial(constraint.slack) else None


def _find_threshold(constraint: _SizeConstraint, start: int) -> int:
    """Return the smallest integer >= `start` from which the univariate `constraint` always holds."""
    polynomial = RationalFunction.from_value(from_sympy_rational(constraint.slack)).to_univariate()[0]
    if polynomial.degree() == 1:
        return max(start, int((-polynomial[0] / polynomial[1]).ceil()))
    slack = sympy.Poly(constraint.slack)
    # The largest integer that violates the constraint is adjacent to a root of the slack.
    candidates = {
        int(endpoint) + step
        for root_interval, _ in slack.intervals(eps=1)
        for endpoint in root_interval
        for step in (-1, 0, 1)
    }
    return max([start, *(candidate + 1 for candidate in candidates if slack.eval(candidate) < 0)])


def _is_implied(constraint: _SizeConstraint, min_sizes: dict[str, int]) -> bool:
    """Return whether `min_sizes` implies `constraint`.

    It does if `min_sizes` was computed from it, or if its slack has no negative coefficient when each size is
    counted from its minimum.
    """
    shifted_slack = substitute_size(
        constraint.slack, {name: make_symbol(name) + size for name, size in min_sizes.items()}
    )
    return bool(_find_increasing_symbol(constraint)) or all(
        coefficient >= 0 for coefficient in sympy.Poly(shifted_slack).coeffs()
    )


def _find_first_accepted_size(problem: Problem, acceptance: Surd, symbol_name: str, start: int) -> int:
    """Return the smallest value >= `start` of the size `symbol_name` at which `acceptance` is not zero.

    The search is finite, since photons beyond those that the postselection condition counts change nothing.
    """
    rule = problem.requested_rule
    max_size = start + rule.support_width + sum(count.value + 1 for count in iter_comparisons(rule.condition))
    for size in range(start, max_size + 1):
        if any(
            (try_get_numeric_size(substitute_size(constraint.slack, {symbol_name: size})) or 0) < 0
            for constraint in _collect_size_constraints(problem)
        ):
            break
        if acceptance.substitute({symbol_name: size}):
            return size
    raise _make_zero_acceptance_error(problem)


def _make_zero_acceptance_error(problem: Problem) -> PostselectionError:
    """Return the error for a postselection condition that accepts no outcome, with its cause."""
    if zero_options := " and ".join(problem.total_loss_options):
        return PostselectionError(
            f"The postselection condition {quote_value(problem.rule)} accepts no outcome that"
            f" {quote_value(problem.state)} can give with a value of 0 in {zero_options}, so there is nothing to"
            " measure. Use values above 0, or relax `postselect`."
        )
    if not problem.conserves_particle_number:
        return PostselectionError(
            f"The postselection condition {quote_value(problem.rule)} accepts no outcome that"
            f" {quote_value(problem.state)} can give with {problem.ensemble_description}, which conserves the parity of"
            " the particle number. Relax `postselect`, or change `state`."
        )
    if problem.circuit:
        return PostselectionError(
            f"The postselection condition {quote_value(problem.rule)} accepts no outcome that"
            f" {quote_value(problem.state)} can give in this circuit ({problem.circuit.label}), so there is nothing to"
            " measure. Relax `postselect`, or use a deeper circuit."
        )
    return PostselectionError(
        f"The postselection condition {quote_value(problem.rule)} accepts no outcome of"
        f" {format_count(problem.photons, problem.statistics.particle_name)} in {format_count(problem.modes, 'mode')},"
        " so there is nothing to measure."
        " Relax `postselect`, or change `modes` or `photons`."
    )
