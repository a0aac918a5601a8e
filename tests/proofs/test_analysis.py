"""Integrals, series, asymptotic relations, bounds and ball arithmetic, through `certify`."""

import json
import random
import re

import mpmath
import pytest
from flint import acb, fmpq

import reptheory as rt
from appendix_checks.recheck import check_entry
from reptheory.exact.domains import make_symbol
from reptheory.proofs.analysis import relations
from reptheory.proofs.analysis.ball_evaluation import enclose_value
from reptheory.proofs.analysis.expressions import INFINITY, Expression, apply_function, to_expression
from reptheory.proofs.step_budget import StepBudget
from tests.helpers.analytic_statements import make_bound, make_expansion, make_identity

# A textbook statement, its assumptions, and an edit (old, new) that makes it false.
THEOREMS = [
    (r"(m-1) \int_0^1 x^n (1-x)^{m-2} \, dx = 1/\binom{m+n-1}{n}", None, "{m-2}", "{m-1}"),
    (r"\int_0^\infty dt\, t^{a-1} e^{-bt} = \Gamma(a)/b^a", "real a, b, a > 0, b > 0", "b^a", "b"),
    (r"\int_{-\infty}^\infty x^{2n} e^{-x^2} \mathrm{d}x = \frac{(2n)! \sqrt\pi}{4^n n!}", None, "4^n", "2^n"),
    (r"\int_0^1 \frac{dx}{\sqrt{x(1-x)}} = \pi", None, r"\pi", "3"),
    (r"\int_0^1 \int_0^x x y \, dy \, dx = 1/8", None, "1/8", "1/4"),
    (r"\sum_{j=0}^{\infty} \binom{m+j-1}{j} z^j = \frac{1}{(1-z)^m}, \qquad 0 \le z < 1", None, "j-1", "j"),
    (r"\sum_{j=1}^{\infty} j z^j = \frac{z}{(1-z)^2}, \qquad |z| < 1", None, "j=1", "j=2"),
    (r"\sum_{k=1}^\infty \frac{x^k}{k!} = e^x - 1", None, "- 1", "+ 1"),
    (
        r"2^n \binom{3n-1}{n}^{-1} \sim \sqrt{3\pi n} \left(\frac{8}{27}\right)^n \qquad (n \to \infty)",
        None,
        "3n-1",
        "3n",
    ),
    (r"\binom{2r}{r} = \frac{4^r}{\sqrt{\pi r}} \left(1 - \frac1{8r} + O(r^{-2})\right)", "r >= 1", "8r", "9r"),
    (r"\binom{2n}{n} = \Theta(4^n/\sqrt{n})", None, r"\sqrt{n}", "n"),
    (r"\frac{2^n}{4^n-1} = 2^{-n} + O(8^{-n})", "n >= 1", "8^", "9^"),
    (r"\int_0^1 x e^x dx = 1", None, "x e", "e"),
    (r"\ln n = o(\sqrt n)", None, r"\sqrt n", r"\ln n"),
    ("C(m+n-1,n) ~ m^n/n! for m -> oo", None, "n!", "(n+1)!"),
    (r"\lim_{n\to\infty} (1+x/n)^n = e^x", None, "1+x", "1-x"),
    (r"\lim_{n\to\infty} n!/2^n = \infty", None, "n!", "n"),
    ("(1+x)^n >= 1 + n x", "x >= -1", "n x", "n^2 x"),
    ("C(m+n-1,n) >= m^n/n!", None, "m^n", "(m+1)^n"),
    ("(1+1/n)^n <= e", "n >= 1", "e", "2.5"),
    (r"\binom{2n}{n} \le \frac{4^n}{\sqrt{\pi n}}", "n >= 1", r"\pi n", r"\pi (n+1)"),
    (r"n! \le \sqrt{2\pi n} (n/e)^n e^{1/(12n)}", "n >= 1", "12n", "12n+1"),
    (r"\prod_{j=0}^{n-1} \frac{m-j}{m+j} \le e^{-n(n-1)/(m+n)}", "1 <= n <= m", "n(n-1)", "n^2"),
    ("exp(x^2) >= 10^(-9000)", None, "-9000", "9000"),
    ("e^x >= 1 + x", None, ">=", ">"),
    (r"\sqrt{x^2} = |x|", None, "|x|", "x"),
]


def recheck_status(step):
    return check_entry(json.loads(json.dumps(step.data())))[0]


@pytest.mark.parametrize(("statement", "assumptions", "old", "new"), THEOREMS)
def test_proves_theorem_and_refutes_its_mutant(statement, assumptions, old, new):
    [proof], [refutation] = (rt.certify(x, assume=assumptions) for x in (statement, statement.replace(old, new)))
    assert (proof.status, refutation.status) == ("proved", "refuted")
    assert proof.proof
    assert recheck_status(proof) == "incomplete"
    assert recheck_status(refutation) != "failed"


def test_unimodal_bound_has_verified_certificate():
    [step] = rt.certify("C(n,k) <= 2^n")
    assert (step.status, recheck_status(step)) == ("proved", "verified")


