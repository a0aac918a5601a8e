"""Floats with an exact meaning, and QuTiP objects, as states and observables."""

import cmath
import math
import random

import mpmath
import numpy as np
import pytest
import qutip
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import I, Rational, sqrt

import reptheory as rt
from reptheory.exact.formula import to_sympy
from reptheory.model.float_recognition import recognise_complex
from reptheory.parsing.exact_numbers import parse_exact_number

ANNIHILATORS = [qutip.tensor(qutip.destroy(3), qutip.qeye(4)), qutip.tensor(qutip.qeye(3), qutip.destroy(4))]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.7, Rational(7, 10)), (0.1 + 0.2, Rational(3, 10)), (1 - 2 / 3, Rational(1, 3)), (1e-30, Rational(1, 10**30)),
        (1 / math.sqrt(2), 1 / sqrt(2)), (-math.sqrt(2 / 3), -sqrt(6) / 3), (math.sqrt(2) ** 2, 2), (2.0**53, 2**53),
        (cmath.exp(2j * math.pi / 3), (sqrt(3) * I - 1) / 2), (cmath.exp(0.5j * math.pi), I),
        (1 + 1e-20j, 1 + I / 10**20), (np.float32(0.5), Rational(1, 2)), (np.array(0.25), Rational(1, 4)),
        (sympy.Float(0.7), Rational(7, 10)), (0.5 * sqrt(3) + 0.1 * I, sqrt(3) / 2 + I / 10),
    ],
)  # fmt: skip
def test_simple_float_is_read_as_exact_number(value, expected):
    assert to_sympy(parse_exact_number(value)) == expected


@pytest.mark.parametrize(
    "value",
    [
        math.pi, 1 + math.sqrt(2), 1 / 3 + 1e-13, 0.70710678, math.cos(math.pi / 2), math.nan, math.inf, 2.0**70,
        np.float32(0.7), mpmath.mpf("1e-400"), sympy.Float("0.50000000000000000001", 30), 5e-324 * 3 + 1j * math.e,
    ],
)  # fmt: skip
def test_rejects_other_floats_with_hint(value):
    with pytest.raises(rt.InputError, match=r"Write it as text|is not finite"):
        parse_exact_number(value)


@given(st.integers(-5000, 5000), st.integers(1, 5000))
def test_fractions_and_their_roots_are_recognised(p, q):
    assert to_sympy(parse_exact_number(p / q)) == Rational(p, q)
    assert to_sympy(parse_exact_number(cmath.sqrt(p) / math.sqrt(q))) == sqrt(Rational(p, q))


def test_random_floats_are_not_recognised():
    rng = random.Random(0)
    assert all(recognise_complex(rng.random() * 10 ** rng.randint(-6, 6)) is None for _ in range(2000))


@pytest.mark.parametrize(
    ("state", "observable", "expected_text"),
    [
        (np.diag([0.7, 0.3]), "n0", "a density matrix, with floats read as 7/10, 3/10"),
        (sympy.diag(0.7, 0.3), "n0", "floats read as 7/10, 3/10"),
        (rt.mixture({"1,0": 1 / 3, "0,1": 2 / 3}), "n0", "floats read as 1/3, 2/3"),
        (rt.superposition({"1,0": 0.6, "0,1": 0.8j}), "n0", "3/5*|1,0> + 4*I/5*|0,1>"),
        ("1,0", lambda s: s[0] / 3, "floats read as 1/3"),
        ("1,0", np.diag([1, -1]) / np.sqrt(2), "floats read as sqrt(2)/2, -sqrt(2)/2"),
        ("1,0", 0.37, "37/100"),
    ],
)
def test_output_shows_exact_values_of_floats(state, observable, expected_text):
    assert expected_text in rt.moments(state, observable, modes=2).render()


@pytest.mark.parametrize(
    ("make_state", "text"),
    [
        (lambda: qutip.fock([3, 3], [1, 1]).proj(), "1,1"),
        (lambda: (qutip.fock([3, 4], [2, 0]) + 1j * qutip.fock([3, 4], [1, 1])).unit(), "|2,0> + i|1,1>"),
        (lambda: (qutip.fock([3, 4], [2, 0]) + 1j * qutip.fock([3, 4], [1, 1])).unit().proj(), "|2,0> + i|1,1>"),
    ],
)
def test_qutip_state_equals_text_state(make_state, text):
    assert rt.read_state(make_state(), modes=2) == rt.read_state(text)


def test_state_with_known_sector_is_padded():
    for state in (rt.density("1,0"), qutip.fock_dm([3, 3], [1, 0])):
        assert rt.moments(state, "n0", modes=3).mean == Rational(1, 3)


def test_qutip_operator_is_restricted_to_sector():
    a, b = ANNIHILATORS
    expected = rt.operator("n0^2 + i*adag0*a1", modes=2, photons=2)
    assert rt.operator((a.dag() * a) ** 2 + 1j * a.dag() * b, modes=2, photons=2) == expected


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: qutip.fock_dm([3, 3], [1, 1]).full(), "photons=8"),
        (lambda: qutip.fock_dm([2, 4], [1, 1]).full().real.tolist(), "photons=7"),
        (lambda: qutip.fock([2, 2], [1, 0]).full().ravel(), "amplitudes"),
        (lambda: qutip.fock([3, 3], [1, 0]).full(), "square"),
        (lambda: qutip.fock_dm(3, 1), "QuTiP's Qobj.*one factor"),
        (lambda: qutip.basis([2, 2], [0, 1]), "qubits"),
        (lambda: qutip.enr_fock([3, 3], 2, [1, 1]), "restricted"),
        (lambda: qutip.fock([3, 3], [1, 1]).dag(), "'bra'"),
        (lambda: {0, 1}, "not a list of occupations"),
    ],
)
def test_rejects_ambiguous_state(state, message):
    with pytest.raises(rt.InputError, match=message):
        rt.moments(state(), "n0", modes=2)


@pytest.mark.parametrize(
    ("observable", "message"),
    [
        (lambda: qutip.num(3), "one factor"),
        (lambda: qutip.tensor(qutip.num(3), qutip.qeye(2)), "dimension 3 or more"),
        (lambda: ANNIHILATORS[0] + ANNIHILATORS[0].dag(), "must conserve the photon number"),
    ],
)
def test_rejects_ambiguous_observable(observable, message):
    with pytest.raises(rt.InputError, match=message):
        rt.moments("1,1", observable())


def test_bare_matrix_is_sector_state_if_exact_or_photons_given():
    coincidence = np.diag([0, 1, 0])
    for matrix in (coincidence, coincidence.tolist(), str(coincidence.tolist()), sympy.Matrix(coincidence)):
        assert rt.read_state(matrix, modes=2) == rt.read_state("1,1")
    assert rt.read_state(coincidence * 1.0, modes=2, photons=2) == rt.read_state("1,1")
