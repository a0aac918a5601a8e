"""The exact law and the exact mean of f/s, the laws of the mean and the acceptance, and the sharper bounds."""

import pytest
import sympy

import reptheory as rt
from reptheory.engines.higher_moments.acceptance_kurtosis import compute_second_component_kurtosis
from reptheory.exact.formula import to_sympy


def evaluate_law(law, n):
    return law.constant.value * n**law.power.value * law.base.value**n


@pytest.mark.parametrize(
    ("observable", "rule", "power", "constant"),
    [("Z0", "dual_rail", "-1", "1/9"), ("Z0*Z1", "dual_rail", "-2", "2/81"), ("n0", "unbunched", "-1", "1/72")],
)
def test_law_is_that_of_first_order_variance(observable, rule, power, constant):
    result = rt.asymptotics(observable, postselect=rule)
    expected = {"base": "1", "power": power, "constant": constant, "status": "proved"}
    assert result.data()["renormalised_variance"] == expected
    first_order = rt.moments(photons=400, observable=observable, postselect=rule).first_order_variance
    assert float(evaluate_law(result.renormalised_variance, 400)) == pytest.approx(float(first_order), rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"observable": "n0 - 2*n1", "postselect": "dual_rail", "transmittance": "1/2"},
        {"observable": "n0", "postselect": "dual_rail", "statistics": "fermion"},
        {"observable": "parity(0)", "postselect": "[1]==0"},
        {"observable": "n0*n1"},
    ],
)
def test_laws_match_values_at_large_size(options):
    laws, values = rt.asymptotics(**options), rt.moments(photons=120, **options)
    names = {"mean": "mean", "acceptance": "acceptance", "renormalised_variance": "first_order_variance"}
    for law_name, value_name in names.items():
        law = getattr(laws, law_name)
        assert law.status == "proved"
        assert float(evaluate_law(law, 120) / getattr(values, value_name)) == pytest.approx(1, rel=0.05)


def test_law_is_inconclusive_for_symbolic_coefficients():
    result = rt.asymptotics("a*n0", postselect="dual_rail", parameters="a")
    assert (result.variance.status, result.renormalised_variance.status) == ("proved", "inconclusive")


@pytest.mark.parametrize(("modes", "rule", "block_size"), [(3, "unbunched", 1), (4, "dual_rail", 2), (6, "rails:3", 3)])
def test_kurtosis_matches_fourth_moment_of_two_photons(modes, rule, block_size):
    expected = rt.moments(photons=2, modes=modes, observable=1, postselect=rule, order=4).kurtosis
    assert to_sympy(compute_second_component_kurtosis(photons=2, modes=modes, block_size=block_size)) == expected


def test_kurtosis_matches_fourth_moment_of_three_photons():
    # This observable counts the pairs of photons in one block, so its centred cost is in component 2.
    pairs = " + ".join(f"(n{2 * block} + n{2 * block + 1})^2" for block in range(2))
    expected = rt.moments("1,1,1,0", pairs, order=4).kurtosis
    assert to_sympy(compute_second_component_kurtosis(photons=3, modes=4, block_size=2)) == expected


def test_bounds_at_1000_photons_are_within_factor_of_one_and_a_half():
    low, high = rt.moments(photons=1000, observable="Z0", postselect="dual_rail").renormalised_variance_bounds
    assert low < sympy.Rational(1, 9000) < high < 1.5 * low


@pytest.mark.parametrize(
    "options",
    [
        {"photons": 6, "observable": "n0 + Z1", "postselect": "dual_rail"},
        {"photons": 5, "modes": 14, "observable": "n0", "postselect": "unbunched"},
        {"state": "2,1,0,0", "observable": "n0*n1 + X0", "postselect": "unbunched"},
        {"state": "1,1,0,0", "observable": "n0*n2", "postselect": "dual_rail", "indistinguishability": "1/2"},
    ],
)
def test_exact_mean_and_bounds_agree_with_sampling(options):
    enclosures = rt.simulate(**options, samples=2000).enclosures
    assert {enclosure.verdict for enclosure in enclosures.values()} == {"agrees"}
    mean = enclosures["renormalised_mean"]
    assert mean.low <= rt.moments(**options).renormalised_mean <= mean.high <= mean.low + 1e-5


@pytest.mark.parametrize(
    "options", [{"postselect": "[1]==0"}, {"postselect": "dual_rail", "efficiencies": "1,1/2,1,1"}]
)
def test_mean_is_not_exact_without_symmetry(options):
    assert rt.moments("1,0,1,0", "n0", **options).renormalised_mean is None
