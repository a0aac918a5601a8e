"""Reference costs for imperfect sources and detectors, as polynomials in the entries of U.

Each loss is a beam splitter to an explicit loss mode, given by its two amplitudes. Each internal state is
a unit vector in further modes. The cases choose rational amplitudes, so all coefficients are rational.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly

from appendix_checks.reference.unitary_polynomials import PolynomialMoments, RationalNumber, UnitaryEntries


class LossSplitter(NamedTuple):
    """The amplitudes with which a photon is transmitted, and with which it leaves for an unobserved loss mode."""

    transmitted: RationalNumber = 1
    lost: RationalNumber = 0


class InputPhoton(NamedTuple):
    """A creation operator with its spatial mode, its internal state and its loss."""

    mode: int
    internal_state: Sequence[RationalNumber] = (1,)
    input_loss: LossSplitter = LossSplitter()
    """The loss before the interferometer."""


type InputKet = Sequence[Sequence[InputPhoton]]
"""A sum of products of creation operators, on the vacuum. It need not be normalised."""
type OutputMode = tuple[str, int, int]
"""The final mode of a photon: whether it is detected or lost, its spatial mode and its internal mode."""


def compute_counting_moments(
    mixture: Sequence[tuple[RationalNumber, InputKet]],
    detectors: Sequence[LossSplitter],
    observable: Callable[..., RationalNumber],
) -> PolynomialMoments:
    """Return the Haar moments of the expectation of `observable`, a function of each detector's photon count.

    `mixture` lists input kets with their probabilities, and `detectors` has the loss before each detector.
    """
    entries = UnitaryEntries(len(detectors))
    identity = [int(i == j) for i, j in product(range(entries.modes), repeat=2)] * 2
    cost = entries.zero
    for weight, ket in mixture:
        norm, total = fmpq(0), entries.zero
        for output_modes, amplitude in _propagate_ket(ket, detectors, entries).items():
            probability = entries.compute_squared_modulus(amplitude) * math.prod(
                map(math.factorial, Counter(output_modes).values())
            )
            detected_counts = Counter(mode for destination, mode, _ in output_modes if destination == "detected")
            norm, total = (
                norm + probability(*identity),
                total + probability * observable(*(detected_counts[i] for i in range(entries.modes))),
            )
        cost += total * weight / norm
    return PolynomialMoments(entries, cost)


def _propagate_ket(
    ket: InputKet, detectors: Sequence[LossSplitter], entries: UnitaryEntries
) -> dict[tuple[OutputMode, ...], fmpq_mpoly]:
    """Return the coefficient of each product of creation operators, after the interferometer and all losses."""

    def iter_paths(photon: InputPhoton) -> Iterator[tuple[OutputMode, fmpq_mpoly]]:
        for internal_mode, amplitude in enumerate(photon.internal_state):
            yield ("lost before", photon.mode, internal_mode), entries.zero + amplitude * photon.input_loss.lost
            for mode, detector in enumerate(detectors):
                output_amplitude = entries.u(mode, photon.mode) * amplitude * photon.input_loss.transmitted
                yield ("detected", mode, internal_mode), output_amplitude * detector.transmitted
                yield ("lost after", mode, internal_mode), output_amplitude * detector.lost

    coefficients: dict[tuple[OutputMode, ...], fmpq_mpoly] = defaultdict(lambda: entries.zero)
    for photons in ket:
        for choice in product(*([path for path in iter_paths(photon) if path[1] != 0] for photon in photons)):
            output_modes = tuple(sorted(output_mode for output_mode, _ in choice))
            coefficients[output_modes] = coefficients[output_modes] + math.prod(
                (x for _, x in choice), start=entries.zero + 1
            )
    return coefficients
