"""Integrals of traces in statements, and relations between polynomials in the traces of generic matrices.

`translate_trace_integrals` replaces each integral of whole matrices, and each expression in its generic matrices, by
a call of `TRACE_INTEGRAL_FUNCTION`. Two sides are equal if each product of traces has equal coefficients. Conversely,
products of at most m matrices are linearly independent (Procesi, 1976), so a coefficient that differs at such an m
refutes the equality.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase, digits

from reptheory.engines.integrals.trace_means import compute_trace_mean
from reptheory.errors import InputError
from reptheory.exact.domains import Argument, Surd, to_argument, try_get_int
from reptheory.exact.surd import ONE, ZERO
from reptheory.exact.sympy_conversion import to_plain_sympy
from reptheory.model.matrix_words import FIRST_NAMED_INDEX, SYMPLECTIC_FORM, get_letter_index, is_unit_letter
from reptheory.model.trace_integrands import TraceIntegrand
from reptheory.parsing.syntax_tree import Node, make_call_node, map_children, walk_tree
from reptheory.parsing.trace_parser import TRACE_FUNCTIONS, has_whole_matrix, parse_trace_integrand
from reptheory.parsing.tree_formatting import format_tree
from reptheory.proofs.step_budget import UndecidedError
from reptheory.proofs.verdicts import Comparison, Verdict, decide
from reptheory.reports.trace_formulas import TracePrinter
from reptheory.statements.assumptions import build_normalized_bound
from reptheory.statements.context import (
    EvaluationContext,
    OperatorValue,
    StatementFunction,
    StatementValue,
    to_scalar,
)
from reptheory.statements.haar_notation import reject_starred_matrices
from reptheory.statements.integrate_function import list_integrand_names, parse_integral_options, require_min_modes
from reptheory.statements.tree_evaluation import evaluate_tree

TRACE_INTEGRAL_NAME = "integrate_matrices"
COEFFICIENT_DETAIL = "the coefficients of"
"""Starts the detail of a refutation in which capital letters were read as generic matrices."""
UNMATCHED_TRACES_REMARK = "the sides have different products of traces"
"""Ends the detail of a refutation that a property of the matrices, such as tr(A) = 0, could explain."""
_MATRIX_NAMES = tuple(stem + digit for stem in (*ascii_uppercase, "rho", "sigma") for digit in ("", *digits))
"""The names that can be generic matrices, without underscores. The index of a name determines its letter."""
_MATRIX_NAME = re.compile(r"(?:(?<![A-Za-z])|(?<=[A-Z]))(?:[A-Z]|rho|sigma)(?:_?[0-9])?(?![a-z0-9])")
_TRANSPOSE_SCRIPT = re.compile(r"\^\s*(?:T|\{T\})")
_SCALAR_FUNCTION = re.compile(r"(?<![A-Za-z])(?:[Tt]r|[Tt]race|[Dd]et)\}?\s*(?:\\left)?[(\[]")
_MATRIX_FUNCTIONS = {*TRACE_FUNCTIONS, "overline"}


@dataclass(frozen=True)
class TraceValue(OperatorValue):
    """A scalar or a matrix that depends on generic matrices with `modes` rows."""

    polynomial: TraceIntegrand
    modes: Argument

    def add(self, other: StatementValue, context: EvaluationContext) -> StatementValue:
        """Return self + other."""
        return _to_statement_value(TraceIntegrand.sum([self.polynomial, _to_polynomial(other)]), self.modes)

    def multiply(self, other: StatementValue, context: EvaluationContext) -> StatementValue:
        """Return self * other."""
        factor = _to_polynomial(other)
        context.log.budget.charge(len(self.polynomial.terms) * len(factor.terms))
        return _to_statement_value(self.polynomial * factor, self.modes)

    def decide_relation(self, relation: Comparison, other: StatementValue, context: EvaluationContext) -> Verdict:
        """Decide an equality coefficient by coefficient."""
        if relation != "==":
            raise UndecidedError("only equalities are decided between expressions in generic matrices")
        left, right = self.polynomial, _to_polynomial(other)
        difference = TraceIntegrand.sum([left, right.scale(-ONE)])
        has_unmatched_terms = left.terms.keys() != right.terms.keys()
        verdict = decide(ZERO, "==", ZERO, context.region, context.obligations)
        for term in difference.terms if verdict.status == "proved" else ():
            context.log.budget.charge(100)
            left_value, right_value = left.terms.get(term, ZERO), right.terms.get(term, ZERO)
            term_verdict = decide(left_value, "==", right_value, context.region)
            if term_verdict.status == "proved":
                verdict = replace(verdict, steps=(*verdict.steps, *term_verdict.steps))
                continue
            name = TracePrinter(replace(difference, terms={term: ONE}), _MATRIX_NAMES, to_plain_sympy).format_text()
            if has_unmatched_terms and _has_state_name(difference):
                detail = f"the coefficients of {name} are not shown to be equal, and rho and sigma may be states"
                return Verdict("inconclusive", context.region, detail)
            if (independent_context := self._restrict_to_independence(difference, context)) is not None:
                term_verdict = decide(left_value, "==", right_value, independent_context.region, context.obligations)
                if term_verdict.status == "refuted":
                    detail = f"{COEFFICIENT_DETAIL} {name} differ: {term_verdict.detail}"
                    detail += f"; {UNMATCHED_TRACES_REMARK}" if has_unmatched_terms else ""
                    return replace(term_verdict, region=context.region, detail=detail)
            detail = f"the coefficients of {name} are not shown to be equal, and traces can be dependent at small sizes"
            return Verdict("inconclusive", context.region, detail)
        return verdict

    def _restrict_to_independence(
        self, polynomial: TraceIntegrand, context: EvaluationContext
    ) -> EvaluationContext | None:
        """Return `context` at the sizes where the terms of `polynomial` are linearly independent, or None."""
        words = ["".join(term.traces) + term.word for term in polynomial.terms]
        if any(letter == SYMPLECTIC_FORM or is_unit_letter(letter) for word in words for letter in word):
            return None
        degree = max(map(len, words)) + (polynomial.size is not None)
        if (modes := try_get_int(self.modes)) is not None:
            return context if modes >= degree or len(words) == 1 else None
        return context.restrict(self.modes, ">=", degree)


def _has_state_name(polynomial: TraceIntegrand) -> bool:
    """Return whether `polynomial` has rho or sigma, whose trace and adjoint an author may take as known."""
    first_state_index = FIRST_NAMED_INDEX + _MATRIX_NAMES.index("rho")
    letters = (letter for term in polynomial.terms for word in (*term.traces, term.word) for letter in word)
    return any(first_state_index <= get_letter_index(letter) and not is_unit_letter(letter) for letter in letters)


def _to_polynomial(value: StatementValue) -> TraceIntegrand:
    if isinstance(value, TraceValue):
        return value.polynomial
    return TraceIntegrand.from_constant(to_scalar(value, "A term beside generic matrices"))


def _to_statement_value(polynomial: TraceIntegrand, modes: Argument) -> StatementValue:
    return TraceValue(polynomial, modes) if (value := polynomial.constant_value) is None else value


def _evaluate_trace_integral(
    context: EvaluationContext, text: str, matrix_text: str, *options: StatementValue | str
) -> StatementValue:
    """Return the mean of `text`, whose generic matrices are the words of `matrix_text`, for the size and group."""
    m, group = parse_integral_options(context, options)
    matrix_names = set(matrix_text.split()) - {*"J" * group.has_symplectic_form}
    names = (
        list_integrand_names(text, context) - matrix_names - {"U", *TRACE_FUNCTIONS, *"J" * group.has_symplectic_form}
    )
    if "T" not in context.bindings and "T" not in context.assumptions.declared_names:
        names -= {"T"}
    if any(name.replace("_", "") not in _MATRIX_NAMES for name in matrix_names):
        raise InputError("A generic matrix in a statement is a capital letter, rho or sigma, with at most one digit.")
    context.log.budget.charge(200)
    parsed = parse_trace_integrand(
        text,
        m,
        group,
        {name: _MATRIX_NAMES.index(name.replace("_", "")) for name in matrix_names},
        names,
        lambda name: to_scalar(evaluate_tree(Node("name", name), context), f"{name} in an integrand"),
    )
    if Surd.from_value(parsed.modes) != Surd.from_value(m):
        raise InputError(f"An integral with ptr needs the size of U. Write integrate(x, {parsed.modes}).")
    mean = compute_trace_mean(parsed.integrand, m, group, parsed.kept_size)
    min_modes = max(parsed.min_modes, mean.min_modes)
    symbols = Surd.from_value(m).symbols
    if min_modes > 1 and symbols and not symbols & context.indices:
        context.log.bounds.append(build_normalized_bound(m, ">=", min_modes))
    if not symbols:  # the mean at a number is exact below the degree too
        min_modes = parsed.min_modes
    elif symbols & context.indices and not context.region.is_non_negative(m - min_modes):
        raise UndecidedError(f"the formula of an integral holds only from the size {min_modes}")
    require_min_modes(context, m, group, min_modes)
    for size in () if parsed.kept_size is None else (parsed.kept_size, Surd.from_value(m) / parsed.kept_size):
        if size.symbols and not size.symbols & context.indices:
            context.log.bounds.append(build_normalized_bound(to_argument(size), ">=", 1))
        context.record_integer_obligation("the size of a subsystem", to_argument(size), 1)
    for divisor in parsed.divisors:
        context.record_obligation("divisor", divisor, "an integrand divides by zero")
    context.log.assumed_results.append("the library's Haar integrals, whose code the full report checks")
    if matrix_names and (remark := f"all matrices {', '.join(sorted(matrix_names))}") not in context.log.remarks:
        context.log.remarks.append(remark)
    return _to_statement_value(mean.value, m)


def _reject_matrix_function(context: EvaluationContext, *arguments: StatementValue) -> StatementValue:
    raise InputError("transpose applies only to the generic matrices of an integral in the same statement.")


TRACE_STATEMENT_FUNCTIONS = {
    TRACE_INTEGRAL_NAME: StatementFunction(
        _evaluate_trace_integral,
        (2, 3, 4),
        is_text_argument=lambda index, text: index < 2 or text.startswith("group"),
        integer_arguments=(2,),
    ),
    "transpose": StatementFunction(_reject_matrix_function),
}


def translate_trace_integrals(sides: Sequence[Node], variable_names: Collection[str]) -> list[Node]:
    """Return `sides` with each integral of whole matrices, and each use of its matrices, as a trace integral.

    A generic matrix is a capital letter, rho or sigma that is neither in `variable_names` nor in the size of U. It
    must occur inside a trace or a determinant, unless an integral is itself a matrix.
    """
    integrals = [node for side in sides for node in walk_tree(side) if _is_trace_integral(node, variable_names)]
    if not integrals:
        return list(sides)
    options = integrals[0].children[1:]
    size_names = {node.name for integral in integrals for x in integral.children[1:] for node in walk_tree(x)}
    is_matrix_valued = any(has_whole_matrix(_split_traces(node.children[0].name)[0]) for node in integrals)
    texts = [_TRANSPOSE_SCRIPT.sub("", format_tree(side)) for side in sides]
    candidates = _MATRIX_NAME.findall(" ".join(x if is_matrix_valued else _split_traces(x)[1] for x in texts))
    matrix_names = set(candidates) - {"U", "I", *size_names, *variable_names}
    matrix_argument = Node("text", " ".join(sorted(matrix_names)))
    has_identity = "I" not in variable_names and (is_matrix_valued or "I" in candidates)

    def make_integral(text: str, arguments: Sequence[Node]) -> Node:
        text = re.sub(r"(?<![A-Za-z])I(?![A-Za-z0-9_])", "Id", text) if has_identity else text
        return make_call_node(TRACE_INTEGRAL_NAME, Node("text", text.strip("'\"")), matrix_argument, *arguments)

    def translate(tree: Node) -> Node:
        if _is_trace_integral(tree, variable_names):
            return make_integral(tree.children[0].name, tree.children[1:])
        nodes = list(walk_tree(tree))
        is_operand = tree.kind in ("name", "power", "repeat") or (
            tree.kind == "call" and tree.name in _MATRIX_FUNCTIONS
        )
        has_matrix = any(
            x.kind == "name" and (x.name in matrix_names or (x.name == "I" and has_identity)) for x in nodes
        )
        if is_operand and has_matrix and all(node.name != "integrate" for node in nodes):
            reject_starred_matrices(tree)
            return make_integral(format_tree(tree).replace("overline(", "conj("), options)
        return map_children(tree, translate)

    return list(map(translate, sides))


def _is_trace_integral(tree: Node, variable_names: Collection[str]) -> bool:
    is_integral = tree[:2] == ("call", "integrate") and "integrate" not in variable_names
    return is_integral and has_whole_matrix(tree.children[0].name)


def _split_traces(text: str) -> tuple[str, str]:
    """Return the parts of `text` outside and inside the arguments of traces and determinants."""
    outside, inside = "", ""
    while match := _SCALAR_FUNCTION.search(text):
        depth, end = 1, match.end()
        while depth and end < len(text):
            depth, end = depth + (text[end] in "([") - (text[end] in ")]"), end + 1
        outside, inside, text = f"{outside} {text[: match.start()]}", f"{inside} {text[match.end() : end]}", text[end:]
    return f"{outside} {text}", inside
