"""The fold that evaluates the arithmetic, the finite sums and the scalar functions of a syntax tree.

A subtree with no atom of a domain evaluates to a scalar. A subclass supplies the atoms of its domain, such as kets,
mode operators or matrix entries, and their sums and products.
"""

from collections.abc import Iterable
from functools import reduce

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.exact.domains import make_symbol
from reptheory.exact.hypergeometric_sums import SymbolValues
from reptheory.exact.powers import power_by_squaring
from reptheory.exact.surd import IMAGINARY, ONE, Surd
from reptheory.limits import MAX_INPUT_RANGE_TERMS, MAX_NUMBER_DIGITS, MAX_PARAMETER_POWER
from reptheory.model.digit_limit import validate_digit_count
from reptheory.parsing.function_table import SCALAR_FUNCTIONS, compute_square_root, invert_scalar
from reptheory.parsing.syntax_tree import SIGNED_RANGES, Node
from reptheory.parsing.tree_formatting import format_tree

NUMBER_EXAMPLE = "An exact number looks like 1/3, 0.25, sqrt(2) or 1+2i."
SIZE_VALUES = {"m": make_symbol("m"), "n": make_symbol("n")}
"""The values that keep m and n as symbols."""


class TreeEvaluator[T]:
    """Evaluates trees to scalars, or in a subclass to values of the domain type `T`.

    Parameters
    ----------
    values : mapping
        The values of m, n and any parameters. Other parameters stay symbols.

    Examples
    --------
    >>> from reptheory.parsing.expression_grammar import parse_expression
    >>> TreeEvaluator({"n": 3}).evaluate(parse_expression("Sum(comb(n, i), (i, 0, n)) + i", ""))
    8 + I
    """

    def __init__(self, values: SymbolValues | None = None) -> None:
        self.values = values or {}
        self.indices: dict[str, int] = {}
        """The values of the indices of the enclosing sums and products."""
        self.range_term_count = 0
        self.divisors: list[Surd] = []
        """The symbolic denominators. They must be nonzero even if they cancel in the result."""

    # The domain

    def evaluate_atom(self, node: Node) -> Surd | T:
        """Return the value of a `node` that is not arithmetic, an index, a parameter or a scalar function."""
        name = node.name.lower()
        if node.kind == "name" and name in self.values:
            return Surd.from_value(self.values[name])
        if node.kind == "name" and name in ("i", "j"):
            return IMAGINARY
        return self.evaluate_domain_atom(node)

    def evaluate_domain_atom(self, node: Node) -> Surd | T:
        """Return the value of an atom that is not a scalar, or raise InputError if the domain does not have it."""
        hint = " If it is a real symbol, declare it with `parameters`." if node.kind == "name" and self.values else ""
        raise InputError(
            f"Found {quote_value(format_tree(node))} where a number is expected, which is built from rationals, square"
            f" roots and i. {NUMBER_EXAMPLE}{hint}"
        )

    def convert_scalar(self, value: Surd) -> T:
        """Return the scalar `value` as a value of the domain."""
        raise NotImplementedError

    def add(self, values: Iterable[T]) -> T:
        """Return the sum of values of the domain."""
        raise NotImplementedError

    def multiply(self, left: T, right: T) -> T:
        """Return the product of two values of the domain."""
        return left * right  # type: ignore[operator]  # a domain without * overrides this method

    def raise_to_power(self, base: T, exponent: Surd) -> T:
        """Return a value of the domain to a scalar power."""
        raise NotImplementedError

    def to_domain(self, value: Surd | T) -> T:
        """Return `value` as a value of the domain."""
        return self.convert_scalar(value) if isinstance(value, Surd) else value

    def to_scalar(self, value: Surd | T, description: str) -> Surd:
        """Return `value` if it is a scalar. Otherwise raise InputError with the subject `description`."""
        if not isinstance(value, Surd):
            raise InputError(f"{description} must be a number, but it contains an operator or a ket.")
        return value

    # The fold

    def evaluate(self, node: Node) -> Surd | T:
        """Return the value of `node`."""
        children = node.children
        match node.kind:
            case "number":
                return Surd.from_value(node.number or 0)
            case "add":
                return self.add_values([self.evaluate(child) for child in children])
            case "multiply":
                return self.multiply_values(self.evaluate_factors(node))
            case "negative":
                value = self.evaluate(children[0])
                return -value if isinstance(value, Surd) else self.multiply_values([-ONE, value])
            case "inverse":
                return self.evaluate_power(children[0], -ONE)
            case "power":
                return self.evaluate_power(children[0], self.evaluate(children[1]))
            case "repeat":
                return self.evaluate_power(Node("call", node.name, children[1:]), self.evaluate(children[0]))
            case "range":
                return self.evaluate_range(node)
            case "name" if node.name in self.indices:
                return Surd.from_value(self.indices[node.name])
            case "parameter":
                return Surd.from_value(self.values.get(node.name, make_symbol(node.name)))
            case "call" if (function := SCALAR_FUNCTIONS.get(node.name)) and function.apply:
                arguments = (self.evaluate_scalar(child, f"The argument of {node.name}") for child in children)
                return Surd.from_value(function.apply(*arguments))
        return self.evaluate_atom(node)

    def evaluate_scalar(self, node: Node, description: str = "The input") -> Surd:
        """Return the value of `node`, which must be a scalar. `description` is the subject of the error."""
        return self.to_scalar(self.evaluate(node), description)

    def evaluate_integer(self, node: Node, description: str) -> int:
        """Return the value of `node`, which must be an integer. `description` is the subject of the error."""
        number = self.evaluate_scalar(node, description).rational_value if node.number is None else node.number
        if number is None or number.q != 1:
            raise InputError(f"{description} is {quote_value(self.evaluate(node))}, but it must be an integer.")
        return int(number.p)

    def evaluate_factors(self, node: Node) -> list[Surd | T]:
        """Return the factors of the product `node`, in order."""
        return [self.evaluate(child) for child in node.children]

    def add_values(self, values: list[Surd | T]) -> Surd | T:
        scalars = [value for value in values if isinstance(value, Surd)]
        return Surd.sum(scalars) if len(scalars) == len(values) else self.add(map(self.to_domain, values))

    def multiply_values(self, values: list[Surd | T]) -> Surd | T:
        scalars = [value for value in values if isinstance(value, Surd)]
        if len(scalars) < len(values):
            return reduce(self.multiply, map(self.to_domain, values))
        return reduce(_multiply_scalars, scalars) if scalars else ONE

    def evaluate_power(self, base_node: Node, exponent: Surd | T) -> Surd | T:
        """Return `base_node` to the power `exponent`. For a scalar base, that is an integer or half of one."""
        base, exponent = self.evaluate(base_node), self.to_scalar(exponent, "An exponent")
        if not isinstance(base, Surd):
            return self.raise_to_power(base, exponent)
        if (fraction := exponent.rational_value) is not None and fraction.q == 2:
            base, exponent = compute_square_root(base), exponent * 2
        count = to_integer_exponent(exponent)
        if base.symbols:
            validate_size(abs(count), MAX_PARAMETER_POWER, "The power of a symbol", "Use a lower power.")
            if count < 0:
                self.divisors.append(base if base.is_real else base * base.conjugate())
        return power_by_squaring(base if count >= 0 else invert_scalar(base), abs(count), ONE, _multiply_scalars)

    def evaluate_range(self, node: Node) -> Surd | T:
        """Expand a Sum or Product with integer limits. If they are reversed, it is empty."""
        term, index, *limits = node.children
        name = SIGNED_RANGES.get(node.name, node.name)
        first, last = (self.evaluate_integer(limit, f"The limit of a {name}") for limit in limits)
        if node.name in SIGNED_RANGES and last < first - 1:
            raise InputError(f"The limits {first} and {last} of a SymPy {name} are reversed. Call its doit() first.")
        self.range_term_count += max(last - first + 1, 0)
        validate_size(self.range_term_count, MAX_INPUT_RANGE_TERMS, "The number of terms", "Use a shorter range.")
        outer_indices, values = self.indices, []
        for index_value in range(first, last + 1):
            self.indices = {**outer_indices, index.name: index_value}
            values.append(self.evaluate(term))
        self.indices = outer_indices
        return self.add_values(values) if name == "Sum" else self.multiply_values(values)


def _multiply_scalars(left: Surd, right: Surd) -> Surd:
    return validate_digit_count(left * right)


def to_integer_exponent(value: Surd) -> int:
    """Return the exponent `value` as an int. Raise InputError if it is not an integer or exceeds the digit limit."""
    number = value.rational_value
    if number is None or number.q != 1:
        raise InputError(
            f"The exponent {quote_value(value)} must be an integer, or for a rational base half of one, as in 2^(1/2)."
        )
    validate_size(abs(number.p), MAX_NUMBER_DIGITS, "An exponent", "Use a smaller power.")
    return int(number.p)
