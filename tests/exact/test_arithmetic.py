import math
import pickle

import pytest
import sympy
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import reptheory as rt
from reptheory.exact.domains import binomial, factorial, make_symbol, summation
from reptheory.exact.formula import to_sympy
from reptheory.exact.surd import Surd

surds = st.dictionaries(st.sampled_from([1, -1, 2, -2, 3, 6, -15]), st.integers(-4, 4).map(fmpq), max_size=4).map(Surd)


@given(surds, surds)
def test_surd_arithmetic_matches_complex_numbers(a, b):
    assert complex(a * b - a.conjugate()) == pytest.approx(complex(a) * complex(b) - complex(a).conjugate(), abs=1e-9)
    assert complex(to_sympy(a)) == pytest.approx(complex(a))
    if b:
        assert a / b * b == a


def test_surd_sign_is_exact_below_float_precision():
    p, q = 1, 1
    for step in range(60):  # p/q tends to sqrt(2) from alternate sides
        assert (Surd.sqrt(2) - fmpq(p, q)).compute_sign() == (-1) ** step
        p, q = p + 2 * q, p + q


@given(st.integers(-2, 3), st.integers(-2, 3), st.integers(4, 8), st.integers(3, 6))
def test_symbolic_binomial_matches_integer_binomial(a, b, m, n):
    formula = binomial(make_symbol("m") + make_symbol("n") + a + b - 1, make_symbol("n") + b)
    assert formula.substitute({"m": m, "n": n}) == math.comb(m + n + a + b - 1, n + b)


def test_decimals_neither_underflow_nor_cancel():
    assert rt.decimal_text(sympy.Rational(1, 8 * 10**5000)) == "1.25e-5001"
    difference = sympy.sqrt(2) * 10**400 - math.isqrt(2 * 10**800)
    assert rt.decimal_text(difference, 8) == "0." + str(math.isqrt(2 * 10**820) + 50)[-10:-2].rstrip("0")


polynomials = st.lists(st.tuples(st.integers(-3, 3), st.sampled_from("abc"), st.integers(0, 2)), min_size=1, max_size=3)


def build_polynomial_pair(terms):
    return sum(c * make_symbol(x) ** e for c, x, e in terms), sum(c * sympy.Symbol(x) ** e for c, x, e in terms)


@given(polynomials, polynomials, polynomials)
def test_rational_function_arithmetic_matches_sympy(p, q, r):
    (a, x), (b, y), (c, z) = map(build_polynomial_pair, (p, q, r))
    if b and c:
        value = a / b + b / c - a * c
        assert sympy.cancel(to_sympy(value) - (x / y + y / z - x * z)) == 0
        assert value == pickle.loads(pickle.dumps(value)) and hash(value * b / b) == hash(value)


def build_vandermonde_sum(a, b, n):
    return summation(lambda k: binomial(a, k) * binomial(b, n - k) * Surd.sqrt(2), "k", 0, n) / factorial(n)


@given(st.integers(-4, 4), st.integers(-4, 4), st.integers(0, 5), st.permutations("abn"))
def test_formula_has_same_value_in_every_domain(a, b, n, order):
    formula, point = build_vandermonde_sum(*map(make_symbol, "abn")), {"a": a, "b": b, "n": n}
    for name in order:
        formula = formula.substitute({name: point[name]})
    expected = sympy.sqrt(2) * sympy.ff(a + b, n) / sympy.factorial(n) ** 2
    assert to_sympy(formula) == to_sympy(build_vandermonde_sum(a, b, n)) == expected


def test_substitution_into_sum_avoids_variable_capture():
    inner = summation(lambda k: k * make_symbol("x"), "k", 0, make_symbol("n"))
    assert inner.substitute({"x": make_symbol("_k")}).substitute({"n": 3, "_k": 5}) == 30


def test_surd_powers_satisfy_fibonacci_identity():
    golden = (1 + Surd.sqrt(5)) / 2
    assert golden**10 == 55 * golden + 34  # Fibonacci numbers
    assert golden**-1 == golden - 1
    assert Surd.from_value(0) ** 0 == 1
