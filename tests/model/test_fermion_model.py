"""Fermionic input: anticommuting observables, the sector basis, and the input that has no meaning for fermions."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import reptheory as rt
from reptheory.model.observables import build_postselected_matrix
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.statistics import FERMIONS
from reptheory.parsing.observable_parser import parse_operator_expression
from tests.helpers import fermion_oracle


def parse_polynomial(text):
    return parse_operator_expression(text, statistics=FERMIONS).polynomial


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a0*adag0 + adag0*a0", "1"),
        ("a0*adag3", "-adag3*a0"),
        ("adag0*adag0*a1*a2", "0"),
        ("n0^2", "n0"),
        ("(-1)^(n0 + n3)", "(1 - 2*n0)*parity(3)"),
        ("click(2)", "n2"),
        ("adag0*adag1*a1*a0", "n0*n1"),
        ("|1,1,0><0,1,1|", "-adag0*n1*a2"),
    ],
)
def test_mode_operators_anticommute(text, expected):
    assert parse_polynomial(text) == parse_polynomial(expected)


@pytest.mark.parametrize("seed", range(20))
def test_random_operator_and_its_adjoint_match_jordan_wigner_matrices(seed):
    rng, modes = np.random.default_rng(seed), 5
    (a, x), (b, y), (c, z), (d, w) = (fermion_oracle.draw_factor(rng, modes) for _ in range(4))
    expression = parse_operator_expression(f"({a} + 2*{b})*({c} + I*{d} + 1)", statistics=FERMIONS)
    adjoint = replace(expression, polynomial=expression.polynomial.adjoint())
    for particles in (2, 3):
        sector = rt.Sector(modes=modes, photons=particles, statistics="fermion")
        assert list(sector) == fermion_oracle.list_basis(modes, particles)
        expected = fermion_oracle.restrict_to_sector((x + 2 * y) @ (z + 1j * w + np.eye(2**modes)), modes, particles)
        for operator, matrix in ((expression, expected), (adjoint, expected.conj().T)):
            actual = build_postselected_matrix(operator, PostselectionRule(), sector).to_sparse().toarray()
            assert np.allclose(actual, matrix)


def test_matrix_input_uses_the_fermionic_basis():
    matrix = "[[1/2,0,1/2],[0,0,0],[1/2,0,1/2]]"
    problem = rt.read_problem(matrix, matrix, modes=3, photons=2, statistics="fermion")
    expected = rt.read_problem("|1,1,0> + |0,1,1>", "state", statistics="Fermions")
    assert problem.density() == expected.density() == problem.observable == expected.build_observable_matrix()
    assert pickle.loads(pickle.dumps(problem)) == problem


@pytest.mark.parametrize(
    ("state", "observable", "options", "message"),
    [
        ("2,0", "n0", {}, "occupation 2"),
        ("|1,1> + |2,0>", "n0", {}, "occupation 2"),
        ("|n,0>", "n0", {}, "occupation n"),
        ("1,1,0", "|2,0><2,0|", {}, "occupation 2"),
        (None, "|n,0><n,0|", {"photons": "n"}, "occupation n"),
        (None, "n0", {"photons": 3, "modes": 2}, "3 particles in 2 modes"),
        (None, "n0", {"photons": "n", "modes": "n-1"}, "n particles in n - 1 modes"),
        ("1,1", "n0", {"g2": "1/10"}, "`g2`"),
        ("1,1", "n0", {"indistinguishability": "1/2"}, "`indistinguishability`"),
        ("1,1", "n0", {"overlaps": "[[1,0],[0,1]]"}, "`overlaps`"),
        ("squeezed(1/2),0", "n0", {}, "squeezed light"),
    ],
)
def test_rejects_input_without_a_fermionic_meaning(state, observable, options, message):
    with pytest.raises(rt.InputError, match=f"{message}.*`statistics='fermion'`"):
        rt.read_problem(state, observable, statistics="fermion", **options)


def test_rejects_operands_of_the_other_statistics():
    bosonic, fermionic = (rt.read_problem("1,0", "X0", statistics=name) for name in ("boson", "fermion"))
    with pytest.raises(rt.InputError, match="built for bosons"):
        replace(bosonic, statistics=FERMIONS)
    with pytest.raises(rt.InputError, match="built for fermions"):
        rt.read_problem("1,0", fermionic.observable)
    with pytest.raises(rt.InputError, match="built for fermions"):
        rt.read_problem(fermionic.state, "n0")
    with pytest.raises(rt.InputError, match="1 fermion in 2 modes"):
        rt.read_problem(rt.density("1,0"), "n0", modes=2, statistics="fermion")
    with pytest.raises(rt.InputError, match="boson or fermion"):
        rt.read_problem("1,0", "n0", statistics="anyon")
