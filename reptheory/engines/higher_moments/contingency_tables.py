"""Contingency tables: nonnegative integer matrices A with given margins, which label the monomials g^A."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type IntegerArray = NDArray[np.int64]
"""An int64 array, or an object array of Python integers where int64 would overflow."""


class Margins(NamedTuple):
    """The row sums and the column sums of a contingency table."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]

    def drop_zeros(self) -> Margins:
        """Return the margins without the rows and columns whose sum is zero."""
        return Margins(tuple(filter(None, self.rows)), tuple(filter(None, self.columns)))

    def estimate_table_count(self) -> int:
        """Estimate the number of tables, by treating the row sums and the column sums as independent."""
        rows, columns = self.drop_zeros()

        def count_compositions(total: int, part_count: int) -> int:
            return math.comb(total + part_count - 1, total) if part_count else 1

        independent_count = math.prod(count_compositions(r, len(columns)) for r in rows) * math.prod(
            count_compositions(c, len(rows)) for c in columns
        )
        return max(1, independent_count // count_compositions(sum(rows), len(rows) * len(columns)))

    def compute_place_values(self) -> IntegerArray:
        """Return a mixed-radix place value for each cell. Tables with equal margins, at most these, get distinct codes.

        The code of a table is the sum of entry * place value, so codes add when monomials multiply. The last row
        and the last column follow from the margins, and have the place value 0.
        """
        values, place_value = np.zeros((len(self.rows), len(self.columns)), object), 1
        for i in reversed(range(len(self.rows) - 1)):
            if self.rows[i] == 1:  # one digit encodes the column of the row's only photon
                values[i] = [place_value * digit for digit in reversed(range(len(self.columns)))]
                place_value *= len(self.columns)
                continue
            for j in reversed(range(len(self.columns) - 1)):
                values[i, j] = place_value
                place_value *= min(self.rows[i], self.columns[j]) + 1
        return values.astype(np.int64) if place_value < 1 << 59 else values


class ContingencyTables:
    """All contingency tables with given margins, in ascending order of their codes.

    Examples
    --------
    >>> len(ContingencyTables(Margins((2, 2, 2), (2, 2, 2))))
    21
    """

    def __init__(self, margins: Margins) -> None:
        self.margins = margins
        self.place_values = margins.compute_place_values()
        self.entries = _enumerate_tables(margins)
        self._codes = self.compute_codes(self.place_values)

    def __len__(self) -> int:
        return len(self.entries)

    def compute_codes(self, place_values: IntegerArray) -> IntegerArray:
        """Return the code of each table under `place_values`."""
        codes = np.zeros(len(self), place_values.dtype)
        for i, j in zip(*np.nonzero(place_values), strict=True):
            codes += self.entries[:, i, j].astype(codes.dtype) * place_values[i, j]
        return codes

    def find_shifted_indices(self, indices: IntegerArray, shifts: IntegerArray) -> IntegerArray:
        """Return the indices of the tables whose codes are those of the tables at `indices` plus `shifts`."""
        return np.searchsorted(self._codes, self._codes[indices] + shifts)

    @cached_property
    def symmetries(self) -> list[IntegerArray]:
        """The index permutations induced by swapping two rows, two columns or both, and by transposition."""
        place_values = self.place_values
        row_swaps, column_swaps = (list(_iter_equal_sum_swaps(sums)) for sums in self.margins)
        permuted_values = [place_values[swap] for swap in row_swaps] + [place_values[:, swap] for swap in column_swaps]
        if self.margins.rows == self.margins.columns:
            permuted_values += [*(place_values[swap][:, swap] for swap in row_swaps), place_values.T]
        return [np.searchsorted(self._codes, self.compute_codes(permuted)) for permuted in permuted_values]


def _iter_equal_sum_swaps(sums: tuple[int, ...]) -> Iterator[list[int]]:
    """Yield the transposition of each index with the next index that has the same sum."""
    for i, total in enumerate(sums):
        if total in sums[i + 1 :]:
            order, j = list(range(len(sums))), sums.index(total, i + 1)
            order[i], order[j] = j, i
            yield order


def _enumerate_tables(margins: Margins) -> NDArray[np.int16]:
    """Return all tables. The cells are filled in row-major order, with every value that lets the row be completed."""
    height, width = map(len, margins)
    entries, column_remainders = np.zeros((1, height, width), np.int16), np.array([margins.columns], np.int16)
    for i, total in enumerate(margins.rows[:-1]):
        for j in range(width):
            row_remainders = total - entries[:, i].sum(axis=1)
            low = np.maximum(0, row_remainders - column_remainders[:, j + 1 :].sum(axis=1))
            high = np.minimum(row_remainders, column_remainders[:, j])
            counts = high - low + 1
            entries = np.repeat(entries, counts, axis=0)
            column_remainders = np.repeat(column_remainders, counts, axis=0)
            entries[:, i, j] = np.arange(len(entries)) - np.repeat(np.cumsum(counts) - counts - low, counts)
            column_remainders[:, j] -= entries[:, i, j]
    entries[:, -1] = column_remainders
    return entries
