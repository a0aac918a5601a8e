"""Monte Carlo estimates of how a cost depends on data x, for U = U2 exp(ixG) U1 with Haar-random U1 and U2."""

from functools import partial

import numpy as np

from reptheory.model.observables import Observable
from reptheory.model.problem import Problem
from reptheory.parsing.exact_numbers import parse_integer
from simulators.kernels.lanes import Array
from simulators.monte_carlo.cost_function import CostFunction, build_cost_function
from simulators.monte_carlo.haar_estimates import (
    SampleSummary,
    bound_rounding_error,
    choose_batch_size,
    sample_in_chunks,
)
from simulators.monte_carlo.random_unitaries import haar_unitaries
from simulators.monte_carlo.sparse_matrices import build_observable_matrix
from simulators.sample_statistics import SampleEstimate, estimate_variance, parse_sample_count

DATA_SHIFTS = {f"data_shift_{shift}_variance": shift for shift in (1, 2, 3)}
"""The shifts t at which the variance of f(x + t) - f(x) is estimated, keyed by the name of that quantity."""


def estimate_shift_variances(
    problem: Problem, generator: Observable, *, samples: object, seed: object, batch: object, progress: bool
) -> dict[str, SampleEstimate]:
    """Estimate Var(f(x + t) - f(x)) for each t in `DATA_SHIFTS`. The keyword arguments are as in `simulate`."""
    cost = build_cost_function(problem)
    matrix, generator_scale = build_observable_matrix(generator, np.eye(cost.modes, dtype=np.int16))
    eigenvalues, eigenvectors = np.linalg.eigh(generator_scale * matrix.toarray())
    encodings = {
        name: (eigenvectors * np.exp(1j * shift * eigenvalues)) @ eigenvectors.conj().T
        for name, shift in DATA_SHIFTS.items()
    }
    elements_per_sample = cost.evaluator.elements_per_sample + cost.modes**2
    batch_size = choose_batch_size(batch, elements_per_sample)
    _, accumulators = sample_in_chunks(
        partial(_run_chunk, cost, encodings, batch_size),
        cost,
        samples=parse_sample_count(samples, 2),
        seed=parse_integer(seed, "The seed"),
        batch_elements=batch_size * elements_per_sample,
        progress=progress,
    )
    sample_error = 2 * bound_rounding_error(cost) * max(1.0, float(abs(eigenvalues).max()))
    truncation_error = 2 * cost.truncation.cost_bound / cost.scale
    return {
        name: estimate_variance(accumulators[name], sample_error, truncation_error).rescale(cost.scale**2)
        for name in DATA_SHIFTS
    }


def _run_chunk(
    cost: CostFunction, encodings: dict[str, Array], batch_size: int, seed: list[int], sample_count: int
) -> SampleSummary:
    """Sample f(0) as "cost", and f(t) - f(0) for each matrix exp(itG) in `encodings`."""
    rng, kernels = np.random.default_rng(seed), cost.create_kernels()
    batches: dict[str, list[Array]] = {name: [] for name in ("cost", *encodings)}
    for start_index in range(0, sample_count, batch_size):
        pairs = haar_unitaries(rng, 2 * min(batch_size, sample_count - start_index), modes=cost.modes)
        first_unitaries, second_unitaries = pairs[0::2], pairs[1::2]
        values = cost.evaluator.evaluate(second_unitaries @ first_unitaries, kernels).value.copy()
        batches["cost"].append(values)
        for name, encoding in encodings.items():
            shifted = cost.evaluator.evaluate(second_unitaries @ encoding @ first_unitaries, kernels)
            batches[name].append(shifted.value - values)
    return SampleSummary.from_samples({name: np.concatenate(arrays) for name, arrays in batches.items()})
