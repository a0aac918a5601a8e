"""The domain of a statement, from the user's assumptions and the defaults m >= 2 and 0 <= k <= n.

Fermions have the further defaults n <= m and k <= m - n.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from flint import fmpq

from reptheory.errors import InputError
from reptheory.exact.domains import Argument, make_symbol
from reptheory.exact.rational_functions import RationalFunction
from reptheory.model.postselection_conditions import REVERSED_COMPARISONS
from reptheory.model.scope import ComparisonOperator, Scope, SizeBound
from reptheory.model.statistics import BOSONS, FERMIONS, Statistics
from reptheory.proofs.linear_forms import LinearForm, is_linear
from reptheory.proofs.regions import ALLOWED_SIGNS, Region
from reptheory.proofs.step_budget import UndecidedError

_DEFAULT_MINIMA = {"m": 2, "n": 0, "k": 0}
SIZE_SYMBOLS = frozenset(_DEFAULT_MINIMA)
_UNIT_INTERVAL_CANDIDATES = 300


@dataclass(frozen=True)
class Assumptions:
    """Bounds and declared domains. A variable is real unless `is_integer` says otherwise."""

    bounds: tuple[SizeBound, ...] = ()
    declared_reals: frozenset[str] = frozenset()
    fixed_sizes: tuple[tuple[str, Argument], ...] = ()
    """The values of m and n that the options fix, such as m = 2n."""
    declared_integers: frozenset[str] = frozenset()
    """The names that are declared to be integers."""
    inferred_integers: frozenset[str] = frozenset()
    """The names that stand in an integer position of the current statement, such as an exponent."""
    sympy_symbols: frozenset[str] = frozenset()
    """The names of SymPy symbols, which are variables even if the library has a value of that name."""
    limit_variable: str = ""
    """The variable that tends to infinity in an asymptotic statement."""
    statistics: Statistics = BOSONS
    """The statistics of the mode operators, the maps on a sector, d(k), c(k) and D."""

    @property
    def bounded_names(self) -> frozenset[str]:
        """The names that have a bound."""
        return frozenset[str]().union(*map(get_bound_symbols, self.bounds))

    @property
    def declared_names(self) -> frozenset[str]:
        """The names that are declared, or have a bound."""
        return self.declared_reals | self.declared_integers | self.sympy_symbols | self.bounded_names

    def is_integer(self, name: str) -> bool:
        """Return whether `name` is declared an integer, or else is a size or inferred and is not declared real."""
        return name in self.declared_integers or (
            (name in SIZE_SYMBOLS or name in self.inferred_integers) and name not in self.declared_reals
        )

    def validate_unit_intervals(self, variables: Iterable[str]) -> None:
        """Reject an undeclared integer that the bounds confine to 0 and 1, since it may be meant as a probability."""
        region = self.build_region(variables)
        for name in sorted(region.integer_symbols & self.bounded_names - self.declared_integers):
            if _is_confined_to_unit_interval(name, region):
                reason = (
                    "m, n and k are integers by default"
                    if name in SIZE_SYMBOLS
                    else "of its position, such as an exponent or an index"
                )
                alternative = "rename it" if name in SIZE_SYMBOLS else f"declare 'real {name}'"
                raise InputError(
                    f"The assumptions confine {name} to 0 and 1. It is an integer because {reason}. Declare"
                    f" 'integer {name}' in the assumptions if that is meant, or {alternative} for a real number."
                )

    def build_region(self, variables: Iterable[str], extra_bounds: Iterable[SizeBound] = ()) -> Region:
        """Return the domain of a statement in `variables`, restricted by `extra_bounds`.

        An assumed lower bound replaces the default for its variable, and any bound on k replaces k <= n.

        Examples
        --------
        >>> print(Assumptions((SizeBound(make_symbol("n"), ">=", 1),)).build_region("kmn"))
        integers k, m, n with m >= 2, k >= 0, k <= n, n >= 1
        """
        return _build_cached_region(self, frozenset(variables), tuple(extra_bounds))


def build_normalized_bound(left: Argument, relation: str, right: Argument) -> SizeBound:
    """Return `left relation right` in its most readable form: 0 <= k as k >= 0, and n + 1 >= 1 as n >= 0."""
    subject, limit = RationalFunction.from_value(left), RationalFunction.from_value(right)
    if relation == "<" or (relation != ">" and not subject.symbols):
        subject, relation, limit = limit, REVERSED_COMPARISONS[relation], subject
    if is_linear(subject) and not limit.symbols:
        offset = subject.substitute(dict.fromkeys(subject.symbols, 0))
        subject, limit = subject - offset, limit - offset
    return SizeBound(subject, cast(ComparisonOperator, relation), limit)


def get_bound_symbols(bound: SizeBound) -> frozenset[str]:
    """Return the symbols on either side of `bound`."""
    return RationalFunction.from_value(bound.left).symbols | RationalFunction.from_value(bound.right).symbols


@lru_cache(maxsize=64)
def _build_cached_region(
    assumptions: Assumptions, names: frozenset[str], extra_bounds: tuple[SizeBound, ...]
) -> Region:
    """Implement `Assumptions.build_region` with hashable arguments, so that the region's cones are reused."""
    names = names.union(*map(get_bound_symbols, extra_bounds))
    for _ in assumptions.bounds:  # transitive closure: add the variables that share a bound
        names = names.union(
            *(bound_symbols for bound_symbols in map(get_bound_symbols, assumptions.bounds) if bound_symbols & names)
        )
    photons = dict(assumptions.fixed_sizes).get("n", make_symbol("n"))
    if "k" in names and assumptions.is_integer("k"):
        names |= RationalFunction.from_value(photons).symbols - {"n"}
    assumed_bounds = [bound for bound in assumptions.bounds if get_bound_symbols(bound) <= names]
    default_bounds = [
        SizeBound(make_symbol(name), ">=", minimum)
        for name, minimum in _DEFAULT_MINIMA.items()
        if name in names
        and assumptions.is_integer(name)
        and not any(_is_lower_bound(bound, name) for bound in assumed_bounds)
    ]
    has_default_k = assumptions.is_integer("k") and "k" not in assumptions.bounded_names
    if has_default_k and {"k", *RationalFunction.from_value(photons).symbols} <= names:
        default_bounds.append(SizeBound(make_symbol("k"), "<=", photons))
    if assumptions.statistics == FERMIONS:
        default_bounds += _list_fermionic_bounds(assumptions, names, has_default_k=has_default_k)
    bounds = list(dict.fromkeys([*default_bounds, *assumed_bounds, *extra_bounds]))
    for bound in list(bounds):
        if any(_is_implied_by(bound, other) for other in bounds if other is not bound):
            bounds.remove(bound)
    return Region(Scope(tuple(bounds)), filter(assumptions.is_integer, names))


