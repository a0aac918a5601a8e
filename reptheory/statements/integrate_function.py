"""The function `integrate` of statements, which evaluates a Haar integral."""

import re
from collections.abc import Sequence

from reptheory.engines.integrals.group_integrals import compute_group_pairings
from reptheory.errors import InputError
from reptheory.exact.domains import Argument, Surd, make_symbol
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.integrand_parser import INTEGRAND_FUNCTIONS, parse_integrand, parse_integrand_tree
from reptheory.parsing.notation_tables import GREEK_LETTERS
from reptheory.parsing.syntax_tree import Node
from reptheory.parsing.tokenizer import tokenize
from reptheory.parsing.tree_formatting import format_tree
from reptheory.proofs.step_budget import UndecidedError
from reptheory.representations.matrix_groups import MatrixGroup, has_parity, parse_group
from reptheory.statements.assumptions import build_normalized_bound
from reptheory.statements.context import (
    EvaluationContext,
    StatementFunction,
    StatementValue,
    to_rational_argument,
    to_scalar,
)
from reptheory.statements.symbolic_moments import compute_symbolic_moment, has_symbolic_exponent
from reptheory.statements.tree_evaluation import evaluate_tree

_GROUP_ARGUMENT = re.compile(r"group\s*=(?!=)")
_VARIABLE = re.compile("|".join(["(?![cCiI])[A-Za-z]", *sorted(GREEK_LETTERS - {"gamma", "Gamma"})]))
"""The names that are variables in an integrand without a declaration."""


def parse_integral_options(
    context: EvaluationContext, options: Sequence[StatementValue | str]
) -> tuple[Argument, MatrixGroup]:
    """Return the size and the group from the arguments after the integrand, which are optional."""
    group_names = [x.partition("=")[2].strip(" '\"") for x in options if isinstance(x, str)]
    sizes = [x for x in options if not isinstance(x, str)]
    if len(group_names) > 1 or len(sizes) > 1 or (sizes and isinstance(options[0], str)):
        raise InputError("integrate takes at most one size and then one group, as in integrate(x, 3, group=coe).")
    group = parse_group(group_names[0]) if group_names else MatrixGroup.UNITARY
    m = to_rational_argument(sizes[0], "The number of modes") if sizes else context.resolve_name("m")
    group.validate_modes(m)
    return m, group


def _require_even_size(context: EvaluationContext, m: Argument, min_modes: int) -> None:
    """Restrict the statement to an even size `m` that is at least the even number `min_modes`."""
    size = RationalFunction.from_value(m)
    is_free = bool(size.symbols) and not size.symbols & context.indices
    if is_free and size == make_symbol(name := min(size.symbols)):
        context.log.even_variables.add(name)
        context.log.remarks.append(f"{name} even")
        return
    if is_free and has_parity(size, 0):
        context.log.bounds.append(build_normalized_bound(size / 2, ">=", min_modes // 2))
    context.record_obligation("integer", size / 2, "the size of a symplectic matrix is not even")


def require_min_modes(context: EvaluationContext, m: Argument, group: MatrixGroup, min_modes: int) -> None:
    """Restrict the statement to the sizes `m` that `group` has, from `min_modes` upward."""
    min_modes = group.round_modes_up(min_modes)
    if group.has_symplectic_form:
        _require_even_size(context, m, min_modes)
    if any(m == make_symbol(name) for name in Surd.from_value(m).symbols - context.indices):
        context.log.bounds.append(build_normalized_bound(m, ">=", min_modes))
    context.record_integer_obligation("the number of modes of an integral", m, min_modes)


def list_integrand_names(text: str, context: EvaluationContext) -> set[str]:
    """Return the names that can be scalar variables in the integrand `text`."""
    names = {"m", "n", "k", *context.bindings, *context.assumptions.declared_names}
    return names | {token.text for token in tokenize(text) if _VARIABLE.fullmatch(token.text)}


def _evaluate_haar_integral(context: EvaluationContext, integrand_text: str, *options: StatementValue | str) -> Surd:
    """Return the integral for the size and group in `options`, and restrict it to sizes where its entries exist."""
    m, group = parse_integral_options(context, options)
    names = list_integrand_names(integrand_text, context)
    names -= INTEGRAND_FUNCTIONS.keys()

    def evaluate_name(name: str) -> Surd:
        return to_scalar(evaluate_tree(Node("name", name), context), f"{name} in an integrand")

    context.log.budget.charge(200)
    text = integrand_text.strip("'\"")

    def evaluate_entry(entry_tree: Node) -> tuple[int, int]:
        entry, min_modes, _ = parse_integrand(format_tree(entry_tree), m, names, evaluate_name)
        require_min_modes(context, m, group, min_modes)
        [[minor]] = (term.unconjugated for term in entry.terms)
        return minor.rows[0], minor.columns[0]

    if has_symbolic_exponent(tree := parse_integrand_tree(text, m, names), names, evaluate_name):
        if group not in (MatrixGroup.UNITARY, MatrixGroup.SYMPLECTIC):  # whose rows are uniform complex unit vectors
            raise UndecidedError(f"an integral with group={group.label} needs numbers as its exponents")
        context.log.assumed_results.append("the Dirichlet distribution of the squared moduli in a row or column of U")
        return compute_symbolic_moment(tree, m, context, evaluate_entry)
    integrand, min_modes, divisors = parse_integrand(text, m, names, evaluate_name)
    require_min_modes(context, m, group, min_modes)
    for divisor in divisors:
        context.record_obligation("divisor", divisor, "an integrand divides by zero")
    context.log.assumed_results.append("the library's Haar integrals, whose code the full report checks")
    return group.compute_mean(compute_group_pairings(integrand, group), m)


INTEGRATE_FUNCTION = StatementFunction(
    _evaluate_haar_integral,
    (1, 2, 3),
    is_text_argument=lambda index, text: index == 0 or bool(_GROUP_ARGUMENT.match(text)),
    integer_arguments=(1,),
)
