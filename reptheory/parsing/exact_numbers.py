"""Conversion of text and of Python, NumPy and SymPy values to exact numbers."""

import numbers
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

import sympy
from flint import fmpq, fmpz

from reptheory.errors import InputError, quote_value
from reptheory.exact.decimals import InexactSurd, mark_inexact
from reptheory.exact.hypergeometric_sums import SymbolValues
from reptheory.exact.surd import Surd
from reptheory.exact.sympy_conversion import to_plain_sympy
from reptheory.model.float_recognition import (
    convert_float_to_rational,
    get_matrix_tolerance,
    is_float,
    recognise_float,
    require_exact_float,
)
from reptheory.model.parameter_constraints import ParameterConstraints, ParameterSymbols
from reptheory.model.rounding import APPROXIMATE, RoundingRecord
from reptheory.model.symbolic_sizes import Size, normalise_size
from reptheory.parsing.expression_grammar import parse_expression
from reptheory.parsing.foreign_types import get_foreign_type_name, make_type_error
from reptheory.parsing.parameter_names import validate_parameter
from reptheory.parsing.sympy_trees import convert_sympy_to_tree
from reptheory.parsing.syntax_tree import Node
from reptheory.parsing.tree_evaluator import NUMBER_EXAMPLE, SIZE_VALUES, TreeEvaluator

_LISTED_FLOAT_COUNT = 8


def parse_exact_number(value: object) -> Surd:
    """Convert `value` to an exact number with no symbols.

    A float must equal a short decimal, a simple fraction or the square root of one, to rounding error. `NumberParser`
    accepts every finite float.

    Examples
    --------
    >>> parse_exact_number("0.25 + sqrt(8)/2i^2")
    Traceback (most recent call last):
    reptheory.errors.InputError: ... add brackets or a *. ...
    >>> parse_exact_number("0.25 + sqrt(8)*i/2"), parse_exact_number(0.7)
    (1/4 + sqrt(2)*I, 7/10)
    """
    if isinstance(value, int | Surd | fmpq | fmpz):
        return Surd.from_value(value)
    if isinstance(value, numbers.Rational):
        return Surd.from_value(fmpq(int(value.numerator), int(value.denominator)))
    if isinstance(value, str | Decimal):
        return evaluate_scalar(parse_expression(str(value), NUMBER_EXAMPLE))
    if isinstance(value, sympy.Basic) and not value.is_Float:
        return evaluate_scalar(convert_sympy_to_tree(value))
    if isinstance(value, numbers.Complex):
        return require_exact_float(value)
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        return parse_exact_number(value.item())
    if get_foreign_type_name(value):
        raise make_type_error(value, "a number", NUMBER_EXAMPLE)
    raise InputError(f"{quote_value(value)} is not a number. {NUMBER_EXAMPLE}")


def parse_scalar_with_rounding(value: object) -> tuple[Surd, RoundingRecord]:
    """Convert `value`, which may be any finite float, to a number with no symbols, and return it with its rounding."""
    number_parser = NumberParser()
    is_symbolic = isinstance(value, str) or (isinstance(value, sympy.Basic) and value.free_symbols)
    number = parse_exact_number(value) if is_symbolic else number_parser.parse(value)
    return number, number_parser.constraints.rounding


def expand_percentage(value: object) -> object:
    """Return text that ends in % as a fraction, and any other value unchanged.

    >>> parse_exact_number(expand_percentage("12.5 %"))
    1/8
    """
    return f"({value.rstrip()[:-1]})/100" if isinstance(value, str) and value.rstrip().endswith("%") else value


