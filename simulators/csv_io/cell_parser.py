"""Parsing of the number in a table cell. A cell is never an expression: `0.25 +- 0.01` is a value with its error."""

import re
import unicodedata
from typing import NamedTuple

import mpmath

from reptheory.errors import InputError, quote_value
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.rendering.number_formatting import to_mpf

_MANTISSA = r"(?:[0-9]{1,1000}(?:[.,][0-9]{0,1000})?|[.,][0-9]{1,1000})"
_EXPONENT = r"e[-+]?[0-9]{1,9}"
_PLAIN_NUMBER = rf"{_MANTISSA}(?:{_EXPONENT}| ?%)?"
# A pasted superscript often becomes plain text, as in 2.5×10-1. Only a sign distinguishes that from 2.5×101.
_POWER_OF_TEN = re.compile(r" ?(?:(?:[×x·⋅*]|\\times|\\cdot) ?10 ?(?:\^|\*\*) ?|[×x·⋅] ?10(?=[-+])){?([-+]?[0-9]+)}?")
_SUPERSCRIPT = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_PLUS_MINUS = r" ?(?:±|\+/?-|\\pm) ?"
_EXACT_TERM = r"(?:[0-9]+|(?:[0-9]+\*)?sqrt\([0-9]+\))(?: ?/ ?[0-9]+)?"


class MeasuredValue(NamedTuple):
    """A value, with its standard error if the cell gives one. An mpmath number cannot underflow."""

    value: mpmath.mpf
    error: mpmath.mpf | None = None


def parse_cell(text: str, location: str) -> MeasuredValue:
    """Parse a decimal, a decimal with its error, or an exact value as `table` writes it.

    `location` identifies the cell at the start of an error message.

    Examples
    --------
    >>> [float(x) for x in parse_cell("2.500(9)e-1", "The cell")]
    [0.25, 0.0009]
    >>> float(parse_cell("1/4 + sqrt(4)/8", "The cell").value)
    0.5
    """
    cell = _normalise_cell(text)
    if not cell:
        raise InputError(f"{location} is missing. Fill it in, or remove that row.")
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise InputError(
            f"{location} is {cell!r}: the comma could mark decimals or thousands. Use a point, or no comma."
        )
    if re.fullmatch(rf"[-+]?{_PLAIN_NUMBER}", cell):
        return MeasuredValue(_parse_decimal(cell))
    if (result := _parse_value_with_error(cell) or _parse_exact_value(cell)) is None:
        raise InputError(
            f"{location} is {quote_value(text.strip())}, which is not one number. Write it as 0.25, 2.5e-1, 1/4 or"
            " 0.25 +- 0.01, or remove that row."
        )
    return result


def is_numeric_cell(text: str) -> bool:
    """Return whether `text` starts like a number."""
    return bool(re.match(r"[-+(]?[.,]?[0-9]", _normalise_cell(text)))


def _normalise_cell(text: str) -> str:
    """Return a cell in lower case, with plain signs and spaces, and with e for a power of ten."""
    text = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub(r"^\g<0>", text))
    text = " ".join(re.sub("[−–]", "-", text).lower().split()).removeprefix("'")
    return _POWER_OF_TEN.sub(r"e\1", re.sub(r"(?:\^|\*\*)\(([-+]?[0-9]+)\)", r"^\1", text))


def _parse_decimal(text: str) -> mpmath.mpf:
    """Parse a decimal that may have a decimal comma, an exponent or a percent sign."""
    number = mpmath.mpf(re.sub(r"^([-+]?)\.", r"\g<1>0.", text.replace(",", ".").rstrip(" %")))
    return number / 100 if text.endswith("%") else number


def _parse_value_with_error(cell: str) -> MeasuredValue | None:
    """Parse (2.5 +- 0.1)e-3, 2.5(1)e-3 or 0.25 +- 0.01. Return None for any other or an ambiguous form."""
    if match := re.fullmatch(rf"\(({_MANTISSA}){_PLUS_MINUS}({_MANTISSA})\) ?({_EXPONENT})?", cell):
        value, error, exponent = match.groups("")
        return MeasuredValue(_parse_decimal(value + exponent), _parse_decimal(error + exponent))
    if match := re.fullmatch(rf"({_MANTISSA}) ?\(({_MANTISSA})\)({_EXPONENT})?", cell):
        value, error, exponent = match.groups("")
        # In 0.2500(9), the error counts in units of the last digit.
        decimal_places = len(value.replace(",", ".").partition(".")[2]) if error.isdigit() else 0
        return MeasuredValue(_parse_decimal(value + exponent), _parse_decimal(error + exponent) / 10**decimal_places)
    if match := re.fullmatch(rf"({_PLAIN_NUMBER}){_PLUS_MINUS}({_PLAIN_NUMBER})", cell):
        value, error = match.groups()
        if "e" in error and "e" not in value and _parse_decimal(value) >= 1:
            return None  # in 2.5 ± 0.1e-3, the exponent may be meant for both
        is_relative = error.endswith("%") and not value.endswith("%")
        return MeasuredValue(
            _parse_decimal(value), _parse_decimal(error) * (_parse_decimal(value) if is_relative else 1)
        )
    return None


def _parse_exact_value(cell: str) -> MeasuredValue | None:
    """Parse a sum of multiples of square roots, or return None. A range or date has too many rational terms."""
    terms = re.split(" ?[-+] ?", cell.removeprefix("-"))
    if sum("sqrt" not in term for term in terms) > 1 or not all(re.fullmatch(_EXACT_TERM, term) for term in terms):
        return None
    try:
        return MeasuredValue(to_mpf(parse_exact_number(cell)))
    except InputError:
        return None
