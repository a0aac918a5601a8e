"""Moments over O(m), against a dense float model, closed forms and sampling."""

import json
import math
from functools import reduce
from itertools import combinations, product

import numpy as np
import pytest
import sympy
from scipy.sparse.linalg import LinearOperator, cg

import reptheory as rt
from reptheory.engines.orthogonal.symmetric_tables import SymmetricTables
from reptheory.errors import InputError, TooLargeError
from tests.helpers import fermion_oracle, oracle

m, n = sympy.symbols("m n")


def compute_moments(*arguments, **options):
    return rt.moments(*arguments, ensemble="orthogonal", **options)


def assert_matches_dense_model(result, density, observable, hopping, modes):
    """Project two copies of `density` on the invariants of O(m), for the matrices `hopping(i, j)` of adag_i*a_j."""
    identity, size = np.eye(len(density)), density.size
    rotations = [hopping(i, j) - hopping(j, i) for i, j in combinations(range(modes), 2)]
    generators = [np.kron(x, identity) + np.kron(identity, x) for x in rotations]
    squares = sum(x @ x for x in generators)

    def apply_casimir(vector):
        matrix = vector.reshape(size, size)
        return -(squares @ matrix + matrix @ squares + 2 * sum(x @ matrix @ x.T for x in generators)).ravel()

    def flatten(x):  # rotations keep the symmetric real part and the antisymmetric imaginary part apart
        return (x.real + x.imag).ravel()

    states = np.kron(flatten(density), flatten(density))
    casimir = LinearOperator((size**2,) * 2, apply_casimir, dtype=float)
    states = (states - cg(casimir, apply_casimir(states), rtol=1e-12, atol=1e-12)[0]).reshape(size, size)
    signs = np.kron(*[(-1.0) ** np.rint(np.diag(hopping(0, 0)))] * 2)
    states *= np.equal.outer(signs, signs)
    x, one = flatten(observable), identity.ravel()
    expected = {
        "mean": x @ states @ one,
        "second_moment": x @ states @ x,
        "gradient_variance": sum(g @ x @ states @ (g @ x) for g in generators) / (modes * (modes - 1)),
        "shot_variance": flatten(observable @ observable) @ states @ one - x @ states @ x,
    }
    assert {name: float(getattr(result, name)) for name in expected} == pytest.approx(expected, rel=1e-7, abs=1e-8)


def draw_state(rng, basis):
    """Return the text and the normalised amplitudes of a superposition of up to three kets of `basis`."""
    amplitudes, terms = np.zeros(len(basis), complex), []
    for index in rng.permutation(len(basis))[:3]:
        real, imaginary = rng.integers(1, 3), rng.integers(-1, 2)
        amplitudes[index] = complex(real, imaginary)
        terms.append(f"({real} + ({imaginary})*I)*|{','.join(map(str, basis[index]))}>")
    return " + ".join(terms), amplitudes / np.linalg.norm(amplitudes)


def draw_hermitian_operator(rng, modes, hopping):
    """Return the text and the matrix of a random Hermitian polynomial of degree 2."""
    (i, j), (k, h), (p, q) = (rng.permutation(modes)[:2] for _ in range(3))
    text = (
        f"adag{i}*a{j}*adag{k}*a{h} + adag{h}*a{k}*adag{j}*a{i} + (1+I)*adag{p}*a{q} + (1-I)*adag{q}*a{p} + n{i}*n{p}"
    )
    half = hopping(i, j) @ hopping(k, h) + (1 + 1j) * hopping(p, q)
    return text, half + half.conj().T + hopping(i, i) @ hopping(p, p)


RULES = {
    "fock": lambda s: True,
    "[0]<1 | [1]==1": lambda s: s[0] < 1 or s[1] == 1,
    "[0,2]==1": lambda s: s[0] + s[2] == 1,
    "unbunched": lambda s: max(s) <= 1,
    "dual_rail": lambda s: s[0] + s[1] == 1 == s[2] + s[3],
    "[3,1]>0 & [2,0]<2": lambda s: s[3] + s[1] > 0 and s[2] + s[0] < 2,
}


@pytest.mark.parametrize(
    ("options", "mean", "second_moment"),
    [
        ({"state": "1,1", "observable": "n0*n1"}, "1/2", "3/8"),
        ({"state": "1,0,1,0", "observable": "Z0", "postselect": "dual_rail"}, "0", "22/225"),
        ({"state": "1,0,1,0", "observable": "n0", "statistics": "fermion"}, "1/2", "1/3"),
        ({"state": "1,0,1,0", "observable": "1", "postselect": "dual_rail", "statistics": "fermion"}, "2/3", "22/45"),
    ],
)
def test_model_labelled_reference_values(options, mean, second_moment):
    result = compute_moments(**options)
    assert (result.mean, result.second_moment) == (sympy.Rational(mean), sympy.Rational(second_moment))


