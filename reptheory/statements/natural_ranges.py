r"""The natural range of a sum such as \sum_k \binom{n}{k}: limits outside which a factor of its term is 0."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from reptheory.exact.domains import Argument, Surd, make_symbol
from reptheory.exact.hypergeometric_sums import AtomMonomial, Binomial, Factorial, get_terms
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.syntax_tree import Node, has_free_name
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.gamma_sums import sort_atom_powers
from reptheory.proofs.linear_forms import LinearForm, is_linear, to_flint_rational
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements.context import EvaluationContext, OperatorValue, StatementValue

type TreeEvaluator = Callable[[Node, EvaluationContext], StatementValue]
type Limits = tuple[Argument | None, Argument | None]
"""The lower and the upper limit of a sum. None is an infinite limit."""


def find_natural_limits(tree: Node, limits: Limits, context: EvaluationContext, evaluate: TreeEvaluator) -> Limits:
    """Replace each infinite entry of `limits` by a finite one, if the term of the sum `tree` is 0 beyond it.

    Parameters
    ----------
    tree : Node
        The sum.
    limits : tuple
        Its evaluated limits. Without a lower limit, the index also stays in the domain of each factor, such as
        0 <= k <= n for d_k^{(n)}.
    context : EvaluationContext
        The context of the sum. Only the variables of the term are recorded in it.
    evaluate : callable
        Evaluates a tree in a context.
    """
    name = tree.children[1].name
    index, term_context = context.add_index(name, *limits)
    scratch_log = replace(context.log, obligations=[], written_factors=[])
    bindings = {**context.bindings, name: Surd.from_value(make_symbol(index))}
    term_context, factors = replace(term_context, log=scratch_log, bindings=bindings), []
    for factor in _iter_factors(tree.children[0]):
        with suppress(UndecidedError, ZeroDivisionError):
            if not isinstance(value := evaluate(factor, term_context), OperatorValue):
                factors.append([monomial for part in value.coefficients for monomial in get_terms(part)])
    constraints = [
        RationalFunction.from_value(bound)
        for obligation, obligation_context in scratch_log.obligations
        if limits[0] is None
        and obligation.kind == "non-negative"
        and obligation_context.indices == term_context.indices
        if isinstance(bound := Surd.from_value(obligation.value).root_free_value, RationalFunction)
    ]
    for _ in range(2):  # a constraint such as k >= 0 can show that the upper index of another binomial is >= 0
        for monomials in factors:
            context.log.budget.charge(200 * len(monomials) ** 2)
            constraints += _find_shared_constraints(monomials, _restrict_region(term_context.region, constraints))
    lower, upper = (
        _choose_limit(constraints, index, side, context.region) if limit is None else limit
        for limit, side in zip(limits, (1, -1), strict=True)
    )
    return lower, upper


def _iter_factors(tree: Node) -> Iterator[Node]:
    """Yield factors of `tree`, including those of an inner sum that do not contain its index."""
    if tree.kind in ("multiply", "negative"):
        yield from (factor for child in tree.children for factor in _iter_factors(child))
    elif tree[:2] == ("range", "Sum"):
        yield from (x for x in _iter_factors(tree.children[0]) if not has_free_name(x, tree.children[1].name))
    else:
        yield tree


def _restrict_region(region: Region, constraints: list[RationalFunction]) -> Region:
    for constraint in dict.fromkeys(constraints):
        region = region.restrict(constraint, ">=", 0)
    return region


def _find_shared_constraints(monomials: list[AtomMonomial], region: Region) -> list[RationalFunction]:
    """Return polynomials that are >= 0 at each point of `region` at which any of `monomials` is nonzero."""
    constraint_lists = [list(_iter_support_constraints(monomial, region)) for monomial in monomials]
    supports = [_restrict_region(region, constraints) for constraints in constraint_lists]
    candidates = dict.fromkeys(x for constraints in constraint_lists for x in constraints)
    return [x for x in candidates if all(support.is_non_negative(x) for support in supports)]


def _iter_support_constraints(monomial: AtomMonomial, region: Region) -> Iterator[RationalFunction]:
    """Yield polynomials that are >= 0 at each point of `region` at which `monomial` is nonzero."""
    for atom, exponent in sort_atom_powers(monomial):
        match atom:
            case Factorial(argument) if exponent < 0 and is_integer_polynomial(argument, region):
                yield argument
            case Binomial(upper, lower) if exponent > 0 and is_integer_polynomial(lower, region):
                yield lower
                if is_integer_polynomial(upper, region):  # C(a, j) is 0 for 0 <= a < j
                    beyond_upper = region.restrict(lower, ">=", 0).restrict(lower, ">", upper)
                    if beyond_upper.is_non_negative(upper):
                        yield upper - lower
                    elif region.restrict(upper, ">=", 0).is_non_negative(lower - upper - 1):
                        yield -upper - 1


def _choose_limit(
    constraints: list[RationalFunction], index: str, side: int, region: Region
) -> RationalFunction | None:
    """Return a lower (`side` 1) or upper (`side` -1) limit of `index`; the tightest one, if that is decided."""
    best = None
    for constraint in filter(is_linear, constraints):
        slope = to_flint_rational(LinearForm.from_polynomial(constraint).get_coefficient(index))
        if slope * side > 0:
            limit = make_symbol(index) - constraint / slope
            best = limit if best is None or region.is_non_negative((limit - best) * side) else best
    return best
