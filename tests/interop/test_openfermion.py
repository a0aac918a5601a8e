"""OpenFermion's operators as observables, and OpenFermion as an outside oracle for matchgate moments."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
import sympy
from scipy import sparse

import reptheory as rt
from reptheory.errors import InputError

of = pytest.importorskip("openfermion")
compute_result = partial(rt.moments, statistics="fermion", ensemble="matchgate")


def build_matrix(operator, modes):
    return of.get_sparse_operator(of.jordan_wigner(operator), modes)


def average_two_copies(density, modes):
    """Return the projection of rho (x) rho on the kernel of the Casimir of so(2m), and the generators."""
    generators = [build_matrix(of.MajoranaOperator(pair, 0.5j), modes) for pair in combinations(range(2 * modes), 2)]
    identity = sparse.identity(2**modes)
    doubled = [(sparse.kron(g, identity) + sparse.kron(identity, g)).tocsr() for g in generators]

    def apply_casimir(matrix):
        commutators = [(g, g @ matrix - matrix @ g) for g in doubled]
        return sum(g @ x - x @ g for g, x in commutators)

    # Conjugate gradients remove the part in the image of the Casimir, which is positive semidefinite.
    def apply_flat(vector):
        return apply_casimir(vector.reshape(4**modes, -1)).ravel()

    pair = np.kron(density, density).ravel()
    casimir = sparse.linalg.LinearOperator((len(pair),) * 2, apply_flat, dtype=complex)
    image_part, status = sparse.linalg.cg(casimir, apply_flat(pair), rtol=1e-12)
    assert status == 0
    return (pair - image_part).reshape(4**modes, -1), generators


@pytest.mark.parametrize("seed", range(4))
def test_random_matchgate_problem_agrees_with_openfermion(seed):
    rng, modes = np.random.default_rng(seed), 2 + seed % 2
    amplitudes = rng.integers(1, 4, 2**modes) + 1j * rng.integers(-2, 3, 2**modes)
    patterns = [tuple(map(int, f"{index:0{modes}b}")) for index in range(2**modes)]
    creators = [of.FermionOperator([(j, 1) for j in range(modes) if s[j]]) for s in patterns]
    vector = sum(c * build_matrix(x, modes).toarray()[:, 0] for c, x in zip(amplitudes, creators, strict=True))
    operator = of.FermionOperator()
    for length in rng.integers(1, 2 * modes + 1, 20):
        term = [(int(index) // 2, int(index) % 2) for index in rng.permutation(2 * modes)[:length]]
        operator += of.FermionOperator(term, complex(*rng.integers(-2, 3, 2)))
    operator += of.hermitian_conjugated(operator)
    pair, generators = average_two_copies(np.outer(vector, vector.conj()) / np.vdot(vector, vector), modes)

    def compute_product_mean(x, y):
        return sparse.kron(x, y).multiply(pair.T).sum().real

    matrix = build_matrix(operator, modes)
    derivatives = [1j * (g @ matrix - matrix @ g) for g in generators]
    expected = [
        compute_product_mean(matrix, sparse.identity(2**modes)),
        compute_product_mean(matrix, matrix),
        np.mean([compute_product_mean(x, x) for x in derivatives]),
    ]
    state = rt.superposition(dict(zip(patterns, amplitudes.tolist(), strict=True)))
    result = compute_result(state, operator if seed < 2 else of.get_majorana_operator(operator))
    assert list(map(float, (result.mean, result.second_moment, result.gradient_variance))) == pytest.approx(expected)


@pytest.mark.parametrize("ensemble", ["haar", "orthogonal", "matchgate"])
def test_operators_equal_their_text(ensemble):
    operator = of.FermionOperator("0^ 2", 0.5j) + of.FermionOperator("2^ 0", -0.5j) + of.FermionOperator("1^ 2^ 2 1")
    expected = rt.read_problem("1,0,1", "i/2*adag0*a2 - i/2*adag2*a0 + n1*n2", statistics="fermion", ensemble=ensemble)
    for value in (operator, of.get_majorana_operator(operator)):
        result = compute_result("1,0,1", value, ensemble=ensemble)
        assert result.problem.observable.polynomial == expected.observable.polynomial
        assert (result.variance, result.status) == (rt.moments(expected).variance, "exact")


def test_hubbard_model_with_a_symbolic_coefficient():
    interaction = sympy.Symbol("u")
    operator = of.fermi_hubbard(2, 1, 1.0, 0.0) + of.FermionOperator("0^ 0 1^ 1", interaction)
    text = "u*n0*n1 - adag0*a2 - adag2*a0 - adag1*a3 - adag3*a1"
    expected = compute_result("1,1,0,0", text, parameters="u").variance
    assert sympy.expand(compute_result("1,1,0,0", operator, parameters="u").variance - expected) == 0


def test_rounding_error_is_symmetrised_and_labelled():
    value = 0.123456789012345
    operator = of.FermionOperator("0^ 1", value) + of.FermionOperator("1^ 0", np.nextafter(value, 1))
    result = compute_result("1,0,0", operator)
    assert (result.status, float(result.variance)) == ("approximate", pytest.approx(value**2 / 10))


@pytest.mark.parametrize(
    ("operator", "options", "message"),
    [
        (of.FermionOperator("0^ 0"), {"statistics": "boson", "ensemble": "haar"}, "FermionOperator.*boson"),
        (of.MajoranaOperator((0, 3), 1j), {"ensemble": "haar"}, "changes the fermion number"),
        (of.MajoranaOperator((0, 3)), {}, "not Hermitian"),
        (of.FermionOperator("0^ 1", 0.123456789), {}, "not Hermitian"),
        (of.FermionOperator("2^ 2"), {}, "acts on mode 2"),
        (of.QubitOperator("Z0"), {}, "OpenFermion's QubitOperator"),
        (of.BosonOperator("0^ 0"), {}, "OpenFermion's BosonOperator"),
    ],
)
def test_unsupported_operator_is_rejected_by_name(operator, options, message):
    with pytest.raises(InputError, match=message):
        compute_result("1,0", operator, **options)
