"""Reference values. Unless a row says otherwise they were model-computed, apart from this package."""

import pytest
import sympy

import reptheory as rt

# state, observable, rule, variance, gradient variance
REFERENCE_ROWS = [
    ("1,0,1,0", "n0", "fock", "1/20", "1/40"),
    ("1,0,1,0", "n0", "unbunched", "41/2100", "17/840"),
    ("1,0,1,0", "n0", "dual_rail", "31/2100", "79/5040"),
    ("1,0,1,0,1,0", "n0", "fock", "1/28", "1/84"),
    ("1,0,1,0,1,0", "n0", "unbunched", "467/129360", "251/83160"),
    ("1,0,1,0,1,0", "n0", "dual_rail", "2039/1455300", "2573/1871100"),
    ("1,0,1,0,1,0,1,0,1,0,1,0", "n0", "fock", "1/52", "1/312"),
    ("1,0,1,0,1,0,1,0,1,0,1,0", "n0", "unbunched", "5979/163324304", "8213/605260656"),
    ("1,0,1,0,1,0,1,0,1,0,1,0", "n0", "dual_rail", "444641/817679987124", "26222333/67530747171888"),
    ("1,0,1,0", "1", "unbunched", "11/525", "11/420"),
    ("2,1,0", "n0*n1 - n2^2", "fock", "289/180", "481/405"),
    ("1,1", "|1,1><1,1|", "fock", "4/45", "4/15"),
    ("1,0,1,0,1,0", "parity(0)", "unbunched", "67/6930", "463/62370"),
    ("1,1,1,0,0", "n0", "[0,1]==1 & [4]>0", "13/4900", "1/350"),
    ("3", "n0", "fock", "0", "0"),
    ("3,0", "|3,0><2,1| + |2,1><3,0| + |2,1><1,2| + |1,2><2,1|", "fock", "19/70 + 4*sqrt(3)/35", None),
    ("|1,0,1,0> + |0,1,0,1>", "n0", "dual_rail", "19/1400", None),
    ("1,0,1,0,1,0", "n0^2", "fock", "269/1764", None),  # decimal published in merlinquantum/reproduced_papers
]


@pytest.mark.parametrize(("state", "observable", "rule", "variance", "gradient"), REFERENCE_ROWS)
def test_variances_match_reference_values(state, observable, rule, variance, gradient):
    result = rt.moments(state, observable, postselect=rule)
    assert result.variance == sympy.sympify(variance)
    assert gradient is None or result.gradient_variance == sympy.sympify(gradient)


def test_fourth_moment_of_permanent_matches_haarpy():
    expected = "144*(m**2+m+4)/(m**2*(m-1)*(m+1)*(m+2)*(m+3)*(m+4)*(m+5))"
    result = rt.moments("1,1,1", "|1,1,1><1,1,1|", modes="m")
    assert sympy.cancel(result.second_moment - sympy.sympify(expected)) == 0
    assert result.holds_for == "m >= 3"


def test_unbunched_acceptance_variance_matches_formula_in_m():
    expected = "4*(m**2+m+2)/(m*(m+1)**2*(m+2)*(m+3))"
    assert (
        sympy.cancel(rt.moments("1,1", "1", postselect="unbunched", modes="m").variance - sympy.sympify(expected)) == 0
    )


def test_mode_occupation_variance_matches_formula_in_m_and_n():
    assert rt.moments(photons="n", modes="m", observable="n0").variance == sympy.sympify("n*(m - n)/(m**2*(m + 1))")


def test_variance_at_1000_photons_matches_published_decimal():
    assert float(rt.moments(photons=1000, observable="n0^2").variance) == pytest.approx(
        1.1215694561931295e-3, rel=1e-14
    )


def test_anticoncentration_matches_reference_values():
    assert [str(row.anticoncentration) for row in rt.table(photons="2..4", postselect="fock", columns="P2")] == [
        "13/7", "224/99", "503/195",
    ]  # fmt: skip


@pytest.mark.parametrize(("qubits", "expected"), [(2, 0.238), (6, 0.0480), (10, 0.0157)])
def test_first_order_variance_matches_reference_values(qubits, expected):
    result = rt.moments(photons=qubits, observable="Z0", postselect="dual_rail")
    assert float(result.first_order_variance) == pytest.approx(expected, rel=4e-3)
