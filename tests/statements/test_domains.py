"""The meaning of a statement: the domains of its symbols, its definitions, SymPy's objects, and `read_as`."""

import json
import random
import re
from fractions import Fraction

import pytest
import sympy
from sympy import Eq, Sum, Symbol

import reptheory as rt

LOSSY_PROBLEM = {"photons": "n", "modes": "m", "observable": "n0", "transmittance": "eta"}
j, k, n, x = sympy.symbols("j k n x")


def check_statement(statement, **options):
    return rt.certify(statement, **options)[-1]


def build_equation(left, right):
    return Eq(left, right, evaluate=False)


@pytest.mark.parametrize(
    ("statement", "assume"),
    [
        (r"p(1-p) \le 0", None),
        (r"x^2 \ge x", None),
        (r"\eta^2 = \eta", "0 <= eta <= 1"),
        ("x^2 >= x", "x >= 0"),
        ("binomial(x, 2) >= 0", None),
        ("floor(x) == x", None),
        ("Sum(1, (j, 1, floor(x))) == x", "0 <= x <= 1"),
        ("2^j x^2 >= 2^j x", "real x"),
    ],
)
def test_undeclared_symbol_is_real(statement, assume):
    step = check_statement(statement, assume=assume)
    assert (step.status, "= 1/2" in step.detail, "real " in step.read_as) == ("refuted", True, True)


@pytest.mark.parametrize(
    ("statement", "assume"),
    [
        ("(x-4)*(x-5) >= 0", "real x"),
        ("(100*p-91)*(100*p-92) >= 0", "0 <= p <= 1"),
        ("(7*x-100)**2 > 0", "real x"),
        ("x**2 < 10**6 + n", "real x"),
        ("(x-y-20)*(x-y-21) >= 0", "x >= 0"),
    ],
)
def test_counterexample_is_found_between_real_roots(statement, assume):
    point = check_statement(statement, assume=assume).data()["counterexample"]
    assert eval(statement, {name: Fraction(value) for name, value in point.items()}) is False


@pytest.mark.parametrize(
    ("statement", "integers", "reals"),
    [
        ("x^j x == x^(j+1)", "j", "x"),
        ("(r+1)! == (r+1) r!", "r", ""),
        ("binomial(a, r) == binomial(a, r)", "r", "a"),
        ("rf(a, r) == rf(a, r)", "r", "a"),
        ("gamma(a+1) == a gamma(a)", "", "a"),
        ("Sum(x, (j, 1, r)) == r x", "r", "x"),
        ("Sum(x, (j, 0, floor(r/2))) >= 0", "r", "x"),
        ("2^(1/x) >= 0", "", "x"),
        ("d(r) >= 0", "m r", ""),
        ("a_p*a_q == a_q*a_p", "p q", ""),
        ("f(u, v) := u^v\nf(x, r) == f(x, r)", "r", "x"),
        ("t := 2^r\nt x == x t", "r", "x"),
        ("Sum(2^j, (j, 0, n)) + j >= j", "n", "j"),
        ("r^2 >= r == r + 0*2^r", "r", ""),
    ],
)
def test_symbol_is_integer_only_in_integer_position(statement, integers, reals):
    parsed = rt.certify(statement)[0].data()["parsed"]
    assert (parsed["integers"], parsed["reals"]) == (integers.split(), reals.split())


@pytest.mark.parametrize(
    "assume", ["integer x", "x integer", "x >= -5, integers y, x", r"x \in \mathbb{Z}", "x in Z and x <= 9"]
)
def test_assumption_declares_integer(assume):
    step = check_statement("x^2 >= x", assume=assume)
    assert (step.status, step.scope.startswith("integers x")) == ("proved", True)


def test_files_command_and_sympy_declare_integers(run_cli, tmp_path):
    (tmp_path / "steps.txt").write_text("x^2 >= x\nIntegers y,\n  x\nx^2 >= x\n")
    assert [step.status for step in rt.certify(file=tmp_path / "steps.txt")] == ["refuted", "proved"]
    assert run_cli("certify", "x^2 == x", "--assume", "integer x, 0 <= x <= 1").exit_code == 0
    integer = Symbol("x", integer=True)
    assert check_statement(integer**2 >= integer).status == "proved"
    assert check_statement("k <= n", assume="integer k").status == "proved"


