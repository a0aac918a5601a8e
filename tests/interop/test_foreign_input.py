"""Circuit text and SymPy and QuTiP objects are parsed, or rejected with the supported notation."""

import pytest
import sympy
from sympy.physics.quantum import Dagger
from sympy.physics.quantum.boson import BosonCoherentKet, BosonOp

import reptheory as rt

INTERFEROMETER = "splitter 0 1 pi/2; phase 0 x; splitter 0 1 pi/2"


@pytest.mark.parametrize(
    "options",
    [
        {"transmittance": "x"},
        {"observable": sympy.diag(sympy.Symbol("x", real=True), 0)},
        {"parameters": "x", "ensemble": rt.read_circuit(INTERFEROMETER).repeated(2)},
    ],
)
def test_rejects_parameter_that_is_a_free_angle(options):
    with pytest.raises(rt.InputError, match=r"'x' is (a parameter.*free angle|an angle.*also a symbol)"):
        rt.moments("1,0", **{"observable": "n0", "ensemble": INTERFEROMETER, **options})


def test_accepts_parameter_with_another_name():
    assert str(rt.moments("1,0", "w*n0", parameters="w", ensemble=INTERFEROMETER).mean) == "w/2"


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_empty_circuit_file_logs_no_warning(tmp_path, caplog, content):
    (path := tmp_path / "empty.txt").write_bytes(content)
    with pytest.raises(rt.InputError, match="is empty"):
        rt.read_circuit(path)
    assert not caplog.records


def test_boson_operator_error_names_text_form():
    with pytest.raises(rt.InputError, match=r"BosonOp.*adag0\*a1"):
        rt.moments("1,1", 2 * Dagger(BosonOp("a")) * BosonOp("a"))


def test_qutip_coherent_error_names_text_form():
    qutip = pytest.importorskip("qutip")
    with pytest.raises(rt.InputError, match=r"coherent\(1/4\),0"):
        rt.moments(qutip.coherent(5, 0.5), "n0")


def test_sympy_ket_error_names_text_form():
    with pytest.raises(rt.InputError, match=r"BosonCoherentKet.*coherent\(1/4\),0"):
        rt.moments(BosonCoherentKet(1), "n0")


@pytest.mark.parametrize(("percentage", "fraction"), [("50%", "1/2"), ("12.5 %", "1/8"), ("100%", "1")])
def test_reflectivity_accepts_percentage(percentage, fraction):
    actual, expected = (rt.read_circuit(f"splitter 0 1 reflectivity {x}") for x in (percentage, fraction))
    assert actual == expected


def test_rejects_reflectivity_above_100_percent():
    with pytest.raises(rt.InputError, match=r"150%.*from 0 to 1"):
        rt.read_circuit("splitter 0 1 reflectivity 150%")
