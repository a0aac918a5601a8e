"""Extraction of the amplitudes, entries and probabilities of Perceval's states."""

from typing import Any

from reptheory.model.sector import Occupations
from reptheory.parsing.matrix_input import RawEntry
from reptheory.parsing.occupation_input import parse_occupations


def extract_amplitudes(vector: Any) -> dict[Occupations, complex]:
    """Return the amplitudes of a StateVector. Plain iteration would normalise it in place and drop small amplitudes."""
    amplitudes = {parse_occupations(s): c for s, c in vector.unnormalized_iterator()}
    return dict(sorted(amplitudes.items(), reverse=True))


def extract_density_entries(density: Any) -> list[RawEntry]:
    """Return the nonzero entries of a DensityMatrix, whose rows span all photon numbers up to its n_max."""
    states = density.inverse_index
    entries = sorted(density.mat.todok().items())
    return [((parse_occupations(states[i]), parse_occupations(states[j])), entry) for (i, j), entry in entries if entry]


def extract_mixture(distribution: Any) -> list[tuple[Any, float]]:
    """Return the (state, probability) pairs of an SVDistribution, in a reproducible order."""
    return sorted(distribution.items(), key=lambda item: str(item[0]), reverse=True)
