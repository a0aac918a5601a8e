"""The simulator with imperfect sources and detectors, against Perceval and against the exact moments."""

import json
import math
import random
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import sympy
from scipy.linalg import expm

import reptheory as rt
from reptheory.inputs.problem_input import read_problem
from simulators.monte_carlo.cost_function import build_cost_function
from simulators.monte_carlo.haar_estimates import estimate_haar_moments
from simulators.monte_carlo.random_unitaries import haar_unitaries
from simulators.validation.agreement import compare_estimate
from tests.helpers.simulation import evaluate_cost


def sample_unitaries(modes, count=1, seed=0):
    return haar_unitaries(np.random.default_rng(seed), count, modes=modes)


@pytest.mark.parametrize("seed", range(40))
def test_noisy_distribution_matches_perceval(seed):
    pcvl = pytest.importorskip("perceval")
    rng = random.Random(seed)
    state = rng.choice([(1, 1, 0), (1, 0, 1, 0), (1, 1, 1), (2, 0, 1), (0, 2, 0)])
    noise = {
        "brightness": rng.choice([1, 0.8, 0.45]),
        "indistinguishability": rng.choice([1, 0.7, 0.3, 0]),
        "g2": rng.choice([0, 0.1, 0.35]),
        "g2_distinguishable": seed % 2 == 0,
        "transmittance": rng.choice([1, 0.6]),
    }
    detectors, min_detected_photons = rng.choice(["pnr", "threshold"]), rng.choice([0, 1, 2])
    condition = rng.choice([None, "[0]>0", "[0,1]==1", "[2]<2 & [1]<2"])
    [unitary] = sample_unitaries(len(state), seed=seed)

    processor = pcvl.Processor("SLOS", pcvl.Unitary(pcvl.Matrix(unitary)), noise=pcvl.NoiseModel(**noise))
    for mode in range(len(state) if detectors == "threshold" else 0):
        processor.add(mode, pcvl.Detector.threshold())
    if condition:
        processor.set_postselection(pcvl.PostSelect(condition))
    processor.min_detected_photons_filter(min_detected_photons)
    processor.with_input(pcvl.BasicState(state))
    perceval_result = processor.probs(precision=0)
    acceptance = perceval_result["global_perf"]

    # With random weights, one mean tests the entire distribution.
    weights = {tuple(outcome): Fraction(rng.randrange(1, 1000), 1000) for outcome in perceval_result["results"]}
    kets = {outcome: ",".join(map(str, outcome)) for outcome in weights}
    observable = " + ".join(f"{weights[s]}*|{ket}><{ket}|" for s, ket in kets.items()) or "1"
    rule = " & ".join(filter(None, [condition, min_detected_photons and f"total>={min_detected_photons}"])) or None
    actual = evaluate_cost(
        read_problem(state, observable, postselect=rule, detectors=detectors, **noise), unitary[None]
    )
    expected = sum(p * weights[tuple(outcome)] for outcome, p in perceval_result["results"].items())
    assert (actual.value[0], actual.acceptance[0]) == pytest.approx((expected * acceptance, acceptance), abs=1e-12)


@pytest.mark.parametrize("state", ["|1,0,1> + i|0,2,0>", "|2,1,0>"])
def test_unequal_losses_match_perceval_loss_channels(state):
    pcvl = pytest.importorskip("perceval")
    input_transmittances, efficiencies, [unitary] = [0.5, 0.9, 0.7], [0.8, 1, 0.3], sample_unitaries(3)
    processor = pcvl.Processor("SLOS", 3)
    for mode, transmittance in enumerate(input_transmittances):
        processor.add(mode, pcvl.LC(1 - transmittance))
    processor.add(0, pcvl.Unitary(pcvl.Matrix(unitary)))
    for mode, transmittance in enumerate(efficiencies):
        processor.add(mode, pcvl.LC(1 - transmittance))
    processor.min_detected_photons_filter(0)
    superposed = pcvl.StateVector([1, 0, 1]) + 1j * pcvl.StateVector([0, 2, 0])
    processor.with_input(superposed if "+" in state else pcvl.BasicState([2, 1, 0]))
    expected = sum(p * (s[0] ** 2 + s[1] * s[2]) for s, p in processor.probs(precision=0)["results"].items())
    problem = read_problem(state, "n0^2 + n1*n2", input_transmittances=input_transmittances, efficiencies=efficiencies)
    assert evaluate_cost(problem, unitary[None]).value[0] == pytest.approx(expected, abs=1e-12)


