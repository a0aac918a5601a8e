"""The photon-loss channel and its adjoint, in Kraus form: a beam splitter per mode with one output traced out."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import comb

from reptheory.model.statistics import BOSONS, FERMIONS, Statistics
from simulators.kernels.lanes import Array
from simulators.monte_carlo.sparse_matrices import PatternIndex, compute_exchange_signs


def apply_loss_channel(
    density: sparse.csr_array, patterns: Array, transmittances: Array, statistics: Statistics = BOSONS
) -> sparse.csr_array:
    """Return sum_k E_k rho E_k+, with one transmittance per mode. The basis `patterns` must be closed under loss.

    Examples
    --------
    >>> one = sparse.csr_array(np.diag([0.0, 1.0]))
    >>> apply_loss_channel(one, np.array([[0], [1]]), np.array([0.25])).diagonal().round(12).tolist()
    [0.75, 0.25]
    """
    for kraus_operators in _iterate_kraus_operators(patterns, transmittances, statistics):
        density = sum((kraus @ density @ kraus.T for kraus in kraus_operators), sparse.csr_array(density.shape))
    return density


def apply_adjoint_loss_channel(
    observable: sparse.csr_array, patterns: Array, transmittances: Array, statistics: Statistics = BOSONS
) -> sparse.csr_array:
    """Return sum_k E_k+ O E_k, whose expectation before the loss equals that of O after it."""
    for kraus_operators in _iterate_kraus_operators(patterns, transmittances, statistics):
        observable = sum(
            (kraus.T @ observable @ kraus for kraus in kraus_operators), sparse.csr_array(observable.shape)
        )
    return observable


def _iterate_kraus_operators(
    patterns: Array, transmittances: Array, statistics: Statistics
) -> Iterator[list[sparse.csr_array]]:
    """Yield the Kraus operators E_k of each lossy mode, where E_k removes k photons."""
    index = PatternIndex(patterns)
    for mode in np.flatnonzero(transmittances != 1):
        kraus_operators, eta = [], transmittances[mode]
        for lost_count in range(patterns[:, mode].max() + 1):
            columns = np.flatnonzero(patterns[:, mode] >= lost_count)
            remaining_patterns = patterns[columns]
            remaining_patterns[:, mode] -= lost_count
            probabilities = (
                comb(patterns[columns, mode], lost_count) * eta ** remaining_patterns[:, mode] * (1 - eta) ** lost_count
            )
            amplitudes = np.sqrt(probabilities)
            if statistics == FERMIONS and lost_count:
                amplitudes *= compute_exchange_signs(patterns[columns], [int(mode)])
            kraus_operators.append(
                sparse.csr_array((amplitudes, (index.find_rows(remaining_patterns), columns)), (len(patterns),) * 2)
            )
        yield kraus_operators
