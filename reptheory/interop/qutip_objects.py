"""Conversion of QuTiP's Qobj. Each tensor factor is one mode, truncated at some photon number."""

import math
from collections.abc import Iterator
from typing import Any

from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.sector import Occupations, Sector, format_ket
from reptheory.parsing.foreign_types import make_type_error
from reptheory.parsing.matrix_input import RawEntry, build_fock_matrix

type Qobj = Any  # QuTiP is not a dependency, so its types cannot be imported

GAUSSIAN_HINT = (
    "QuTiP truncates coherent, thermal and squeezed states. For the exact state, write text with the mean photon number"
    " of each mode, such as 'coherent(1/4),0' for alpha = 1/2, 'thermal(1),0' or 'squeezed(1),0'."
)


def extract_amplitudes(vector: Qobj) -> dict[Occupations, complex]:
    """Return the nonzero amplitudes of the ket `vector`, keyed by occupations."""
    mode_dimensions = _get_mode_dimensions(vector, "a state", "ket")
    return {_index_to_occupations(row, mode_dimensions): value for (row, _), value in _list_nonzero_entries(vector)}


def extract_density_entries(density: Qobj) -> list[RawEntry]:
    """Return the nonzero entries of the density matrix `density`."""
    return list(_iterate_fock_entries(density, _get_mode_dimensions(density, "a state", "oper")))


def restrict_to_sector(operator: Qobj, sector: Sector) -> FockMatrix:
    """Return the block of `operator` on `sector`. The truncation must contain the sector, and it must be invariant."""
    mode_dimensions = _get_mode_dimensions(operator, "an observable", "oper")
    if len(mode_dimensions) != sector.modes or min(mode_dimensions) <= sector.photons:
        hint = (
            f"Its dims are {mode_dimensions}. Give it {sector.modes} factors of dimension {sector.photons + 1} or more."
        )
        raise make_type_error(operator, f"an observable for {sector}", hint)
    entries = [
        ((s, t), entry)
        for (s, t), entry in _iterate_fock_entries(operator, mode_dimensions)
        if sector.photons in (sum(s), sum(t))
    ]
    for (s, t), _ in entries:
        if sum(s) != sum(t):
            raise make_type_error(
                operator,
                "an observable",
                f"It maps {format_ket(t)} to {format_ket(s)}. It must conserve the photon number.",
            )
    return build_fock_matrix(sector, entries, "a QuTiP operator")


def _get_mode_dimensions(value: Qobj, role: str, expected_type: str) -> list[int]:
    """Return the dimension of each tensor factor of `value`. Raise InputError if the factors might not be modes."""
    mode_dimensions = value.dims[0]
    if value.type != expected_type or (expected_type == "oper" and value.dims[1] != mode_dimensions):
        reason = f"Its type is {value.type!r}, with dims {value.dims}."
    elif math.prod(mode_dimensions) != value.shape[0]:
        reason = "It acts on a restricted space."
    elif len(mode_dimensions) == 1:
        reason = "Its one factor could be a mode or a whole sector. For a sector, pass .full() with modes and photons."
    elif max(mode_dimensions) <= 2:
        reason = "Its factors of dimension 2 could be qubits or modes."
    else:
        return mode_dimensions
    hint = "Use one factor per mode, of dimension 3 or more, as in fock([3, 3], [1, 1])."
    raise make_type_error(value, role, f"{reason} {hint} {GAUSSIAN_HINT}" if role == "a state" else f"{reason} {hint}")


def _list_nonzero_entries(value: Qobj) -> list[tuple[tuple[int, int], complex]]:
    return sorted((indices, entry) for indices, entry in value.to("CSR").data.as_scipy().todok().items() if entry)


def _iterate_fock_entries(operator: Qobj, mode_dimensions: list[int]) -> Iterator[RawEntry]:
    return (
        ((_index_to_occupations(row, mode_dimensions), _index_to_occupations(column, mode_dimensions)), entry)
        for (row, column), entry in _list_nonzero_entries(operator)
    )


def _index_to_occupations(index: int, mode_dimensions: list[int]) -> Occupations:
    """Return the occupations of the basis state at `index`. The last mode varies fastest."""
    occupations = []
    for dimension in reversed(mode_dimensions):
        index, occupation = divmod(int(index), dimension)
        occupations.append(occupation)
    return tuple(reversed(occupations))
