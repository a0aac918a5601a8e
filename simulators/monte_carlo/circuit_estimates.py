"""Monte Carlo estimates of a cost's moments over a circuit's angles, and of the variance of each derivative."""

import math
import sys
from functools import partial

import numpy as np

from reptheory.errors import validate_size
from reptheory.limits import MAX_SIMULATED_PARAMETERS
from reptheory.model.circuits import Circuit
from reptheory.model.problem import Problem
from reptheory.parsing.exact_numbers import parse_integer
from simulators.monte_carlo.circuit_loss import dilate_losses
from simulators.monte_carlo.circuit_sampler import CircuitSampler
from simulators.monte_carlo.cost_function import CostFunction, build_cost_function
from simulators.monte_carlo.haar_estimates import (
    CHUNK_SIZE,
    SampleSummary,
    SamplingResult,
    bound_rounding_error,
    choose_batch_size,
    sample_in_chunks,
)
from simulators.sample_statistics import (
    MomentAccumulator,
    SampleEstimate,
    estimate_mean,
    estimate_variance,
    parse_sample_count,
)

_TARGET_BATCH_ELEMENTS = 1 << 20  # each component makes several NumPy calls per batch, so small batches are slow


def estimate_circuit_moments(
    problem: Problem,
    circuit: Circuit,
    *,
    samples: object,
    seed: object = 0,
    batch: object = None,
    progress: bool = False,
) -> SamplingResult:
    """Estimate the mean and variance of f and of f/s, the acceptance s, and the gradient variances of both.

    Derivatives are analytic, by reverse-mode differentiation. `samples`, `seed`, `batch` and `progress` are as
    in `simulate`; the result does not depend on `batch`.

    Examples
    --------
    >>> from reptheory.inputs.problem_input import read_problem
    >>> problem = read_problem("1,0", "n0", ensemble="mesh")
    >>> found = estimate_circuit_moments(problem, problem.circuit, samples=5000).gradient_variances["theta0"]
    >>> abs(found.value - 1 / 8) < 4 * found.standard_error
    True
    """
    validate_size(
        len(circuit.parameters), MAX_SIMULATED_PARAMETERS, "The parameters to simulate", "Use a smaller circuit."
    )
    samples, seed, cost = parse_sample_count(samples, 2), parse_integer(seed, "The seed"), build_cost_function(problem)
    sampler, truncation = CircuitSampler(dilate_losses(circuit)), cost.truncation
    elements_per_sample = cost.evaluator.elements_per_sample + cost.modes**2 + sampler.elements_per_sample
    batch = choose_batch_size(batch, elements_per_sample, _TARGET_BATCH_ELEMENTS)
    # Each component adds one rounding error per photon, and a derivative is up to n times as large as the cost.
    sample_error = bound_rounding_error(cost) + sys.float_info.epsilon * truncation.photons * len(circuit.components)
    derivative_error = sample_error * max(truncation.photons, 1)

    first_costs, accumulators = sample_in_chunks(
        partial(_run_chunk, cost, sampler, batch, sample_error),
        cost,
        samples=samples,
        seed=seed,
        batch_elements=batch * elements_per_sample
        + CHUNK_SIZE * len(circuit.parameters) * (1 + 2 * cost.is_postselected) // 4,
        progress=progress,
    )

    def estimate_mean_and_variance(
        accumulator: MomentAccumulator, truncation_error: float, prefix: str = ""
    ) -> dict[str, SampleEstimate]:
        return {
            f"{prefix}mean": estimate_mean(accumulator, sample_error, truncation_error).rescale(cost.scale),
            f"{prefix}variance": estimate_variance(accumulator, sample_error, truncation_error).rescale(cost.scale**2),
        }

    estimates = estimate_mean_and_variance(accumulators["cost"], truncation.cost_bound / cost.scale)
    if cost.is_postselected:
        estimates["acceptance"] = estimate_mean(accumulators["acceptance"], sample_error, truncation.probability)
    ratio_gradient_variances = {}
    if "ratio" in accumulators and accumulators["ratio"].sample_count == samples:
        estimates |= estimate_mean_and_variance(
            accumulators["ratio"], math.sqrt(accumulators["squared_ratio_error"].mean), "renormalised_"
        )
        ratio_gradient_variances = {
            name: estimate_variance(accumulators[f"ratio_derivative_{index}"], derivative_error).rescale(cost.scale**2)
            for index, name in enumerate(circuit.parameters)
        }
    gradient_variances = {
        name: estimate_variance(
            accumulators[f"derivative_{index}"], derivative_error, truncation.derivative_bound / cost.scale
        ).rescale(cost.scale**2)
        for index, name in enumerate(circuit.parameters)
    }
    costs = cost.scale * first_costs
    return SamplingResult(
        samples,
        estimates,
        costs,
        truncation if truncation.probability else None,
        gradient_variances,
        ratio_gradient_variances,
    )


def _run_chunk(
    cost: CostFunction,
    sampler: CircuitSampler,
    batch_size: int,
    sample_error: float,
    seed: list[int],
    sample_count: int,
) -> SampleSummary:
    """Sample one chunk in batches, from the random streams that `seed` determines."""
    streams, kernels, batches = sampler.spawn_streams(seed), cost.create_kernels(), []
    for start_index in range(0, sample_count, batch_size):
        random_values = sampler.sample_random_values(streams, min(batch_size, sample_count - start_index))
        unitaries = sampler.build_unitaries(random_values)
        evaluation = cost.evaluator.evaluate(unitaries, kernels, with_acceptance=cost.is_postselected)
        derivatives = sampler.compute_derivatives(random_values, unitaries, evaluation.gradient)
        acceptance_derivatives = (
            sampler.compute_derivatives(random_values, unitaries, evaluation.acceptance_gradient)
            if cost.is_postselected
            else derivatives[:, :0]
        )
        batches.append((evaluation.value, evaluation.acceptance, derivatives, acceptance_derivatives))
    values, acceptances, derivatives, acceptance_derivatives = map(np.concatenate, zip(*batches, strict=True))
    quantities = {"cost": values, "acceptance": acceptances}
    if cost.is_postselected and (acceptances > sample_error**2).all():  # a smaller acceptance may be exactly 0
        ratio = values / acceptances
        quantities |= {"ratio": ratio, "squared_ratio_error": cost.bound_ratio_error(ratio, acceptances) ** 2}
        ratio_derivatives = (derivatives.T - ratio * acceptance_derivatives.T) / acceptances
        quantities |= {f"ratio_derivative_{index}": x for index, x in enumerate(ratio_derivatives)}
    return SampleSummary.from_samples(quantities | {f"derivative_{index}": x for index, x in enumerate(derivatives.T)})
