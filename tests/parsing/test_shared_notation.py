"""The same notation has the same value in numbers, sizes, states, observables, integrands and statements."""

import math
import random
from fractions import Fraction

import pytest
import sympy

import reptheory as rt
from reptheory.errors import InputError
from reptheory.inputs.state_input import read_state
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.parsing.observable_parser import parse_operator_expression
from reptheory.parsing.postselection_parser import parse_postselection
from reptheory.parsing.size_input import parse_mode_count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\frac{1}{2} n_0", "n0/2"),
        ("comb(4,2) n0", "6 n0"),
        ("4^(1/2) n0", "2 n0"),
        ("2^(-3/2) n0", "n0/sqrt(8)"),
        ("Sum(n_i^2, (i,0,5))", "n0^2 + n1^2 + n2^2 + n3^2 + n4^2 + n5^2"),
        (r"\sum_{i=0}^{1} \left(a_i^\dagger a_{i+1} + a^\dagger_{i+1} a_i\right)", "X0 + adag1 a2 + adag2 a1"),
        ("Sum(I a_i† a_(i+1) - I adag_(i+1) a_i, (i,0,0))", "-Y0"),
        ("Product(click(k), (k,0,1)) + Sum(n_k, (k,1,0))", "click0 click1"),
        ("Sum(k |k,2-k><k,2-k|, (k,0,2))", "|1,1><1,1| + 2|2,0><2,0|"),
        (r"Z_0 \otimes Z_1", "Z0*Z1"),
        ("√2N₀² + a†0 A_{0}", "sqrt(2)*n0*n0 + n0"),
        ("(-1)^{(n0 + n1)}", "parity(0) parity(1)"),
        (r"1e-1 a_10^\dagger a_10", "n10/10"),
    ],
)
def test_observable_notation_equals_plain_form(text, expected):
    assert parse_operator_expression(text).polynomial == parse_operator_expression(expected).polynomial


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\frac{1}{2}|1,0\rangle\langle 1,0| + \frac12|0,1><0,1|", "1/2|1,0><1,0| + 1/2|0,1><0,1|"),
        ("comb(4,2)|1,0> + 4^(1/2)|0,1>", "3|1,0> + |0,1>"),
        ("Sum(comb(2,k)^(1/2)|k,2-k>, (k,0,2))", "|0,2> + sqrt(2)|1,1> + |2,0>"),
        (r"\sum_{n=0}^{1} \left|n,1-n\right\rangle", "|0,1> + |1,0>"),
    ],
)
def test_state_notation_equals_plain_form(text, expected):
    assert read_state(text).entries == read_state(expected).entries


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1/2i n0", "could mean"),
        ("Sum(1/2 l n0, (l,0,1))", "could mean"),
        ("1/2 ZZ", "Pauli string"),
        ("1/2 w", "Declare real symbols"),
        ("n 0", "did not expect"),
        ("~n0", "at '~n0': expected a number"),
        ("n_ij", "needs braces"),
        (r"\frac12 n_0^23", "did not expect"),
        ("Sum(n_(i-1), (i,0,1))", "0 or more"),
        ("Sum(n_i, (i,0,m-1))", "must be an integer"),
        ("Sum(n0, (i,0,10^9))", "number of terms"),
        ("8^(1/3) n0", "must be an integer"),
        ("n0^(1/2)", "must be an integer"),
        ("comb(4) n0", "takes 2"),
    ],
)
def test_rejects_ambiguous_or_undefined_observable(text, message):
    with pytest.raises(InputError, match=message):
        parse_operator_expression(text)


def test_matrix_entries_take_subscripts():
    assert rt.integrate("abs(U_{00})^4", modes=3).value == sympy.Rational(1, 6)
    assert rt.integrate("Sum(U_{i0} conj(U_{i,0}), (i,0,2))", modes=3).value == 1
    with pytest.raises(InputError, match="two indices"):
        rt.integrate("U_{101}")


def test_postselection_compares_with_photon_number():
    result = rt.moments("1,1,0", "n0", postselect="total==n", transmittance="1/2")
    assert result.acceptance == sympy.Rational(1, 4)
    assert rt.moments("1,1", 1, postselect="[0]==N").mean == sympy.Rational(1, 3)
    assert rt.moments("|n,n>", 1, photons=1, postselect="[0]>=n").mean == sympy.Rational(2, 3)
    assert rt.certify("acceptance(|1,1>, postselect='[0]==n') == 1/3")[0].status == "proved"
    assert str(parse_postselection("total==n & [0]>0")) == "total==n & [0]>0"


@pytest.mark.parametrize("state", ["|n,0>", "coherent(1),0", "1/2|0><0| + 1/2|1><1|"])
def test_postselection_rejects_n_without_fixed_photon_number(state):
    with pytest.raises(InputError, match="one fixed number of photons"):
        rt.read_problem(state, "n0", postselect="total==n")


def generate_scalar(generator, depth):
    """Return random text and its value, a positive Fraction."""
    a, b = generator.randint(3, 6), generator.randint(1, 3)
    if depth == 0:
        return generator.choice(
            [
                (f"comb({a},{b})", Fraction(math.comb(a, b))),
                (rf"\binom{{{a}}}{{{b}}}", Fraction(math.comb(a, b))),
                (f"{a * a}^(1/2)", Fraction(a)),
                (f"Sum(i^2, (i,0,{a}))", Fraction(a * (a + 1) * (2 * a + 1), 6)),
                (rf"\prod_{{k=1}}^{{{a}}} k", Fraction(math.factorial(a))),
                (f"rf({a},2) + Gamma({b})", Fraction(a * (a + 1) + math.factorial(b - 1))),
                (rf"\lceil {a}/{b} \rceil", Fraction(-(-a // b))),
                (f"{a}.5", Fraction(2 * a + 1, 2)),
            ]
        )
    (left, x), (right, y) = (generate_scalar(generator, depth - 1) for _ in range(2))
    return generator.choice(
        [
            (f"({left}) + ({right})", x + y),
            (f"({left})({right})", x * y),
            (rf"\frac{{{left}}}{{{right}}}", x / y),
            (f"({left})^{{-{b}}}", x**-b),
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_scalar_has_same_value_in_every_context(seed):
    text, expected = generate_scalar(random.Random(seed), seed % 3)
    assert parse_exact_number(text) == parse_exact_number(expected)
    assert parse_mode_count(f"({text}) * 2/({expected})") == 2
    assert rt.moments("1,0", f"({text}) (n0 + n1)").mean == expected
    entries = read_state(f"({text})|1,0> + |0,1>").entries
    assert entries[(1, 0), (0, 1)] == parse_exact_number(expected / (expected**2 + 1))
    assert rt.integrate(f"({text}) abs(U[0,0])^2", modes=1).value == expected
    assert [step.status for step in rt.certify(f"{text} == {expected}")] == ["proved"]
