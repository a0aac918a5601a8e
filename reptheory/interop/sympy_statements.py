"""The assumptions of the SymPy symbols in a statement. A symbol keeps its SymPy meaning or raises InputError."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

import sympy

from reptheory.errors import InputError, quote_value

_SYMPY_CONSTANT_NAMES = {"I": "sympy.I", "pi": "sympy.pi", "oo": "sympy.oo"}
_RELATION_BY_ASSUMPTION = {
    "zero": "==",
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
    "nonpositive": "<=",
    "nonzero": "!=",
}


class SymbolDomain(NamedTuple):
    """The assumptions of a SymPy symbol."""

    name: str
    domain: Literal["integer", "real"] | None
    sign: str | None
    """The relation in which the symbol stands to 0."""


def extract_symbol_domains(value: object) -> list[SymbolDomain]:
    """Return the assumptions of each free symbol of `value`. Raise InputError for unsupported ones.

    Examples
    --------
    >>> extract_symbol_domains(sympy.Symbol("x", positive=True) + 1)
    [SymbolDomain(name='x', domain='real', sign='>')]
    """
    if not isinstance(value, sympy.Basic):
        return []
    symbols = sorted(value.free_symbols, key=str)
    _validate_distinct_names(symbols)
    limit_symbols = set[sympy.Symbol]()
    for node in value.atoms(sympy.Sum, sympy.Product):
        _validate_distinct_names({*node.function.free_symbols, *node.free_symbols, *node.variables})
        for index, *limits in node.limits:
            _validate_symbol_name(index)
            for limit in limits:
                limit_symbols |= limit.free_symbols - {
                    symbol for call in limit.atoms(sympy.floor, sympy.ceiling) for symbol in call.free_symbols
                }
    for node in value.atoms(sympy.conjugate):
        for symbol in node.free_symbols & value.free_symbols:
            if not symbol.is_real:
                raise InputError(
                    f"The symbol {symbol} is conjugated, and SymPy does not take it as real. Create it with real=True,"
                    " or write it as x + I*y with real x and y."
                )
    domains = [_extract_symbol_domain(symbol) for symbol in symbols]
    return [  # SymPy defines a range only for integer limits, so a size that is a limit stays an integer
        domain._replace(domain="integer") if domain.name in ("m", "n", "k") and symbol in limit_symbols else domain
        for symbol, domain in zip(symbols, domains, strict=True)
    ]


def _validate_distinct_names(symbols: Collection[sympy.Basic]) -> None:
    names = [str(symbol) for symbol in symbols]
    if repeated := sorted(name for name in names if names.count(name) > 1):
        raise InputError(
            f"Two different SymPy symbols have the name {quote_value(repeated[0])}: they differ in their assumptions,"
            " or are Dummy symbols. Use one symbol for both, or rename one."
        )


def _validate_symbol_name(symbol: sympy.Basic) -> None:
    if str(symbol) in _SYMPY_CONSTANT_NAMES:
        raise InputError(
            f"The symbol {symbol} is named like a constant. Rename it, or use {_SYMPY_CONSTANT_NAMES[str(symbol)]}."
        )


def _extract_symbol_domain(symbol: sympy.Basic) -> SymbolDomain:
    """Return the domain and the sign of `symbol`. Raise InputError if it has any further assumption."""
    if type(symbol) is not sympy.Symbol:
        raise InputError(f"{quote_value(symbol)} is a {type(symbol).__name__}, but a variable must be a sympy.Symbol.")
    _validate_symbol_name(symbol)
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", symbol.name):
        raise InputError(
            f"{quote_value(symbol)} cannot name a variable. Use Latin letters and digits, such as x or theta."
        )
    domain: Literal["integer", "real"] | None = "integer" if symbol.is_integer else "real" if symbol.is_real else None
    sign = next((name for name in _RELATION_BY_ASSUMPTION if getattr(symbol, f"is_{name}")), None)
    supported = sympy.Symbol(symbol.name, **dict.fromkeys(filter(None, (domain, sign)), True)).assumptions0
    if symbol.assumptions0 != supported:
        raise InputError(
            f"A statement cannot keep the assumptions of {sympy.srepr(symbol)}. A variable is a commuting real"
            " number or integer, with an optional sign. Write an odd number as 2*j + 1, an even one as 2*j, a complex"
            " one as x + I*y, and operators as text."
        )
    return SymbolDomain(symbol.name, domain, _RELATION_BY_ASSUMPTION[sign] if sign else None)
