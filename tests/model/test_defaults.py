"""Default settings give the intended value, or an error that names the cause."""

import numpy as np
import pytest
from sympy import Rational

import reptheory as rt
from reptheory.errors import InputError

DUAL_RAIL_MESH = {"observable": "Z0", "postselect": "dual_rail", "ensemble": "mesh"}
MESH_VARIANCE = Rational(488471, 4194304)  # for the state 1,0,1,0


@pytest.mark.parametrize("observable", [rt.operator("n0", modes=2, photons=2), np.diag([2, 1, 0])])
@pytest.mark.parametrize(
    ("state", "options"),
    [
        ("1,1", {"transmittance": 0.5}),
        ("1,1", {"transmittance": 0.5, "postselect": "[0]>=1"}),
        ("1,1", {"transmittance": 0.5, "ensemble": "mesh"}),
        ("1,1", {"brightness": 0.5}),
        ("1,1", {"efficiencies": "1,1/2"}),
        ("1,1", {"input_transmittances": "1,1/2"}),
        ("1,1", {"detectors": "threshold"}),
        ("1,1", {"g2": "3/8", "postselect": "total>=2"}),
        ("1/2|1,0><1,0| + 1/2|1,1><1,1|", {}),
    ],
)
def test_rejects_matrix_observable_if_other_photon_numbers_are_accepted(observable, state, options):
    with pytest.raises(InputError, match=r"matrix on 2 photons.*total==2"):
        rt.moments(state, observable, **options)


def test_rejects_matrix_as_covariance_observable_under_loss():
    with pytest.raises(InputError, match="matrix on 2 photons"):
        rt.moments("1,1", "n0", transmittance=0.5).covariance(np.diag([2, 1, 0]))


@pytest.mark.parametrize(
    "options",
    [
        {"indistinguishability": "1/4"},
        {"transmittance": 0.5, "postselect": "total>=2"},
        {"transmittance": 0.5, "postselect": "dual_rail"},
        {"transmittance": 0.5, "postselect": "[0,1]==1 & [2]==1"},
        {"detectors": "threshold", "postselect": "unbunched"},
        {"g2": "3/8", "g2_distinguishable": False, "postselect": "total<=2"},
    ],
)
def test_matrix_matches_text_observable_if_photon_number_is_fixed(options):
    matrix = rt.operator("n0", modes=4, photons=2)
    actual, expected = (rt.moments("1,0,1,0", observable, **options) for observable in (matrix, "n0"))
    assert (actual.mean, actual.variance) == (expected.mean, expected.variance)


def test_rail_encoding_in_circuit_defaults_to_one_photon_per_block():
    assert rt.moments(photons=2, **DUAL_RAIL_MESH).variance == MESH_VARIANCE
    identity = rt.moments(photons=2, observable="n0*n3", postselect="rails:3", ensemble="modes 6; phase 0 t")
    assert (identity.acceptance, identity.mean) == (1, 1)
    heralded = rt.moments(photons=2, observable="Z1", postselect="dual_rail & [4]==0", ensemble="modes 5; phase 0 t")
    assert heralded.mean == 1


def test_table_names_default_input_of_each_row():
    table = rt.table(photons=2, **DUAL_RAIL_MESH | {"postselect": ["fock", "dual_rail"]})
    assert [row.state for row in table] == ["one photon per mode", "one photon per block"]
    assert table.rows[1].values["variance"] == MESH_VARIANCE


@pytest.mark.parametrize("options", [{"observable": "state"}, {"observable": 1, "input_transmittances": "1,0,1/2,0"}])
def test_input_dependent_options_use_one_photon_per_block(options):
    actual, expected = (
        rt.moments(**x, postselect="dual_rail", **options) for x in ({"photons": 2}, {"state": "1,0,1,0"})
    )
    assert actual.mean == expected.mean != 0


@pytest.mark.parametrize("option", ["transmittance", "brightness"])
@pytest.mark.parametrize("rule", ["dual_rail", "unbunched", "[0]==1"])
def test_total_loss_error_names_the_option(option, rule):
    options = {"observable": "Z0", "postselect": rule, option: 0}
    for function, sizes in [(rt.asymptotics, {}), (rt.moments, {"photons": "n"}), (rt.moments, {"photons": 2})]:
        with pytest.raises(InputError, match=f"{option}` equal to 0 no photon is detected"):
            function(**options, **sizes)
    with pytest.raises(InputError, match=f"{option}` equal to 0 no photon is detected"):
        rt.moments(**options, photons=2, ensemble="mesh")


@pytest.mark.parametrize("option", ["efficiencies", "input_transmittances"])
@pytest.mark.parametrize("ensemble", ["haar", "mesh"])
def test_blocked_mode_error_names_the_option(option, ensemble):
    with pytest.raises(InputError, match=f"a value of 0 in .*{option[-10:]}"):
        rt.moments("1,0,1,0", "Z0", postselect="dual_rail", ensemble=ensemble, **{option: "0,0,1,1"})


def test_decay_law_rejects_zero_acceptance():
    with pytest.raises(InputError, match="accepts no outcome"):
        rt.asymptotics("n0", postselect="[0]==500", transmittance="1/2")


def test_total_loss_is_valid_if_vacuum_is_accepted():
    assert rt.moments("1,1", "parity(0)", postselect="[0]==0", transmittance=0).mean == 1


@pytest.mark.parametrize(
    "command",
    [
        "variance --photons 2",
        "table --photons 2",
        "explain --photons 2",
        "asymptotics",
        "simulate --photons 2 --samples 100",
        "draw circuit --photons 1 --ensemble mesh --plot circuit.png",
    ],
)
def test_rejects_unused_parameter(run_cli, command):
    result = run_cli(*command.split(), "--observable", "n0", "--parameters", "eta")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--parameters declares eta" in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "variance --state 1,1 --observable n0 --transmittance 1-w",
        "variance --state 1,1 --observable n0*n1 --indistinguishability w",
        "variance --state 1,1 --observable n0*n1 --indistinguishability w^2",
        "variance --state 1,1 --observable n0*n1 --g2 w",
        "variance --state 1,1 --observable n0*n1 --overlaps [[1,w],[w,1]]",
        "variance --state w|1,1> --observable n0",
        "variance --state |w,0> --observable n0",
        "variance --state 1,1 --observable n0 --covariance w*n1",
        "variance --state 1,1 --observable n0 --generator w*n1+n0",
        "table --state 1,1 --observable n0 --observable w*n1",
    ],
)
def test_accepts_parameter_in_any_input(run_cli, command):
    result = run_cli(*command.split(), "--parameters", "w")
    assert result.exit_code == 0, result.stderr
