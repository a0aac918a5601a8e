"""Definitions, directives, and the difference between an error and a relation that is no identity."""

import pytest

import reptheory as rt
from tests.helpers.documents import check_body, get_statuses


def check_lines(directory, *lines, **options):
    """Check a document with a display for each of `lines`, except those that are comments, headings or prose."""
    body = "\n".join(x if x.startswith(("%", r"\section", "Let")) else rf"\[ {x} \]" for x in lines)
    return check_body(directory, body, **options)


@pytest.mark.parametrize(
    "equation",
    [
        "E = mc^2",
        "x + y = 1",
        r"x + y = 1, \quad x, y \ge 0",
        "p V = n R T",
        "x^2 = x + 1",
        "x^2 - x = 0",
        "2^n = 2048",
        r"\tan x = x",
        r"\binom{2n}{n} \sim 4^n",
        r"\mathbb{E}|U_{11}|^2 = \frac{1}{n}",
        r"\mathbb{E}[X^2] = 2",
        r"n^2 \le m",
        r"k \le n",
        "m = 2n",
        "AB = -BA",
        "0 = 1",
        r"\frac{1}{3} = 0.333",
        r"\sum_{k=0}^n \binom{n}{k} p^k q^{n-k} = 1",
        r"\sum_{k=0}^n c_k = n",
        r"\binom{n}{2} = 45",
    ],
)
def test_relation_among_undefined_quantities_is_unread(tmp_path, equation):
    assert get_statuses(check_lines(tmp_path, equation)) == "unread"


@pytest.mark.parametrize(
    ("equation", "condition"),
    [
        (r"\sum_{k=0}^n (-1)^k \binom{n}{k} = 0", "n >= 1"),
        (r"2^n \ge n^2", "n >= 5"),
        (r"x^2 y \le x y", "0 < x < 1"),
        (r"\sum_{j=0}^m \binom{n}{j} = 2^n", "n <= m"),
    ],
)
def test_missing_condition_is_named_and_is_no_refutation(tmp_path, equation, condition):
    [step] = check_lines(tmp_path, equation)
    assert step.status in ("inconclusive", "unread")
    assert condition in step.detail


@pytest.mark.parametrize("constraint", ["Let $p + q = 1$.", "p + q = 1"])
def test_stated_constraint_prevents_refutation(tmp_path, constraint):
    assert check_lines(tmp_path, "p^2 + pq + q = p + q")[-1].status == "refuted"
    assert check_lines(tmp_path, constraint, "p^2 + pq + q = p + q")[-1].status == "inconclusive"


@pytest.mark.parametrize(
    "equation",
    [
        "(x+1)^2 = x^2 - 2x + 1",
        "(a+b)^2 = a^2 + b^2",
        "(a+b)(a+b) + b^2 = a^2",
        "(x+1)^2 - x^2 - 2x = 5",
        r"2 \cdot 3 = 5",
        r"\sum_{k=1}^n k = \frac{n(n-1)}{2}",
        r"\sum_{k=0}^n (-1)^k \binom{n}{k} = 3",
        r"\sum_{k=0}^n \binom{n}{k} p^k (1+p)^{n-k} = 1",
        r"\binom{n+1}{r} = \binom{n}{r} + \binom{n}{r+1}",
        r"\sum_{k=0}^n (-1)^k \binom{n}{k} = 0, \quad n \ge 0",
        r"\binom{n}{k} = \binom{n-1}{k-1} - \binom{n-1}{k}",
        "(R + T)^2 = R^2 - 2RT + T^2",
        r"\mathbb{E}|U_{11}|^4 = \frac{2}{m^2}",
        r"[\hat a_0, (\hat a_0^\dagger)^2] = -2 \hat a_0^\dagger",
        r"\cos 2x = \cos^2 x + \sin^2 x",
        r"\sum_{j=0}^\infty z^j = \frac{1}{1+z}",
        r"\binom{2n}{n} \sim 4^n \quad (n \to \infty)",
        r"\binom{2n}{n} \le 2^n",
    ],
)
def test_wrong_identity_is_refuted(tmp_path, equation):
    assert get_statuses(check_lines(tmp_path, equation)) == "refuted"


