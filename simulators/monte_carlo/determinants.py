"""The output amplitudes of a fermionic Fock input, and their derivatives in reverse mode.

The amplitude from the occupied modes T to the occupied modes S is the minor det U[S, T]. Layer k holds the minors of
the first k columns of T, and follows from layer k - 1 by Laplace expansion. Nothing is divided, so the derivatives are
also right where a minor is zero. The gradient g of a real function F of z means dF = Re sum conj(g) dz.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reptheory.errors import InputError, validate_size
from reptheory.limits import MAX_PARTIAL_AMPLITUDES, MAX_SIMULATED_MODES
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.sector import Occupations, Sector
from simulators.kernels.lanes import Array

_BATCH_TERMS = 1 << 16  # the terms of all expansions times the samples in a batch, chosen to fit in the cache


class _ExpansionLayer(NamedTuple):
    """The Laplace expansions of the minors of one size. Each array has shape (size, minors)."""

    rows: Array
    """The row of U of each term."""
    cofactors: Array
    """The index of each term's complementary minor in the previous layer."""
    signs: Array
    """The sign of the terms, with shape (size, 1, 1)."""
    sum_by_row: sparse.csr_array
    """The matrix that adds the signed terms with the same row of U."""
    sum_by_cofactor: sparse.csr_array


class Determinants:
    """The amplitudes of the accepted outcomes of a fermionic sector, with the interface of `Amplitudes`.

    Examples
    --------
    >>> kernel = Determinants(Sector(modes=2, photons=2, statistics="fermion"), PostselectionRule())
    >>> kernel.amplitudes(np.array([[[0, 1], [1, 0]]]), np.array([1, 1])).real.tolist()
    [[-1.0]]
    """

    def __init__(self, sector: Sector, rule: PostselectionRule) -> None:
        self.outcomes, self._layers = _build_layers(sector, rule)
        self.kept = np.ones(len(self.outcomes), bool)
        self.term_count = sum(layer.rows.size for layer in self._layers)

    def amplitudes(self, unitaries: Array, state: Array | Occupations) -> Array:
        """Return <outcome| pi(U) |state> with shape (samples, outcomes), for real or complex `unitaries`."""
        result = np.empty((len(unitaries), len(self.outcomes)), complex)
        for samples, columns in self._iter_batches(unitaries, state):
            result[samples] = self._compute_minors(columns)[-1].T
        return result

    def pull_back(self, unitaries: Array, state: Array | Occupations, gradient: Array) -> Array:
        """Convert `gradient` in the amplitudes, with shape (samples, outcomes), into the gradient in `unitaries`."""
        result, input_modes = np.zeros(unitaries.shape, complex), np.flatnonzero(state)
        for samples, columns in self._iter_batches(unitaries, state):
            minors, adjoint = self._compute_minors(columns[:-1]), gradient[samples].conj().T
            for index, layer in reversed(list(enumerate(self._layers))):
                row_terms = (minors[index][layer.cofactors] * adjoint).reshape(layer.rows.size, -1)
                result[samples, :, input_modes[index]] = (layer.sum_by_row @ row_terms).conj().T
                adjoint = layer.sum_by_cofactor @ (columns[index][layer.rows] * adjoint).reshape(layer.rows.size, -1)
        return result

    def _iter_batches(self, unitaries: Array, state: Array | Occupations) -> Iterator[tuple[slice, Array]]:
        """Yield slices of the samples, each with the occupied columns in the shape (fermions, modes, samples)."""
        batch_size = max(4, _BATCH_TERMS // max(self.term_count, 1))
        for start in range(0, len(unitaries), batch_size):
            samples = slice(start, start + batch_size)
            yield samples, np.ascontiguousarray(unitaries[samples][:, :, np.flatnonzero(state)].T)

    def _compute_minors(self, columns: Array) -> list[Array]:
        """Return the minors of each size up to the number of `columns`, with shape (minors, samples)."""
        minors = [np.ones((1, columns.shape[2]))]
        for layer, column in zip(self._layers, columns, strict=False):
            minors.append((column[layer.rows] * minors[-1][layer.cofactors] * layer.signs).sum(axis=0))
        return minors


@lru_cache(maxsize=32)
def _build_layers(sector: Sector, rule: PostselectionRule) -> tuple[Array, list[_ExpansionLayer]]:
    """Return the outcomes that `rule` accepts, and the layers of the minors that they need, by ascending size."""
    hint = "Simulate a smaller case; the exact commands have no such limit."
    validate_size(sector.modes, MAX_SIMULATED_MODES, "The modes of a simulation", hint)
    outcomes = np.array(list(rule.iter_accepted_outcomes(sector)), np.int16)
    if not len(outcomes):
        raise InputError(f"The postselection {rule} accepts no outcome of {sector}. Use more modes.")
    subsets = np.nonzero(outcomes)[1].astype(np.int16).reshape(len(outcomes), sector.photons)
    sizes, layers = range(sector.photons, 0, -1), []
    term_bound = sum(k * min(math.comb(sector.modes, k), len(outcomes) * math.comb(sector.photons, k)) for k in sizes)
    validate_size(term_bound, MAX_PARTIAL_AMPLITUDES, f"The estimated terms of the determinants of {sector}", hint)
    for size in sizes:
        rows, signs = subsets.T.astype(np.intp), (-1.0) ** np.arange(size - 1, -1, -1)
        complements = np.concatenate([np.delete(subsets, position, axis=1) for position in range(size)])
        subsets, cofactors = np.unique(complements, axis=0, return_inverse=True)
        term_signs, term_indices = np.repeat(signs, rows.shape[1]), np.arange(rows.size)
        sum_by_row, sum_by_cofactor = (
            sparse.csr_array((term_signs, (indices.ravel(), term_indices)), (count, rows.size))
            for indices, count in ((rows, sector.modes), (cofactors, len(subsets)))
        )
        layers.append(
            _ExpansionLayer(rows, cofactors.reshape(rows.shape), signs[:, None, None], sum_by_row, sum_by_cofactor)
        )
    return outcomes, layers[::-1]
