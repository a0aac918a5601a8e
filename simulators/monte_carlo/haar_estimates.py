"""Monte Carlo estimates of the moments of a cost over the Haar measure on U(m) or O(m)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from reptheory.errors import InputError, validate_size
from reptheory.limits import MAX_BATCH_AMPLITUDES, MAX_SIMULATED_MOMENT_EXPONENT
from reptheory.model.ensembles import Orthogonal
from reptheory.model.observables import Observable
from reptheory.model.problem import Problem
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.rendering.progress import create_progress_bar
from simulators.kernels import lanes
from simulators.kernels.lanes import Array
from simulators.monte_carlo.cost_function import CostFunction, build_cost_function
from simulators.monte_carlo.photon_cutoff import Truncation
from simulators.monte_carlo.random_unitaries import haar_unitaries, sample_orthogonal_matrices
from simulators.monte_carlo.sparse_matrices import build_observable_matrix
from simulators.sample_statistics import (
    MomentAccumulator,
    RawMomentAccumulator,
    SampleEstimate,
    estimate_mean,
    estimate_mean_square,
    estimate_variance,
    parse_sample_count,
)
from simulators.worker_pool import open_worker_pool

CHUNK_SIZE = 2048
_TARGET_BATCH_ELEMENTS = 1 << 17
_BYTES_PER_ELEMENT = 6 * 16  # a batch holds about six complex arrays at once
_RENORMALISED_GRADIENT_STRIDE = 8
_RETAINED_SAMPLE_COUNT = 100_000
_ROUNDING_ERROR_UNIT = (
    1e-13  # the rounding error of one sample, in units of the observable's scale, for each photon and mode
)


@dataclass(frozen=True)
class SamplingResult:
    """The estimates of one Monte Carlo run, keyed by quantity."""

    sample_count: int
    estimates: dict[str, SampleEstimate]
    first_costs: Array
    """The first samples of f, for plots."""
    truncation: Truncation | None = None
    """The cutoff of a state with unbounded photon number. Each estimate's `rounding` includes its error."""
    gradient_variances: dict[str, SampleEstimate] = field(default_factory=dict)
    """For a circuit, the gradient variance of each parameter."""
    renormalised_gradient_variances: dict[str, SampleEstimate] = field(default_factory=dict)
    """For a postselected circuit, the same for the renormalised cost f/s. These may be infinite."""


class SampleSummary(NamedTuple):
    """Samples of f and an accumulator for each sampled quantity, in units of the observable's scale."""

    costs: Array
    accumulators: dict[str, MomentAccumulator]

    @staticmethod
    def from_samples(quantities: dict[str, Array]) -> SampleSummary:
        """Summarise the non-empty arrays in `quantities`, of which "cost" holds the samples of f."""
        accumulators = {name: MomentAccumulator.from_samples(x) for name, x in quantities.items() if len(x)}
        return SampleSummary(quantities["cost"], accumulators)


class _ChunkSamples(NamedTuple):
    """Arrays with one value per sample, in units of the observable's scale."""

    cost: Array
    renormalised: Array
    """f/s, the cost divided by the acceptance. It is empty without postselection, or if an acceptance is 0."""
    squared_gradient: Array
    """|H|^2 / m^2."""
    generator_derivative: Array
    """Tr(G H) for the requested generator G."""
    renormalised_squared_gradient: Array
    """|H|^2 / m^2 for f/s. It is empty in most chunks."""
    squared_ratio_error: Array
    """The square of a bound on the truncation error of f/s."""
    squared_ratio_gradient_error: Array
    """The square of a bound on the truncation error of |H| / m for f/s."""


