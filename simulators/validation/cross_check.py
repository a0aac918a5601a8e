"""The `simulate` function, which compares exact moments with their Monte Carlo estimates."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Unpack

import sympy

from reptheory.analysis.fourier_spectrum import parse_encoding
from reptheory.analysis.renormalised_bounds import Renormalised
from reptheory.errors import (
    InputError,
    PostselectionError,
    TooLargeError,
    UnsupportedError,
    make_unhandled_value_error,
    quote_value,
    validate_size,
)
from reptheory.exact.formula import to_sympy
from reptheory.inputs.data_angles import assign_data_values
from reptheory.inputs.problem_input import parse_generator, read_problem
from reptheory.limits import MAX_MOMENT_ORDER
from reptheory.model.circuits import Circuit
from reptheory.model.ensembles import Haar, Matchgate, Orthogonal
from reptheory.model.problem import Problem
from reptheory.parsing.exact_numbers import parse_integer, parse_scalar_with_rounding
from reptheory.parsing.input_types import NumberLike, ObservableLike, SizeLike, StateLike
from reptheory.parsing.problem_options import ProblemOptions
from reptheory.results.higher_order_moments import HigherMoments
from reptheory.results.moments import Moments
from simulators.monte_carlo.circuit_estimates import estimate_circuit_moments
from simulators.monte_carlo.encoding_estimates import DATA_SHIFTS, estimate_shift_variances
from simulators.monte_carlo.haar_estimates import SamplingResult, estimate_haar_moments
from simulators.monte_carlo.matchgate_estimates import estimate_matchgate_moments
from simulators.validation.agreement import (
    DEFAULT_SIGMA_THRESHOLD,
    Enclosure,
    compare_estimate,
    compute_sigma_threshold,
)
from simulators.validation.simulation_report import Simulation


def simulate(
    state: StateLike | Problem | None = None,
    observable: ObservableLike | None = None,
    *,
    samples: SizeLike = 100_000,
    seed: int = 0,
    generator: ObservableLike | None = None,
    encode: ObservableLike | None = None,
    variance: NumberLike | None = None,
    order: SizeLike | None = None,
    data: str | Mapping[str, NumberLike] | None = None,
    batch: SizeLike | None = None,
    progress: bool = False,
    **options: Unpack[ProblemOptions],
) -> Simulation:
    """Estimate the moments by Monte Carlo sampling, and compare them with the exact values or a claimed `variance`.

    With `order`, the raw moments E f^t up to that order are compared too, as `moment_2`, `moment_3` and so on.
    For a circuit, the acceptance and each parameter's gradient variance replace Eq. (5). A quantity that the
    exact engine cannot compute is still sampled: its `exact` is None, and its verdict is `estimated`.

    Parameters
    ----------
    state : state or Problem
        The input state, in any form that `moments` accepts, or a complete problem.
    observable : observable
        The observable O.
    samples : int
        The number of random unitaries.
    seed : int
        The seed of the random number generator.
    generator : observable, optional
        A generator whose gradient variance is compared too. It cannot be given with a circuit.
    encode : observable, optional
        A one-body generator that encodes data x. The variance of f(x + t) - f(x) is compared with the Fourier
        spectrum for t = 1, 2 and 3, as `data_shift_1_variance` and so on. It needs the Haar ensemble.
    variance : number, optional
        A claimed variance, which is tested instead of the exact one.
    order : int, optional
        The highest raw moment to compare. It needs the Haar ensemble.
    data : str or mapping, optional
        The value of each of a circuit's data angles, as in "x=pi/3, y=0.5" or {"x": "pi/3"}.
    batch : int, optional
        The number of samples held in memory at once. The result does not depend on it.
    progress : bool
        Whether to show a progress bar.
    **options
        The problem options of `moments`, such as `postselect` and `ensemble`.

    Returns
    -------
    Simulation
        The comparison of each quantity, and the overall verdict.

    Raises
    ------
    InputError
        If the problem or the generator has symbols, or `variance` is not a nonnegative real number.

    Examples
    --------
    >>> simulate("1,0,1,0", "n0", postselect="dual_rail", samples=20_000).verdict
    'agrees'
    >>> simulate("1,0,1,0", "n0", postselect="dual_rail", samples=20_000, variance="1/50").verdict
    'disagrees'
    """
    problem = assign_data_values(read_problem(state, observable, **options), data)
    if generator is not None and not isinstance(problem.ensemble, Orthogonal | Matchgate):
        problem.validate_haar("`generator`")
    problem.validate_numeric("A simulation")
    parsed_generator = None if generator is None else parse_generator(generator, problem)
    if parsed_generator is not None and parsed_generator.symbols:
        raise InputError(
            f"A simulation needs numbers, but the generator {quote_value(parsed_generator.label)} has symbols."
        )
    encoding = None if encode is None else parse_encoding(encode, problem)
    claimed_variance = None if variance is None else parse_scalar_with_rounding(variance)[0]
    if claimed_variance is not None and (not claimed_variance.is_real or claimed_variance.compute_sign() < 0):
        raise InputError(
            f"The claimed variance is {quote_value(claimed_variance)}, but a variance is a real number, 0 or more."
        )
    max_order = 1 if order is None else parse_integer(order, "The order", minimum=1)
    if order is not None:
        problem.validate_haar("`order`")
        validate_size(max_order, MAX_MOMENT_ORDER, "The order", "Reduce `order`.")
    exact = _compute_exact_values(problem, max_order, generator)  # before sampling, so that bad input fails early
    if encoding is not None:
        _add_shift_variances(exact, problem, encoding)
    if claimed_variance is not None:
        exact.values["variance"] = to_sympy(claimed_variance)
    match problem.ensemble:
        case Circuit() as circuit:
            sampling_result = estimate_circuit_moments(
                problem, circuit, samples=samples, seed=seed, batch=batch, progress=progress
            )
            sigma_threshold = compute_sigma_threshold(
                len(sampling_result.estimates) + sum(not value.is_zero for value in exact.gradient_variances.values())
            )
        case Haar() | Orthogonal():
            sampling_result = estimate_haar_moments(
                problem,
                samples=samples,
                seed=seed,
                generator=parsed_generator,
                order=max_order,
                batch=batch,
                progress=progress,
            )
            sigma_threshold = DEFAULT_SIGMA_THRESHOLD
        case Matchgate():
            sampling_result = estimate_matchgate_moments(
                problem, samples=samples, seed=seed, generator=parsed_generator, batch=batch, progress=progress
            )
            sigma_threshold = DEFAULT_SIGMA_THRESHOLD
        case _:
            raise make_unhandled_value_error(problem.ensemble, "ensemble", "The sampler")
    if encoding is not None:
        sampling_result.estimates.update(
            estimate_shift_variances(problem, encoding, samples=samples, seed=seed, batch=batch, progress=progress)
        )
    if exact.values["mean"] is None:
        _validate_acceptance(problem, sampling_result)
    # An even moment is a mean square, so it needs the same relative precision as a variance.
    even_moments = {f"moment_{t}" for t in range(2, max_order + 1, 2)}
    comparisons = {
        name: compare_estimate(
            value,
            sampling_result.estimates[name],
            sampling_result.sample_count,
            is_variance=name.endswith("variance") or name in even_moments,
            sigma_threshold=sigma_threshold,
        )
        for name, value in exact.values.items()
    }
    gradient_comparisons = {
        name: compare_estimate(
            exact.gradient_variances.get(name), estimate, sampling_result.sample_count, sigma_threshold=sigma_threshold
        )
        for name, estimate in sampling_result.gradient_variances.items()
    }
    enclosures = _build_enclosures(exact.bounds, sampling_result, sigma_threshold)
    if not enclosures and exact.failure_reasons:
        comparisons |= {
            name: compare_estimate(None, estimate, sampling_result.sample_count)
            for name, estimate in sampling_result.estimates.items()
            if name.startswith("renormalised_")
        }
    return Simulation(
        problem,
        sampling_result,
        int(seed),
        comparisons,
        enclosures,
        exact.first_order_variance,
        claimed_variance is not None,
        gradient_comparisons,
        sigma_threshold,
        " ".join(dict.fromkeys(exact.failure_reasons)) or None,
    )


@dataclass
class _ExactValues:
    """The exact engine's results for one simulation. A value that it cannot compute is None or absent."""

    values: dict[str, sympy.Expr | None] = field(default_factory=dict)
    gradient_variances: Mapping[str, sympy.Expr] = field(default_factory=dict)
    bounds: Renormalised | None = None
    first_order_variance: sympy.Expr | None = None
    failure_reasons: list[str] = field(default_factory=list)

    @contextmanager
    def record_failure(self) -> Iterator[None]:
        """Suppress and record the errors that mean that valid input has no exact value. Other errors propagate."""
        try:
            yield
        except (TooLargeError, UnsupportedError) as error:
            self.failure_reasons.append(str(error))


