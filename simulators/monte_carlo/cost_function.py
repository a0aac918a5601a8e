"""The cost f(U) of a problem in floating point, assembled from its input state, losses and detectors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy
from scipy import sparse

from reptheory.errors import InputError, make_unhandled_value_error, quote_value, validate_size
from reptheory.limits import MAX_SIMULATED_PATTERNS
from reptheory.model.multi_sector_states import ModeProductState
from reptheory.model.postselection_conditions import evaluate_condition
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.problem import Problem
from reptheory.model.sector import Sector
from reptheory.model.statistics import FERMIONS, Bosons, Fermions
from simulators.kernels.amplitudes import Amplitudes
from simulators.kernels.lanes import Array
from simulators.kernels.layer_tables import count_outcomes_and_nodes
from simulators.monte_carlo.circuit_loss import dilate_losses, extend_to_environment
from simulators.monte_carlo.determinants import Determinants
from simulators.monte_carlo.distinguishable_cost import DistinguishableEvaluator
from simulators.monte_carlo.identical_cost import IdenticalEvaluator, SectorBlock, SectorKernels
from simulators.monte_carlo.input_states import (
    SIMULATION_SIZE_HINT,
    build_density_matrix,
    build_emission_distribution,
    convert_to_floats,
)
from simulators.monte_carlo.loss_channel import apply_adjoint_loss_channel
from simulators.monte_carlo.photon_cutoff import Truncation, choose_truncation
from simulators.monte_carlo.sparse_matrices import build_observable_matrix, convert_fock_matrix


@dataclass(frozen=True)
class CostFunction:
    """The cost f(U), which is `scale` times the value of `evaluator`. `scale` bounds the summands of an entry of O."""

    evaluator: IdenticalEvaluator | DistinguishableEvaluator
    scale: float
    modes: int
    truncation: Truncation
    """The photon-number cutoff, with bounds on the contribution of higher photon numbers."""
    is_postselected: bool
    """Whether there is a postselection condition, and therefore a renormalised cost f/s."""
    kernel_rule: PostselectionRule | None = None
    """The postselection condition that the amplitude kernel may apply itself, because every photon is detected."""

    def create_kernels(self) -> SectorKernels:
        """Return a new amplitude kernel for each sector. Each thread needs its own."""
        return {sector: _create_kernel(sector, self.kernel_rule) for sector in self.evaluator.sectors}

    def bound_ratio_error(self, ratio: Array, acceptance: Array) -> Array:
        """Return a bound on the truncation error of `ratio` = f/s, in units of `scale`."""
        return (self.truncation.cost_bound / self.scale + abs(ratio) * self.truncation.probability) / acceptance

    @property
    def node_count(self) -> int:
        """The total number of partial amplitudes that the kernels store."""
        rule = self.kernel_rule or PostselectionRule()
        return sum(
            Determinants(sector, rule).term_count
            if sector.statistics == FERMIONS
            else count_outcomes_and_nodes(rule, modes=sector.modes, photons=sector.photons)[1]
            for sector in self.evaluator.sectors
        )


def _create_kernel(sector: Sector, rule: PostselectionRule | None = None) -> Amplitudes | Determinants:
    """Return the amplitude kernel of `sector`: permanents for bosons, and determinants for fermions."""
    if sector.statistics == FERMIONS:
        return Determinants(sector, rule or PostselectionRule())
    return Amplitudes(modes=sector.modes, photons=sector.photons, postselect=rule)


def build_cost_function(problem: Problem) -> CostFunction:
    """Return the floating-point cost function of `problem`, which must have no symbols.

    Examples
    --------
    >>> from reptheory.inputs.problem_input import read_problem
    >>> cost = build_cost_function(read_problem("1,1", "n0*n1", indistinguishability="9/10", transmittance="1/2"))
    >>> splitter = np.array([[[1, 1], [1, -1]]], dtype=complex) / 2**0.5
    >>> (cost.scale * cost.evaluator.evaluate(splitter, cost.create_kernels()).value).round(12).tolist()
    [0.0125]
    """
    if not isinstance(problem.statistics, Bosons | Fermions):
        raise make_unhandled_value_error(problem.statistics, "statistics", "The sampler")
    problem.validate_numeric("A simulation")
    if problem.is_ideal:
        return _build_ideal_cost_function(problem)
    modes = int(problem.modes)
    if problem.photons == sympy.oo:
        assert isinstance(problem.state, ModeProductState)  # no other state has an unbounded photon number
        truncation = choose_truncation(problem.state, problem.observable, modes)
    else:
        truncation = Truncation(int(problem.max_photons))
    measurement_operators = _build_measurement_operators(problem, modes, truncation.photons)
    if problem.circuit and problem.circuit.has_loss:
        modes = dilate_losses(problem.circuit).modes
        measurement_operators = _add_environment_modes(measurement_operators, problem, modes)
    evaluator = (
        _build_identical_evaluator(problem, measurement_operators)
        if problem.source.identical
        else _build_distinguishable_evaluator(problem, measurement_operators)
    )
    return CostFunction(evaluator, measurement_operators.scale, modes, truncation, not problem.rule.accepts_all)


def _build_ideal_cost_function(problem: Problem) -> CostFunction:
    """Return the cost function for ideal sources and detectors, which involves one sector."""
    sector, rule, density = problem.sector, problem.rule, problem.density()
    kernel = _create_kernel(sector, rule)
    observable, scale = build_observable_matrix(problem.observable, kernel.outcomes, kernel.kept)
    input_patterns = np.array(sorted({s for s, _ in density.entries}))
    evaluator = IdenticalEvaluator(
        [SectorBlock(sector, input_patterns, convert_fock_matrix(density, input_patterns), observable, kernel.kept)]
    )
    return CostFunction(evaluator, scale, sector.modes, Truncation(sector.photons), not rule.accepts_all, rule)


class _MeasurementOperators(NamedTuple):
    """The observable and the acceptance, pulled back through detectors and output loss. Lists are by photon number."""

    outcomes: list[Array]
    observables: list[sparse.csr_array]
    acceptances: list[Array]
    scale: float


def _list_outcomes(problem: Problem, modes: int, max_photons: int) -> list[Array]:
    """Return the patterns on `modes` modes for each photon number up to `max_photons`, in the kernels' order."""
    statistics = problem.statistics
    sectors = [Sector(modes=modes, photons=n, statistics=statistics) for n in range(max_photons + 1)]
    validate_size(
        sum(sector.dimension for sector in sectors),
        MAX_SIMULATED_PATTERNS,
        f"The patterns of up to {max_photons} {statistics.particle_name}s",
        SIMULATION_SIZE_HINT,
    )
    return [_create_kernel(sector).outcomes for sector in sectors]


