"""The cost and its gradient for identical bosons or fermions, in floating point, at given unitaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reptheory.model.sector import Sector
from simulators.kernels.amplitudes import Amplitudes
from simulators.kernels.lanes import Array
from simulators.monte_carlo.determinants import Determinants

type SectorKernels = Mapping[Sector, Amplitudes | Determinants]


class CostEvaluation(NamedTuple):
    """The cost and the acceptance for a batch of unitaries, with their gradients in the entries of each unitary."""

    value: Array
    acceptance: Array
    gradient: Array
    acceptance_gradient: Array

    @staticmethod
    def allocate_zeros(unitaries: Array) -> CostEvaluation:
        """Return zero-filled arrays for the batch `unitaries`."""
        sample_count = len(unitaries)
        return CostEvaluation(
            np.zeros(sample_count),
            np.zeros(sample_count),
            np.zeros(unitaries.shape, complex),
            np.zeros(unitaries.shape, complex),
        )


class SectorBlock(NamedTuple):
    """The block of the state with one photon number, and the operators measured on that sector's outcomes."""

    sector: Sector
    input_patterns: Array
    """The Fock patterns that index the rows and columns of `state`."""
    state: sparse.csr_array
    observable: sparse.csr_array
    acceptances: Array
    """The probability that each outcome is accepted."""


@dataclass(frozen=True)
class IdenticalEvaluator:
    """Evaluates f(U) = sum_n Tr[pi(U) rho_n pi(U)+ O_n]. O conserves photon number, so sectors do not mix."""

    blocks: Sequence[SectorBlock]

    @property
    def sectors(self) -> set[Sector]:
        """The sectors that need an amplitude kernel."""
        return {block.sector for block in self.blocks}

    @property
    def elements_per_sample(self) -> int:
        """The number of complex values stored per sample."""
        return max((len(block.input_patterns) * len(block.acceptances) for block in self.blocks), default=0)

    def evaluate(self, unitaries: Array, kernels: SectorKernels, *, with_acceptance: bool = False) -> CostEvaluation:
        """Return f, its gradient and the acceptance, and the acceptance's gradient if `with_acceptance`."""
        value, acceptance, gradient, acceptance_gradient = result = CostEvaluation.allocate_zeros(unitaries)
        for sector, input_patterns, state, observable, acceptances in self.blocks:
            kernel = kernels[sector]
            amplitudes = np.stack([kernel.amplitudes(unitaries, s) for s in input_patterns])
            weighted_amplitudes = (state.T @ amplitudes.reshape(len(amplitudes), -1)).reshape(amplitudes.shape)
            for pattern, bra, ket in zip(input_patterns, amplitudes, weighted_amplitudes, strict=True):
                observable_ket = np.ascontiguousarray((observable @ ket.T).T)
                value += np.vecdot(bra, observable_ket).real
                acceptance += np.vecdot(bra, ket * acceptances).real
                gradient += 2 * kernel.pull_back(unitaries, pattern, observable_ket)
                if with_acceptance:
                    acceptance_gradient += 2 * kernel.pull_back(unitaries, pattern, ket * acceptances)
        return result
