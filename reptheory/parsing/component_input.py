"""Parsing of the index k of an irreducible component."""

from reptheory.errors import InputError
from reptheory.exact.domains import Argument, make_symbol
from reptheory.model.sector import Sector
from reptheory.model.statistics import FERMIONS, Statistics
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.input_types import SizeLike


def parse_component_or_symbol(k: SizeLike, photons: Argument) -> Argument:
    """Return `k` as the symbol k or an integer index, which must be at most `photons` if that is a number."""
    return (
        parse_component_index(k, photons)
        if isinstance(photons, int) and str(k) != "k"
        else parse_unbounded_component(k)
    )


def parse_component_index(k: SizeLike, photons: int) -> int:
    """Return `k` as an int, or raise InputError unless it is an integer from 0 to `photons`."""
    if (index := parse_integer(k, "The component k")) > photons:
        raise InputError(f"The component k is {index}, but at n = {photons} it must be from 0 to {photons}.")
    return index


def parse_sector_component(k: SizeLike, sector: Sector) -> int:
    """Return `k` as an int, or raise InputError unless the operators on `sector` have a nonzero component k."""
    index = parse_component_index(k, sector.photons)
    validate_fermionic_component(index, sector.statistics, modes=sector.modes, photons=sector.photons)
    if index and sector.modes == 1:
        raise InputError(f"The component k is {index}, but one mode has only component 0.")
    return index


def parse_unbounded_component(k: SizeLike) -> Argument:
    """Return `k` as the symbol k or a non-negative integer."""
    return make_symbol("k") if str(k) == "k" else parse_integer(k, "The component k")


def validate_fermionic_component(
    k: Argument, statistics: Statistics, *, modes: Argument, photons: Argument | None = None
) -> None:
    """Raise InputError if `statistics` is fermionic and has no component `k`, at `photons` or, if None, at any n."""
    if statistics == FERMIONS and statistics.dual_pair.is_absent(k, modes, k if photons is None else photons):
        sizes, limit = (f"m = {modes}", "m/2") if photons is None else (f"m = {modes}, n = {photons}", "min(n, m - n)")
        raise InputError(f"The component k is {k}, but for fermions at {sizes} it must be at most {limit}.")
