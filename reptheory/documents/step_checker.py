"""One step of a document, ready to be decided under various assumptions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from reptheory.documents.author_notation import LATEX_MARK, NotationRewriter, SymbolDefinition
from reptheory.documents.condition_translation import translate_condition
from reptheory.documents.math_nodes import MathNodes, format_latex
from reptheory.errors import InputError
from reptheory.exact.domains import Surd
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.haar_grammar import AVERAGE_FUNCTIONS
from reptheory.parsing.syntax_tree import Node, walk_tree
from reptheory.proofs.certificates import format_sympy_syntax
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements.assumptions import SIZE_SYMBOLS, get_bound_symbols
from reptheory.statements.context import EvaluationContext
from reptheory.statements.derivation import DerivationChecker
from reptheory.statements.domain_inference import find_symbol_roles, infer_domains
from reptheory.statements.statement_results import Checked
from reptheory.statements.tree_evaluation import evaluate_tree

_MAX_EXCLUSIONS = 4
_RELATION_BY_OBLIGATION = {"divisor": "!=", "factorial": ">=", "non-negative": ">="}
_CONSTANTS = frozenset({"e", "i"})


@dataclass
class DocumentContext:
    """What holds at one point of a document: the caller's options, and the assumptions and definitions so far."""

    options: Mapping[str, object]
    max_photons: int
    assumptions: list[object]
    definitions: list[SymbolDefinition] = field(default_factory=list)
    shadowed_names: set[str] = field(default_factory=set)
    """The library's names that the document uses for something else. That of a function ends in _."""

    def create_checker(self) -> DerivationChecker:
        """Return a statement checker with the assumptions, and none of the definitions."""
        checker = DerivationChecker(self.options, self.max_photons)
        checker.add_assumptions(self.assumptions)
        return checker