class _MatrixGroup(NamedTuple):
    """U(m), or O(m) if `is_real` is set."""

    modes: int
    is_real: bool

    @property
    def dimension(self) -> int:
        """The number of generators that a gradient is averaged over. O(1) has none, and a gradient of 0."""
        return max(1, math.comb(self.modes, 2)) if self.is_real else self.modes**2

    def sample_matrices(self, rng: np.random.Generator, count: int) -> Array:
        """Return `count` Haar-random elements."""
        return (sample_orthogonal_matrices if self.is_real else haar_unitaries)(rng, count, modes=self.modes)

    def project_on_generators(self, hermitian_entries: Array) -> Array:
        """Return the part of Hermitian matrices that generates the group: for O(m), the imaginary part."""
        return 1j * hermitian_entries.imag if self.is_real else hermitian_entries


def estimate_haar_moments(
    problem: Problem,
    *,
    samples: object,
    seed: object = 0,
    generator: Observable | None = None,
    order: int = 1,
    batch: object = None,
    progress: bool = False,
) -> SamplingResult:
    """Estimate the mean, Eq. (4) and Eq. (5) for f and for f/s, and E f^t as `moment_t` for t = 2..`order`.

    A sample is U = U2 exp(i theta G) U1 at theta = 0, with U1 and U2 independent. Its derivative is Tr(G H) for a
    Hermitian H that reverse-mode differentiation gives, so the average over an orthonormal basis of generators
    G is |H|^2 / m^2. For O(m), H is its imaginary part, and m(m-1)/2 replaces m^2. The keyword arguments are as in
    `simulate`; the result does not depend on `batch`.

    Examples
    --------
    >>> from reptheory.inputs.problem_input import read_problem
    >>> found = estimate_haar_moments(read_problem("1,1", "|1,1><1,1|"), samples=20_000).estimates["variance"]
    >>> abs(found.value - 4 / 45) < 4 * found.standard_error
    True
    """
    if not (is_real := isinstance(problem.ensemble, Orthogonal)):
        problem.validate_haar("Sampling Haar-random unitaries")
    samples, seed, cost = parse_sample_count(samples, 2), parse_integer(seed, "The seed"), build_cost_function(problem)
    m, group = cost.modes, _MatrixGroup(cost.modes, is_real)
    if order * abs(math.log10(cost.scale)) > MAX_SIMULATED_MOMENT_EXPONENT:
        raise InputError(
            f"The observable has entries of size {cost.scale:.1g}, whose power {order} is outside the floating-point"
            " range. Rescale the observable, or reduce `order`."
        )
    elements_per_sample = cost.evaluator.elements_per_sample + m * m
    batch = choose_batch_size(batch, elements_per_sample)
    generator_entries, generator_scale = np.zeros(m * m), 1.0
    if generator is not None:
        matrix, generator_scale = build_observable_matrix(generator, np.eye(m, dtype=np.int16))
        generator_entries = matrix.toarray().ravel()

    sample_error = bound_rounding_error(cost)
    raw_moments = RawMomentAccumulator(order, sample_error + cost.truncation.cost_bound / cost.scale)
    first_costs, accumulators = sample_in_chunks(
        partial(_run_chunk, cost, group, generator_entries, batch),
        cost,
        samples=samples,
        seed=seed,
        batch_elements=batch * elements_per_sample,
        progress=progress,
        raw_moments=raw_moments,
    )

    estimates = _build_estimates(accumulators, cost, group, sample_error)
    if generator is not None:
        generator_estimate = estimate_variance(
            accumulators["generator_derivative"],
            sample_error,
            cost.truncation.derivative_bound / cost.scale * math.hypot(*abs(generator_entries)),
        )
        estimates["generator_gradient_variance"] = generator_estimate.rescale((cost.scale * generator_scale) ** 2)
    estimates |= {
        f"moment_{t}": estimate.rescale(cost.scale**t) for t, estimate in raw_moments.compute_estimates().items()
    }
    truncation = cost.truncation if cost.truncation.probability else None
    return SamplingResult(samples, estimates, cost.scale * first_costs, truncation)


