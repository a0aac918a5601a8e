"""The vectors pi(U)|s> in the order of the Fock basis, and outcomes sampled from them."""

import numpy as np
from numpy.typing import ArrayLike

from reptheory.errors import InputError, quote_value
from reptheory.inputs.problem_input import read_problem
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.sector import Occupations, Sector
from reptheory.model.statistics import FERMIONS, Statistics
from reptheory.parsing.input_types import StateLike
from simulators.kernels.amplitudes import Amplitudes
from simulators.kernels.lanes import Array
from simulators.monte_carlo.determinants import Determinants
from simulators.monte_carlo.sparse_matrices import PatternIndex, convert_fock_matrix
from simulators.shadows.reduced_matrices import get_basis_array, iter_row_blocks
from simulators.shadows.sample_input import parse_unitaries


class FockAmplitudes:
    """The amplitude kernel of `sector`, for either statistics, with its results in the order of `sector.basis`."""

    def __init__(self, sector: Sector) -> None:
        self._kernel = (
            Determinants(sector, PostselectionRule())
            if sector.statistics == FERMIONS
            else Amplitudes(modes=sector.modes, photons=sector.photons)
        )
        self._order = PatternIndex(self._kernel.outcomes).find_rows(get_basis_array(sector))

    def compute_kets(self, unitaries: Array, pattern: Occupations) -> Array:
        """Return pi(U)|pattern> for each of `unitaries`, with shape (samples, dimension)."""
        return self._kernel.amplitudes(unitaries, pattern)[:, self._order]


def sample_outcomes(
    random: np.random.Generator, state: StateLike, unitaries: ArrayLike, *, statistics: str | Statistics | None = None
) -> Array:
    """Simulate one shot of an ideal experiment for each unitary: s has the probability <s|pi(U) rho pi(U)+|s>.

    Parameters
    ----------
    random : numpy.random.Generator
        The source of randomness.
    state : state-like
        The input state rho, with a fixed, numeric photon number. Modes that it does not list are empty.
    unitaries : array_like
        The matrices U, with shape (samples, modes, modes). U[i, j] is the amplitude from input mode j to output mode i.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    numpy.ndarray
        The count in each output mode, with shape (samples, modes).

    Examples
    --------
    >>> sample_outcomes(np.random.default_rng(0), "2,0", [[[0, 1], [1, 0]]]).tolist()
    [[0, 2]]
    """
    if not isinstance(random, np.random.Generator):
        raise InputError(f"`random` is {quote_value(random)}. Give a generator from numpy.random.default_rng(seed).")
    matrices = parse_unitaries(unitaries)
    rho = read_problem(state, 1, modes=matrices.shape[1], statistics=statistics).density()
    kernel, basis = FockAmplitudes(rho.sector), get_basis_array(rho.sector)
    patterns = sorted({s for s, _ in rho.entries})
    matrix = convert_fock_matrix(rho, np.array(patterns))
    thresholds, indices = random.random(len(matrices)), np.empty(len(matrices), int)
    for rows in iter_row_blocks(len(matrices), len(patterns) * len(basis)):
        kets = np.stack([kernel.compute_kets(matrices[rows], s).ravel() for s in patterns])
        probabilities = (kets.conj() * (matrix.T @ kets)).sum(axis=0).real.reshape(-1, len(basis))
        totals = probabilities.clip(0).cumsum(axis=1)
        indices[rows] = (totals <= thresholds[rows, None] * totals[:, -1:]).sum(axis=1)
    return basis[indices].astype(np.int64)
