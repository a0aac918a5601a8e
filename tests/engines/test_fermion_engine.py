"""Haar moments of fermions, against reference values, OpenFermion, and explicit loss modes."""

from itertools import product

import numpy as np
import pytest
import sympy

import reptheory as rt
from reptheory.engines.spectral_bounds import compute_spectral_interval
from reptheory.exact.surd import Surd
from reptheory.model.observables import build_postselected_matrix
from reptheory.results.law_extrapolation import _split_hermitian_terms
from tests.helpers import fermion_oracle

m, n = sympy.symbols("m n")
QUANTITIES = ("mean", "variance", "gradient_variance")
PAIR = "(|1,1,0,0> + |0,0,1,1>)"


def compute_moments(*arguments, **options):
    return rt.moments(*arguments, statistics="fermion", **options)


def get_values(result, names=QUANTITIES):
    return [getattr(result, name) for name in names]


@pytest.mark.parametrize(
    ("state", "observable", "postselect", "expected"),
    [
        ("1,0,1,0", "n0", None, "1/2 1/20 1/40"),
        ("1,0,1,0", "Z0", "dual_rail", "0 2/15 1/15"),
        ("1,0,1,0", "1", "dual_rail", "2/3 1/45 1/60"),
        (PAIR, "n0*n1", None, "1/6 1/72 1/96"),
        (
            "|1,1,0,0,0> + |1,0,0,1,0> + |0,1,1,0,0> + |0,0,1,1,0>",
            "adag0*adag2*a3*a1 + adag1*adag3*a2*a0",
            None,
            "0 1/45 16/1125",
        ),
    ],
)
def test_moments_match_reference_values(state, observable, postselect, expected):
    assert list(map(str, get_values(compute_moments(state, observable, postselect=postselect)))) == expected.split()


@pytest.mark.parametrize("seed", range(16))
def test_random_problem_matches_openfermion(seed):
    openfermion = pytest.importorskip("openfermion")
    rng = np.random.default_rng(seed)
    modes, particles, postselect, accepts = [
        (4, 2, "dual_rail", lambda s: s[0] + s[1] == 1),
        (5, 2, "[0,2]<=1", lambda s: s[0] + s[2] <= 1),
        (5, 3, None, lambda s: True),
        (5, 4, "[1]==1 | [3]==0", lambda s: s[1] or not s[3]),
    ][seed % 4]

    def to_matrix(operator):
        return openfermion.get_sparse_operator(operator, modes).toarray()

    def build_kets(count):
        patterns = fermion_oracle.list_basis(modes, count)
        creators = (openfermion.FermionOperator([(i, 1) for i in range(modes) if s[i]]) for s in patterns)
        return patterns, np.array([to_matrix(creator)[:, 0] for creator in creators]).T

    texts, operator = [], openfermion.FermionOperator()
    for degree in (1, 1, 2, 2, 2, 3):
        indices, actions = rng.integers(modes, size=2 * degree), rng.permutation([0, 1] * degree)
        letters = list(zip(indices.tolist(), actions.tolist(), strict=True))
        real, imaginary = rng.integers(1, 4, size=2).tolist()
        operator += openfermion.FermionOperator(letters, complex(real, imaginary))
        texts.append(f"({real} + {imaginary}*I)*" + "*".join(f"{('a', 'adag')[x]}{i}" for i, x in letters))
        texts.append(f"({real} - {imaginary}*I)*" + "*".join(f"{('adag', 'a')[x]}{i}" for i, x in reversed(letters)))
    (basis, kets), (_, lower_kets) = build_kets(particles), build_kets(particles - 1)
    projector = np.diag([float(bool(accepts(s))) for s in basis])
    observable = (
        projector @ kets.T @ to_matrix(operator + openfermion.hermitian_conjugated(operator)) @ kets @ projector
    )
    amplitudes = rng.integers(-2, 3, size=(len(basis), 2)) @ [1, 1j] if seed < 12 else np.eye(len(basis))[seed % 5]
    state = rt.superposition({s: f"{c.real:.0f} + {c.imag:.0f}*I" for s, c in zip(basis, amplitudes, strict=True)})
    annihilators = [lower_kets.T @ to_matrix(openfermion.FermionOperator([(i, 0)])) @ kets for i in range(modes)]
    density = np.outer(amplitudes, amplitudes.conj()) / np.vdot(amplitudes, amplitudes)
    expected = fermion_oracle.compute_haar_moments(density, observable, annihilators)
    result = compute_moments(state, " + ".join(texts), postselect=postselect)
    matrix_result = compute_moments(state, result.problem.build_observable_matrix())
    assert get_values(matrix_result) == get_values(result)
    assert list(map(float, get_values(result))) == pytest.approx(expected, abs=1e-10)


