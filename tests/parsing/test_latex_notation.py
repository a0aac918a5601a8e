"""Notation is read with its usual meaning, or rejected with an error that names it."""

import re

import pytest

import reptheory as rt
from reptheory.errors import InputError
from reptheory.parsing.tokenizer import tokenize
from tests.helpers.statement_evaluation import get_statuses

PROVED_STATEMENTS = [
    r"\sum_{k=0}^{n} d_k^{(n)} = \binom{m+n-1}{n}^2",
    r"d^{(n)}_k = d_{k}^{\left(n\right)} = d_k",
    r"\Gamma(1/2) = \sqrt\pi",
    r"\sum_{k=0}^\mu 2^k = 2^{\mu+1} - 1 \quad \mu \ge 0",
    r"H_3 = \frac{11}6",
    r"H_{n+1} = H_n + \frac1{n+1}",
    r"\sum_{k=0}^n k2^k = (n-1)2^{n+1}+2",
    r"\sum_{k=0}^n k\binom nk = n2^{n-1}",
    r"\prod_{j=1}^{2} j \cdot \prod_{k=1}^{3} k = 12",
    r"\prod_{j=1}^{2} j \prod_{j=1}^{3} j = 12",
    r"\prod_{j=1}^{2} \prod_{k=1}^{3} k = 36",
    r"\prod_{j=1}^{2} j \prod_{k=1}^{j} k = 4",
    r"\sum_{k=0}^n \binom{n}{k} = 2^n \qquad n \ge 0",
    r"c_k \ge 2m, \quad k \ge 1",
    r"c_k \ge 2m \quad (k \ge 1)",
    r"c_k \ge 2m \text{ for } k \ge 1.",
    r"c_k &\ge 2m && k \ge 1",
    "c_k \\ge 2m,\n\\qquad k \\ge 1",
    r"c_k \ge 2m \\ k \ge 1",
    r"c_k \ge 2m; k \ge 1 \tag{3}",
    "c_k >= 2m for k >= 1",
    r"c_1 &= 2m & d_1 &= m^2-1",
    r"c_1 = 2m, \quad d_1 = m^2-1",
    r"c_1 = 2m \\ d_1 = m^2-1",
    r"$c_1 = 2m$ $d_1 = m^2-1$",
    r"x^2 < 1, \quad -1 < x < 1",
    r"2^nn! = n!\,2^n",
    r"{1 \over 2} = \frac12 \phantom{{}+1}",
    r"\mathrm{Tr}(X) = \operatorname{trace}(X)",
    r"mean(\lvert 1,0 \rangle, n_0) = \tfrac12",
    "2^10 == 1024 == 1e3 + 24",
    "H2 - H2 == 0",
    "H_j := 2j\nH_3 == 6",
]
REFUTED_STATEMENTS = [
    r"H_{2n} = 2 H_n",
    r"\prod_{j=1}^{2} j \cdot \prod_{k=1}^{3} k = 72",
    r"\varepsilon = \epsilon",
    r"\varphi = \phi",
    r"c_k \ge 2m + 1, \quad k \ge 1",
]
NOT_REFUTED_STATEMENTS = [
    r"(1+1/n)^n \le e, \quad n \ge 1",
    r"\mathrm{e} > 2",
    "E > 2",
    r"\sum_{k=1}^n \binom{n}{k}\frac{(-1)^{k-1}}{k} = H_n",
]
REJECTED_STATEMENTS = [
    (r"2n = \begin{pmatrix} n \\ 2 \end{pmatrix}", r"\begin{pmatrix}"),
    (r"n = \begin{cases} n \end{cases}", r"\begin{cases}"),
    (r"\mathcal{N} = N", "assume='real Ncal'"),
    (r"\mathrm{N} = N", r"\mathrm{N}"),
    (r"\hat{x} = x", "xhat has an accent"),
    (r"n! \approx n^n", r"\approx is not supported"),
    (r"n \ge 0, \quad n \in \mathbb{N}", r"\in is not supported"),
    (r"\unknown n = n", r"\unknown is not supported"),
    (r"\Pi = \pi", r"\Pi is not supported"),
    (r"\frac{d}{dx} x^2 = 2x", "derivatives"),
    (r"c_k \ge 2m \tag{$k \ge 1$}", r"\tag"),
    (r"n \ge 0, \quad m \ge 5", "condition"),
    ("H(2n) == 2 H(n)", "harmonic number"),
    (r"x' = x", "prime"),
    (r"\sin x y = x", r"\sin"),
    ("det(d) == d e t d", "not a known function"),
    (r"|x = x", "absolute value"),
    (r"n \pm 1 = n", r"\pm"),
    (r"\{n/2\} = n/2", "fractional part"),
    (r"[n/2] = \frac n2", "integer part"),
    (r"2\langle n \rangle m = 1", r"\langle"),
    (r"n = n \text{ is even}", r"\text"),
    (r"x^{(2)} = x^2", "superscript in parentheses"),
    (r"c_k^{(n)} = c_k", "superscript in parentheses"),
    (r"\Gamma^{(2)}(n) = 1", "superscript in parentheses"),
    ("d_k^(n) == d_k", "label or a power"),
    (r"\Gamma^{-1}(2) = 1", "inverse function"),
    (r"\gamma(3) = 2", "function or a product"),
    (r"\pi(n) \le n", "function or a product"),
    (r"\zeta(2) = \pi^2/6", "not a known function"),
    (r"L_n = L_n", "takes no subscript"),
    (r"a_{ij} = a_{ji}", "two indices"),
    (r"x^23 \ge 0", "side by side"),
    (r"\frac123 = 1", "side by side"),
    (r"x_12 \ge 0", "x_{12}"),
    (r"2^-n \le 1", "braces"),
    (r"2^n! \ge 1", "exponent or to the power"),
    (r"2e-1 \ge 4", "Euler"),
    (r"2\frac12 = 1", "mixed number"),
    (r"-2\frac12 = -1", "mixed number"),
    (r"n3 \ge 0", "one name or a product"),
    (r"\frac{n}{2}^2 = 1", "parentheses"),
    (r"2{n+1} \ge 2", "does not print braces"),
    (r"{2n}! \ge 2", "does not print braces"),
    ("Sum(k2^k, (k, 0, 2)) == 10", "one name or a product"),
    (r"\sum_{k=1}^n 2k - k^2 = 0", "k occurs after it"),
    (r"\prod_{j=1}^3 j / 2 = 3", "inside or outside"),
    (r"1/\sum_{j=1}^3 j \cdot 2 = 3", "extent"),
    (r"2^n \ge 1 \; n \ge 0", "start a condition"),
    (r"x^2 < 1 \qquad -1 < x < 1", "add a comma"),
    (r"p \le 1, \quad p + q = 1", "condition"),
    (r"k \ge 1, \quad c_k \ge 2m", "condition"),
    ("c_k >= 2m, k >= 1", "condition"),
    (r"c_1 &= 2m \text{ for } m \ge 2 \\ &= m + m", "on one line"),
]


