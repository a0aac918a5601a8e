"""`unbunched` accepts n detections in n different modes, under every noise model."""

import math

import pytest
import sympy
from sympy import Rational

import reptheory as rt
from reptheory.errors import InputError

UNBUNCHED = {"postselect": "unbunched"}
LOSSLESS_VARIANCE = Rational(467, 129360)  # of n0 on 1,0,1,0,1,0, as in results/test_reference_values.py


@pytest.mark.parametrize(
    ("noise", "survival"),
    [
        ({"detectors": "threshold"}, 1),
        ({"transmittance": "1/2"}, Rational(1, 8)),
        ({"brightness": "1/2", "detectors": "threshold"}, Rational(1, 8)),
        ({"efficiencies": ["1/2"] * 6}, Rational(1, 8)),
        ({"input_transmittances": "1/2,1,1/3,1,1,1"}, Rational(1, 6)),
    ],
)
def test_losses_scale_the_lossless_values(noise, survival):
    result = rt.moments("1,0,1,0,1,0", "n0", **UNBUNCHED, **noise)
    assert result.acceptance == survival * Rational(math.comb(6, 3), math.comb(8, 3))
    assert result.variance == survival**2 * LOSSLESS_VARIANCE


@pytest.mark.parametrize("detectors", ["pnr", "threshold"])
@pytest.mark.parametrize("options", [{"indistinguishability": "1/4"}, {"ensemble": "mesh"}])
def test_other_engines_require_every_photon(options, detectors):
    lossless = rt.moments("1,1,0", "n0", **UNBUNCHED, **options)
    lossy = rt.moments("1,1,0", "n0", **UNBUNCHED, **options, transmittance="1/2", detectors=detectors)
    assert (lossy.acceptance, lossy.variance) == (lossless.acceptance / 4, lossless.variance / 16)


@pytest.mark.parametrize("detectors", ["pnr", "threshold"])
def test_higher_moments_require_every_photon(detectors):
    lossless = rt.moments("1,1,0", "n0", **UNBUNCHED, order=3)
    lossy = rt.moments("1,1,0", "n0", **UNBUNCHED, order=3, transmittance="1/2", detectors=detectors)
    assert lossy.moments[-1] == lossless.moments[-1] / 4**3


def test_extra_photons_do_not_change_the_required_total():
    """One source emits two photons in the same state, which arrive in different modes with probability 1/3."""
    options = {"g2": "3/8", "g2_distinguishable": False}
    pair = Rational(1, 3)  # (1 - g2 - sqrt(1 - 2 g2)) / g2
    assert rt.moments("1,0", 1, **UNBUNCHED, **options).mean == 1 - pair
    assert rt.moments("1,0", 1, **UNBUNCHED, **options, detectors="threshold").mean == 1 - pair / 3


def test_condition_on_total_replaces_required_photon_number():
    options = {"state": "1,1", "observable": 1, "transmittance": "1/2"}
    assert rt.moments(**options, postselect="unbunched & total>=0").mean == Rational(3, 4) + Rational(1, 12)
    assert rt.moments(**options, postselect="unbunched & total==1").mean == Rational(1, 2)
    assert rt.moments(**options, postselect="unbunched & [0]>=0").mean == Rational(1, 12)


@pytest.mark.parametrize("state", ["thermal(1),0", "1/2|1,0><1,0| + 1/2|1,1><1,1|"])
def test_threshold_detectors_need_a_fixed_photon_number(state):
    with pytest.raises(InputError, match=r"no fixed number of photons.*total==2"):
        rt.moments(state, "n0", **UNBUNCHED, detectors="threshold")


def test_conditioned_state_has_fixed_photon_number():
    result = rt.moments("thermal(1),thermal(1)", 1, photons=2, **UNBUNCHED, detectors="threshold")
    assert result.mean == Rational(1, 3)


@pytest.mark.parametrize("detectors", ["pnr", "threshold"])
def test_formula_in_photon_number_matches_reference(detectors):
    result = rt.moments(photons="n", modes="m", observable="n0", **UNBUNCHED, transmittance="eta", detectors=detectors)
    values = {"n": 3, "m": 6, "eta": Rational(1, 2)}
    assert result.variance.subs(values).doit() == LOSSLESS_VARIANCE / 64
    assert rt.moments(result.problem.at(n=3, m=6, eta="1/2")).acceptance == Rational(5, 112)


@pytest.mark.parametrize("detectors", ["pnr", "threshold"])
def test_decay_law_under_loss_is_proved(detectors):
    law = rt.asymptotics(1, **UNBUNCHED, transmittance="eta", detectors=detectors).variance
    assert (law.status, law.base.fraction) == ("proved", Rational(256, 729) * sympy.Symbol("eta") ** 2)


def test_table_keeps_one_series_for_rule():
    table = rt.table(photons=[2, 3], observable="n0", **UNBUNCHED, transmittance=["1/2", "1"])
    assert {row.postselect for row in table.rows} == {"unbunched"}
    assert {LOSSLESS_VARIANCE, LOSSLESS_VARIANCE / 64} <= {row.values["variance"] for row in table.rows}


def test_simulation_agrees():
    simulation = rt.simulate("1,1,0", 1, **UNBUNCHED, transmittance="1/2", detectors="threshold", samples=4000)
    assert simulation.verdict == "agrees"
    assert simulation.run.estimates["mean"].value == pytest.approx(1 / 8, abs=0.005)


@pytest.mark.parametrize("photons", [2, "n"])
def test_printed_rule_round_trips(photons):
    options = {"photons": photons, "observable": "n0", "transmittance": "1/2"}
    rule = rt.read_problem(**options, postselect="unbunched & [0]==1").rule
    assert rt.read_problem(**options, postselect=str(rule)).rule == rule
