"""Validation of the arrays of unitaries and outcomes that an experiment supplies."""

import numpy as np
from numpy.typing import ArrayLike

from reptheory.errors import InputError, format_count, quote_value
from reptheory.model.sector import Sector
from reptheory.model.statistics import Statistics, parse_statistics
from reptheory.parsing.input_types import SizeLike
from reptheory.parsing.size_input import parse_sector
from simulators.kernels.lanes import Array

FLOAT_TOLERANCE = 1e-5
"""The accepted error in unitarity, Hermiticity and normalisation. It admits single precision."""


def parse_numeric_array(value: ArrayLike, name: str) -> Array:
    """Return `value` as an array of finite numbers. `name` is the parameter that an error message names."""
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = array.astype(complex)
    except TypeError, ValueError:
        array = np.array("")
    if array.dtype.kind not in "biufc":
        raise InputError(f"`{name}` is {quote_value(value)}, but it must be a rectangular array of numbers.")
    if not np.isfinite(array).all():
        raise InputError(f"`{name}` contains NaN or an infinite value. Give finite numbers.")
    return array


def parse_unitaries(unitaries: ArrayLike) -> Array:
    """Return the nearest unitary to each of `unitaries`, which must be unitary within `FLOAT_TOLERANCE`."""
    matrices = parse_numeric_array(unitaries, "unitaries").astype(complex)
    if matrices.ndim != 3 or matrices.shape[1] != matrices.shape[2] or not matrices.size:
        raise InputError(
            f"`unitaries` has the shape {matrices.shape}. Give one or more square matrices, in an array of shape"
            " (samples, modes, modes)."
        )
    left, singular_values, right = np.linalg.svd(matrices)
    errors = abs(singular_values - 1).max(axis=1)
    if errors[index := int(errors.argmax())] > FLOAT_TOLERANCE:
        raise InputError(
            f"`unitaries[{index}]` is not unitary: a singular value differs from 1 by {errors[index]:.2g}, and the"
            f" tolerance is {FLOAT_TOLERANCE:g}. Give the lossless matrices that the interferometer was set to."
        )
    return np.asarray(left @ right)


def parse_outcomes(
    outcomes: ArrayLike, unitaries: Array, photons: SizeLike | None, statistics: str | Statistics | None
) -> tuple[Array, Sector]:
    """Return `outcomes` as integers, with their sector. If `photons` is None, it is the total of the first outcome."""
    counts = parse_numeric_array(outcomes, "outcomes")
    if counts.shape != unitaries.shape[:2]:
        raise InputError(
            f"`outcomes` has the shape {counts.shape}, but `unitaries` needs {unitaries.shape[:2]}. Give one row for"
            " each unitary, with the count in each mode."
        )
    counts = counts.astype(complex)
    particles = parse_statistics(statistics)
    is_valid = (counts == counts.real.round()) & (counts.real >= 0) & (counts.real <= particles.max_occupation)
    if len(invalid_rows := np.flatnonzero(~is_valid.all(axis=1))):
        rule = "0 or more" if particles.max_occupation > 1 else "0 or 1 with `statistics='fermion'`"
        row = np.real_if_close(counts[invalid_rows[0]]).tolist()
        raise InputError(f"`outcomes[{invalid_rows[0]}]` is {row}, but each count must be an integer, {rule}.")
    totals = counts.real.sum(axis=1)
    photons = int(totals[0]) if photons is None else photons
    sector = parse_sector(modes=counts.shape[1], photons=photons, statistics=particles)
    if len(invalid_rows := np.flatnonzero(totals != sector.photons)):
        raise InputError(
            f"`outcomes[{invalid_rows[0]}]` has {format_count(int(totals[invalid_rows[0]]), particles.particle_name)},"
            f" but the sector has {sector.photons}. A shadow needs number-resolving detectors and one photon number."
            " Select the samples with the same total."
        )
    return counts.real.astype(np.int64), sector
