"""Tensor products of irreps of U(m), by the Littlewood-Richardson rule.

The cells of one factor's diagram are added to the other, one row at a time, as horizontal strips. The lattice word
condition relates each strip only to the previous one. Tableaux with the same outer shape and the same bounds on the
next strip are therefore merged and counted, and never enumerated.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reptheory.errors import validate_size
from reptheory.limits import MAX_LITTLEWOOD_RICHARDSON_STEPS
from reptheory.representations.unitary_irreps import SMALLER_IRREP_HINT, Weight

type _Array = NDArray[Any]

_MAX_INT64_TOTAL = 1 << 62


def decompose_tensor_product(first: Weight, second: Weight) -> dict[Weight, int]:
    """Return the multiplicity of each highest weight in the product of two irreps of the same U(m).

    Examples
    --------
    >>> decompose_tensor_product((1, 0, 0), (0, 0, -1))
    {(1, 0, -1): 1, (0, 0, 0): 1}
    """
    # The product is commutative and commutes with duality, so the factor with the fewest cells can be the content.
    cases = [(first, second, False), (second, first, False)]
    cases += [(_dualize(outer), _dualize(content), True) for outer, content, _ in cases]
    outer, content, is_dual = min(cases, key=lambda case: sum(case[1]) - len(first) * case[1][-1])
    shift = content[-1]
    counts = _count_tableaux(tuple(x + shift for x in outer), [x - shift for x in content if x > shift])
    return dict(sorted(((_dualize(x) if is_dual else x, count) for x, count in counts.items()), reverse=True))


def _dualize(weight: Weight) -> Weight:
    return tuple(-x for x in reversed(weight))


def _count_tableaux(inner: Weight, content: list[int]) -> dict[Weight, int]:
    """Return the number of Littlewood-Richardson tableaux with `content` for each outer shape of len(inner) rows."""
    m, step_count = len(inner), 0
    # A state is a shape, followed by the most cells of the next strip that may lie in the rows 0, ..., i, for each i.
    states = np.array([[*inner, *[max(content, default=0)] * m]], np.int32)
    counts = np.ones(1, np.int64)
    for size, next_size in pairwise([*content, 0]):
        parents, strips = _enumerate_strips(states[:, :m], states[:, m:], size, step_count)
        step_count += strips.size
        states, counts = states[parents], counts[parents]
        states[:, :m] += strips
        states[:, m:] = np.minimum(strips.cumsum(axis=1, dtype=np.int32) - strips, next_size)
        if counts.sum(dtype=float) > _MAX_INT64_TOTAL:
            counts = counts.astype(object)
        states, counts = _merge_states(states, counts)
    return dict(zip(map(tuple, states[:, :m].tolist()), counts.tolist(), strict=True))


def _enumerate_strips(shapes: _Array, bounds: _Array, size: int, step_count: int) -> tuple[_Array, _Array]:
    """Return the horizontal strips of `size` cells on `shapes` whose partial sums obey `bounds`.

    The results are the index of the shape of each strip, and its cells in each row. The entries of the strips are
    added to `step_count`, the work so far, and checked against the limit before they are allocated.
    """
    capacities = np.minimum(np.hstack([bounds[:, :1], -np.diff(shapes)]), bounds)
    parents, totals = np.arange(len(shapes)), np.zeros(len(shapes), np.int32)
    strips = np.zeros(shapes.shape, np.int32)
    lower_capacities = capacities.sum(axis=1)
    for row in np.flatnonzero(capacities.any(axis=0)):
        lower_capacities -= capacities[:, row]
        min_cells = np.maximum(size - totals - lower_capacities[parents], 0)
        max_cells = np.minimum(capacities[parents, row], bounds[parents, row] - totals)
        choice_counts = np.maximum(max_cells - min_cells + 1, 0)
        validate_size(
            step_count + int(choice_counts.sum()) * shapes.shape[1],
            MAX_LITTLEWOOD_RICHARDSON_STEPS,
            "A lower bound on the steps of the tensor product",
            SMALLER_IRREP_HINT,
        )
        sources = np.arange(len(parents)).repeat(choice_counts)
        cells = np.arange(len(sources)) + (min_cells + choice_counts - choice_counts.cumsum())[sources]
        parents, totals, strips = parents[sources], totals[sources] + cells, strips.take(sources, axis=0)
        strips[:, row] = cells
    is_complete = totals == size
    return parents[is_complete], strips[is_complete]


def _merge_states(states: _Array, counts: _Array) -> tuple[_Array, _Array]:
    """Return the distinct rows of `states`, each with the sum of its `counts`."""
    keys, key_range = np.zeros(len(states), np.int64), 1
    for column in np.ascontiguousarray(states.T):  # a mixed-radix number, replaced by its rank before it can overflow
        minimum = int(column.min())
        if (radix := int(column.max()) - minimum + 1) * key_range > _MAX_INT64_TOTAL:
            keys, key_range = np.unique(keys, return_inverse=True)[1], len(states)
        if radix > 1:
            keys, key_range = keys * radix + (column - minimum), key_range * radix
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return states[order[starts]], np.add.reduceat(counts[order], starts)
