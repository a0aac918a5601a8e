"""`simulate` on circuits: its derivatives, its verdicts and its reports."""

import json
from dataclasses import replace

import numpy as np
import pytest
import sympy

import reptheory as rt
from simulators.monte_carlo.circuit_estimates import estimate_circuit_moments
from simulators.monte_carlo.circuit_sampler import CircuitRandomValues, CircuitSampler
from simulators.monte_carlo.cost_function import build_cost_function
from simulators.validation.agreement import compare_estimate

MIXED_CIRCUIT = (
    "splitter 0 1 a turns 2; phase 1 p; haar 1 3; permutation 0 1 2 -> 1 2 0; phase 2 pi/3; splitter 2 0 b;"
    " unitary 1 2 [[1, 1], [i, -i]]/sqrt(2); phase 1 q; splitter 0 1 c; phase 3 last"
)


def test_scan_mesh_equals_rectangular_circuit():
    for modes in (2, 3, 6):
        angles = rt.Mesh(modes).draw(np.random.default_rng(modes), 5, "uniform")
        actual = CircuitSampler(rt.Circuit.rectangular(modes)).build_unitaries(CircuitRandomValues(angles, []))
        assert np.allclose(actual, rt.Mesh(modes).unitaries(angles), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("observable", "options"),
    [
        ("X0*Y1 + n0", {"postselect": "dual_rail"}),
        ("n0*n1", {"detectors": "threshold", "efficiencies": "1,1/2,1,3/4", "postselect": "total>=1"}),
        ("n0*n2", {"indistinguishability": "1/2"}),
    ],
)
def test_derivatives_match_finite_differences(observable, options):
    problem = rt.read_problem("1,0,1,0", observable, ensemble=MIXED_CIRCUIT, **options)
    cost, sampler = build_cost_function(problem), CircuitSampler(problem.circuit)
    draw, kernels = sampler.sample_random_values(sampler.spawn_streams([1]), 4), cost.create_kernels()

    def evaluate_shifted(shift):
        return cost.evaluator.evaluate(sampler.build_unitaries(draw._replace(angles=draw.angles + shift)), kernels)

    expected = (
        np.array(
            [
                evaluate_shifted(step).value - evaluate_shifted(-step).value
                for step in 1e-5 * np.eye(draw.angles.shape[1])
            ]
        ).T
        / 2e-5
    )
    assert abs(expected).max() > 1e-3
    assert np.allclose(
        sampler.compute_derivatives(draw, sampler.build_unitaries(draw), evaluate_shifted(0).gradient),
        expected,
        rtol=0,
        atol=1e-8,
    )


def test_samples_are_independent_of_batch_size():
    problem = rt.read_problem("1,0,1,0", "n0", ensemble=MIXED_CIRCUIT + "; haar 0 1 2", postselect="unbunched")
    first, second = (estimate_circuit_moments(problem, problem.circuit, samples=100, batch=batch) for batch in (7, 64))
    assert np.allclose(first.first_costs, second.first_costs, rtol=0, atol=1e-14)


def test_value_with_ten_percent_error_disagrees():
    result = rt.simulate("1,0,1,0", "Z0", ensemble="mesh", depth=3, postselect="dual_rail", samples=60_000)
    assert result.verdict == "agrees"
    assert {"acceptance", "renormalised_variance"} < result.data().keys()
    assert result.sigmas > 4.4
    for name, comparison in (result.comparisons | result.gradient_variances).items():
        for wrong in [comparison.exact * 11 / 10, comparison.exact * 9 / 10, sympy.S.Zero] if comparison.exact else []:
            assert (
                compare_estimate(wrong, comparison.estimate, 60_000, sigma_threshold=result.sigmas).verdict
                == "disagrees"
            ), name
    zero_gradient = result.gradient_variances["phi4"]
    assert (zero_gradient.exact, zero_gradient.reason) == (0, "zero to rounding")
    wrong = compare_estimate(sympy.S.Zero, result.gradient_variances["theta0"].estimate, 60_000)
    assert replace(result, gradient_variances={"theta0": wrong}).verdict == "disagrees"


def test_lossy_circuit_simulation_reports_parameters_and_tests_claimed_variance():
    options = {"ensemble": MIXED_CIRCUIT, "transmittance": "3/4", "postselect": "[3]==0", "samples": 10_000}
    result = rt.simulate("1,0,1,0", "X0 + n1", **options)
    assert result.verdict == "agrees"
    data = json.loads(result.render("json"))
    assert [row["parameter"] for row in data["gradient_variances"]] == ["a", "p", "b", "q", "c", "last"]
    assert "Eq. (4)" not in result.render("text")
    assert "last" in result.render("csv")
    claim = result.comparisons["variance"].exact * sympy.Rational(6, 5)
    assert rt.simulate("1,0,1,0", "X0 + n1", **options, variance=claim).verdict == "disagrees"
    for option in ({"generator": "n0"}, {"order": 3}):
        with pytest.raises(rt.InputError, match=f"`{next(iter(option))}` is for `ensemble='haar'`"):
            rt.simulate("1,0,1,0", "n0", **options, **option)
