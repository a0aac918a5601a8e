"""Conversion of floating-point angles and matrices to exactly unitary values.

The `recognise_*` functions return the simple exact value that a float equals up to rounding error, if
there is one. Otherwise the `approximate_*` functions return a nearby value that is exactly unitary and
has Gaussian rational entries: by the tangent half-angle substitution for a phase, and by the Cayley
transform for a matrix.
"""

import cmath
import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import mpmath
from flint import fmpq, fmpq_mat

from reptheory.exact.surd import IMAGINARY, ONE, ZERO, Surd
from reptheory.model.circuits import SurdMatrix, is_unitary
from reptheory.model.float_recognition import RECOGNISED_FRACTION_HEIGHT, ROUNDING_TOLERANCE, recognise_complex

STEPS_PER_HALF_TURN = 12
"""exp(i pi k / 12) is a surd for every integer k. No other root of unity is."""
_PRIMITIVE_ROOT = (Surd.sqrt(6) + Surd.sqrt(2) + IMAGINARY * (Surd.sqrt(6) - Surd.sqrt(2))) / 4
_TANGENT_TOLERANCE = Fraction(1, 10**16)
_CAYLEY_DENOMINATOR = 2**60
_SMALL_ANGLE = 1e-3

type FloatMatrix = Sequence[Sequence[complex]]


def compute_root_of_unity(step_count: int) -> Surd:
    """Return exp(i pi step_count / 12).

    Examples
    --------
    >>> compute_root_of_unity(-4)
    1/2 - sqrt(3)*I/2
    """
    return _PRIMITIVE_ROOT ** (step_count % (2 * STEPS_PER_HALF_TURN))


def recognise_angle(angle: float, scale: float = 0.0) -> Surd | None:
    """Return exp(i angle) exactly, or None if `angle` is not recognised.

    An angle is recognised if, up to rounding error, it is a multiple of pi/12 or its squared cosine is a
    simple fraction.

    Parameters
    ----------
    angle : float
        The angle in radians.
    scale : float
        The magnitude of any larger numbers that `angle` was computed from. It widens the tolerance.

    Examples
    --------
    >>> recognise_angle(math.pi / 2), recognise_angle(math.acos(0.6)), recognise_angle(0.3), recognise_angle(1e-9)
    (I, 3/5 + 4*I/5, None, None)
    """
    if abs(angle) > 100:  # the rounding error is so large that a match could be accidental
        return None
    if abs(angle) > _SMALL_ANGLE:  # Perceval adds multiples of 2 pi to a negative angle, which increases its error
        scale = max(scale, math.pi)
    tolerance, step_count = ROUNDING_TOLERANCE * max(abs(angle), scale), round(angle / math.pi * STEPS_PER_HALF_TURN)
    if abs(angle - step_count * math.pi / STEPS_PER_HALF_TURN) <= tolerance:
        return compute_root_of_unity(step_count)
    cos, sin = math.cos(angle), math.sin(angle)
    approximate_cos_squared = Fraction(cos**2).limit_denominator(math.isqrt(RECOGNISED_FRACTION_HEIGHT))
    if approximate_cos_squared in (0, 1):
        return None
    cos_squared = fmpq(approximate_cos_squared.numerator, approximate_cos_squared.denominator)
    phase = Surd.sqrt(cos_squared) * (1 if cos > 0 else -1) + IMAGINARY * Surd.sqrt(1 - cos_squared) * (
        1 if sin > 0 else -1
    )
    # The error of an angle from acos is the rounding error of its cosine divided by its sine.
    return phase if abs(complex(phase) - complex(cos, sin)) <= tolerance + ROUNDING_TOLERANCE / 4 / abs(sin) else None


