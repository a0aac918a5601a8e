"""The trigonometric moments of an angle whose distribution is not uniform, as exact numbers.

A transcendental characteristic function is rounded once, to a rational of at least `_BASE_PRECISION` bits. Every moment
is an exact combination of those rationals, so an identity that holds for all angles holds for the moments too.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import sympy
from flint import fmpq, fmpz_poly

from reptheory.exact.surd import IMAGINARY, ONE, ZERO, Surd
from reptheory.model.angle_distributions import EXACT_ENDPOINT_DIVISOR, IntervalAngles, NonuniformAngles
from reptheory.model.exact_unitaries import STEPS_PER_HALF_TURN, compute_root_of_unity

_BASE_PRECISION = 128
_MAX_CANCELLED_ORDER = 24
"""A moment of order b cancels to the width to the power b. The limit on block entries keeps b below this number."""
PI_COEFFICIENT_BOUND = 4 * EXACT_ENDPOINT_DIVISOR
"""A bound on the coefficient of i/pi in an exact characteristic function, for any signs of its square roots."""


class AngleMean(NamedTuple):
    """The number `constant` + `pi_coefficient` i/pi."""

    constant: Surd
    pi_coefficient: Surd = ZERO


@lru_cache(maxsize=4096)
def compute_phase_mean(angles: NonuniformAngles, doubled_frequency: int, is_exact: bool) -> AngleMean:
    """Return the mean of exp(i F t/2) at F = `doubled_frequency`. It is rounded unless `is_exact`."""
    if not doubled_frequency:
        return AngleMean(ONE)
    frequency = sympy.Rational(doubled_frequency, 2)
    if is_exact:
        assert isinstance(angles, IntervalAngles)
        start, stop = (
            compute_root_of_unity(int(frequency * x * STEPS_PER_HALF_TURN / sympy.pi))
            for x in (angles.start, angles.stop)
        )
        return AngleMean(ZERO, (start - stop) * _convert_rational(sympy.pi / (frequency * angles.width)))
    precision = _BASE_PRECISION + _MAX_CANCELLED_ORDER * int(2 / angles.width).bit_length()
    real, imaginary = (
        _convert_rational(sympy.Rational(x.evalf(math.ceil(precision * math.log10(2)), maxn=10**4)))
        for x in angles.compute_characteristic(frequency)
    )
    return AngleMean(real + IMAGINARY * imaginary)


@lru_cache(maxsize=4096)
def compute_power_means(angles: NonuniformAngles, degree: int, is_rotation: bool, is_exact: bool) -> list[AngleMean]:
    """Return the mean of c^(degree - b) x^b for b = 0, ..., `degree`.

    For a splitter c = cos(t/2) and x = i sin(t/2). For a rotation c = cos(t) and x = sin(t).
    """
    frequencies = range(-degree, degree + 1, 2)
    phase_means = [compute_phase_mean(angles, frequency * (1 + is_rotation), is_exact) for frequency in frequencies]
    result = []
    for power in range(degree + 1):
        coefficients = (fmpz_poly([1, 1]) ** (degree - power) * fmpz_poly([-1, 1]) ** power).coeffs()
        scale = (-IMAGINARY if is_rotation else ONE) ** power / 2**degree
        sums = (
            Surd.sum(x * int(c) for x, c in zip(values, coefficients, strict=True))
            for values in zip(*phase_means, strict=True)
        )
        result.append(AngleMean(*(scale * x for x in sums)))
    return result


def _convert_rational(value: sympy.Rational) -> Surd:
    return Surd.from_value(fmpq(value.p, value.q))
