"""Time exact variances under noise beside sampling them to 1% with Perceval. Usage: python benchmarks/noise.py

Perceval's time is an estimate: the time of one circuit, from a short run, times the number of circuits that gives the
variance a standard error of 1%. That number is (kurtosis - 1) / 0.01^2, with the kurtosis from reptheory's simulator.

Perceval's compiled code is called directly, in two ways: its noisy simulator, and its ideal kernel with the noise
added by this script. Preparing the input and drawing the unitary are not timed. Each way is checked against
reptheory's simulator on one circuit. The exact time is that of a case's first call, after the imports are done.
"""

import math
import statistics
from collections.abc import Callable, Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

import exqalibur
import numpy as np
import perceval as pcvl
import sympy
from scipy.linalg import block_diag
from timing import format_speedup, print_row, time_once

import reptheory as rt
from reptheory.model.problem import Problem
from simulators.monte_carlo.cost_function import build_cost_function
from simulators.monte_carlo.haar_estimates import estimate_haar_moments
from simulators.monte_carlo.random_unitaries import haar_unitaries

PRECISION = 0.01
CIRCUIT_COUNT = 200
type CostFunction = Callable[[np.ndarray], float]


class NoiseCase(NamedTuple):
    """The options of a problem, its exact variance, and its postselected observable as a function of the outcome."""

    options: Mapping[str, str]
    variance: str
    value: Callable[..., float]


def is_dual_rail(*s: int) -> bool:
    """Return whether each pair of modes holds one photon."""
    return all(a + b == 1 for a, b in zip(s[::2], s[1::2], strict=True))


TWO_PHOTONS, THREE_PHOTONS = {"state": "1,0,1,0", "observable": "n0^2"}, {"state": "1,1,1,0,0,0"}
MIXTURE = "1/3|1,0,0><1,0,0| + 2/3|1,1,0><1,1,0|"
CASES = [
    NoiseCase(TWO_PHOTONS | {"transmittance": "0.7"}, "7007/125000", lambda *s: s[0] ** 2),
    NoiseCase(TWO_PHOTONS | {"indistinguishability": "0.7"}, "9297/70000", lambda *s: s[0] ** 2),
    NoiseCase(TWO_PHOTONS | {"detectors": "threshold"}, "9/350", lambda *s: s[0] ** 2),
    NoiseCase(
        THREE_PHOTONS | {"observable": "n0*n1", "transmittance": "0.8", "detectors": "threshold"},
        "3026432/1894921875",
        lambda *s: s[0] * s[1],
    ),
    NoiseCase(
        {"state": "2,1,0", "observable": "click(0)+n1*n2", "transmittance": "2/3"},
        "98/6075",
        lambda *s: (s[0] > 0) + s[1] * s[2],
    ),
    NoiseCase({"state": MIXTURE, "observable": "n0^2"}, "11/90", lambda *s: s[0] ** 2),
    NoiseCase(
        THREE_PHOTONS | {"observable": "n0*n1", "indistinguishability": "0.81"},
        "19056899/2646000000",
        lambda *s: s[0] * s[1],
    ),
    NoiseCase(
        THREE_PHOTONS | {"observable": "Z0", "postselect": "dual_rail", "indistinguishability": "0.81"},
        "422116643/121275000000",
        lambda *s: is_dual_rail(*s) * (s[0] - s[1]),
    ),
    NoiseCase(
        THREE_PHOTONS | {"observable": "1", "postselect": "unbunched", "indistinguishability": "0"},
        "27/8624",
        lambda *s: max(s) <= 1,
    ),
    NoiseCase(
        THREE_PHOTONS
        | {"observable": "1", "postselect": "dual_rail", "overlaps": "[[1,1/2,1/3],[1/2,1,3/4],[1/3,3/4,1]]"},
        "5874269/3353011200",
        is_dual_rail,
    ),
]


def get_input_probabilities(problem: Problem) -> dict[pcvl.FockState, float]:
    """Return the probability of each ideal input Fock state of `problem`."""
    return {pcvl.FockState(list(s)): complex(probability).real for (s, _), probability in problem.state.entries.items()}


def evaluate_observable(case: NoiseCase, photon_counts: tuple[int, ...]) -> float:
    """Return the observable of `case` when the detectors absorb `photon_counts` photons."""
    is_threshold = case.options.get("detectors") == "threshold"
    return case.value(*(min(count, 1) if is_threshold else count for count in photon_counts))


def build_simulator_cost(case: NoiseCase, problem: Problem) -> CostFunction | None:
    """Return the cost function by Perceval's source model, or None if `case` has overlaps, which that model lacks."""
    if "overlaps" in case.options:
        return None
    noise = {x: float(sympy.Rational(case.options.get(x, "1"))) for x in ("transmittance", "indistinguishability")}
    source, mixture = pcvl.Source.from_noise_model(pcvl.NoiseModel(**noise)), pcvl.SVDistribution()
    for state, probability in get_input_probabilities(problem).items():
        for emitted, emission_probability in source.generate_distribution(state).items():
            mixture[emitted] += probability * emission_probability
    kernel = exqalibur.SLOS_V3()
    simulator, value = exqalibur.StrongSimulator(kernel), cache(lambda state: evaluate_observable(case, tuple(state)))

    def evaluate_cost(unitary: np.ndarray) -> float:
        kernel.set_unitary(unitary)
        return sum(probability * value(state) for state, probability in simulator.probs_svd(mixture).items())

    return evaluate_cost


