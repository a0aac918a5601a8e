import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import reptheory as rt
from reptheory.model.postselection_conditions import COMPARISON_OPERATORS
from reptheory.profiles import profile_dispatch
from tests.helpers import oracle as oracle
from tests.helpers import strategies as strategies

M, N = sympy.symbols("m n")
QUANTITIES = ("mean", "variance", "gradient_variance", "acceptance", "shot_variance", "first_order_variance")


@pytest.fixture(autouse=True, scope="module")
def disable_explicit_basis():
    """Force the basis-free method, which small problems would otherwise often bypass."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(profile_dispatch, "_CHEAP_PRODUCT_COUNT", math.inf)
        yield


def draw_rule(data, m, n):
    rule, accepts = data.draw(strategies.postselection_rules(m, n))
    assume(any(map(accepts, oracle.list_fock_states(m, n))))
    return rule, oracle.build_diagonal_matrix(accepts, m, n)


@settings(max_examples=4 * settings().max_examples)
@given(strategies.sectors, st.data())
def test_every_method_matches_oracle_moments(sector, data):
    m, n = sector
    (state, rho), (text, matrix) = data.draw(strategies.states(m, n)), data.draw(strategies.observables(m, n))
    rule, projector = draw_rule(data, m, n)
    result, postselected = rt.moments(state, text, postselect=rule), projector @ matrix @ projector
    variance, gradient = oracle.compute_variances(rho, postselected, m, n)
    mean, acceptance = np.trace(postselected).real / len(projector), np.trace(projector) / len(projector)
    shot_variance = np.trace(postselected @ postselected).real / len(projector) - variance - mean**2
    first_order = oracle.compute_variances(rho, postselected - mean / acceptance * projector, m, n)[0] / acceptance**2
    expected = [mean, variance, gradient, acceptance, shot_variance, first_order]
    assert [float(getattr(result, name)) for name in QUANTITIES] == pytest.approx(expected, rel=1e-8, abs=1e-7)

    explicit = rt.operator(text, modes=m, photons=n)
    assert rt.moments(state, explicit, postselect=rule).variance == result.variance
    component_norms = [c.observable_weight for c in result.components]
    assert rt.decompose(explicit.postselected(rule)).weights == component_norms + [0] * (n + 1 - len(component_norms))
    assert rt.decompose(rt.density(state)).weights[: len(component_norms)] == [
        c.state_weight for c in result.components
    ]


@given(st.sampled_from([(2, 2), (3, 2), (4, 2), (3, 3)]), st.integers(0, 3), st.data())
def test_formulas_in_m_hold_from_stated_size(sector, extra, data):
    m, n = sector
    state, text = data.draw(strategies.states(m, n))[0], data.draw(strategies.observables(m, n))[0]
    rule, _ = draw_rule(data, m, n)
    assume("rails" not in rule)
    formulas = rt.moments(state, text, postselect=rule, modes="m")
    size = max(m, formulas.min_sizes["m"] + extra)
    numeric_result = rt.moments(state, text, postselect=rule, modes=size)
    for name in QUANTITIES:
        assert sympy.expand(getattr(formulas, name).subs(M, size) - getattr(numeric_result, name)) == 0


@given(st.integers(1, 7), st.integers(0, 3), st.data())
def test_rational_formulas_in_m_and_n_match_numeric_values(n, extra, data):
    text, _ = data.draw(strategies.observables(4, 1, bounded=True))
    formulas = rt.moments(photons="n", modes="m", observable=text)
    m = max(n, formulas.min_sizes["m"]) + extra
    numeric_result = rt.moments(photons=n, modes=m, observable=text)
    for name in QUANTITIES:
        assert getattr(formulas, name).is_rational_function(M, N)
        assert sympy.expand(getattr(formulas, name).subs({M: m, N: n}) - getattr(numeric_result, name)) == 0


@pytest.mark.parametrize(
    ("observable", "rule", "modes"),
    [
        ("n0", "dual_rail", None), ("X0*Z1 + 2", "dual_rail", "m"), ("n0*n4", "rails:3", None), ("1", "unbunched", "m"),
        ("adag0*a2 + adag2*a0", "unbunched", "2n+1"), ("click(0)", "fock", "m"), ("parity(0)", "fock", "2n"),
        ("n0", "[1]>0", "2n"), ("|2,0><1,1| + |1,1><2,0| + X0", "fock", "3n"),
    ],
)  # fmt: skip
def test_finite_sums_evaluate_in_sympy(observable, rule, modes):
    formulas = rt.moments(photons="n", modes=modes, observable=observable, postselect=rule)
    for n in (2, 3):
        m = int(formulas.problem.modes.subs({N: n, M: n + 2}))
        numeric_result = rt.moments(photons=n, modes=m, observable=observable, postselect=rule)
        for name in ("mean", "variance", "gradient_variance", "acceptance"):
            formula = sympy.sympify(rt.exact_text(getattr(formulas, name)))
            assert sympy.expand(formula.subs({M: m, N: n}).doit() - getattr(numeric_result, name)) == 0


def test_scope_states_minimum_sizes():
    assert rt.moments("1,1,1", "n0", modes="m", postselect="[0]==0 & [1]==0 & [2]==0").holds_for == "m >= 4"
    assert rt.moments("3", "n0", modes="m", postselect="unbunched").holds_for == "m >= 3"
    assert rt.moments(photons="n", observable="Z4", postselect="dual_rail").holds_for == "n >= 5"
    assert rt.moments(photons="n", observable="n0", modes="2n-3").holds_for == "n >= 3"
    fixed = rt.moments(photons="n", observable="n0", modes=6)
    assert (fixed.variance.subs(N, 3), fixed.holds_for) == (sympy.Rational(1, 28), "n >= 1, n <= 6")


def compute_reference_variance(state_profile, observable_profile, m, n):
    """Eq. (4) as a double sum of Fractions, straight from the factorial form of b(k,r)."""
    f = math.factorial

    def compute_component_norm(h, k):
        numerator = sum(
            Fraction((-1) ** (k - r) * f(k + r + m - 2) * f(n - r) ** 2 * h(r), f(k - r)) for r in range(k + 1)
        )
        return numerator * (2 * k + m - 1) / (f(n - k) * f(n + k + m - 1))

    sizes = [math.comb(m + k - 1, k) ** 2 for k in range(n + 1)]
    return sum(
        compute_component_norm(state_profile, k)
        * compute_component_norm(observable_profile, k)
        / (sizes[k] - sizes[k - 1])
        for k in range(1, n + 1)
    )


@pytest.mark.parametrize("n", [17, 64])
def test_large_subspaces_match_known_profiles(n):
    c = math.comb
    known_profiles = {
        ("unbunched", 2 * n): lambda r: c(2 * n - r, n - r) ** 2 * c(2 * n, r),
        ("rails:3", 3 * n): lambda r: c(n, r) * 3 ** (2 * n - r),
    }
    for (rule, m), profile in known_profiles.items():
        expected = compute_reference_variance(lambda r: c(n, r), profile, m, n)
        assert rt.moments(photons=n, modes=m, observable=1, postselect=rule).variance == expected


def test_long_pauli_strings_and_explicit_conditions_scale():
    n = 40
    explicit_condition = " & ".join(f"[{2 * i},{2 * i + 1}]==1" for i in range(n))
    # A traceless operator on every qubit has zero reduced operators, so only h_n = 2^n is nonzero.
    expected = compute_reference_variance(lambda r: math.comb(n, r), lambda r: 2**n * (r == n), 2 * n, n)
    string = "*".join(f"{'XYZ'[i % 3]}{i}" for i in range(n))
    for rule in ("dual_rail", explicit_condition):
        assert rt.moments(photons=n, observable=string, postselect=rule).variance == expected


@pytest.mark.parametrize("observable", ["parity(0)*n1^2 + parity(2)", "parity(0)*parity(1) + parity(1)*click(2)"])
def test_parity_with_many_photons_matches_explicit_operator(observable):
    explicit = rt.operator(observable, modes=4, photons=11)
    assert rt.moments("5,3,3,0", observable).variance == rt.moments("5,3,3,0", explicit).variance


def test_many_photons_in_one_mode_match_closed_form():
    # n0 is binomial given t = |U00|^2, which is uniform, so f = n t.
    assert rt.moments("400,0", "n0").variance == sympy.Rational(400**2, 12)
    assert rt.moments("200,0", "|200,0><200,0|").second_moment == sympy.Rational(1, 401)


def test_falls_back_to_explicit_basis_when_automaton_is_too_large(monkeypatch):
    expected = rt.moments("1,1,1,0,0", "n0", postselect="[0,1]==1 & [4]>0").variance
    monkeypatch.setattr("reptheory.profiles.automaton.MAX_AUTOMATON_BRANCHES", 0)
    assert rt.moments("1,1,1,0,0", "n0", postselect="[0,1]==1 & [4]>0").variance == expected


@given(strategies.sectors, st.data())
def test_covariance_satisfies_polarization_identity(sector, data):
    m, n = sector
    state = data.draw(strategies.states(m, n))[0]
    (x, a), (y, b) = data.draw(strategies.observables(m, n, bounded=True)), data.draw(strategies.observables(m, n))
    rho = oracle.to_array(rt.density(state))
    expected = (oracle.compute_variances(rho, a + b, m, n)[0] - oracle.compute_variances(rho, a - b, m, n)[0]) / 4
    assert float(rt.moments(state, x).covariance(y)) == pytest.approx(expected, rel=1e-8, abs=1e-7)


def test_orthonormal_generators_average_to_equation_5():
    result = rt.moments("2,1,0", "n0*n1", postselect="[2]<2")
    basis = [f"n{i}" for i in range(3)]
    for i, j in [(0, 1), (0, 2), (1, 2)]:
        basis += [f"(adag{i}*a{j} + adag{j}*a{i})/sqrt(2)", f"i*(adag{i}*a{j} - adag{j}*a{i})/sqrt(2)"]
    assert sum(map(result.gradient_variance_for, basis)) / 9 == result.gradient_variance
    assert result.gradient_variance_for("n0 + n1 + n2") == 0
    assert result.gradient_variance_for(np.diag([3, 0, 0])) == 9 * result.gradient_variance_for("n0 + 5")
    formula = rt.moments(photons="n", observable="n0", postselect="dual_rail").gradient_variance_for("n0")
    assert formula.subs(N, 2).doit() == rt.moments("1,0,1,0", "n0", postselect="dual_rail").gradient_variance_for("n0")


def test_mixtures_and_function_observables_match_oracle():
    m, n = 3, 2
    rho = oracle.build_diagonal_matrix(lambda s: {(2, 0, 0): 1 / 4, (0, 1, 1): 3 / 4}.get(s, 0), m, n)
    expected = oracle.compute_variances(rho, oracle.build_diagonal_matrix(lambda s: max(s) / 3 + s[0], m, n), m, n)[0]
    for state in (rt.mixture({"2,0,0": "1/4", (0, 1, 1): "0.75"}), "0.25|2,0,0><2,0,0| + 3/4|0,1,1><0,1,1|"):
        result = rt.moments(state, lambda s: Fraction(max(s), 3) + s[0])
        assert float(result.variance) == pytest.approx(expected)
        assert sum(result.shares.values()) == 1


def test_anticoncentration_equals_sum_over_outcomes():
    sector = rt.Sector(modes=3, photons=3)
    total = sum(rt.moments("2,1,0", lambda t, s=s: int(s == t)).second_moment for s in sector)
    assert rt.anticoncentration("2,1,0") == sector.dimension * total
    assert rt.anticoncentration(photons="n").subs(N, 3).doit() == sympy.Rational(224, 99)


def test_handles_vacuum_single_mode_and_zero_observable():
    assert (rt.moments("0,0", "n0 + 3").mean, rt.moments(photons=0, observable="parity(0)").variance) == (3, 0)
    assert (rt.moments("5", "n0^2").mean, rt.moments("5", "n0").gradient_variance_for("n0")) == (25, 0)
    assert rt.moments(np.array([1, 0, 1]), "n0", modes=np.int8(4)).variance == sympy.Rational(1, 20)
    assert rt.moments("1,1", "0").variance == 0


@pytest.mark.parametrize(("rule", "photons"), [("dual_rail", 10), ("rails:3 & [2]==0", 4), ("unbunched & [1,2]>0", 4)])
def test_function_observable_is_evaluated_only_on_accepted_outcomes(rule, photons):
    by_function = rt.moments(photons=photons, observable=lambda s: s[0] * s[3] - s[4], postselect=rule)
    assert by_function.variance == rt.moments(photons=photons, observable="n0*n3 - n4", postselect=rule).variance


@pytest.mark.parametrize("comparison", ["<", "<=", ">", ">=", "==", "!="])
def test_comparison_is_rewritten_on_complementary_modes(comparison):
    rule = f"[0,1]{comparison}2"
    parsed = rt.read_problem("2,1,0", "n0", postselect=rule).rule
    assert profile_dispatch._complement_condition_if_cheaper(
        parsed, frozenset({0}), rt.Sector(modes=3, photons=3)
    ).modes == {2}
    rho = oracle.build_diagonal_matrix(lambda s: s == (2, 1, 0), 3, 3)
    postselected = oracle.build_diagonal_matrix(lambda s: s[0] * COMPARISON_OPERATORS[comparison](s[0] + s[1], 2), 3, 3)
    result = rt.moments("2,1,0", "n0", postselect=rule)
    assert float(result.variance) == pytest.approx(oracle.compute_variances(rho, postselected, 3, 3)[0])
