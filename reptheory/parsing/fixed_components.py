"""Constructors of the fixed components of a circuit from angles, reflectivities and matrices.

An angle or a matrix is stored exactly if its entries are sums of square roots of rationals. Otherwise it is
replaced by a nearby exactly unitary value from `reptheory.model`, and the component records that it is rounded.
"""

import cmath
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, cast

import mpmath
import sympy
from flint import fmpq

from reptheory.errors import InputError, format_count, quote_value, validate_size
from reptheory.exact.domains import make_symbol
from reptheory.exact.formula import to_sympy
from reptheory.exact.surd import IMAGINARY, ONE, Surd
from reptheory.limits import MAX_FIXED_ANGLE, MAX_FLOAT_UNITARY_MODES
from reptheory.model import exact_unitaries
from reptheory.model.circuits import Fixed, Phase, SurdMatrix
from reptheory.model.float_recognition import get_machine_epsilon, is_float, recognise_complex
from reptheory.parsing.exact_numbers import evaluate_scalar, expand_percentage, parse_exact_number
from reptheory.parsing.expression_grammar import parse_expression
from reptheory.parsing.input_types import MatrixLike, NumberLike
from reptheory.parsing.matrix_input import extract_raw_rows
from reptheory.parsing.syntax_tree import Node

UNITARITY_TOLERANCE = 1e-14
"""The largest change of an entry when a matrix of doubles is made unitary. It scales with the machine epsilon."""
_ANGLE_HINT = "An angle is in radians, and looks like pi/4, 2*pi/3 or 0.3."
_MATRIX_HINT = "A matrix looks like [[1, 1], [1, -1]]/sqrt(2)."
_WORKING_DIGITS = 60


class _PhaseFactor(NamedTuple):
    """The number exp(i angle), and how it was obtained from the input."""

    value: Surd
    rounded_input: str | None = None
    """The input as text, if `value` only approximates it."""
    float_interpretation: str | None = None
    """A description of the exact value that a float input was recognised as, if any."""


def fixed_phase(mode: int, angle: NumberLike) -> Phase:
    """Return the phase shifter exp(i angle). An angle with no exact representation is rounded, and reports say so.

    Parameters
    ----------
    mode : int
        The mode that the phase shifter acts on.
    angle : str or number
        The phase in radians, such as "pi/4" or 0.3.

    Returns
    -------
    Phase
        A component with no free parameter.

    Raises
    ------
    InputError
        If `angle` is not a real number.

    Examples
    --------
    >>> fixed_phase(0, "pi/4").value, fixed_phase(0, 0.3).rounded
    (sqrt(2)/2 + sqrt(2)*I/2, 'the phase 0.3 on mode 0')
    """
    phase_factor = _parse_phase_factor(angle, 1)
    return Phase(
        mode,
        None,
        phase_factor.value,
        phase_factor.rounded_input and f"the phase {phase_factor.rounded_input} on mode {mode}",
        phase_factor.float_interpretation,
    )


def fixed_splitter(
    modes: Iterable[int], angle: NumberLike | None = None, *, reflectivity: NumberLike | None = None
) -> Fixed:
    """Return the beam splitter [[cos t/2, i sin t/2], [i sin t/2, cos t/2]], given its angle t or its reflectivity.

    Parameters
    ----------
    modes : iterable of int
        The two modes that the beam splitter couples.
    angle : str or number, optional
        The angle t in radians.
    reflectivity : str or number, optional
        The value of cos^2(t/2), from 0 to 1.

    Returns
    -------
    Fixed
        A component with no free parameter.

    Raises
    ------
    InputError
        Unless exactly one of `angle` and `reflectivity` is given.

    Examples
    --------
    >>> fixed_splitter((0, 1), reflectivity="1/3").matrix[0]
    (sqrt(3)/3, sqrt(6)*I/3)
    """
    if (angle is None) == (reflectivity is None):
        raise InputError("A fixed splitter needs an angle or a reflectivity, such as reflectivity='1/2', and not both.")
    phase_factor = _parse_phase_factor(angle, 2) if reflectivity is None else _parse_reflectivity(reflectivity)
    cos = (phase_factor.value + phase_factor.value.conjugate()) / 2
    i_sin = (phase_factor.value - phase_factor.value.conjugate()) / 2
    rounding_note = (
        phase_factor.rounded_input
        and f"the splitter's {'angle' if reflectivity is None else 'reflectivity'} {phase_factor.rounded_input}"
    )
    return Fixed(
        cast(tuple[int, ...], modes), ((cos, i_sin), (i_sin, cos)), rounding_note, phase_factor.float_interpretation
    )