@pytest.mark.parametrize(
    ("statement", "assume", "name"),
    [
        ("2^p == 1 + p", "0 <= p <= 1", "p"),
        ("2^p <= 1 + p", "0 < p < 1", "p"),
        ("k^2 == k", "0 <= k <= 1", "k"),
        ("2^p == 1 + p", "p^2 <= p", "p"),
        ("2^p == 1 + p", "p >= 0, q >= 0, p + q <= 1", "p"),
    ],
)
def test_rejects_undeclared_integer_confined_to_zero_and_one(statement, assume, name):
    with pytest.raises(rt.InputError, match=f"confine {name} to 0 and 1"):
        rt.certify(statement, assume=assume)


@pytest.mark.parametrize("assume", ["integer j >= 1", "odd j > 0", "j > 0 real"])
def test_rejects_domain_keyword_as_variable(assume):
    with pytest.raises(rt.InputError, match="Declare a domain separately"):
        rt.certify("j^2 >= j", assume=assume)


def test_repr_of_several_verdicts_shows_domains():
    assert "x^2 >= x; real x" in repr(rt.certify("x^2>=x", "n>=0"))


def test_accepts_size_fixed_by_equation():
    assert check_statement("k^2 == k n", assume="n == 1").status == "proved"


def test_noise_values_are_real():
    [incorrect] = rt.certify(variance="eta n(m-n)/(m^2 (m+1))", **LOSSY_PROBLEM)
    [right] = rt.certify(variance="eta^2 n(m-n)/(m^2 (m+1))", **LOSSY_PROBLEM)
    assert (incorrect.status, right.status, "real eta" in right.read_as) == ("refuted", "proved", True)
    assert check_statement("mean(|1,0>, n0, transmittance=t) == (2^t - 1)/2").status != "proved"
    assert rt.certify("mean == eta n/m", "2^eta >= 1 + eta", **LOSSY_PROBLEM)[1].status != "proved"
    with pytest.raises(rt.InputError, match="eta is a noise parameter"):
        rt.certify(variance="eta n(m-n)/(m^2 (m+1))", assume="integer eta", **LOSSY_PROBLEM)


@pytest.mark.parametrize(
    ("statement", "parameters"),
    [
        (r"b b^\dagger = b^\dagger b", None),
        (r"b b^\dagger = b^\dagger b", "b"),
        ("commutator(x, p) == 0", None),
        ("commutator(x, p) == 0", "x,p"),
        ("commutator(n, phi) == 0", None),
        ("commutator(b*a0, a0) == 0", None),
        ("dagger(b + a0) == b + adag0", None),
        ("f(u) := dagger(u)\nf(b*a0) == b*adag0", None),
    ],
)
def test_rejects_undeclared_name_under_dagger_or_in_commutator(statement, parameters):
    with pytest.raises(rt.InputError, match=r"under a dagger|in a commutator"):
        rt.certify(statement, parameters=parameters)


def test_declared_coefficient_may_multiply_operator():
    assert check_statement("commutator(x*a_j, adag_j) == x", assume="real x").status == "proved"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("t := binomial(n,k)\nSum(t, (k,0,n)) == 2^n", "k"),
        ("t := binomial(n,k)\nu := 2t\nSum(u, (k,0,3)) == 16", "k"),
        ("t := k^2\nf(k) := t + 1\nf(2) == 5", "k"),
        ("t := D\nSum(t, (n,0,r)) == binomial(m+r, r)", "n"),
    ],
)
def test_rejects_definition_that_captures_index(text, name):
    with pytest.raises(rt.InputError, match=f"definition of . has the free variable {name}"):
        rt.certify(text)


