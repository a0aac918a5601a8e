"""Reference moments of one problem by Schur-Weyl duality, from swap traces that are found by enumeration.

The modes that the observable or the postselection condition names are enumerated pattern by pattern. On
the other modes, called the bulk, the observable is the projector on the accepted patterns, and its reduced
operators are counted with binomial coefficients. `schur_weyl` turns the resulting profiles into moments.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import cast

from flint import fmpq

from appendix_checks.reference import schur_weyl
from appendix_checks.reference.fock_space import (
    FockPattern,
    OperatorEntries,
    ReferenceOperator,
    ReferenceRule,
    ReferenceState,
    iter_patterns,
    list_lowering_terms,
    make_constant,
)
from appendix_checks.reference.schur_weyl import CommutantMap
from reptheory.exact.surd import ZERO, Surd, sum_by_key

IDENTITY_OBSERVABLE = make_constant(1)
type ReducedEntries = dict[tuple[FockPattern, FockPattern, int], Surd]


def _count_patterns(modes: int, photons: int) -> int:
    return math.comb(modes + photons - 1, photons) if photons else 1


@dataclass(frozen=True)
class BulkModes:
    """The modes that the problem does not name, restricted to the subspace that `block_size` selects."""

    modes: int = 0
    block_size: int = 0

    def count_accepted(self, photons: int) -> int:
        """Return the number of accepted patterns of `photons` photons."""
        if not self.block_size:
            return _count_patterns(self.modes, photons)
        return math.comb(self.modes // self.block_size, photons) * self.block_size**photons

    def count_extensions(self, remaining: int, removed: int) -> int:
        """Count the ways to reach one accepted pattern of `remaining` photons from those with `removed` more."""
        if not self.block_size:
            return _count_patterns(self.modes + remaining, removed)
        return BulkModes(self.modes - remaining * self.block_size, self.block_size).count_accepted(removed)


def compute_profile(x: OperatorEntries, y: OperatorEntries, photons: int, bulk: BulkModes) -> list[Surd]:
    """Return h_r = <L^j X, L^j Y> / j!^2 with j = n - r, for operators that are given on the named modes."""
    x_entries = _compute_reduced_entries(x, photons, bulk)
    y_entries = x_entries if y is x else _compute_reduced_entries(y, photons, bulk)
    levels = sum_by_key(
        (sum(s) + remaining, c.conjugate() * y_entries.get((s, t, remaining), ZERO) * bulk.count_accepted(remaining))
        for (s, t, remaining), c in x_entries.items()
    )
    return [levels.get(r, ZERO) for r in range(photons + 1)]


def _compute_reduced_entries(x: OperatorEntries, photons: int, bulk: BulkModes) -> ReducedEntries:
    """Return the entries of all the L^j X / j!, by ket, bra and the photons left in the bulk."""
    terms_by_bulk_photons: dict[int, list[tuple[tuple[FockPattern, FockPattern], Surd]]] = defaultdict(list)
    for (s, t), c in x.items():
        terms_by_bulk_photons[photons - sum(s)] += [((u, v), c * d) for u, v, d in list_lowering_terms(s, t)]
    return sum_by_key(
        ((s, t, remaining), c * bulk.count_extensions(remaining, bulk_photons - remaining))
        for bulk_photons, terms in terms_by_bulk_photons.items()
        if bulk.count_accepted(bulk_photons)
        for (s, t), c in sum_by_key(terms).items()
        for remaining in range(bulk_photons + 1)
    )


def split_by_radicand(profile: Sequence[Surd]) -> Iterable[tuple[Surd, list[fmpq]]]:
    """Yield each square root in `profile`, with the rational swap traces h_r / C(n,r)^2 that it multiplies."""
    n, parts = len(profile) - 1, [dict(level) for level in profile]
    for radicand in {radicand for part in parts for radicand in part}:
        yield (
            Surd.sqrt(radicand),
            [cast(fmpq, x.get(radicand, fmpq(0))) / math.comb(n, r) ** 2 for r, x in enumerate(parts)],
        )


def compute_component_norms(profile: Sequence[Surd], modes: int) -> list[Surd]:
    """Return |P_k X|^2 for each k, from the `profile` of an operator X on `modes` modes."""
    traces, vectors = list(split_by_radicand(profile)), schur_weyl.compute_projector_vectors(len(profile) - 1, modes)
    return [Surd.sum(root * schur_weyl.compute_dot_product(v.element, x) for root, x in traces) for v in vectors]


@dataclass(frozen=True)
class ReferenceCase:
    """A problem without symbols. Its properties are reference values, named as the attributes of `Moments` are.

    Examples
    --------
    >>> from appendix_checks.reference.fock_space import make_fock_state, make_ket_bra
    >>> ReferenceCase(make_fock_state(1, 1), 2, make_ket_bra((1, 1), (1, 1))).variance
    4/45
    """

    state: ReferenceState
    modes: int
    observable: ReferenceOperator
    rule: ReferenceRule = field(default_factory=ReferenceRule)

    @cached_property
    def state_profile(self) -> list[Surd]:
        """The profile h_0..h_n of the state."""
        entries, n = self.state.entries, self.state.photons
        if len(entries) > 1:
            return compute_profile(entries, entries, n, BulkModes())
        [(s, _)] = entries
        return [Surd.from_value(x * math.comb(n, r) ** 2) for r, x in enumerate(schur_weyl.compute_fock_swap_traces(s))]

    def compute_observable_profile(self, x: ReferenceOperator, y: ReferenceOperator) -> list[Surd]:
        """Return the profile h_r(KXK, KYK), where K projects on the accepted outcomes."""
        return _compute_postselected_profile(x, y, self.rule, self.modes, self.state.photons)

    def compute_moment(self, commutant_map: CommutantMap, profile: Sequence[Surd]) -> Surd:
        """Return the moment that `commutant_map` defines, for the state and the `profile` of two observables."""
        return Surd.sum(
            a * b * schur_weyl.compute_moment(commutant_map, state, observable, self.modes)
            for a, state in split_by_radicand(self.state_profile)
            for b, observable in split_by_radicand(profile)
        )

    def compute_mean(self, x: ReferenceOperator, y: ReferenceOperator = IDENTITY_OBSERVABLE) -> Surd:
        """Return Tr(KXK KYK) / D, the Haar mean of the cost of that product."""
        return self.compute_observable_profile(x, y)[-1] / _count_patterns(self.modes, self.state.photons)

    def compute_covariance(self, x: ReferenceOperator, y: ReferenceOperator) -> Surd:
        """Return the covariance of the costs of the observables `x` and `y`."""
        return self.compute_moment(
            schur_weyl.apply_identity, self.compute_observable_profile(x, y)
        ) - self.compute_mean(x) * self.compute_mean(y)

    @cached_property
    def mean(self) -> Surd:
        """The mean cost E f."""
        return self.compute_mean(self.observable)

    @cached_property
    def acceptance(self) -> Surd:
        """The mean acceptance probability E s."""
        return self.compute_mean(IDENTITY_OBSERVABLE)

    @cached_property
    def second_moment(self) -> Surd:
        """The second moment E f^2."""
        return self.compute_moment(
            schur_weyl.apply_identity, self.compute_observable_profile(self.observable, self.observable)
        )

    @cached_property
    def variance(self) -> Surd:
        """The variance of the cost f."""
        return self.second_moment - self.mean * self.mean

    @cached_property
    def gradient_variance(self) -> Surd:
        """E (df/dtheta)^2, averaged over the generators."""
        return self.compute_moment(
            schur_weyl.apply_laplacian, self.compute_observable_profile(self.observable, self.observable)
        )

    @cached_property
    def relative_variance(self) -> Surd:
        """Var f / (E s)^2."""
        return self.variance / (self.acceptance * self.acceptance)

    @cached_property
    def shot_variance(self) -> Surd:
        """E <(KOK)^2> - E f^2."""
        return self.compute_mean(self.observable, self.observable) - self.second_moment

    @cached_property
    def first_order_variance(self) -> Surd:
        """The variance of the one observable O - Ef/Es, over (E s)^2."""
        centred = self.observable + -self.mean / self.acceptance
        return self.compute_covariance(centred, centred) / (self.acceptance * self.acceptance)

    @cached_property
    def anticoncentration(self) -> Surd:
        """D times the sum of E p(s)^2, outcome by outcome."""
        n = self.state.photons
        traces = [schur_weyl.compute_fock_swap_traces(s) for s in iter_patterns(self.modes, n)]
        profile = [
            Surd.from_value(sum(column) * math.comb(n, r) ** 2) for r, column in enumerate(zip(*traces, strict=True))
        ]
        return self.compute_moment(schur_weyl.apply_identity, profile) * len(traces)


@lru_cache(maxsize=256)
def _compute_postselected_profile(
    x: ReferenceOperator, y: ReferenceOperator, rule: ReferenceRule, modes: int, photons: int
) -> list[Surd]:
    """Return h_r(KXK, KYK), by enumerating the named modes, rounded up to whole blocks."""
    named_modes, block_size = max(x.modes, y.modes, rule.modes), rule.block_size or 1
    named_modes += -named_modes % block_size
    bulk = BulkModes(modes - named_modes, rule.block_size)
    max_named_photons = min(photons, named_modes // block_size) if rule.block_size else photons
    accepted = {
        s
        for a in range(max_named_photons + 1)
        if bulk.count_accepted(photons - a)
        for s in iter_patterns(named_modes, a)
        if rule.accepts(s)
    }

    def compute_entries(operator: ReferenceOperator) -> OperatorEntries:
        return sum_by_key(((s, t), c) for t in accepted for s, c in operator.apply(t) if s in accepted)

    x_entries = compute_entries(x)
    return compute_profile(x_entries, x_entries if y is x else compute_entries(y), photons, bulk)