def fixed_rotation(modes: Iterable[int], angle: NumberLike) -> Fixed:
    """Return the real Givens rotation [[cos t, -sin t], [sin t, cos t]] by a fixed angle t.

    Parameters
    ----------
    modes : iterable of int
        The two modes that the rotation couples.
    angle : str or number
        The angle t in radians. If it has no exact representation it is rounded, and reports say so.

    Returns
    -------
    Fixed
        A component with no free parameter.

    Raises
    ------
    InputError
        If `angle` is not a real number.

    Examples
    --------
    >>> fixed_rotation((0, 1), "pi/6").matrix
    ((sqrt(3)/2, -1/2), (1/2, sqrt(3)/2))
    """
    value, rounded_input, float_interpretation = _parse_phase_factor(angle, 1)
    cos, sin = (value + value.conjugate()) / 2, (value.conjugate() - value) * IMAGINARY / 2
    rounding_note = rounded_input and f"the rotation's angle {rounded_input}"
    return Fixed(cast(tuple[int, ...], modes), ((cos, -sin), (sin, cos)), rounding_note, float_interpretation)


def fixed_unitary(modes: Iterable[int], matrix: MatrixLike) -> Fixed:
    """Return a fixed unitary component. Exact entries must be exactly unitary, and floats unitary to rounding error.

    Parameters
    ----------
    modes : iterable of int
        The modes that the unitary acts on, in the order of its rows.
    matrix : str, nested sequence or array
        The unitary. The column index is the input mode, and the row index is the output mode.

    Returns
    -------
    Fixed
        A component with no free parameter.

    Raises
    ------
    InputError
        If `matrix` is not a unitary of the size of `modes`.

    Examples
    --------
    >>> fixed_unitary((0, 1), "[[1, 1], [1, -1]]/sqrt(2)").matrix[1]
    (sqrt(2)/2, -sqrt(2)/2)
    """
    mode_indices = cast(tuple[int, ...], modes)  # the constructor of Fixed validates the modes
    if isinstance(matrix, str):
        return Fixed(mode_indices, _evaluate_scaled_matrix(parse_expression(matrix, _MATRIX_HINT)))
    rows = extract_raw_rows(matrix)
    if not any(is_float(entry) or isinstance(entry, sympy.Float) for row in rows for entry in row):
        return Fixed(mode_indices, tuple(tuple(map(parse_exact_number, row)) for row in rows))
    float_rows = [
        [complex(cast(complex, entry) if is_float(entry) else parse_exact_number(entry)) for entry in row]
        for row in rows
    ]
    if not all(cmath.isfinite(z) for row in float_rows for z in row):
        raise InputError(
            f"The matrix on the modes {quote_value(modes)} has an entry that is not finite. Give a unitary."
        )
    if (exact_rows := exact_unitaries.recognise_unitary(float_rows)) is not None:
        entries = dict.fromkeys(entry for row in exact_rows for entry in row if entry not in (0, 1, -1))
        return Fixed(
            mode_indices, exact_rows, None, f"matrix entries such as {next(iter(entries))}" if entries else None
        )
    validate_size(
        len(rows), MAX_FLOAT_UNITARY_MODES, "The mode count of a matrix of floats", "Split it, or give exact entries."
    )
    unitary = exact_unitaries.approximate_unitary(float_rows)
    max_deviation = max(
        abs(complex(entry) - z)
        for pair in zip(unitary, float_rows, strict=True)
        for entry, z in zip(*pair, strict=True)
    )
    if max_deviation > UNITARITY_TOLERANCE * max(
        get_machine_epsilon(entry) for row in rows for entry in row if is_float(entry)
    ) / get_machine_epsilon(0.0):
        raise InputError(
            f"The matrix on the modes {quote_value(modes)} is {max_deviation:.1g} away from a unitary, which exceeds"
            " rounding error. Give all its digits, or take the nearest unitary with scipy.linalg.polar."
        )
    deviation_note = f", whose entries move by up to {max_deviation:.1e}" if max_deviation > 1e-15 else ""
    return Fixed(mode_indices, unitary, f"a matrix of floats on {format_count(len(rows), 'mode')}{deviation_note}")


def _evaluate_scaled_matrix(tree: Node) -> SurdMatrix:
    """Evaluate `tree`, which must be one list of rows multiplied by any number of scalars."""
    factors = list(tree.children) if tree.kind == "multiply" else [tree]
    negated_lists = [factor for factor in factors if factor.kind == "negative" and factor.children[0].kind == "list"]
    factors = [factor.children[0] if factor in negated_lists else factor for factor in factors]
    lists = [factor for factor in factors if factor.kind == "list"]
    if len(lists) != 1 or any(row.kind != "list" for row in lists[0].children):
        raise InputError(f"The matrix must be one list of rows, optionally times a number. {_MATRIX_HINT}")
    scale = math.prod(
        (evaluate_scalar(factor) for factor in factors if factor.kind != "list"), start=-ONE if negated_lists else ONE
    )
    return tuple(tuple(scale * evaluate_scalar(entry) for entry in row.children) for row in lists[0].children)