def _compute_exact_values(problem: Problem, order: int, generator: ObservableLike | None) -> _ExactValues:
    """Compute each group of exact values separately, so that one past a limit does not discard the others."""
    names = ["mean", "variance"]
    if isinstance(problem.ensemble, Haar | Orthogonal | Matchgate):
        names.append("gradient_variance")
    if isinstance(problem.ensemble, Circuit | Matchgate) and not problem.rule.accepts_all:
        names.append("acceptance")
    generator_names = [] if generator is None else ["generator_gradient_variance"]
    moment_names = [f"moment_{t}" for t in range(2, order + 1)]
    exact = _ExactValues(dict.fromkeys([*names, *generator_names, *moment_names]))
    with exact.record_failure():
        moments = Moments(problem)
        for name in names:
            exact.values[name] = getattr(moments, name)
    if exact.failure_reasons:  # the remaining values depend on the same computation
        return exact
    if generator is not None:
        exact.values["generator_gradient_variance"] = moments.gradient_variance_for(generator)
    if order >= 2:
        exact.values["moment_2"] = moments.second_moment
    if order >= 3:
        with exact.record_failure():
            exact.values.update(zip(moment_names, HigherMoments(problem, order).moments[1:], strict=True))
    if problem.circuit:
        with exact.record_failure():
            exact.gradient_variances = moments.gradient_variances
    with exact.record_failure():
        exact.bounds = moments.renormalised
        exact.first_order_variance = moments.collect_values(["first_order_variance"])["first_order_variance"]
    return exact


