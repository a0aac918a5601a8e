"""Circuits from text and from exact components."""

import cmath
import math
import random

import pytest
import sympy

import reptheory as rt
from reptheory.model.exact_unitaries import recognise_angle
from tests.helpers.circuits import CIRCUIT_TEXT


def test_only_floats_with_exact_meaning_are_recognised_as_angles():
    assert not rt.fixed_splitter((0, 1), 2 * sympy.acos(sympy.sqrt(sympy.Rational(1, 3)))).rounded
    rng = random.Random(1)
    angles = [rng.uniform(0, 7) for _ in range(3000)] + [10.0**-k for k in range(1, 20)] + [math.pi + 1e-12]
    assert not any(map(recognise_angle, angles))


@pytest.mark.parametrize("angle", [0.3, -4.0, 1e-9, 1, "0.3", "pi/5", "1.5707963267948966", "sqrt(2)", 1e6 + 0.5])
def test_other_angles_are_rounded_and_labelled(angle):
    phase, exact = rt.fixed_phase(0, angle), sympy.nsimplify(angle, rational=True, rational_conversion="exact")
    exact = sympy.sympify(angle, rational=True) if isinstance(angle, str) else exact
    assert abs((sympy.sympify(repr(phase.value)) - sympy.exp(sympy.I * exact)).evalf(30)) < 1e-15
    assert rt.Circuit(1, [phase]).rounded == (f"the phase {angle} on mode 0",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_circuit_file_equals_circuit_text_in_each_encoding(tmp_path, encoding):
    path = tmp_path / "chip 1.txt"
    path.write_bytes(CIRCUIT_TEXT.replace("\n", "\r\n").encode(encoding))
    assert (
        rt.read_circuit(CIRCUIT_TEXT) == rt.read_circuit(path) == rt.read_problem("1", "n0", ensemble=str(path)).circuit
    )
    assert not rt.read_circuit(CIRCUIT_TEXT).rounded


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mirror 0 1", "no component 'mirror'"),
        ("splitter 0 1", "splitter 0 1 theta"),
        ("splitter 0 0 t", "distinct mode indices"),
        ("splitter 0 1 2 t", "Cannot read the angle"),
        ("splitter 0 1 reflectivity 2", "from 0 to 1"),
        ("phase 3 b", "no mode 3"),
        ("phase 0 a/2", "integer multiple"),
        ("phase 0 1/2pi", "add brackets"),
        ("phase 0 2*i", "not a real number"),
        ("phase 0 __import__('os')", "Cannot read the angle"),
        ("unitary 0 1 [[1, 1], [1, -1]]", "not exactly unitary"),
        ("unitary 0 1 2 [[0, 1], [1, 0]]", "one row and one column"),
        ("permutation 0 1 -> 1 2", "another order"),
        ("modes 5", "must be given once"),
    ],
)
def test_syntax_error_reports_line_number(line, message):
    with pytest.raises(rt.InputError, match=f"Line 4 .*{message}"):
        rt.read_circuit(f"modes 3\nphase 0 a\n\n{line}")


def test_accepts_haar_aliases_and_rejects_invalid_ensembles():
    for name in ("Haar", "haar-random", "Haar random", "CUE", rt.Haar, rt.Haar()):
        assert rt.read_problem("1,0", "n0", ensemble=name).ensemble == rt.Haar()
    assert cmath.isclose(complex(rt.fixed_unitary([0], "-[[i]]").matrix[0][0]), -1j)
    with pytest.raises(rt.InputError, match="the line 'modes 3'"):
        rt.read_problem("1,0,1", "n0", ensemble="haar 0 1")
    with pytest.raises(rt.InputError, match="no such file"):
        rt.read_problem("1,0", "n0", ensemble="missing.txt")
    with pytest.raises(rt.InputError, match="fixed_phase"):
        rt.Circuit(1, [rt.Phase(0, "pi/4")])
