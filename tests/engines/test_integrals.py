import json
import math
import pickle
import random
from itertools import permutations

import haarpy
import numpy as np
import pytest
import sympy
from flint import fmpq_poly
from hypothesis import given
from hypothesis import strategies as st

import reptheory as rt
from reptheory.engines.integrals import minor_integrals, monomial_pairing
from reptheory.exact.domains import make_symbol
from reptheory.exact.linear_factor_quotients import LinearFactorQuotient
from reptheory.exact.sympy_conversion import to_plain_sympy
from tests.helpers.table_polynomials import pair_polynomials

m = sympy.Symbol("m")


def compute_integral(text, modes="m", **options):
    return rt.integrate(text, modes=modes, **options).value


def format_monomial(rows, columns):
    return "*".join(f"U[{i},{j}]" for i, j in zip(rows, columns, strict=True))


def format_expanded_minor(name, rows, columns):
    get_sign = lambda order: sympy.combinatorics.Permutation(order).signature() if name == "det" else 1  # noqa: E731
    orders = permutations(range(len(rows)))
    return "(" + " + ".join(f"({get_sign(x)})*{format_monomial(rows, [columns[j] for j in x])}" for x in orders) + ")"


@pytest.mark.parametrize("seed", range(40))
def test_random_monomials_agree_with_haarpy(seed):
    rng = random.Random(seed)
    degree = 1 + seed % 5
    sizes = [rng.randint(1 if degree < 4 else 3, 5) for _ in range(2)]
    indices = tuple(tuple(rng.randrange(size) for _ in range(degree)) for size in sizes)
    conjugate_indices = tuple(tuple(rng.sample(side, degree)) for side in indices)
    actual = compute_integral(f"{format_monomial(*indices)} * conj({format_monomial(*conjugate_indices)})")
    assert sympy.cancel(actual - haarpy.haar_integral_unitary(indices, conjugate_indices, m)) == 0
    # Parentheses select the general parser, and a factor i selects the general printer.
    assert (
        actual
        == compute_integral(f"i * ({format_monomial(*indices)}) * conj({format_monomial(*conjugate_indices)})")
        / sympy.I
    )


@pytest.mark.parametrize("seed", range(12))
def test_methods_agree_at_higher_degrees(seed, monkeypatch):
    rng = random.Random(seed)
    indices = [[index % size for index in rng.sample(range(7), 7)] for size in (2 + seed % 3, 3 + seed % 4)]
    sides = [list(zip(indices[0], columns, strict=True)) for columns in (indices[1], rng.sample(indices[1], 7))]
    tables = [tuple(tuple(side.count((i, j)) for j in range(7)) for i in range(4)) for side in sides]
    expected = pair_polynomials({tables[0]: 1}, {tables[1]: 1})
    for method in [
        monomial_pairing.pair_by_characters,
        *([monomial_pairing.pair_two_row_monomials] if max(indices[0]) == 1 else []),
    ]:
        assert expected == {partition: x for partition, x in method(*sides).items() if x} != {}
    text = "{} * conj({})".format(*(format_monomial(*zip(*side, strict=True)) for side in sides))
    monkeypatch.setattr(minor_integrals, "_CHARACTER_METHOD_MAX_DEGREE", 0)
    assert rt.integrate(text).pairings == expected


@given(st.lists(st.lists(st.integers(-3, 3), max_size=4), max_size=3), st.dictionaries(*[st.integers(0, 3)] * 2))
def test_quotient_expression_is_in_sympy_canonical_form(factors, shifts):
    numerator = math.prod(map(fmpq_poly, factors), start=fmpq_poly([1], 6))
    symbolic_numerator = sum(
        (c * make_symbol("m") ** e for e, c in enumerate(numerator.coeffs())), make_symbol("m") * 0
    )
    expected = to_plain_sympy(
        symbolic_numerator / math.prod((make_symbol("m") + shift) ** count for shift, count in shifts.items())
    )
    assert LinearFactorQuotient(numerator, shifts).to_expression(m) == expected