def test_known_formulas():
    assert compute_moments(photons="n", modes="m", observable="n0").variance.equals(n * (m - n) / (m**2 * (m + 1)))
    probability = compute_moments(photons="n", modes="m", observable="state")
    for modes, particles in [(4, 2), (5, 4), (3, 3)]:
        expected = (particles + 1) / (sympy.binomial(modes, particles) * sympy.binomial(modes + 1, particles))
        assert probability.second_moment.subs({m: modes, n: particles}) == expected
    assert rt.anticoncentration(f"{PAIR}^2", statistics="fermion") == sympy.Rational(35, 18)


@pytest.mark.parametrize(
    ("observable", "postselect", "modes"),
    [
        ("n0*n1 + adag0*a2 + adag2*a0", None, "m"),
        ("parity(0)*parity(1)*parity(2)", "unbunched", "m"),
        ("n0*n1", None, "n+1"),
        ("n0*n1*n2", None, 5),
        ("n0", "[0,1]==1", "m"),
        ("X0*Z1 + n0", "dual_rail", "2n"),
        ("n0", "rails:3", "3n"),
    ],
)
def test_formula_in_n_matches_the_sum_over_components_on_its_whole_scope(observable, postselect, modes):
    formula = compute_moments(photons="n", modes=modes, observable=observable, postselect=postselect)
    sizes = product(range(1, 6), range(2, 8) if modes == "m" else [None])
    checked_count = 0
    for particles, mode_count in sizes:
        values = {"n": particles} | ({"m": mode_count} if mode_count else {})
        try:
            result = rt.moments(formula.problem.at(**values))
        except rt.InputError:
            continue
        components, checked_count = result.components[1:], checked_count + 1
        variance = sum(component.contribution for component in components)
        gradient = sum(c.contribution * c.casimir for c in components) / sympy.S(result.problem.modes) ** 2
        actual = [value.subs(values) for value in get_values(formula)]
        assert actual == get_values(result) == [result.mean, variance, gradient]
    assert checked_count >= 3


def test_formula_in_m_holds_with_fewer_holes_than_particles():
    problem = {"state": "|1,1,1,0> + 2|0,1,1,1>", "observable": "n0*n1*n2 + w*X0", "postselect": "[2,3]>=1"}
    formula = compute_moments(**problem, modes="m", parameters="w")
    for modes in (4, 5, 6):
        expected = get_values(compute_moments(**problem, modes=modes, parameters="w"))
        assert all((x.subs(m, modes) - y).expand() == 0 for x, y in zip(get_values(formula), expected, strict=True))


def test_many_components_add_up_to_the_closed_sum():
    result = compute_moments(photons=40, observable="Z0*Z1 + n0", postselect="dual_rail")
    assert sum(component.contribution for component in result.components) == result.second_moment


def test_components_stop_at_the_number_of_holes():
    result = compute_moments("1,1,1,0", "n0*n1*n2")
    assert [component.dimension for component in result.components] == [1, 15]
    assert (result.component(2).dimension, result.component(2).contribution) == (0, 0)


def test_generator_covariance_and_shot_variance():
    result = compute_moments("1,0,1,0", "n0")
    assert (result.covariance("n1"), result.shot_variance) == (sympy.Rational(-1, 60), sympy.Rational(1, 5))
    assert result.gradient_variance_for("X0") == result.gradient_variance_for("Z0") == sympy.Rational(4, 75)


@pytest.mark.parametrize("observable", ["X0*Y1 + n0", "adag0*a3 + adag3*a0 + parity(1)", "(n0 + X0)^2"])
def test_spectral_interval_contains_the_eigenvalues(observable):

    result = compute_moments("1,0,1,0", observable, postselect="[0,1,2]>=1")
    interval = compute_spectral_interval(result.problem, result.engine.acceptance)
    eigenvalues = np.linalg.eigvalsh(result.problem.build_observable_matrix().to_sparse().toarray())
    assert float(interval.low) - 1e-9 <= eigenvalues[0] <= eigenvalues[-1] <= float(interval.high) + 1e-9