def _list_fermionic_bounds(assumptions: Assumptions, names: frozenset[str], *, has_default_k: bool) -> list[SizeBound]:
    """Return the default bound k <= m - n, or else n <= m, if all its symbols are integers among `names`."""
    m, n = (dict(assumptions.fixed_sizes).get(name, make_symbol(name)) for name in "mn")
    candidates = [SizeBound(make_symbol("k"), "<=", m - n)] if has_default_k else []
    candidates.append(build_normalized_bound(n, "<=", m))
    integers = set(filter(assumptions.is_integer, names))
    return [bound for bound in candidates if frozenset() < get_bound_symbols(bound) <= integers][:1]


def _is_confined_to_unit_interval(name: str, region: Region) -> bool:
    """Return whether the search finds the integer `name` only at 0 and 1, though the bounds allow a fraction."""
    with suppress(UndecidedError):
        for outside_region in (
            region.restrict(make_symbol(name), ">=", 2),
            region.restrict(make_symbol(name), "<=", -1),
        ):
            if next(outside_region.iter_points(max_candidates=_UNIT_INTERVAL_CANDIDATES), None) is not None:
                return False
        points = Region(region.scope, region.integer_symbols - {name}).iter_points(
            max_candidates=_UNIT_INTERVAL_CANDIDATES
        )
        return any(fmpq(point[name]).q != 1 for point in points)
    return False


def _is_lower_bound(bound: SizeBound, name: str) -> bool:
    """Return whether `bound` is linear and bounds the symbol `name` from below."""
    difference = RationalFunction.from_value(bound.left) - bound.right
    if not is_linear(difference) or not (coefficient := LinearForm.from_polynomial(difference).get_coefficient(name)):
        return False
    return (-1 if coefficient > 0 else 1) not in ALLOWED_SIGNS[bound.relation]


def _is_implied_by(bound: SizeBound, other: SizeBound) -> bool:
    """Return whether `bound`, of the form x >= a, follows from `other`, of the form x >= b or x == b."""
    difference = (RationalFunction.from_value(other.right) - bound.right).constant
    is_comparable = bound.relation == ">=" and other.relation in (">=", "==") and bound.left == other.left
    return is_comparable and difference is not None and difference >= 0