def _build_estimates(
    accumulators: dict[str, MomentAccumulator], cost: CostFunction, group: _MatrixGroup, sample_error: float
) -> dict[str, SampleEstimate]:
    """Return the mean, the variance and the gradient variance of f, and of f/s if it was sampled."""

    def estimate_moments(
        values: MomentAccumulator, squared_gradients: MomentAccumulator, value_error: float, gradient_error: float
    ) -> dict[str, SampleEstimate]:
        return {
            "mean": estimate_mean(values, sample_error, value_error).rescale(cost.scale),
            "variance": estimate_variance(values, sample_error, value_error).rescale(cost.scale**2),
            "gradient_variance": estimate_mean_square(squared_gradients, sample_error, gradient_error).rescale(
                cost.scale**2
            ),
        }

    truncation_errors = (
        cost.truncation.cost_bound / cost.scale,
        cost.truncation.derivative_bound / cost.scale / math.sqrt(group.dimension),
    )
    estimates = estimate_moments(accumulators["cost"], accumulators["squared_gradient"], *truncation_errors)
    if "renormalised" in accumulators:
        truncation_errors = (
            math.sqrt(accumulators["squared_ratio_error"].mean),
            math.sqrt(accumulators["squared_ratio_gradient_error"].mean),
        )
        ratio_estimates = estimate_moments(
            accumulators["renormalised"], accumulators["renormalised_squared_gradient"], *truncation_errors
        )
        estimates |= {f"renormalised_{name}": estimate for name, estimate in ratio_estimates.items()}
    return estimates


def sample_in_chunks(
    run_chunk: Callable[[list[int], int], SampleSummary],
    cost: CostFunction | None,
    *,
    samples: int,
    seed: int,
    batch_elements: int,
    progress: bool,
    raw_moments: RawMomentAccumulator | None = None,
) -> SampleSummary:
    """Draw `samples` samples on the worker pool, and return the first costs and the merged accumulators.

    `run_chunk` takes [seed, index of the first sample] and the sample count. Chunks are merged in order, so the
    result does not depend on the number of workers. Each worker holds any kernels of `cost` and a batch of
    `batch_elements` complex values. Every sample of f is also added to `raw_moments`, if given.
    """
    accumulators: dict[str, MomentAccumulator] = {}
    first_costs: list[Array] = []
    tasks = (([seed, start], min(CHUNK_SIZE, samples - start)) for start in range(0, samples, CHUNK_SIZE))
    bytes_per_worker = _BYTES_PER_ELEMENT * batch_elements + lanes.COMPLEX_VECTOR_BYTES * (
        cost.node_count if cost else 0
    )
    sizes = {"modes": cost.modes, "photons": cost.truncation.photons} if cost else {"batch amplitudes": batch_elements}
    pool_context = open_worker_pool(bytes_per_worker, sizes)
    with pool_context as pool, create_progress_bar(progress, samples, "simulate", unit=" samples") as bar:
        for chunk in pool.map(run_chunk, tasks):
            for name, accumulator in chunk.accumulators.items():
                accumulators[name] = accumulators[name] + accumulator if name in accumulators else accumulator
            if raw_moments is not None:
                raw_moments.add_samples(chunk.costs)
            if len(first_costs) * CHUNK_SIZE < _RETAINED_SAMPLE_COUNT:
                first_costs.append(chunk.costs)
            bar.update(len(chunk.costs))
    return SampleSummary(np.concatenate(first_costs), accumulators)


def bound_rounding_error(cost: CostFunction) -> float:
    """Return a bound on the rounding error of one sample, in units of the observable's scale."""
    return _ROUNDING_ERROR_UNIT * (cost.modes + cost.truncation.photons)


