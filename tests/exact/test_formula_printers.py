"""A formula with sums works with SymPy's printers and with every backend of `lambdify`."""

import pickle

import pytest
import sympy

import reptheory as rt

n = sympy.Symbol("n")
OPTIONS = {"observable": "Z0", "postselect": "dual_rail"}


@pytest.fixture(scope="module")
def formula():
    return rt.moments(photons="n", **OPTIONS).variance


@pytest.mark.parametrize("backend", ["mpmath", "math", "numpy", "scipy", "sympy", None])
def test_lambdify_matches_exact_value(formula, backend):
    expected = float(rt.moments(photons=5, **OPTIONS).variance)
    for value in (formula, formula.expression, pickle.loads(pickle.dumps(formula.expression))):
        assert float(sympy.lambdify(n, 2 * value, backend)(5)) == pytest.approx(2 * expected, rel=1e-14)


def test_srepr_is_read_back_by_plain_sympy(formula):
    restored = sympy.sympify(sympy.srepr(formula))
    assert restored.subs(n, 3).doit() == rt.moments(photons=3, **OPTIONS).variance