def test_undefined_and_false_statement_reports_both():
    step = check_statement("n/n + n < 9")
    assert (step.status, step.data()["counterexample"]) == ("refuted", {"n": "8"})
    assert "the divisor n is 0 at n = 0" in step.detail and "`assume`" not in step.detail


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (Symbol("k", real=True) ** 2 >= Symbol("k", real=True), "refuted"),
        (Symbol("n", positive=True) ** 2 >= Symbol("n", positive=True), "refuted"),
        (Symbol("m", real=True) >= 2, "refuted"),
        (build_equation(Sum(k, (k, 5, 2)), -7), "proved"),
        (build_equation(Sum(k, (k, 5, 2)), 0), "refuted"),
        (build_equation(sympy.Product(k, (k, 5, 2)), sympy.Rational(1, 12)), "proved"),
        (build_equation(Sum(k, (k, 3, n)), n * (n + 1) / 2 - 3), "proved"),
        (build_equation(Sum(1, (k, 1, j)), j), "proved"),
        (build_equation(Sum(sympy.binomial(n + 1, 2 * k + 1), (k, 0, sympy.floor(n / 2))), 2**n), "proved"),
        (build_equation(Symbol("D"), sympy.binomial(Symbol("m") + n - 1, n)), "refuted"),
        (build_equation(Symbol("i") ** 2, -1), "refuted"),
        (build_equation((Symbol("X") + 1) ** 2, Symbol("X") ** 2 + 2 * Symbol("X") + 1), "proved"),
    ],
    ids=str,
)
def test_sympy_object_keeps_its_meaning(statement, expected):
    assert check_statement(statement).status == expected


def test_reversed_limits_agree_with_sympy():
    generator = random.Random(1)
    for _ in range(20):
        total = Sum(k**2 + 1, (k, generator.randint(-4, 4), generator.randint(-4, 4)))
        assert check_statement(build_equation(total, total.doit())).status == "proved", total


A, B = sympy.symbols("A B", commutative=False)
COMPLEX, ODD = Symbol("z", complex=True), Symbol("n", odd=True)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (build_equation(A * B, B * A), "'A', commutative=False"),
        (build_equation(sympy.conjugate(COMPLEX), COMPLEX), "z is conjugated"),
        (build_equation(sympy.conjugate(x), x), "x is conjugated"),
        (COMPLEX**2 >= 0, "complex=True"),
        (build_equation(Sum((-1) ** k, (k, 0, ODD)), 0), "odd=True"),
        (build_equation(Symbol("p", prime=True), 4), "prime=True"),
        (build_equation(sympy.Function("d")(0), 1), "function 'd'"),
        (build_equation(sympy.Function("gamma")(1), 1), "function 'gamma'"),
        (build_equation(Symbol("pi"), sympy.pi), "symbol pi"),
        (build_equation(Symbol("I") ** 2, -1), "symbol I"),
        (build_equation(x, Symbol("x", real=True)), "name 'x'"),
        (build_equation(Sum(Symbol("k", integer=True), (k, 0, 2)), 3), "name 'k'"),
        (build_equation(sympy.Dummy("x"), x), "Dummy"),
    ],
    ids=str,
)
def test_rejects_unsupported_sympy_object_by_name(statement, message):
    with pytest.raises(rt.InputError, match=message):
        rt.certify(statement)


def test_sympy_statement_may_use_definitions_and_dummy_indices():
    index = sympy.Dummy("j")
    statement = build_equation(Sum(sympy.Function("f")(index), (index, 0, n)), n * (n + 1))
    assert rt.certify("f(r) := 2r", statement)[0].status == "proved"


@pytest.mark.parametrize("output_format", ["text", "json", "csv", "latex", "markdown", "html"])
def test_every_format_shows_how_the_statement_was_read(run_cli, output_format):
    output = run_cli("certify", "2 q w == 2 w q", "--format", output_format).output
    assert "2*q*w" in re.sub(r"\\[a-z]+|[{} ]", "", output) and "real" in output


def test_read_as_has_explicit_grouping_definitions_and_domains():
    step = check_statement("f(r) := x^r\n" + r"\sum_{k=0}^{n} \binom{n}{k} f(k) = (1+x)^n")
    assert step.read_as == (
        "Sum(binomial(n, k)*f(k), (k, 0, n)) == (1 + x)^n, where f(r) := x^r; integers n and real x with n >= 0"
    )
    assert json.loads(step.render("json"))["parsed"]["constraints"] == ["n >= 0"]


def test_read_as_has_the_value_of_the_statement():
    generator = random.Random(2)

    def generate_expression(depth):
        if depth == 0:
            return f"F({generator.randint(1, 9)})"
        left, right = generate_expression(depth - 1), generate_expression(generator.randrange(depth))
        return generator.choice(["({})-({})", "({})/(1+({})**2)", "-({})*({})", "({})**2+{}"]).format(left, right)

    for _ in range(30):
        source = generate_expression(3)
        printed = check_statement(source.replace("F", "") + " == 0").read_as.partition(" == ")[0]
        assert sympy.sympify(printed) == eval(source, {"F": Fraction}), source
