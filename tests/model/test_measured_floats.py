"""Floats that match no simple exact number are taken at their values, and the results are labelled decimals."""

import json
import math
import pickle
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.stats import unitary_group

import reptheory as rt
from reptheory.model.float_recognition import recognise_float
from tests.helpers import oracle as oracle

ETA = 10**-0.3
FORMATS = ["text", "markdown", "latex", "html", "json", "csv"]


def make_random_matrix(rng, row_count, column_count):
    return rng.normal(size=(row_count, column_count)) + 1j * rng.normal(size=(row_count, column_count))


def make_random_density(rng, size, rank):
    factor = make_random_matrix(rng, size, rank)
    unitary = unitary_group.rvs(size, random_state=rng)
    rho = unitary @ (factor @ factor.conj().T) @ unitary.conj().T  # Hermitian only to rounding
    return rho / np.trace(rho)


def assert_close(actual, expected, rel=1e-8):
    assert isinstance(actual, sympy.Float)
    assert float(actual) == pytest.approx(float(expected), rel=rel)


def assert_labelled(result, output_formats=FORMATS):
    for name in output_formats:
        text = result.render(name)
        assert "approximate" in text.lower(), name
        assert not re.search(r"(?<![.\d])\d{13}", text), name


@pytest.mark.parametrize("seed", range(12))
def test_random_matrices_agree_with_oracle(seed):
    rng = np.random.default_rng(seed)
    modes, photons = [(2, 2), (3, 2), (2, 3)][seed % 3]
    size = len(oracle.list_fock_states(modes, photons))
    dtype, rel = (np.complex64, 1e-4) if seed % 4 == 3 else (np.complex128, 1e-8)
    rho = make_random_density(rng, size, rank=1 + seed % size).astype(dtype)
    observable = (5 * make_random_density(rng, size, size) - np.eye(size)).astype(dtype)
    result = rt.moments(rho, observable, modes=modes, photons=photons)
    variance, gradient_variance = oracle.compute_variances(rho, observable, modes, photons)
    assert result.status == "approximate"
    assert_close(result.mean, np.trace(observable).real / size, rel)
    assert_close(result.variance, variance, rel)
    assert_close(result.gradient_variance, gradient_variance, rel)


def test_amplitudes_mixture_and_function_agree_with_oracle():
    rng, basis = np.random.default_rng(1), oracle.list_fock_states(3, 2)
    vector, weights, values = make_random_matrix(rng, 6, 1)[:, 0], rng.dirichlet(np.ones(6)), rng.random(6)
    states = [
        (
            rt.superposition(dict(zip(basis, vector, strict=True))),
            np.outer(vector, vector.conj()) / np.vdot(vector, vector),
        ),
        (rt.mixture(dict(zip(basis, weights, strict=True))), np.diag(weights)),
    ]
    for state, rho in states:
        result = rt.moments(state, lambda s: values[basis.index(tuple(s))])
        assert_close(result.variance, oracle.compute_variances(rho, np.diag(values), 3, 2)[0])
        assert result.problem.rounded == ("state", "observable")
        assert_labelled(result)


@pytest.mark.parametrize(
    "eta", [ETA, np.float32(0.7), np.array(ETA), sympy.Float(ETA), math.sqrt(0.5), np.longdouble(2) ** -0.3]
)
def test_transmittance_is_taken_at_its_value(eta):
    result = rt.moments("1,0,1,0", "n0", transmittance=eta)
    assert_close(result.variance, float(eta) ** 2 / 20)
    assert pickle.loads(pickle.dumps(result)).status == "approximate"


def test_accepts_floats_in_noise_model_and_qobj():
    perceval, qutip = pytest.importorskip("perceval"), pytest.importorskip("qutip")
    result = rt.moments("1,0,1,0", "n0", noise=perceval.NoiseModel(transmittance=ETA))
    assert_close(result.variance, 0.01255943, rel=1e-6)
    observable = ETA * qutip.tensor(qutip.num(3), qutip.qeye(3))
    assert_close(rt.moments("2,0", observable, transmittance="1/2").variance, ETA**2 / 12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("brightness", ETA),
        ("indistinguishability", ETA),
        ("g2", ETA / 10),
        ("efficiencies", [ETA, 0.9]),
        ("input_transmittances", [ETA, 1]),
    ],
)
def test_noise_agrees_with_exact_decimal(name, value):
    result = rt.moments("1,1", "n0^2", **{name: value})
    assert_close(result.variance, rt.moments("1,1", "n0^2", **{name: str(value)}).variance)
    assert_labelled(result)


