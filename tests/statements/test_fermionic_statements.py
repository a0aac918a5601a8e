"""Statements with `statistics="fermion"`."""

import re

import numpy as np
import pytest

import reptheory as rt
from tests.helpers.fermion_oracle import build_annihilators, build_ket

FERMION = {"statistics": "fermion"}


@pytest.mark.parametrize(
    "statement",
    [
        r"\{a_i, a_j^\dagger\} = \delta_{ij}",
        "anticommutator(a_i, a_j) == 0",
        "parity(i) == 1 - 2n_i",
        "X0^2 == Z0^2",
        "d(k) == C(m,k)^2 - C(m,k-1)^2",
        "c(k) == 2k(m+1-k)",
        "D == C(m,n)",
        "L(R(X)) - R(L(X)) == (m-2n) X",
        "R(L(P(k,X))) == (n-k)(m-n-k+1) P(k,X)",
        "Sum(P(k,X), (k, 0, m-n)) == X",
        "R^(m-n+1)(X) == 0",
        "trace(R(X)) == (m-n) trace(X)",
        "inner(L(X), L(X)) <= n(m-n+1) inner(X, X)",
    ],
)
def test_fermionic_identity_is_proved_for_fermions_only(statement):
    [verdict] = rt.certify(statement, **FERMION)
    assert verdict.status == "proved"
    assert "fermionic statistics" in verdict.scope
    assert rt.certify(statement, assume="m >= 2, n <= m")[0].status == "refuted"


@pytest.mark.parametrize(
    "statement", ["P(2,X) == 0", "R^(m-n)(X) == 0", "H(X) == (m+2n) X", "inner(R(X), R(X)) >= inner(X, X)"]
)
def test_false_sector_statement_is_refuted(statement):
    assert rt.certify(statement, **FERMION)[0].status == "refuted"


def test_witness_has_the_reported_weight():
    detail = rt.certify("weight(2, X) == 0", assume="m >= 7, n >= 3", **FERMION)[0].detail
    m, n, text, weight = re.match(r"at m = (\d+), n = (\d+), X = (\S+), the left side is (\d+)", detail).groups()
    assert rt.decompose(rt.operator(text, modes=m, photons=n, **FERMION)).weights[2] == int(weight)


@pytest.mark.parametrize("seed", range(20))
def test_verdict_on_two_words_matches_jordan_wigner_matrices(seed):
    rng, a = np.random.default_rng(seed), build_annihilators(4)
    letters = [(f"a{i}", a[i]) for i in range(4)] + [(f"adag{i}", a[i].T) for i in range(4)]
    indices = rng.choice(8, size=4, replace=False)
    words = [[letters[i] for i in order] for order in (indices, rng.permutation(indices))]
    matrices = [np.linalg.multi_dot([matrix for _, matrix in word]) for word in words]
    [verdict] = rt.certify(" == ".join("*".join(name for name, _ in word) for word in words), **FERMION)
    assert verdict.status == ("proved" if np.array_equal(*matrices) else "refuted")
    if verdict.status == "refuted":
        *kets, left, right = re.search(r"<(.*)\|\.\|(.*)> is (\S+) on the left and (\S+) on", verdict.detail).groups()
        bra, ket = (build_ket(list(map(int, text.split(","))), 4)[:, 0] for text in kets)
        assert [int(left), int(right)] == [bra @ matrix @ ket for matrix in matrices]


def test_default_scope_has_only_components_that_exist():
    assert "k <= n, k <= m - n" in rt.certify("casimir(P(k,X)) == c(k) P(k,X)", **FERMION)[0].scope
    assert "m >= 4" in rt.certify("weight(2, |1,1>, modes=m, statistics=fermion) == (m-3)/(m-1)")[0].scope


def test_moments_and_formulas_use_the_statistics():
    assert rt.certify("variance(|1,1,0,0>, n0*n1, statistics=fermion) == 1/45")[0].status == "proved"
    assert rt.certify("weight(1, n0) == C(m-2,n-1) (m-1)/m", assume="n >= 1", **FERMION)[0].status == "proved"
    verdicts = rt.certify(dimension="C(m,k)^2 - C(m,k-1)^2", casimir="2k(k+m-1)", **FERMION)
    assert [verdict.status for verdict in verdicts] == ["proved", "refuted"]
    assert rt.check_casimir("2k(m+1-k)", **FERMION).status == "proved"
    assert (
        rt.certify("D == 6", state=rt.read_problem("1,1,0,0", "n0", **FERMION), variance="1/20")[0].status == "proved"
    )


def test_document_uses_the_statistics(tmp_path):
    paper = tmp_path / "paper.tex"
    paper.write_text(r"\documentclass{article}\begin{document}\[ \{a_i, a_j^\dagger\} = \delta_{ij} \]\end{document}")
    assert [step.status for step in rt.certify(file=paper, **FERMION)] == ["proved"]


@pytest.mark.parametrize("seed", range(12))
def test_word_in_the_ladder_maps_matches_explicit_operators(seed):
    rng = np.random.default_rng(seed)
    m, n, k = [(5, 2, 1), (5, 3, 2), (4, 3, 1), (5, 2, 0)][seed % 4]
    x = rt.decompose(rt.density([1] * n + [0] * (m - n), **FERMION))[k]
    image, text = x, f"P({k}, X)"
    for _ in range(4):
        particles = image.sector.photons
        name = "R" if particles == 0 or (particles < m and rng.integers(2)) else "L"
        image, text = (rt.raising if name == "R" else rt.lowering)(image), f"{name}({text})"
    ratio = image.inner(image) / x.inner(x)
    statement = f"inner({text}, {text}) == {ratio} * weight({k}, X)"
    assert rt.certify(statement, assume=f"m == {m}, n == {n}", **FERMION)[0].status == "proved"
