import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reptheory as rt
from reptheory.inputs.problem_input import read_problem
from simulators import Amplitudes, MeshExperiment, fit, scan
from simulators.effective.component_norms import compute_effective_diagonal
from simulators.monte_carlo.sparse_matrices import build_observable_matrix
from simulators.sample_statistics import MomentAccumulator
from tests.helpers import oracle as oracle
from tests.helpers import strategies as strategies


@pytest.mark.parametrize("rule", ["fock", "unbunched", "dual_rail"])
@pytest.mark.parametrize("photons", [2, 3, 4, 5, 6])
def test_simulation_agrees_in_each_subspace(rule, photons):
    samples = 5000 if rule == "fock" else 40_000
    result = rt.simulate(photons=photons, observable="n0", postselect=rule, samples=samples, seed=photons)
    assert result.verdict == "agrees", result


@pytest.mark.parametrize(
    ("state", "observable", "rule"),
    [
        ("3,0,1", "n0*n1 + parity(2)", None),
        ("|1,0,1,0> + i|0,1,0,1>", "Z0*Z1", "dual_rail"),
        ("1,1,0,0", "X0*Y1 + adag0*a2 + adag2*a0", "[0,1]>0"),
        ("[[1/2, 1/4], [1/4, 1/2]]", "n0", None),
    ],
)
def test_simulation_agrees_for_general_states_and_observables(state, observable, rule):
    sizes = {"modes": 2} if state.startswith("[") else {}
    result = rt.simulate(state, observable, postselect=rule, samples=30_000, generator="n0", **sizes)
    assert [comparison.verdict for comparison in result.comparisons.values()] == ["agrees"] * 4, result