@pytest.mark.parametrize("seed", range(3))
def test_accepts_singular_gram_matrix(seed):
    vectors = make_random_matrix(np.random.default_rng(seed), 2, 3)
    vectors /= np.linalg.norm(vectors, axis=0)
    gram = vectors.conj().T @ vectors
    result = rt.moments("1,1,1", "n0*n1", overlaps=gram)
    # E|U00 U11|^2 = 1/8 and E U00 U11 conj(U01 U10) = -1/24, summed over the ordered pairs of photons.
    assert_close(result.mean, 6 / 8 - (np.sum(abs(gram) ** 2) - 3) / 24)
    assert_labelled(result)


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
def test_float_unitary_transform_is_approximate_and_matches_oracle(dtype):
    unitary = rt.haar_unitaries(np.random.default_rng(0), 1, modes=3)[0].astype(dtype)
    state = rt.density("1,1,0").transformed(unitary)
    vector = np.array(
        [oracle.compute_amplitude(unitary.astype(complex), s, (1, 1, 0)) for s in oracle.list_fock_states(3, 2)]
    )
    assert np.allclose(oracle.to_array(state), np.outer(vector, vector.conj()), atol=1e-12)
    assert repr(state).startswith("~")
    for derived in (
        state + state,
        -state,
        state @ state,
        state.adjoint(),
        rt.lowering(state),
        pickle.loads(pickle.dumps(state)),
    ):
        assert derived.status == "approximate"
    assert_close(rt.decompose(state).weights[0], 1 / 6, rel=1e-5)
    assert_close(rt.moments(state, "n0").variance, 1 / 18, rel=1e-5)


def test_float_scalars_give_approximate_operators_and_polynomials():
    assert_close((ETA * rt.operator("n0", modes=2, photons=2)).trace(), 3 * ETA)
    assert_close(rt.operator(ETA, modes=2, photons=2).trace(), 3 * ETA)
    polynomial = rt.polynomial(ETA * sympy.Symbol("x") ** 2, "x,y")
    assert_close(polynomial.lowered().expression(), ETA)
    assert_close(polynomial.inner(rt.polynomial("x^2", "x,y") / ETA), 2)
    assert pickle.loads(pickle.dumps(polynomial)).status == "approximate"


def test_accepts_floats_in_generator_and_covariance():
    result = rt.moments("1,0,1,0", "n0")
    assert_close(result.gradient_variance_for(np.diag([ETA, 0, 0, 0])), ETA**2 / 50)
    assert_close(result.covariance(lambda s: ETA * s[1]), -ETA / 60)
    assert result.variance == sympy.Rational(1, 20)


def test_substituted_floats_give_approximate_results():
    problem = rt.read_problem("|1,0> + a|0,1>", "w*n0", parameters="a,w", transmittance="eta")
    result = rt.moments(problem.at(a=ETA, w=math.pi, eta=ETA))
    assert_close(result.variance, (math.pi * ETA) ** 2 / 12)
    assert_labelled(result)
    assert rt.moments(problem.at(a=0.7, w=1 / 3, eta=0.5)).status == "exact"


def test_formulas_tables_and_laws_are_labelled_approximate():
    n, m = sympy.symbols("n m")
    result = rt.moments(photons="n", modes="m", observable="n0^2", transmittance=ETA)
    expected = rt.moments(photons=3, modes=5, observable="n0^2", transmittance=str(ETA)).variance
    assert_close(result.variance.subs({n: 3, m: 5}), expected, rel=1e-7)
    assert_labelled(result)
    options = {"observable": "Z0", "postselect": "dual_rail"}
    result = rt.moments(photons="n", transmittance=ETA, **options)
    assert_close(result.variance.subs(n, 2), ETA**4 * rt.moments(photons=2, **options).variance)
    assert_labelled(result)
    assert_labelled(rt.table(photons=[2, 3], transmittance=[0.5, ETA], **options))
    assert_labelled(rt.explain(photons=2, transmittance=ETA, **options), ["text", "json"])
    laws = rt.asymptotics(1, postselect="dual_rail", transmittance=ETA)
    assert laws.status == "approximate"
    assert_close(laws.variance.base.fraction, ETA**2 * 64 / 729)
    assert_labelled(laws)


