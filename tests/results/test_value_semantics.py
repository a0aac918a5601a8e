"""Results and operators are picklable values, and an argument of the wrong type raises InputError."""

import math
import pickle
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from multiprocessing import get_context

import numpy as np
import pytest
import sympy

import appendix_checks
import reptheory as rt
import simulators


@pytest.mark.parametrize(
    "make_value",
    [
        lambda: rt.moments("|1,0,1,0> + sqrt(2)|0,1,0,1>", "X0", postselect="dual_rail"),
        lambda: rt.moments(photons="n", observable="Z0", postselect="dual_rail"),
        lambda: rt.moments("1,1", lambda s: s[0] ** 2),
        lambda: rt.operator("X0 + i*n1", modes=3, photons=2),
        lambda: rt.decompose(rt.density("1,1")),
        lambda: rt.projector(1, modes=2, photons=2),
        lambda: rt.table(photons="2..3", observable="n0", components=True),
        lambda: rt.asymptotics("n0"),
        lambda: rt.explain("1,1", "n0^2"),
    ],
)
def test_values_survive_pickling(make_value):
    value = make_value()
    original_repr = repr(value)
    copy = pickle.loads(pickle.dumps(value))
    assert (copy, repr(copy)) == (value, original_repr)


def test_process_pool_returns_moments():
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        result = pool.submit(rt.moments, "1,0,1,0", "n0", postselect="dual_rail").result()
    assert (result.variance, result.status, bool(result.scope)) == (sympy.Rational(31, 2100), "exact", False)


def test_component_index_must_be_between_0_and_n():
    result = rt.moments("1,1", "n0")
    assert (result.component(2).state_weight, result.component(2).contribution) == (sympy.Rational(2, 3), 0)
    assert rt.moments("3,", "n0").component(2).dimension == 0
    for k in (-1, 3, 0.5, "k", None):
        with pytest.raises(rt.InputError):
            result.component(k)


@pytest.mark.parametrize(
    "call",
    [rt.lowering, rt.raising, rt.grading, rt.casimir, rt.decompose, rt.Moments, lambda x: rt.adjoint_action(0, 1, x),
     rt.projector(1, modes=2, photons=2), rt.density("1,1").inner, lambda x: rt.Operator(x, x)],
)  # fmt: skip
@pytest.mark.parametrize("value", [np.eye(3), "n0", None])
def test_rejects_non_operator_argument(call, value):
    with pytest.raises(rt.InputError):
        call(value)


def test_operator_validates_its_symbol():
    x = rt.density("1,1")
    assert rt.Operator(x.sector, x.symbol) == x
    for sector in (rt.Sector(modes=2, photons=3), rt.Sector(modes=3, photons=2)):
        with pytest.raises(rt.InputError, match="is not defined on"):
            rt.Operator(sector, x.symbol)
    with pytest.raises(rt.InputError, match="zero"):
        x / 0


def test_rejects_unsupported_output_format():
    with pytest.raises(rt.InputError, match="CSV"):
        rt.explain("1,1", "n0").render("csv")


def test_reptheory_exports_names_of_other_packages():
    for package in (appendix_checks, simulators):
        assert all(getattr(rt, name) is getattr(package, name) for name in package.__all__)


@pytest.mark.parametrize("photons", [10, 100])
def test_high_power_of_occupation_matches_integral(photons):
    # n photons in one of two modes: n0 is binomial with a uniform t, so f is a polynomial in t.
    t = sympy.Symbol("t")
    stirling = sympy.functions.combinatorial.numbers.stirling
    f = sympy.Poly(sum(stirling(32, j) * math.perm(photons, j) * t**j for j in range(33)), t)
    expected = (f**2).integrate()(1) - f.integrate()(1) ** 2
    assert rt.moments([photons, 0], "n0^32").variance == expected


def test_high_power_on_few_photons_matches_function_observable():
    values = rt.moments("1,1", lambda s: Fraction(s[0] ** 128))
    assert rt.moments("1,1", "n0^128").variance == values.variance


@pytest.mark.parametrize(
    ("rule", "modes"), [("dual_rail", 320), ("rails:3 & [2]==0", 480), ("unbunched & [0,5]>0", 201)]
)
def test_recurrence_in_k_matches_sum_of_components(rule, modes):
    result = rt.moments(photons=160, modes=modes, observable="sqrt(2)*n0*n4 + X0 + 3", postselect=rule)
    components = result.components
    assert result.second_moment == sum(component.contribution for component in components)
    assert result.gradient_variance == sympy.expand(
        sum(component.contribution * component.casimir for component in components) / modes**2
    )
