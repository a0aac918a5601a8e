"""The numbers of modes and of photons, as integers or as symbolic polynomials."""

from functools import lru_cache
from typing import TypeGuard

import sympy

from reptheory.errors import InputError, quote_value
from reptheory.exact.hypergeometric_sums import SymbolValues, substitute_symbols
from reptheory.exact.sympy_conversion import from_sympy_rational, to_plain_sympy
from reptheory.model.sector import Sector, validate_count
from reptheory.model.statistics import BOSONS, Statistics

MODES_SYMBOL, PHOTONS_SYMBOL = sympy.symbols("m n")

type Size = int | sympy.Expr
"""An int, the symbol m, or a polynomial in n or in the parameters that count photons."""


def validate_photons(photons: Size) -> Size:
    """Return `photons` as an int or an expanded growing polynomial without m, or raise InputError."""
    return (
        photons.expand()
        if is_growing_polynomial(photons) and MODES_SYMBOL not in photons.free_symbols
        else validate_count(photons, "photons")
    )


def validate_modes(modes: Size) -> Size:
    """Return `modes` as an int, the symbol m or an expanded growing polynomial, or raise InputError."""
    if not isinstance(modes, sympy.Expr) or modes.is_number:
        return validate_count(modes, "modes")
    if modes == MODES_SYMBOL or (is_growing_polynomial(modes) and MODES_SYMBOL not in modes.free_symbols):
        return modes.expand()
    raise make_modes_error(modes)


def is_growing_polynomial(size: Size) -> TypeGuard[sympy.Expr]:
    """Return whether `size` is a nonconstant integer polynomial whose highest-degree coefficients are positive."""
    return (
        isinstance(size, sympy.Expr)
        and bool(size.free_symbols)
        and size.is_polynomial()
        and _has_growing_coefficients(size)
    )


@lru_cache(maxsize=256)
def _has_growing_coefficients(size: sympy.Expr) -> bool:
    """Return whether the polynomial `size` is nonconstant, with integer coefficients, positive at the top degree."""
    terms = sympy.Poly(size, *size.free_symbols).terms()
    degree = max(sum(powers) for powers, _ in terms)
    return degree > 0 and all(c.is_Integer and (c > 0 or sum(powers) < degree) for powers, c in terms)


def make_modes_error(modes: object) -> InputError:
    """Return the error for a symbolic number of `modes` of an unsupported form."""
    return InputError(
        f"The number of modes is {quote_value(modes)}, but it must be an integer, m, or a polynomial in n with integer"
        " coefficients and a positive leading coefficient, such as 2n, 3n+1 or n^2."
    )


def substitute_size(size: Size, values: SymbolValues) -> Size:
    """Return `size` with symbols replaced by `values`, as an int if the result is an integer."""
    return (
        size
        if isinstance(size, int)
        else normalise_size(to_plain_sympy(substitute_symbols(from_sympy_rational(size), values)))
    )


def normalise_size(value: Size) -> Size:
    """Return `value` as an int if it is an integer, and otherwise as an expanded expression."""
    if isinstance(value, int):
        return value
    value = sympy.expand(value)
    return int(value) if value.is_Integer else value


def collect_size_symbols(*sizes: Size) -> frozenset[str]:
    """Return the names of the symbols in `sizes`."""
    return frozenset(x.name for size in sizes if not isinstance(size, int) for x in size.free_symbols)


def try_get_numeric_size(size: Size | None) -> int | None:
    """Return `size` if it is an int, and otherwise None."""
    return size if isinstance(size, int) else None


def build_numeric_sector(
    *, modes: Size, photons: Size, statistics: Statistics = BOSONS, operation: str = "This operation"
) -> Sector:
    """Return the sector for `modes` and `photons`. If either is symbolic, raise InputError naming `operation`."""
    if not (isinstance(modes, int) and isinstance(photons, int)):
        raise InputError(
            f"{operation} needs a basis, but the sizes are m = {modes}, n = {photons}. Give both as numbers."
        )
    return Sector(modes=modes, photons=photons, statistics=statistics)
