import numpy as np
import pytest
import scipy.stats

import reptheory as rt
from simulators import Amplitudes, Mesh, MeshExperiment, QubitExperiment, haar_unitaries
from simulators.experiments import mesh_experiment
from tests.helpers import oracle as oracle


def make_rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize(
    "state", [(1, 0, 1, 0), (2, 1, 0), (1, 1, 1, 0, 0, 1, 0), (3,), (0, 4), (1, 0, 1, 0, 1, 0, 1, 0)]
)
def test_probabilities_match_perceval(state):
    perceval = pytest.importorskip("perceval")
    kernel, unitaries = (
        Amplitudes(modes=len(state), photons=sum(state)),
        haar_unitaries(make_rng(), 3, modes=len(state)),
    )
    for unitary, actual in zip(unitaries, kernel.probabilities(unitaries, state), strict=True):
        backend = perceval.BackendFactory.get_backend("SLOS")
        backend.set_circuit(perceval.Unitary(perceval.Matrix(unitary)))
        backend.set_input_state(perceval.BasicState(list(state)))
        expected = [backend.probability(perceval.BasicState(s)) for s in kernel.outcomes.tolist()]
        assert np.abs(actual - expected).max() < 1e-12


@pytest.mark.parametrize(
    ("state", "rule"),
    [
        ((2, 1, 0, 0, 0, 0), "dual_rail"),
        ((1, 0, 0, 1, 0, 0), "rails:3"),
        ((1, 2, 0, 0, 0), "unbunched"),
        ((0, 0), "fock"),
        ((1, 1, 0), "[0]>0"),
    ],
)
def test_amplitudes_match_permanents_on_accepted_outcomes(state, rule):
    m, n = len(state), sum(state)
    kernel, (unitary,) = Amplitudes(modes=m, photons=n, postselect=rule), haar_unitaries(make_rng(), 1, modes=m)
    accepted = {s for s, _ in rt.operator(1, modes=m, photons=n).postselected(rule).entries}
    assert set(map(tuple, kernel.outcomes[kernel.kept].tolist())) == accepted
    expected = np.array([oracle.compute_amplitude(unitary, s, state) for s in kernel.outcomes.tolist()])
    assert kernel.amplitudes(unitary[None], state)[0] == pytest.approx(expected, abs=1e-13)
    assert kernel.probabilities(unitary[None], state)[0] == pytest.approx(abs(expected) ** 2 * kernel.kept, abs=1e-13)


@pytest.mark.parametrize("state", [(300, 0), (150, 150), (250, 40)])
def test_probabilities_are_normalized_for_hundreds_of_photons(state):
    total = (
        Amplitudes(modes=2, photons=sum(state))
        .probabilities(haar_unitaries(make_rng(), 64, modes=2), state)
        .sum(axis=1)
    )
    assert total == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("samples", [1, 3])
def test_only_unoccupied_columns_may_be_omitted(samples):
    kernel, full_unitaries = Amplitudes(modes=3, photons=2), haar_unitaries(make_rng(), samples, modes=3)
    assert np.array_equal(
        kernel.probabilities(full_unitaries[:, :, :2], (1, 1, 0)), kernel.probabilities(full_unitaries, (1, 1, 0))
    )
    with pytest.raises(rt.InputError, match="do not fit"):
        kernel.probabilities(full_unitaries[:, :, :2], (1, 0, 1))


def test_sampled_unitaries_have_haar_statistics():
    u = haar_unitaries(make_rng(), 20_000, modes=3)
    assert np.abs(u @ u.conj().transpose(0, 2, 1) - np.eye(3)).max() < 1e-12
    for entry in (u[:, 0, 0], u[:, 1, 2]):
        assert scipy.stats.kstest(abs(entry) ** 2, "beta", (1, 2)).pvalue > 1e-3
        assert scipy.stats.kstest(np.angle(entry), "uniform", (-np.pi, 2 * np.pi)).pvalue > 1e-3
    traces = abs(np.trace(u, axis1=1, axis2=2))
    assert [(traces**2).mean(), (traces**4).mean()] == pytest.approx([1, 2], rel=0.06)  # E|Tr U|^2k = k!
    generator = make_rng()
    assert np.array_equal(np.concatenate([haar_unitaries(generator, size, modes=3) for size in (3, 1, 16)]), u[:20])


