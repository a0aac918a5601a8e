"""Perceval's objects as states and observables."""

from fractions import Fraction

import pytest
from sympy import Rational

import reptheory as rt

pcvl = pytest.importorskip("perceval")
B = pcvl.BasicState


@pytest.mark.parametrize(
    ("make_state", "text"),
    [
        (lambda: pcvl.LogicalState([0, 1]), "1,0,0,1"),
        (lambda: rt.superposition({B([1, 0]): 1, B([0, 1]): Fraction(1, 2)}), "2|1,0> + |0,1>"),
        (lambda: B([2, 0]) - 2j * B([1, 1]), "|2,0> - 2i|1,1>"),
        (lambda: B([1, 0]) + 1e-7 * B([0, 1]), "|1,0> + 1e-7|0,1>"),
        (lambda: pcvl.DensityMatrix.from_svd(B([1, 0])), "1,0"),
        (lambda: pcvl.DensityMatrix.from_svd(B([2, 0, 0]) + 1j * B([0, 1, 1])), "|2,0,0> + i|0,1,1>"),
        (lambda: pcvl.Matrix([[0, 0], [0, 1]]), "0,1"),
    ],
)
def test_perceval_state_equals_text_state(make_state, text):
    assert rt.read_state(make_state(), modes=2) == rt.read_state(text)


def test_perceval_objects_have_expected_moments():
    assert rt.moments(pcvl.LogicalState([0, 1]), "n0", postselect="dual_rail").variance == Rational(31, 2100)
    bell = B([1, 0, 0, 1]) + B([0, 1, 1, 0])
    assert rt.moments(bell, "Z0*Z1", postselect="dual_rail").variance == Rational(3, 70)
    bell.normalize()
    assert rt.moments(bell, "Z0*Z1", postselect="dual_rail").variance == Rational(3, 70)
    result = rt.moments("1,0,1,0", pcvl.PostSelect("[0]==1"))
    assert (result.mean, result.variance) == (Rational(3, 10), Rational(41, 2100))


def test_state_with_known_sector_is_padded():
    assert rt.moments(pcvl.DensityMatrix.from_svd(B([1, 0])), "n0", modes=3).mean == Rational(1, 3)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: pcvl.DensityMatrix.from_svd(B([1, 0])).mat, "photons=2"),
        (lambda: pcvl.DensityMatrix.from_svd(B([1, 1])).mat.toarray(), "photons=5"),
        (lambda: B("|{0},{1}>") + B("|{1},{0}>"), "Perceval's NoisyFockState"),
        (lambda: B("|{P:H},0>"), "Perceval's AnnotatedFockState"),
        (lambda: pcvl.BSDistribution({B([1, 0]): 1}), "Perceval's BSDistribution"),
        (lambda: pcvl.Circuit(2), "Perceval's Circuit"),
    ],
)
def test_rejects_ambiguous_state(state, message):
    with pytest.raises(rt.InputError, match=message):
        rt.moments(state(), "n0", modes=2)


@pytest.mark.parametrize(
    ("observable", "message"),
    [
        (lambda: B([1, 1]), "Perceval's FockState"),
        (lambda: pcvl.DensityMatrix.from_svd(B([1, 0])), "Perceval's DensityMatrix"),
        (lambda: pcvl.PostSelect("[2]==0"), "mode 2"),
    ],
)
def test_rejects_ambiguous_observable(observable, message):
    with pytest.raises(rt.InputError, match=message):
        rt.moments("1,1", observable())