@pytest.mark.parametrize(
    ("modes", "photons", "rule"),
    [
        (2, 5, "fock"),
        (2, 4, "[0]<1 | [1]==1"),
        (3, 3, "[0,2]==1"),
        (3, 3, "fock"),
        (4, 2, "unbunched"),
        (4, 2, "dual_rail"),
        (4, 2, "[3,1]>0 & [2,0]<2"),
    ],
)
def test_random_boson_problems_match_dense_model(modes, photons, rule):
    def hopping(i, j):
        return oracle.build_hopping_matrix(i, j, modes, photons)

    rng = np.random.default_rng([modes, photons, len(rule)])
    state, amplitudes = draw_state(rng, oracle.list_fock_states(modes, photons))
    text, observable = draw_hermitian_operator(rng, modes, hopping)
    projector = oracle.build_diagonal_matrix(RULES[rule], modes, photons)
    result = compute_moments(state, text, postselect=rule)
    density = np.outer(amplitudes, amplitudes.conj())
    assert_matches_dense_model(result, density, projector @ observable @ projector, hopping, modes)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("modes", "particles", "rule"),
    [(3, 2, "[0,2]==1"), (5, 3, "fock"), (5, 3, "[3,1]>0 & [2,0]<2"), *((4, 2, rule) for rule in RULES)],
)
def test_random_fermion_problems_match_dense_model(modes, particles, rule, seed):
    def hopping(i, j):
        annihilators = fermion_oracle.build_annihilators(modes)
        return fermion_oracle.restrict_to_sector(annihilators[i].T @ annihilators[j], modes, particles)

    rng, basis = np.random.default_rng([seed, modes, len(rule)]), fermion_oracle.list_basis(modes, particles)
    state, amplitudes = draw_state(rng, basis)
    text, observable = draw_hermitian_operator(rng, modes, hopping)
    projector = np.diag([float(RULES[rule](s)) for s in basis])
    result = compute_moments(state, text, postselect=rule, statistics="fermion")
    density = np.outer(amplitudes, amplitudes.conj())
    assert_matches_dense_model(result, density, projector @ observable @ projector, hopping, modes)


@pytest.mark.parametrize("rule", ["fock", "[0,2]==1"])
def test_lossy_fermions_match_dense_model(rule):
    annihilators, rng = fermion_oracle.build_annihilators(3), np.random.default_rng(5)

    def hopping(i, j):
        return annihilators[i].T @ annihilators[j]

    basis = fermion_oracle.list_basis(3, 2)
    state, amplitudes = draw_state(rng, basis)
    ket = amplitudes @ [fermion_oracle.build_ket(s, 3)[:, 0] for s in basis]

    def apply_loss(density, a):
        no_loss = a @ a.T + math.sqrt(2 / 3) * a.T @ a
        return no_loss @ density @ no_loss + a @ density @ a.T / 3

    density = reduce(apply_loss, annihilators, np.outer(ket, ket.conj()))
    text, observable = draw_hermitian_operator(rng, 3, hopping)
    projector = np.diag([float(RULES[rule](s)) for s in product((0, 1), repeat=3)])
    result = compute_moments(state, text, postselect=rule, statistics="fermion", transmittance="2/3")
    assert_matches_dense_model(result, density, projector @ observable @ projector, hopping, 3)


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
def test_matrix_observable_matches_its_text(statistics):
    options = {"statistics": statistics, "postselect": "[0]<2"}
    expected = compute_moments("|1,1,0> + |0,1,1>", "adag0*a2 + adag2*a0 + n1*n2", **options)
    actual = compute_moments("|1,1,0> + |0,1,1>", expected.problem.build_observable_matrix(), **options)
    assert (actual.variance, actual.shot_variance) == (expected.variance, expected.shot_variance)


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
def test_occupation_follows_beta_distribution(statistics):
    result = compute_moments(photons="n", modes="m", observable="n0", statistics=statistics)
    variance = 2 * n * (m - n) / (m**2 * (m + 2))  # of Beta(n/2, (m-n)/2)
    assert sympy.cancel(result.variance - variance) == 0
    assert sympy.cancel(result.covariance("n1") + variance / (m - 1)) == 0  # the occupations sum to n


