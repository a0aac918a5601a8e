"""Conversion of matrices: text, nested lists and arrays in the Fock basis of a sector, and `Operator` objects."""

import math
from collections.abc import Iterable
from itertools import batched, chain, count
from typing import NamedTuple

from flint import fmpz

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.exact.domains import Surd, count_multisets
from reptheory.limits import MAX_INPUT_MATRIX_ENTRIES
from reptheory.model.float_recognition import is_float
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.parameter_constraints import ParameterSymbols
from reptheory.model.rounding import symmetrise_rounded_matrix
from reptheory.model.sector import Occupations, Sector
from reptheory.model.statistics import BOSONS, FERMIONS, Statistics
from reptheory.parsing.exact_numbers import NumberParser
from reptheory.parsing.expression_grammar import parse_expression
from reptheory.parsing.foreign_types import get_foreign_type_name, make_type_error
from reptheory.parsing.tree_evaluator import SIZE_VALUES, TreeEvaluator

_EXAMPLE = "A matrix looks like [[1/2, 0], [0, 1/2]]."

type RawEntry = tuple[tuple[Occupations, Occupations], object]
"""The row and column occupations of a matrix entry, and its value before conversion to an exact number."""


class _RawSquareMatrix(NamedTuple):
    """A square matrix with no sector. Its unconverted entries are keyed by (row, column); absent entries are zero."""

    size: int
    entries: dict[tuple[int, int], object]


def is_matrix(value: object) -> bool:
    """Return whether `value` is a matrix: nested lists or their text, a two-dimensional array, or an Operator."""
    if get_foreign_type_name(value):
        return False
    if isinstance(value, str):
        return "".join(value.split()).startswith("[[")
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1 for row in value)
    return isinstance(value, FockMatrix) or hasattr(value, "to_fock_matrix") or len(getattr(value, "shape", ())) == 2