def _add_shift_variances(exact: _ExactValues, problem: Problem, generator: ObservableLike) -> None:
    """Add Var(f(x + t) - f(x)) to `exact` for each shift t, from the Fourier spectrum of `generator`."""
    exact.values.update(dict.fromkeys(DATA_SHIFTS))
    with exact.record_failure():
        spectrum = Moments(problem, encode=generator).fourier_spectrum
        for name, shift in DATA_SHIFTS.items():
            exact.values[name] = 2 * (spectrum.covariance(0, 0) - spectrum.covariance(shift, 0))


def _validate_acceptance(problem: Problem, sampling_result: SamplingResult) -> None:
    """Raise RuleError if no sample passes the postselection. The exact engine checks the problems that it supports."""
    if problem.rule.accepts_all or "renormalised_mean" in sampling_result.estimates:
        return
    acceptance = sampling_result.estimates.get("acceptance")
    if acceptance is None or acceptance.value <= acceptance.rounding**2:
        raise PostselectionError(
            f"The postselection {quote_value(problem.rule)} accepts no outcome in any of the"
            f" {sampling_result.sample_count:,} samples. Use a condition that the input state can satisfy."
        )


def _build_enclosures(
    bounds: Renormalised | None, sampling_result: SamplingResult, sigma_threshold: float
) -> dict[str, Enclosure]:
    """Pair each estimate for the renormalised cost f/s with its proved bounds."""
    if "renormalised_mean" not in sampling_result.estimates or not bounds:
        return {}
    intervals = {
        "renormalised_mean": bounds.mean,
        "renormalised_variance": bounds.variance,
        "renormalised_gradient_variance": (bounds.least_gradient_variance, None),
    }
    return {
        name: Enclosure(low, high, sampling_result.estimates[name], sampling_result.sample_count, sigma_threshold)
        for name, (low, high) in intervals.items()
        if name in sampling_result.estimates and low is not None
    }
