"""Code check: the matrices of L, R and ad(E_ij), against Kronecker products built from their definitions."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from flint import fmpq_mpoly
from numpy.typing import NDArray

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference import kronecker
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.model.sector import Sector
from reptheory.rendering.document import parse_tex


def _build_map_matrix(
    apply_map: Callable[..., fmpq_mpoly], source: Sector, photon_change: int, *indices: int
) -> NDArray[np.object_]:
    """Return the matrix of `apply_map` from the operators on `source` to those with `photon_change` more photons."""
    target = source.with_photons(source.photons + photon_change)
    row_indices = {s + t: index for index, (s, t) in enumerate(product(target, repeat=2))}
    matrix = np.zeros((len(row_indices), source.dimension**2), dtype=object)
    for column, (s, t) in enumerate(product(source, repeat=2)):
        for exponents, coefficient in apply_map(get_symbol_ring(source.modes).term(exp_vec=s + t), *indices).terms():
            matrix[row_indices[exponents], column] = coefficient
    return matrix


def check_map_matrices(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare each map with its Kronecker products, entry by entry."""
    for sector in kronecker.SECTORS:
        pairs = {
            "L": (
                _build_map_matrix(implementation.apply_lowering, sector, -1),
                kronecker.build_lowering_matrix(sector),
            ),
            "R": (_build_map_matrix(implementation.apply_raising, sector, 1), kronecker.build_raising_matrix(sector)),
        }
        for i, j in product(range(sector.modes), repeat=2):
            pairs[f"ad E_{i}{j}"] = (
                _build_map_matrix(implementation.apply_adjoint_action, sector, 0, i, j),
                kronecker.build_commutator_matrix(i, j, sector),
            )
        for name, (actual, expected) in pairs.items():
            yield check_condition((actual == expected).all(), f"the matrix of {name} differs on {sector}", str(sector))


CLAIM = Claim(
    title="The library's L, R and generators",
    statement=parse_tex(r"L = \sum_i a_i \otimes a_i, \quad R = \sum_i a_i^\dagger \otimes a_i^\dagger"),
    kind="code check",
    method="The library's maps, written out as matrices, equal Kronecker products of the matrices of $a_i$ and"
    r" $a_i^\dagger$. The same holds for each $\mathrm{ad}\, E_{ij}$.",
    check=check_map_matrices,
    mutants=[mutants.UNEVEN_LOWERING, mutants.DOUBLE_RAISING],
)