def parse_fock_matrix(
    value: object,
    *,
    modes: int | None,
    photons: int | None,
    parameters: ParameterSymbols = (),
    statistics: Statistics = BOSONS,
) -> FockMatrix:
    """Convert `value` to a matrix on one sector.

    Parameters
    ----------
    value : object
        Any value that `is_matrix` accepts.
    modes : int or None
        The mode count. It may be None only if `value` carries its own sector.
    photons : int or None
        The photon number. If None, it is inferred from `modes` and the matrix size where that is unambiguous.
    parameters : ParameterSymbols
        The symbols that entries given as text may contain.
    statistics : Statistics
        The statistics of the sector, which determines its basis.

    Examples
    --------
    >>> parse_fock_matrix("[[1, 0, 0], [0, 0, 0], [0, 0, -1/2]]", modes=2, photons=None).entries
    {((2, 0), (2, 0)): 1, ((0, 2), (0, 2)): -1/2}
    """
    if hasattr(value, "to_fock_matrix"):
        value = value.to_fock_matrix()
    if isinstance(value, FockMatrix):
        matrix_sector = value.sector
        matrix_sector.validate_equal(
            Sector(
                modes=modes or matrix_sector.modes,
                photons=matrix_sector.photons if photons is None else photons,
                statistics=statistics,
            )
        )
        return value
    matrix = _extract_square_matrix(value, parameters)
    size = matrix.size
    if modes is None or (modes == 1 and photons is None):
        raise InputError(
            f"A {size} x {size} matrix does not specify its sector. Give `modes` and `photons` as numbers."
        )
    if photons is None and statistics == FERMIONS:
        if modes % 2 or size != math.comb(modes, modes // 2):
            raise InputError(
                f"A {size} x {size} matrix does not specify its sector, since n and m - n fermions have the same"
                " dimension. Give `photons` as a number."
            )
        photons = modes // 2
    sector = Sector(
        modes=modes, photons=_infer_photon_number(matrix, modes) if photons is None else photons, statistics=statistics
    )
    if sector.dimension != size:
        raise InputError(
            f"The matrix is {size} x {size}, but the sector of {sector} has dimension"
            f" {sector.dimension}. Check `modes` and `photons`."
        )
    basis = sector.basis
    return build_fock_matrix(
        sector, (((basis[i], basis[j]), entry) for (i, j), entry in matrix.entries.items()), "a matrix", parameters
    )


def parse_square_matrix(value: object, number_parser: NumberParser) -> tuple[tuple[Surd, ...], ...]:
    """Return the rows of the square matrix `value`, which has no sector, converted by `number_parser`."""
    rows = extract_raw_rows(value, number_parser.parameters)
    return tuple(batched(number_parser.parse_all(chain.from_iterable(rows)), len(rows), strict=True))


def extract_raw_rows(value: object, parameters: ParameterSymbols = ()) -> list[list[object]]:
    """Return the dense rows of the square matrix `value`, without converting its floats to exact numbers."""
    size, raw_entries = _extract_square_matrix(value, parameters)
    return [[raw_entries.get((i, j), 0) for j in range(size)] for i in range(size)]


def build_fock_matrix(
    sector: Sector, raw_entries: Iterable[RawEntry], name: str, parameters: ParameterSymbols = ()
) -> FockMatrix:
    """Convert `raw_entries` to a matrix on `sector`. Rounding errors that break Hermiticity are removed.

    Parameters
    ----------
    sector : Sector
        The space that the matrix acts on.
    raw_entries : iterable of RawEntry
        The entries that may be nonzero.
    name : str
        The start of the matrix's label. A note on how floats were interpreted is appended.
    parameters : ParameterSymbols
        The symbols that entries given as text may contain.
    """
    number_parser = NumberParser(parameters)
    raw_values = dict(raw_entries)
    entries = {
        key: number
        for key, number in zip(raw_values, number_parser.parse_all(raw_values.values()), strict=True)
        if number
    }
    if rounding := number_parser.constraints.rounding:
        entries = dict(symmetrise_rounded_matrix(entries, rounding))
    return FockMatrix(sector, entries, name + number_parser.float_note).with_constraints(number_parser.constraints)


def _infer_photon_number(matrix: _RawSquareMatrix, modes: int) -> int:
    """Return the smallest photon number whose sector has at least the size of `matrix`.

    Exact entries are assumed to be in this package's basis. Floats may come from Perceval, whose matrices span all
    photon numbers up to a cutoff, or from QuTiP, whose size is a product of one cutoff per mode. A matrix of floats
    whose size also fits one of these layouts raises InputError.
    """
    size = matrix.size
    photons = next(n for n in count() if math.comb(modes + n - 1, n) >= size)
    if count_multisets(modes, photons) == size and any(map(is_float, matrix.entries.values())):
        photon_cutoff = next(k for k in count(1) if math.comb(modes + k, k) >= size)
        prime_factor_count = sum(power for _, power in fmpz(size).factor())
        if math.comb(modes + photon_cutoff, photon_cutoff) == size or prime_factor_count >= modes:
            raise InputError(
                f"A {size} x {size} array of floats could be the sector of {Sector(modes=modes, photons=photons)}, or"
                " span several photon numbers, as those of Perceval and QuTiP do. Pass the DensityMatrix or Qobj"
                f" itself, or give `photons={photons}` if it is that sector."
            )
    return photons


def _extract_square_matrix(value: object, parameters: ParameterSymbols) -> _RawSquareMatrix:
    """Return the size and the unconverted entries of `value`. A sparse matrix stays sparse."""
    if get_foreign_type_name(value):
        raise make_type_error(value, "a matrix", _EXAMPLE)
    if not is_matrix(value):
        raise InputError(f"{quote_value(value)} is not a matrix. {_EXAMPLE}")
    shape = getattr(value, "shape", None)
    if shape is not None:
        _validate_square_shape(shape[0], {shape[1]})
        if hasattr(value, "todok"):
            return _RawSquareMatrix(shape[0], dict(value.todok().items()))
        validate_size(shape[0] ** 2, MAX_INPUT_MATRIX_ENTRIES, "The matrix's entries", "Make it sparse.")
    rows = _extract_rows(value, parameters)
    _validate_square_shape(len(rows), set(map(len, rows)))
    return _RawSquareMatrix(len(rows), {(i, j): entry for i, row in enumerate(rows) for j, entry in enumerate(row)})


def _extract_rows(value: object, parameters: ParameterSymbols) -> list[list[object]]:
    """Return the rows of a dense matrix as lists. Low-precision floats keep their type."""
    if isinstance(value, str):
        tree = parse_expression(value, _EXAMPLE, parameters)
        if tree.kind != "list" or any(row.kind != "list" for row in tree.children):
            raise InputError(f"{quote_value(value)} is not a plain list of rows. {_EXAMPLE}")
        evaluator = TreeEvaluator[Surd](SIZE_VALUES)
        return [[evaluator.evaluate(entry) for entry in row.children] for row in tree.children]
    if getattr(getattr(value, "dtype", None), "char", None) in ("e", "f", "F") and hasattr(value, "flat"):
        # tolist() would convert half and single precision to double, and so hide their rounding tolerance.
        return [list(row) for row in batched(value.flat, len(value), strict=True)]  # type: ignore[arg-type]
    rows = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(rows, list | tuple):
        raise make_type_error(value, "a matrix", "Convert it to a NumPy array or to lists.")
    return [list(row) for row in rows]


def _validate_square_shape(row_count: int, row_lengths: set[int]) -> None:
    if row_lengths != {row_count}:
        raise InputError(
            f"The matrix has {row_count} rows of length {sorted(row_lengths)}, but it must be square. {_EXAMPLE}"
        )
