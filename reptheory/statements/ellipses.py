r"""Sums and products that are written with an ellipsis, such as 1 + 2 + \cdots + n, as ranges over an index.

A general term is derived from the written terms in two ways: from the parts that differ between them, if those
form arithmetic progressions; and from the last term, with an index in place of an expression such as n. The
ellipsis is read only if some general term gives every written term, and all such general terms agree.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import NamedTuple

from flint import fmpq

from reptheory.errors import InputError, quote_value
from reptheory.exact.domains import Surd, make_symbol
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.name_grammar import SymbolTable
from reptheory.parsing.statement_grammar import parse_relation_chains
from reptheory.parsing.syntax_tree import ELLIPSIS, Node, join_trees, walk_tree
from reptheory.parsing.tree_formatting import format_tree
from reptheory.proofs.certificates import format_sympy_syntax
from reptheory.proofs.identities import make_unused_name
from reptheory.proofs.linear_forms import is_linear
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements.context import EvaluationContext
from reptheory.statements.tree_evaluation import evaluate_tree

_START_CANDIDATES = range(-1, 5)
_COMPARED_TERM_COUNT = 7
_MAX_WRITTEN_TERMS = 8
_MAX_OCCURRENCES = 5
_MINUS_ONE = Node("negative", "", (Node("number", number=fmpq(1)),))


class EllipsisPatternError(InputError):
    """The terms around an ellipsis have no general term, or more than one."""


def expand_ellipses(tree: Node, context: EvaluationContext, bound_names: Collection[str] = ()) -> Node:
    """Return `tree` with a range in place of each ellipsis. Raise InputError unless each has exactly one reading.

    Parameters
    ----------
    tree : Node
        One side of a statement.
    context : EvaluationContext
        The namespace in which written terms are evaluated, with a log that may be discarded.
    bound_names : collection of str
        The parameters of an enclosing definition.
    """
    if ELLIPSIS not in (nodes := list(walk_tree(tree))):
        return tree
    names = {*bound_names, *(node.children[1].name for node in nodes if node.kind == "range")}
    used_names = frozenset(
        {*(node.name for node in nodes), *context.namespace.definitions, *context.assumptions.declared_names}
    )
    context = replace(context, bindings={name: Surd.from_value(make_symbol(name)) for name in names})
    return _expand_node(tree, context, used_names)


def _expand_node(tree: Node, context: EvaluationContext, used_names: frozenset[str]) -> Node:
    if tree == ELLIPSIS:
        raise InputError(r"An ellipsis must stand between terms or between factors, as in 1 + 2 + \cdots + n.")
    if tree.kind not in ("add", "multiply"):
        return tree._replace(children=tuple(_expand_node(child, context, used_names) for child in tree.children))
    parts = [
        ELLIPSIS if _strip_sign(child) == ELLIPSIS else _expand_node(child, context, used_names)
        for child in tree.children
    ]
    has_minus_before_ellipsis = Node("negative", "", (ELLIPSIS,)) in tree.children
    while ELLIPSIS in parts:
        index = make_unused_name("j", used_names.union(node.name for part in parts for node in walk_tree(part)))
        reader = _PatternReader(context, index, "Sum" if tree.kind == "add" else "Product")
        before, after = parts[: (position := parts.index(ELLIPSIS))], parts[position + 1 :]
        if has_minus_before_ellipsis and not any(part.kind == "negative" for part in before):
            expanded = None
        elif (expanded := reader.expand(before, after)) is None and ELLIPSIS not in after:
            expanded = (reader.expand(after[::-1], before[::-1]) or [])[::-1]
        if not expanded:
            raise EllipsisPatternError(
                f"The terms of {quote_value(format_tree(tree))} do not determine one pattern. Write three terms"
                rf" before the ellipsis and the last term after it, or use \{reader.name[:4].lower()} with limits."
            )
        parts = expanded
    return join_trees(tree.kind, parts)


class _Pattern(NamedTuple):
    """The general `term`, whose index runs from `first` to `last`."""

    term: Node
    first: int
    last: RationalFunction


class _Progression(NamedTuple):
    """Subtrees that change linearly. The last is `step_count` steps after the first; None if none changes."""

    step_count: RationalFunction | None
    build_tree: Callable[[RationalFunction], Node]
    """Maps a number of steps to the subtree."""


@dataclass(frozen=True)
class _PatternReader:
    """Finds the general term of a range `name`, which is Sum or Product, in the new symbol `index`."""

    context: EvaluationContext
    index: str
    name: str

    def expand(self, before: list[Node], after: list[Node]) -> list[Node] | None:
        """Return the parts `before` and `after` an ellipsis, with one range in place of those in its pattern."""
        for start in range(max(len(before) - _MAX_WRITTEN_TERMS, 0), len(before) - 1) if after else ():
            leading, (last, *remaining) = before[start:], after
            if not (patterns := list(self._iter_patterns(leading, last))):
                continue
            is_similar_term_omitted = start and _erase_numbers(before[start - 1]) in map(_erase_numbers, leading)
            if is_similar_term_omitted or self._is_ambiguous(patterns, leading):
                return None
            term, first, upper = patterns[0]
            while remaining and self._matches(term, upper + 1, remaining[0]):
                upper, remaining = upper + 1, remaining[1:]
            children = (term, Node("name", self.index), _to_tree(first), _to_tree(upper))
            return [*before[:start], Node("range", self.name, children, number=fmpq(1)), *remaining]
        return None

    def _iter_patterns(self, leading: list[Node], last: Node) -> Iterator[_Pattern]:
        """Yield the patterns that start with the terms `leading` and end with the term `last`."""
        yield from self._iter_progression_patterns(leading, last)
        yield from self._iter_substitution_patterns(leading, last)
        signs = [term.kind == "negative" for term in leading]
        if self.name == "Sum" and all(x != y for x, y in pairwise(signs)):
            for term, first, upper in self._iter_patterns([*map(_strip_sign, leading)], _strip_sign(last)):
                sign_change_count = upper - first + int(signs[0] != (last.kind == "negative"))
                if _is_integer_form(sign_change_count / 2):
                    exponent = _to_tree(make_symbol(self.index) + (first + signs[0]) % 2)
                    yield _Pattern(
                        Node("multiply", "", (Node("power", "", (_MINUS_ONE, exponent)), term)), first, upper
                    )

    def _iter_progression_patterns(self, leading: list[Node], last: Node) -> Iterator[_Pattern]:
        if (progression := self._unify([*leading, last])) and (step_count := progression.step_count) is not None:
            constant = step_count.substitute(dict.fromkeys(step_count.symbols, 0)).constant or 0
            first = int(constant < 0 or not step_count.symbols)
            yield _Pattern(progression.build_tree(make_symbol(self.index) - first), first, step_count + first)

    def _unify(self, trees: list[Node]) -> _Progression | None:
        """Return the progression of `trees`: that of their children if they have one shape, or else their values."""
        first = trees[0]
        if all(tree == first for tree in trees):
            return _Progression(None, lambda _: first)
        if first.children and len({(x.kind, x.name, len(x.children)) for x in trees}) == 1:
            columns = [self._unify(list(column)) for column in zip(*(x.children for x in trees), strict=True)]
            children = [column for column in columns if column]
            step_counts = {child.step_count for child in children} - {None}
            if len(children) == len(columns) and len(step_counts) == 1:
                return _Progression(
                    step_counts.pop(),
                    lambda steps: first._replace(children=tuple(x.build_tree(steps) for x in children)),
                )
        values = [value for tree in trees if (value := self._evaluate_rational(tree)) is not None]
        if len(values) < len(trees) or len(differences := {y - x for x, y in pairwise(values[:-1])}) != 1:
            return None
        if not (step := differences.pop()) or not _is_integer_form(step_count := (values[-1] - values[0]) / step):
            return None
        if (constant := step_count.constant) is not None:  # 1 + 4 + ... + 100 could be the squares
            if constant < len(trees) - 1 or (len(trees) < 4 and step**2 != 1):
                return None
        elif all(
            c < 0 for c in (step_count - step_count.substitute(dict.fromkeys(step_count.symbols, 0))).numerator.coeffs()
        ):
            return None
        return _Progression(step_count, lambda steps: _to_tree(values[0] + step * steps))

    def _iter_substitution_patterns(self, leading: list[Node], last: Node) -> Iterator[_Pattern]:
        """Yield the patterns whose term is `last`, with the index in place of some copies of a linear subtree."""
        nodes = list(walk_tree(last))
        for subtree in dict.fromkeys(nodes):
            limit, copy_count = self._evaluate_rational(subtree), nodes.count(subtree)
            if limit is None or not limit.symbols or not _is_integer_form(limit) or copy_count > _MAX_OCCURRENCES:
                continue
            for copies in (x for size in range(copy_count) for x in combinations(range(copy_count), size + 1)):
                term = _replace_copies(
                    last, subtree, Node("name", self.index), (i in copies for i in range(copy_count))
                )
                for first in _START_CANDIDATES:
                    if all(self._matches(term, first + i, tree) for i, tree in enumerate(leading)):
                        yield _Pattern(term, first, limit)

    def _is_ambiguous(self, patterns: list[_Pattern], leading: list[Node]) -> bool:
        """Return whether `patterns` disagree, or may skip terms of a progression, as 1 + 2 + ... + 2^n may."""
        sequences = {
            (last - first, tuple(self._evaluate(term, first + i) for i in range(_COMPARED_TERM_COUNT)))
            for term, first, last in patterns
        }
        (_, values), *other_sequences = sequences
        if other_sequences or values[0] == values[1]:
            return True
        numbers = [x for value in values if value is not None and (x := value.rational_value) is not None]
        if len(numbers) < len(values) or any(node.kind in ("power", "call") for x in leading for node in walk_tree(x)):
            return False
        for sequence in (numbers, *([[1 / x for x in numbers]] if all(numbers) else [])):
            positions = [(x - sequence[0]) / (sequence[1] - sequence[0]) for x in sequence]
            steps = list(range(len(positions)))
            is_subsequence = positions != steps and all(x.q == 1 and x >= 0 for x in positions)
            if is_subsequence and positions[: len(leading)] == steps[: len(leading)]:
                return True
        return False

    def _matches(self, term: Node, index_value: int | RationalFunction, tree: Node) -> bool:
        return (value := self._evaluate(term, index_value)) is not None and value == self._evaluate(tree)

    def _evaluate(self, tree: Node, index_value: int | RationalFunction = 0) -> Surd | None:
        """Return the scalar value of `tree` at `index_value`, or None if it has none."""
        bindings = {**self.context.bindings, self.index: Surd.from_value(index_value)}
        with suppress(InputError, UndecidedError, ZeroDivisionError):
            if isinstance(value := evaluate_tree(tree, replace(self.context, bindings=bindings)), Surd):
                return value
        return None

    def _evaluate_rational(self, tree: Node) -> RationalFunction | None:
        value = self._evaluate(tree)
        function = None if value is None else value.root_free_value
        return RationalFunction.from_value(function) if isinstance(function, fmpq | RationalFunction) else None


def _is_integer_form(function: RationalFunction) -> bool:
    return is_linear(function) and all(c.q == 1 for c in function.numerator.coeffs())


def _to_tree(value: int | RationalFunction) -> Node:
    symbol_table = SymbolTable({}, RationalFunction.from_value(value).symbols)
    return parse_relation_chains(format_sympy_syntax(value), symbol_table)[0].sides[0]


def _strip_sign(tree: Node) -> Node:
    return tree.children[0] if tree.kind == "negative" else tree


def _erase_numbers(tree: Node) -> Node:
    tree = _strip_sign(tree)
    return Node(tree.kind, tree.name, tuple(map(_erase_numbers, tree.children)))


def _replace_copies(tree: Node, subtree: Node, replacement: Node, selection: Iterator[bool]) -> Node:
    """Return `tree` with `replacement` in place of each copy of `subtree` for which `selection` yields True."""
    if tree == subtree:
        return replacement if next(selection) else tree
    return tree._replace(children=tuple(_replace_copies(x, subtree, replacement, selection) for x in tree.children))