class NumberParser:
    """Converts related numbers, and records their constraints and how their floats were interpreted, for reports.

    Parameters
    ----------
    parameters : ParameterSymbols
        The symbols that text may contain, besides m and n.
    """

    def __init__(self, parameters: ParameterSymbols = ()) -> None:
        self.parameters, self.constraints = parameters, ParameterConstraints()
        self._recognised_floats: dict[Surd, None] = {}

    def parse_tree(self, value: str | sympy.Basic) -> Node:
        """Return the syntax tree of text or of a SymPy expression. SymPy symbols declare themselves."""
        if isinstance(value, str):
            return parse_expression(value, NUMBER_EXAMPLE, self.parameters)
        symbols = frozenset(
            free_symbol if str(free_symbol) in ("m", "n") else validate_parameter(free_symbol)
            for free_symbol in value.free_symbols
        )
        self.constraints |= ParameterConstraints(symbols=symbols)
        return convert_sympy_to_tree(value, parameters={str(free_symbol) for free_symbol in symbols} - {"m", "n"})

    def parse_all(self, values: Iterable[object]) -> list[Surd]:
        """Convert the entries of one vector or matrix. If one float is approximate, none becomes a square root."""
        values = list(values)
        results = list(map(self.parse, values))
        if not self.constraints.rounding:
            return results
        pairs = zip(values, results, strict=True)
        return [
            self.parse(value, allow_roots=False) if number.gaussian_parts is None else number for value, number in pairs
        ]

    def _convert_float(self, value: object, *, allow_roots: bool) -> tuple[Surd, bool]:
        """Return (the simple number that `value` represents, False), or else (the value of the float, True)."""
        number = recognise_float(value)
        is_approximate = number is None or not (allow_roots or number.gaussian_parts)
        rounding = RoundingRecord(is_approximate, get_matrix_tolerance(value))
        if rounding | self.constraints.rounding != self.constraints.rounding:
            self.constraints |= ParameterConstraints(rounding=rounding)
        return (
            mark_inexact(convert_float_to_rational(value)) if number is None or is_approximate else number
        ), is_approximate

    def mark_approximate(self) -> None:
        """Record that converted values had to be corrected for rounding errors."""
        self.constraints |= ParameterConstraints(rounding=APPROXIMATE)

    def parse(self, value: object, *, allow_roots: bool = True) -> Surd:
        """Convert `value` to a number, or to a rational function of m, n and the parameters.

        A float that represents no simple number is taken at its value, and `constraints.rounding` records that.
        `allow_roots` says whether a float may be recognised as a square root.
        """
        if type(value) is int:
            return Surd.from_value(value)
        if isinstance(value, InexactSurd):
            self.constraints |= ParameterConstraints(
                rounding=RoundingRecord(is_approximate=True, tolerance=get_matrix_tolerance(0.0))
            )
            return value
        if getattr(value, "ndim", None) == 0 and hasattr(value, "dtype") and not isinstance(value, numbers.Number):
            value = value[()]  # type: ignore[index]  # unlike item(), this keeps the precision of the type
        if is_float(value):
            number, is_approximate = self._convert_float(value, allow_roots=allow_roots)
            return number if is_approximate else self._record_recognised_float(number)
        if isinstance(value, sympy.Basic) and (floats := value.atoms(sympy.Float)):
            results = {atom: self._convert_float(atom, allow_roots=allow_roots) for atom in floats}
            number = self.parse(value.xreplace({atom: to_plain_sympy(exact) for atom, (exact, _) in results.items()}))
            is_approximate = any(is_approximate for _, is_approximate in results.values())
            return mark_inexact(number) if is_approximate else self._record_recognised_float(number)
        is_symbolic = isinstance(value, str) or (isinstance(value, sympy.Basic) and bool(value.free_symbols))
        return evaluate_coefficient(self.parse_tree(value)) if is_symbolic else parse_exact_number(value)

    def _record_recognised_float(self, number: Surd) -> Surd:
        """Record `number` for `float_note`, unless it is an integer, and return it."""
        if number.rational_value is None or number.rational_value.q != 1:
            self._recognised_floats[number] = None
        return number

    @property
    def float_note(self) -> str:
        """A suffix for labels, such as ', with floats read as 7/10, 3/10'. It may be empty."""
        if self.constraints.rounding:
            return ", with floats taken at their values"
        listed = [repr(number) for number in islice(self._recognised_floats, _LISTED_FLOAT_COUNT)]
        if len(self._recognised_floats) > _LISTED_FLOAT_COUNT:
            listed.append(f"and {len(self._recognised_floats) - _LISTED_FLOAT_COUNT} more")
        return f", with floats read as {', '.join(listed)}" if listed else ""


def parse_integer(value: object, description: str, minimum: int = 0) -> int:
    """Convert text or a number of any type to an int.

    Parameters
    ----------
    value : object
        The input.
    description : str
        The subject of the error message, such as "The depth".
    minimum : int
        The smallest accepted value.
    """
    try:
        number = parse_exact_number(value).rational_value
    except InputError:
        number = None
    if number is None or number.q != 1 or number < minimum:
        raise InputError(f"{description} is {quote_value(value)}, but it must be an integer, {minimum} or more.")
    return int(number.p)


def evaluate_coefficient(node: Node, values: SymbolValues | None = None) -> Surd:
    """Evaluate `node` with m, n and the parameters as symbols, except those that `values` assigns."""
    return evaluate_scalar(node, {**SIZE_VALUES, **(values or {})})


def evaluate_size(node: Node, values: SymbolValues | None = None) -> Size:
    """Evaluate `node` as `evaluate_coefficient` does, and return it as a size. The caller validates its range."""
    return normalise_size(to_plain_sympy(evaluate_coefficient(node, values)))


def evaluate_scalar(node: Node, values: SymbolValues | None = None) -> Surd:
    """Return the number that `node` denotes. `values` maps names in the tree to their values."""
    return TreeEvaluator[Surd](values).evaluate(node)
