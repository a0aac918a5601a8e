"""The standalone checker verifies valid certificates, and verifies no invalid one."""

import copy
import json
import random
import re
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

import pytest

import reptheory as rt
from appendix_checks import recheck
from tests.helpers.classical_statements import IDENTITIES, INEQUALITIES, REAL_SYMBOLS
from tests.helpers.paths import FORMAT_1_DIRECTORY
from tests.helpers.statement_evaluation import is_true_at

CLASSICAL_STATEMENTS = {name: (statement, assumptions) for name, statement, assumptions in IDENTITIES + INEQUALITIES}
SUM_OF_SQUARES = "Sum(C(n,k)^2,(k,0,n)) == C(2n,n)"
VERSION_1_FILE = FORMAT_1_DIRECTORY / "certificates.json"


@cache
def export_json(statement, assumptions):
    return rt.certify(statement, assume=assumptions, parameters=sorted(REAL_SYMBOLS)).render("json")


def make_entry(statement, assumptions=""):
    [entry] = json.loads(export_json(statement, assumptions))
    return entry


def remove_copies(entry):
    """Leave one copy of the statement and scope, so that a comparison of copies cannot be what detects an edit."""
    return {key: value for key, value in entry.items() if key not in ("read_as", "parsed")}


@pytest.fixture
def run_checker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check_entries(*entries):
        Path("data.json").write_text(json.dumps(entries))
        return recheck.main(["data.json"])

    return check_entries


@pytest.mark.parametrize(
    ("statement", "assumptions"),
    [
        (SUM_OF_SQUARES, ""),
        ("gamma(n+1/2) == sqrt(pi) (2n)!/(4^n n!)", ""),
        (r"\sum_{k=0}^n \binom{n}{k} \frac{1}{k+1} = \frac{2^{n+1}-1}{n+1}", ""),
        (r"\Gamma(n+1) \ge 2^{n-1}", ""),
        ("(x^2 - 1)/(x - 1) == x + 1", "x != 1"),
        (r"\Big( (-1)^{-n} \Big) = (-1)^{3n}", ""),
        ("x^2 <= x", "0 <= x <= 1"),
        ("2^n >= n^2", ""),
        ("x^2 >= x", ""),
        *(
            CLASSICAL_STATEMENTS[name]
            for name in (
                *("Pascal", "upper negation", "Nicomachus", "binomial theorem", "even entries", "Vandermonde"),
                *("harmonic", "trinomial", "rational", "squares and powers", "a positive sum", "a telescoping sum"),
            )
        ),
    ],
)
def test_valid_certificate_is_verified(statement, assumptions, run_checker):
    assert run_checker(make_entry(statement, assumptions)) == 0


def replace_telescoping(entry):
    other = make_entry("Sum(C(n,k),(k,0,n)) == 2^n")["steps"][-1]
    entry["steps"][-1].update({key: other[key] for key in other.keys() - {"claim"}})


EDITS = {
    "false statement": (lambda x: x.update(statement=SUM_OF_SQUARES + " + 1"), 1),
    "statement false from n = 40": (lambda x: x.update(statement=SUM_OF_SQUARES + " + C(n,40)"), 3),
    "wider scope": (lambda x: x.update(scope="integers n with n >= -3"), 3),
    "real scope": (lambda x: x.update(scope="real n with n >= 0"), 3),
    "added term": (lambda x: x["steps"][-1].update(claim="binomial(n, 6) + " + x["steps"][-1]["claim"]), 1),
    "other telescoping": (replace_telescoping, 3),
    "other limits": (lambda x: x["steps"][-1]["telescoping"][0].update(limits=["1", "n + 5"]), 3),
    "wrong certificate": (lambda x: x["steps"][-1]["telescoping"][0].update(certificate="k"), 1),
    "zero recurrence": (lambda x: x["steps"][-1]["telescoping"][0].update(recurrence=["0"], certificate="0"), 1),
    "no telescoping": (lambda x: x["steps"][-1].pop("telescoping"), 3),
    "no boundary terms": (lambda x: x["steps"][-1].pop("boundary_terms"), 3),
    "no initial values": (lambda x: x["steps"][-1].pop("initial_values"), 3),
    "other initial values": (lambda x: x["steps"][-1].update(initial_values=["n = 1"]), 3),
    "no steps": (lambda x: x.update(steps=[]), 3),
    "false step": (lambda x: x.update(steps=[{"claim": "-x**2 - 1 >= 0", "where": "n = 0"}]), 3),
    "false step in the scope": (lambda x: x.update(steps=[{"claim": "-n**2 - 1 >= 0", "where": "n = 0"}]), 1),
    "false refutation": (lambda x: x.update(status="refuted", counterexample={"n": "2"}), 1),
    "later format": (lambda x: x.update(format_version=99), 3),
    "Python call": (lambda x: x["steps"][-1].update(claim="open('ran', 'w') == 0"), 3),
    "Python attribute": (lambda x: x["steps"][-1]["telescoping"][0].update(certificate="k.__class__"), 3),
}


@pytest.mark.parametrize("name", EDITS)
def test_edited_certificate_is_not_verified(name, run_checker):
    edit, expected_status = EDITS[name]
    for entry in (remove_copies(make_entry(SUM_OF_SQUARES)), json.loads(VERSION_1_FILE.read_text())[0]):
        edit(entry)
        assert run_checker(entry) == expected_status
    edit(entry := make_entry(SUM_OF_SQUARES))
    assert run_checker(entry) in (1, 3)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "changes",
    [{"statement": "1 == 1"}, {"scope": "integers n with n >= 1"}, {"read_as": "1 == 2; integers n with n >= 0"}],
)
def test_copies_of_the_statement_must_agree(changes, run_checker):
    assert run_checker(make_entry(SUM_OF_SQUARES) | changes) in (1, 3)


