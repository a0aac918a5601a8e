"""Errors in restated values, indices and ellipses, and the certificates of steps that use definitions."""

import json

import pytest
from bs4 import BeautifulSoup

from appendix_checks import recheck
from tests.helpers.documents import check_body, get_statuses


def check_displays(directory, *displays):
    return check_body(directory, " and ".join(rf"\[ {display} \]" for display in displays))


@pytest.mark.parametrize(
    ("displays", "expected"),
    [
        ([r"P(6,2) = 6 \cdot 5", r"P(6,2) = \frac{6 \cdot 5 \cdot 4}{4}"], "definition proved"),
        ([r"P(6,2) = 6 \cdot 5", r"P(6,2) = \frac{6 \cdot 5 \cdot 3}{4}"], "definition refuted"),
        ([r"x_1 = \frac{1 + \sqrt5}{2}", r"x_1 = \frac{1 - \sqrt5}{2}"], "definition unread"),
        (["a_1 = 2", "a_1 = 3"], "definition unread"),
        ([r"a_{17} = 3 + 16 \cdot 5", "a_{18} = 3 + 80"], "definition unread"),
        ([r"a_{17} = 3 + 16 \cdot 5", "a_{18} = 3 + 85"], "definition definition"),
        (["F_1 = 1", "F_2 = 1"], "definition definition"),
        ([r"1 - 2 + 3 + \cdots + n = \frac{n(n+1)}{2}"], "refuted"),
        ([r"1^2 + 2^2 + 3^3 + \cdots + n^2 = \frac{n(n+1)(2n+1)}{6}"], "refuted"),
        (["0.08 - 0.06 - 0.02 = 0.12"], "refuted"),
        ([r"\frac{2}{3} = 0.766"], "refuted"),
        ([r"\frac{2}{3} = 0.666"], "unread"),
        ([r"0.33 \cdot 300 = 100.0"], "unread"),
        ([r"12.345 \cdot 5.678 = 70"], "unread"),
        ([r"2 + 3 + 5 + \cdots + 13 = 41"], "unread"),
    ],
)
def test_status_of_possible_typing_error(tmp_path, displays, expected):
    assert get_statuses(check_displays(tmp_path, *displays)) == expected


@pytest.mark.parametrize(
    ("displays", "expected"),
    [
        (["d_k := k^2", "2d_3 = 18"], "2*d(3) == 18, where d(k) := k^2"),
        (["a_0 := 2", "a_1 := a_0 + 1", "2a_1 = 6"], "2*a_1 == 6, where a_0 := 2 and a_1 := a_0 + 1"),
        (["x_k := k x", "2x_1 = 2x"], "2*x_def(1) == 2*x, where x_def(k) := k*x"),
    ],
)
def test_statement_has_the_authors_names_unless_they_collide(tmp_path, displays, expected):
    assert check_displays(tmp_path, *displays)[-1].statement == expected


def test_page_has_the_limits_of_a_sum_and_the_scope_of_operators(tmp_path):
    steps = check_displays(tmp_path, r"\sum_{k=0}^n 1 = n + 1", r"[\hat a_0, \hat a_0^\dagger] = 1")
    page = BeautifulSoup(steps.render("html"), "html.parser")
    assert [child.text for child in page.select_one("munderover, msubsup")] == ["∑", "k=0", "n"]
    assert page.mover
    assert steps[1].explanation.startswith("on all of Fock space")


@pytest.fixture
def sum_entry(tmp_path):
    steps = check_displays(tmp_path, "N := 2^n", r"t_k := \binom{n}{k}", r"\sum_{k=0}^n t_k = N")
    return json.loads(steps.render("json"))[-1]


def test_recheck_verifies_a_step_with_definitions(sum_entry):
    assert recheck.check_entry(sum_entry) == ("verified", "")


@pytest.mark.parametrize("keys", [["statement"], ["read_as"], ["statement", "read_as"]])
@pytest.mark.parametrize(
    ("old", "new"),
    [("N := 2^n", "N := 3^n"), ("binomial(n, k)", "binomial(n + 1, k)"), ("t(k) :=", "t(j) :="), ("N :=", "M :=")],
)
def test_recheck_rejects_an_edited_definition(sum_entry, keys, old, new):
    assert old in sum_entry["statement"]
    assert recheck.check_entry(sum_entry | {key: sum_entry[key].replace(old, new) for key in keys})[0] != "verified"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("f(k, n) == k - n, where f(n, k) := n - k", "verified"),
        ("f(k, n) == n - k, where f(n, k) := n - k", "failed"),
        ("Sum(N, (k, 1, 2)) == 3, where N := k", "incomplete"),
        ("f(1) == 1, where N := k and f(k) := N", "incomplete"),
    ],
)
def test_recheck_substitutes_arguments_without_capture(statement, expected):
    entry = {"statement": statement, "status": "proved", "scope": "integers k, n with k >= 0, n >= 0"}
    assert recheck.check_entry(entry)[0] == expected


def test_recheck_does_not_verify_a_refuted_ellipsis(tmp_path):
    [entry] = check_displays(tmp_path, r"1 - 2 + 3 + \cdots + n = \frac{n(n+1)}{2}").data()
    assert recheck.check_entry(entry)[0] == "incomplete"
