"""Quotients of powers, products, nested sums and their notation, against direct evaluation with `Fraction`."""

import itertools
import json
import math
import random

import pytest

import reptheory as rt
from appendix_checks.recheck import check_entry
from reptheory.errors import InputError
from tests.helpers.random_identities import GENERATORS, evaluate_statement, perturb_statement

RECHECKED_STATEMENTS = [
    ("(2^n-3)^2 > 0", None),
    ("1/(2^n-3) - 1/(2^n+3) == 6/(4^n-9)", None),
    ("(1-x^(2n))/(1-x^n) == 1+x^n", "0 < x < 1, n >= 1"),
    ("1/(2+(-1)^n) == (2-(-1)^n)/3", None),
    ("(2^k-1)/(2^n-1) <= 2^(k-n)", "n >= 1"),
    ("Sum(H_k, (k,1,n)) == (n+1) H_n - n", None),
    ("Sum(H_k^2, (k,1,n)) == (n+1) H_n^2 - (2n+1) H_n + 2n", None),
    ("Sum((-1)^k C(n,k) H_k, (k,0,n)) == -1/n", "n >= 1"),
    ("Sum(Sum(1/(j+k+1), (j,0,k)), (k,0,n)) == Sum(Sum(1/(j+k+1), (k,j,n)), (j,0,n))", None),
    ("n!! (n-1)!! == n!", None),
    (r"\prod_{j=0}^{n-1} \frac{m-j}{m+j} = \binom{m}{n} / \binom{m+n-1}{n}", "n <= m"),
]


def certify_one(statement, assume=None):
    [step] = rt.certify(statement, assume=assume, max_photons=2)
    return step


def recheck_step(step):
    return check_entry(json.loads(json.dumps(step.data())))[0]


@pytest.mark.parametrize(("statement", "assume"), RECHECKED_STATEMENTS)
def test_proof_passes_recheck(statement, assume):
    step = certify_one(statement, assume)
    assert (step.status, recheck_step(step)) == ("proved", "verified")


@pytest.mark.parametrize(
    ("statement", "assume"),
    [
        ("(d^n-1)/(d^(2n)-1) <= 1/d^n", ["integer d", "d >= 2, n >= 1"]),
        ("Sum(2^k/((2^k-1)(2^(k+1)-1)), (k,1,n)) == 1 - 1/(2^(n+1)-1)", None),
        ("Sum(C(n,k)^2 H_k, (k,0,n)) == C(2n,n) (2 H_n - H_(2n))", None),
        (r"\sum_{1 \le i < j \le n} \frac{1}{j-i} = n H_n - n", None),
        (r"\sum_{j=0}^n [j \le k] = k+1", None),
        (r"\sum_k d_k^{(n)} = D^2", None),
        (r"\sum_k \sum_j \binom{n}{k} \binom{k}{j} = 3^n", None),
        (r"\prod_{j=1}^{n} (1-q^j) \prod_{j=1}^n (1+q^j) = \prod_{j=1}^{n} (1-q^{2j})", None),
        (r"\prod_{j=1}^{n} \frac{j}{n} = \frac{n!}{n^n}", "n >= 1"),
        (r"\sum_{n_1+\dots+n_m=n} \frac{n!}{n_1! \cdots n_m!} = m^n", None),
        (r"\sum_{s_1+\cdots+s_m=n} \prod_{i=1}^m \binom{r}{s_i} = \binom{mr}{n}", None),
        ("integrate(U[0,0]^n conj(U[0,0])^k) == KroneckerDelta(n, k)/D", None),
    ],
)
def test_proves_statement_without_failing_recheck(statement, assume):
    step = certify_one(statement, assume)
    assert step.status == "proved"
    assert recheck_step(step) != "failed"


@pytest.mark.parametrize("generate", GENERATORS, ids=lambda generate: generate.__name__)
def test_verdicts_agree_with_direct_evaluation(generate):
    rng = random.Random(1)
    statement = generate(rng)
    for text in map(" ".join, (statement, perturb_statement(rng, *statement))):
        step, is_true = certify_one(text), all(evaluate_statement(text, n) for n in range(12))
        assert (step.status == "proved") == is_true, text
        if step.status == "refuted":
            assert evaluate_statement(text, step.verdict.counterexample.point["n"]) is False


@pytest.mark.parametrize("statement", [RECHECKED_STATEMENTS[i][0] for i in (1, 5, 6, 8, 9)])
def test_recheck_rejects_proof_of_statement_with_a_late_error(statement):
    entry = json.loads(json.dumps(certify_one(statement).data()))
    del entry["read_as"], entry["parsed"]
    entry["statement"] += " + binomial(n, 13)"
    for step in entry["steps"][-1:]:
        step["claim"] = step["claim"].replace(" == 0", " - binomial(n, 13) == 0")
    assert check_entry(entry)[0] != "verified"


