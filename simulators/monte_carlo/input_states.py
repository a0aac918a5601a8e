"""The input of the interferometer in floating point: a density matrix, or a distribution of emissions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from reptheory.errors import InputError, validate_size
from reptheory.exact.surd import Surd
from reptheory.limits import MAX_SIMULATED_INPUT_PATTERNS, MAX_SIMULATED_STATE_ENTRIES
from reptheory.model.multi_sector_states import ModeProductState, SectorMixture, SingleModeState
from reptheory.model.noise import Source
from reptheory.model.problem import Problem
from reptheory.model.sector import Occupations
from reptheory.model.states import State
from simulators.kernels.lanes import Array
from simulators.monte_carlo.distinguishable_cost import Emission, EmissionDistribution
from simulators.monte_carlo.loss_channel import apply_loss_channel
from simulators.monte_carlo.sparse_matrices import PatternIndex

SIMULATION_SIZE_HINT = "Simulate a smaller case; the exact commands have no such limit."


class SparseDensityMatrix(NamedTuple):
    """A density matrix of identical photons on `patterns`, without the coherences between photon numbers."""

    patterns: Array
    matrix: sparse.csr_array


def convert_to_floats(values: Iterable[Surd] | None, length: int) -> Array:
    """Return `values`, such as transmittances, as a float array that is padded with ones to `length`."""
    floats = [complex(value).real for value in values or ()]
    return np.array(floats + [1.0] * (length - len(floats)))


def build_density_matrix(problem: Problem, max_photons: int) -> SparseDensityMatrix:
    """Return the state of identical photons after input loss, without the emissions of more than `max_photons`."""
    state, source = problem.state, problem.source
    if source.brightness != 1 or source.g2:
        emission_distribution = build_emission_distribution(problem)
        entries = {}
        for emission, probability in emission_distribution.probabilities.items():
            pattern = tuple(
                np.bincount(
                    emission_distribution.input_modes[list(emission.interfering)],
                    minlength=int(state.listed_mode_count),
                ).tolist()
            )
            entries[pattern, pattern] = complex(probability)
        return _build_density_from_entries(entries)
    if isinstance(state, ModeProductState):
        patterns, matrix = _build_product_density(state, max_photons)
    else:
        assert isinstance(state, State | SectorMixture)  # a simulation has no symbolic occupations
        entries = {key: complex(value) for key, value in state.entries.items()}
        patterns, matrix = _build_density_from_entries(entries, include_loss_patterns=source.input_losses is not None)
    return SparseDensityMatrix(
        patterns,
        apply_loss_channel(
            matrix, patterns, convert_to_floats(source.input_losses, patterns.shape[1]), problem.statistics
        ),
    )


def _build_density_from_entries(
    entries: Mapping[tuple[Occupations, Occupations], complex], *, include_loss_patterns: bool = False
) -> SparseDensityMatrix:
    """Return the sparse matrix of `entries`. With `include_loss_patterns`, its basis is closed under photon loss."""
    pattern_set = {s for s, _ in entries}
    for mode in range(len(min(pattern_set)) if include_loss_patterns else 0):
        pattern_set |= {(*s[:mode], remaining, *s[mode + 1 :]) for s in pattern_set for remaining in range(s[mode])}
        validate_size(
            len(pattern_set), MAX_SIMULATED_INPUT_PATTERNS, "The input patterns of a simulation", SIMULATION_SIZE_HINT
        )
    patterns = np.array(sorted(pattern_set))
    rows, columns = (
        PatternIndex(patterns).find_rows(np.array(axis_patterns)) for axis_patterns in zip(*entries, strict=True)
    )
    return SparseDensityMatrix(
        patterns, sparse.csr_array((list(entries.values()), (rows, columns)), (len(patterns),) * 2)
    )


def compute_log_probabilities(mode: SingleModeState, counts: Array) -> Array:
    """Return the log probability that the single-mode state `mode` has each of the photon numbers `counts`.

    Examples
    --------
    >>> squeezed = SingleModeState("squeezed", Surd.from_value(3))
    >>> np.exp(compute_log_probabilities(squeezed, np.arange(3))).round(12).tolist()
    [0.5, 0.0, 0.1875]
    """
    x = complex(mode.mean_photons).real
    if mode.kind == "fock":
        return np.where(counts == mode.min_photons, 0.0, -np.inf)
    if mode.kind == "coherent":
        return xlogy(counts, x) - x - gammaln(counts + 1)
    if mode.kind == "thermal":
        return xlogy(counts, x / (1 + x)) - math.log1p(x)
    pair_counts = counts // 2  # tanh(r)^2 is x / (1 + x), and cosh(r)^2 is 1 + x
    logs = gammaln(counts + 1) - 2 * gammaln(pair_counts + 1) + xlogy(pair_counts, x / (4 + 4 * x)) - math.log1p(x) / 2
    return np.where(counts % 2, -np.inf, logs)


def _build_product_density(state: ModeProductState, max_photons: int) -> SparseDensityMatrix:
    """Return `state` as a sum of pure states, one per total photon number and pattern of the thermal modes.

    All amplitudes are nonnegative.
    """
    patterns = np.zeros((1, 0), dtype=int)
    for mode in state.modes:
        totals, counts = patterns.sum(axis=1), range(mode.min_photons + 1 if mode.kind == "fock" else max_photons + 1)
        validate_size(
            sum(int((totals + k <= max_photons).sum()) for k in counts),
            MAX_SIMULATED_INPUT_PATTERNS,
            "The input patterns",
            SIMULATION_SIZE_HINT,
        )
        patterns = np.concatenate(
            [np.insert(patterns[totals + k <= max_photons], patterns.shape[1], k, 1) for k in counts]
        )
    logs = np.sum(
        [compute_log_probabilities(mode, counts) for mode, counts in zip(state.modes, patterns.T, strict=True)], axis=0
    )
    if state.total is not None:
        logs[patterns.sum(axis=1) != state.total] = -np.inf
        logs -= np.logaddexp.reduce(logs)
    rows = np.flatnonzero(logs > -np.inf)
    thermal = patterns[rows][:, [mode.kind == "thermal" for mode in state.modes]]
    labels = np.column_stack([patterns[rows].sum(axis=1), thermal])
    _, columns, ket_sizes = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    validate_size(
        int(ket_sizes @ ket_sizes), MAX_SIMULATED_STATE_ENTRIES, "The entries of the state", SIMULATION_SIZE_HINT
    )
    kets = sparse.csr_array((np.exp(logs[rows] / 2), (rows, columns.ravel())), (len(patterns), len(ket_sizes)))
    return SparseDensityMatrix(patterns, kets @ kets.T)


def build_emission_distribution(problem: Problem) -> EmissionDistribution:
    """Return the distribution of what the sources of a Fock state emit, after input loss."""
    source, state = problem.source, problem.state
    # The model allows imperfect sources only for Fock states.
    assert isinstance(state, State) and state.fock_pattern is not None
    photon_modes = np.repeat(np.arange(state.listed_mode_count), state.fock_pattern)
    if source.overlaps is None:  # interfering photons share one internal state, so they differ only in their mode
        overlap_rows = photon_modes
        modes = np.arange(state.listed_mode_count)
        overlaps = np.ones((state.listed_mode_count,) * 2)
    else:
        overlap_rows, modes = np.arange(len(photon_modes)), photon_modes
        overlaps = np.array([[complex(x) for x in row] for row in source.overlaps])
        _validate_overlap_options(source, overlaps[modes[:, None] == modes])
    transmittances, emissions = convert_to_floats(source.input_losses, state.listed_mode_count), {Emission((), ()): 1.0}
    for overlap_row, mode in zip(overlap_rows.tolist(), photon_modes.tolist(), strict=True):
        extended: dict[Emission, float] = defaultdict(float)
        for ((interfering, orthogonal), probability), (
            (interfering_count, orthogonal_count),
            source_probability,
        ) in product(emissions.items(), _compute_source_distribution(source, transmittances[mode]).items()):
            extended[
                Emission(interfering + (overlap_row,) * interfering_count, orthogonal + (mode,) * orthogonal_count)
            ] += probability * source_probability
        validate_size(
            len(extended), MAX_SIMULATED_INPUT_PATTERNS, "The distinct emissions of the sources", SIMULATION_SIZE_HINT
        )
        emissions = extended
    return EmissionDistribution(emissions, modes, overlaps)


def _compute_source_distribution(source: Source, transmittance: float) -> dict[tuple[int, int], float]:
    """Return the probability of each pair (interfering photons, orthogonal photons) that one source delivers."""
    brightness, g2, indistinguishability = convert_to_floats(
        [source.brightness, source.g2, source.indistinguishability], 3
    )
    # With p2 the two-photon probability, the mean is brightness + p2, and g2 = 2 p2 / mean^2.
    two_photon_probability = brightness**2 * g2 / (1 - brightness * g2 + math.sqrt(max(0, 1 - 2 * brightness * g2)))
    main_interfering, extra_interfering = math.sqrt(indistinguishability), float(not source.g2_distinguishable)
    main_photon, extra_photon = (
        {
            (0, 0): 1 - transmittance,
            (1, 0): transmittance * interfering_probability,
            (0, 1): transmittance * (1 - interfering_probability),
        }
        for interfering_probability in (main_interfering, extra_interfering)
    )
    probabilities: dict[tuple[int, int], float] = defaultdict(float, {(0, 0): 1 - brightness})
    for (interfering_count, orthogonal_count), probability in main_photon.items():
        probabilities[interfering_count, orthogonal_count] += (brightness - two_photon_probability) * probability
        for (extra_interfering_count, extra_orthogonal_count), extra_probability in extra_photon.items():
            probabilities[interfering_count + extra_interfering_count, orthogonal_count + extra_orthogonal_count] += (
                two_photon_probability * probability * extra_probability
            )
    return {counts: probability for counts, probability in probabilities.items() if probability > 0}


def _validate_overlap_options(source: Source, same_mode_overlaps: Array) -> None:
    """Raise InputError for the source options that a simulation cannot combine with an overlap matrix."""
    if not source.g2_distinguishable:
        raise InputError(
            "A simulation cannot take `overlaps` with `g2_distinguishable=False`: the overlaps define no internal"
            " state for the second photon. Use `indistinguishability`."
        )
    if source.input_losses is not None and not np.isin(same_mode_overlaps, (0, 1)).all():
        raise InputError(
            "A simulation cannot take `input_transmittances` with `overlaps` other than 0 and 1 between photons of one"
            " mode. Use `transmittance`."
        )
