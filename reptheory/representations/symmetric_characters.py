"""Irreducible characters of the symmetric group, by the Murnaghan-Nakayama rule on beta-sets."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from reptheory.representations.partitions import Partition


def compute_cycle_type(permutation: Sequence[int]) -> Partition:
    """Return the cycle lengths of `permutation`, in descending order.

    Examples
    --------
    >>> compute_cycle_type([1, 0, 2])
    (2, 1)
    """
    unvisited, lengths = dict(enumerate(permutation)), []
    while unvisited:
        unvisited_count = len(unvisited)
        start, point = unvisited.popitem()
        while point != start:
            point = unvisited.pop(point)
        lengths.append(unvisited_count - len(unvisited))
    return tuple(sorted(lengths, reverse=True))


def compute_characters(cycle_type: Partition) -> dict[Partition, int]:
    """Return the nonzero character values on the class `cycle_type`, keyed by partition.

    Examples
    --------
    >>> compute_characters((2, 1))
    {(1, 1, 1): -1, (3,): 1}
    """
    size = sum(cycle_type)
    return {_to_partition(beta_set): value for beta_set, value in _add_border_strips(cycle_type, size).items() if value}


@lru_cache(maxsize=4096)
def _add_border_strips(cycle_type: Partition, row_count: int) -> dict[int, int]:
    """Return the character values keyed by beta-set, by adding one border strip for each cycle.

    A beta-set is a bit mask with one set bit (bead) for each of `row_count` rows, including empty rows. A
    strip moves one bead up by its length to a clear bit, and changes the sign for each bead that it crosses.
    """
    if not cycle_type:
        return {(1 << row_count) - 1: 1}
    length, result = cycle_type[0], Counter[int]()
    for beta_set, value in _add_border_strips(cycle_type[1:], row_count).items():
        movable = beta_set & ~(beta_set >> length)
        while movable:
            bead = movable & -movable
            movable ^= bead
            crossed_beads = beta_set & ((bead << length) - (bead << 1))
            result[beta_set ^ bead ^ (bead << length)] += -value if crossed_beads.bit_count() % 2 else value
    return result


@lru_cache(maxsize=1 << 16)
def _to_partition(beta_set: int) -> Partition:
    """Return the partition of `beta_set`. The length of a row is the number of clear bits below its bead."""
    bits = f"{beta_set:b}".rstrip("1")
    return tuple(bits.count("0", index) for index, bit in enumerate(bits) if bit == "1")
