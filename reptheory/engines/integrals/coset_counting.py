"""The terms of Weingarten's sum for a monomial, counted by coset type without enumerating the matchings.

Each factor of the monomial is an edge between two labels. A term joins the ends of the edges in pairs with partner
labels, which forms cycles, and half of their lengths are its coset type. The counts follow from a memoised walk.
"""

from collections.abc import Callable

from reptheory.representations.matrix_groups import MatrixGroup
from reptheory.representations.partitions import Partition

type Edges = tuple[tuple[int, int], ...]
"""A multiset of pairs of labels, in ascending order."""

type _EncodedCounts = dict[int, int]
"""A count for each code, whose byte k is the number of cycles of 2k edges. Byte 0 is the length of the open path."""


class CosetTypeCounter:
    """Counts the terms for `group`, and reports its steps to `charge_steps`. Monomials share one memo.

    For the orthogonal group a label is its own partner. Otherwise the labels 2k and 2k + 1 are partners. A count has
    the signs of the symplectic form: on the joins for the symplectic group, and on the edges for the CSE.

    Examples
    --------
    The fourth power of an entry of an orthogonal matrix has 3 x 3 pairs of matchings.

    >>> CosetTypeCounter(MatrixGroup.ORTHOGONAL, lambda steps: None).count_types(((0, 1),) * 4)
    {(1, 1): 3, (2,): 6}
    """

    def __init__(self, group: MatrixGroup, charge_steps: Callable[[int], None]) -> None:
        self._charge_steps = charge_steps
        self._partner_mask = int(group is not MatrixGroup.ORTHOGONAL)
        self._odd_join_sign = -1 if group is MatrixGroup.SYMPLECTIC else 1
        self._reversal_sign = -1 if group is MatrixGroup.CSE else 1
        self._cycle_sign = -1 if group.has_symplectic_form else 1
        self._cycle_counts: dict[Edges, _EncodedCounts] = {(): {0: 1}}
        self._path_counts: dict[tuple[Edges, int, int], _EncodedCounts] = {}

    def count_types(self, edges: Edges) -> dict[Partition, int]:
        """Return the coefficient of each Weingarten function in the integral of `edges`, of which there are < 256."""
        return {
            tuple(k for k in range(len(edges) // 2, 0, -1) for _ in range(code >> 8 * k & 255)): count
            for code, count in self._count_cycles(edges).items()
        }

    def _count_cycles(self, edges: Edges) -> _EncodedCounts:
        """Count the ways to join `edges` into cycles. The first cycle starts with the first edge."""
        if (counts := self._cycle_counts.get(edges)) is None:
            counts = self._cycle_counts[edges] = {}
            for code, count in self._count_paths(edges[1:], *edges[0]).items():
                length = code & 255
                closed_code = code - length + (1 << 4 * (length + 1))
                counts[closed_code] = counts.get(closed_code, 0) + self._cycle_sign * count
        return counts

    def _count_paths(self, edges: Edges, start: int, end: int) -> _EncodedCounts:
        """Count the ways to close the path from `start` to `end` with some of `edges`, and to join the rest."""
        if (counts := self._path_counts.get((edges, start, end))) is not None:
            return counts
        partner, sign = end ^ self._partner_mask, self._odd_join_sign if end & 1 else 1
        counts = {code: sign * x for code, x in self._count_cycles(edges).items()} if partner == start else {}
        previous_edge, step_count = None, 8
        for index, edge in enumerate(edges):
            if partner in edge and edge != previous_edge:
                previous_edge, (first, second) = edge, edge
                weight = sign * edges.count(edge) * ((first == partner) + self._reversal_sign * (second == partner))
                rest = self._count_paths(edges[:index] + edges[index + 1 :], start, first + second - partner)
                step_count += len(rest)
                for code, x in rest.items():
                    counts[code + 1] = counts.get(code + 1, 0) + weight * x
        self._charge_steps(step_count)
        self._path_counts[edges, start, end] = counts
        return counts
