import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import reptheory as rt
from reptheory import lowering as L
from reptheory import raising as R
from tests.helpers import oracle as oracle
from tests.helpers import strategies as strategies
from tests.helpers.oracle import to_array

operator_pairs = strategies.sectors.flatmap(lambda s: st.tuples(strategies.operators(*s), strategies.operators(*s)))


@pytest.mark.parametrize(("m", "n"), [*strategies.SMALL_SECTORS, (3, 0)])
def test_basis_order_matches_oracle(m, n):
    assert list(rt.Sector(modes=m, photons=n)) == oracle.list_fock_states(m, n)


@given(operator_pairs)
def test_operator_arithmetic_matches_dense_matrices(pair):
    x, y = pair
    a, b = to_array(x), to_array(y)
    assert to_array(x @ y - 2 * x.adjoint() + y / "3i") == pytest.approx(a @ b - 2 * a.conj().T + b / 3j)
    assert complex(x.trace()) == pytest.approx(np.trace(a))
    assert complex(x.inner(y)) == pytest.approx(np.vdot(a, b))
    assert rt.operator(x.matrix(), modes=x.sector.modes, photons=x.sector.photons) == x
    assert hash(x + y) == hash(y + x)


@given(strategies.sectors.flatmap(lambda s: st.tuples(st.just(s), strategies.observables(*s))))
def test_parsed_observable_matches_oracle_matrix(case):
    (m, n), (text, matrix) = case
    assert to_array(rt.operator(text, modes=m, photons=n)) == pytest.approx(matrix, abs=1e-9)


@given(operator_pairs)
def test_ladder_maps_match_their_definitions(pair):
    x, _ = pair
    m, n, a = x.sector.modes, x.sector.photons, to_array(x)
    assert to_array(L(x)) == pytest.approx(
        sum(
            oracle.build_annihilation_matrix(i, m, n) @ a @ oracle.build_annihilation_matrix(i, m, n).T
            for i in range(m)
        )
    )
    annihilators = [oracle.build_annihilation_matrix(i, m, n + 1) for i in range(m)]
    assert to_array(R(x)) == pytest.approx(sum(d.T @ a @ d for d in annihilators))


@given(operator_pairs, st.data())
def test_sl2_relations_and_equivariance(pair, data):
    x, y = pair
    m, n = x.sector.modes, x.sector.photons
    assert L(R(x)) - R(L(x)) == rt.grading(x)
    assert rt.grading(R(x)) - R(rt.grading(x)) == 2 * R(x)
    assert rt.grading(L(x)) - L(rt.grading(x)) == -2 * L(x)
    assert R(L(x)).inner(y) == L(x).inner(L(y))
    i, j = (data.draw(st.integers(0, m - 1)) for _ in "ij")
    e = rt.generator(i, j, modes=m, photons=n)
    assert rt.adjoint_action(i, j, x) == e @ x - x @ e
    for step in (L, R):
        assert step(rt.adjoint_action(i, j, x)) == rt.adjoint_action(i, j, step(x))


@given(operator_pairs)
def test_projectors_are_complete_orthogonal_and_idempotent(pair):
    x, y = pair
    components, other_components = rt.decompose(x), rt.decompose(y)
    assert sum(components) == x
    for k, component in enumerate(components):
        assert rt.casimir(component) == component * rt.casimir_eigenvalue(k, modes=x.sector.modes)
        assert R(L(component)) == component * rt.ladder_eigenvalue(k, modes=x.sector.modes, photons=x.sector.photons)
        assert [
            projection == component if j == k else not projection
            for j, projection in enumerate(rt.decompose(component))
        ] == [True] * len(components)
        assert all(component.inner(other) == 0 for j, other in enumerate(other_components) if j != k)


@pytest.mark.parametrize(("m", "n"), [(1, 2), (3, 0), (2, 3), (3, 3), (4, 2), (4, 3)])
def test_projector_matrices_match_casimir_eigenprojectors(m, n):
    for k, (value, vectors) in enumerate(oracle.compute_casimir_eigenspaces(m, n)):
        matrix = np.zeros((len(vectors),) * 2)
        for index, entry in rt.projector(k, modes=m, photons=n).matrix().todok().items():
            matrix[index] = entry
        assert np.allclose(matrix, vectors @ vectors.T)
        assert (rt.component_dimension(k, modes=m), rt.casimir_eigenvalue(k, modes=m)) == (vectors.shape[1], int(value))


@pytest.mark.parametrize(("m", "k"), [(1, 0), (1, 2), (2, 3), (3, 2)])
def test_primitive_basis_spans_kernel_of_lowering_map(m, k):
    basis = rt.primitive_basis(k, modes=m)
    assert len(basis) == len(oracle.list_fock_states(m, k)) ** 2 - (
        len(oracle.list_fock_states(m, k - 1)) ** 2 if k else 0
    )
    assert k == 0 or not any(L(x) for x in basis)
    assert not basis or np.linalg.matrix_rank([to_array(x).ravel() for x in basis]) == len(basis)


def build_cayley_unitary(m, entries):
    """An exact complex unitary."""
    a = sympy.Matrix(m, m, lambda i, j: entries[i * m + j] + sympy.I * entries[-1 - i * m - j] * int(bool(i < j)))
    skew = a - a.H
    return ((sympy.eye(m) - skew) * (sympy.eye(m) + skew).inv()).expand().applyfunc(sympy.radsimp).expand()


@given(st.sampled_from([(2, 2), (2, 3), (3, 2)]), st.lists(st.integers(-2, 2), min_size=9, max_size=9), st.data())
def test_variance_is_invariant_under_exact_mode_transformation(sector, entries, data):
    m, n = sector
    unitary = build_cayley_unitary(m, entries)
    rho = rt.density(data.draw(strategies.states(m, n))[0])
    x = rt.operator(data.draw(strategies.observables(m, n))[0], modes=m, photons=n)
    u = np.array(unitary.tolist(), dtype=complex)
    fock_unitary = np.array(
        [
            [oracle.compute_amplitude(u, s, t) for t in oracle.list_fock_states(m, n)]
            for s in oracle.list_fock_states(m, n)
        ]
    )
    assert to_array(x.transformed(unitary)) == pytest.approx(
        fock_unitary @ to_array(x) @ fock_unitary.conj().T, abs=1e-8
    )
    expected = rt.moments(rho, x).variance
    assert (
        rt.moments(rho.transformed(unitary), x).variance == expected == rt.moments(rho, x.transformed(unitary)).variance
    )


def test_operators_are_immutable_and_validate_their_sector():
    x = rt.operator("n0", modes=2, photons=2)
    with pytest.raises(AttributeError):
        x.sector = None
    with pytest.raises(TypeError):
        x.entries[(2, 0), (2, 0)] = 1
    with pytest.raises(rt.InputError, match="same sector"):
        x + rt.operator("n0", modes=3, photons=1)
    with pytest.raises(TypeError):
        rt.Sector(2, 3)
    assert np.int64(2) * x == x + x
