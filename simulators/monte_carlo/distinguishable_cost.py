"""The cost and its gradient for partially distinguishable photons and a diagonal observable.

Photons whose internal states span d dimensions interfere in m * d modes, through U (x) 1. A photon whose
internal state is orthogonal to all others does not interfere, so its output distribution |U_ij|^2 is
convolved with that of the others. Gradients come from reverse-mode differentiation of both steps.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reptheory.errors import validate_size
from reptheory.limits import MAX_SIMULATED_INTERNAL_OUTCOMES
from reptheory.model.sector import Sector
from simulators.kernels.amplitudes import Amplitudes
from simulators.kernels.lanes import Array
from simulators.monte_carlo.identical_cost import CostEvaluation, SectorKernels
from simulators.monte_carlo.sparse_matrices import PatternIndex

_RANK_TOLERANCE = 1e-14


class Emission(NamedTuple):
    """The photons that enter the interferometer in one shot."""

    interfering: tuple[int, ...]
    """The photons that interfere, as row indices of the overlap matrix."""
    orthogonal: tuple[int, ...]
    """The input modes of the photons whose internal states are orthogonal to all others."""


class EmissionDistribution(NamedTuple):
    """The probability distribution of the sources' emissions, with the overlaps of the photons' internal states."""

    probabilities: Mapping[Emission, float]
    """The probability of each emission."""
    input_modes: Array
    """The input mode for each row of `overlaps`."""
    overlaps: Array


class _ConvolutionStage(NamedTuple):
    """The key of an output distribution of `photons` photons, before photons from the modes `orthogonal` are added."""

    photons: int
    orthogonal: tuple[int, ...]

    @property
    def successor(self) -> _ConvolutionStage:
        """The stage after the last photon of `orthogonal` is added."""
        return _ConvolutionStage(self.photons + 1, self.orthogonal[:-1])


class _InterferingPhotons:
    """A set of photons that interfere. Photon k enters with the column U[:, input_modes[k]] (x) its internal state."""

    def __init__(self, input_modes: Array, overlaps: Array, outcomes: Array) -> None:
        modes, photons = outcomes.shape[1], len(input_modes)
        eigenvalues, eigenvectors = np.linalg.eigh(overlaps)
        is_nonzero = eigenvalues > _RANK_TOLERANCE
        internal_states = (
            (eigenvectors[:, is_nonzero] * np.sqrt(eigenvalues[is_nonzero])).conj().T if photons else np.ones((1, 0))
        )
        self.input_modes, self.internal_states, self.pattern = input_modes, internal_states, (1,) * photons or (0,)
        self.sector = Sector(modes=modes * len(internal_states), photons=photons)
        validate_size(
            self.sector.dimension,
            MAX_SIMULATED_INTERNAL_OUTCOMES,
            "The outcomes with internal states",
            "Simulate fewer photons.",
        )
        kernel = Amplitudes(modes=self.sector.modes, photons=photons)
        self.outcome_count = len(kernel.outcomes)
        rows = PatternIndex(outcomes).find_rows(kernel.outcomes.reshape(self.outcome_count, modes, -1).sum(axis=2))
        # The state is not normalised if several photons share an input mode.
        norm = kernel.probabilities(self._build_columns(np.eye(modes)[None]), self.pattern).sum()
        coordinates = (np.full(self.outcome_count, 1 / norm), (rows, np.arange(self.outcome_count)))
        self.marginalisation = sparse.csr_array(coordinates, (len(outcomes), self.outcome_count))
        """The matrix that sums the probabilities of outcomes that differ only in internal states."""

    def _build_columns(self, unitaries: Array) -> Array:
        columns = unitaries[:, :, None, self.input_modes] * self.internal_states
        return columns.reshape(len(unitaries), self.sector.modes, len(self.input_modes))

    def compute_amplitudes(self, unitaries: Array, kernels: SectorKernels) -> Array:
        return kernels[self.sector].amplitudes(self._build_columns(unitaries), self.pattern)

    def backpropagate(self, unitaries: Array, kernels: SectorKernels, amplitudes: Array, adjoints: Array) -> Array:
        """Return the gradient in U of the sum of the outcome probabilities, weighted by `adjoints`."""
        amplitude_gradient = 2 * amplitudes * (self.marginalisation.T @ adjoints).T
        column_gradient = kernels[self.sector].pull_back(
            self._build_columns(unitaries), self.pattern, amplitude_gradient
        )
        column_gradient = column_gradient.reshape(*unitaries.shape[:2], *self.internal_states.shape)
        return (column_gradient * self.internal_states.conj()).sum(axis=2) @ np.eye(unitaries.shape[2])[
            self.input_modes
        ]


class DistinguishableEvaluator:
    """Evaluates f(U) = sum_s p(s) O(s) over the output patterns s of partially distinguishable photons.

    `outcomes`, `values` and `acceptances` have one array per photon number: the patterns s, O(s), and the
    probability that s is accepted. Internally, a distribution has shape (outcomes, samples).
    """

    def __init__(
        self,
        emission_distribution: EmissionDistribution,
        *,
        outcomes: Sequence[Array],
        values: Sequence[Array],
        acceptances: Sequence[Array],
    ) -> None:
        emissions, input_modes, overlaps = emission_distribution
        self._values, self._acceptances = values, acceptances
        self._initial_stages: dict[tuple[int, ...], dict[_ConvolutionStage, float]] = defaultdict(dict)
        stages = set()
        for (group, orthogonal), probability in emissions.items():
            self._initial_stages[group][_ConvolutionStage(len(group), orthogonal)] = probability
            stages |= {
                _ConvolutionStage(len(group) + added_count, orthogonal[: len(orthogonal) - added_count])
                for added_count in range(len(orthogonal) + 1)
            }
        self._stages = sorted(stages)
        self._groups = {
            group: _InterferingPhotons(input_modes[list(group)], overlaps[np.ix_(group, group)], outcomes[len(group)])
            for group in self._initial_stages
        }
        unit_patterns = np.eye(outcomes[0].shape[1], dtype=np.int16)
        self._successor_rows = [
            [index.find_rows(parent_patterns + unit_pattern) for unit_pattern in unit_patterns]
            for parent_patterns, index in zip(outcomes, map(PatternIndex, outcomes[1:]), strict=False)
        ]
        """Indexed by photon number and mode: the row of each outcome after a photon is added to that mode."""
        self.sectors = {group.sector for group in self._groups.values()}
        self.elements_per_sample = (
            sum(group_kernel.outcome_count for group_kernel in self._groups.values())
            + sum(len(outcomes[n]) for n, _ in stages) // 2
        )

    def evaluate(self, unitaries: Array, kernels: SectorKernels, *, with_acceptance: bool = False) -> CostEvaluation:
        """Return f, its gradient and the acceptance, and the acceptance's gradient if `with_acceptance`."""
        amplitudes = {key: group.compute_amplitudes(unitaries, kernels) for key, group in self._groups.items()}
        transition_probabilities = np.ascontiguousarray(abs(unitaries.T) ** 2)  # shape (inputs, outputs, samples)
        distributions = self._compute_distributions(amplitudes, transition_probabilities)

        def compute_mean(values: Sequence[Array]) -> Array:
            sector_means = (
                np.vecdot(np.ascontiguousarray(p.T), values[n])
                for (n, orthogonal), p in distributions.items()
                if not orthogonal
            )
            return sum(sector_means, np.zeros(len(unitaries)))

        def compute_gradient(values: Sequence[Array]) -> Array:
            adjoints, transition_gradient = self._backpropagate_distributions(
                values, distributions, transition_probabilities
            )
            total = 2 * unitaries * transition_gradient.T
            for key, group in self._groups.items():
                group_adjoints = sum(
                    probability * adjoints[stage] for stage, probability in self._initial_stages[key].items()
                )
                total += group.backpropagate(unitaries, kernels, amplitudes[key], np.asarray(group_adjoints))
            return total

        acceptance_gradient = compute_gradient(self._acceptances) if with_acceptance else np.zeros_like(unitaries)
        return CostEvaluation(
            compute_mean(self._values),
            compute_mean(self._acceptances),
            compute_gradient(self._values),
            acceptance_gradient,
        )

    def _compute_distributions(
        self, amplitudes: Mapping[tuple[int, ...], Array], transition_probabilities: Array
    ) -> dict[_ConvolutionStage, Array]:
        """Return the output distribution of every stage, adding the orthogonal photons one at a time."""
        distributions = {
            stage: np.zeros((len(self._values[stage.photons]), transition_probabilities.shape[2]))
            for stage in self._stages
        }
        for key, group in self._groups.items():
            distribution = group.marginalisation @ (abs(amplitudes[key]) ** 2).T
            for stage, probability in self._initial_stages[key].items():
                distributions[stage] += probability * distribution
        for stage in self._stages:
            if stage.orthogonal:
                for rows, probability in zip(
                    self._successor_rows[stage.photons], transition_probabilities[stage.orthogonal[-1]], strict=True
                ):
                    distributions[stage.successor][rows] += distributions[stage] * probability
        return distributions

    def _backpropagate_distributions(
        self, values: Sequence[Array], distributions: Mapping[_ConvolutionStage, Array], transition_probabilities: Array
    ) -> tuple[dict[_ConvolutionStage, Array], Array]:
        """Return the gradient of the mean of `values` in each distribution and in `transition_probabilities`."""
        adjoints: dict[_ConvolutionStage, Array] = {}
        transition_gradient = np.zeros_like(transition_probabilities)
        for stage in reversed(self._stages):
            if not stage.orthogonal:
                adjoints[stage] = values[stage.photons][:, None]
                continue
            adjoints[stage], input_mode = np.zeros_like(distributions[stage]), stage.orthogonal[-1]
            for mode, rows in enumerate(self._successor_rows[stage.photons]):
                successor_adjoints = adjoints[stage.successor][rows]
                adjoints[stage] += successor_adjoints * transition_probabilities[input_mode, mode]
                transition_gradient[input_mode, mode] += (successor_adjoints * distributions[stage]).sum(axis=0)
        return adjoints, transition_gradient