def test_complex_overlaps_give_triad_phase():
    overlaps = "[[1,1/2,i/2],[1/2,1,(1+i)/3],[-i/2,(1-i)/3,1]]"
    gram = np.array([[1, 1 / 2, 0.5j], [1 / 2, 1, (1 + 1j) / 3], [-0.5j, (1 - 1j) / 3, 1]])
    [u], orders = sample_unitaries(3), list(permutations(range(3)))
    # Output j holds photon a[j] in the bra and photon b[j] in the ket.
    expected = sum(
        np.prod([u[j, a[j]].conj() * u[j, b[j]] * gram[a[j], b[j]] for j in range(3)]) for a in orders for b in orders
    )
    assert evaluate_cost(read_problem("1,1,1", "n0*n1*n2", overlaps=overlaps), u[None]).value[0] == pytest.approx(
        expected
    )


def test_gaussian_truncation_error_is_within_its_bound():
    problem, unitary_batch = (
        read_problem("coherent(1/3),thermal(1/8),squeezed(1/15)", "n0^2", transmittance="1/2"),
        sample_unitaries(3, 8),
    )
    mean, pair = unitary_batch[:, 0, 0] / 6**0.5, unitary_batch[:, 0, 2] ** 2 * 2 / 15
    number = (abs(unitary_batch[:, 0, 1]) ** 2 / 8 + abs(unitary_batch[:, 0, 2]) ** 2 / 15) / 2 + abs(mean) ** 2
    wick = number + 2 * number**2 + abs(pair + mean**2) ** 2 - 2 * abs(mean) ** 4
    truncation_error, truncation = (
        wick - evaluate_cost(problem, unitary_batch).value,
        build_cost_function(problem).truncation,
    )
    assert (
        truncation_error.min() > 0
        and truncation.cost_bound / 1000 < truncation_error.max() < truncation.cost_bound < 1e-4
    )


@pytest.mark.parametrize(
    "options",
    [
        {
            "state": "2,0,1",
            "indistinguishability": "1/2",
            "g2": "1/5",
            "brightness": "4/5",
            "efficiencies": "1,1/2,2/3",
        },
        {"state": "1,1,1", "overlaps": "[[1,1/2,i/2],[1/2,1,0],[-i/2,0,1]]", "g2": "1/5", "detectors": "threshold"},
        {"state": "coherent(1),1,squeezed(1)", "photons": 3, "input_transmittances": "1/2,2/3,1"},
    ],
)
def test_gradients_match_finite_differences(options):
    problem, [u] = read_problem(observable="n0*n1 - n2", postselect="total>=2 & [0]<2", **options), sample_unitaries(3)
    step = 1e-6j * np.array([[1, 2j, 0.5], [-2j, -1, 1 + 1j], [0.5, 1 - 1j, 0.3]])
    result = evaluate_cost(problem, np.array([u, expm(step) @ u, expm(-step) @ u]))
    for values, gradient in ((result.value, result.gradient), (result.acceptance, result.acceptance_gradient)):
        assert (values[1] - values[2]) / 2 == pytest.approx(np.vdot(gradient[0], step @ u).real, rel=1e-6)


def test_estimates_are_independent_of_batch_size():
    problem = read_problem("1,1,0", "n0*n1", indistinguishability="1/2", g2="1/10", postselect="total>=2")
    first, second = (estimate_haar_moments(problem, samples=300, order=3, batch=batch).estimates for batch in (7, 2048))
    assert first == second


@pytest.mark.parametrize(
    "options",
    [
        {"state": "thermal(1000),0"},
        {"state": "coherent(100000),0"},
        {"photons": 12, "transmittance": "1/2"},
        {"photons": 7, "g2": "1/10"},
    ],
)
def test_rejects_oversized_noisy_problem(options):
    with pytest.raises(rt.TooLargeError):
        build_cost_function(read_problem(observable="n0", **options))