@pytest.mark.parametrize("seed", range(25))
def test_minors_equal_their_expansions(seed):
    rng = random.Random(seed)
    rows, columns = ([rng.randrange(3) for _ in range(4)] if seed % 2 else [0, 1, 2, seed % 4] for _ in range(2))
    names = [["perm"], ["det"], ["perm", "det"]][seed % 3]

    def generate_minors():
        r, c, split_index = rng.sample(rows, 4), rng.sample(columns, 4), rng.randint(1, 3)
        return [(rng.choice(names), r[part], c[part]) for part in (slice(split_index), slice(split_index, 4))]

    sides = generate_minors(), generate_minors()
    compact_text, expanded_text = (
        "{} * conj({})".format(*("*".join(format_minor(*minor) for minor in x) for x in sides))
        for format_minor in (lambda name, r, c: f"{name}(U[{r}, {c}])", format_expanded_minor)
    )
    assert compute_integral(compact_text) == compute_integral(expanded_text)


@pytest.mark.parametrize(
    ("power", "moments"),
    [(6, [6, 144, 8784, 1092096, 241920000, 87157555200]), (8, [24, 2880, 1092096, 1031049216])],
)
def test_permanent_moments_have_gaussian_limits(power, moments):
    for n, moment in enumerate(moments, 1):
        result = rt.integrate(f"abs(perm(U[0:{n}, 0:{n}]))^{power}")
        numerator, denominator = (sympy.Poly(x, m) for x in result.value.as_numer_denom())
        assert result.gaussian == moment == numerator.LC() / denominator.LC()
        assert result.gaussian_limit == moment * m ** (numerator.degree() - denominator.degree())


@pytest.mark.parametrize(
    ("text", "modes", "expected"),
    [
        ("abs(U[0,0])^2 * U[0,1] * conj(U[0,1])", "m", 1 / (m * (m + 1))),
        ("abs(U[0,0])^40", 1, 1),
        ("abs(U[0,0])^200", 2, sympy.Rational(1, 101)),  # |U_00|^2 is uniform
        ("abs(perm(U))^24", 2, sympy.Rational(1, 25)),  # (2t - 1)^24
        ("abs(det(U))^6", 7, 1),
        ("abs(det(U[:2, :2]))^2", "m", 2 / (m * (m - 1))),
        ("abs(perm(U[0:9, 0:9]))^2", 12, sympy.Rational(1, math.comb(20, 9))),
        ("abs(tr(U))^8", 2, 14),  # permutations of 4 with no increasing subsequence of length 3
        ("abs(tr(U))^6", 4, 6),
        ("Sum(abs(U[0,j])^2, (j, 0, m-1))^3", 3, 1),
        ("abs(Sum(U[0,j] conj(U[1,j]), (j, 0, 2)))^4", 3, 0),
        ("re(U[0,0])^2 + 3 im(U[1,1])^2 + re(U[0,0]) im(U[0,0])", "m", 2 / m),
        ("(1 + i sqrt(2)) m U[0,0] U[0,0]†", "m", 1 + sympy.sqrt(2) * sympy.I),
        ("U[0,0]^2 conj(U[0,0])", "m", 0),
        ("U[0,0] conj(U[0,1])", "m", 0),
        ("perm(U[0:40, 0:40])^5 conj(perm(U[0:40, 1:41]))^5", "m", 0),
        ("det(U[[0,0], [0,1]]) + 0.5", 2, sympy.Rational(1, 2)),
        ("abs(U[0,0])^2", "2n", 1 / (2 * sympy.Symbol("n"))),
    ],
)
def test_integrals_match_known_values(text, modes, expected):
    assert compute_integral(text, modes) == expected


def test_formula_holds_below_degree_and_reports_scope():
    result = rt.integrate("abs(U[0,0] U[1,1])^6")
    assert repr(result.scope) == "m >= 2"
    assert result.value.subs(m, 2) == sympy.Rational(1, 7)  # |U_11| = |U_00| on two modes
    assert pickle.loads(pickle.dumps(result)).value == result.value


def test_accepts_parameters_and_sympy_input():
    a, u = sympy.Symbol("a", real=True), sympy.IndexedBase("U")
    assert compute_integral("abs(a U[0,0] + i U[1,1])^2", 3, parameters=[a]).expand() == (a**2 + 1) / 3
    assert compute_integral(a / 3.0 * abs(u[0, 0]) ** 2 * u[0, 1] * sympy.conjugate(u[0, 1]), 2) == a / 18


