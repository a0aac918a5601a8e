"""The maps L, R and ad(E_ij) as integer matrices, built directly from the matrices of a_i and a_i+.

The basis of operators is (a+)^s |0><0| a^t, in which X -> A X B+ is the Kronecker product of A and B.
"""

import numpy as np
from numpy.typing import NDArray

from reptheory.model.sector import Sector

type IntegerMatrix = NDArray[np.int64]
_PHOTONS_BY_MODE_COUNT = {1: 4, 2: 4, 3: 3, 4: 3, 5: 2}
SECTORS = [
    Sector(modes=m, photons=n) for m, max_photons in _PHOTONS_BY_MODE_COUNT.items() for n in range(1, max_photons + 1)
]


def _build_creation_matrix(i: int, sector: Sector) -> IntegerMatrix:
    """Return the matrix of a_i+ into `sector`, from the sector with one photon fewer."""
    source_sector = sector.with_photons(sector.photons - 1)
    return np.array([[int(s == (*u[:i], u[i] + 1, *u[i + 1 :])) for u in source_sector] for s in sector])


def _build_annihilation_matrix(i: int, sector: Sector) -> IntegerMatrix:
    """Return the matrix of a_i from `sector` into the sector with one photon fewer."""
    return _build_creation_matrix(i, sector).T * np.array([s[i] for s in sector], dtype=np.int64)


def build_lowering_matrix(sector: Sector) -> IntegerMatrix:
    """Return the matrix of L on the operators of `sector`."""
    return np.sum(
        [
            np.kron(_build_annihilation_matrix(i, sector), _build_annihilation_matrix(i, sector))
            for i in range(sector.modes)
        ],
        axis=0,
    )


def build_raising_matrix(sector: Sector) -> IntegerMatrix:
    """Return the matrix of R on the operators of `sector`."""
    target_sector = sector.with_photons(sector.photons + 1)
    return np.sum(
        [
            np.kron(_build_creation_matrix(i, target_sector), _build_creation_matrix(i, target_sector))
            for i in range(sector.modes)
        ],
        axis=0,
    )


def build_commutator_matrix(i: int, j: int, sector: Sector) -> IntegerMatrix:
    """Return the matrix of ad(E_ij) on the operators of `sector`."""
    identity = np.eye(sector.dimension, dtype=int)
    return np.kron(_build_creation_matrix(i, sector) @ _build_annihilation_matrix(j, sector), identity) - np.kron(
        identity, _build_creation_matrix(j, sector) @ _build_annihilation_matrix(i, sector)
    )
