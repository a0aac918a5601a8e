import json

import mpmath
import pytest
import sympy
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from sympy import Rational

import reptheory as rt
from reptheory.errors import PostselectionError
from reptheory.results.law_extrapolation import extrapolate_laws
from reptheory.results.richardson import extrapolate_sequence, extrapolate_sum
from tests.helpers import strategies as strategies

SIZES = range(60, 100, 2)


@pytest.mark.parametrize(
    ("observable", "rule", "law", "relative"),
    [
        ("1", "dual_rail", ("64/729", "0", "pi/18"), "1/54"),
        ("Z0", "dual_rail", ("64/729", "0", "pi/3"), "1/9"),
        ("1", "unbunched", ("256/729", "-1", "1/27"), "1/81"),
        ("Z0*Z1+1/1000", "dual_rail", ("64/729", "0", "pi/18000000"), "1/54000000"),
    ],
)
def test_subspace_decay_laws_are_exact_and_proved(run_cli, observable, rule, law, relative):
    arguments = ["--modes", "2n", "--observable", observable, "--postselect", rule, "--format", "json"]
    data = json.loads(run_cli("asymptotics", *arguments).stdout)
    assert [data[name] for name in ("status", "base", "power", "constant")] == ["proved", *law]
    assert [data["relative_variance"][name] for name in ("base", "power", "constant")] == ["1", "-1", relative]