def _add_environment_modes(operators: _MeasurementOperators, problem: Problem, modes: int) -> _MeasurementOperators:
    """Return `operators` on `modes` modes, of which those after the modes of `problem` are not measured."""
    patterns, outcomes = np.concatenate(operators.outcomes), _list_outcomes(problem, modes, len(operators.outcomes) - 1)
    observable = sparse.block_diag(operators.observables, format="csr")
    acceptance = sparse.diags_array(np.concatenate(operators.acceptances)).tocsr()
    return _MeasurementOperators(
        outcomes,
        [extend_to_environment(observable, patterns, x) for x in outcomes],
        [extend_to_environment(acceptance, patterns, x).diagonal() for x in outcomes],
        operators.scale,
    )


def _build_measurement_operators(problem: Problem, modes: int, max_photons: int) -> _MeasurementOperators:
    """Return the operators that are measured on the interferometer's output, for 0 to `max_photons` photons."""
    statistics, outcomes = problem.statistics, _list_outcomes(problem, modes, max_photons)
    patterns, measurement = np.concatenate(outcomes), problem.measurement
    threshold_mask = np.array([measurement.detectors.is_threshold(mode) for mode in range(modes)])
    detector_outcomes = np.where(threshold_mask, np.minimum(patterns, 1), patterns)
    accepted_mask = np.broadcast_to(
        evaluate_condition(problem.rule.to_condition(modes), detector_outcomes.T), len(patterns)
    )
    if threshold_mask.any():
        distinct, first_indices, inverse = np.unique(detector_outcomes, axis=0, return_index=True, return_inverse=True)
        matrix, scale = build_observable_matrix(problem.observable, distinct, accepted_mask[first_indices])
        matrix = _expand_to_patterns(matrix, inverse.ravel(), problem, patterns, threshold_mask)
    else:
        matrix, scale = build_observable_matrix(problem.observable, patterns, accepted_mask)
    transmittances = convert_to_floats([measurement.transmittance], 1) * convert_to_floats(
        measurement.detectors.efficiencies, modes
    )
    matrix = apply_adjoint_loss_channel(matrix, patterns, transmittances, statistics)
    acceptances = apply_adjoint_loss_channel(
        sparse.diags_array(accepted_mask.astype(float)).tocsr(), patterns, transmittances, statistics
    ).diagonal()
    sector_slices = [slice(*bounds) for bounds in pairwise(np.cumsum([0, *map(len, outcomes)]))]
    return _MeasurementOperators(
        outcomes,
        [matrix[sector_slice, sector_slice] for sector_slice in sector_slices],
        [acceptances[sector_slice] for sector_slice in sector_slices],
        scale,
    )