def test_points_without_a_value_are_left_out_of_the_scope(tmp_path):
    [step] = check_lines(tmp_path, r"\sum_{k=0}^{n} x^k = \frac{1-x^{n+1}}{1-x}")
    assert (step.status, "!=" in step.scope) == ("proved", True)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["c_k := k^2", "c_3 = 9", "c_1 = 2m"], "definition proved unread"),
        ([r"c_k := \text{a count}", "2c_1 = 4m"], "definition unread"),
        (["2c_1 = 4m"], "proved"),
        ([r"D = 2^n", r"D^2 = 4^n", r"D^2 = 2^n"], "definition proved refuted"),
        ([r"p_\text{ok}(x) \equiv 1-x", r"p_{\rm ok}(2y) + y = 1 - y"], "definition proved"),
        ([r"S = \sum_{k=1}^n k = \binom{n+1}{2}", r"S = \binom{n}{2}"], "definition proved refuted"),
        (["N = 2^n", "N = 3^n", "N^2 = 9^n"], "definition unread proved"),
        (["N = 2^n", r"\section{B}", "N = 3^n", "N^2 = 9^n"], "definition definition proved"),
        (["N = 2^n", "Let $N = 3^n$.", "N^2 = 9^n"], "definition unread"),
        (["T = 1 - r", "2T + r = 2 - r"], "definition proved"),
        (["x = 0", "(x+1)^2 = x^2 - 2x + 1"], "definition refuted"),
        (["f(n) := f(n-1) + 1", "2f(1) = 2"], "definition unread"),
        ([r"r = 2 + 16 \cdot 5", "r = 2 + 80", "r = 83"], "definition proved refuted"),
        ([r"x = 1 + \sqrt5", r"x = 1 - \sqrt5"], "definition unread"),
        (["E_n = n^2", "E_{n+1} - E_n = 2n + 1"], "definition proved"),
        (["t := 5", r"\sum_{t=1}^3 t = 6"], "definition proved"),
    ],
)
def test_definitions(tmp_path, lines, expected):
    assert get_statuses(check_lines(tmp_path, *lines)) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["% reptheory: assume x >= 1", r"x^3 \ge 1", "% reptheory: reset", r"x^3 \ge 1"], "proved unread"),
        (["% reptheory: let V := variance(|n,0>, n0)", r"V = \frac{n}{m^3}"], "refuted"),
        (["% reptheory: identity", "x + y = 1", "x + y = 1"], "refuted unread"),
        (["% reptheory: ignore", "1 + 1 = 3", "1 + 1 = 2"], "proved"),
        ([r"% reptheory: let \Lambda_j := c(j)", r"\Lambda_1 = 2m", r"\Lambda_1 = 3m"], "proved refuted"),
        (
            [
                r"% reptheory: let \mathrm{Var}[C] := variance(|n,0>, n0)",
                r"\operatorname{Var}\left[C\right] = \frac{n^2(m-1)}{m^2(m+1)}",
            ],
            "proved",
        ),
    ],
)
def test_directives(tmp_path, lines, expected):
    assert get_statuses(check_lines(tmp_path, *lines)) == expected


@pytest.mark.parametrize("directive", ["asume n >= 1", "assume n is big", "let N := 1 +"])
def test_rejects_malformed_directive(tmp_path, directive):
    with pytest.raises(rt.InputError, match=r"paper.tex:2: "):
        check_lines(tmp_path, f"% reptheory: {directive}", "1+1=2")


def test_options_apply_to_the_document(tmp_path):
    problem = {"state": "1,0", "observable": "n0"}  # |U_00|^2 is uniform on [0, 1]
    assert get_statuses(check_lines(tmp_path, r"x^3 \ge 1", assume="x >= 1")) == "proved"
    assert get_statuses(check_lines(tmp_path, "% reptheory: let V := variance", "V = 1/12", **problem)) == "proved"
    with pytest.raises(rt.InputError, match="no equation uses it"):
        check_lines(tmp_path, "1+1=2", **problem)
    with pytest.raises(rt.InputError, match="`casimir`"):
        check_lines(tmp_path, "1+1=2", casimir="k")