@pytest.mark.parametrize(
    ("state", "observable", "postselect"),
    [
        ("|1,1,0,1> + 2|0,1,1,1> + I|1,0,1,1>", "n0*n1 + adag0*a2 + adag2*a0", None),
        ("|1,1,0,0> + |0,1,1,0> + |0,0,1,1>", "adag0*a3*n1 + adag3*a0*n1 + n2", "[0,3]<=1"),
        ("1,1,1,0", "|1,0,1,0><0,1,1,0| + |0,1,1,0><1,0,1,0|", "total==2"),
        ("1,0,1,0", "Z0", "dual_rail"),
    ],
)
def test_uniform_loss_matches_the_adjoint_channel_on_dense_matrices(state, observable, postselect):
    eta, lossy = 2 / 3, compute_moments(state, observable, postselect=postselect, transmittance="2/3")
    problem, operator = lossy.problem, np.zeros((16, 16), dtype=complex)
    sectors = [rt.Sector(modes=4, photons=count, statistics="fermion") for count in range(problem.photons + 1)]
    kets = [np.array([fermion_oracle.build_ket(s, 4)[:, 0] for s in sector]).T for sector in sectors]
    for sector, basis in zip(sectors, kets, strict=True):
        rule = problem.rule.substitute_total(sector.photons)
        operator += basis @ build_postselected_matrix(problem.observable, rule, sector).to_sparse() @ basis.T
    for a in fermion_oracle.build_annihilators(4):
        damping = a @ a.T + eta**0.5 * a.T @ a
        operator = damping @ operator @ damping + (1 - eta) * a.T @ operator @ a
    annihilators = [kets[-2].T @ a @ kets[-1] for a in fermion_oracle.build_annihilators(4)]
    density = problem.state.matrix.to_sparse().toarray()
    expected = fermion_oracle.compute_haar_moments(density, kets[-1].T @ operator @ kets[-1], annihilators)
    assert list(map(float, get_values(lossy))) == pytest.approx(expected, abs=1e-12)
    per_mode = compute_moments(state, observable, postselect=postselect, input_transmittances=["2/3"] * 4)
    threshold = compute_moments(state, observable, postselect=postselect, transmittance="2/3", detectors="threshold")
    assert get_values(per_mode) == get_values(threshold) == get_values(lossy)


@pytest.mark.parametrize("modes", ["m", 4])
def test_lossy_formula_scales_with_the_degree(modes):
    sizes = {"photons": "n", "modes": modes, "observable": "n0*n1*n2"}
    lossy, ideal = (compute_moments(**sizes, transmittance=eta).variance for eta in ("1/2", 1))
    assert all((64 * lossy - ideal).subs({m: 4, n: particles}) == 0 for particles in range(1, 5))


@pytest.mark.parametrize(
    ("observable", "postselect"), [(1, "dual_rail"), ("Z0*Z1", "dual_rail"), ("n0", "rails:3"), ("n0*n2", "[0,1]==1")]
)
def test_proved_decay_law_matches_exact_values(observable, postselect):
    laws = rt.asymptotics(observable, postselect=postselect, statistics="fermion", corrections=1)
    exact = compute_moments(photons=400, observable=observable, postselect=postselect)
    for name in ("variance", "gradient_variance", "relative_variance"):
        law = getattr(laws, name)
        expected = (
            law.constant.fraction * law.base.fraction**400 * 400**law.power.fraction * (1 + law.corrections[0] / 400)
        )
        assert law.status == "proved"
        assert float(getattr(exact, name) / expected) == pytest.approx(1, abs=3e-4)


def test_decay_law_of_an_outcome_probability():
    law = rt.asymptotics("state", statistics="fermion").variance  # n^2 / ((2n + 1) C(2n,n)^2), by Stirling's formula
    assert law.data() == {"base": "1/16", "power": "2", "constant": "pi/2", "status": "proved"}


def test_extrapolation_splits_an_observable_into_hermitian_fermionic_terms():
    observable = rt.read_problem("1,1,0", "adag0*a2 + adag2*a0 + n1", statistics="fermion").observable
    expected = [rt.read_problem("1,1,0", x, statistics="fermion").observable for x in ("adag0*a2 + adag2*a0", "2*n1")]
    terms = [term.polynomial for term in _split_hermitian_terms(observable)]
    assert len(terms) == 2
    assert all(x.polynomial in terms or x.polynomial.scale(Surd.from_value(-1)) in terms for x in expected)
