"""Haar integrals of entries whose indices are symbols, as sums of products of Kronecker deltas.

The Haar measure on U(m) or O(m) is invariant under permutations of rows and of columns, so an integral depends only
on which row indices are equal and which column indices are. Each such pattern is a pair of set partitions, and is
integrated with numbers as its indices. Möbius inversion then gives the coefficient of each product of deltas.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

from sympy.utilities.iterables import multiset_partitions

from reptheory.errors import InputError
from reptheory.exact.domains import Surd, binomial, try_get_int
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import ZERO
from reptheory.limits import MAX_SYMBOLIC_ENTRY_INDICES
from reptheory.parsing.name_grammar import SymbolTable
from reptheory.parsing.statement_grammar import parse_relation_chains
from reptheory.parsing.syntax_tree import walk_tree
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements.context import (
    EvaluationContext,
    EvaluationLog,
    StatementValue,
    to_rational_argument,
    to_scalar,
)
from reptheory.statements.integrate_function import INTEGRATE_FUNCTION, parse_integral_options
from reptheory.statements.problem_functions import record_constraint
from reptheory.statements.tree_evaluation import evaluate_tree

_ENTRY = re.compile(r"(?<![A-Za-z])U\[([^,:\[\]]+),([^,:\[\]]+)\]")
_SUBMATRIX_OR_RANGE = re.compile("U|[Ss]um|[Pp]rod|[∑Σ∏]")
_STEPS_PER_PATTERN = 40

type EqualityPattern = dict[RationalFunction, int]
"""The block of each index in a set partition. Blocks are numbered from 0."""


def _evaluate_integral(context: EvaluationContext, text: str, *options: StatementValue | str) -> StatementValue:
    """Return the integral of `text` for the size and group in `options`, where an index of an entry may be a symbol."""
    entries = _ENTRY.findall(text)
    index_texts = dict.fromkeys(index for entry in entries for index in entry)
    if all(index.strip().isdigit() for index in index_texts) or _SUBMATRIX_OR_RANGE.search(_ENTRY.sub("", text)):
        return INTEGRATE_FUNCTION.apply(context, text, *options)
    modes, group = parse_integral_options(context, options)
    indices = {index: _evaluate_index(index, context) for index in index_texts}
    for index in dict.fromkeys(indices.values()):
        record_constraint(Surd.from_value(index), ">=", ZERO, context)
        record_constraint(Surd.from_value(index + 1), "<=", Surd.from_value(modes), context)
    if group.has_symplectic_form:  # a permutation of the indices does not preserve the form
        if any(index.constant is None for index in indices.values()):
            raise UndecidedError(f"an integral with group={group.label} needs numbers as its indices")
        numeric_text = _ENTRY.sub(lambda entry: f"U[{indices[entry[1]]},{indices[entry[2]]}]", text)
        return INTEGRATE_FUNCTION.apply(context, numeric_text, *options)
    if group.is_circular:  # the COE is invariant only under one permutation of both the rows and the columns
        patterns = [(x, x) for x in _list_patterns(list(indices.values()), try_get_int(modes))]
    else:
        row_patterns, column_patterns = (
            _list_patterns([indices[entry[axis]] for entry in entries], try_get_int(modes)) for axis in range(2)
        )
        patterns = list(product(row_patterns, column_patterns))
    if not patterns:
        raise InputError(f"U has more distinct indices than its {modes} rows and columns. Use a larger size.")
    terms = list[tuple[EqualityPattern, EqualityPattern, Surd]]()
    for rows, columns in patterns:  # each pattern comes after its refinements
        context.log.budget.charge(_STEPS_PER_PATTERN)
        numeric_text = _substitute_pattern(text, indices, rows, columns)
        # A pattern whose integral is 0 must not restrict the scope to sizes that have all its rows.
        value = INTEGRATE_FUNCTION.apply(replace(context, log=EvaluationLog()), numeric_text, *options)
        if value or (rows, columns) == patterns[-1]:
            INTEGRATE_FUNCTION.apply(context, numeric_text, *options)
        finer_sum = Surd.sum(c for a, b, c in terms if _is_refinement(a, rows) and _is_refinement(b, columns))
        if coefficient := to_scalar(value, "An integral") - finer_sum:
            terms.append((rows, columns, coefficient))
    return Surd.sum(
        c * _build_deltas(rows) * (1 if group.is_circular else _build_deltas(columns)) for rows, columns, c in terms
    )


def _evaluate_index(text: str, context: EvaluationContext) -> RationalFunction:
    """Return the value of the index `text`, whose free names, i among them, are integer variables."""
    names = {"m", "n", "k", *context.bindings, *context.assumptions.declared_names, *context.namespace.named_values}
    [tree, *others] = [
        side
        for chain in parse_relation_chains(text, SymbolTable(context.namespace.functions, names))
        for side in chain.sides
    ]
    if others:
        raise InputError(f"The index {text.strip()} of U must be one expression.")
    variables = {node.name for node in walk_tree(tree) if node.kind == "name"}
    variables -= {*context.bindings, *context.namespace.definitions}
    context.log.integer_parameters |= (
        variables - context.assumptions.declared_reals - dict(context.assumptions.fixed_sizes).keys()
    )
    bindings = {name: Surd.from_value(context.use_variable(name)) for name in variables} | dict(context.bindings)
    index = to_rational_argument(evaluate_tree(tree, replace(context, bindings=bindings)), "An index of U")
    context.record_obligation("integer", index, f"the index {index} of U is not an integer")
    return RationalFunction.from_value(index)


def _list_patterns(indices: Sequence[RationalFunction], max_block_count: int | None) -> list[EqualityPattern]:
    """Return the patterns of equality that `indices` can have, from the finest to the coarsest."""
    distinct = list(dict.fromkeys(indices))
    if all(index.constant is not None for index in distinct):
        return [{index: block for block, index in enumerate(distinct)}]
    if len(distinct) > MAX_SYMBOLIC_ENTRY_INDICES:
        raise UndecidedError(
            f"an integral with symbolic indices has more than {MAX_SYMBOLIC_ENTRY_INDICES} rows or columns"
        )

    def iter_patterns() -> Iterator[EqualityPattern]:
        for block_count in range(max(min(len(distinct), max_block_count or len(distinct)), 1), 0, -1):
            for blocks in multiset_partitions(len(distinct), block_count):
                if all((distinct[i] - distinct[j]).constant is None for x in blocks for i, j in combinations(x, 2)):
                    yield {distinct[i]: number for number, block in enumerate(blocks) for i in block}

    return list(iter_patterns())


def _substitute_pattern(
    text: str, indices: dict[str, RationalFunction], rows: EqualityPattern, columns: EqualityPattern
) -> str:
    return _ENTRY.sub(lambda entry: f"U[{rows[indices[entry[1]]]},{columns[indices[entry[2]]]}]", text)


def _is_refinement(fine: EqualityPattern, coarse: EqualityPattern) -> bool:
    return all(coarse[a] == coarse[b] for a, b in combinations(fine, 2) if fine[a] == fine[b])


def _build_deltas(pattern: EqualityPattern) -> Surd:
    """Return the product of deltas that is 1 where the indices of each block of `pattern` are equal, and else 0."""
    result, representatives = Surd.from_value(1), dict[int, RationalFunction]()
    for index, block in pattern.items():
        result *= binomial(0, representatives.setdefault(block, index) - index)
    return result


SYMBOLIC_INTEGRATE_FUNCTION = replace(INTEGRATE_FUNCTION, apply=_evaluate_integral)