@pytest.mark.parametrize(
    ("extra_arguments", "exit_status", "verdict"),
    [
        ([], 0, "agrees"),
        (["--variance", "1.1*31/2100"], 1, "disagrees"),
        (["--variance", "0.9*31/2100"], 1, "disagrees"),
        (["--variance", "0"], 1, "disagrees"),
        (["--samples", 100], 3, "inconclusive"),
    ],
)
def test_verdict_determines_exit_status(run_cli, extra_arguments, exit_status, verdict):
    problem = ["--state", "1,0,1,0", "--observable", "n0", "--postselect", "dual_rail"]
    samples = [] if "--samples" in extra_arguments else ["--samples", 50_000]
    result = run_cli("simulate", *problem, *samples, "--seed", 1, *extra_arguments, "--format", "json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["verdict"]) == (exit_status, verdict)
    assert data["gradient_variance"].keys() >= {"exact", "estimate", "standard_error"}
    assert data["renormalised_variance"]["first_order_approximation"] == "5/84"


def test_error_bars_have_nominal_coverage():
    runs = [rt.simulate("1,1,0", "n0", postselect="unbunched", samples=2000, seed=seed) for seed in range(300)]
    for name in ("mean", "variance", "gradient_variance"):
        result = [run.comparisons[name] for run in runs]
        scores = np.array([abs(c.estimate.value - float(c.exact)) / c.estimate.standard_error for c in result])
        assert 0.60 < (scores < 1).mean() < 0.76 and 0.91 < (scores < 2).mean() < 0.99, name
    assert "disagrees" not in {run.verdict for run in runs}


def test_results_are_independent_of_batch_size():
    runs = [rt.simulate("2,1,0", "X0", samples=2500, seed=7, batch=batch).data() for batch in (1, 37, 2048)]
    assert runs[0] == runs[1] == runs[2]


def test_heavy_tailed_estimate_is_inconclusive():
    verdicts = {rt.simulate("5,0,0,0,0,0", "|5><5|", samples=1000, seed=seed).verdict for seed in range(20)}
    assert verdicts == {"inconclusive"}


@pytest.mark.parametrize(("state", "observable"), [("1,1", "n0 + n1"), ("0,0", "1"), ("3,", "n0"), ("1,1", "n0")])
def test_exact_zero_variance_agrees(state, observable):
    result = rt.simulate(state, observable, samples=1000)
    assert (result.comparisons["variance"].exact, result.verdict) == (0, "agrees")


@given(strategies.sectors, st.data())
def test_observable_matrix_matches_oracle(sector, data):
    m, n = sector
    text, expected = data.draw(strategies.observables(m, n))
    problem = read_problem((n, *[0] * (m - 1)), text)
    matrix, scale = build_observable_matrix(problem.observable, np.array(oracle.list_fock_states(m, n), dtype=np.int16))
    assert np.allclose(matrix.toarray() * scale, expected)


@pytest.mark.parametrize(("rule", "mixing"), [("fock", 0.0), ("unbunched", 1e-3), ("dual_rail", 0.3)])
def test_effective_observable_reproduces_loss_gradient(rule, mixing):
    experiment, rng = MeshExperiment(photons=3, postselect=rule, mixing=mixing), np.random.default_rng(0)
    kernel, mesh = Amplitudes(modes=6, photons=3, postselect=rule), experiment.mesh
    angles, target = mesh.draw(rng, 1, "uniform"), rng.random(experiment.outcomes)

    def compute_probabilities(shift):
        return kernel.probabilities(mesh.unitaries(angles + shift), experiment.state)

    steps = 1e-6 * np.eye(mesh.parameters)
    linear = (
        (compute_probabilities(steps) - compute_probabilities(-steps))
        @ compute_effective_diagonal(compute_probabilities(0)[0], target, mixing)
        / 2e-6
    )
    assert np.allclose(linear, experiment.loss(angles, target[None])[1][0], atol=1e-8)


def test_effective_weights_match_oracle():
    experiment, kernel = (
        MeshExperiment(photons=2, postselect="unbunched"),
        Amplitudes(modes=4, photons=2, postselect="unbunched"),
    )
    unitaries = experiment.mesh.unitaries(experiment.mesh.draw(np.random.default_rng(5), 2, "uniform"))
    diagonal = compute_effective_diagonal(*kernel.probabilities(unitaries, experiment.state), 1e-3)
    values = dict(zip(map(tuple, kernel.outcomes.tolist()), diagonal, strict=True))
    matrix = oracle.build_diagonal_matrix(lambda s: values.get(s, 0), 4, 2)
    expected = [np.linalg.norm(space.T @ matrix.ravel()) ** 2 for _, space in oracle.compute_casimir_eigenspaces(4, 2)]
    actual = rt.effective_weights(photons=2, postselect="unbunched", samples=2, seed=5)
    assert np.allclose(actual.weights["unbunched"][0], expected)
    assert math.isclose(sum(row["mean_share"] for row in actual.data()), 1)
    assert "local diagnostic" in actual.render()


def test_rejects_oversized_simulation():
    with pytest.raises(rt.TooLargeError):
        rt.simulate(photons=30, observable="n0")
    with pytest.raises(rt.TooLargeError):
        rt.effective_weights(photons=12)


def test_renormalised_variance_is_variance_of_ratio():
    # One photon, accepted in two of four modes: f/s = |u0|^2 / (|u0|^2 + |u1|^2) is uniform, while f has variance 3/80.
    result = rt.simulate("1,0,0,0", "n0", postselect="[0,1]==1", samples=20_000).data()["renormalised_variance"]
    assert abs(result["estimate"] - 1 / 12) < 4 * result["standard_error"] < 0.003


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=5), min_size=2, max_size=4))
def test_merged_accumulators_match_central_moments(batches):
    first, *others = (MomentAccumulator.from_samples(np.array(batch_values, dtype=float)) for batch_values in batches)
    total, values = sum(others, first), np.concatenate(batches)
    assert (total.sample_count, total.mean) == (len(values), pytest.approx(values.mean()))
    assert total.central_sums == pytest.approx(
        {p: ((values - values.mean()) ** p).sum() for p in range(2, 7)}, abs=1e-7
    )


def test_results_survive_pickling():
    scanned = scan(photons="1..6", postselect="dual_rail", samples=20)
    simulated = rt.simulate("1,0,1,0", "sqrt(2)*n0", postselect="dual_rail", samples=600)
    for result in (scanned, fit(scanned), simulated, rt.effective_weights(photons=2, samples=2)):
        copy = pickle.loads(pickle.dumps(result))
        assert (copy.data(), copy.render()) == (result.data(), result.render())
