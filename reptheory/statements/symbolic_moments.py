"""Haar integrals with symbolic exponents, such as that of |U_00|^(2n).

A row or column of a Haar-random U is a uniform unit vector, so the squared moduli of its entries have a Dirichlet
distribution. For its entries u_j, the mean of prod u_j^a_j conj(u_j)^b_j is 0 unless a = b. It is then
prod a_j! / (m (m+1) ... (m+A-1)), where A is the sum of the a_j.
"""

import math
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from flint import fmpq

from reptheory.exact.domains import Argument, Surd
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.integrand_parser import INTEGRAND_FUNCTIONS
from reptheory.parsing.syntax_tree import Node, walk_tree
from reptheory.proofs.definedness import is_integer_polynomial
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements import checked_arithmetic
from reptheory.statements.context import EvaluationContext, to_rational_argument, to_scalar
from reptheory.statements.tree_evaluation import evaluate_tree

type Entry = tuple[int, int]
_ZERO = RationalFunction.from_value(0)
_UNSUPPORTED_MESSAGE = (
    "with a symbolic exponent, an integrand must be a sum of products of powers of the entries of one row or column"
)


class _EntryPower(NamedTuple):
    """The factor u^plain conj(u)^conjugated, where u is `entry` of U. For abs(u), both exponents are 1/2."""

    entry: Entry
    plain: RationalFunction
    conjugated: RationalFunction


def has_symbolic_exponent(tree: Node, names: Collection[str], get_value: Callable[[str], Surd]) -> bool:
    """Return whether the integrand `tree` has a power whose exponent has one of `names` with a symbolic value."""
    indices = {node.children[1].name for node in walk_tree(tree) if node.kind == "range"}
    return any(
        get_value(name.name).symbols
        for node in walk_tree(tree)
        if node.kind == "power"
        for name in walk_tree(node.children[1])
        if name.kind == "name" and name.name not in indices and name.name in names
    )


def compute_symbolic_moment(
    tree: Node, modes: Argument, context: EvaluationContext, evaluate_entry: Callable[[Node], Entry]
) -> Surd:
    """Return the Haar integral of `tree` over U(modes), or raise UndecidedError.

    Parameters
    ----------
    tree : Node
        The integrand.
    modes : Argument
        The size of U, which must be at least every index plus 1.
    context : EvaluationContext
        Records that each exponent is an integer >= 0.
    evaluate_entry : callable
        Returns the validated row and column of a call of U.
    """
    if not _contains_matrix(tree):
        return to_scalar(evaluate_tree(tree, context), "A coefficient of an integrand")
    if tree.kind in ("add", "negative"):
        total = Surd.sum(compute_symbolic_moment(child, modes, context, evaluate_entry) for child in tree.children)
        return total if tree.kind == "add" else -total
    factors = list(_iter_factors(tree))
    matrix_factors = [factor for factor in factors if _contains_matrix(factor)]
    coefficient = math.prod(
        (compute_symbolic_moment(x, modes, context, evaluate_entry) for x in factors if not _contains_matrix(x)),
        start=Surd.from_value(1),
    )
    if len(matrix_factors) == 1 and matrix_factors[0].kind in ("add", "negative"):
        return coefficient * compute_symbolic_moment(matrix_factors[0], modes, context, evaluate_entry)
    powers = [x for factor in matrix_factors for x in _list_entry_powers(factor, context, evaluate_entry)]
    return coefficient * _integrate_monomial(powers, modes, context)


def _integrate_monomial(powers: list[_EntryPower], modes: Argument, context: EvaluationContext) -> Surd:
    entries = list(dict.fromkeys(x.entry for x in powers))
    if all(len(set(indices)) > 1 for indices in zip(*entries, strict=True)):
        raise UndecidedError(_UNSUPPORTED_MESSAGE)
    value, degree = Surd.from_value(1), _ZERO
    for entry in entries:
        plain = sum((x.plain for x in powers if x.entry == entry), _ZERO)
        conjugated = sum((x.conjugated for x in powers if x.entry == entry), _ZERO)
        if not (is_integer_polynomial(plain, context.region) and is_integer_polynomial(conjugated, context.region)):
            raise UndecidedError("abs(x) needs an even exponent in an integrand, such as 2n")
        value *= checked_arithmetic.compute_binomial(0, plain - conjugated, context)
        value *= checked_arithmetic.compute_factorial(plain, context)
        degree += plain
    dimension = checked_arithmetic.compute_binomial(modes + degree - 1, degree, context)
    return value / dimension * checked_arithmetic.compute_factorial(degree, context, -1)


def _list_entry_powers(
    tree: Node, context: EvaluationContext, evaluate_entry: Callable[[Node], Entry]
) -> list[_EntryPower]:
    """Return the monomial `tree` as a product of powers of entries."""
    function_name = (
        INTEGRAND_FUNCTIONS[tree.name].name if tree.kind == "call" and tree.name in INTEGRAND_FUNCTIONS else ""
    )
    if function_name == "U":
        return [_EntryPower(evaluate_entry(tree), _ZERO + 1, _ZERO)]
    if tree.kind == "multiply":
        return [x for child in tree.children for x in _list_entry_powers(child, context, evaluate_entry)]
    if tree.kind != "power" and function_name not in ("conj", "abs"):
        raise UndecidedError(_UNSUPPORTED_MESSAGE)
    powers = _list_entry_powers(tree.children[0], context, evaluate_entry)
    if function_name == "conj":
        return [_EntryPower(entry, conjugated, plain) for entry, plain, conjugated in powers]
    if function_name == "abs":
        return [_EntryPower(entry, *[(plain + conjugated) * fmpq(1, 2)] * 2) for entry, plain, conjugated in powers]
    if _contains_matrix(tree.children[1]):
        raise UndecidedError(_UNSUPPORTED_MESSAGE)
    exponent = to_rational_argument(evaluate_tree(tree.children[1], context), "An exponent")
    context.record_integer_obligation("an exponent in an integrand", exponent, 0)
    return [_EntryPower(entry, plain * exponent, conjugated * exponent) for entry, plain, conjugated in powers]


def _iter_factors(tree: Node) -> Iterator[Node]:
    yield from (x for child in tree.children for x in _iter_factors(child)) if tree.kind == "multiply" else [tree]


def _contains_matrix(tree: Node) -> bool:
    return any(node.kind in ("call", "repeat", "name") and node.name in INTEGRAND_FUNCTIONS for node in walk_tree(tree))