@pytest.mark.parametrize(
    "statement",
    [
        "1/(2^n - 128) + 1 == (2^n - 127)/(2^n - 128)",
        "Product((j - 7)/(j - 6), (j, 1, n)) == 6/(6 - n)",
        "Product(((j+1)^2 - 49)/(j^2 - 49), (j, 0, n - 1)) == (49 - n^2)/49",
        "Product(x + j, (j, 7, n)) == rf(x + 7, n - 6)",
        "factorial2(5 - n) >= 0",
    ],
)
def test_does_not_prove_statement_that_is_undefined_somewhere(statement):
    assert certify_one(statement).status != "proved"


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        (r"1 + 3 + \cdots + (2n-1)", "Sum(2*j - 1, (j, 1, n))"),
        (r"1 + 4 + 9 + \ldots + n^2", "Sum(j^2, (j, 1, n))"),
        (r"x^n + \cdots + x + 1", "Sum(x^j, (j, 0, n))"),
        (r"1 + 2 + 4 + \cdots + 2^n", "Sum(2^j, (j, 0, n))"),
        ("1 + 2 + ... + (n-1) + n", "Sum(j, (j, 1, n))"),
        (r"1 - \frac12 + \frac13 - \cdots - \frac{1}{2n}", "Sum((-1)^(j + 1)*(1/j), (j, 1, 2*n))"),
        (r"n(n-1)\cdots(n-k+1)", "Product(-j + n + 1, (j, 1, k))"),
        (r"\frac12 \cdot \frac34 \cdots \frac{2n-1}{2n}", "Product((2*j - 1)/(2*j), (j, 1, n))"),
        (r"\sum_{0 \le k < n} k", "Sum(k, (k, 0, n - 1))"),
        (r"\sum_{i,j=1}^n i", "Sum(Sum(i, (j, 1, n)), (i, 1, n))"),
        (r"\sum_{k > 0} \binom{n}{k}", "Sum(binomial(n, k), (k, 0 + 1, oo))"),
    ],
)
def test_read_as_shows_the_range(text, reading):
    assert certify_one(f"{text} = -7").read_as.startswith(f"{reading} == ")


@pytest.mark.parametrize(
    "text",
    [
        r"1 + \cdots + n",
        r"1 + 2 + \cdots + 2^n",
        r"1 + \frac12 + \cdots + \frac{1}{n!}",
        r"0 + 1 + \cdots + n^2",
        r"1 + 4 + \cdots + 100",
        r"1 + 2 + 4 + \cdots + 2n",
        r"1 + 3 + \cdots + n",
        r"1 + 2 + 3 + \cdots",
        r"1 + 2 - \cdots + n",
        r"1 - 2 + 3 - \cdots + n",
        r"\sum_{i<j} \binom{n}{i}",
        r"\prod_k \binom{n}{k}",
        r"\sum_{s_1+\cdots+s_m=n} s_1",
        "n!!!",
    ],
)
def test_rejects_ambiguous_range(text):
    with pytest.raises(InputError):
        rt.certify(f"{text} = 1")


@pytest.mark.parametrize("text", [r"\sum_k k", r"\sum_{k \le n} k", r"\sum_k \binom{n-k}{k}", r"\sum_k d_k"])
def test_sum_without_natural_range_is_inconclusive(text):
    assert certify_one(f"{text} = -7").status == "inconclusive"


def test_ellipsis_restricts_scope_to_at_least_one_term():
    step = certify_one(r"2 + 3 + \cdots + n = n(n+1)/2 - 1")
    assert (step.status, step.scope) == ("proved", "integers n with n >= 2")


def test_strict_limit_is_not_applied_to_a_real_bound():
    assert certify_one(r"\sum_{0 \le j < x} 1 \ge x", ["real x", "x >= 0"]).status != "refuted"


@pytest.mark.parametrize(
    ("text", "factor"), [("(s_i+1)", lambda s: s + 1), (r"3 \binom{4}{s_i}", lambda s: 3 * math.comb(4, s))]
)
def test_composition_sum_equals_enumeration(text, factor):
    expected = sum(math.prod(map(factor, parts)) for parts in itertools.product(range(6), repeat=3) if sum(parts) == 5)
    statement = rf"\sum_{{s_1+\cdots+s_m=n}} \prod_{{i=1}}^m ({text}) = {expected}"
    assert certify_one(statement, "m == 3, n == 5").status == "proved"


def test_symbolic_moment_equals_weingarten_integral():
    symbolic = "integrate(abs(U[0,1])^(2n) abs(U[2,1] U[0,1])^(2k))"
    step = certify_one(f"{symbolic} == integrate(abs(U[0,1])^10 abs(U[2,1])^4)", "n == 3, k == 2")
    assert (step.status, "m >= 3" in step.scope) == ("proved", True)


@pytest.mark.parametrize("integrand", ["abs(U[0,0] U[1,1])^(2n)", "abs(U[0,0])^n"])
def test_unsupported_symbolic_moment_is_not_proved(integrand):
    assert certify_one(f"integrate({integrand}) <= 1", "m == 2").status == "inconclusive"
