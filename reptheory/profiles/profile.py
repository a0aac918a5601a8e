"""The interface that every profile implements, and its simplest implementations."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import fmpq

from reptheory.exact.domains import Argument, Coefficient, Surd, binomial, power, try_get_int

LEVEL_SYMBOL_NAME = "_level"
"""The name of the symbol for r in `ClosedFormProfile.factor`."""


@dataclass(frozen=True)
class ClosedFormProfile:
    """A profile of the form h_r = scale * factor(r) * C(n,r)^2 ratio^r / C(size,r), for r <= n <= size.

    The state with one photon per mode has this form, as has every observable in the unbunched subspace or a
    rail code. Its component norms are then expressible by Jacobi polynomials, which gives a recurrence in k
    and a bound on their tail.
    """

    ratio: fmpq
    size: Argument
    scale: Coefficient
    factor: Surd
    """A polynomial in the symbol named `LEVEL_SYMBOL_NAME`."""

    def compute_base_level(self, r: Argument, n: Argument) -> Coefficient:
        """Return h_r / factor(r) for n photons."""
        return self.scale * binomial(n, r) ** 2 * power(self.ratio, r) / binomial(self.size, r)


class Profile:
    """The inner products h_0..h_n of the reduced operators of two operators. h_r is called level r."""

    def compute_level(self, r: Argument) -> Surd:
        """Return h_r."""
        raise NotImplementedError

    def prepare_levels(self, max_level: Argument) -> None:
        """Declare that the levels up to `max_level` will be read, so that size limits are checked first."""

    @property
    def closed_form(self) -> ClosedFormProfile | None:
        """The profile in closed form, or None if it has none."""
        return None


class TabulatedProfile(Profile):
    """A profile that caches the list h_0..h_max_level, which `compute_levels(max_level)` returns."""

    def __init__(self, compute_levels: Callable[[int], list[Surd]]) -> None:
        self._compute_levels = compute_levels
        self._levels: list[Surd] = []

    def prepare_levels(self, max_level: Argument) -> None:
        """Compute and cache the levels up to `max_level`."""
        if len(self._levels) <= (last_level := _require_integer_level(max_level)):
            self._levels = self._compute_levels(last_level)

    def compute_level(self, r: Argument) -> Surd:
        """Return h_r."""
        self.prepare_levels(r)
        return self._levels[_require_integer_level(r)]


@dataclass(frozen=True)
class OnePerModeProfile(Profile):
    """The profile of |1,...,1>. Its C(n,r) subsets of r photons are orthogonal states, so h_r = C(n,r)."""

    n: Argument

    def compute_level(self, r: Argument) -> Surd:
        """Return h_r."""
        return Surd.from_value(binomial(self.n, r))

    @property
    def closed_form(self) -> ClosedFormProfile:
        """The closed form."""
        return ClosedFormProfile(fmpq(1), self.n, fmpq(1), Surd.from_value(1))


def _require_integer_level(r: Argument) -> int:
    if (number := try_get_int(r)) is None:
        raise TypeError(f"a tabulated profile needs an integer level, not {r}")
    return number
