"""Conversion of mode counts and photon numbers: integers, symbols, polynomials and ranges."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import sympy

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.limits import MAX_RANGE_VALUES
from reptheory.model.parameter_constraints import ParameterSymbols
from reptheory.model.sector import Sector, validate_count
from reptheory.model.statistics import Statistics, parse_statistics
from reptheory.model.symbolic_sizes import MODES_SYMBOL, PHOTONS_SYMBOL, Size, make_modes_error, validate_modes
from reptheory.parsing.exact_numbers import evaluate_size, parse_integer
from reptheory.parsing.expression_grammar import has_occupation_symbols, parse_expression
from reptheory.parsing.input_types import SizeLike, SizesLike

_RANGE = re.compile(r"(?P<first>[0-9]{1,9})(?:\.\.\.?|-|–)(?P<last>[0-9]{1,9})(?::(?P<step>[0-9]{1,9}))?")


def parse_count(value: SizeLike, quantity: Literal["modes", "photons"]) -> int:
    """Convert `value` to an integer within the limits of `quantity`, which is "modes" or "photons"."""
    return validate_count(
        parse_integer(value, f"The number of {quantity}", minimum=1 if quantity == "modes" else 0), quantity
    )


def parse_sector(*, modes: SizeLike, photons: SizeLike, statistics: str | Statistics | None = None) -> Sector:
    """Return the sector of `modes` and `photons`, which must be integers."""
    return Sector(
        modes=parse_count(modes, "modes"),
        photons=parse_count(photons, "photons"),
        statistics=parse_statistics(statistics),
    )


def parse_photon_number(value: SizeLike) -> Size:
    """Convert `value` to an integer photon number or to the symbol n."""
    return PHOTONS_SYMBOL if _normalize_size_text(value) == "n" else parse_count(value, "photons")


def parse_mode_count(value: SizeLike, parameters: ParameterSymbols = ()) -> Size:
    """Convert `value` to an integer mode count, the symbol m, or a polynomial in n or in `parameters`.

    Examples
    --------
    >>> parse_mode_count("2N + 1"), parse_mode_count("n(n+1)"), parse_mode_count(4)
    (2*n + 1, n**2 + n, 4)
    """
    normalized = _normalize_size_text(value)
    if normalized == "m":
        return MODES_SYMBOL
    if "n" not in normalized and not has_occupation_symbols(str(value), parameters):
        return parse_count(value, "modes")
    try:
        return validate_modes(evaluate_size(parse_expression(str(value), "", parameters)))
    except InputError:
        raise make_modes_error(value) from None


def expand_size_range(value: SizesLike) -> list[SizeLike]:
    """Return the sizes in a range such as 2..6, 2..20:2 or 2,4,8, or in a Python iterable.

    >>> expand_size_range("2..10:4, 15")
    [2, 6, 10, '15']
    """
    items: Iterable[SizeLike]
    if isinstance(value, str):
        items = re.split(r"[,;]|(?<=[0-9])\s+(?=[0-9])", value)
    else:
        items = value if isinstance(value, Iterable) else [value]
    sizes: list[SizeLike] = []
    for item in items:
        item_sizes = _expand_range_item(item)
        validate_size(
            len(sizes) + len(item_sizes), MAX_RANGE_VALUES, "The number of sizes", "Use a step, as in 2..1000:10."
        )
        sizes.extend(item_sizes)
    if not sizes:
        raise InputError("The list of sizes is empty. Give a range such as 2..6.")
    return sizes


def _expand_range_item(item: SizeLike) -> Sequence[SizeLike]:
    """Return the integers of `item` if it is a range such as 2..20:2, and [`item`] otherwise."""
    match = _RANGE.fullmatch(_normalize_size_text(item))
    if match is None:
        return [item.strip() if isinstance(item, str) else item]
    first, last, step = int(match["first"]), int(match["last"]), int(match["step"] or 1)
    if first > last or step == 0:
        raise InputError(
            f"The range {quote_value(item)} is empty. Write it in increasing order, as in 2..6 or 2..20:2."
        )
    return range(first, last + 1, step)


def _normalize_size_text(value: object) -> str:
    """Return text or a SymPy expression in lower case without whitespace, and "" for any other `value`."""
    return "".join(str(value).lower().split()) if isinstance(value, str | sympy.Expr) else ""
