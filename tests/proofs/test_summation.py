"""Closed forms, recurrences, obligations and the check of a certificate, against direct evaluation."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from operator import mul

import pytest

from reptheory.exact.hypergeometric_sums import FiniteSum, get_terms, substitute_symbols
from reptheory.exact.rational_functions import make_symbol
from reptheory.proofs.definedness import ProofObligation, first_gap
from reptheory.proofs.step_budget import StepBudget
from reptheory.proofs.summation import closed_form, recurrence
from reptheory.proofs.verdicts import decide
from tests.helpers.classical_statements import NONNEGATIVE_N, format_apery_sum
from tests.helpers.statement_evaluation import FractionArithmetic, build_region, decide_statement, parse_sides

k, n = make_symbol("k"), make_symbol("n")
SIZE_ASSUMPTIONS = "k >= 1, k <= n, n <= m, m >= 2"


def parse_with_region(text, assumptions):
    value = parse_sides(f"{text} == 0")[0]
    return value, build_region(assumptions, value)


@pytest.mark.parametrize(
    ("text", "assumptions"),
    [
        ("Sum(k**2*2**k, (k, 0, n))", NONNEGATIVE_N),
        ("Sum(binomial(n, k)/(k + 1), (k, 0, n))", NONNEGATIVE_N),
        ("Sum((k**2 + 1)*binomial(n, k), (k, 0, n))", NONNEGATIVE_N),
        ("Sum(binomial(n, k)*x**k, (k, 0, n))", NONNEGATIVE_N),
        ("Sum(binomial(n, k)*(2**k + 3**k), (k, 0, n))", NONNEGATIVE_N),
        ("Sum((-1)**k*binomial(2*n, k)**3, (k, 0, 2*n))", NONNEGATIVE_N),
        ("Sum(binomial(n, 2*k), (k, 0, n/2))", "n >= 1"),
        ("Sum(binomial(x, k)*binomial(y, n - k), (k, 0, n))", NONNEGATIVE_N),
        ("Sum(binomial(k, j)*binomial(n, k), (k, 0, n))", "j >= 0, j <= n"),
        ("Sum(binomial(n, k)*Sum(binomial(k, j)*2**j, (j, 0, k)), (k, 0, n))", NONNEGATIVE_N),
        ("Sum((-1)**(k + r)*binomial(k, r)*binomial(k + m + r - 2, r), (r, 0, n))", SIZE_ASSUMPTIONS),
        ("Sum(binomial(k, r)*binomial(k + m + r - 2, r)/binomial(n, r), (r, 0, n))", SIZE_ASSUMPTIONS),
        (
            "Sum((-1)**(k + r)*binomial(k, r)*binomial(k + m + r - 2, r)*binomial(m + r - 2, r)"
            "*binomial(m + n - 2, n - r)**2/binomial(n, r)**2, (r, 0, n))",
            SIZE_ASSUMPTIONS,
        ),
    ],
)
def test_closed_form_matches_sum(text, assumptions):
    value, region = parse_with_region(text, assumptions)
    [atom] = value.atoms
    closed = closed_form(atom, region)
    assert closed is not None
    assert not any(isinstance(x, FiniteSum) for monomial in get_terms(closed) for x, _ in monomial)
    for point in islice(region.iter_points(value.symbols), 30):
        assert substitute_symbols(closed, point) == substitute_symbols(value, point), point


@pytest.mark.parametrize(
    "text",
    [
        "Sum(binomial(n, k)**3, (k, 0, n))",
        "Sum((-1)**k*binomial(n, k)*k, (k, 0, n))",  # 0, except at n = 1
        "Sum(1/((k - 7)*(k - 6)), (k, 0, n))",  # undefined from n = 6 on
    ],
)
def test_no_closed_form_unless_valid_on_entire_region(text):
    value, region = parse_with_region(text, NONNEGATIVE_N)
    assert closed_form(*value.atoms, region) is None


def test_closed_form_is_found_once_the_exceptional_size_is_excluded():
    value, region = parse_with_region("Sum((-1)**k*binomial(n, k)*k, (k, 0, n))", "n >= 2")
    assert closed_form(*value.atoms, region) == 0
    assert [substitute_symbols(value, {"n": size}) for size in range(6)] == [0, -1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "assumptions", "order"),
    [
        (format_apery_sum("n"), NONNEGATIVE_N, 2),
        ("Sum(1/binomial(n, k), (k, 0, n))", NONNEGATIVE_N, 1),
        ("Sum(binomial(n, k)*binomial(m + k, k), (k, 1, n))/binomial(m + n, n)", "n >= 1, n <= m", 2),
        ("Sum(1/k, (k, 1, n)) + Sum(binomial(n, k)**2, (k, 0, n))", "n >= 1", 2),
    ],
)
def test_recurrence_reproduces_values_from_initial_values(text, assumptions, order):
    value, region = parse_with_region(text, assumptions)
    relation = recurrence(value, "n", region)
    assert relation.order == order
    values = [substitute_symbols(x, {"m": 20}) for x in relation.initial_values]
    for size in range(relation.start, relation.start + 8):
        *lower, leading_coefficient = (substitute_symbols(a, {"n": size, "m": 20}) for a in relation.coefficients)
        known = sum(a * x for a, x in zip(lower, values[-order:], strict=True))
        values.append((substitute_symbols(relation.right_side, {"n": size, "m": 20}) - known) / leading_coefficient)
    assert values == [substitute_symbols(value, {"n": relation.start + i, "m": 20}) for i in range(len(values))]


def test_wrong_certificate_fails_verification():
    steps = decide_statement("Sum(binomial(n, k)**2, (k, 0, n)) == binomial(2*n, n)").steps
    [telescoping] = steps[-1].certificates
    assert telescoping.is_valid(StepBudget())
    assert not replace(telescoping, certificate=telescoping.certificate * 2).is_valid(StepBudget())
    assert not replace(telescoping, coefficients=[a * 0 for a in telescoping.coefficients], certificate=n * 0).is_valid(
        StepBudget()
    )


def test_proof_obligations_survive_cancellation():
    sizes = build_region(NONNEGATIVE_N)
    inside = sizes.add_index("k", 0, n)
    assert (
        first_gap([ProofObligation("factorial", n - k, inside), ProofObligation("divisor", 2 * k - 2 * n - 1, inside)])
        is None
    )
    assert first_gap([ProofObligation("factorial", n - 2 * k, inside)]).point == {"k": 1, "n": 1}
    obligations = [ProofObligation("divisor", n - 3, sizes)]
    assert decide(1, "==", 1, sizes, obligations).detail == "the divisor n - 3 is 0 at n = 3"
    assert decide(n, "<", 3, sizes, obligations).counterexample.point == {"n": 4}


def generate_sum(rng):
    def generate_linear_form():
        return f"({rng.choice([0, 1, 1, -1, 2])}*n + {rng.choice([0, 1, 1, -1])}*k + {rng.randint(-2, 2)})"

    factors = [
        f"binomial({generate_linear_form()}, {generate_linear_form()})",
        f"binomial({generate_linear_form()}, k)",
        "(-1)**k",
        generate_linear_form(),
        "1/binomial(n, k)",
    ]
    first, last = rng.choice(["0", "1", "-n"]), rng.choice(["n", "n/2", "2*n", "n - 2"])
    return f"Sum({'*'.join(rng.sample(factors, 2))}, (k, {first}, {last}))"


def test_recurrences_of_random_sums_hold_at_small_sizes():
    """Covers upper indices that change sign, initially empty ranges, and certificates with poles in the range."""
    rng, proved_count = random.Random(0), 0
    for _ in range(25):
        value, region = parse_with_region(text := generate_sum(rng), NONNEGATIVE_N)
        if (relation := recurrence(value, "n", region, StepBudget(20_000))) is not None:
            proved_count += 1
            for size in range(relation.start, 10):
                left, _, _ = zip(
                    *(
                        parse_sides(f"{text} == 0", {"n": Fraction(size + i)}, FractionArithmetic)
                        for i in range(relation.order + 1)
                    ),
                    strict=True,
                )
                *weights, right = (
                    Fraction(str(substitute_symbols(x, {"n": size})))
                    for x in (*relation.coefficients, relation.right_side)
                )
                assert sum(map(mul, weights, left, strict=True)) == right, (text, size)
    assert proved_count >= 10
