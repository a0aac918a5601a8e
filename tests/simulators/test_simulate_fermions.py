"""The determinant sampler for fermions."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import special_ortho_group, unitary_group

import reptheory as rt
from reptheory.errors import TooLargeError
from tests.helpers.openfermion_circuits import draw_problem, lift_generator, lift_unitary
from tests.helpers.simulation import evaluate_cost


@pytest.mark.parametrize("seed", range(12))
def test_cost_and_gradient_agree_with_openfermion(seed):
    rng, modes = np.random.default_rng(seed), 4 + seed // 8
    transmittance = Fraction(2, 3) if seed % 4 > 1 else None
    options, ket, observable = draw_problem(
        rng, modes, 2 + seed // 4 % 2, postselect=seed % 2, transmittance=transmittance
    )
    matrices = [group.rvs(modes, random_state=rng) for group in (unitary_group, special_ortho_group)]
    unitary = [*matrices, np.eye(modes)][seed % 3]  # most minors of the identity are singular
    generator = rng.normal(size=(modes, modes)) + 1j * rng.normal(size=(modes, modes))
    generator -= generator.conj().T
    actual = evaluate_cost(rt.read_problem(**options), unitary[None])
    output = lift_unitary(unitary, range(modes), modes) @ ket
    assert actual.value[0] == pytest.approx(np.vdot(output, observable @ output).real, abs=1e-10)
    expected = 2 * np.vdot(output, observable @ lift_generator(generator, range(modes), modes) @ output).real
    assert np.vdot(actual.gradient[0], generator @ unitary).real == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {"generator": "adag0*a2 + adag2*a0", "postselect": "dual_rail"},
        {"transmittance": "3/4", "order": 3},
        {"ensemble": "mesh", "postselect": "[0,1]==1", "efficiencies": "1,1/4,1,4/9"},
        {"ensemble": "rotation 0 2 a; haar 3 0 1; rotation 2 1 b", "input_transmittances": "1,1/4,1,4/9"},
    ],
)
def test_simulation_agrees_with_exact_values(options):
    state, observable = "|1,1,0,0> + 2|0,1,1,0> + I|0,0,1,1>", "n0*n3 + adag0*a2 + adag2*a0"
    simulation = rt.simulate(state, observable, statistics="fermion", samples=20_000, **options)
    assert simulation.verdict == "agrees"


def test_simulation_refutes_the_bosonic_variance():
    bosonic_variance = rt.moments("1,0,1,0", "n0*n1").variance
    simulation = rt.simulate("1,0,1,0", "n0*n1", statistics="fermion", samples=20_000, variance=bosonic_variance)
    assert simulation.verdict == "disagrees"


@pytest.mark.parametrize(("particles", "modes"), [(20, 40), (29, 30)])
def test_rejects_too_many_minors(particles, modes):
    with pytest.raises(TooLargeError, match=f"{particles} fermions in {modes} modes"):
        rt.simulate(photons=particles, modes=modes, observable="n0", statistics="fermion")