def test_mesh_unitary_is_product_of_its_cells():
    mesh = Mesh(5)
    (angles,), expected = mesh.draw(make_rng(), 1, "uniform"), np.eye(5, dtype=complex)
    pairs = iter(angles.reshape(-1, 2))
    for column in range(5):
        for j in range(column % 2, 4, 2):
            theta, phi = next(pairs)
            c, s = np.cos(theta / 2), 1j * np.sin(theta / 2)
            expected[j : j + 2] = np.diag([np.exp(1j * phi), 1]) @ [[c, s], [s, c]] @ expected[j : j + 2]
    assert mesh.unitaries(angles[None])[0] == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("m", [2, 3, 4, 5, 6])
def test_haar_initialization_has_exact_moments(m):
    state, mesh = (1, 1) + (0,) * (m - 2), Mesh(m)
    unitaries, kernel = mesh.unitaries(mesh.draw(make_rng(m), 40_000, "haar")), Amplitudes(modes=m, photons=2)
    assert (abs(unitaries) ** 2).mean(axis=0) == pytest.approx(np.full((m, m), 1 / m), rel=0.025)
    assert (abs(unitaries) ** 4).mean(axis=0) == pytest.approx(np.full((m, m), 2 / m / (m + 1)), rel=0.05)
    for outcome, p in zip(kernel.outcomes.tolist(), kernel.probabilities(unitaries, state).T, strict=True):
        exact = float(rt.moments(state, lambda s, outcome=outcome: int(list(s) == outcome)).second_moment)
        assert abs((p**2).mean() - exact) < 4.5 * (p**2).std() / 200


def test_uniform_beta_and_arcsin_initializations_have_their_distributions():
    for init, distribution in {"uniform": ("uniform", (0, 2 * np.pi)), "beta": ("beta", (0.5, 0.5, 0, np.pi))}.items():
        assert scipy.stats.kstest(Mesh(4).draw(make_rng(), 500, init).ravel(), *distribution).pvalue > 1e-3
    assert scipy.stats.kstest(np.sin(Mesh(4).draw(make_rng(), 500, "Arcsin").ravel()) ** 2, "uniform").pvalue > 1e-3


def compute_reference_loss(experiment, angles, target):
    outcomes = Amplitudes(modes=experiment.modes, photons=experiment.photons, postselect=experiment.postselect).outcomes
    (unitary,) = experiment.mesh.unitaries(angles[None])
    p = np.array([abs(oracle.compute_amplitude(unitary, s, experiment.state)) ** 2 for s in outcomes.tolist()])
    p, q = ((1 - experiment.mixing) * x / x.sum() + experiment.mixing / len(x) for x in (p, target))
    return 1 - np.sqrt(p * q).sum() ** 2


@pytest.mark.parametrize(
    ("photons", "rule", "outcomes", "mixing"),
    [
        (1, "fock", 2, 0),
        (2, "fock", 10, 1e-3),
        (3, "unbunched", 20, 0.2),
        (3, "dual_rail", 8, 1e-3),
        (2, "rails:3", 9, 0),
    ],
)
def test_loss_gradients_match_finite_differences(photons, rule, outcomes, mixing):
    experiment = MeshExperiment(photons=photons, postselect=rule, mixing=mixing)
    angles, targets = experiment.mesh.draw(make_rng(), 11, "uniform"), make_rng(1).random((11, outcomes))
    losses, gradients = experiment.loss(angles, targets)
    assert losses[9] == pytest.approx(compute_reference_loss(experiment, angles[9], targets[9]))
    steps = 1e-6 * np.eye(angles.shape[1])
    differences = [
        compute_reference_loss(experiment, angles[9] + h, targets[9])
        - compute_reference_loss(experiment, angles[9] - h, targets[9])
        for h in steps
    ]
    assert gradients[9] == pytest.approx(np.array(differences) / 2e-6, abs=1e-7)
    assert np.array_equal(experiment.loss(angles[9:10], targets[9:10])[1][0], gradients[9])


