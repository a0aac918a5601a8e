"""Weingarten functions, from the expansion of power sums in Jack polynomials.

If p_rho = sum_lambda c_lambda J_lambda, then Wg(rho; m) = sum_lambda c_lambda / D_lambda(m), with the D of
`MatrixGroup`. The Jack parameter is `column_step` / `row_step`. See Macdonald, Symmetric Functions and Hall
Polynomials, VII (2.16), and Matsumoto, arXiv:1301.5401.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import combinations

from flint import fmpq

from reptheory.errors import validate_size
from reptheory.limits import MAX_WEINGARTEN_DEGREE
from reptheory.representations.matrix_groups import MatrixGroup
from reptheory.representations.partitions import Partition, compute_hook_product, conjugate_partition, iter_partitions
from reptheory.representations.symmetric_characters import compute_characters


def compute_weingarten_pairings(
    group: MatrixGroup,
    type_weights: Mapping[Partition, int],
    max_rows: int | None = None,
    charge_steps: Callable[[int], None] = lambda steps: None,
) -> dict[Partition, fmpq]:
    """Return the nonzero c_lambda with sum_rho type_weights[rho] Wg(rho; m) = sum_lambda c_lambda / D_lambda(m).

    Parameters
    ----------
    group : MatrixGroup
        With a symplectic form, Wg(rho; m) is (-1)^n times the orthogonal function at -(m + shift).
    type_weights : mapping
        An integer for each cycle type (unitary group) or coset type rho. All are partitions of one number n.
    max_rows : int, optional
        Only the partitions lambda with at most this many rows are computed.
    charge_steps : callable, optional
        Receives the number of steps of the expansion in Jack polynomials.

    Examples
    --------
    >>> compute_weingarten_pairings(MatrixGroup.ORTHOGONAL, {(2,): 1})
    {(2,): 1/3, (1, 1): -1/3}
    """
    degree = sum(next(iter(type_weights), ()))
    validate_size(degree, MAX_WEINGARTEN_DEGREE, "The degree of the Weingarten function", "Use a lower degree.")
    max_rows = degree if max_rows is None else min(degree, max_rows)
    if group is MatrixGroup.UNITARY:
        sums = Counter[Partition]()
        for cycle_type, weight in type_weights.items():
            sums.update({partition: weight * x for partition, x in compute_characters(cycle_type).items()})
        return {key: fmpq(x, compute_hook_product(key)) for key, x in sums.items() if x and len(key) <= max_rows}
    if group.has_symplectic_form:  # the automorphism that maps the Jack parameter 2 to 1/2
        type_weights = {rho: weight * (-1) ** degree * (-2) ** len(rho) for rho, weight in type_weights.items()}
    pairings: dict[Partition, fmpq] = {}
    for partition, coefficients in _compute_jack_coefficients(degree, max_rows, group.column_step).items():
        charge_steps(len(type_weights) + len(pairings))
        remainder = fmpq(sum(weight * _count_row_assignments(rho, partition) for rho, weight in type_weights.items()))
        for larger, x in pairings.items():
            remainder -= x * coefficients.get(larger, 0)
        if remainder:
            pairings[partition] = remainder / coefficients[partition]
    return pairings


@lru_cache(maxsize=1 << 18)
def _count_row_assignments(parts: Partition, partition: Partition) -> int:
    """Return the coefficient of the monomial x^`partition` in the power sum p_`parts`."""
    if len(partition) <= 1 or len(parts) < len(partition):
        return int(len(partition) <= 1)
    return sum(
        _count_row_assignments(parts[1:], _sort_rows([*partition[:row], length - parts[0], *partition[row + 1 :]]))
        for row, length in enumerate(partition)
        if length >= parts[0]
    )


@lru_cache(maxsize=32)
def _compute_jack_coefficients(degree: int, max_rows: int, column_step: int) -> dict[Partition, dict[Partition, int]]:
    """Return the coefficient of x^lambda in J_kappa as result[lambda][kappa], with lambda in descending order.

    `column_step` is 2 for the Jack parameter 2. It is 1 for the parameter 1/2, and J is then scaled by 2^`degree`,
    so that its coefficients are integers. The recurrence says that J is an eigenfunction of the Laplace-Beltrami
    operator.
    """
    row_step = 2 // column_step
    table: dict[Partition, dict[Partition, int]] = {}
    eigenvalues: dict[Partition, int] = {}
    for partition in iter_partitions(degree, max_rows):
        eigenvalues[partition] = eigenvalue = sum(
            length * (column_step * (length - 1) - 2 * row_step * row) for row, length in enumerate(partition)
        )
        moves: dict[Partition, int] = {}
        for i, j in combinations(range(len(partition)), 2):
            rows = list(partition)
            for _ in range(partition[j]):
                rows[i] += 1
                rows[j] -= 1
                raised = _sort_rows(rows)
                moves[raised] = moves.get(raised, 0) + rows[i] - rows[j]
        sums: dict[Partition, int] = {}
        for raised, weight in moves.items():
            for kappa, x in table[raised].items():
                sums[kappa] = sums.get(kappa, 0) + weight * x
        table[partition] = {kappa: 2 * row_step * x // (eigenvalues[kappa] - eigenvalue) for kappa, x in sums.items()}
        heights = conjugate_partition(partition)
        table[partition][partition] = math.prod(
            column_step * (length - column - 1) + row_step * (heights[column] - row)
            for row, length in enumerate(partition)
            for column in range(length)
        )
    return table


def _sort_rows(lengths: list[int]) -> Partition:
    return tuple(sorted(filter(None, lengths), reverse=True))