def _parse_phase_factor(angle: object, divisor: int) -> _PhaseFactor:
    """Return exp(i angle / divisor). `divisor` is 2 for a beam splitter, and otherwise 1."""
    if is_float(angle) or (isinstance(angle, sympy.Expr) and angle.has(sympy.Float)):
        return _convert_float_angle(angle, divisor)
    exact_angle = parse_exact_angle(angle)
    if not (exact_angle.is_number and exact_angle.is_real):
        raise InputError(f"The angle {quote_value(angle)} is not a real number. {_ANGLE_HINT}")
    root_index = exact_angle * exact_unitaries.STEPS_PER_HALF_TURN / sympy.pi / divisor
    if root_index.is_Integer:
        return _PhaseFactor(exact_unitaries.compute_root_of_unity(int(root_index)))
    if exact_angle.has(sympy.acos, sympy.asin, sympy.atan):
        cos_squared = sympy.cos(exact_angle / divisor) ** 2
        if (
            cos_squared.is_Rational
            and (value := exact_unitaries.recognise_angle(float(exact_angle) / divisor)) is not None
        ):
            return _PhaseFactor(value)
    validate_size(abs(exact_angle), MAX_FIXED_ANGLE, "The size of an angle", _ANGLE_HINT)
    return _PhaseFactor(
        exact_unitaries.approximate_phase(Fraction(str(exact_angle.evalf(_WORKING_DIGITS))) / divisor),
        str(angle).strip(),
    )


def parse_exact_angle(angle: object) -> sympy.Expr:
    """Convert `angle` to a SymPy expression. Text may contain pi."""
    if isinstance(angle, sympy.Expr):
        return angle
    if not isinstance(angle, str):
        return to_sympy(parse_exact_number(angle))
    tree = parse_expression(angle.lower().replace("π", " pi "), _ANGLE_HINT, ["pi"])
    try:
        value = to_sympy(evaluate_scalar(tree, {"pi": make_symbol("p")}))
    except InputError:
        raise InputError(f"Cannot read the angle {quote_value(angle)}. {_ANGLE_HINT}") from None
    return value.subs(dict.fromkeys(value.free_symbols, sympy.pi))


def _convert_float_angle(angle: object, divisor: int) -> _PhaseFactor:
    """Return exp(i angle / divisor) for a float `angle`: exact if the angle is recognised, and rounded otherwise."""
    number = math.nan if getattr(angle, "free_symbols", None) else complex(cast(complex, angle))
    if number.imag or not math.isfinite(radians := number.real):
        raise InputError(f"The angle {quote_value(angle)} is not a real number. {_ANGLE_HINT}")
    if (value := exact_unitaries.recognise_angle(radians / divisor)) is None:
        return _PhaseFactor(exact_unitaries.approximate_phase(Fraction(radians) / divisor), repr(radians))
    root_index = round(radians / divisor / math.pi * exact_unitaries.STEPS_PER_HALF_TURN)
    if value == exact_unitaries.compute_root_of_unity(root_index):
        return _PhaseFactor(
            value,
            None,
            f"the angle {sympy.pi * root_index * divisor / exact_unitaries.STEPS_PER_HALF_TURN}" if radians else None,
        )
    cos = (value + value.conjugate()) / 2
    return _PhaseFactor(value, None, f"the reflectivity {cos * cos}" if divisor == 2 else f"the phase factor {value}")


def _parse_reflectivity(value: object) -> _PhaseFactor:
    """Return exp(i t/2) for the reflectivity `value` = cos^2(t/2). The result is exact if `value` is rational."""
    is_inexact = is_float(value)
    number = (
        recognise_complex(complex(cast(complex, value))) if is_inexact else parse_exact_number(expand_percentage(value))
    )
    reflectivity = (
        sympy.Float(float(cast(complex, value).real), _WORKING_DIGITS) if number is None else to_sympy(number)
    )
    if not (reflectivity.is_real and 0 <= reflectivity <= 1) or (is_inexact and cast(complex, value).imag):
        raise InputError(f"The reflectivity is {quote_value(value)}, but it must be a number from 0 to 1, such as 1/2.")
    if number is not None and number.rational_value is not None:
        cos, sin = (
            parse_exact_number(f"sqrt({probability})")
            for probability in (number.rational_value, fmpq(1) - number.rational_value)
        )
        return _PhaseFactor(cos + IMAGINARY * sin, None, f"the reflectivity {number}" if is_inexact else None)
    with mpmath.workdps(_WORKING_DIGITS):
        half_angle = mpmath.nstr(
            mpmath.acos(mpmath.sqrt(mpmath.mpf(str(reflectivity.evalf(_WORKING_DIGITS))))), _WORKING_DIGITS
        )
    return _PhaseFactor(exact_unitaries.approximate_phase(Fraction(half_angle)), str(value).strip())