class StepChecker:
    """The expressions `sides` with the `definitions` that they use, under the readable ones of `conditions`.

    Raises InputError if a side cannot be read.
    """

    def __init__(
        self,
        context: DocumentContext,
        definitions: Sequence[SymbolDefinition],
        sides: Sequence[MathNodes],
        conditions: Iterable[MathNodes] = (),
    ) -> None:
        self.checker = checker = context.create_checker()
        namespace = checker.namespace
        library_functions, library_values = set(namespace.functions), set(namespace.named_values)
        reserved_names = {*library_functions, *library_values, *SIZE_SYMBOLS, *checker.assumptions.declared_names}
        self.rewriter = NotationRewriter(definitions, reserved_names)
        self._added_source_count = 0
        self.sides = [self.rewrite(side) for side in sides]
        self.definitions = list(self.rewriter.sources)
        self.limit_suffix = ""
        self.unread_conditions = [condition for condition in conditions if not self._try_assume(condition)]
        text = " = ".join(map(format_latex, self.sides))
        self.trees = self._parse_sides(text)
        used_trees = [*self.trees, *(namespace.definitions[self.rewriter.names[x]].body for x in self._author_bodies)]
        self.nodes = [node for tree in used_trees for node in walk_tree(tree)]
        """The nodes of both sides, and of the document's definitions that they use."""
        self.library_names = {
            *(
                node.name.rstrip("_") + "_"
                for node in self.nodes
                if node.kind in ("call", "repeat")
                and node.name in library_functions
                and len(node.name.rstrip("_")) == 1
            ),
            *(node.name for node in self.nodes if node.kind == "name" and node.name in library_values),
        } - {*_CONSTANTS, "pi", "U_", *checker.assumptions.declared_names}
        """The short names, such as D and c_, that are read as the library's though an author may mean others."""
        if "H_" in self.library_names and re.search(r"H_\{[^{}]*\}(?:\^\{[^{}]*\})?\([^-+()]*\)", text):
            raise InputError("H_n(x) is a function that the document does not define, and no harmonic number.")
        if shadowed := sorted(self.library_names & context.shadowed_names):
            raise InputError(f"The document's own {shadowed[0].rstrip('_')} has no definition that applies here.")

    @property
    def _author_bodies(self) -> list[SymbolDefinition]:
        return [definition for definition in self.definitions if not isinstance(definition.body, str)]

    def rewrite(self, nodes: MathNodes) -> MathNodes:
        """Return `nodes` in plain names, and define those for the checker."""
        result = self.rewriter.rewrite(nodes)
        for source in list(self.rewriter.sources.values())[self._added_source_count :]:
            self._added_source_count += 1
            self.checker.check_source(source)
        return result

    def _try_assume(self, condition: MathNodes) -> bool:
        if any(node.text == r"\to" for node in condition):
            self.limit_suffix += rf" \quad ({format_latex(condition)})"
            return True
        assumptions = self.checker.assumptions
        try:
            self.checker.add_assumptions(translate_condition(self.rewrite(condition)))
        except InputError:
            self.checker.assumptions = assumptions
            return False
        return True

    def _parse_sides(self, text: str) -> list[Node]:
        """Parse the sides together, since a letter before a bracket is a variable if it is one on either side."""
        chains = self.checker.parse_chains(text + LATEX_MARK)
        if len(chains) != 1 or len(chains[0].sides) != len(self.sides):
            raise InputError("A side is a list, or has a condition inside it.")
        return chains[0].sides

    def get_variables(self, index: int, *, integers_only: bool = False) -> set[str]:
        """Return the free variables of the side at `index`, including those of its definitions."""
        assumptions, constants = self.checker.assumptions, self.checker.namespace.named_values
        return {
            name
            for name, role in find_symbol_roles(self.trees[index], self.checker.namespace)
            if name != "oo" and (name not in constants or name in assumptions.declared_names)
            if not integers_only or role == "integer" or assumptions.is_integer(name)
        }

    def find_all_variables(self, index: int) -> set[str]:
        """Return the variables of the side at `index`, with the sizes that a value of the library depends on."""
        context = EvaluationContext(self.checker.namespace, self.checker.assumptions)
        if self.library_names or any(isinstance(x.body, str) for x in self.definitions) or self._has_average:
            with suppress(InputError, UndecidedError, ZeroDivisionError):
                assumptions = infer_domains(self.trees, context.namespace, context.assumptions)
                evaluate_tree(self.trees[index], replace(context, assumptions=assumptions))
        return self.get_variables(index) | context.log.variables

    @property
    def _has_average(self) -> bool:
        return any(node.kind == "call" and node.name in (*AVERAGE_FUNCTIONS, "integrate") for node in self.nodes)

    @property
    def ranged_variables(self) -> set[str]:
        """The variables that the author has compared with a number."""
        symbol_sets = map(get_bound_symbols, self.checker.assumptions.bounds)
        return {name for symbols in symbol_sets if len(symbols) == 1 for name in symbols}

    def check(self, relation: str, assumptions: Sequence[str] = (), sides: Sequence[MathNodes] = ()) -> Checked:
        """Decide `relation` between the two sides, or between other `sides`, with further `assumptions`."""
        checker, outer_assumptions = self.checker, self.checker.assumptions
        try:
            if any(assumption.startswith("k ") for assumption in assumptions):
                assumptions = [*assumptions, *self._get_default_bound_of_k()]
            checker.add_assumptions(list(assumptions))
            checker.check_source(f" {relation} ".join(map(format_latex, sides or self.sides)) + self._suffix)
            return checker.steps.pop()
        finally:
            checker.assumptions = outer_assumptions

    @property
    def _suffix(self) -> str:
        return self.limit_suffix + LATEX_MARK

    def _get_default_bound_of_k(self) -> list[str]:
        """Return k <= n if it holds by default, since any other bound on k would replace it."""
        has_both = {"k", "n"} <= self.get_variables(0) | self.get_variables(1)
        return ["k <= n"] * (has_both and "k" not in self.checker.assumptions.bounded_names)

    def check_where_defined(
        self, relation: str, assumptions: Sequence[str] = (), sides: Sequence[MathNodes] = ()
    ) -> Checked:
        """Decide `relation`, and leave out the points at which a side has no value, as a reader does."""
        first = result = self.check(relation, assumptions, sides)
        exclusions = list[str]()
        with suppress(InputError):
            while result.status == "inconclusive" and len(exclusions) < _MAX_EXCLUSIONS:
                if not (exclusion := _find_exclusion(result)) or exclusion in exclusions:
                    break
                exclusions.append(exclusion)
                result = self.check(relation, [*assumptions, *exclusions], sides)
        if exclusions and result.status == "proved":
            return replace(result, detail=f"it has a value only if {' and '.join(exclusions)}")
        return first if result.status == "inconclusive" and _find_exclusion(result) else result


def _find_exclusion(result: Checked) -> str | None:
    """Return an assumption that excludes the point at which `result` was found to be undefined, if there is one."""
    unproved = result.verdict.unproved_obligation
    if unproved is None or not unproved.point or unproved.obligation.kind not in _RELATION_BY_OBLIGATION:
        return None
    value, region = Surd.from_value(unproved.obligation.value).root_free_value, result.verdict.region
    if isinstance(value, RationalFunction) and not any(name.startswith("_") for name in value.symbols):  # no index
        return f"{format_sympy_syntax(value)} {_RELATION_BY_OBLIGATION[unproved.obligation.kind]} 0"
    names = Surd.from_value(unproved.obligation.value).symbols & set(unproved.point) or region.integer_symbols
    zeros = sorted(name for name in names if unproved.point.get(name) == 0)
    return next((f"{name} != 0" for name in zeros), None)