def _expand_to_patterns(
    matrix: sparse.csr_array, outcome_indices: Array, problem: Problem, patterns: Array, threshold_mask: Array
) -> sparse.csr_array:
    """Return `matrix`, the observable on the distinct detector outcomes, as an operator on `patterns`.

    `outcome_indices` holds each pattern's row of `matrix`. `threshold_mask` marks the modes whose detectors report
    min(n, 1); the observable must preserve their photon numbers.
    """
    if threshold_mask.all():
        return sparse.diags_array(_require_diagonal(matrix, problem, "threshold detectors")[outcome_indices]).tocsr()
    _, groups = np.unique(patterns[:, threshold_mask], axis=0, return_inverse=True)
    groups = groups.ravel()
    rows, columns = build_observable_matrix(problem.observable, patterns)[0].nonzero()
    if (groups[rows] != groups[columns]).any():
        raise InputError(
            f"The observable {quote_value(problem.observable_label)} moves photons into or out of a mode with a"
            " threshold detector, which only reports clicks. Use pnr on the modes that it couples."
        )
    expanded = matrix[outcome_indices][:, outcome_indices].tocoo()
    expanded.data[groups[expanded.row] != groups[expanded.col]] = 0
    expanded.eliminate_zeros()
    return expanded.tocsr()


def _build_identical_evaluator(problem: Problem, measurement_operators: _MeasurementOperators) -> IdenticalEvaluator:
    """Return the evaluator for identical photons, with one block per photon number that can be accepted."""
    patterns, state = build_density_matrix(problem, len(measurement_operators.outcomes) - 1)
    modes = measurement_operators.outcomes[0].shape[1]
    patterns = np.pad(patterns, ((0, 0), (0, modes - patterns.shape[1])))  # the environment modes are empty
    photon_numbers, blocks = np.where(state.diagonal() != 0, patterns.sum(axis=1), -1), []
    for photons, (observable, acceptance) in enumerate(
        zip(measurement_operators.observables, measurement_operators.acceptances, strict=True)
    ):
        rows = np.flatnonzero(photon_numbers == photons)
        if len(rows) and acceptance.any():
            sector = Sector(modes=modes, photons=photons, statistics=problem.statistics)
            blocks.append(SectorBlock(sector, patterns[rows], state[rows][:, rows], observable, acceptance))
    return IdenticalEvaluator(blocks)


def _build_distinguishable_evaluator(
    problem: Problem, measurement_operators: _MeasurementOperators
) -> DistinguishableEvaluator:
    values = [
        _require_diagonal(matrix, problem, "distinguishable photons") for matrix in measurement_operators.observables
    ]
    return DistinguishableEvaluator(
        build_emission_distribution(problem),
        outcomes=measurement_operators.outcomes,
        values=values,
        acceptances=measurement_operators.acceptances,
    )


def _require_diagonal(matrix: sparse.csr_array, problem: Problem, feature: str) -> Array:
    """Return the diagonal of `matrix`. Raise InputError, naming `feature`, if it has off-diagonal entries."""
    if sparse.triu(matrix, 1).count_nonzero():
        raise InputError(
            f"A simulation of {feature} needs an observable that only counts photons, but"
            f" {quote_value(problem.observable_label)} moves them. Write it with n0, click(0), parity(0) and the like."
        )
    return matrix.diagonal().real
