"""Explicit fermionic operators, compared with dense Jordan-Wigner matrices."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import sympy

import reptheory as rt
from reptheory.errors import InputError
from tests.helpers.fermion_oracle import build_annihilators, build_ket, draw_factor, list_basis, restrict_to_sector

FERMION = {"statistics": "fermion"}
SIZES = [(2, 1), (3, 2), (4, 2), (4, 3), (5, 2), (5, 3)]


def to_array(x):
    return x.to_fock_matrix().to_sparse().toarray()


def draw_operator(modes, particles):
    rng = np.random.default_rng(10 * modes + particles)
    texts, matrices = zip(*(draw_factor(rng, modes) for _ in range(8)), strict=True)
    return rt.operator(" + ".join(texts), modes=modes, photons=particles, **FERMION), sum(matrices)


def build_casimir_matrix(modes, particles):
    a, pairs = build_annihilators(modes), list(product(range(modes), repeat=2))
    generators = {(i, j): restrict_to_sector(a[i].T @ a[j], modes, particles) for i, j in pairs}
    identity = np.eye(len(generators[0, 0]))
    adjoints = {key: np.kron(g, identity) - np.kron(identity, g.T) for key, g in generators.items()}
    return sum(adjoints[i, j] @ adjoints[j, i] for i, j in pairs)


@pytest.mark.parametrize(("m", "n"), SIZES)
def test_maps_match_jordan_wigner_matrices(m, n):
    (x, matrix), a = draw_operator(m, n), build_annihilators(m)
    hop, block = a[0].T @ a[m - 1], restrict_to_sector(matrix, m, n)
    assert np.allclose(to_array(x), block)
    assert np.allclose(to_array(rt.lowering(x)), restrict_to_sector(sum(b @ matrix @ b.T for b in a), m, n - 1))
    assert np.allclose(to_array(rt.raising(x)), restrict_to_sector(sum(b.T @ matrix @ b for b in a), m, n + 1))
    assert np.allclose(to_array(rt.adjoint_action(0, m - 1, x)), restrict_to_sector(hop @ matrix - matrix @ hop, m, n))
    assert np.allclose(to_array(rt.generator(0, m - 1, modes=m, photons=n, **FERMION)), restrict_to_sector(hop, m, n))
    assert np.allclose(to_array(rt.casimir(x)).ravel(), build_casimir_matrix(m, n) @ block.ravel())
    assert np.allclose(to_array(x @ x.adjoint()), block @ block.conj().T)
    assert np.isclose(complex(x.trace()), np.trace(block))
    assert rt.grading(x) == rt.lowering(rt.raising(x)) - rt.raising(rt.lowering(x))


@pytest.mark.parametrize(("m", "n"), SIZES)
def test_projectors_are_the_eigenprojectors_of_the_casimir(m, n):
    x, _ = draw_operator(m, n)
    values, vectors = np.linalg.eigh(build_casimir_matrix(m, n))
    components = rt.decompose(x)
    assert len(components) == len(set(values.round()))
    for k, component in enumerate(components):
        eigenvectors = vectors[:, values.round() == int(rt.casimir_eigenvalue(k, modes=m, **FERMION))]
        expected = eigenvectors @ eigenvectors.T
        assert eigenvectors.shape[1] == rt.component_dimension(k, modes=m, **FERMION)
        assert np.allclose(np.array(rt.projector(k, modes=m, photons=n, **FERMION).matrix(), dtype=float), expected)
        assert np.allclose(to_array(component).ravel(), expected @ to_array(x).ravel())
        assert rt.raising(rt.lowering(component)) == component * rt.ladder_eigenvalue(k, modes=m, photons=n, **FERMION)
        weights = Counter()
        for (s, t), entry in zip(product(list_basis(m, n), repeat=2), expected.diagonal(), strict=True):
            weights[tuple(np.subtract(s, t).tolist())] += entry
        expected_weights = {weight: round(count) for weight, count in weights.items() if round(count)}
        assert rt.weight_multiplicities(k, modes=m, **FERMION) == expected_weights


@pytest.mark.parametrize(("m", "k"), [(2, 1), (4, 2), (5, 2), (6, 3)])
def test_primitive_basis_spans_the_kernel_of_lowering(m, k):
    basis = rt.primitive_basis(k, modes=m, **FERMION)
    assert not any(map(rt.lowering, basis))
    rank = np.linalg.matrix_rank([to_array(x).ravel() for x in basis])
    assert rank == len(basis) == len(list_basis(m, k)) ** 2 - len(list_basis(m, k - 1)) ** 2


@pytest.mark.parametrize("n", [2, 3])
def test_interferometer_acts_by_minors(n):
    fourier = sympy.Matrix(4, 4, lambda i, j: sympy.I ** (i * j) / 2)
    unitary = fourier * sympy.diag(1, sympy.Matrix([[1, -1], [1, 1]]) / sympy.sqrt(2), 1)
    x, _ = draw_operator(4, n)
    array, subsets = np.array(unitary, dtype=complex), [np.flatnonzero(s) for s in list_basis(4, n)]
    minors = np.array([[np.linalg.det(array[np.ix_(s, t)]) for t in subsets] for s in subsets])
    assert np.allclose(to_array(x.transformed(unitary)), minors @ to_array(x) @ minors.conj().T)


def test_density_follows_the_ascending_order_of_creation_operators():
    ket = (build_ket((1, 1, 0), 3) + 1j * build_ket((0, 1, 1), 3))[:, 0] / np.sqrt(2)
    expected = restrict_to_sector(np.outer(ket, ket.conj()), 3, 2)
    assert np.allclose(to_array(rt.density("|1,1,0> + i|0,1,1>", **FERMION)), expected)


def test_one_hole_in_many_modes_has_two_components():
    weights = rt.decompose(rt.density([1] * 39 + [0], **FERMION)).weights
    assert weights == [sympy.Rational(1, 40), sympy.Rational(39, 40)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rt.density("1,0") + rt.density("1,0", **FERMION), "fermion"),
        (lambda: rt.operator(rt.density("1,0", **FERMION), modes=2, photons=1), "fermion"),
        (lambda: rt.moments("1,1,0", rt.density("1,0,1", **FERMION)), "fermion"),
        (lambda: rt.moments(rt.density("1,0,1", **FERMION), "n0"), "fermion"),
        (lambda: rt.moments(rt.density("1,0,1"), "n0", **FERMION), "fermion"),
        (lambda: rt.projector(1, modes=2, photons=1)(rt.density("1,0", **FERMION)), "fermion"),
        (lambda: rt.raising(rt.density("1,1", **FERMION)), "filled sector"),
        (lambda: rt.projector(2, modes=4, photons=3, **FERMION), r"min\(n, m - n\)"),
        (lambda: rt.ladder_eigenvalue(2, modes=4, photons=3, **FERMION), r"min\(n, m - n\)"),
        (lambda: rt.ladder_eigenvalue("k", modes=2, photons=3, **FERMION), "at most one"),
        (lambda: rt.component_dimension(3, modes=4, **FERMION), "m/2"),
        (lambda: rt.casimir_eigenvalue(3, modes=5, **FERMION), "m/2"),
        (lambda: rt.primitive_basis(2, modes=3, **FERMION), "m/2"),
        (lambda: rt.weight_multiplicities(2, modes=3, **FERMION), "m/2"),
    ],
)
def test_mixed_statistics_and_absent_components_are_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call()
