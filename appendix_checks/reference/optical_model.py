"""The cost of any combination of sources, losses and detectors, as a polynomial in the entries of U.

The expectation of the second quantisation of a one-photon matrix X is a permanent. Its coefficients in the entries of
X are the matrix elements of the detected state, with the internal states of the photons traced out.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product
from typing import NamedTuple, cast

from flint import fmpq, fmpq_mpoly

from appendix_checks.reference.fock_space import FockPattern, ReferenceOperator, iter_patterns, multiply_factorials
from appendix_checks.reference.unitary_polynomials import PolynomialMoments, RationalNumber, UnitaryEntries
from reptheory.exact.surd import ONE, ZERO, Surd, sum_by_key

MODES = 4
ENTRIES = UnitaryEntries(MODES, ["i", *(f"x{mode}" for mode in range(MODES)), "x01", "x10"])
IMAGINARY_UNIT, *_X_VARIABLES = ENTRIES.ring.gens()[2 * MODES**2 :]
_X = dict(zip([*((mode, mode) for mode in range(MODES)), (0, 1), (1, 0)], _X_VARIABLES, strict=True))
SHARED = "shared"


class LabelledPhoton(NamedTuple):
    """A creation operator. Internal states with different labels are orthogonal, unless an overlap is given."""

    mode: int
    internal_state: Hashable = SHARED


type LabelledKet = Mapping[tuple[LabelledPhoton, ...], Surd]
"""The coefficient of each product of creation operators, all of one length. It need not be normalised."""
type Mixture = Sequence[tuple[fmpq, LabelledKet]]


def emit_photons(
    photons: Sequence[LabelledPhoton],
    *,
    brightness: fmpq,
    pair_probability: fmpq,
    shared_probability: fmpq,
    second_photon_is_shared: bool,
) -> Mixture:
    """Return the mixed state from one imperfect source for each of `photons`, as in Perceval's noise model.

    Parameters
    ----------
    photons : sequence of LabelledPhoton
        The photon that each source would emit if it were ideal.
    brightness : fmpq
        The probability that a source emits at least one photon.
    pair_probability : fmpq
        The probability that it emits two.
    shared_probability : fmpq
        The probability that its first photon has the ideal internal state, and not a private one.
    second_photon_is_shared : bool
        Whether a second photon has the shared internal state.
    """

    def list_emissions(index: int, photon: LabelledPhoton) -> Iterator[tuple[fmpq, tuple[LabelledPhoton, ...]]]:
        second = LabelledPhoton(photon.mode, SHARED if second_photon_is_shared else ("second", index))
        yield 1 - brightness, ()
        private = LabelledPhoton(photon.mode, ("private", index))
        for probability, main in (shared_probability, photon), (1 - shared_probability, private):
            yield probability * (brightness - pair_probability), (main,)
            yield probability * pair_probability, (main, second)

    sources = ([x for x in list_emissions(*source) if x[0]] for source in enumerate(photons))
    return [
        (math.prod((p for p, _ in emissions), start=fmpq(1)), {tuple(x for _, xs in emissions for x in xs): ONE})
        for emissions in product(*sources)
    ]


@dataclass(frozen=True)
class OpticalModel:
    """A problem on `MODES` modes. Losses are given by amplitudes, the square roots of the transmittances."""

    mixture: Mixture
    overlaps: Mapping[tuple[Hashable, Hashable], Surd]
    input_amplitudes: Sequence[fmpq]
    output_amplitudes: Sequence[fmpq]
    threshold_modes: frozenset[int]
    accepts: Callable[[FockPattern], bool]
    """The postselection condition, as a predicate on detector outcomes."""

    def build_cost(self, *factors: ReferenceOperator) -> fmpq_mpoly:
        """Return the expectation of the product of K X K over the factors X, or of K if there are none.

        A factor may move photons between modes 0 and 1 only, and only if their detectors count photons.
        """
        max_photons = max(len(photons) for _, ket in self.mixture for photons in ket)
        cost = ENTRIES.zero
        for source in (s for count in range(max_photons + 1) for s in iter_patterns(MODES, count)):
            outcome = tuple(min(x, 1) if mode in self.threshold_modes else x for mode, x in enumerate(source))
            image = {outcome: ONE} if self.accepts(outcome) else {}
            for factor in factors:
                image = sum_by_key((s, c * d) for t, c in image.items() for s, d in factor.apply(t) if self.accepts(s))
            for target, element in image.items():
                photons = tuple(s + t - r for s, t, r in zip(source, target, outcome, strict=True))
                cost += self._get_expectation(photons, source, element)
        return reduce_imaginary(cost)

    def _get_expectation(self, target: FockPattern, source: FockPattern, element: Surd) -> fmpq_mpoly:
        """Return the expectation of element * |target><source|."""
        exponents = (
            *map(min, target, source, strict=True),
            max(target[0] - source[0], 0),
            max(target[1] - source[1], 0),
        )
        if (coefficient := self._coefficients.get(exponents)) is None:
            return ENTRIES.zero
        norm = Surd.sqrt(multiply_factorials(target + source))
        return coefficient * _convert_number(element * multiply_factorials(exponents) / norm)

    @cached_property
    def _coefficients(self) -> dict[FockPattern, fmpq_mpoly]:
        """The generating function's coefficient of each monomial in the entries of X."""
        function = ENTRIES.zero
        get_entry = cache(self._build_entry)
        for probability, ket in self.mixture:
            norm = self._compute_expectation(ket, lambda j, k: ENTRIES.zero + int(j == k))
            function += self._compute_expectation(ket, get_entry) * probability / norm.leading_coefficient()
        coefficients: dict[FockPattern, fmpq_mpoly] = {(): function}
        for variable in _X_VARIABLES:
            coefficients = {
                (*exponents, exponent): coefficient
                for exponents, polynomial in coefficients.items()
                for exponent, coefficient in enumerate(_split_by_power(polynomial, variable))
            }
        return coefficients

    def _build_entry(self, row: int, column: int) -> fmpq_mpoly:
        """Return an entry of 1 + T U+ E (X - 1) E U T, for the input amplitudes T and the output amplitudes E."""
        t, e = self.input_amplitudes, self.output_amplitudes
        terms = (ENTRIES.v(a, row) * (x - int(a == b)) * ENTRIES.u(b, column) * e[a] * e[b] for (a, b), x in _X.items())
        return sum(terms, ENTRIES.zero) * t[row] * t[column] + int(row == column)

    def _compute_expectation(self, ket: LabelledKet, get_entry: Callable[[int, int], fmpq_mpoly]) -> fmpq_mpoly:
        """Return the sum of permanents <ket| Gamma(M) |ket>, for the one-photon matrix M with these entries."""
        result = ENTRIES.zero
        for (bra_photons, c), (ket_photons, d) in product(ket.items(), repeat=2):
            terms = sum_by_key(
                (
                    tuple(sorted((a.mode, b.mode) for a, b in zip(bra_photons, order, strict=True))),
                    math.prod(map(self._get_overlap, bra_photons, order, strict=True), start=c.conjugate() * d),
                )
                for order in permutations(ket_photons)
            )
            for indices, factor in terms.items():
                result += math.prod((get_entry(*pair) for pair in indices), start=_convert_number(factor))
        return reduce_imaginary(result)

    def _get_overlap(self, bra: LabelledPhoton, ket: LabelledPhoton) -> Surd:
        labels = bra.internal_state, ket.internal_state
        return ONE if labels[0] == labels[1] else self.overlaps.get(labels, ZERO)


