"""Classical identities and inequalities, and their mutants, checked against direct evaluation."""

import json
import random
from fractions import Fraction
from itertools import product

import pytest

import reptheory as rt
from tests.helpers.classical_statements import IDENTITIES, INEQUALITIES, REAL_SYMBOLS, mutate_statement
from tests.helpers.statement_evaluation import decide_statement, is_true_at


@pytest.mark.parametrize(
    ("statement", "assumptions"), [pytest.param(*x[1:], id=x[0]) for x in IDENTITIES + INEQUALITIES]
)
def test_classical_statements_are_proved(statement, assumptions):
    [step] = rt.certify(statement, assume=assumptions, parameters=sorted(REAL_SYMBOLS))
    assert step.status == "proved", step.detail
    assert assumptions or decide_statement(statement, "").status == "proved"  # for all integers, without the defaults


@pytest.mark.parametrize("seed", range(4))
def test_no_false_statement_is_proved(seed, monkeypatch):
    """The search for counterexamples is disabled, so the prover alone must reject each false statement."""
    monkeypatch.setattr("reptheory.proofs.verdicts._iter_point_tests", lambda *_: iter(()))
    rng, unproved_count = random.Random(seed), 0
    for _, original, original_assumptions in rng.sample(
        [x for x in IDENTITIES + INEQUALITIES if "gamma" not in x[1]], 25
    ):
        statement, assumptions = mutate_statement(original, original_assumptions, rng)
        try:
            verdict = decide_statement(statement, assumptions, max_steps=10_000)
        except ZeroDivisionError:
            continue
        if verdict.status != "proved":
            unproved_count += 1
            continue
        names = sorted(verdict.region.integer_symbols)
        for sizes in product(range(-2, 12 // max(len(names), 1)), repeat=len(names)):
            point = {x: Fraction(rng.randint(1, 9), 2) for x in REAL_SYMBOLS} | dict(
                zip(names, map(Fraction, sizes), strict=True)
            )
            if all(is_true_at(bound, point) for bound in assumptions.split(",") if bound):
                assert is_true_at(statement, point), (statement, assumptions, point)
    assert unproved_count >= 10


@pytest.mark.parametrize(
    ("statement", "point"),
    [
        ("Sum((-1)**k*binomial(n, k), (k, 0, n)) == 0", {"n": 0}),
        ("Sum((-1)**k*k*binomial(n, k), (k, 0, n)) == 0", {"n": 1}),
        ("Sum((-1)**k*binomial(k, 30)*binomial(n, k), (k, 0, n)) == 0", {"n": 30}),
        ("Sum(binomial(n, k), (k, 0, n)) == 2**n + binomial(n, 40)", {"n": 40}),
        ("Sum(binomial(n, k), (k, 0, 12)) == 2**n", {"n": 13}),
        ("Sum(binomial(n, 2*k), (k, 0, n/2)) == 2**(n - 1)", {"n": 0}),
        ("Sum(binomial(9 - k, 9 - k), (k, 0, n)) == n + 1", {"n": 10}),
        ("binomial(n - 1, n) == 0", {"n": 0}),
        ("(n - 1000)**2 > 0", {"n": 1000}),
        ("(101/100)**n <= 1000*(n + 1)", {"n": 1425}),
        ("gamma(n + 1/2) == factorial(n)", {"n": 0}),
    ],
)
def test_sparsely_false_statement_is_refuted_at_first_counterexample(statement, point):
    verdict = decide_statement(statement)
    assert verdict.status != "proved"
    if point["n"] <= 1000:
        assert (verdict.status, verdict.counterexample.point) == ("refuted", point)


@pytest.mark.parametrize(
    ("statement", "location"),
    [
        ("Sum(1/((k - 7)*(k - 6)), (k, 0, n)) == -1/7 - 1/(n - 6)", "k = 6, n = 6"),
        ("factorial(5 - n)*(6 - n) == factorial(6 - n)", "at n = 6"),
        ("Sum((-1)**k*binomial(n, k)/(x + k), (k, 0, n)) == 1/(x*binomial(x + n, n))", "x = 0"),
        ("1/binomial(8, n) == 1/binomial(8, 8 - n)", "at n = 9"),
    ],
)
def test_partly_undefined_statement_is_inconclusive(statement, location):
    verdict = decide_statement(statement)
    assert verdict.status == "inconclusive"
    assert location in verdict.detail


def test_verdict_names_convention_it_depends_on():
    statement = "binomial(m + k - 2, k) == binomial(m + k - 1, k) - binomial(m + k - 2, k - 1)"
    assert any("C(-1, 0)" in x for x in decide_statement(statement, "m >= 1, k >= 0").conventions)
    assert decide_statement(statement, "m >= 2, k >= 1").conventions == ()


def test_unsatisfiable_assumptions_are_inconclusive():
    assert decide_statement("n == n + 1", "n >= 1, n <= 0").status == "inconclusive"


@pytest.mark.parametrize(
    "statement",
    [
        "Sum(binomial(n, k)**30, (k, 0, n)) == Sum(binomial(n, n - k)**30*(2*k + 1)/(n + 1), (k, 0, n))",
        "Sum(binomial(n, k), (k, 0, n + 1000000))*factorial(n + 1000000) == 2**n*(n + 1000000)*factorial(n + 999999)",
    ],
)
def test_statement_over_step_budget_is_inconclusive(statement):
    assert decide_statement(statement, max_steps=20_000).status == "inconclusive"


def test_exported_certificates_pass_check_in_sympy():
    import sympy

    data = json.loads(json.dumps(decide_statement(next(x[1] for x in IDENTITIES if x[0] == "Strehl")).data()))
    telescopings = [x for step in data["steps"] for x in step.get("telescoping", [])]
    assert len(telescopings) == 2
    for x in telescopings:
        term, ratio = sympy.sympify(x["summand"]), sympy.sympify(x["certificate"])
        n, k, step_size = *sympy.symbols(["n", x["index"]]), x["step"]["n"]
        left = sum(sympy.sympify(a) * term.subs(n, n + i * step_size) for i, a in enumerate(x["recurrence"]))
        assert (left - (ratio * term).subs(k, k + 1) + ratio * term).subs({n: 23, k: 16}) == 0
        assert left.subs({n: 23, k: 16}) != 0
