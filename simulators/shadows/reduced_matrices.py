"""Observables on one sector as float matrices, their reduced operators, and their expectation values.

Rows and columns are in the order of `Sector.basis`. A matrix stays sparse or factorised for as long as that is cheaper.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from reptheory.errors import validate_size
from reptheory.limits import MAX_SHADOW_MATRIX_ENTRIES
from reptheory.model.sector import Sector
from reptheory.model.statistics import FERMIONS
from simulators.kernels.lanes import Array
from simulators.monte_carlo.sparse_matrices import PatternIndex, compute_exchange_signs

_MIN_DENSE_FRACTION = 0.1  # the fraction of nonzero entries from which a dense product is faster
_BLOCK_ENTRIES = 1 << 21  # the entries of a temporary block of a dense matrix


@lru_cache(maxsize=16)
def get_basis_array(sector: Sector) -> Array:
    """Return the basis of `sector`, with shape (dimension, modes)."""
    return np.array(sector.basis, np.int16)


def iter_row_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Yield slices of the rows of a dense matrix, such that each block needs little memory."""
    step = max(1, _BLOCK_ENTRIES // column_count)
    return (slice(start, start + step) for start in range(0, row_count, step))


@dataclass(frozen=True)
class SectorMatrix:
    """A Hermitian operator X on `sector`: the dense or sparse `matrix`, or F F+ for F = `matrix` if `is_factor`."""

    sector: Sector
    matrix: Any
    is_factor: bool = False

    def compute_row_maxima(self) -> Array:
        """Return the largest absolute value in each row of X, or an upper bound on it if `is_factor`."""
        if self.is_factor:
            norms = np.linalg.norm(self.matrix, axis=1)
            return np.asarray(norms * norms.max())
        if sparse.issparse(self.matrix):
            return np.asarray(abs(self.matrix).max(axis=1).toarray())
        return np.concatenate([abs(self.matrix[rows]).max(axis=1) for rows in iter_row_blocks(*self.matrix.shape)])

    def iter_lowered(self) -> Iterator[SectorMatrix]:
        """Yield L^j X for j = 0, ..., n."""
        yield (matrix := self)
        for _ in range(self.sector.photons):
            yield (matrix := matrix._apply_lowering())

    def compute_expectations(self, kets: Array) -> Array:
        """Return <psi|X|psi> for each row psi of `kets`."""
        if self.is_factor:
            return np.asarray((abs(kets.conj() @ self.matrix) ** 2).sum(axis=1))
        columns = np.ascontiguousarray(kets.T)
        # Multiplying the real and imaginary parts separately avoids a complex copy of a real matrix.
        is_real = self.matrix.dtype.kind != "c"
        images = (self.matrix @ columns.view(float)).view(complex) if is_real else self.matrix @ columns
        return np.asarray(np.einsum("ij,ij->j", columns.conj(), images).real)

    def _apply_lowering(self) -> SectorMatrix:
        """Return L X = sum_i a_i X a_i+, on the sector with one particle fewer."""
        sector = self.sector.with_photons(self.sector.photons - 1)
        size, annihilators = sector.dimension, list(_iter_annihilators(self.sector))
        if self.is_factor:
            _validate_entry_count(size * sector.modes * self.matrix.shape[1])
            factor = np.hstack([values[:, None] * self.matrix[columns] for columns, values in annihilators])
            if factor.shape[1] < size:
                return SectorMatrix(sector, factor, is_factor=True)
            return SectorMatrix(sector, factor @ factor.conj().T)
        if sparse.issparse(self.matrix):
            lowered = sparse.csr_array((size, size), dtype=self.matrix.dtype)
            for columns, values in annihilators:
                scale = sparse.diags_array(values)
                lowered += scale @ self.matrix[columns][:, columns] @ scale
                _validate_entry_count(lowered.nnz)
            return SectorMatrix.from_sparse(sector, lowered)
        _validate_entry_count(size**2)
        dense = np.zeros((size, size), self.matrix.dtype)
        for columns, values in annihilators:
            for rows in iter_row_blocks(size, size):
                dense[rows] += self.matrix[np.ix_(columns[rows], columns)] * np.outer(values[rows], values)
        return SectorMatrix(sector, dense)

    @staticmethod
    def from_sparse(sector: Sector, matrix: sparse.csr_array) -> SectorMatrix:
        """Return the operator of `matrix`, stored with real entries or densely where that is faster."""
        if matrix.dtype.kind == "c" and not matrix.data.imag.any():
            matrix = matrix.real
        is_dense = _MIN_DENSE_FRACTION * sector.dimension**2 < matrix.nnz
        fits_in_memory = sector.dimension**2 <= MAX_SHADOW_MATRIX_ENTRIES
        return SectorMatrix(sector, matrix.toarray() if is_dense and fits_in_memory else matrix)


def _iter_annihilators(sector: Sector) -> Iterator[tuple[Array, Array]]:
    """Yield the matrix of each a_i on `sector`, as the column and the value of the single entry in each row."""
    index = PatternIndex(get_basis_array(sector))
    patterns = get_basis_array(sector.with_photons(sector.photons - 1))
    for mode, unit in enumerate(np.eye(sector.modes, dtype=np.int16)):
        columns = index.find_rows(patterns + unit)
        if sector.statistics == FERMIONS:
            yield columns, compute_exchange_signs(patterns, [mode]) * (columns >= 0)
        else:
            yield columns, np.sqrt(patterns[:, mode] + 1.0)


def _validate_entry_count(entry_count: int) -> None:
    validate_size(
        entry_count,
        MAX_SHADOW_MATRIX_ENTRIES,
        "The entries of a reduced operator of the observable",
        "Use a sparser observable, or fewer photons.",
    )
