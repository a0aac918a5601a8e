"""Statements that the exact prover does not decide: their conversion to analytic expressions, and their verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

from flint import fmpq

from reptheory.errors import InputError
from reptheory.exact.domains import Surd, make_symbol
from reptheory.exact.rational_functions import RationalFunction
from reptheory.parsing.function_table import SCALAR_FUNCTIONS
from reptheory.parsing.syntax_tree import INFINITY_NAMES, STRICT_LIMIT, Node, make_call_node, walk_tree
from reptheory.proofs.analysis.asymptotic_relations import decide_asymptotic_relation
from reptheory.proofs.analysis.ball_evaluation import MEROMORPHIC_FUNCTIONS
from reptheory.proofs.analysis.expressions import (
    INFINITY,
    INTEGERS,
    ORDER_SYMBOLS,
    PI,
    Expression,
    apply_function,
    convert_surd,
    get_infinity_sign,
    to_expression,
)
from reptheory.proofs.analysis.relations import decide_analytic_relation
from reptheory.proofs.step_budget import StepBudget, UndecidedError
from reptheory.proofs.verdicts import Verdict
from reptheory.statements.context import (
    EvaluationContext,
    OperatorValue,
    StatementFunction,
    StatementNamespace,
    StatementValue,
)
from reptheory.statements.definitions import find_used_definitions
from reptheory.statements.tree_evaluation import evaluate_tree, restrict_to_written_terms

ASYMPTOTIC_RELATIONS = ("~", "->")
_FUNCTION_KINDS = {
    **{
        alias: name
        for name in (*MEROMORPHIC_FUNCTIONS, "log", "abs")
        for alias in (name, name.title())
        if "gamma" not in name
    },
    **{name: name for name in ORDER_SYMBOLS},
    "ln": "log",
}
_LOGARITHM_CONVENTION = "log is the natural logarithm"
_EQUIVALENCE_CONVENTION = "f ~ g means that f/g tends to 1"


def register_analytic_functions(namespace: StatementNamespace) -> None:
    """Add the elementary functions and the order symbols to `namespace`. They have no exact values."""
    for name in _FUNCTION_KINDS:

        def raise_undecided(_context: EvaluationContext, _value: StatementValue, name: str = name) -> NoReturn:
            raise UndecidedError(f"{name} has no exact value")

        namespace.functions.setdefault(name, StatementFunction(raise_undecided))


def decide_analytically(left: Node, relation: str, right: Node, context: EvaluationContext) -> Verdict | None:
    """Decide `left relation right` by the analytic methods. Return None if a side is not a scalar that they can read.

    A refutation of a statement with `log` stands only if the statement is also false for the base 2.
    """
    try:
        verdict = _convert_and_decide(left, relation, right, context, None)
        if not any(node.name == "log" and node.children for node in _list_nodes((left, right), context.namespace)):
            return verdict
        if verdict.status == "refuted" and _convert_and_decide(left, relation, right, context, 2).status != "refuted":
            detail = f"it is false for the natural logarithm ({verdict.detail}), but log may have the base 2"
            return Verdict("inconclusive", verdict.region, rf"{detail}; write ln or \log_2")
    except UndecidedError, ZeroDivisionError:
        return None
    return replace(verdict, conventions=(*verdict.conventions, _LOGARITHM_CONVENTION))


def has_analytic_notation(trees: tuple[Node, ...], namespace: StatementNamespace) -> bool:
    """Return whether `trees` have a function, a constant or a binder that only the analytic methods can evaluate."""
    names = {*_FUNCTION_KINDS, *INFINITY_NAMES, "Integral", "Limit", "e", "E", "sqrt"}
    return any(node.name in names for node in _list_nodes(trees, namespace))


def _list_nodes(trees: tuple[Node, ...], namespace: StatementNamespace) -> list[Node]:
    """Return the nodes of `trees` and of the definitions that they use."""
    bodies = [definition.body for definition in find_used_definitions(trees, namespace.definitions)]
    return [node for tree in (*trees, *bodies) for node in walk_tree(tree)]


def _convert_and_decide(
    left: Node, relation: str, right: Node, context: EvaluationContext, logarithm_base: int | None
) -> Verdict:
    context = replace(context, log=replace(context.log, obligations=[], budget=StepBudget()))
    converter = _ExpressionConverter(context, {}, logarithm_base)
    limit_name = context.assumptions.limit_variable
    if relation == "==" and left[:2] == ("range", "Limit") and not _has_binder_conflict(left, right, context):
        # As a relation of its own, a limit can be infinite, and can be refuted where it does not exist.
        left, relation, limit_name = left.children[0], "->", left.children[1].name
    sides = converter.convert(left), converter.convert(right)
    if relation not in ASYMPTOTIC_RELATIONS and not any(side.kinds & ORDER_SYMBOLS for side in sides):
        return decide_analytic_relation(sides[0], relation, sides[1], context.region, context.obligations)
    name = limit_name or _infer_limit_variable(sides, relation, context)
    if context.use_variable(name) != make_symbol(name):
        raise InputError(f"{name} cannot tend to infinity, since the options fix its value. Remove that option.")
    is_alone = context.log.variables == {name}
    context.log.remarks.append(f"{name} -> oo" + ("" if is_alone else " at fixed values of the other symbols"))
    verdict = decide_asymptotic_relation(sides[0], relation, sides[1], name, context.region, context.obligations)
    return replace(verdict, conventions=(_EQUIVALENCE_CONVENTION,) * (relation == "~"))


def _has_binder_conflict(limit: Node, other: Node, context: EvaluationContext) -> bool:
    """Return whether the variable of `limit` cannot become a free variable of the statement."""
    name = limit.children[1].name
    is_plain = not any(node.kind == "range" or node.name in (name, *ORDER_SYMBOLS) for node in walk_tree(other))
    is_taken = name in context.namespace.named_values or name in dict(context.assumptions.fixed_sizes)
    return is_taken or not is_plain or any(node.name == "Limit" for node in walk_tree(limit.children[0]))


def _infer_limit_variable(sides: tuple[Expression, Expression], relation: str, context: EvaluationContext) -> str:
    """Return the only symbol of the order symbols, or else of the statement, if it is an integer."""
    arguments = [node.symbols for side in sides for node in side.walk() if node.kind in ORDER_SYMBOLS]
    names = frozenset[str]().union(*arguments) or sides[0].symbols | sides[1].symbols
    if relation == "->" or len(names) != 1 or not names <= context.region.integer_symbols:
        raise InputError(
            "An asymptotic statement must say which variable tends to infinity. Add a condition such as"
            r" \quad (n \to \infty), or `assume='n -> oo'`."
        )
    return min(names)


@dataclass(frozen=True)
class _ExpressionConverter:
    """Converts syntax trees. The exact evaluator supplies variables and the library's values, with their obligations.

    `bindings` has the parameters of definitions whose arguments are not rational; the others are in `context`.
    """

    context: EvaluationContext
    bindings: Mapping[str, Expression]
    logarithm_base: int | None
    depth: int = 0
    """The number of enclosing binders, which makes their symbols distinct."""

    def convert(self, tree: Node) -> Expression:
        self.context.log.budget.charge(2)
        children = tree.children
        match tree.kind:
            case "name":
                return self.convert_name(tree)
            case "add" | "multiply" if tree.name != STRICT_LIMIT:
                return apply_function(tree.kind, *map(self.convert, children))
            case "negative":
                return self.convert(children[0]) * -1
            case "inverse":
                return self.convert_reciprocal(children[0])
            case "power":
                exponent = self.convert(children[1])
                if exponent == to_expression(1) * -1:
                    return self.convert_reciprocal(children[0])
                base = self.convert(children[0])
                return apply_function("exp", exponent) if base == apply_function("exp", 1) else base**exponent
            case "repeat" if not self.context.namespace.functions[tree.name].apply_repeatedly:
                return self.convert(make_call_node(tree.name, *children[1:])) ** self.convert(children[0])
            case "call":
                return self.convert_call(tree)
            case "range" if tree.name == "Product" and (closed_form := self.try_evaluate_exactly(tree)):
                return closed_form
            case "range" if tree.name in ("Sum", "Product", "Integral", "Limit"):
                return self.convert_binder(tree)
        return self.evaluate_exactly(tree)

    def evaluate_exactly(self, tree: Node) -> Expression:
        if any(node.kind == "text" or node.name in self.bindings for node in walk_tree(tree)) and self.bindings:
            raise UndecidedError("a function of the library has an argument that is not rational")
        if isinstance(value := evaluate_tree(tree, self.context), OperatorValue):
            raise UndecidedError("the analytic methods do not support operators")
        return convert_surd(value)

    def try_evaluate_exactly(self, tree: Node) -> Expression | None:
        """Return the exact value of `tree`. If it has none, record no obligation and return None."""
        obligation_count = len(self.context.log.obligations)
        try:
            return self.evaluate_exactly(tree)
        except UndecidedError, ZeroDivisionError:
            del self.context.log.obligations[obligation_count:]
            return None

    def convert_name(self, tree: Node) -> Expression:
        name, context = tree.name, self.context
        if name in self.bindings:
            return self.bindings[name]
        if name not in context.bindings and name not in context.assumptions.declared_names:
            if name in context.namespace.definitions and name in context.namespace.named_values:
                return self.apply_definition(tree)
            if name in INFINITY_NAMES:
                return INFINITY
            if name in ("e", "E", "pi", "Pi") and name in context.namespace.named_values:
                return apply_function("exp", 1) if name in ("e", "E") else PI
        return self.evaluate_exactly(tree)

    def get_builtin_name(self, tree: Node) -> str:
        """Return the canonical name of the scalar function that `tree` calls, or '' if it is not one."""
        entry = SCALAR_FUNCTIONS.get(tree.name)
        if tree.kind != "call" or tree.name in self.context.namespace.definitions:
            return ""
        if entry and len(tree.children) in entry.argument_counts:
            return entry.name
        return _FUNCTION_KINDS.get(tree.name, "") if len(tree.children) == 1 else ""

    def convert_reciprocal(self, tree: Node) -> Expression:
        """Return 1/tree, factor by factor, since 1/j! is defined where j! is not."""
        if tree.kind == "multiply":
            return apply_function("multiply", *map(self.convert_reciprocal, tree.children))
        if tree.kind == "power" and (count := tree.children[1].number) is not None and count.q == 1 and count > 0:
            return self.convert_reciprocal(tree.children[0]) ** count
        if (name := self.get_builtin_name(tree)) in ("factorial", "gamma"):
            return apply_function("rgamma", self.convert(tree.children[0]) + int(name == "factorial"))
        return self.convert(tree) ** -1

    def convert_call(self, tree: Node) -> Expression:
        if tree.name in self.context.namespace.definitions:
            return self.apply_definition(tree)
        if not (name := self.get_builtin_name(tree)):
            return self.evaluate_exactly(tree)
        arguments = [self.convert(child) for child in tree.children]
        match name, arguments:
            case "factorial", [x]:
                return apply_function("gamma", x + 1)
            case "sqrt", [x] if x.kind == "multiply" and x.children[1:] == (to_expression(-1),) and not x.symbols:
                return self.evaluate_exactly(tree)  # the root of a negative number is imaginary
            case "sqrt", [x]:
                return x ** fmpq(1, 2)
            case "ceiling", [x]:
                return apply_function("floor", x * -1) * -1
            case "Rational", [p, q]:
                return p / q
            case "rf" | "ff", [x, k]:
                return apply_function("binomial", x + k - 1 if name == "rf" else x, k) * apply_function("gamma", k + 1)
            case "log", [x] if self.logarithm_base and tree.name == "log":
                return apply_function("log", x) / apply_function("log", self.logarithm_base)
        if name not in {*_FUNCTION_KINDS.values(), "binomial", "gamma", "floor"}:
            return self.evaluate_exactly(tree)
        return apply_function(name, *arguments)

    def apply_definition(self, tree: Node) -> Expression:
        """Convert the body of the user's definition that `tree` names, with its parameters bound to the arguments."""
        definition = self.context.namespace.definitions[tree.name]
        if len(definition.parameters) != len(tree.children):
            return self.evaluate_exactly(tree)
        exact_values, expressions = {}, {}
        for parameter, argument in zip(definition.parameters, map(self.convert, tree.children), strict=True):
            if (polynomial := _to_polynomial(argument)) is None:
                expressions[parameter] = argument
            else:
                exact_values[parameter] = Surd.from_value(polynomial)
        context = self.context.enter_definition(definition.name, exact_values)
        shadowed_names = {**context.shadowed_names, **dict.fromkeys(self.bindings, definition.name)}
        context = replace(context, shadowed_names=shadowed_names)
        body = replace(self, context=context, bindings=expressions).convert(definition.body)
        # An argument must be defined even if the body does not use it.
        return sum((argument * 0 for argument in expressions.values()), body)

    def convert_binder(self, tree: Node) -> Expression:
        body, variable, *limit_trees = tree.children
        name, limits, context = variable.name, [self.convert(limit) for limit in limit_trees], self.context
        if tree.number is not None and (step_count := _to_polynomial(limits[1] + limits[0] * -1)) is not None:
            restrict_to_written_terms(step_count, context)
        symbol = f"_{name}{self.depth + 1}"
        is_integer = tree.name in ("Sum", "Product") or (tree.name == "Limit" and context.assumptions.is_integer(name))
        context = replace(
            context,
            bindings={**context.bindings, name: Surd.from_value(make_symbol(symbol))},
            indices=context.indices | {symbol} if is_integer else context.indices,
        )
        if tree.name == "Limit":
            context = context.restrict(make_symbol(symbol), ">=", 2)  # the obligations matter only for large values
            limits += [INTEGERS] * is_integer
        elif is_integer:
            for limit, relation in zip(map(_to_polynomial, limits), (">=", "<="), strict=True):
                if limit is not None:
                    context = context.restrict(make_symbol(symbol), ">=" if relation == ">=" else "<=", limit)
        if tree.name in ("Sum", "Product") and (get_infinity_sign(limits[0]) or get_infinity_sign(limits[1]) < 0):
            raise UndecidedError("a series needs a finite first index")
        bindings = {key: value for key, value in self.bindings.items() if key != name}
        inner = replace(self, context=context, bindings=bindings, depth=self.depth + 1)
        return Expression(tree.name, (inner.convert(body), *limits), symbol)


def _to_polynomial(expression: Expression) -> RationalFunction | None:
    """Return the value of `expression` if it has only sums and products of rational leaves, and else None."""
    if not expression.kinds <= {"rational", "add", "multiply"}:
        return None
    values = [x for x in map(_to_polynomial, expression.children) if x is not None]
    if expression.kind == "rational":
        return expression.value
    return sum(values, expression.value) if expression.kind == "add" else math.prod(values, start=expression.value + 1)