def test_fifty_fermions_match_moment_of_determinant():
    result = compute_moments(
        photons=50, modes=100, observable=1, postselect=f"{list(range(50))}==50", statistics="fermion"
    )
    assert result.second_moment == math.prod(sympy.Rational(k * (k + 2), (k + 50) * (k + 52)) for k in range(1, 51))


def test_eight_bosons_match_moment_of_one_entry():
    result = compute_moments("8", 1, postselect="[0]==8", modes="m")
    assert sympy.cancel(result.second_moment - math.prod((2 * k + 1) / (m + 2 * k) for k in range(16))) == 0


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
@pytest.mark.parametrize("rule", ["fock", "[0]==1", "unbunched"])
def test_formulas_hold_from_smallest_mode_count(statistics, rule):
    options = {"statistics": statistics, "postselect": rule}
    formula = compute_moments("1,1", "w*n0*n1 + n1", modes="m", parameters="w", **options)
    assert formula.holds_for == "m >= 2"
    for modes in (2, 3, 4):
        expected = compute_moments("1,1", "3*n0*n1 + n1", modes=modes, **options)
        for name in ("mean", "variance", "gradient_variance", "shot_variance"):
            assert getattr(formula, name).subs({"m": modes, "w": 3}) == getattr(expected, name)


@pytest.mark.parametrize(
    ("state", "options"),
    [
        ("2,1,0,0", {"brightness": "1/2"}),
        ("1,1,0,1", {"statistics": "fermion", "input_transmittances": "1/2,1/3,1,1/2"}),
    ],
)
def test_covariance_of_bounded_and_unbounded_degrees_satisfies_polarisation_identity(state, options):
    x, y = "n0*n1 + adag0*a2 + adag2*a0", "n0*parity(1)*parity(2)*n3"
    first, second, total = (compute_moments(state, text, **options) for text in (x, y, f"{x} + {y}"))
    assert 2 * first.covariance(y) == total.variance - first.variance - second.variance != 0


def test_one_mode_has_constant_cost():
    result = compute_moments("3", "n0^2")
    assert (result.mean, result.variance, result.gradient_variance) == (9, 0, 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_tables_of_single_indices_are_perfect_matchings(sign):
    assert len(SymmetricTables((1,) * 8, sign)) == 7 * 5 * 3


@pytest.mark.parametrize(
    "options",
    [
        {"postselect": "dual_rail", "generator": "2*I*adag0*a3 - 2*I*adag3*a0"},
        {"postselect": "[2,3]<2", "transmittance": "3/4", "detectors": "threshold"},
        {"postselect": "[2,3]<2", "statistics": "fermion", "state": "1,1,1,0", "input_transmittances": "1/2,1,1/2,1"},
    ],
)
def test_simulation_agrees(options):
    problem = {"state": "|1,0,1,0> + |2,0,0,0>", "observable": "n0", "ensemble": "orthogonal"} | options
    result = rt.simulate(**problem, samples=20_000)
    assert result.verdict == "agrees"
    assert result.comparisons["gradient_variance"].exact > 0


def test_reports_name_the_ensemble_and_no_unitary_equation():
    result = compute_moments("1,1", "n0*n1")
    table = rt.table("1,1", "n0*n1", ensemble="orthogonal", postselect="fock")
    for text in (str(result), str(table), json.dumps(result.data()), json.dumps(table.data())):
        assert "orthogonal" in text
        assert "Eq." not in text
    assert table[0].gradient_variance == 1  # f = cos(2t)^2 for the angle t = theta / sqrt(2)


@pytest.mark.parametrize(
    ("options", "conflict"),
    [
        ({"order": 3}, "`order`"),
        ({"indistinguishability": "1/2"}, "`indistinguishability`"),
        ({"g2": "1/100"}, "`g2`"),
        ({"efficiencies": "1/2,1/3"}, "`efficiencies`"),
        ({"state": "coherent(1),0"}, "coherent"),
        ({"state": None, "photons": "n", "postselect": "dual_rail"}, "`photons` as a number"),
    ],
)
def test_rejects_unsupported_options_by_name(options, conflict):
    with pytest.raises(InputError, match="ensemble='orthogonal'") as error:
        compute_moments(**({"state": "1,1", "observable": "n0"} | options))
    assert conflict in str(error.value)


def test_rejects_generator_of_complex_unitaries():
    with pytest.raises(InputError, match="real rotations"):
        compute_moments("1,1", "n0*n1").gradient_variance_for("n0")


def test_rejects_too_many_bosons():
    with pytest.raises(TooLargeError, match="orthogonal"):
        compute_moments(photons=100, observable="Z0", postselect="dual_rail")
