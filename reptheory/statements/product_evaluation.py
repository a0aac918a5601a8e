"""Products with symbolic limits in statements: their closed forms, and identities between those that have none."""

from dataclasses import replace

from flint import fmpq

from reptheory.exact.domains import Surd, make_symbol
from reptheory.exact.hypergeometric_sums import Coefficient, HypergeometricSum
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.syntax_tree import Node
from reptheory.proofs.certificates import ProofStep
from reptheory.proofs.definedness import first_gap
from reptheory.proofs.products import FiniteProduct, ProductFormula, prove_product_identity
from reptheory.proofs.quotients import discharge_divisor_obligations
from reptheory.proofs.step_budget import StepBudget, UndecidedError
from reptheory.proofs.verdicts import EMPTY_REGION_MESSAGE, Verdict
from reptheory.statements import checked_arithmetic
from reptheory.statements.context import EvaluationContext, StatementValue, to_rational_argument
from reptheory.statements.tree_evaluation import evaluate_tree, to_product_factor


def prove_product_relation(left: Node, right: Node, context: EvaluationContext) -> Verdict:
    """Prove `left` == `right` for two products of factors, some of which have symbolic limits or exponents.

    Raises UndecidedError if there is no proof. The obligations of the factors are recorded in `context`.
    """
    sides = [_evaluate_factors(side, 1, context) for side in (left, right)]
    if not any(side.products for side in sides):
        raise UndecidedError("it has no product with symbolic limits")
    region, budget, steps = context.region, StepBudget(), list[ProofStep]()
    if next(region.iter_points(), None) is None:
        raise UndecidedError(EMPTY_REGION_MESSAGE)
    if unproved := first_gap(discharge_divisor_obligations(context.obligations, budget, steps)):
        raise UndecidedError(str(unproved))
    steps += prove_product_identity(sides[0], sides[1], region, budget)
    return Verdict("proved", region, steps=tuple(steps))


def _evaluate_factors(tree: Node, exponent: int, context: EvaluationContext) -> ProductFormula:
    """Return tree^exponent, for `exponent` 1 or -1, with its products and non-rational powers unevaluated."""
    if tree.kind == "multiply":
        factors = [_evaluate_factors(child, exponent, context) for child in tree.children]
        cofactor: StatementValue = Surd.from_value(1)
        for factor in factors:
            cofactor = checked_arithmetic.multiply_values(cofactor, Surd.from_value(factor.cofactor), context)
        return ProductFormula(to_product_factor(cofactor), tuple(x for factor in factors for x in factor.products))
    if tree.kind == "inverse" and exponent == 1:
        return _evaluate_factors(tree.children[0], -1, context)
    if tree[:2] == ("range", "Product"):
        first, last = (_evaluate_argument(limit, context) for limit in tree.children[2:])
        if (last - first).constant is None:
            return _build_product(tree.children[0], exponent, tree.children[1].name, (first, last), context)
    if tree.kind == "power" and (count := _evaluate_argument(tree.children[1], context)).constant is None:
        base = to_product_factor(evaluate_tree(tree.children[0], context))
        if isinstance(base, HypergeometricSum):
            return _build_product(tree.children[0], exponent, None, (RationalFunction.from_value(1), count), context)
    return ProductFormula(_evaluate_factor(tree, exponent, context), ())


def _build_product(
    term: Node,
    exponent: int,
    index_name: str | None,
    limits: tuple[RationalFunction, RationalFunction],
    context: EvaluationContext,
) -> ProductFormula:
    """Return the product of term^exponent between `limits`. If `index_name` is None, `term` has no index."""
    index, term_context = context.add_index(index_name or "j", *limits)
    if index_name:
        bindings = {**context.bindings, index_name: Surd.from_value(make_symbol(index))}
        term_context = replace(term_context, bindings=bindings)
    if exponent < 0:  # the product is a divisor, so its term needs a value even where 1/term has one
        term_context.record_obligation("divisor", _evaluate_factor(term, 1, term_context))
    return ProductFormula(fmpq(1), (FiniteProduct(_evaluate_factor(term, exponent, term_context), index, *limits),))


def _evaluate_factor(tree: Node, exponent: int, context: EvaluationContext) -> Coefficient:
    return to_product_factor(evaluate_tree(tree if exponent > 0 else Node("inverse", "", (tree,)), context))


def _evaluate_argument(tree: Node, context: EvaluationContext) -> RationalFunction:
    return RationalFunction.from_value(to_rational_argument(evaluate_tree(tree, context), "A limit or an exponent"))