def test_proof_names_assumed_theorems():
    [step] = rt.certify("Integral(x^n exp(-x), (x, 0, oo)) == n!")
    assert any("Gamma integral" in theorem for theorem in step.rests_on)
    assert "Gamma integral" in str(step)


@pytest.mark.parametrize(
    ("statement", "assumptions"),
    [
        ("Sum(z^j, (j, 0, oo)) == 1/(1-z)", "z > 1"),
        ("Sum(z^j, (j, 0, oo)) == 1/(1-z)", "-1 <= z < 1"),
        ("Integral(x^(-2), (x, 0, 1)) == -1", None),
        ("Integral(1/x^2, (x, -1, 1)) == -2", None),
        ("Integral(exp(-a x), (x, 0, oo)) == 1/a", "a != 0"),
        ("ln(x^2) == 2 ln(x)", None),
        ("sqrt(x) sqrt(y) == sqrt(x y)", None),
        ("exp(2 pi i)^(1/2) == -1", None),
        ("exp(x)/exp(x) == x/x", None),
        ("log(8) == 3", None),
        ("C(m,n) ~ 2^n for n -> oo", "n <= m"),
        ("(n+1)/n == 1 for n -> oo", "n >= 1"),
        ("Limit(Sum(abs(n - j)/2^j, (j, 0, oo)) - 2n, n, oo) == 5", None),
    ],
)
def test_divergent_undefined_or_ambiguous_statement_is_inconclusive(statement, assumptions):
    assert rt.certify(statement, assume=assumptions)[0].status == "inconclusive"


@pytest.mark.parametrize(
    ("statement", "old", "new"),
    [
        (r"\sin 2x = 2 \sin x \cos x", "= 2", "="),
        (r"e^{ix} = \cos x + i \sin x", "+", "-"),
        (r"\int_0^1 \sqrt{1-x^2} \, dx = \pi/4", r"\pi/4", "0.7854"),
        (r"\sum_{k=1}^\infty 1/k^6 = \pi^6/945", "/945", "/946"),
        (r"\sum_{k=0}^\infty e^{-bk} = 1/(1-e^{-b}), \quad b > 0", "1-", "1+"),
    ],
)
def test_unproved_statement_counts_points_and_its_mutant_is_refuted(statement, old, new):
    [step], [mutant] = rt.certify(statement), rt.certify(statement.replace(old, new))
    assert (step.status, mutant.status) == ("inconclusive", "refuted")
    assert "+/-" in mutant.detail
    assert re.search(r"agree with the statement at \d+ point", step.detail)


def test_balls_contain_mpmath_values():
    x, j = to_expression(make_symbol("x")), to_expression(make_symbol("_j"))
    cases = {
        Expression("Integral", (apply_function("cos", j * j), to_expression(0), x), "_j"): lambda: mpmath.quad(
            lambda t: mpmath.cos(t * t), [0, 0.75]
        ),
        Expression("Sum", (x**j / j**2, to_expression(1), INFINITY), "_j"): lambda: mpmath.polylog(2, 0.75),
        Expression("Sum", (j**-3, to_expression(1), INFINITY), "_j"): lambda: mpmath.zeta(3),
        apply_function("gamma", x) ** x: lambda: mpmath.gamma(0.75) ** 0.75,
    }
    for expression, compute_expected in cases.items():
        ball = acb(enclose_value(expression, {"x": fmpq(3, 4)}, StepBudget())).real
        assert float(ball.rad()) < 1e-3
        assert abs(float(ball.mid()) - compute_expected()) <= float(ball.rad()) + 1e-14


def test_asymptotic_chain_continues_across_lines():
    steps = rt.certify("\\binom{2n}{n} &= \\frac{(2n)!}{n!^2} \\\\\n &\\sim \\frac{4^n}{\\sqrt{\\pi n}}")
    assert [(step.line, step.status) for step in steps] == [(1, "proved"), (2, "proved")]
    assert steps[1].scope.endswith("n -> oo")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (r"\log n / n = 1", "extent of the argument"),
        (r"\ln(x)^2 = 1", "could apply to the argument"),
        (r"\sin^{-1} x = 1", "inverse function"),
        (r"\int x \, dx = 1", "both limits"),
        (r"\int_0^1 d x \, dx = d/2", "differential or a product"),
        (r"e^x = 1 + x + O(x^2)", "which variable"),
        (r"\frac{n}{m} \sim 1", "which variable"),
        (r"\sin x \sim x \quad (x \to 0)", "only tend to infinity"),
    ],
)
def test_rejects_ambiguous_notation(statement, message):
    with pytest.raises(rt.InputError, match=message):
        rt.certify(statement)


@pytest.mark.parametrize("make_statement", [make_bound, make_identity, make_expansion])
def test_random_verdicts_agree_with_mpmath(make_statement, monkeypatch):
    monkeypatch.setattr(relations, "_POINTS_BEFORE_PROOF", 0)  # false statements must reach the proof methods
    rng, statuses = random.Random(3), set()
    for _ in range(4):
        statement, assumptions, find_violation = make_statement(rng)
        [step] = rt.certify(statement, assume=assumptions or None)
        statuses.add(step.status)
        assert step.status == "inconclusive" or (step.status == "proved") == (find_violation() is None), statement
    assert {"proved", "refuted"} <= statuses
