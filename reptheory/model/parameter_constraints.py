"""Real parameters: the constraints that input places on them, and the conversion of their values."""

import numbers
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

import sympy
from flint import fmpq, fmpq_mpoly

from reptheory.errors import InputError, quote_value
from reptheory.exact.domains import Argument, Surd
from reptheory.exact.hypergeometric_sums import SymbolValues
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms
from reptheory.exact.sympy_conversion import from_sympy_rational, to_plain_sympy
from reptheory.model.float_recognition import convert_float_to_rational, is_float, recognise_float
from reptheory.model.rounding import EXACT, RoundingRecord
from reptheory.model.scope import SignCondition

type ParameterSymbols = tuple[sympy.Symbol, ...]
type ParameterValueLike = str | float | Fraction | Argument | sympy.Expr


@dataclass(frozen=True)
class ParameterConstraints:
    """Metadata of parsed input: the conditions on its parameters, their SymPy symbols, and its rounding record."""

    conditions: tuple[SignCondition, ...] = ()
    """The conditions under which the input is a valid state or operator."""
    symbols: frozenset[sympy.Symbol] = frozenset()
    """The user's SymPy symbols, in which results are written."""
    rounding: RoundingRecord = EXACT

    def __or__(self, other: ParameterConstraints) -> ParameterConstraints:
        conditions = tuple(dict.fromkeys(self.conditions + other.conditions))
        return ParameterConstraints(conditions, self.symbols | other.symbols, self.rounding | other.rounding)

    def with_conditions(self, conditions: Iterable[SignCondition]) -> ParameterConstraints:
        """Return these constraints with `conditions` added."""
        return self | ParameterConstraints(tuple(conditions))

    def substitute(self, values: SymbolValues, label: str) -> ParameterConstraints:
        """Return the constraints that remain undecided once symbols are replaced by `values`.

        Raise InputError, naming the input by `label`, if `values` violates a condition.
        """
        remaining = []
        for condition in self.conditions:
            substituted = SignCondition(condition.value.substitute(values), condition.relation)
            if substituted.truth_value is False:
                assignment_text = format_assignments(values, condition.symbols)
                raise InputError(
                    f"{quote_value(label)} needs {condition}, which fails at {assignment_text}. Use other values."
                )
            if substituted.relation == "!=":
                remaining += build_nonzero_conditions(substituted.value)
            elif substituted.truth_value is None:
                remaining.append(substituted)
        return replace(self, conditions=tuple(dict.fromkeys(remaining)))


def format_assignments(values: SymbolValues, names: Iterable[str], measured_names: Collection[str] = ()) -> str:
    """Return text such as 'a = 1/2, n = 3'.

    Parameters
    ----------
    values : SymbolValues
        The values by symbol name.
    names : iterable of str
        The symbols to list. Those that are not in `values` are skipped.
    measured_names : collection of str
        The symbols whose values are written as decimals.
    """
    rounding_by_name = {name: RoundingRecord(name in measured_names) for name in sorted(names) if name in values}
    return ", ".join(
        f"{name} = {rounding.convert_to_sympy(Surd.from_value(values[name]))}"
        for name, rounding in rounding_by_name.items()
    )


def build_nonzero_conditions(value: Surd) -> list[SignCondition]:
    """Return the conditions for the real `value` to be nonzero, omitting those that evidently always hold.

    Examples
    --------
    >>> from reptheory.exact.domains import make_symbol
    >>> a = make_symbol("a")
    >>> [str(sign) for sign in build_nonzero_conditions(Surd.from_value(2 * (a - 1) ** 2 * (a**2 + 1)))]
    ['a != 1']
    """
    if not value.symbols:
        return []
    match value.coefficients:
        case [RationalFunction() as function]:
            factors = [factor for factor, _ in function.numerator.factor()[1] if not _is_evidently_positive(factor)]
            return [SignCondition(Surd.from_value(RationalFunction(factor)), "!=") for factor in factors]
    return [SignCondition(value, "!=")]


def build_finiteness_conditions(values: Iterable[Surd]) -> list[SignCondition]:
    """Return the conditions under which no denominator in `values` is zero."""
    functions = (c for value in values for c in value.coefficients if isinstance(c, RationalFunction))
    denominators = dict.fromkeys(RationalFunction(c.denominator) for c in functions)
    return [
        condition
        for denominator in denominators
        for condition in build_nonzero_conditions(Surd.from_value(denominator))
    ]


def _is_evidently_positive(polynomial: fmpq_mpoly) -> bool:
    """Return whether no term of `polynomial` can be negative and one term contains only the sizes m and n."""
    parameter_indices = [index for index, name in enumerate(polynomial.context().names()) if name not in ("m", "n")]
    terms = get_polynomial_terms(polynomial)
    are_terms_nonnegative = all(
        c > 0 and all(powers[i] % 2 == 0 for i in parameter_indices) for powers, c in terms.items()
    )
    return are_terms_nonnegative and any(not any(powers[i] for i in parameter_indices) for powers in terms)


def has_measured_float(value: object) -> bool:
    """Return whether `value` is, or contains, a float that is not recognised as a simple rational number."""
    floats = value.atoms(sympy.Float) if isinstance(value, sympy.Basic) else [value] if is_float(value) else []
    return any(number is None or number.gaussian_parts is None for number in map(recognise_float, floats))


def convert_parameter_value(name: str, value: ParameterValueLike) -> Argument:
    """Return `value`, given for the symbol `name`, as a rational number or a rational function of other symbols."""
    if isinstance(value, int | fmpq | RationalFunction):
        return value
    with suppress(TypeError, ValueError, ZeroDivisionError):
        if isinstance(value, sympy.Expr) and not value.is_Float:
            value = value.xreplace(
                {x: to_plain_sympy(convert_parameter_value(name, x)) for x in value.atoms(sympy.Float)}
            )
            return from_sympy_rational(value)
        if isinstance(value, str | numbers.Rational):
            return from_sympy_rational(sympy.Rational(*Fraction(value).as_integer_ratio()))
        if is_float(value):
            number = convert_float_to_rational(value) if has_measured_float(value) else recognise_float(value)
            return from_sympy_rational(to_plain_sympy(cast(Surd, number)))
    raise InputError(f"{name} is given as {quote_value(value)}, but it must be a rational number, such as 3 or '1/2'.")