def generate_problem(seed):
    """Return the options of a small problem that combines several kinds of noise."""
    rng = random.Random(seed)

    def draw_transmittances(count):
        return ",".join(rng.choice(["1", "1/2", "4/5"]) for _ in range(count))

    def select_randomly(**options):
        return {name: value for name, value in options.items() if rng.random() < 0.4}

    observables = ["n0", "n0*n1 - n2", "n0^2", "click(0) + 2*click(1)*click(2)", "parity(0)*n1", "|1,0><1,0|"]
    if seed % 3 == 0:
        source_options = rng.choice(
            [
                {"state": "|1,0,1> + i|0,2,0>"},
                {"state": "|1,0,0> + |0,1,0> + |1,1,1> - 2|2,0,1>"},
                {"state": "squeezed(1),squeezed(1/2),0", "photons": 4},
                {"state": "coherent(2),thermal(1),1", "photons": 3},
            ]
        )
    elif seed % 3 == 1:
        source_options = {
            "state": rng.choice(["1,1,0", "2,0,1", "1,1,1"]),
            "g2": 0,
            "g2_distinguishable": rng.random() < 0.5,
        }
        source_options |= select_randomly(
            brightness="3/4", indistinguishability=rng.choice(["1/2", "1/4", "0"]), g2="1/2"
        )
        if source_options["g2"]:  # g2 doubles the maximum photon number
            source_options["state"] = rng.choice(["1,1,0", "2,0,0"])
    else:
        overlaps = rng.choice(["[[1,1/2,i/2],[1/2,1,(1+i)/3],[-i/2,(1-i)/3,1]]", "[[1,1,0],[1,1,0],[0,0,1]]"])
        source_options = {"state": "1,1,1", "overlaps": overlaps} | select_randomly(brightness="2/3")
    rule = rng.choice(["unbunched", "total>=2", "[0,1]==1", "[2]<2 & total<3", "total==2 | [0]>0"])
    noise = select_randomly(
        transmittance="2/3",
        input_transmittances=draw_transmittances(3),
        efficiencies=draw_transmittances(3),
        detectors="threshold",
    )
    if "photons" in source_options:  # the exact engine does not support this pair
        noise.pop("input_transmittances", None)
    if seed % 3 == 0 and "detectors" not in noise:
        observables += ["X0 + n2", "adag0^2*a1*a2 + adag1*adag2*a0^2"] * 2
    return {"observable": rng.choice(observables), **source_options, **noise, **select_randomly(postselect=rule)}


@pytest.mark.parametrize("seed", range(24))
def test_exact_moments_agree_on_random_noisy_problems(seed):
    result = rt.simulate(**generate_problem(seed), samples=6000, seed=seed, generator="n0 + X0")
    assert result.verdict == "agrees", result


def test_gaussian_state_agrees_and_reports_truncation():
    result = rt.simulate("coherent(1/4),squeezed(1/20)", "n0^2", transmittance="4/5", samples=4000)
    assert result.verdict == "agrees", result
    assert f"more than {result.data()['truncation']['photons']} photons" in " ".join(result.render().split())
    wrong = rt.simulate(result.problem, samples=4000, variance=result.comparisons["variance"].exact * 6 / 5)
    assert wrong.verdict == "disagrees"


def test_command_checks_higher_moments(run_cli):
    problem = ["--state", "1,0,1,0", "--observable", "n0", "--postselect", "dual_rail"]
    result = run_cli("simulate", *problem, "--order", 4, "--samples", 30_000, "--format", "json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["verdict"]) == (0, "agrees")
    assert [data[f"moment_{t}"]["exact"] for t in (2, 3, 4)] == ["23/420", "2/105", "139/17325"]


def test_error_bars_of_higher_moments_have_nominal_coverage():
    problem = read_problem("1,1", "|1,1><1,1|")  # f = (2x - 1)^2 for a uniform x, so E f^t = 1 / (2t + 1)
    runs = [estimate_haar_moments(problem, samples=2500, seed=seed, order=4).estimates for seed in range(300)]
    for t in (3, 4):
        result, exact = [run[f"moment_{t}"] for run in runs], sympy.Rational(1, 2 * t + 1)
        scores = np.array([abs(x.value - float(exact)) / x.standard_error for x in result])
        assert 0.61 < (scores < 1).mean() < 0.75 and 0.92 < (scores < 2).mean() < 0.99
        assert "disagrees" not in {compare_estimate(exact, x, 2500).verdict for x in result}
        assert {compare_estimate(exact * 3 / 2, x, 2500).verdict for x in result} == {"disagrees"}


def test_moment_dominated_by_rare_samples_is_inconclusive():
    problem = read_problem("1,0,0,0,0,0,0,0", "n0")  # f ~ Beta(1, 7), so E f^t = 1 / C(t + 7, 7)
    for seed in range(40):
        result = estimate_haar_moments(problem, samples=600, seed=seed, order=5).estimates["moment_5"]
        assert (
            compare_estimate(sympy.Rational(1, math.comb(12, 7)), result, 600, is_variance=False).verdict
            == "inconclusive"
        )