def test_integrals_agree_with_sampling():
    u = rt.haar_unitaries(np.random.default_rng(5), 40_000, modes=3)
    permanent = u[:, 0, 0] * u[:, 1, 1] + u[:, 0, 1] * u[:, 1, 0]
    for text, samples in {
        "abs(perm(U[0:2, 0:2]))^6": abs(permanent) ** 6,
        "abs(perm(U[0:2, 0:2]) det(U[1:3, 0:2]))^2": abs(permanent * np.linalg.det(u[:, 1:, :2])) ** 2,
        "re(U[0,0] U[1,1] conj(U[0,1] U[1,0]))": (u[:, 0, 0] * u[:, 1, 1] * np.conj(u[:, 0, 1] * u[:, 1, 0])).real,
    }.items():
        exact, error = float(compute_integral(text, 3)), samples.std() / math.sqrt(len(samples))
        assert abs(samples.mean() - exact) < 4 * error < abs(exact) / 5


@pytest.mark.parametrize(
    ("text", "modes", "message"),
    [
        ("abs(U[3,0])^2", 3, "index '3'"),
        ("0 * U[0,-1]", "m", "index '-1'"),
        ("perm(U[0:3, 0:3])", 2, "index '2'"),
        ("perm(U[0:2, 0:3])", 3, "must be square"),
        ("perm(U[2:0, 2:0])", 3, "is decreasing"),
        ("perm(U)", "m", "needs a number"),
        ("det(V)", 3, "not a submatrix"),
        ("abs(U[0,0])^3", 3, "even power"),
        ("1/U[0,0]", 3, "must be a polynomial"),
        ("abs(U[0,0])^-2", 3, "must be a polynomial"),
        ("U[0,0]^(1/2)", 3, "an integer"),
        ("a U[0,0]", 3, "`parameters`"),
        ("U[0,0] == 1", 3, "certify"),
        ("1/(m - 3)", 3, "divides by zero"),
        ("__import__('os')", 3, "An integrand looks like"),
        ("abs(U[0,0])^20000", 3, "limit"),
        ("abs(perm(U[0:20, 0:20]))^20", "m", "limit"),
        ("abs(perm(U[0:20, 0:20]) det(U[0:20, 0:20]))^2", "m", "limit"),
        ("abs(Product(U[j,j], (j, 0, 99)))^2", "m", "limit"),
        ("re(U[0,0])^800", 3, "limit"),
        ("abs(tr(U))^100", 30, "limit"),
    ],
)
def test_rejects_invalid_integrands(text, modes, message):
    with pytest.raises(rt.InputError, match=message):
        rt.integrate(text, modes=modes)


def test_command_prints_integral_in_every_format(run_cli):
    result = run_cli("integrate", "-abs(U[0,2])^2", "--format", "json")
    assert [json.loads(result.stdout)[key] for key in ("value", "holds_for", "gaussian")] == ["-1/m", "m >= 3", "-1"]
    assert run_cli("integrate", "U[5,0]", "--modes", 2).exit_code == 2
    for output_format in ("text", "csv", "markdown", "latex", "html"):
        assert "35" in run_cli("integrate", "abs(perm(U[0:3,0:3]))^2", "--modes", 5, "--format", output_format).stdout


@pytest.mark.parametrize(
    ("statement", "status", "scope"),
    [
        ("integrate(abs(U[0,0])^4) == 2/(m(m+1))", "proved", "m >= 2"),
        ("integrate(abs(U[0,4])^2) <= 1/5", "proved", "m >= 5"),
        ("integrate(abs(U[0,0])^4) == 2/m^2", "refuted", ""),
        ("Sum(integrate(abs(U[0,0] U[j,1])^2, 3), (j, 0, 2)) == 1/3", "proved", ""),
        ("integrate(abs(perm(U[0:2, 0:2]))^4) == second_moment(|1,1,...>, |1,1><1,1|)", "proved", "m >= 2"),
        ("integrate(abs(U[0,4])^2, n) == 1/n", "proved", "n >= 5"),
    ],
)
def test_statements_with_integrals_have_expected_status_and_scope(statement, status, scope):
    [step] = rt.certify(statement)
    assert step.status == status, step.detail
    assert scope in step.scope


def test_statement_is_not_proved_where_index_is_out_of_range():
    [step] = rt.certify("integrate(abs(U[0,4])^2) == 1/m", assume="2 <= m <= 3")
    assert step.status != "proved"


def test_cancelled_divisor_stays_in_scope():
    assert repr(rt.integrate("(m-3) abs(U[0,0])^2 / (m-3)").scope) == "m >= 1, m != 3"
    statement = "integrate((m-3) abs(U[0,0])^2 / (m-3)) == 1/m"
    assert [rt.certify(statement, assume=x)[0].status == "proved" for x in ("m >= 2", "m >= 4")] == [False, True]
    assert rt.certify("integrate(U[0,0]) == 0")[0].status == "proved"