def test_higher_moments_are_labelled_approximate():
    result = rt.moments("1,0", np.diag([ETA, 0]), order=4, photons=1)  # the cost is uniform on [0, ETA]
    for order, moment in enumerate(result.moments, 1):
        assert_close(moment, ETA**order / (order + 1))
    assert_close(result.kurtosis, 9 / 5)
    assert_labelled(result)


def test_circuits_and_integrals_are_labelled_approximate():
    result = rt.moments("1,0", "n0", ensemble="mesh", transmittance=ETA)
    assert_close(result.variance, ETA**2 / 8)
    assert_labelled(result)
    integral = rt.integrate(ETA * abs(sympy.IndexedBase("U")[0, 0]) ** 2, modes=2)
    assert_close(integral.value, ETA / 2)
    assert_labelled(integral)


@pytest.mark.parametrize(
    "observable", [ETA * np.eye(3), np.diag([ETA, ETA, np.nextafter(ETA, 1)]), np.diag([ETA, 0, 1])]
)
def test_simulation_agrees_and_variance_is_not_negative(observable):
    result = rt.moments("2,0", observable, order=2)
    assert result.variance >= 0
    assert result.shot_variance >= 0
    assert_labelled(result)
    assert_labelled(rt.explain("2,0", observable), ["text", "json"])
    simulation = rt.simulate("2,0", observable, samples=20_000)
    assert simulation.verdict == "agrees"
    assert json.loads(simulation.render("json"))["status"] == "approximate"
    assert "follow from floats" in simulation.render()


def test_certify_rejects_measured_floats():
    with pytest.raises(rt.InputError, match="measured floats"):
        rt.certify("variance > 0", state="1,0", observable="n0", transmittance=ETA)
    with pytest.raises(rt.InputError, match="must be exact"):
        rt.certify(sympy.Eq(sympy.Symbol("x") * ETA, 0))


@pytest.mark.parametrize("value", [math.nan, math.inf, np.float32("-inf"), complex(1, math.nan)])
def test_rejects_non_finite_floats(value):
    for options in ({"observable": np.diag([value, 0])}, {"observable": "n0", "transmittance": value}):
        with pytest.raises(rt.InputError, match="not finite"):
            rt.moments("1,0", **options)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[ETA, 1e-9], [0, 1 - ETA]], "not Hermitian"),
        ([[ETA, 0], [0, 1 - ETA + 1e-9]], "trace 1.000000001"),
        ([[ETA, 0.5], [0.5, 1 - ETA]], "negative eigenvalue"),
        ([[1 + ETA * 1e-9, 0], [0, -ETA * 1e-9]], "negative eigenvalue"),
    ],
)
def test_rejects_errors_beyond_rounding(matrix, message):
    with pytest.raises(rt.InputError, match=message):
        rt.read_state(matrix, modes=2, photons=1)


def test_random_floats_are_not_recognised():
    rng = np.random.default_rng(0)
    values = [*rng.random(1000), *rng.random(1000, dtype=np.float32)]
    assert not any(map(recognise_float, values))
    assert rt.moments("1,0", "n0", transmittance=0.7).mean == Fraction(7, 20)


def test_circuit_accepts_float32_unitary():
    unitary = unitary_group.rvs(2, random_state=0).astype(np.complex64)
    circuit = rt.Circuit(2, (rt.fixed_unitary((0, 1), unitary),))
    assert_close(rt.moments("1,0", "n0", ensemble=circuit).mean, abs(unitary[0, 0]) ** 2, rel=1e-5)


def test_accepts_operator_hermitian_only_to_rounding():
    hop = rt.operator("adag0*a1", modes=2, photons=1)
    observable = ETA * hop + np.nextafter(ETA, 1) * hop.adjoint()
    assert_close(rt.moments("1,0", observable).variance, ETA**2 / 3)
