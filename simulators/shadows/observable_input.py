"""Conversion of an observable or a state to float matrices. Float arrays bypass the exact parser and its limits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from reptheory.errors import InputError
from reptheory.inputs.problem_input import parse_explicit_operator, read_problem
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.homogeneous_parts import split_by_degree
from reptheory.model.observables import OperatorExpression
from reptheory.model.sector import Sector
from reptheory.parsing.input_types import ObservableLike, StateLike
from simulators.monte_carlo.sparse_matrices import build_observable_matrix, convert_fock_matrix
from simulators.shadows.reduced_matrices import SectorMatrix, get_basis_array, iter_row_blocks
from simulators.shadows.sample_input import FLOAT_TOLERANCE, parse_numeric_array


def parse_observable_parts(observable: ObservableLike, sector: Sector) -> list[SectorMatrix]:
    """Return the parts of the Hermitian `observable` on `sector`, as `split_by_degree` defines them."""
    if sparse.issparse(observable) or (isinstance(observable, np.ndarray) and observable.dtype.kind in "biufc"):
        return [_parse_float_matrix(observable, sector)]
    parsed = parse_explicit_operator(
        observable, modes=sector.modes, photons=sector.photons, statistics=sector.statistics
    ).ensure_hermitian("The observable")
    parts = []
    for degree, part in split_by_degree(parsed, sector.photons).items():
        part_sector = sector.with_photons(degree)
        matrix, scale = build_observable_matrix(
            part if isinstance(part, FockMatrix) else OperatorExpression(parsed.label, part, sector.modes, frozenset()),
            get_basis_array(part_sector),
        )
        parts.append(SectorMatrix.from_sparse(part_sector, matrix * scale))
    return parts


def parse_density_matrix(state: StateLike, sector: Sector) -> SectorMatrix:
    """Return the density matrix of `state`, which must lie in `sector`."""
    rho = read_problem(state, 1, modes=sector.modes, statistics=sector.statistics).density()
    if rho.sector != sector:
        raise InputError(f"`state` has {rho.sector}, but the outcomes have {sector}. Match the photon numbers.")
    return SectorMatrix.from_sparse(sector, convert_fock_matrix(rho, get_basis_array(sector)))


def parse_target_projector(amplitudes: ArrayLike, sector: Sector) -> SectorMatrix:
    """Return the projector on the unit vector `amplitudes`, in factorised form."""
    vector = parse_numeric_array(amplitudes, "amplitudes").astype(complex)
    if vector.shape != (sector.dimension,):
        raise InputError(
            f"`amplitudes` has the shape {vector.shape}, but {sector} need the shape ({sector.dimension},). Give one"
            " amplitude for each pattern of `sector.basis`."
        )
    if abs((norm := np.linalg.norm(vector)) - 1) > FLOAT_TOLERANCE:
        raise InputError(f"`amplitudes` has the norm {norm:.6g}, but a state has the norm 1. Normalise it.")
    return SectorMatrix(sector, vector[:, None] / norm, is_factor=True)


def _parse_float_matrix(value: Any, sector: Sector) -> SectorMatrix:
    """Return the operator of a dense or sparse array. A dense array in double precision is not copied."""
    size, is_sparse = sector.dimension, sparse.issparse(value)
    if np.shape(value) != (size, size):
        raise InputError(
            f"`observable` has the shape {np.shape(value)}, but {sector} need the shape ({size}, {size}), in the order"
            " of `sector.basis`."
        )
    matrix = sparse.csr_array(value) if is_sparse else np.asarray(value)
    parse_numeric_array(matrix.data if is_sparse else matrix, "observable")
    matrix = matrix.astype(np.result_type(matrix.dtype, float), copy=False)
    blocks = [slice(None)] if is_sparse else iter_row_blocks(size, size)
    asymmetry = max(abs(matrix[rows] - matrix[:, rows].conj().T).max() for rows in blocks)
    result = SectorMatrix.from_sparse(sector, matrix) if is_sparse else SectorMatrix(sector, matrix)
    if asymmetry > FLOAT_TOLERANCE * result.compute_row_maxima().max():
        raise InputError(
            f"`observable` is not Hermitian: it differs from its conjugate transpose by {asymmetry:.2g}. Estimate its"
            " Hermitian and anti-Hermitian parts separately."
        )
    return result