@pytest.mark.parametrize("target", ["circuit", "random"])
@pytest.mark.parametrize(("photons", "rails"), [(1, 2), (2, 2), (5, 2), (8, 2), (1, 3), (4, 3), (3, 4)])
def test_walk_kernel_gradients_match_layered_kernel(monkeypatch, photons, rails, target):
    experiment = MeshExperiment(photons=photons, postselect=f"rails:{rails}", init="haar", target=target)
    layered = experiment.gradients(make_rng(), 19)
    monkeypatch.setattr(mesh_experiment, "MIN_DEPTH_FIRST_PHOTONS", 0)
    assert experiment._allocate_kernel_state().depth_first_buffers is not None
    assert experiment.gradients(make_rng(), 19) == pytest.approx(layered, abs=1e-11 * abs(layered).max())


def test_walk_kernel_loss_matches_permanents(monkeypatch):
    monkeypatch.setattr(mesh_experiment, "MIN_DEPTH_FIRST_PHOTONS", 0)
    experiment = MeshExperiment(photons=3, postselect="rails:3")
    angles, targets = experiment.mesh.draw(make_rng(), 1, "uniform"), make_rng(1).random((1, 27))
    assert experiment.loss(angles, targets)[0][0] == pytest.approx(
        compute_reference_loss(experiment, angles[0], targets[0])
    )


def test_memory_estimate_bounds_allocation_for_twenty_dual_rail_photons():
    experiment = MeshExperiment(photons=20, postselect="dual_rail")
    _, walk, work_arrays = experiment._allocate_kernel_state()
    allocated = sum(array.nbytes for array in (*work_arrays, walk.rows, walk.row_gradient, walk.node_gradients))
    assert 0.8 * experiment.bytes_per_worker < allocated <= experiment.bytes_per_worker < 1e9


def test_gradients_are_finite_at_zero_probability_outcomes():
    experiment, targets = MeshExperiment(photons=2, mixing=0), np.array([[1.0] * 10, [0.0] * 9 + [1]])
    losses, gradients = experiment.loss(np.zeros((2, 12)), targets)  # the identity mesh has one outcome
    assert losses == pytest.approx([0.9, 1]) and np.isfinite(gradients).all()


def test_rejects_zero_acceptance():
    angles = np.zeros((1, 12))
    angles[0, 4] = np.pi  # swaps modes 1 and 2, so both photons leave in the first block
    with pytest.raises(rt.InputError, match="undefined"):
        MeshExperiment(photons=2, postselect="dual_rail").loss(angles, np.ones((1, 4)))


def test_qubit_gradients_follow_the_parameter_shift_rule():
    paulis = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    angles, axes = make_rng().random(9) * 6, make_rng().integers(3, size=9)

    def embed_gate(qubit, gate):
        return np.kron(np.kron(np.eye(4 >> qubit), gate), np.eye(1 << qubit))

    def compute_cost(angles):
        qubit_state = [np.cos(np.pi / 8), np.sin(np.pi / 8)]
        state, cz = np.kron(np.kron(qubit_state, qubit_state), qubit_state), np.diag([1, 1, 1, -1])
        for gate, (angle, axis) in enumerate(zip(angles, axes, strict=True)):
            state = embed_gate(gate % 3, np.cos(angle / 2) * np.eye(2) - 1j * np.sin(angle / 2) * paulis[axis]) @ state
            if gate % 3 == 2:
                state = np.kron(cz, np.eye(2)) @ np.kron(np.eye(2), cz) @ state
        return np.vdot(state, embed_gate(0, paulis[2]) @ embed_gate(1, paulis[2]) @ state).real

    expected = [(compute_cost(angles + h) - compute_cost(angles - h)) / 2 for h in np.pi / 2 * np.eye(9)]
    assert QubitExperiment(qubits=3, depth=3).gradients_at(angles[None], axes[None])[0] == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("rule", ["fock", "dual_rail", "[0]<2"])
def test_sample_is_independent_of_its_batch(rule):
    kernel, unitaries = Amplitudes(modes=10, photons=5, postselect=rule), haar_unitaries(make_rng(), 11, modes=10)
    state = (2, 0, 1, 0, 1, 0, 1, 0, 0, 0)
    for method in (kernel.amplitudes, kernel.probabilities):
        assert np.array_equal(method(unitaries[9:], state), method(unitaries, state)[9:])