def compute_counting_moments(
    mixture: Sequence[tuple[RationalNumber, Sequence[Sequence[LabelledPhoton]]]],
    output_amplitudes: Sequence[RationalNumber],
    observable: Callable[..., int],
    *,
    input_amplitudes: Sequence[RationalNumber] = (1,) * MODES,
    overlaps: Mapping[tuple[Hashable, Hashable], fmpq] | None = None,
) -> PolynomialMoments:
    """Return the Haar moments of the expectation of `observable`, a function of each detector's photon count.

    `mixture` lists probabilities with their kets, each a sum of products of creation operators. There are as many
    modes as `output_amplitudes`, up to `MODES`. `overlaps` has each real overlap of two internal states once.

    >>> photons = [LabelledPhoton(0), LabelledPhoton(1)]
    >>> result = compute_counting_moments([(1, [photons])], [1, 1], lambda a, b: a * b)
    >>> result.mean, result.variance
    (1/3, 4/45)
    """
    entries = UnitaryEntries(modes := len(output_amplitudes))
    model = OpticalModel(
        mixture=[(fmpq(p), {tuple(photons): ONE for photons in ket}) for p, ket in mixture],
        overlaps={key: ONE * x for pair, x in (overlaps or {}).items() for key in (pair, pair[::-1])},
        input_amplitudes=list(map(fmpq, input_amplitudes)),
        output_amplitudes=[*map(fmpq, output_amplitudes), *[fmpq(0)] * (MODES - modes)],
        threshold_modes=frozenset(),
        accepts=lambda outcome: True,
    )
    cost = model.build_cost(ReferenceOperator("", modes, lambda s: [(s, ONE * observable(*s[:modes]))]))
    return PolynomialMoments(entries, cost.project_to_context(entries.ring))


def reduce_imaginary(polynomial: fmpq_mpoly) -> fmpq_mpoly:
    """Return the normal form modulo i^2 = -1."""
    return polynomial % (IMAGINARY_UNIT**2 + 1)


def _convert_number(number: Surd) -> fmpq_mpoly:
    """Return a Gaussian rational as a polynomial in i."""
    units = {1: ENTRIES.zero + 1, -1: IMAGINARY_UNIT}
    return sum((units[radicand] * cast(fmpq, c) for radicand, c in number), ENTRIES.zero)


def _split_by_power(polynomial: fmpq_mpoly, variable: fmpq_mpoly) -> Iterator[fmpq_mpoly]:
    while polynomial != 0:
        polynomial, remainder = divmod(polynomial, variable)
        yield remainder