@pytest.mark.parametrize("text", PROVED_STATEMENTS)
def test_proves_true_statement(text):
    assert set(get_statuses(text)) == {"proved"}


@pytest.mark.parametrize("text", REFUTED_STATEMENTS)
def test_refutes_false_statement(text):
    assert get_statuses(text) == ["refuted"]


@pytest.mark.parametrize("text", NOT_REFUTED_STATEMENTS)
def test_does_not_refute_true_statement(text):
    assert get_statuses(text) in (["proved"], ["inconclusive"])


@pytest.mark.parametrize(("text", "message"), REJECTED_STATEMENTS)
def test_rejects_unsupported_or_ambiguous_notation(text, message):
    with pytest.raises(InputError) as error:
        rt.certify(text)
    assert message in re.sub(r"^Cannot read .*? at (the end|['\"].*?['\"]): ", "", str(error.value))


def test_side_condition_applies_only_to_its_statement():
    assert get_statuses(r"c_k \ge 2m \quad k \ge 1 \\ c_k \ge 2m") == ["proved", "refuted"]
    assert get_statuses(r"c_1 &= 2m & d_1 &= m^2") == ["proved", "refuted"]


def test_dimension_is_undefined_above_its_photon_number():
    assert get_statuses(r"d_{n+1}^{(n)} = d_{n+1}") == ["inconclusive"]


def test_tokens_have_source_ranges():
    source = r"\mathrm{Tr}\,\varphi ≤ 2.5"
    assert [source[token.start : token.end] for token in tokenize(source)] == [
        r"\mathrm{Tr}",
        r"\,",
        r"\varphi",
        "≤",
        "2.5",
    ]
