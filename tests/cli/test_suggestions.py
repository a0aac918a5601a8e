"""Error messages name the option, the command or the notation that the user needs."""

import shlex

import pytest

import reptheory as rt


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("varience", "'variance'"),
        ("asymptotic", "'asymptotics'"),
        ("variance --loss 0.1", "Use --transmittance"),
        ("certify --loss=0.1", "Use --transmittance"),
        ("table --visibility 0.9", "Use --indistinguishability"),
        ("simulate --shots 10", "Use --samples"),
        ("variance --photon 2", "--photons"),
        ("variance --plot variance.png", "`table`"),
        ("variance --samples 10", "`simulate`"),
        ("variance --photons 2..6 --observable n0", "`reptheory table`"),
        ("simulate --photons 2,4 --observable n0", "`reptheory table`"),
        ("explain --photons 2 --observable n0 --transmittance 0.5..1:0.1", "`reptheory table`"),
        ("variance --photons 2 --observable n0 --g2 0.01,0.02", "`reptheory table`"),
        ("variance --photons 2 --observable ZZ", "Z0*Z1"),
        ("variance --photons 3 --observable XIY", "X0*Y2"),
        ("variance --photons 2 --observable Z⊗Z", "needs an index, as in Z0"),
        ("variance --photons 2 --observable parity", "needs an index, as in parity(0)"),
    ],
)
def test_error_includes_hint(run_cli, command, expected):
    result = run_cli(*shlex.split(command))
    assert result.exit_code == 2 and expected in result.stderr


def test_declared_parameter_is_not_read_as_a_pauli_string():
    assert str(rt.moments("1,0", "zz*n0", parameters="zz").mean) == "zz/2"
