"""The index tables of the layered (SLOS) recursion, which adds one photon at a time.

The modes are split into a left and a right half. A node, or partial amplitude, is indexed by a pair of
half patterns, so the tables describe only the halves and stay small for any number of nodes. Only patterns
that can be extended to an outcome of the subspace are nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from reptheory.model.postselection_rules import PostselectionRule
from simulators.kernels.lanes import Array

type PhotonModes = tuple[int, ...]
"""A Fock pattern, as the sorted modes of its photons."""


class PatternEdges(NamedTuple):
    """The neighbours of each half pattern with one photon fewer, or with one more, in compressed sparse row form."""

    offsets: Array
    """The index of each pattern's first edge. Patterns are numbered across all photon numbers."""
    neighbour: Array
    """The neighbour's index among the patterns of its photon number."""
    mode: Array
    weight: Array
    """The matrix element of a+, which is the square root of the larger occupation."""


class HalfTables(NamedTuple):
    """The patterns of one half of the modes, and the edges between them."""

    layer_offsets: Array
    """The index of the first pattern of each photon number."""
    parents: PatternEdges
    children: PatternEdges


class LayerTables(NamedTuple):
    """The layout of the nodes. Those with a photons on the left and b on the right form a matrix at offset[a, b].

    Its rows are the left patterns and its columns the right ones. For two photons in dual rail on four modes:

        (0,0): 00|00     (0,1): 00|10 00|01     (1,0): 10|00     (1,1): 10|10 10|01
                                                       01|00            01|10 01|01

    Removing a photon on the left leads to the same column of block (a-1, b), and removing one on the right to
    the same row of block (a, b-1).
    """

    photons: int
    modes: int
    left: HalfTables
    right: HalfTables
    offset: Array
    outcome_count: int
    """The number of nodes with all n photons. They are stored last."""
    node_count: int


def count_outcomes_and_nodes(rule: PostselectionRule, *, modes: int, photons: int) -> tuple[int, int]:
    """Return the numbers of outcomes and of nodes in the subspace of `rule`, without building the tables."""
    if rule.rails:
        return rule.rails**photons, (rule.rails + 1) ** photons
    if rule.unbunched:
        return math.comb(modes, photons), sum(math.comb(modes, k) for k in range(photons + 1))
    return math.comb(modes + photons - 1, photons), math.comb(modes + photons, photons)


def enumerate_half_patterns(rule: PostselectionRule, *, modes: int, photons: int) -> list[list[list[PhotonModes]]]:
    """Return, for the left and the right half of the modes, the patterns of each photon number."""
    block_size = rule.rails or 1
    split_mode = modes // block_size // 2 * block_size

    def get_next_modes(pattern: PhotonModes, half: range) -> range:
        """Return the modes for one more photon that keep `pattern` sorted and extendable within the subspace."""
        if not pattern:
            return half
        if rule.rails or rule.unbunched:
            return range((pattern[-1] // block_size + 1) * block_size, half.stop)
        return range(pattern[-1], half.stop)

    halves = []
    for half in (range(split_mode), range(split_mode, modes)):
        patterns_by_photons: list[list[PhotonModes]] = [[()]]
        for _ in range(photons):
            patterns_by_photons.append(
                [(*pattern, mode) for pattern in patterns_by_photons[-1] for mode in get_next_modes(pattern, half)]
            )
        halves.append(patterns_by_photons)
    return halves


def build_layer_tables(rule: PostselectionRule, *, modes: int, photons: int) -> LayerTables:
    """Return the tables for the subspace of `rule`. The caller must apply any further condition of `rule`."""
    left, right = enumerate_half_patterns(rule, modes=modes, photons=photons)
    offset, node_count = np.zeros((photons + 2, photons + 2), dtype=np.int64), 0
    for total in range(photons + 1):
        for a in range(total + 1):
            offset[a, total - a] = node_count
            node_count += len(left[a]) * len(right[total - a])
    return LayerTables(
        photons,
        modes,
        _build_half_tables(left),
        _build_half_tables(right),
        offset,
        node_count - int(offset[0, photons]),
        node_count,
    )


def _build_half_tables(patterns_by_photons: list[list[PhotonModes]]) -> HalfTables:
    """Return the parent and child edges of one half's patterns."""
    layer_offsets = np.cumsum([0, *map(len, patterns_by_photons), 0])
    rows = []  # photon number, child, parent, mode, occupation
    for k in range(1, len(patterns_by_photons)):
        parent_indices = {pattern: i for i, pattern in enumerate(patterns_by_photons[k - 1])}
        for child, pattern in enumerate(patterns_by_photons[k]):
            for mode in dict.fromkeys(pattern):
                i = pattern.index(mode)
                rows.append((k, child, parent_indices[pattern[:i] + pattern[i + 1 :]], mode, pattern.count(mode)))
    photon_numbers, children, parents, modes, occupations = np.array(rows, dtype=np.int64).reshape(-1, 5).T

    def build_edges(source: Array, neighbour: Array) -> PatternEdges:
        order = np.argsort(source, kind="stable")
        offsets = np.searchsorted(source[order], np.arange(layer_offsets[-1] + 1))
        return PatternEdges(
            offsets.astype(np.uint32),
            neighbour[order].astype(np.uint32),
            modes[order].astype(np.uint32),
            np.sqrt(occupations[order]),
        )

    return HalfTables(
        layer_offsets,
        build_edges(layer_offsets[photon_numbers] + children, parents),
        build_edges(layer_offsets[photon_numbers - 1] + parents, children),
    )
