"""Evaluation of statements: by the prover, and independently with Python's parser and `Fraction`."""

import ast
import math
import operator
from fractions import Fraction

import reptheory as rt
from reptheory.exact import hypergeometric_sums
from reptheory.exact.rational_functions import RationalFunction
from reptheory.model.scope import Scope, SizeBound
from reptheory.parsing.name_grammar import SymbolTable
from reptheory.parsing.statement_grammar import parse_relation_chains
from reptheory.proofs.regions import Region
from reptheory.proofs.verdicts import decide
from reptheory.statements.assumptions import Assumptions
from reptheory.statements.builtin_functions import build_namespace
from reptheory.statements.context import EvaluationContext
from reptheory.statements.tree_evaluation import evaluate_tree
from tests.helpers.classical_statements import NONNEGATIVE_N, REAL_SYMBOLS

FUNCTION_TABLE = build_namespace()
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
RELATIONS = {ast.Eq: "==", ast.LtE: "<=", ast.Lt: "<", ast.GtE: ">=", ast.Gt: ">", ast.NotEq: "!="}
COMPARISONS = {"==": operator.eq, "<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}


class FractionArithmetic:
    """Reference arithmetic on `Fraction`, with an independent implementation of the conventions."""

    number = Fraction

    @staticmethod
    def power(x, e):
        return x ** FractionArithmetic.to_integer(e)

    @staticmethod
    def to_integer(x):
        if x.denominator != 1:
            raise ValueError(f"{x} is not an integer.")
        return int(x)

    @staticmethod
    def binomial(upper, count):
        count = FractionArithmetic.to_integer(count)
        return math.prod(((upper - j) / (j + 1) for j in range(count)), start=Fraction(count >= 0))

    @staticmethod
    def factorial(x):
        return Fraction(math.factorial(FractionArithmetic.to_integer(x)))

    @staticmethod
    def factorial2(x):
        return Fraction(math.prod(range(FractionArithmetic.to_integer(x), 0, -2)))

    @staticmethod
    def KroneckerDelta(x, y):
        return Fraction(x == y)

    @staticmethod
    def sum(term, name, first, last):
        return sum((term(Fraction(k)) for k in range(math.ceil(first), math.floor(last) + 1)), Fraction(0))


def evaluate_node(node, values, arithmetic):
    def evaluate_child(child):
        return evaluate_node(child, values, arithmetic)

    match node:
        case ast.Constant(x):
            return arithmetic.number(x)
        case ast.Name(name):
            return values[name]
        case ast.UnaryOp(_, x):
            return -evaluate_child(x)
        case ast.BinOp(x, ast.Pow(), y):
            return arithmetic.power(evaluate_child(x), evaluate_child(y))
        case ast.BinOp(x, op, y):
            return OPERATORS[type(op)](evaluate_child(x), evaluate_child(y))
        case ast.Call(ast.Name("Sum"), [term, ast.Tuple([ast.Name(name), first, last])]):
            return arithmetic.sum(
                lambda k: evaluate_node(term, {**values, name: k}, arithmetic),
                name,
                evaluate_child(first),
                evaluate_child(last),
            )
        case ast.Call(ast.Name("Product"), [term, ast.Tuple([ast.Name(name), first, last])]):
            indices = range(math.ceil(evaluate_child(first)), math.floor(evaluate_child(last)) + 1)
            factors = (evaluate_node(term, {**values, name: Fraction(k)}, arithmetic) for k in indices)
            return math.prod(factors, start=Fraction(1))
        case ast.Call(ast.Name("rf"), [x, count]):
            return arithmetic.binomial(
                evaluate_child(x) + evaluate_child(count) - 1, evaluate_child(count)
            ) * arithmetic.factorial(evaluate_child(count))
        case ast.Call(ast.Name("gamma"), [x]):
            return arithmetic.factorial(evaluate_child(x) - 1)
    return getattr(arithmetic, node.func.id)(*map(evaluate_child, node.args))


def parse_sides(text, values=None, arithmetic=None):
    """Return (left, relation, right): from the package's parser, or from Python's if `arithmetic` is given."""
    if arithmetic is None:
        context = EvaluationContext(FUNCTION_TABLE, Assumptions(declared_reals=frozenset(REAL_SYMBOLS)))
        [chain] = parse_relation_chains(text, SymbolTable(FUNCTION_TABLE.functions, {*"abcjkmn", *REAL_SYMBOLS}))
        left, right = (evaluate_tree(side, context).root_free_value for side in chain.sides)
        return left, chain.relations[0], right
    node = ast.parse(text.strip(), mode="eval").body
    left, right = (evaluate_node(x, values, arithmetic) for x in (node.left, *node.comparators))
    return left, RELATIONS[type(node.ops[0])], right


def build_region(assumptions, *values):
    bounds = [SizeBound(*parse_sides(text)) for text in assumptions.split(",") if text]
    names = set().union(
        *map(hypergeometric_sums.get_free_symbols, values),
        *(RationalFunction.from_value(x.left - x.right).symbols for x in bounds),
    )
    return Region(Scope(tuple(bounds)), names - REAL_SYMBOLS)


def decide_statement(statement, assumptions=NONNEGATIVE_N, **options):
    left, relation, right = parse_sides(statement)
    return decide(left, relation, right, build_region(assumptions, left, right), **options)


def is_true_at(statement, point):
    left, relation, right = parse_sides(statement, point, FractionArithmetic)
    return COMPARISONS[relation](left, right)


def get_statuses(*statements, **options):
    return [step.status for step in rt.certify(*statements, **options)]