def approximate_phase(angle: Fraction) -> Surd:
    """Return a rational point of the unit circle within 1e-15 of exp(i angle).

    A small real or imaginary part keeps 15 significant digits.

    Examples
    --------
    >>> phase = approximate_phase(Fraction(3, 10))
    >>> phase * phase.conjugate(), abs(complex(phase) - cmath.exp(0.3j)) < 1e-15
    (1, True)
    """
    with mpmath.workprec(200 + abs(int(angle)).bit_length()):
        radians = mpmath.mpf(angle.numerator) / angle.denominator
        quarter_turns = int(mpmath.nint(2 * radians / mpmath.pi))
        tangent = Fraction(mpmath.nstr(mpmath.tan((radians - quarter_turns * mpmath.pi / 2) / 2), 30))
    max_denominator = 10**6
    while abs((rational_tangent := tangent.limit_denominator(max_denominator)) - tangent) > _TANGENT_TOLERANCE * abs(
        tangent
    ):
        max_denominator *= 4
    half_angle_point = ONE + IMAGINARY * fmpq(rational_tangent.numerator, rational_tangent.denominator)
    return (
        half_angle_point
        / half_angle_point.conjugate()
        * compute_root_of_unity(quarter_turns * STEPS_PER_HALF_TURN // 2)
    )


def recognise_unitary(matrix: FloatMatrix) -> SurdMatrix | None:
    """Return the exact unitary that equals `matrix` up to rounding error, or None if none is recognised."""
    rows = []
    for row in matrix:
        entries = [entry for z in row if (entry := _recognise_entry(z, len(matrix))) is not None]
        if len(entries) < len(row):
            return None
        rows.append(tuple(entries))
    return tuple(rows) if is_unitary(tuple(rows)) else None


def _recognise_entry(z: complex, matrix_size: int) -> Surd | None:
    """Return the exact value of the matrix entry `z`, recognised in Cartesian or polar form, or None."""
    if abs(z) <= ROUNDING_TOLERANCE:
        return ZERO
    if (number := recognise_complex(z)) is not None:
        return number
    # The phases of a Fourier matrix are computed from angles of up to `size` turns.
    modulus, phase = recognise_complex(abs(z)), recognise_angle(cmath.phase(z), math.tau * matrix_size)
    return None if modulus is None or phase is None else modulus * phase


def approximate_unitary(matrix: FloatMatrix) -> SurdMatrix:
    """Return an exact unitary with Gaussian rational entries, about as close to `matrix` as any unitary is.

    The Cayley transform (1 - V) / (1 + V) is its own inverse and maps unitaries to skew-Hermitian matrices,
    which remain skew-Hermitian when their entries are rounded. V is `matrix` times a phase that keeps its
    eigenvalues away from -1, with A + iB stored as the real matrix [[A, -B], [B, A]].
    """
    import numpy as np

    m, eigenvalues = len(matrix), np.linalg.eigvals(np.array(matrix))
    half_angle_points = (ONE * m + IMAGINARY * k for k in range(-4 * m, 4 * m + 1))
    phase = max((x / x.conjugate() for x in half_angle_points), key=lambda z: abs(1 + complex(z) * eigenvalues).min())
    real_form, identity = fmpq_mat(2 * m, 2 * m), fmpq_mat(2 * m, 2 * m)
    for i, j in product(range(m), repeat=2):
        x, y = (fmpq(*part.as_integer_ratio()) for part in (matrix[i][j].real, matrix[i][j].imag))
        parts = (phase * (IMAGINARY * y + x)).gaussian_parts
        assert parts is not None  # both factors are Gaussian rationals
        real_form[i, j] = real_form[m + i, m + j] = parts[0]
        real_form[m + i, j], real_form[i, m + j] = parts[1], -parts[1]
        identity[i, j] = identity[m + i, m + j] = int(i == j)
    cayley_transform = (identity + real_form).solve(identity - real_form)
    doubled_skew_entries = (cayley_transform - cayley_transform.transpose()).entries()
    skew = fmpq_mat(
        2 * m,
        2 * m,
        [fmpq((x * _CAYLEY_DENOMINATOR / 2 + fmpq(1, 2)).floor(), _CAYLEY_DENOMINATOR) for x in doubled_skew_entries],
    )
    rounded, inverse_phase = (identity + skew).solve(identity - skew), phase.conjugate()
    return tuple(
        tuple(inverse_phase * (IMAGINARY * rounded[m + i, j] + rounded[i, j]) for j in range(m)) for i in range(m)
    )
