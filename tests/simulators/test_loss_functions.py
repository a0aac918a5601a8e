"""The loss functions of `scan`, and the gradient variances of the renormalised cost of a circuit."""

import numpy as np
import pytest

import reptheory as rt
import simulators
from simulators.effective.component_norms import compute_effective_diagonal
from simulators.experiments.mesh_experiment import MeshExperiment
from simulators.kernels.amplitudes import Amplitudes

MIXING = 0.01
DEFINITIONS = {
    "bhattacharyya": lambda p, q: 1 - np.sqrt(p * q).sum() ** 2,
    "squared_error": lambda p, q: ((p - q) ** 2).sum(),
    "kl_divergence": lambda p, q: (q * np.log(q / p)).sum(),
    "total_variation": lambda p, q: abs(p - q).sum() / 2,
}


def compute_central_differences(function, point):
    return [(function(point + step) - function(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))]


@pytest.mark.parametrize("name", DEFINITIONS)
def test_loss_and_gradients_match_definition(name):
    experiment = MeshExperiment(photons=2, postselect="unbunched", mixing=MIXING, loss_function=name)
    rng, kernel = np.random.default_rng(0), Amplitudes(modes=4, photons=2, postselect=experiment.rule)
    [angles], target = experiment.mesh.draw(rng, 1, "uniform"), rng.random(experiment.outcomes)

    def compute_probabilities(angles):
        return kernel.probabilities(experiment.mesh.unitaries(angles[None]), experiment.state)[0]

    def compute_loss(weights):
        return DEFINITIONS[name](*((1 - MIXING) * x / x.sum() + MIXING / len(x) for x in (weights, target)))

    [loss], [gradient] = experiment.loss(angles[None], target[None])
    probabilities = compute_probabilities(angles)
    assert loss == pytest.approx(compute_loss(probabilities))
    expected = compute_central_differences(lambda x: compute_loss(compute_probabilities(x)), angles)
    assert gradient == pytest.approx(expected, abs=1e-7)
    diagonal = compute_effective_diagonal(probabilities, target, MIXING, name)
    assert diagonal == pytest.approx(compute_central_differences(compute_loss, probabilities), abs=1e-5)


@pytest.mark.parametrize(
    ("stored", "other"), [(None, "kl_divergence"), ("kl_divergence", None), ("squared_error", "total_variation")]
)
def test_scan_file_rejects_another_loss(tmp_path, stored, other):
    options = {"photons": 2, "postselect": "fock", "samples": 100, "out": tmp_path / "scan.csv", "workers": 1}
    rows = simulators.scan(loss_function=stored, **options).data()
    contents = options["out"].read_bytes()
    assert simulators.scan(loss_function=stored, **options).data() == rows
    with pytest.raises(rt.InputError, match=f"made with loss_function {stored or 'bhattacharyya'}"):
        simulators.scan(loss_function=other, **options)
    assert options["out"].read_bytes() == contents


def test_fit_separates_loss_functions():
    scans = [
        simulators.scan(photons="1..4", postselect="dual_rail", samples=100, loss_function=name, workers=1)
        for name in (None, "squared_error")
    ]
    assert len(simulators.fit(*scans)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"photons": 2, "loss_function": "hinge"}, "must be one of"),
        ({"photons": 2, "loss_function": "kl_divergence", "mixing": 0}, "`mixing` equal to 0"),
        ({"qubits": 3, "loss_function": "squared_error"}, "mesh options"),
    ],
)
def test_invalid_loss_function_is_rejected(options, message):
    with pytest.raises(rt.InputError, match=message):
        simulators.scan(**options)


def test_renormalised_gradient_variance_matches_quadrature():
    # The photon reaches mode 0 with the probability c, and mode 1 with (1 - c)/2, for c = cos^2(t/2).
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    expected = np.var(np.sin(angles) / (1 + np.cos(angles / 2) ** 2) ** 2)
    simulation = simulators.simulate(
        "1,0,0", "n0", postselect="[2]==0", ensemble="splitter 0 1 t; splitter 1 2 pi/2", samples=20_000
    )
    [row] = simulation.data()["renormalised_gradient_variances"]
    assert abs(row["estimate"] - expected) < 4 * row["standard_error"] < expected / 10
    assert simulation.verdict == "agrees"