@settings(max_examples=settings().max_examples // 3)
@given(st.sampled_from([(2, 0), (3, 0), (2, 3), (3, -1)]), st.data())
def test_proved_law_with_corrections_matches_exact_value(line, data):
    # The remainder after seven corrections at n = 90 is about the size of the eighth.
    text, _ = data.draw(strategies.observables(4, 1))
    rule, _ = data.draw(strategies.postselection_rules(4, 2))
    modes = None if "rails" in rule else f"{line[0]}n{line[1]:+}"
    name = data.draw(st.sampled_from(["variance", "gradient_variance"]))
    try:
        law = getattr(rt.asymptotics(text, postselect=rule, modes=modes, corrections=8), name)
    except PostselectionError:
        reject()
    exact = getattr(rt.moments(photons=90, observable=text, postselect=rule, modes=modes), name)
    base, power, constant = (x.fraction for x in law.branches["all"])
    terms = [sympy.N(c / 90**j, 40) for j, c in enumerate([1, *law.corrections])]
    value = sympy.N(constant * base**90 * 90**power, 40)
    assert law.status == "proved"
    assert abs(sympy.N(exact, 40) - value * sum(terms[:-1])) <= value * (5 * max(map(abs, terms[-2:])) + 1e-12)


@pytest.mark.parametrize(("observable", "rule"), [("parity(0)", "[1]>0"), ("n0*n2", "unbunched"), ("X0", "rails:3")])
def test_extrapolation_agrees_with_proved_law(observable, rule):
    law = rt.asymptotics(observable, postselect=rule).variance.branches["all"]
    values = {n: rt.moments(photons=n, observable=observable, postselect=rule).variance for n in range(32, 72, 2)}
    result = extrapolate_sequence(values)
    assert all(a.is_consistent_with(b) and b.error < 1e-3 for a, b in zip(law, result, strict=True))


def test_high_count_threshold_has_proved_law():
    # Mode 0 holds over 20 photons with a probability that tends to t^21, for t = x/(1+x) and x its mean photon
    # number. Here x has the mean 1/2 and the variance 1/(8n), so t = 1/3 and dt/dx = 4/9.
    law = rt.asymptotics(1, postselect="[0]<=20").variance
    derivative = 21 * Rational(1, 3) ** 20 * Rational(4, 9)
    assert (law.status, law.power.fraction, law.constant.fraction) == ("proved", -1, derivative**2 / 8)


def test_only_lower_bound_is_proved_without_tail_bound():
    law = rt.asymptotics(1, postselect="unbunched", modes="n").relative_variance
    # The permanent of a large Haar unitary behaves as a complex Gaussian, with E|Per|^4 = 2 (E|Per|^2)^2.
    assert abs(law.constant.value - 1) < 1e-6
    assert (law.status, law.power.fraction, law.lower_bound.status) == ("extrapolated", 0, "lower bound proved")
    with pytest.raises(rt.InputError, match="`corrections`"):
        rt.asymptotics(1, postselect="unbunched", modes="n", corrections=1)


def test_extrapolation_detects_small_leading_term():
    high, low = ({n: Rational(n + 3, n + 1) / (n**power * 3**n) for n in SIZES} for power in (1, 2))
    law = extrapolate_sum({n: high[n] / 10**6 + low[n] for n in SIZES}, [low, high])
    assert (law.base.fraction, law.power.fraction) == (Rational(1, 3), -1)
    assert abs(law.constant.value * 10**6 - 1) < 1e-3
    assert extrapolate_sum(low, [high, high]).power.fraction == -2  # the terms cancel in their first order


def test_law_of_closed_form_is_proved():
    law = rt.asymptotics("n0^2", modes="2n").variance
    assert (law.status, law.base.fraction, law.power.fraction) == ("proved", 1, -1)
    assert abs(law.constant.fraction / 1000 / 1.1215694561931295e-3 - 1) < 0.01


def test_identically_zero_variance_has_zero_law():
    assert rt.asymptotics("n0", modes="n").variance.data()["closed_form"] == "0"
    law = rt.asymptotics("n0 + n1 - 1", postselect="dual_rail").variance
    assert law.constant.fraction == 0


def test_even_and_odd_sizes_have_separate_laws():
    problem = rt.read_problem(photons="n", observable=1)
    quantity = {"x": lambda average, x: Rational(2 + (-1) ** average.n, average.n * 3**average.n)}
    law = extrapolate_laws(problem, quantity, 1, progress=False)[0]["x"]
    assert (law.base.fraction, law.power.fraction, law.constant) == (Rational(1, 3), -1, None)
    assert [round(float(law.branches[sizes][2].value), 9) for sizes in ("even", "odd")] == [3, 1]


def test_extrapolation_recovers_stirling_law_within_its_error():
    base, power, constant = extrapolate_sequence({n: sympy.binomial(2 * n, n) / 5**n for n in SIZES})
    assert (base.fraction, power.fraction) == (Rational(4, 5), Rational(-1, 2))
    with mpmath.workdps(50):
        assert abs(constant.value - 1 / mpmath.sqrt(mpmath.pi)) <= constant.error < 1e-9


def test_irrational_base_is_not_reported_as_fraction():
    base, _, _ = extrapolate_sequence({n: Rational(1, sympy.fibonacci(n)) for n in SIZES})
    assert base.fraction is None and abs(base.value - (5**0.5 - 1) / 2) < 1e-12


@pytest.mark.parametrize("value", [lambda n: 1 / sympy.factorial(n), lambda n: Rational(1 + n % 3, n), lambda n: n % 4])
def test_extrapolation_rejects_sequences_of_other_forms(value):
    assert extrapolate_sequence({n: sympy.S(value(n)) for n in SIZES}) is None


def test_rejects_constant_mode_count(run_cli):
    assert run_cli("asymptotics", "--modes", 4, "--observable", "n0").exit_code == 2


def test_laws_support_parameters_and_bunched_states():
    w = sympy.Symbol("w")
    law = rt.asymptotics("w*Z0 + Z0*Z1", postselect="dual_rail", parameters="w")
    assert law.variance.constant.fraction == w**2 * sympy.pi / 3
    assert "constant != 0" in law.data()["holds_for"]
    law = rt.asymptotics("n0", state="|n,0>", modes=2).variance  # f = n t, with t uniform
    assert (law.status, law.power.fraction, law.constant.fraction) == ("proved", 2, Rational(1, 12))
