"""Profiles of Fock states with symbolic occupations."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from reptheory.errors import PostselectionError, quote_value, validate_size
from reptheory.exact.domains import Argument, Coefficient, Surd, binomial, count_multisets, summation, try_get_int
from reptheory.exact.hypergeometric_sums import sum_exact
from reptheory.exact.sympy_conversion import from_sympy_rational
from reptheory.limits import MAX_SYMBOLIC_BUNCHED_MODES
from reptheory.model.states import SymbolicFockState
from reptheory.profiles.profile import Profile


class SymbolicFockProfile(Profile):
    """The profile of a Fock state with symbolic occupations.

    A mode with s photons retains i of them in C(s,i) ways, so sum_r h_r t^r is the product over the modes of
    sum_i C(s,i)^2 t^i.

    Examples
    --------
    >>> from reptheory import read_state
    >>> SymbolicFockProfile(read_state("|n>^j", parameters="j")).compute_level(1)
    j*n**2
    """

    def __init__(self, state: SymbolicFockState) -> None:
        self._state = state
        self._mode_counts: dict[Argument, Argument] = defaultdict(int)
        for run in state.runs:
            for occupation in filter(None, run.occupations):
                self._mode_counts[from_sympy_rational(occupation)] += from_sympy_rational(run.copies)
        self._cached_product_coefficient = cache(self._compute_product_coefficient)
        self._cached_power_coefficient = cache(self._compute_power_coefficient)

    def compute_level(self, r: Argument) -> Surd:
        """Return h_r. For a symbolic r it is a nested sum over the photons that each mode retains."""
        if (integer_level := try_get_int(r)) is not None:
            return Surd.from_value(self._cached_product_coefficient(len(self._mode_counts), integer_level))
        bunched_occupations: list[Argument] = []
        for occupation, mode_count in self._mode_counts.items():
            if occupation != 1:
                bunched_occupations += [occupation] * self._require_integer_mode_count(
                    mode_count, len(bunched_occupations)
                )
        # The innermost factor needs no sum. Without single-photon modes it is the last occupation, so symbols go last.
        return self._build_nested_sum(sorted(bunched_occupations, key=lambda s: try_get_int(s) is None), r)

    def _require_integer_mode_count(self, mode_count: Argument, previous_count: int) -> int:
        """Return `mode_count` as an int. Raise if it is symbolic, or if the sums would be nested too deeply."""
        if (count := try_get_int(mode_count)) is None:
            raise PostselectionError(
                f"The state {quote_value(self._state)} has a symbolic number of bunched modes, so it has formulas only"
                " for a polynomial observable without postselection. Give that number as a number."
            )
        hint = "Give `photons` as a number, or use a polynomial observable without postselection."
        validate_size(
            previous_count + count, MAX_SYMBOLIC_BUNCHED_MODES, "The bunched modes in a formula with sums", hint
        )
        return count

    def _build_nested_sum(self, bunched_occupations: list[Argument], r: Argument) -> Surd:
        """Return h_r of the single-photon modes together with the modes in `bunched_occupations`, as a nested sum."""
        single_photon_modes = self._mode_counts.get(1, 0)
        if not bunched_occupations:
            return Surd.from_value(binomial(single_photon_modes, r))
        occupation, *remaining_occupations = bunched_occupations
        if not remaining_occupations and single_photon_modes == 0:
            return Surd.from_value(binomial(occupation, r) ** 2)
        return summation(
            lambda i: self._build_nested_sum(remaining_occupations, r - i) * binomial(occupation, i) ** 2,
            f"s{len(remaining_occupations) or ''}",
            0,
            occupation,
        )

    def _compute_product_coefficient(self, occupation_count: int, r: int) -> Coefficient:
        """Return the coefficient of t^r in the product over the first `occupation_count` distinct occupations."""
        if occupation_count == 0:
            return binomial(0, r)
        occupation = list(self._mode_counts)[occupation_count - 1]
        return sum_exact(
            self._cached_product_coefficient(occupation_count - 1, r - i)
            * self._cached_power_coefficient(occupation, i)
            for i in range(r + 1)
        )

    def _compute_power_coefficient(self, s: Argument, r: int) -> Coefficient:
        """Return the coefficient of t^r in Q = P^c, for c modes with s photons and polynomial P, from P Q' = c P' Q."""
        if r == 0:
            return binomial(0, 0)
        summands = (
            ((self._mode_counts[s] + 1) * i - r) * binomial(s, i) ** 2 * self._cached_power_coefficient(s, r - i)
            for i in range(1, r + 1)
        )
        return sum_exact(summands) / r


@dataclass(frozen=True)
class TraceProfile(Profile):
    """The profile of a Fock state with the identity, or of an unbunched one with the unbunched projector.

    The r-photon reduced state has trace C(n,r), and the projector contributes the number of ways to add the
    other n - r photons.
    """

    m: Argument
    n: Argument
    unbunched: bool

    def compute_level(self, r: Argument) -> Surd:
        """Return h_r."""
        if r == self.n:
            return Surd.from_value(1)
        removed_photons = self.n - r
        return Surd.from_value(
            binomial(self.n, r)
            * (
                binomial(self.m - r, removed_photons)
                if self.unbunched
                else count_multisets(self.m + r, removed_photons)
            )
        )