def choose_batch_size(
    requested: object, elements_per_sample: int, target_elements: int = _TARGET_BATCH_ELEMENTS
) -> int:
    """Return the number of samples to evaluate at once.

    If `requested` is None, the batch is a multiple of the SIMD lane count with about `target_elements` complex
    values, so that it fits in the processor's cache.
    """
    if requested is None:
        requested = lanes.LANE_COUNT * max(1, target_elements // elements_per_sample // lanes.LANE_COUNT)
    batch = min(parse_integer(requested, "The batch size", 1), CHUNK_SIZE)
    validate_size(
        batch * elements_per_sample,
        MAX_BATCH_AMPLITUDES,
        "The amplitudes of one batch",
        "Reduce `batch` or the size of the problem.",
    )
    return batch


def _run_chunk(
    cost: CostFunction,
    group: _MatrixGroup,
    generator_entries: Array,
    batch_size: int,
    seed: list[int],
    sample_count: int,
) -> SampleSummary:
    """Sample one chunk. `seed` is [seed, index of the first sample], and `generator_entries` is G, flattened."""
    rng, kernels, batches = np.random.default_rng(seed), cost.create_kernels(), []
    # The gradient of f/s needs a second backward pass and is compared only with a bound, so most chunks skip it.
    needs_acceptance_gradient = cost.is_postselected and seed[1] % (CHUNK_SIZE * _RENORMALISED_GRADIENT_STRIDE) == 0
    for start_index in range(0, sample_count, batch_size):
        pairs = group.sample_matrices(rng, 2 * min(batch_size, sample_count - start_index))
        first_unitaries, second_unitaries = pairs[0::2], pairs[1::2]
        evaluation = cost.evaluator.evaluate(
            second_unitaries @ first_unitaries, kernels, with_acceptance=needs_acceptance_gradient
        )
        generator_gradients = group.project_on_generators(
            _compute_generator_gradients(first_unitaries, evaluation.gradient, second_unitaries)
        )
        truncation = cost.truncation
        ratio = ratio_error = ratio_squared_gradient = ratio_gradient_error = np.zeros(0)
        if cost.is_postselected and evaluation.acceptance.all():
            ratio = evaluation.value / evaluation.acceptance
            ratio_error = cost.bound_ratio_error(ratio, evaluation.acceptance)
        if needs_acceptance_gradient and len(ratio):
            gradient = evaluation.gradient - ratio[:, None, None] * evaluation.acceptance_gradient
            ratio_gradients = (
                group.project_on_generators(_compute_generator_gradients(first_unitaries, gradient, second_unitaries))
                / evaluation.acceptance[:, None]
            )
            ratio_squared_gradient = np.vecdot(ratio_gradients, ratio_gradients).real / group.dimension
            # The derivative of f/s is (f' - s' f/s) / s, and truncation perturbs each of f', s', f/s and s.
            acceptance_gradient_bound = (
                np.linalg.norm(evaluation.acceptance_gradient, axis=(1, 2)) + truncation.acceptance_derivative_bound
            )
            numerator_error = (
                truncation.derivative_bound / cost.scale
                + abs(ratio) * truncation.acceptance_derivative_bound
                + ratio_error * acceptance_gradient_bound
            )
            ratio_gradient_error = (
                numerator_error / math.sqrt(group.dimension) + np.sqrt(ratio_squared_gradient) * truncation.probability
            ) / evaluation.acceptance
        batches.append(
            _ChunkSamples(
                cost=evaluation.value,
                renormalised=ratio,
                squared_gradient=np.vecdot(generator_gradients, generator_gradients).real / group.dimension,
                generator_derivative=np.vecdot(generator_entries, generator_gradients).real,
                renormalised_squared_gradient=ratio_squared_gradient,
                squared_ratio_error=ratio_error**2,
                squared_ratio_gradient_error=ratio_gradient_error**2,
            )
        )
    return SampleSummary.from_samples(_ChunkSamples(*map(np.concatenate, zip(*batches, strict=True)))._asdict())


def _compute_generator_gradients(first_unitaries: Array, gradient: Array, second_unitaries: Array) -> Array:
    """Return H, flattened, with df = Tr(G H). Since dU = U2 (iG) U1, df = Re Tr(G i U1 gradient+ U2)."""
    half_product = 0.5j * first_unitaries @ gradient.conj().mT @ second_unitaries
    return (half_product + half_product.conj().mT).reshape(len(half_product), -1)