@pytest.mark.parametrize(
    ("statement", "scope"),
    [
        ("x/x == 1", "real x"),
        ("(n - 50)/(n - 50) == 1", "integers n with n >= 0"),
        ("0*(50 - n)! == 0", "integers n with n >= 0"),
        ("Sum(0/(k - 50), (k, 0, n)) == 0", "integers n with n >= 0"),
        ("x^n*x^(-n) == 1", "integers n and real x"),
        ("x^2 >= x", "real x with x >= 0"),
        ("x*(1 - x) > 0", "real x with x > 0, x <= 1"),
        ("(n - 50)^2 > 0", "integers n with n >= 0"),
        ("sqrt(x^2) == x", "real x"),
        ("(-1)^(2*x) == 1", "real x"),
        ("C(n, k) == C(n, n - k)", "integers k, n"),
        ("1/2n == n/2", "integers n with n >= 1"),
        ("Sum(Sum(k, (j, 0, n)), (k, 0, 1)) == 2*Sum(k, (j, 0, n))", "integers k, n with n >= 0"),
        ("Sum(Sum(k, (j, 0, n)), (k, 0, n)) == Sum(Sum(k, (j, 0, n)), (i, 0, n))", "integers k, n with n >= 0"),
    ],
)
def test_false_undefined_or_ambiguous_statement_is_not_verified(statement, scope, run_checker):
    assert run_checker({"statement": statement, "scope": scope, "status": "proved", "steps": []}) in (1, 3)


def test_version_1_file_is_read_completely(capsys):
    assert recheck.main([str(VERSION_1_FILE)]) == 3
    output = capsys.readouterr().out
    assert f"verified: {SUM_OF_SQUARES}" in output and "the scope does not declare D, d" in output
    assert "assumes: the library's d(k)" in output and output.endswith("1 verified, 1 incomplete, 0 failed.\n")


def test_library_values_are_reported_as_assumptions(run_checker, capsys):
    assert run_checker(make_entry("Sum(d(k),(k,0,n)) == D^2")) == 3
    output = capsys.readouterr().out
    assert "the text of `parsed` is verified" in output and "assumes: the library's d(k)" in output


def is_false_somewhere(statement, assumptions):
    """Search a grid with Python's fractions. A point at which the statement is undefined counts too."""
    names = sorted(set(re.findall(r"\b[a-z]\b", statement)))
    for values in product(range(-2, 7), repeat=len(integers := [x for x in names if x not in REAL_SYMBOLS])):
        point = {"x": Fraction(7, 3), "y": Fraction(2, 5)} | dict(zip(integers, map(Fraction, values), strict=True))
        try:
            if all(is_true_at(x, point) for x in assumptions.split(",")) and not is_true_at(statement, point):
                return True
        except ZeroDivisionError, ValueError:
            return True
    return False


def edit_number_or_sign(text, rng):
    match = rng.choice(list(re.finditer(r"\b\d+\b| [-+] |\bn\b", text)))
    new = {" + ": " - ", " - ": " + "}.get(match[0]) or f"({match[0]} {rng.choice('+-')} 1)"
    return text[: match.start()] + new + text[match.end() :]


FUZZED_NAMES = ["squares", "mean", "Mengoli", "even entries", "binomial theorem", "harmonic", "squares and powers"]


@pytest.mark.parametrize("name", FUZZED_NAMES)
def test_random_false_statement_is_not_verified(name):
    """Edit the statement or its scope together with the steps, so that only the mathematics can detect it."""
    (original, original_assumptions), rng, false_count = CLASSICAL_STATEMENTS[name], random.Random(name), 0
    for _ in range(12):
        entry = remove_copies(make_entry(original, original_assumptions))
        statement, assumptions = edit_number_or_sign(original, rng), original_assumptions
        if rng.random() < 0.25:
            statement, assumptions = original, f"{original_assumptions} - {rng.randint(1, 2)}"
        entry.update(statement=statement, scope=entry["scope"].replace(original_assumptions, assumptions))
        if rng.random() < 0.7:
            entry["steps"] = [x | {"claim": statement} if "step" in x else x for x in entry["steps"]]
        if is_false_somewhere(statement, assumptions):
            false_count += 1
            assert recheck.check_entry(entry)[0] != "verified", (statement, assumptions)
    assert false_count >= 5


@pytest.mark.parametrize("name", FUZZED_NAMES[:-1])
def test_random_edit_of_a_telescoping_step_is_not_verified(name):
    original, rng = make_entry(*CLASSICAL_STATEMENTS[name]), random.Random(name)
    for _ in range(8):
        entry = copy.deepcopy(original)
        step = rng.choice([x for x in entry["steps"] if "telescoping" in x])
        telescoping = step["telescoping"][0]
        fields = [(telescoping, "certificate"), (telescoping["recurrence"], 0), (step["sums"][0], "summand")]
        fields += [(step["sums"][0]["limits"], 0), *((x, "term") for x in step.get("boundary_terms", []))]
        record, key = rng.choice(fields)
        record[key] = f"({record[key]}) + {rng.randint(2, 5)}"
        assert recheck.check_entry(entry)[0] != "verified", record
