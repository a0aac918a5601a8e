"""Expression trees with transcendental functions, integrals, series and limits. Construction never simplifies."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from flint import fmpq

from reptheory.exact.hypergeometric_sums import (
    Argument,
    Binomial,
    Coefficient,
    Factorial,
    FiniteSum,
    GroupedSum,
    HypergeometricAtom,
    SymbolicPower,
    get_terms,
)
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import Surd
from reptheory.proofs.certificates import format_sympy_syntax
from reptheory.proofs.step_budget import UndecidedError

type Operand = Expression | Argument
BINDERS = frozenset({"Sum", "Product", "Integral", "Limit"})
ORDER_SYMBOLS = frozenset({"O", "o", "Theta"})
_ZERO_FUNCTION = RationalFunction.from_value(0)


@dataclass(frozen=True)
class Expression:
    """A node of an expression tree.

    `kind` is "rational" (with `value`), a constant ("pi", "I", "oo"), "add", "multiply", "power", a function name
    such as "log" or "rgamma" (1/Gamma), or one of `BINDERS`. A binder binds the symbol `name`, which must start with
    an underscore and differ from the symbols of enclosing binders; its children are the body and the limits. The kind
    "bounded" is an unknown bounded factor, identified by `name`.

    Examples
    --------
    >>> from reptheory.exact.rational_functions import make_symbol
    >>> print(apply_function("exp", make_symbol("x")) - 1)
    exp(x) - 1
    """

    kind: str
    children: tuple[Expression, ...] = ()
    name: str = ""
    value: RationalFunction = _ZERO_FUNCTION

    def __add__(self, other: Operand) -> Expression:
        return apply_function("add", self, other)

    def __sub__(self, other: Operand) -> Expression:
        return self + to_expression(other) * -1

    def __mul__(self, other: Operand) -> Expression:
        return apply_function("multiply", self, other)

    def __truediv__(self, other: Operand) -> Expression:
        return self * to_expression(other) ** -1

    def __pow__(self, exponent: Operand) -> Expression:
        return apply_function("power", self, exponent)

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The free symbols."""
        return self.value.symbols.union(*(child.symbols for child in self.children)) - {self.name}

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of all nodes of the tree."""
        return frozenset({self.kind}).union(*(child.kinds for child in self.children))

    def walk(self) -> Iterator[Expression]:
        """Yield every node in preorder."""
        yield self
        for child in self.children:
            yield from child.walk()

    def substitute(self, values: Mapping[str, Argument]) -> Expression:
        """Replace free symbols by `values` simultaneously. Raise ZeroDivisionError at a pole of a rational leaf."""
        if not (relevant := {name: value for name, value in values.items() if name in self.symbols}):
            return self
        children = tuple(child.substitute(relevant) for child in self.children)
        return replace(self, children=children, value=self.value.substitute(relevant))

    def replace_node(self, old: Expression, new: Operand) -> Expression:
        """Return the tree with each subtree that equals `old` replaced by `new`."""
        if self == old:
            return to_expression(new)
        return replace(self, children=tuple(child.replace_node(old, new) for child in self.children))

    def __str__(self) -> str:
        texts = [str(child) for child in self.children]
        match self.kind:
            case "rational":
                return format_sympy_syntax(self.value)
            case "add":
                return " + ".join(texts).replace("+ -", "- ") or "0"
            case "multiply":
                if texts[1:] in (["-1"], ["1"]) and self.children[0].kind == "rational":
                    return format_sympy_syntax(self.children[0].value * self.children[1].value)
                factors = [_parenthesize(text) if " " in text else text for text in texts if text != "1"]
                return f"-{'*'.join(factors[:-1])}" if factors[1:] and factors[-1] == "-1" else "*".join(factors) or "1"
            case "power":
                return "**".join(text if text.isidentifier() or text.isdigit() else f"({text})" for text in texts)
            case "rgamma":
                return f"(1/gamma({texts[0]}))"
            case kind if kind in BINDERS:
                return f"{kind}({texts[0]}, ({', '.join([self.name, *texts[1:]])}))"
        return f"{self.kind}({', '.join(texts)})" if texts else self.kind


def _parenthesize(text: str) -> str:
    """Return `text` in parentheses if it has a space outside all parentheses, as a sum does."""
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == " " and not depth:
            return f"({text})"
    return text


PI, IMAGINARY_UNIT, INFINITY = Expression("pi"), Expression("I"), Expression("oo")
INTEGERS = Expression("Integers")
"""The last child of a Limit whose variable runs over the integers only."""


def to_expression(value: Operand) -> Expression:
    """Return a number or a rational function as a leaf, and an expression unchanged."""
    return value if isinstance(value, Expression) else Expression("rational", value=RationalFunction.from_value(value))


def apply_function(kind: str, *arguments: Operand) -> Expression:
    """Return the node `kind` with the children `arguments`."""
    return Expression(kind, tuple(map(to_expression, arguments)))


def add_expressions(terms: Iterable[Operand]) -> Expression:
    """Return the sum of `terms`."""
    return apply_function("add", *terms)


def get_infinity_sign(expression: Expression) -> int:
    """Return 1 for the tree of oo, -1 for that of -oo, and 0 for any other tree."""
    return 1 if expression == INFINITY else -1 if expression == INFINITY * -1 else 0


def convert_surd(value: Surd) -> Expression:
    """Return the expression with the same value as the exact scalar `value`."""
    terms = []
    for radicand, coefficient in value:
        term = _convert_coefficient(coefficient)
        term = term * to_expression(abs(radicand)) ** fmpq(1, 2) if abs(radicand) != 1 else term
        terms.append(term * IMAGINARY_UNIT if radicand < 0 else term)
    return terms[0] if len(terms) == 1 else add_expressions(terms)


def _convert_coefficient(value: Coefficient) -> Expression:
    terms = [
        apply_function("multiply", c, *sorted((_convert_atom(*pair) for pair in monomial), key=str))
        if monomial
        else to_expression(c)
        for monomial, c in get_terms(value).items()
    ]
    return terms[0] if len(terms) == 1 else add_expressions(terms)


def _convert_atom(atom: HypergeometricAtom, exponent: int) -> Expression:
    match atom:
        case Factorial(argument):
            return apply_function("gamma" if exponent > 0 else "rgamma", argument + 1) ** abs(exponent)
        case Binomial(upper, lower):
            return apply_function("binomial", upper, lower) ** exponent
        case SymbolicPower(base, power):
            return (to_expression(base) ** power) ** exponent
        case GroupedSum(inner):
            return _convert_coefficient(inner) ** exponent
        case FiniteSum(summand, index, first, last):
            children = (_convert_coefficient(summand), to_expression(first), to_expression(last))
            return Expression("Sum", children, index) ** exponent
    raise UndecidedError(f"a factor of the type {type(atom).__name__} has no analytic form")
