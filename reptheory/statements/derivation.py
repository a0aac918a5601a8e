"""The sequential checker of a derivation: its statements, definitions and assumptions, in their order."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import sympy

from reptheory.errors import InputError, TooLargeError, quote_value, validate_size
from reptheory.exact.formula import to_sympy
from reptheory.interop.sympy_statements import extract_symbol_domains
from reptheory.limits import MAX_DERIVATION_STEPS
from reptheory.parsing.arithmetic_grammar import RelationChain
from reptheory.parsing.derivation_entries import DerivationEntry, parse_entries
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.parsing.name_grammar import SymbolTable
from reptheory.parsing.parameter_names import parse_parameters
from reptheory.parsing.side_conditions import attach_conditions
from reptheory.parsing.statement_grammar import parse_relation_chains
from reptheory.parsing.symbol_tokens import normalize_symbols
from reptheory.parsing.sympy_trees import convert_sympy_to_tree
from reptheory.parsing.syntax_tree import INFINITY_NAMES, Node, has_free_name, walk_tree
from reptheory.parsing.tree_formatting import format_tree
from reptheory.proofs.step_budget import UndecidedError
from reptheory.statements.analytic_statements import ASYMPTOTIC_RELATIONS
from reptheory.statements.assumptions import Assumptions, build_normalized_bound
from reptheory.statements.builtin_functions import build_namespace
from reptheory.statements.checker import RelationOutcome, check_relation
from reptheory.statements.context import (
    EvaluationContext,
    EvaluationLog,
    StatementFunction,
    StatementValue,
    to_rational_argument,
)
from reptheory.statements.declarations import split_declarations
from reptheory.statements.definitions import UserDefinition, find_used_definitions
from reptheory.statements.domain_inference import find_symbol_roles, infer_domains
from reptheory.statements.ellipses import expand_ellipses
from reptheory.statements.notation_resolution import resolve_notation
from reptheory.statements.problem_functions import ProblemResolver
from reptheory.statements.statement_results import Checked, build_checked
from reptheory.statements.tree_evaluation import evaluate_tree

_NAME_PATTERN = r"[A-Za-z]+(?:_[A-Za-z]{2,})*(?:_?[0-9]+)?"
_INDEX_LETTERS = frozenset("ijklmn")
_DEFINITION_HEAD = re.compile(rf"\s*({_NAME_PATTERN})(?:_\{{?([A-Za-z])\}}?)?\s*(?:[(\[]([\w\s,]*)[)\]])?\s*:?=(?!=)")


class DerivationChecker:
    """The definitions and assumptions made so far, and the results of the steps that have been checked."""

    def __init__(self, options: Mapping[str, object], max_photons: int) -> None:
        self.namespace = build_namespace()
        self.problem_resolver = ProblemResolver(options)
        self.max_photons = max_photons
        self.problem_resolver.register_functions(self.namespace)
        sizes = self.problem_resolver.resolve_fixed_sizes()
        self.assumptions = Assumptions(
            declared_reals=self.problem_resolver.noise_symbols,
            fixed_sizes=tuple(sizes.items()),
            statistics=self.problem_resolver.statistics,
        )
        self.steps: list[Checked] = []
        self._used_names = {"m", "n", "k"}
        self._declare_reals(options.get("parameters"))

    def check_source(self, source: object, *, numbered: bool = False) -> None:
        """Check `source`, a text of one or more lines or a SymPy relation, and append the results to `steps`.

        Line numbers are reported if `numbered` is True or the text has several lines.
        """
        if isinstance(source, str):
            entries = parse_entries(source)
            validate_size(
                len(entries), MAX_DERIVATION_STEPS, "The number of lines", "Split the derivation into several files."
            )
            for entry in entries:
                self._process_entry(entry, numbered or "\n" in source.strip())
            return
        relation = _to_sympy_relation(source)
        with self.assume_sympy_domains(relation), _prefix_errors_with_line(None):
            outcome = self.decide_relation(
                self.convert_expression(relation.lhs),
                relation.rel_op,
                self.convert_expression(relation.rhs),
                EvaluationLog(),
            )
            self.steps.append(build_checked(f"{relation.lhs} {relation.rel_op} {relation.rhs}", outcome))

    def add_assumptions(self, source: object) -> None:
        """Add the assumptions in `source`: a text, a SymPy relation, or a list or conjunction of them."""
        if isinstance(source, sympy.And | list | tuple):
            for part in source.args if isinstance(source, sympy.And) else source:
                self.add_assumptions(part)
        elif isinstance(source, str):
            integers, reals, source = split_declarations(source)
            self._declare_reals(reals)
            if reserved_names := sorted({"I", "pi", *self.namespace.definitions}.intersection(integers)):
                raise InputError(
                    f"{reserved_names[0]} is a constant or a definition, so it cannot be declared an integer."
                )
            self.assumptions = replace(
                self.assumptions, declared_integers=self.assumptions.declared_integers.union(integers)
            )
            for sides, relations, *_ in self.parse_chains(source) if source.strip() else ():
                if not relations:
                    raise InputError(
                        f"The assumption {quote_value(source.strip())} is not a comparison."
                        " Write it as m >= 2, 0 <= k <= n."
                        " Declare a domain as 'integer j' or 'real x', and write an even n as 2n."
                    )
                for left, relation, right in zip(sides, relations, sides[1:], strict=False):
                    self._add_bound(left, relation, right)
        elif source is not None:
            sympy_relation = _to_sympy_relation(source)
            self._declare_sympy_symbols(sympy_relation)
            self._add_bound(
                self.convert_expression(sympy_relation.lhs),
                sympy_relation.rel_op,
                self.convert_expression(sympy_relation.rhs),
            )

    def convert_expression(self, expression: object) -> Node:
        """Return the tree of a SymPy `expression`, whose undefined functions must already have definitions."""
        is_sympy = isinstance(expression, sympy.Basic)
        return convert_sympy_to_tree(
            expression if is_sympy else to_sympy(parse_exact_number(expression)), self.namespace.definitions
        )

    def parse_chains(self, text: str, *parameter_names: str) -> list[RelationChain]:
        """Parse `text` with the names known so far, and the `parameter_names` of an enclosing definition."""
        known_names = {"m", "n", "k", *parameter_names, *self.namespace.named_values, *self.assumptions.declared_names}
        symbol_table = SymbolTable(self.namespace.functions, known_names, definitions=self.namespace.definitions)
        chains = [
            chain._replace(sides=resolve_notation(chain.sides, self.namespace, self.assumptions, parameter_names))
            for chain in parse_relation_chains(text, symbol_table)
        ]
        for chain in chains:
            scratch_context = EvaluationContext(self.namespace, self.assumptions)
            chain.sides[:] = [expand_ellipses(side, scratch_context, parameter_names) for side in chain.sides]
        trees = [tree for chain in chains for side in chain.sides for tree in walk_tree(side)]
        variables = {tree.name for tree in trees if tree.kind == "name"} - self.namespace.named_values.keys()
        for tree in trees:
            could_be_product = (tree.kind, len(tree.children)) in (("call", 1), ("repeat", 2))
            if could_be_product and tree.name in variables | self.assumptions.declared_names:
                raise InputError(
                    f"{tree.name} is a variable here, and {tree.name}(...) is also a function. Write"
                    f" {tree.name}*(...) for a product, or rename the variable."
                )
        if "H" not in self.namespace.definitions and not parameter_names:  # a definition's arguments may be operators
            self._reject_scalar_grading(trees)
        self._used_names |= {tree.name for tree in trees} - set(parameter_names)
        return chains

    def decide_relation(self, left: Node, relation: str, right: Node, log: EvaluationLog) -> RelationOutcome:
        """Decide `left relation right` under the current definitions and assumptions, recording into `log`."""
        outcome = check_relation(
            left, relation, right, EvaluationContext(self.namespace, self.assumptions, log), self.max_photons
        )
        if log.fixed_sizes and "state" in self.problem_resolver.unused_options:  # the state fixed m or n
            self.problem_resolver.unused_options.remove("state")
        parsed_text = f"{format_tree(left)} {relation} {format_tree(right)}"
        if definitions := find_used_definitions((left, right), self.namespace.definitions):
            parsed_text += f", where {' and '.join(map(str, definitions))}"
        return replace(outcome, parsed_text=parsed_text)

    @contextmanager
    def assume_sympy_domains(self, value: object, integers: frozenset[str] = frozenset()) -> Iterator[None]:
        """Apply the assumptions of the SymPy symbols in `value` within the block. `integers` are never made real."""
        outer_assumptions = self.assumptions
        self._declare_sympy_symbols(value, integers)
        yield
        self.assumptions = outer_assumptions

    def _declare_sympy_symbols(self, value: object, integers: frozenset[str] = frozenset()) -> None:
        """Add the domain and the sign of each SymPy symbol in `value` to the assumptions."""
        for name, domain, sign in extract_symbol_domains(value):
            if name in self.namespace.definitions:
                if domain is None:
                    continue
                raise InputError(f"The SymPy symbol {name} has assumptions, but {name} is also defined. Rename one.")
            assumptions = replace(self.assumptions, sympy_symbols=self.assumptions.sympy_symbols | {name})
            if domain == "integer":
                assumptions = replace(assumptions, declared_integers=assumptions.declared_integers | {name})
            elif domain == "real" and name not in integers:
                assumptions = replace(assumptions, declared_reals=assumptions.declared_reals | {name})
            self.assumptions = assumptions
            if sign:
                self._add_bound(Node("name", name), sign, self.convert_expression(0))

    def _process_entry(self, entry: DerivationEntry, numbered: bool) -> None:
        """Apply one declaration, assumption or definition, or check the statements of `entry`."""
        with _prefix_errors_with_line(entry.line if numbered else None):
            if entry.kind == "integers":
                self.add_assumptions(f"integer {entry.text}")
            elif entry.kind == "assumption":
                self.add_assumptions(entry.text)
            elif entry.kind == "parameters":
                self._declare_reals(entry.text)
            elif entry.kind == "definition":
                self._add_definition(entry.text)
            else:
                for chain, conditions in attach_conditions(self.parse_chains(entry.text), entry.text):
                    with self._assume_temporarily(conditions):
                        self._check_chain(chain, entry, numbered)

    @contextmanager
    def _assume_temporarily(self, conditions: list[RelationChain]) -> Iterator[None]:
        """Assume the side conditions of one statement."""
        outer_assumptions = self.assumptions
        for sides, relations, *_ in conditions:
            for left, relation, right in zip(sides, relations, sides[1:], strict=False):
                self._add_bound(left, relation, right)
        yield
        self.assumptions = outer_assumptions

    def _reject_scalar_grading(self, trees: list[Node]) -> None:
        """Reject H(n), which reads as a harmonic number but would apply the sl2 map to a multiple of the identity."""
        for tree in trees:
            if (tree.kind, tree.name) == ("call", "H"):
                nodes = list(walk_tree(tree.children[0]))
                if not any(
                    node.kind in ("call", "repeat") or node.name in self.namespace.named_values for node in nodes
                ):
                    raise InputError(
                        "H(...) is a map on operators, but its argument is a number. Write H_n for a harmonic number,"
                        " or H(Id) for the map."
                    )

    def _check_chain(self, chain: RelationChain, entry: DerivationEntry, numbered: bool) -> None:
        """Check each relation of `chain`. Each inherits the variables and problem scopes of those before it."""
        side_texts = [
            " ".join(entry.text[start:end].replace("&", " & ").split()).strip(" &") for start, end in chain.spans
        ]
        if not chain.relations:
            raise InputError(
                f"{quote_value(side_texts[0])} compares nothing."
                " Join two formulas with ==, <= or <, or start a comment with #."
            )
        log, outer_assumptions = EvaluationLog(), self.assumptions
        self.assumptions = infer_domains(chain.sides, self.namespace, outer_assumptions)
        for index, relation in enumerate(chain.relations):
            validate_size(len(self.steps) + 1, MAX_DERIVATION_STEPS, "The number of steps", "Split the derivation.")
            log = EvaluationLog(set(log.variables), list(log.bounds), integer_parameters=set(log.integer_parameters))
            outcome = self.decide_relation(chain.sides[index], relation, chain.sides[index + 1], log)
            line = entry.get_line_number(chain.spans[index + 1][0]) if numbered else None
            self.steps.append(build_checked(f"{side_texts[index]} {relation} {side_texts[index + 1]}", outcome, line))
        self.assumptions = outer_assumptions

    def _declare_reals(self, names: object) -> None:
        if isinstance(names, str):
            names = re.sub(r"_\s+", "_", re.sub(r"(?<=_)\{([^{}]*)\}", r"\1", normalize_symbols(names)[0]))
        real_names = {symbol.name for symbol in parse_parameters(names)}
        self.assumptions = replace(self.assumptions, declared_reals=self.assumptions.declared_reals | real_names)

    def _add_bound(self, left: Node, relation: str, right: Node) -> None:
        """Evaluate both sides to rational functions, and add `left relation right` to the assumptions."""
        if relation in ASYMPTOTIC_RELATIONS:
            if relation != "->" or left.kind != "name" or right.kind != "name" or right.name not in INFINITY_NAMES:
                raise InputError(
                    f"The condition {format_tree(left)} {relation} {format_tree(right)} is not supported."
                    " A variable can only tend to infinity, as in n -> oo."
                )
            self.assumptions = replace(self.assumptions, limit_variable=left.name)
            return
        if left[:2] == ("call", "abs") and relation in ("<", "<="):
            self._add_bound(Node("negative", "", (right,)), relation, left.children[0])
            left = left.children[0]
        names = {tree.name for side in (left, right) for tree in walk_tree(side) if tree.kind == "name"}
        new_names = {name for name in names if name not in self.namespace.named_values or name == "i"}
        context = EvaluationContext(
            self.namespace, replace(self.assumptions, declared_reals=self.assumptions.declared_reals | new_names)
        )
        try:
            left_value, right_value = (
                to_rational_argument(evaluate_tree(side, context), "A side of the assumption") for side in (left, right)
            )
        except (UndecidedError, ZeroDivisionError) as error:
            raise InputError(f"An assumption compares rational functions, as in 2k <= n, but here: {error}.") from None
        self.assumptions = replace(
            self.assumptions,
            bounds=(*self.assumptions.bounds, build_normalized_bound(left_value, relation, right_value)),
        )

    def _add_definition(self, text: str) -> None:
        """Parse the definition `text`, and register it as a function or a named value in the namespace."""
        normalized, offsets = normalize_symbols(text)
        if not (head := _DEFINITION_HEAD.match(normalized)):
            raise InputError(f"Cannot read the definition {quote_value(text.strip())}. Write it as f(k, r) := k + r.")
        name, subscript, parameter_text = head.groups()
        parameters = [subscript] if subscript else []
        # Mathematica writes f[k_]
        parameters += [identifier.rstrip("_") for identifier in re.findall(r"\w+", parameter_text or "")]
        [body, *extra_sides] = [
            side for chain in self.parse_chains(text[offsets[head.end()] :], *parameters) for side in chain.sides
        ]
        if (
            extra_sides
            or len(set(parameters)) < len(parameters)
            or not all(re.fullmatch(_NAME_PATTERN, identifier) for identifier in parameters)
        ):
            raise InputError(f"The definition of {name} needs distinct parameter names, and one formula after :=.")
        is_label = subscript and subscript not in _INDEX_LETTERS
        if is_label and not has_free_name(body, subscript):  # J_z := ... defines one symbol
            name, parameters = f"{name}_{subscript}", parameters[1:]
        if name in self._used_names | self.assumptions.declared_names | set(parameters):
            raise InputError(
                f"{name} is in use already, so it cannot be defined here. Choose another name, or write assume"
                f" {name} == ... for a variable's value. A definition cannot refer to itself."
            )
        self._used_names.add(name)
        self.namespace.definitions[name] = UserDefinition(
            name, tuple(parameters), body, find_symbol_roles(body, self.namespace)
        )

        def apply_definition(context: EvaluationContext, *values: StatementValue) -> StatementValue:
            return evaluate_tree(body, context.enter_definition(name, dict(zip(parameters, values, strict=True))))

        self.namespace.named_values.pop(name, None)
        self.namespace.functions.pop(name, None)
        if parameters:
            self.namespace.functions.pop(f"{name}_", None)
            self.namespace.functions[name] = StatementFunction(apply_definition, (len(parameters),), script_count=1)
        else:
            self.namespace.named_values[name] = apply_definition


def _to_sympy_relation(value: object) -> sympy.core.relational.Relational:
    """Return `value` if it is a SymPy relation, and else raise InputError."""
    if isinstance(value, sympy.core.relational.Relational):
        return value
    is_evaluated = isinstance(value, bool | sympy.logic.boolalg.BooleanAtom)
    reason = ", since Python or SymPy has compared the sides already" if is_evaluated else ""
    raise InputError(
        f"{quote_value(value)} is not a statement{reason}. Give"
        " text, or a relation such as sympy.Eq(a, b, evaluate=False). Pass the path of a derivation as `file`."
    )


@contextmanager
def _prefix_errors_with_line(line: int | None) -> Iterator[None]:
    """Prefix the message of an InputError with `line`, and convert a RecursionError to TooLargeError."""
    try:
        yield
    except RecursionError:
        raise TooLargeError("The statement and its definitions are nested too deeply. Use fewer levels.") from None
    except InputError as error:
        raise error if line is None else type(error)(f"Line {line}: {error}") from None
