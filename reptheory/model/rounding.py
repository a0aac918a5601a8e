"""The record of floats in the input, and the correction of matrices that are valid only up to rounding error."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal

import sympy
from flint import fmpq

from reptheory.errors import validate_size
from reptheory.exact.decimals import FLOAT_DIGITS
from reptheory.exact.formula import to_decimal, to_sympy
from reptheory.exact.surd import ZERO, Surd, collect_symbols, sum_by_key
from reptheory.limits import MAX_FLOAT_DENSITY_ROWS

type SparseSurdMatrix[Index] = Mapping[tuple[Index, Index], Surd]


@dataclass(frozen=True)
class RoundingRecord:
    """The effect of floats in the input on a value. The record is truthy if the value is approximate."""

    is_approximate: bool = False
    """Whether a float was not recognised as an exact number, or had to be corrected."""
    tolerance: float = 0.0
    """The relative error within which Hermiticity, unitarity, trace and positivity hold. It is 0 without floats."""

    def __or__(self, other: RoundingRecord) -> RoundingRecord:
        return RoundingRecord(self.is_approximate or other.is_approximate, max(self.tolerance, other.tolerance))

    def __bool__(self) -> bool:
        return self.is_approximate

    @property
    def status(self) -> Literal["exact", "approximate"]:
        """The status of a value with this record."""
        return "approximate" if self else "exact"

    def is_negligible(self, difference: Surd, scale: Surd | int = 1) -> bool:
        """Return whether abs(difference) is at most `tolerance` times abs(scale)."""
        if not difference:
            return True
        if not self.tolerance or collect_symbols([difference, Surd.from_value(scale)]):
            return False
        bound = Surd.from_value(scale) * fmpq(*self.tolerance.as_integer_ratio())
        return (bound * bound.conjugate() - difference * difference.conjugate()).compute_sign() >= 0

    def convert_to_sympy(self, value: Surd) -> sympy.Expr:
        """Return `value` as a SymPy expression, with decimals if this record is approximate."""
        return to_decimal(to_sympy(value), FLOAT_DIGITS) if self else to_sympy(value)


EXACT, APPROXIMATE = RoundingRecord(), RoundingRecord(is_approximate=True)


def symmetrise_rounded_matrix[Index: Hashable](
    entries: SparseSurdMatrix[Index], rounding: RoundingRecord
) -> SparseSurdMatrix[Index]:
    """Return (X + X^dagger)/2 for X = `entries` if the two differ within `rounding`. Otherwise return `entries`."""
    if not rounding.tolerance:
        return entries
    asymmetry = sum_by_key([*entries.items(), *(((t, s), -value.conjugate()) for (s, t), value in entries.items())])
    if not asymmetry or collect_symbols(asymmetry.values()):
        return entries
    largest_entry = max((x for x in entries.values() if not x.symbols), key=_estimate_squared_modulus, default=ZERO)
    if not rounding.is_negligible(max(asymmetry.values(), key=_estimate_squared_modulus), largest_entry):
        return entries
    return sum_by_key([*entries.items(), *((key, error * fmpq(-1, 2)) for key, error in asymmetry.items())])


def _estimate_squared_modulus(value: Surd) -> fmpq:
    """Return abs(value)^2, or a number of the same order of magnitude for a sum of several roots."""
    return sum((abs(d) * (Surd.from_value(c).rational_value or fmpq(0)) ** 2 for d, c in value), fmpq(0))


def shift_to_positive_semidefinite[Index: Hashable](
    entries: SparseSurdMatrix[Index], rounding: RoundingRecord
) -> SparseSurdMatrix[Index] | None:
    """Return a positive semidefinite matrix within `rounding` of the numeric Hermitian `entries`, or None.

    The diagonal of the coupled rows is shifted by slightly more than the most negative eigenvalue. Negative
    diagonal entries of the other rows become 0.
    """
    import numpy as np

    indices = {s: index for index, s in enumerate(dict.fromkeys(s for s, t in entries if s != t))}
    validate_size(
        len(indices),
        MAX_FLOAT_DENSITY_ROWS,
        "The number of coupled rows in a matrix of floats",
        "Give it as a mixture.",
    )
    block, result = np.zeros((len(indices), len(indices)), complex), {}
    for (s, t), value in entries.items():
        if s in indices:
            block[indices[s], indices[t]] = complex(value)
        elif value.compute_sign() < 0:
            if not rounding.is_negligible(value):
                return None
            continue
        result[s, t] = value
    if not indices:
        return result
    if not np.isfinite(block).all():
        return None
    min_eigenvalue, max_eigenvalue = map(float, np.linalg.eigvalsh(block)[[0, -1]])
    if min_eigenvalue < -rounding.tolerance * max(max_eigenvalue, 1):
        return None
    solver_error = 2 * len(indices) * sys.float_info.epsilon * max_eigenvalue
    shift = Surd.from_value(fmpq(*max(solver_error - min_eigenvalue, 0.0).as_integer_ratio()))
    return sum_by_key([*result.items(), *(((s, s), shift) for s in indices)])
