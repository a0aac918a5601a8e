"""`simulate` on valid problems that the exact engine does not cover."""

import json
import math

import pytest
from scipy.integrate import quad

import reptheory as rt

SQUEEZED_ARGUMENTS = ["--state", "squeezed(1/2),0", "--observable", "parity(0)", "--samples", 2000]
CONDITIONED_CIRCUIT_OPTIONS = {
    "state": "thermal(1),thermal(1)",
    "observable": "n0",
    "photons": 2,
    "input_transmittances": "1/2,1",
    "ensemble": "mesh",
}


def assert_estimates(comparison, expected):
    assert (comparison.exact, comparison.verdict) == (None, "estimated")
    estimate = comparison.estimate
    assert abs(estimate.value - expected) <= 4 * estimate.standard_error + estimate.rounding
    assert estimate.standard_error < 0.1 * expected


def test_parity_of_coherent_light_matches_its_integral():
    """Mode 0 is coherent with the mean photon number t/2, for a uniform t, so its parity is exp(-t)."""
    result = rt.simulate("coherent(1/2),0", "parity(0)", samples=2000)
    mean, second_moment = (quad(lambda t, power=power: math.exp(-power * t), 0, 1)[0] for power in (1, 2))
    assert_estimates(result.comparisons["mean"], mean)
    assert_estimates(result.comparisons["variance"], second_moment - mean**2)


def test_circuit_without_exact_values_is_estimated():
    """A uniform splitter sends half of the 1/2 + 1 photons that survive to each mode, on average."""
    result = rt.simulate(**CONDITIONED_CIRCUIT_OPTIONS, samples=2000)
    assert_estimates(result.comparisons["mean"], (1 / 2 + 1) / 2)
    assert result.verdict == result.data()["status"] == result.gradient_variances["theta0"].verdict == "estimated"
    assert "cannot be distinguished from 0" in result.gradient_variances["phi0"].reason
    assert "input_transmittances" in result.no_exact_reason


def test_postselected_mesh_past_the_exact_limit_is_estimated():
    result = rt.simulate(photons=5, observable="Z0", postselect="dual_rail", ensemble="mesh", samples=64)
    assert result.verdict == "estimated" and "limit" in result.no_exact_reason
    assert {"acceptance", "renormalised_variance"} <= result.comparisons.keys()
    assert "unreliable" in result.comparisons["variance"].reason


def test_command_reports_null_exact_values_with_the_reason(run_cli):
    result = run_cli("simulate", *SQUEEZED_ARGUMENTS, "--format", "json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["verdict"], data["variance"]["exact"]) == (0, "estimated", None)
    text = run_cli("simulate", *SQUEEZED_ARGUMENTS, "--plot", "samples.png")
    reason = data["no_exact_reason"].replace("`photons`", "--photons").replace("`detectors='pnr'`", "--detectors pnr")
    assert text.exit_code == 0 and reason in " ".join(text.stdout.split())
    assert "no_exact_reason" in run_cli("simulate", *SQUEEZED_ARGUMENTS, "--format", "csv").stdout


def test_claimed_variance_is_tested_without_an_exact_value(run_cli):
    assert run_cli("simulate", *SQUEEZED_ARGUMENTS, "--variance", "1/2").exit_code == 1


def test_unsupported_higher_moments_keep_the_exact_lower_moments():
    """The cost is t/2 for a uniform t."""
    result = rt.simulate("coherent(1/2),0", "n0", order=3, samples=4000)
    assert [result.comparisons[name].verdict for name in ("mean", "variance", "moment_2")] == ["agrees"] * 3
    assert_estimates(result.comparisons["moment_3"], 1 / (4 * 2**3))


def test_input_loss_on_conditioned_light_scales_the_mean():
    result = rt.simulate("thermal(1),thermal(1)", "n0", photons=2, input_transmittances="1/2,1", samples=2000)
    assert_estimates(result.comparisons["mean"], (1 / 2 + 1) / 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"postselect": "[0]>2"}, "no outcome"),
        ({"postselect": "[0]==1 & [1]==2"}, "no outcome"),
        ({"observable": "n7"}, "mode"),
        ({"observable": "adag0*a1 + adag1*a0", "detectors": "threshold"}, "moves"),
        ({"order": 3}, "`order`"),
        ({"order": 10**6, "ensemble": "haar"}, "The order"),
        ({"samples": 0}, "samples"),
    ],
)
def test_bad_input_is_an_error_without_an_exact_value(options, message):
    problem = CONDITIONED_CIRCUIT_OPTIONS | {"samples": 64}
    with pytest.raises(rt.InputError, match=message):
        rt.simulate(**problem | options)
