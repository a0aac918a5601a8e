"""Fock sectors and their bases."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations, combinations_with_replacement
from typing import Literal, SupportsInt

from reptheory.errors import InputError, format_count, quote_value, validate_size
from reptheory.exact.domains import try_get_int
from reptheory.exact.surd import Surd
from reptheory.limits import MAX_BASIS_OCCUPATIONS, MAX_PROBLEM_MODES, MAX_PROBLEM_PHOTONS
from reptheory.model.statistics import BOSONS, FERMIONS, Statistics, parse_statistics
from reptheory.representations.dual_pairs import DualPair

type Occupations = tuple[int, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class Sector:
    """The space of n photons in m modes. Iteration yields its basis in descending lexicographic order, as in Perceval.

    Parameters
    ----------
    modes : int
        The number of modes m, 1 or more.
    photons : int
        The number of photons n, 0 or more.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Examples
    --------
    >>> list(Sector(modes=3, photons=2))[:4]
    [(2, 0, 0), (1, 1, 0), (1, 0, 1), (0, 2, 0)]
    >>> list(Sector(modes=3, photons=2, statistics="fermion"))
    [(1, 1, 0), (1, 0, 1), (0, 1, 1)]
    """

    modes: int
    photons: int
    statistics: Statistics = BOSONS

    def __post_init__(self) -> None:
        object.__setattr__(self, "modes", validate_count(self.modes, "modes"))
        object.__setattr__(self, "photons", validate_count(self.photons, "photons"))
        object.__setattr__(self, "statistics", parse_statistics(self.statistics))
        if self.statistics == FERMIONS and self.photons > self.modes:
            raise make_overfilled_error(modes=self.modes, photons=self.photons)

    @property
    def dual_pair(self) -> DualPair:
        """The dimensions and eigenvalues of the irreducible components, for the sector's `statistics`."""
        return self.statistics.dual_pair

    @cached_property
    def dimension(self) -> int:
        """The number of basis states, D = C(m + n - 1, n) for bosons and C(m, n) for fermions."""
        return try_get_int(self.dual_pair.compute_sector_dimension(self.modes, self.photons)) or 0

    @cached_property
    def basis(self) -> tuple[Occupations, ...]:
        """All occupation patterns, in descending lexicographic order."""
        validate_basis_size(self.dimension, self)
        if self.statistics == FERMIONS:
            subsets = map(set, combinations(range(self.modes), self.photons))
            return tuple(tuple(int(mode in subset) for mode in range(self.modes)) for subset in subsets)
        # Stars and bars: a pattern is the differences of m - 1 sorted cuts of 0..n, which preserves the order.
        cuts = combinations_with_replacement(range(self.photons + 1), self.modes - 1)
        return tuple(reversed([tuple(b - a for a, b in zip((0, *c), (*c, self.photons), strict=True)) for c in cuts]))

    @cached_property
    def positions(self) -> dict[Occupations, int]:
        """The index of each occupation pattern in `basis`."""
        return {pattern: index for index, pattern in enumerate(self.basis)}

    def __iter__(self) -> Iterator[Occupations]:
        return iter(self.basis)

    def with_photons(self, photons: int) -> Sector:
        """Return the sector with the same modes and another photon number.

        Parameters
        ----------
        photons : int
            The photon number of the new sector.

        Returns
        -------
        Sector

        Examples
        --------
        >>> Sector(modes=3, photons=2).with_photons(1)
        Sector(modes=3, photons=1)
        """
        return replace(self, photons=photons)

    def validate_equal(self, other: Sector) -> None:
        """Raise InputError unless `other` is the same sector."""
        if other != self:
            raise InputError(
                f"One operand is defined on {self} and the other on {other}. Build both on the same sector."
            )

    def __str__(self) -> str:
        return f"{format_count(self.photons, self.statistics.particle_name)} in {format_count(self.modes, 'mode')}"

    def __repr__(self) -> str:
        statistics = "" if self.statistics == BOSONS else f", statistics={self.statistics.name!r}"
        return f"Sector(modes={self.modes}, photons={self.photons}{statistics})"


def make_overfilled_error(*, modes: object, photons: object) -> InputError:
    """Return the error for more fermions than modes."""
    return InputError(
        f"There are {format_count(photons, 'particle')} in {format_count(modes, 'mode')}, but with"
        f" `statistics='fermion'` a mode holds at most one. Use `modes={photons}` or more, or `statistics='boson'`."
    )


def validate_basis_size(pattern_count: int, sector: Sector) -> None:
    """Raise TooLargeError if `pattern_count` occupation patterns of `sector` are too many to enumerate."""
    hint = "Use a smaller sector, or write the observable as text, which needs no basis."
    validate_size(
        pattern_count * sector.modes,
        MAX_BASIS_OCCUPATIONS,
        f"The size of the basis of {sector} (patterns times m)",
        hint,
    )


def validate_count(value: SupportsInt | str, size_name: Literal["modes", "photons"]) -> int:
    """Return `value` as an int, or raise InputError unless it is a valid number of `size_name` (modes or photons)."""
    minimum, limit = (1, MAX_PROBLEM_MODES) if size_name == "modes" else (0, MAX_PROBLEM_PHOTONS)
    try:
        count = int(value)
    except TypeError, ValueError, OverflowError:
        count = -1
    if count < minimum or not (isinstance(value, str) or value == count):
        raise InputError(
            f"The number of {size_name} is {quote_value(value)}, but it must be an integer, {minimum} or more."
        )
    size_symbol = "m" if size_name == "modes" else "n"
    validate_size(count, limit, f"The number of {size_name}", f"Compute a formula with `{size_name}='{size_symbol}'`.")
    return count


def format_ket(pattern: Occupations) -> str:
    """Return `pattern` in Dirac notation, as in |1,0,1,0>."""
    return f"|{','.join(map(str, pattern))}>"


@lru_cache(maxsize=1 << 16)
def compute_factorial_product(pattern: Occupations) -> int:
    """Return s! = s_0! s_1! ... for s = `pattern`, which is the squared norm of (a+)^s |0>."""
    return math.prod(map(math.factorial, pattern))


def compute_ket_bra_normalisation(ket_pattern: Occupations, bra_pattern: Occupations) -> Surd:
    """Return 1/sqrt(s! t!) for the patterns s and t, which scales (a+)^s |0><0| a^t to |s><t|."""
    return _compute_inverse_sqrt(compute_factorial_product(ket_pattern) * compute_factorial_product(bra_pattern))


@lru_cache(maxsize=4096)
def _compute_inverse_sqrt(number: int) -> Surd:
    return Surd.sqrt(number) / number
