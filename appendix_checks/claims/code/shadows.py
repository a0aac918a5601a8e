"""Code check: twirls, the frame operator and the variances of shadow estimators, against direct integration."""

from collections.abc import Iterator
from functools import cache

from flint import fmpq

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import check_equal, make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference import two_mode_shadows, weingarten
from reptheory.algebra.operators import build_operator_from_matrix
from reptheory.exact.surd import ONE, Surd
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.sector import Occupations, Sector
from reptheory.model.statistics import FERMIONS

_SECTORS = (Sector(modes=3, photons=2), Sector(modes=4, photons=2, statistics=FERMIONS))

type _KetBra = tuple[Sector, Occupations, Occupations]


def _build_ket_bra(sector: Sector, ket: Occupations, bra: Occupations) -> FockMatrix:
    return FockMatrix(sector, {(ket, bra): ONE})


@cache
def _integrate_costs(*costs: tuple[_KetBra, Occupations]) -> Surd:
    """Return the Haar mean of the product of <s|pi(U) X pi(U)+|s> over the pairs (X, s) in `costs`."""
    return weingarten.compute_product_mean([(_build_ket_bra(*x), _build_ket_bra(x[0], s, s)) for x, s in costs])


def _check_maps(implementation: Implementation, sector: Sector) -> Iterator[CheckOutcome]:
    """Compare matrix elements of the three maps on `sector` with their defining integrals."""
    first, second, last = sector.basis[0], sector.basis[1], sector.basis[-1]
    frame = implementation.frame_operator(modes=sector.modes, photons=sector.photons, statistics=sector.statistics)
    channel = implementation.twirl_channel([build_operator_from_matrix(_build_ket_bra(sector, first, second))])
    for ket, bra in ((second, second), (first, last)):
        ket_bra, adjoint = (sector, ket, bra), (sector, bra, ket)
        x, case = build_operator_from_matrix(_build_ket_bra(*ket_bra)), f"the entry {ket}, {bra} on {sector}"
        expected = Surd.sum(_integrate_costs((ket_bra, s), (adjoint, s)) for s in sector)
        yield check_equal(case, "frame operator", x.inner(frame(x)), expected)
        yield check_equal(case, "inverse frame operator", x.inner(frame.inverse()(frame(x))), 1)
        expected = _integrate_costs((ket_bra, second), (adjoint, first))
        yield check_equal(case, "twirled channel", x.inner(channel(x)), expected)
        projector = build_operator_from_matrix(_build_ket_bra(sector, last, last))
        yield check_equal(case, "twirl", projector.inner(implementation.twirl(x)), _integrate_costs((ket_bra, last)))


@cache
def _integrate_number_variance(sector: Sector, state: Occupations) -> Surd:
    """Return the variance of the estimate (m + 1) sum_i s_i |U_i0|^2 - n of n0, for the Fock state `state`."""
    single_sector = sector.with_photons(1)
    unit = single_sector.basis[0]
    mean, second_moment = [], []
    for s in sector:
        # The constant n is the cost of the identity, so it is part of the one-particle observable.
        values = (Surd.from_value((sector.modes + 1) * count - sector.photons) for count in s)
        entries = {(t, t): value for t, value in zip(single_sector, values, strict=True)}
        estimate = _build_ket_bra(single_sector, unit, unit), FockMatrix(single_sector, entries)
        probability = _build_ket_bra(sector, state, state), _build_ket_bra(sector, s, s)
        mean.append(weingarten.compute_product_mean([probability, estimate]))
        second_moment.append(weingarten.compute_product_mean([probability, estimate, estimate]))
    return Surd.sum(second_moment) - Surd.sum(mean) ** 2


def check_shadows(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the variances and the maps with integrals over the entries of U."""
    populations = [fmpq(int(count == 2)) for count in range(4)]
    observables = {"n0^2": [fmpq(count**2) for count in range(4)], "|2,1><2,1|": populations}
    for text, diagonal in observables.items():
        expected = two_mode_shadows.compute_shadow_variance(populations, diagonal)
        yield check_equal(f"{text} in |2,1>", "shadow variance", implementation.shadow_variance("2,1", text), expected)
    # Component 1 of a diagonal operator on two modes is its projection on n0 - n1, whose squared norm is 20 at n = 3.
    expected = two_mode_shadows.compute_shadow_variance(populations, [fmpq(2 * count - 3, 20) for count in range(4)])
    yield check_equal("component 1 of |2,1>", "filter variance", implementation.filter_variance(1, "2,1"), expected)
    for sector in _SECTORS:
        state = sector.basis[1]
        actual = implementation.shadow_variance(state, "n0", statistics=sector.statistics)
        yield check_equal(f"n0 on {sector}", "shadow variance", actual, _integrate_number_variance(sector, state))
        yield from _check_maps(implementation, sector)


CLAIM = make_code_check(
    "Twirls and classical shadows",
    "The twirls, the frame operator and the variances of the shadow and filter estimators equal their defining"
    " integrals, for bosons and fermions.",
    check_shadows,
    method="Permanents and determinants are integrated by Weingarten calculus. On two modes, the frame operator is"
    " integrated over the reflectivity, and inverted as a matrix.",
    mutants=[
        mutants.wrap_result("the frame operator is inverted", "frame_operator", lambda frame, **_: frame.inverse()),
        mutants.replace_fields("the twirl is the identity map", twirl=lambda x: x),
        mutants.wrap_result("the variance is halved", "shadow_variance", lambda variance, *_, **__: variance / 2),
    ],
)
