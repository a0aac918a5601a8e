"""Evaluation of the two sides of one relation, and the verdict on it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeGuard

from reptheory.errors import InputError
from reptheory.exact.domains import Surd, make_symbol, try_get_int
from reptheory.exact.hypergeometric_sums import substitute_symbols
from reptheory.limits import MAX_PROOF_STEPS
from reptheory.parsing.syntax_tree import Node, walk_tree
from reptheory.proofs.definedness import list_conventions
from reptheory.proofs.point_evaluation import substitute_surd_with_budget
from reptheory.proofs.step_budget import StepBudget, UndecidedError
from reptheory.proofs.verdicts import Comparison, Verdict, decide
from reptheory.statements.analytic_statements import ASYMPTOTIC_RELATIONS, decide_analytically, has_analytic_notation
from reptheory.statements.context import (
    EvaluationContext,
    EvaluationLog,
    IntegerNoiseError,
    OperatorValue,
    to_rational_argument,
    to_scalar,
)
from reptheory.statements.domain_inference import infer_domains
from reptheory.statements.product_evaluation import prove_product_relation
from reptheory.statements.tree_evaluation import evaluate_tree

_MAX_POINTWISE_TESTS = 60
_STEPS_PER_POINT = 20_000
_REVERSED_RELATIONS: dict[str, Comparison] = {"==": "==", "<=": ">=", "<": ">", ">=": "<=", ">": "<"}


@dataclass(frozen=True)
class RelationOutcome:
    """The verdict on one relation, with the log of the evaluation of its sides."""

    verdict: Verdict
    log: EvaluationLog
    relation: str
    sides: tuple[Surd, Surd] | None = None
    """The values that the prover compared, if both are scalars."""
    parsed_text: str = ""
    """The syntax trees of the sides and of their definitions, as text."""


def check_relation(
    left: Node, relation: str, right: Node, context: EvaluationContext, max_photons: int = 12
) -> RelationOutcome:
    """Evaluate the trees `left` and `right`, and decide `left relation right`.

    Parameters
    ----------
    left, right : syntax tree
        The two sides.
    relation : str
        One of ==, <=, <, >=, >, ~ and ->.
    context : EvaluationContext
        The namespace and the assumptions, with a log that holds no obligations yet.
    max_photons : int
        If there is no proof for all n, each n up to this value is decided separately.
    """
    if not _is_comparison(relation) and relation not in ASYMPTOTIC_RELATIONS:
        raise InputError(f"A statement cannot use {relation}. Use ==, <=, <, >=, >, ~ or ->.")
    context = replace(context, assumptions=infer_domains((left, right), context.namespace, context.assumptions))
    while True:
        try:
            outcome = _evaluate_and_decide(left, relation, right, context, max_photons)
        except IntegerNoiseError as error:  # a problem in the statement shows that an inferred integer is real
            if error.name in context.assumptions.declared_integers:
                raise
            context.log.obligations.clear()
            context.log.written_factors.clear()
            real_names = context.assumptions.declared_reals | {error.name}
            context = replace(context, assumptions=replace(context.assumptions, declared_reals=real_names))
        else:
            context.assumptions.validate_unit_intervals(context.log.variables)
            return _withdraw_finite_counterexample(
                _withdraw_odd_counterexample(outcome), context.assumptions.limit_variable
            )


def _withdraw_odd_counterexample(outcome: RelationOutcome) -> RelationOutcome:
    """Make a refuted `outcome` inconclusive unless its counterexample is even in each variable that must be."""
    verdict = outcome.verdict
    point = verdict.counterexample.point if verdict.counterexample else {}
    for name in sorted(outcome.log.even_variables if verdict.status == "refuted" else ()):
        if (value := try_get_int(point.get(name, 1))) is None or value % 2:
            detail = f"{name} must be even, and no counterexample with an even {name} was found; write the size as 2n"
            return replace(outcome, verdict=Verdict("inconclusive", verdict.region, detail))
    return outcome


def _withdraw_finite_counterexample(outcome: RelationOutcome, limit_variable: str) -> RelationOutcome:
    """Make `outcome` inconclusive if it is refuted only at one value of a variable that tends to infinity."""
    verdict = outcome.verdict
    if verdict.counterexample is None or limit_variable not in verdict.counterexample.point:
        return outcome
    detail = f"it may be meant only for large {limit_variable}, but {verdict.detail}"
    return replace(outcome, verdict=Verdict("inconclusive", verdict.region, detail))


def _evaluate_and_decide(
    left: Node, relation: str, right: Node, context: EvaluationContext, max_photons: int
) -> RelationOutcome:
    """Evaluate both sides, and dispatch to the prover for operators or for scalars."""
    if not _is_comparison(relation):
        reason = "asymptotic relations are supported only between scalar formulas"
        verdict = decide_analytically(left, relation, right, context) or Verdict("inconclusive", context.region, reason)
        return RelationOutcome(verdict, context.log, relation)
    try:
        left_value, right_value = evaluate_tree(left, context), evaluate_tree(right, context)
        if isinstance(left_value, OperatorValue):
            return _build_operator_outcome(
                left_value.decide_relation(relation, right_value, context), relation, context
            )
        if isinstance(right_value, OperatorValue):
            return _build_operator_outcome(
                right_value.decide_relation(_REVERSED_RELATIONS[relation], left_value, context), relation, context
            )
    except ZeroDivisionError:
        raise InputError(
            "The statement has no value anywhere: it divides by 0, or has the factorial of a negative integer."
            " Check its denominators and the limits of its sums."
        ) from None
    except UndecidedError as error:
        verdict = _refute_pointwise(left, relation, right, context) or Verdict(
            "inconclusive", context.region, str(error)
        )
        if verdict.status == "inconclusive" and relation == "==":
            with suppress(UndecidedError, ZeroDivisionError):
                verdict = replace(
                    prove_product_relation(left, right, context), conventions=_collect_conventions(context)
                )
        return RelationOutcome(_refine_analytically(left, relation, right, verdict, context), context.log, relation)
    verdict = decide(left_value, relation, right_value, context.region, context.obligations)
    verdict = _refine_analytically(left, relation, right, replace(verdict, conventions=()), context)
    if verdict.status == "inconclusive" and not verdict.unproved_obligation:
        verdict = _decide_each_photon_number(left_value, relation, right_value, verdict, max_photons)
    return RelationOutcome(
        replace(verdict, conventions=_collect_conventions(context, *verdict.conventions)),
        context.log,
        relation,
        (left_value, right_value),
    )


def _refine_analytically(
    left: Node, relation: Comparison, right: Node, verdict: Verdict, context: EvaluationContext
) -> Verdict:
    """Try the analytic methods if the exact `verdict` is inconclusive, and return the more informative verdict."""
    if verdict.status != "inconclusive" or (refined := decide_analytically(left, relation, right, context)) is None:
        return verdict
    if refined.status != "inconclusive" or has_analytic_notation((left, right), context.namespace):
        return replace(refined, conventions=_collect_conventions(context, *refined.conventions))
    if verdict.unproved_obligation or verdict.detail == refined.detail:
        return verdict
    return replace(verdict, detail=f"{verdict.detail}; {refined.detail.rpartition('; ')[2]}")


def _build_operator_outcome(verdict: Verdict, relation: Comparison, context: EvaluationContext) -> RelationOutcome:
    """Return the outcome for operators, retaining the conventions of `verdict`, such as that for n < 0."""
    return RelationOutcome(
        replace(verdict, conventions=_collect_conventions(context, *verdict.conventions)), context.log, relation
    )


def _collect_conventions(context: EvaluationContext, *extra_conventions: str) -> tuple[str, ...]:
    """Return the conventions that the statement relies on as it was written, before any cancellation."""
    written = {
        convention
        for factor, factor_context in context.log.written_factors
        for convention in list_conventions(factor, factor_context.region)
    }
    return tuple(sorted(written.union(extra_conventions)))


def _is_comparison(relation: str) -> TypeGuard[Comparison]:
    return relation in _REVERSED_RELATIONS


def _refute_pointwise(left: Node, relation: Comparison, right: Node, context: EvaluationContext) -> Verdict | None:
    """Search for a counterexample to a statement that can be evaluated only at numbers, such as floor(n/2)."""
    trees = [*walk_tree(left), *walk_tree(right)]
    indices = {tree.children[1].name for tree in trees if tree.kind == "range"}
    for name in {tree.name for tree in trees if tree.kind == "name"} - indices:
        with suppress(InputError, UndecidedError, ZeroDivisionError):
            evaluate_tree(Node("name", name), context)  # records the variable in the log
    region, budget = context.region, StepBudget(MAX_PROOF_STEPS // 4)
    with suppress(UndecidedError):
        for point in islice(region.iter_points(context.log.variables), _MAX_POINTWISE_TESTS):
            fixed_sizes = {name: substitute_symbols(value, point) for name, value in context.assumptions.fixed_sizes}
            point_values = {
                name: to_rational_argument(Surd.from_value(value), name)
                for name, value in (fixed_sizes | point).items()
            }
            point_context = EvaluationContext(
                context.namespace,
                replace(context.assumptions, fixed_sizes=tuple(point_values.items())),
                EvaluationLog(budget=budget),
            )
            try:
                sides = [to_scalar(evaluate_tree(side, point_context), "A side") for side in (left, right)]
            except InputError, UndecidedError, ZeroDivisionError:
                continue
            if point_context.log.has_negative_radicand:
                continue
            if point_context.log.variables:
                return None
            if counterexample := decide(
                sides[0], relation, sides[1], point_context.region, point_context.obligations, _STEPS_PER_POINT
            ).counterexample:
                counterexample = replace(counterexample, point=point)
                return Verdict("refuted", region, str(counterexample), counterexample=counterexample)
    return None


def _decide_each_photon_number(
    left: Surd, relation: Comparison, right: Surd, verdict: Verdict, max_photons: int
) -> Verdict:
    """Refine the inconclusive `verdict` by deciding n = 0, ..., `max_photons`, with the other symbols free."""
    region, budget, max_proved_photons = verdict.region, StepBudget(), None
    if "n" not in (left - right).symbols & region.integer_symbols or not region.is_non_negative(make_symbol("n")):
        return verdict
    with suppress(UndecidedError, ZeroDivisionError):
        for n in range(max_photons + 1):
            if not (subregion := region.restrict(make_symbol("n"), "==", n)).compute_signs(1):
                continue
            left_at_n, right_at_n = (substitute_surd_with_budget(side, {"n": n}, budget) for side in (left, right))
            verdict_at_n = decide(left_at_n, relation, right_at_n, subregion, max_steps=MAX_PROOF_STEPS // 20)
            if verdict_at_n.status == "refuted":
                return replace(verdict_at_n, region=verdict.region)
            if verdict_at_n.status != "proved":
                break
            max_proved_photons = n
    return (
        verdict
        if max_proved_photons is None
        else replace(verdict, detail=f"{verdict.detail}; it holds up to n = {max_proved_photons}")
    )
