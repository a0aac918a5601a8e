"""Formulas in the notation of papers are proved as typed, and wrong or ambiguous ones are not."""

import re

import pytest

import reptheory as rt
from appendix_checks import recheck
from tests.helpers.paper_formulas import PAPER_FORMULAS, PROBLEM

REFUTED_STATEMENTS = [
    (r"\mathrm{Var}[f] = \sum_{k=0}^{n} \frac{\|P_k(\rho)\|^2 \|P_k(O)\|^2}{d_k}", PROBLEM),
    (r"\mathbb{E}[f^2] = \mathbb{E}[f]^2", PROBLEM),
    (r"[R,L] = H", {}),
    (r"[\hat a_i, \hat a_j^\dagger] = 1", {}),
    (r"\mathbb{E}|U_{11}|^4 = \frac{1}{d(d+1)}", {}),
    (r"\mathbb{E}[|U_{ij}|^2 |U_{il}|^2] = \frac{1}{m(m+1)}", {}),
    (r"\mathbb{E}[U_{12} U^\dagger_{12}] = 1/m", {}),
    (r"\mathrm{Wg}([1,1], d) = \mathrm{Wg}([2], d)", {}),
    (r"\|X + Y\|^2 = \|X\|^2 + \|Y\|^2", {}),
    (r"\tilde{x} = x", {"assume": r"real \tilde x"}),
    (r"p_{\mathrm{s}} = p_s", {}),
]
READINGS = [
    (r"\mathbb{E}|U_{13}|^2 = 1/m", "integrate(abs(U[0,2])^2) == 1/m; integers m with m >= 3"),
    (r"\mathbb{E}|U_{11}|^2 = 1/d", "integrate(abs(U[0,0])^2, d) == 1/d; integers d with d >= 1"),
    (r"\mathbb{E} {\left[ |U_{11}|^2 \right]}^2 = m^{-2}", "integrate(abs(U[0,0])^2)^2 == m^(-2);"),
    (r"\mathbb{E}|\eta U_{11}|^2 \, m = \eta^2", "integrate(abs(eta*U[0,0])^2)*m == eta^2;"),
    (r"\frac12 \; \left[\sum_{j=1}^2 j\right]^2 = \frac92", "1/2*Sum(j, (j, 1, 2))^2 == 9/2"),
    (r"[L,R] = H", "L(R(X)) - R(L(X)) == H(X);"),
    (r"H(H+1)^2 = H^3 + 2H^2 + H", "H*(H + 1)^2 == H^3 + 2*H^2 + H; real H"),
    (r"\left. x^3 \right|_{x=1}^{2} = 7", "2^3 - 1^3 == 7"),
    ("real x', N_{\\rm eff}\nx' N_\\text{eff} = N_{\\mathrm{eff}} x^\\prime", "xprime*N_eff == N_eff*xprime;"),
]
REJECTED_STATEMENTS = [
    (r"\mathbb{E}|U_{11}|^2 = 1/N", "has N and no m"),
    (r"|U_{11}|^2 \le 1", "inside an average"),
    (r"\mathbb{E}|U_{00}|^2 = 1/m", "count from 1"),
    (r"\mathbb{E}_{U \sim O(d)}|U_{11}|^2 = 1/d", "Haar-random U"),
    (r"\mathbb{E}[x] = x", "neither an entry"),
    (r"\mathbb{E}(|U_{11}|^2)^2 = 1/m^2", "inside or outside the average"),
    (r"\mathbb{E}[f^3] = 0", "averages of the cost"),
    (r"\mathrm{Wg}([1,2], d) = 0", "cycle type"),
    (r"\sum_{i=1}^n x_i = n x_i", "may depend on i"),
    ("S := x_j\n\\sum_{j=1}^n S = n S", "j is an index"),
    (r"\delta_{ij} (x_i - x_j) = 0", "may depend on i"),
    (r"\hat x \hat p - \hat p \hat x = i", "xhat has an accent"),
    (r"[\hat x, \hat p] = i", "not an operator"),
    (r"z z^* = |z|^2", "star or a bar"),
    (r"\hat a \hat a_1 = \hat a_1 \hat a", "no index"),
    (r"L R = R L", "could be variables"),
    (r"P_k^{(n)}(L(X)) = L(P_k^{(n)}(X))", "on one sector"),
    (r"\|X\|_1^2 \ge 0", "Hilbert-Schmidt"),
    (r"\|X\| \ge 0", "even power"),
    (r"\mathrm{Tr}\, X Y = 0", "inside or outside"),
    (r"\delta_{12} = 0", "variable or a Kronecker delta"),
    (r"\left. d_k \right|_{m=2} = 2k+1", "Cannot substitute for m"),
    ("[L," * 30 + "R" + "]" * 30 + " = 0", "expanded notation"),
]


@pytest.mark.parametrize(("text", "options"), PAPER_FORMULAS)
def test_proves_formula_as_typed(text, options):
    [step] = rt.certify(text, **options)
    assert step.status == "proved"
    assert recheck.check_entry(step.data())[0] != "failed"


@pytest.mark.parametrize(("text", "options"), REFUTED_STATEMENTS)
def test_refutes_wrong_formula(text, options):
    [step] = rt.certify(text, **options)
    assert step.status == "refuted"
    assert recheck.check_entry(step.data())[0] != "failed"


@pytest.mark.parametrize(("text", "expected"), READINGS)
def test_read_as_shows_the_reading(text, expected):
    [step] = rt.certify(text)
    assert (step.status, step.read_as[: len(expected)]) == ("proved", expected)


@pytest.mark.parametrize(("text", "message"), REJECTED_STATEMENTS)
def test_rejects_ambiguous_or_unsupported_notation(text, message):
    with pytest.raises(rt.InputError, match=re.escape(message)):
        rt.certify(text)


def test_bar_closes_after_function_argument_and_opens_inside_brackets():
    [step] = rt.certify(r"|\cos 0| = |2(3|1-2|) - 5|")
    assert step.read_as == "abs(cos(0)) == abs(2*(3*abs(1 - 2)) - 5)"


def test_symbolic_index_must_lie_in_the_matrix():
    [step] = rt.certify(r"\sum_{j=1}^{m+1} \mathbb{E}|U_{1j}|^2 = (m+1)/m")
    assert step.status == "inconclusive"
    assert "undefined" in step.detail