def build_kernel_cost(case: NoiseCase, problem: Problem) -> CostFunction:
    """Return the cost from ideal distributions. Loss is folded into the values, and overlaps are internal modes."""
    m, n, eta = problem.modes, problem.photons, complex(problem.measurement.transmittance).real
    internal_modes, preparation = 1 if problem.source.identical else n, np.eye(m)
    if internal_modes > 1:  # a unitary on the internal modes of each photon's input puts it in its state
        overlap = complex(problem.source.overlap).real
        gram = problem.source.overlaps or (1 - overlap) * np.eye(n) + overlap
        vectors = iter(np.linalg.cholesky(np.array([[complex(x) for x in line] for line in gram])).conj())
        rotations = (
            np.linalg.qr(next(vectors)[:, None], "complete")[0] if s else np.eye(n) for s in problem.state.fock_pattern
        )
        preparation = block_diag(*rotations)

    @cache
    def average_over_loss(photon_counts: tuple[int, ...]) -> float:
        def compute_survival_probability(surviving: tuple[int, ...]) -> float:
            return (
                math.prod(map(math.comb, photon_counts, surviving, strict=True))
                * eta ** sum(surviving)
                * (1 - eta) ** (sum(photon_counts) - sum(surviving))
            )

        return sum(
            compute_survival_probability(surviving) * evaluate_observable(case, surviving)
            for surviving in product(*(range(s + 1) for s in photon_counts))
        )

    terms = []
    for state, probability in get_input_probabilities(problem).items():
        extended_state = pcvl.FockState([count for s in state for count in (s, *[0] * (internal_modes - 1))])
        outcomes = (
            np.reshape(list(x), (m, internal_modes)).sum(axis=1) for x in pcvl.utils.allstate_iterator(extended_state)
        )
        terms.append(
            (
                exqalibur.SLOS_V3(),
                extended_state,
                probability * np.array([average_over_loss(tuple(x.tolist())) for x in outcomes]),
            )
        )

    def evaluate_cost(unitary: np.ndarray) -> float:
        total, extended_unitary = (
            0.0,
            unitary if internal_modes == 1 else np.kron(unitary, np.eye(internal_modes)) @ preparation,
        )
        for kernel, state, values in terms:
            kernel.set_unitary(extended_unitary)
            kernel.set_input_state(state)
            total += np.fromiter(kernel.all_probabilities(), float, len(values)) @ values
        return total

    return evaluate_cost


def time_one_circuit(cost_function: CostFunction, problem: Problem) -> float:
    """Return the median seconds per circuit of `cost_function`, after checking it against reptheory's simulator."""
    unitaries = np.ascontiguousarray(haar_unitaries(np.random.default_rng(0), CIRCUIT_COUNT, modes=problem.modes))
    cost = build_cost_function(problem)
    expected = cost.scale * cost.evaluator.evaluate(unitaries[:1], cost.create_kernels()).value[0]
    if not math.isclose(actual := cost_function(unitaries[0]), expected, abs_tol=1e-5):
        raise RuntimeError(f"Perceval gives {actual}, and reptheory's simulator {expected}, for {problem}.")
    return statistics.median(time_once(lambda unitary=unitary: cost_function(unitary)) for unitary in unitaries)


def print_comparison(case: NoiseCase) -> None:
    """Print one row, beside Perceval's simulator if that has the noise, with the ratio to its kernel in brackets."""
    results = []
    own_seconds = time_once(lambda: results.append(rt.moments(**case.options).variance))
    if results != [sympy.Rational(case.variance)]:
        raise RuntimeError(f"The variance is {results[0]} in place of {case.variance}, for {case.options}.")
    problem = rt.read_problem(**case.options)
    run = estimate_haar_moments(problem, samples=20_000)
    sampled = run.estimates["variance"]
    circuit_count = round(run.sample_count * (sampled.standard_error / sampled.value / PRECISION) ** 2)
    cost_functions = build_simulator_cost(case, problem), build_kernel_cost(case, problem)
    simulator, kernel = (
        cost_function and circuit_count * time_one_circuit(cost_function, problem) for cost_function in cost_functions
    )
    name = ", ".join(f"{option} `{text}`" for option, text in case.options.items())
    suffix = f" ({format_speedup(kernel, own_seconds)})" if simulator else ""
    print_row(f"`moments`: {name}", own_seconds, 0, "Perceval, sampling", simulator or kernel, suffix)


def main() -> None:
    """Print the rows."""
    for noise in ({"transmittance": "1/2"}, {"indistinguishability": "1/4"}):
        rt.moments("1,1", "n0*n1", **noise).variance  # noqa: B018
    for case in CASES:
        print_comparison(case)


if __name__ == "__main__":
    main()
